"""Faults of the store. Each has a clear message, and no page is lost."""

import errno
import json
import os

import pytest
import shop
from scrapy import signals
from shop import Book

from scrapy_exsynth import Example, extract
from scrapy_exsynth.crawl import storage
from scrapy_exsynth.errors import StoreError
from scrapy_exsynth.stores import open_store
from scrapy_exsynth.stores.folder import FolderStore

RULES = "rules/books/127.0.0.1/Book.json"
MEMORY = "memory/books/127.0.0.1/Book.json"


@pytest.fixture
def spider(server):
    server.pages = shop.catalogue(4)
    examples = [Example(server.url("/0"), *shop.books(0, 2), item=Book)]
    return shop.spider([server.url(f"/{n}") for n in range(4)], examples=examples)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.json*") if path.is_file()}


def is_whole(result):
    return shop.by_price(result.records) == shop.stock(4) and not result.failed


def make_read_only(monkeypatch, folder):
    """Permissions don't bind root, so the test says what the system would."""
    access = os.access
    monkeypatch.setattr(
        os, "access", lambda path, *a, **k: path != folder and access(path, *a, **k)
    )


def fail(monkeypatch, *methods, code):
    def failing(*arguments):
        raise OSError(code, os.strerror(code))

    for method in methods:
        monkeypatch.setattr(FolderStore, method, failing)


DAMAGES = {
    "truncated": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "binary": lambda data: b"\xff\xfe\x00",
    "another shape": lambda data: b"[1]",
    "no version": lambda data: data.replace(b'"version"', b'"v"'),
    "bad selector": lambda data: data.replace(b'"css": "', b'"css": "[['),
}


@pytest.mark.parametrize("damage", DAMAGES)
async def test_damaged_rules_are_set_aside_and_learned_again(crawl, spider, store_path, damage):
    await crawl(spider)
    damaged = DAMAGES[damage]((store_path / RULES).read_bytes())
    (store_path / RULES).write_bytes(damaged)
    result = await crawl(spider)
    [warning] = result.warnings
    assert RULES in warning and "set aside" in warning
    assert is_whole(result) and result.counts == (1, 0, 0)
    assert list(contents(store_path / "damaged").values()) == [damaged]
    assert (await crawl(spider)).counts == (0, 0, 0)


@pytest.mark.parametrize("damaged", [b'{"version": 1, "mem', b'{"version": 1, "memory": {"x": 1}}'])
async def test_damaged_memory_leaves_the_rules(crawl, spider, store_path, damaged):
    await crawl(spider)
    (store_path / MEMORY).write_bytes(damaged)
    result = await crawl(spider)
    assert MEMORY in result.warnings[0]
    assert is_whole(result) and result.counts == (0, 0, 0)


async def test_rules_work_without_their_memory(crawl, spider, store_path):
    await crawl(spider)
    (store_path / MEMORY).unlink()
    result = await crawl(spider)
    assert is_whole(result) and (result.counts, result.warnings) == ((0, 0, 0), [])


async def test_rules_that_are_only_reformatted_are_not_rewritten(crawl, spider, store_path):
    await crawl(spider)
    compact = json.dumps(json.loads((store_path / RULES).read_text()))
    (store_path / RULES).write_text(compact)
    await crawl(spider)
    assert (store_path / RULES).read_text() == compact


@pytest.mark.parametrize("key", [RULES, MEMORY])
async def test_a_newer_store_is_refused_and_untouched(crawl, spider, store_path, key):
    await crawl(spider)
    (store_path / key).write_text('{"version": 2, "anything": []}')
    before = contents(store_path)
    result = await crawl(spider)
    [error] = result.errors
    assert "version 2" in error and "Upgrade" in error
    assert (result.items, result.failed, contents(store_path)) == ([], True, before)
    assert result.stats["finish_reason"] == "exsynth_store_is_newer"


async def test_a_store_that_cannot_be_opened_stops_the_crawl(server, crawl, spider, store_path):
    store_path.write_text("a file")
    with pytest.raises(StoreError, match="is not a folder"):
        await crawl(spider)
    assert server.requests == []


async def test_a_full_disk(server, crawl, spider, store_path, monkeypatch):
    await crawl(spider)
    before = contents(store_path)
    server.pages = shop.catalogue(4, design=2)
    fail(monkeypatch, "_write", code=errno.ENOSPC)
    result = await crawl(spider)
    [warning] = [warning for warning in result.warnings if "Repaired" not in warning]
    assert "No space left" in warning and "won't last" in warning
    assert is_whole(result) and contents(store_path) == before


async def test_rules_are_stored_once_there_is_room_again(crawl, spider, monkeypatch):
    fail(monkeypatch, "_write", code=errno.ENOSPC)
    assert is_whole(await crawl(spider, on={signals.spider_idle: lambda: monkeypatch.undo()}))
    assert (await crawl(spider)).counts == (0, 0, 0)


async def test_a_read_only_store(server, crawl, spider, store_path, monkeypatch):
    await crawl(spider)
    before = contents(store_path)
    server.pages = shop.catalogue(4, design=2)
    make_read_only(monkeypatch, store_path)
    result = await crawl(spider)
    assert "read-only" in result.warnings[0] and "won't last" in result.warnings[0]
    assert is_whole(result) and contents(store_path) == before


async def test_damage_in_a_read_only_store(crawl, spider, store_path, monkeypatch):
    await crawl(spider)
    (store_path / RULES).write_text("{")
    before = contents(store_path)
    make_read_only(monkeypatch, store_path)
    result = await crawl(spider)
    assert "damaged" in result.warnings[1] and "ignored" in result.warnings[1]
    assert is_whole(result) and contents(store_path) == before


async def test_a_store_that_goes_away_in_mid_crawl(server, crawl, spider, monkeypatch):
    await crawl(spider)

    async def parse(self, response):
        books = await extract(response, Book)
        server.pages = shop.catalogue(4, design=2)
        fail(monkeypatch, "_read", "_write", "_try_lock", "_keys", code=errno.EIO)
        return [*books, *response.follow_all(spider.start_urls[1:])]

    attributes = {"start_urls": spider.start_urls[:1], "parse": parse}
    result = await crawl(type("Spider", (spider,), attributes))
    assert is_whole(result) and result.counts[1] and result.stats["exsynth/store_errors"]
    assert sum("The store failed" in warning for warning in result.warnings) == 1


async def test_rules_that_could_not_be_read_are_not_overwritten(
    server, crawl, spider, store_path, monkeypatch
):
    await crawl(spider)
    before = contents(store_path)
    server.pages = shop.catalogue(4, design=2)
    fail(monkeypatch, "_read", code=errno.EIO)
    assert is_whole(await crawl(spider, on={signals.spider_idle: lambda: monkeypatch.undo()}))
    assert contents(store_path) == before


async def test_a_worker_that_keeps_the_lock_delays_others_for_a_bounded_time(
    crawl, spider, store_path, monkeypatch
):
    monkeypatch.setattr(storage, "LOCK_SECONDS", 0.1)
    lock = open_store(store_path).try_lock(RULES)
    result = await crawl(spider)
    lock.release()
    assert is_whole(result) and "Another worker still holds" in result.warnings[0]


async def test_no_password_reaches_the_log_the_stats_or_the_store(server, crawl, store_path):
    def with_login(url):
        return url.replace("//", "//ann:hunter2@")

    async def parse(self, response):
        return await extract(response.replace(url=with_login(response.url)), Book)

    server.pages = shop.catalogue(4)
    examples = [
        Example(
            with_login(server.url("/0")),
            *(book | {"price": 99.0} for book in shop.books(0, 2)),
            item=Book,
        )
    ]
    spider = shop.spider([server.url(f"/{n}") for n in (1, 2, 3)], parse=parse, examples=examples)
    results = [await crawl(spider)]
    server.pages = shop.catalogue(4, design=2)
    results.append(await crawl(spider))
    assert all(len(result.items) == 15 and result.errors for result in results)
    told = [[record.getMessage() for record in result.log] + [result.stats] for result in results]
    assert "hunter2" not in repr([told, contents(store_path)])
    assert all(headers["Authorization"] for _, path, headers in server.received if path == "/0")


async def test_odd_names_stay_inside_the_store(server, crawl, spider, store_path, tmp_path):
    odd = type("Spider", (spider,), {"name": "../../up: é"})
    await crawl(odd)
    assert [path.name for path in tmp_path.iterdir()] == [store_path.name]
    assert (await crawl(odd)).counts == (0, 0, 0)
