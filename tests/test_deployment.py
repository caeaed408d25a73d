"""Crawls as they are deployed: on Redis, as scrapy-redis workers, and in an egg on Scrapyd."""

import json
import os
import re
import subprocess
import sys
import threading
import zipfile
from contextlib import closing
from io import BytesIO
from pathlib import Path

import pytest
import requests
import shop
from redis_server import PASSWORD, RedisServer, free_port, listens, wait_for
from scrapy import signals

from scrapy_exsynth import Example
from scrapy_exsynth.stores import open_store


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


def books_spider(server, pages=3):
    examples = [Example(server.url("/0"), *shop.books(0)[:2], item=shop.Book)]
    return shop.spider([server.url(f"/{n}") for n in range(pages)], examples=examples)


def spider_source(server, base="scrapy.Spider"):
    return f"""
import scrapy, scrapy_redis.spiders, shop
from scrapy_exsynth import Example, extract

class Books({base}):
    name = "books"
    examples = [Example({server.url("/0")!r}, *shop.books(0)[:2], item=shop.Book)]

    async def parse(self, response):
        for book in await extract(response, shop.Book):
            yield book
"""


def stat(log, name):
    return sum(map(int, re.findall(rf"'exsynth/{name}': (\d+)", log)))


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


async def test_redis_keeps_the_rules_and_its_password_stays_out(server, crawl, redis_server):
    server.pages |= shop.catalogue()
    first = await crawl(books_spider(server), EXSYNTH_STORE=redis_server.url)
    second = await crawl(books_spider(server), EXSYNTH_STORE=redis_server.url)
    assert (first.counts, second.counts) == ((1, 0, 0), (0, 0, 0))
    assert shop.by_price(second.records) == shop.stock()
    with closing(open_store(redis_server.url)) as store:
        stored = [store.read(key) for key in store.keys("")]
    assert PASSWORD not in repr([stored, first.stats, [line.getMessage() for line in first.log]])


async def test_redis_going_away_in_mid_crawl_loses_no_page(server, crawl, redis_server):
    server.pages |= shop.catalogue()
    await crawl(books_spider(server), EXSYNTH_STORE=redis_server.url)

    def stop_redis(item):
        items.append(vars(item))
        redis_server.stop()
        gone.set()

    def last_page(request):
        gone.wait(60)
        return shop.list_page(shop.books(2), design=2)

    gone, items = threading.Event(), []
    server.pages["/2"] = last_page
    on = {signals.item_scraped: stop_redis}
    result = await crawl(books_spider(server), on, EXSYNTH_STORE=redis_server.url)
    assert shop.by_price(items) == shop.stock()
    assert result.stats["exsynth/healed"]
    said = "\n".join(result.warnings + result.errors)
    assert f"redis://127.0.0.1:{redis_server.port}/0" in said
    assert PASSWORD not in said


def test_a_redis_that_is_down_stops_the_crawl(server, project, redis_server):
    redis_server.stop()
    project.write(spider_source(server) + f"\n    start_urls = [{server.url('/0')!r}]\n")
    result = project.run("crawl", "books", "-s", f"EXSYNTH_STORE={redis_server.url}")
    assert (result.returncode, server.requests) == (1, [])
    assert f"redis://127.0.0.1:{redis_server.port}/0" in result.stderr
    assert PASSWORD not in result.stderr


def test_two_scrapy_redis_workers_learn_and_repair_once(server, project, redis_server):
    pages, agents, both_work = 24, set(), threading.Event()

    def page(request):
        agents.add(request.headers["User-Agent"])
        if len(agents) == 2:
            both_work.set()
        both_work.wait(60)
        design = 2 if f"/{pages // 2}" in server.requests else 1
        return shop.list_page(shop.books(int(request.path[1:])), design)

    server.pages |= {f"/{n}": page for n in range(pages)}
    with redis_server.client() as client:
        client.rpush(
            "books:start_urls", *(json.dumps({"url": server.url(p)}) for p in server.pages)
        )
    settings = {
        "EXSYNTH_STORE": redis_server.url,
        "REDIS_URL": redis_server.url,
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
        "SCHEDULER_PERSIST": True,
        "CONCURRENT_REQUESTS": 2,
    }
    project.write(
        spider_source(server, "scrapy_redis.spiders.RedisSpider")
        + f"""
    custom_settings = {settings!r}

    def spider_idle(self):
        if self.server.llen(self.redis_key):
            super().spider_idle()
"""
    )
    options = ["crawl", "books", "-o", "-:jsonlines", "-s"]
    workers = [project.start(*options, f"USER_AGENT={name}") for name in "ab"]
    try:
        outputs, logs = zip(*(worker.communicate(timeout=120) for worker in workers), strict=True)
    finally:
        for worker in workers:
            worker.kill()
    log = "".join(logs)
    assert [worker.returncode for worker in workers] == [0, 0], log
    assert all(outputs)
    assert shop.by_price(json_lines("".join(outputs))) == shop.stock(pages)
    assert stat(log, "learned") == 1
    assert sorted(bool(stat(each, "healed")) for each in logs) == [False, True]


def build_egg(spider):
    files = {
        "EGG-INFO/PKG-INFO": "Metadata-Version: 1.0\nName: project\nVersion: 1.0\n",
        "EGG-INFO/entry_points.txt": "[scrapy]\nsettings = bookshop.settings\n",
        "bookshop/__init__.py": "",
        "bookshop/spiders.py": spider,
        "bookshop/settings.py": "from conftest import SETTINGS\nglobals().update(SETTINGS)\n"
        "BOT_NAME = 'bookshop'\nSPIDER_MODULES = ['bookshop.spiders']\n",
    }
    egg = BytesIO()
    with zipfile.ZipFile(egg, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return egg.getvalue()


@pytest.fixture
def scrapyd(tmp_path):
    """Calls the API of a Scrapyd that runs in `tmp_path`, with no scrapy.cfg above it."""
    port = free_port()
    config = f"[scrapyd]\nhttp_port = {port}\npoll_interval = 0.1\nitems_dir = items\n"
    (tmp_path / "scrapyd.conf").write_text(config)
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "HOME": str(tmp_path)}
    env.pop("SCRAPY_SETTINGS_MODULE", None)
    session = requests.Session()
    session.trust_env = False

    def call(method, name, **options):
        reply = session.request(method, f"http://127.0.0.1:{port}/{name}.json", **options).json()
        assert reply["status"] == "ok", reply
        return reply

    command = [sys.executable, "-m", "scrapyd"]
    with session, subprocess.Popen(command, cwd=tmp_path, env=env) as daemon:
        try:
            wait_for(lambda: listens(port))
            yield call
        finally:
            daemon.terminate()


def test_an_egg_on_scrapyd_learns_once_with_the_default_store(server, scrapyd, tmp_path):
    server.pages |= shop.catalogue()
    urls = [server.url(path) for path in server.pages]
    egg = build_egg(spider_source(server) + f"\n    start_urls = {urls!r}\n")

    def deploy_and_run(version):
        project = {"project": "bookshop"}
        scrapyd("POST", "addversion", data=project | {"version": version}, files={"egg": egg})
        job = scrapyd("POST", "schedule", data=project | {"spider": "books"})["jobid"]
        wait_for(lambda: scrapyd("GET", "status", params={"job": job})["currstate"] == "finished")
        log = (tmp_path / f"logs/bookshop/books/{job}.log").read_text("utf-8")
        items = json_lines((tmp_path / f"items/bookshop/books/{job}.jl").read_text("utf-8"))
        assert shop.by_price(items) == shop.stock(), log
        return stat(log, "learned")

    assert [deploy_and_run("1"), deploy_and_run("2")] == [1, 0]
