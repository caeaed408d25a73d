"""Both stores keep bytes whole and locks exclusive, whatever happens to a process."""

import errno
import os
import subprocess
import sys
import time
import traceback
from contextlib import closing, contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from redis_server import PASSWORD, RedisServer, wait_for

from scrapy_exsynth.errors import StoreError
from scrapy_exsynth.stores import make_key, open_store
from scrapy_exsynth.stores.base import DAMAGED, is_key


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture(params=["folder", "redis"])
def location(request, store_path):
    is_redis = request.param == "redis"
    return request.getfixturevalue("redis_server").url if is_redis else str(store_path)


@pytest.fixture
def store(location):
    with closing(open_store(location)) as store:
        yield store


@contextmanager
def killed_afterwards(location, code):
    """Run `code` on the store in another process, from its first print until `kill -9`."""
    start = (
        "import os, sys, time; from scrapy_exsynth.stores import open_store, redis\n"
        "redis.LEASE_SECONDS = 1; store = open_store(sys.argv[1])\n"
    )
    command = [sys.executable, "-uc", start + code, location]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield
        finally:
            process.kill()


def test_write_read_list_delete(store):
    assert (store.read("rules/a.json"), store.keys()) == (None, [])
    store.write("rules/a.json", b"old")
    store.write("rules/a.json", b"\xffnew")
    store.write("memory/a.json", b"")
    store.try_lock("rules/a.json").release()
    assert (store.read("rules/a.json"), store.read("memory/a.json")) == (b"\xffnew", b"")
    assert store.keys() == ["memory/a.json", "rules/a.json"]
    assert store.keys("rules/") == ["rules/a.json"]
    store.delete("rules/a.json")
    store.delete("rules/a.json")
    assert store.keys() == ["memory/a.json"]
    assert not store.read_only


def test_a_damaged_entry_is_kept_out_of_the_way(store):
    store.write("rules/a.json", b"{trunc")
    aside = store.set_aside("rules/a.json")
    assert (store.keys(), store.keys(DAMAGED)) == ([], [aside])
    assert store.read(aside) == b"{trunc"


def test_a_lock_has_one_holder(store, location):
    with closing(open_store(location)) as other:
        lock = store.try_lock("a")
        assert (store.try_lock("a"), other.try_lock("a")) == (None, None)
        other.try_lock("b").release()
        lock.release()
        second = other.try_lock("a")
        lock.release()
        assert store.try_lock("a") is None
        second.release()


def test_a_lock_lasts_as_long_as_its_holder(store, location):
    with killed_afterwards(location, "lock = store.try_lock('a'); print(); time.sleep(99)"):
        time.sleep(1.5 if location.startswith("redis") else 0)  # longer than a lease
        assert store.try_lock("a") is None
    wait_for(lambda: store.try_lock("a")).release()


def test_readers_and_kill_9_never_meet_half_a_write(store, location):
    versions = [letter * 2_000_000 for letter in (b"x", b"y")]
    code = "while 1:\n for c in b'x', b'y': store.write('a', c * 2_000_000); print()"
    with killed_afterwards(location, code):
        assert all(store.read("a") in versions for _ in range(30))
    assert store.read("a") in versions
    assert store.keys() == ["a"]


def test_kill_9_inside_a_write_leaves_the_old_entry_and_no_lasting_litter(store_path):
    store = open_store(store_path)
    store.write("a", b"old")
    code = "os.fsync = lambda file: (print(), time.sleep(99)); store.write('a', b'new')"
    with killed_afterwards(str(store_path), code):
        pass
    assert (store.keys(), store.read("a")) == (["a"], b"old")
    (draft,) = store_path.glob(".draft-*")
    os.utime(draft, (0, 0))
    store.write("a", b"newer")
    assert not draft.exists()


def test_a_full_disk_keeps_the_old_entry(store_path, monkeypatch):
    def full(file):
        raise OSError(errno.ENOSPC, "No space left on device")

    store = open_store(store_path)
    store.write("a", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StoreError, match=r"can't write a in .*No space left"):
        store.write("a", b"new")
    assert store.read("a") == b"old"
    assert not list(store_path.glob(".draft-*"))


def test_opening_and_reading_write_nothing(store_path):
    assert open_store(store_path).read("a") is None
    assert not store_path.exists()


def test_a_read_only_folder_grants_locks_without_writing(store_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions don't bind root
    store = open_store(store_path)
    store.try_lock("a").release()
    assert store.read_only
    assert not store_path.exists()


def test_an_unreadable_folder_is_no_store(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(path)

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="can't open"):
        patch.setattr(os, "scandir", refuse)  # permissions don't bind root
        open_store(tmp_path)


def test_a_read_only_redis_can_be_read(redis_server):
    with closing(open_store(redis_server.url)) as store, redis_server.client() as client:
        store.write("a", b"kept")
        client.execute_command("ACL SETUSER default -@write")
    with closing(open_store(redis_server.url)) as store:
        assert (store.read_only, store.read("a")) == (True, b"kept")
        with pytest.raises(StoreError):
            store.write("a", b"new")


def test_a_file_is_no_store(store_path):
    store_path.write_text("")
    with pytest.raises(StoreError, match="is not a folder"):
        open_store(store_path / "inner")


@pytest.mark.parametrize(
    "url",
    [
        "redis://:wrong-s3cret@{at}/0",
        "redis://{at}/0?password=wrong-s3cret",
        "redis://:s3cret/x@{at}/0",
        "redis://:s3cret#x@{at}/0",
        "redis://:s3cret@{at}/0?no_such_option=1",
        "redis:/:s3cret@{at}/0",
        "mongodb://:s3cret@{at}/0",
    ],
)
def test_a_bad_url_is_refused_without_its_password(redis_server, url):
    with pytest.raises(StoreError) as caught:
        open_store(url.format(at=f"127.0.0.1:{redis_server.port}"))
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


def test_redis_going_away_is_a_store_error(redis_server):
    with closing(open_store(redis_server.url)) as store:
        lock = store.try_lock("a")
        redis_server.stop()
        lock.release()
        for action in (store.read, store.delete, store.keys, store.try_lock, store.set_aside):
            with pytest.raises(
                StoreError, match=f"redis://127.0.0.1:{redis_server.port}/0"
            ) as caught:
                action("a")
            assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize("key", ["", "../a", "a/../../b", "/a", "a\\b", "a\0", ".locks/a", "a\n"])
def test_unsafe_keys_are_refused(store_path, key):
    with pytest.raises(StoreError, match="not a store key"):
        open_store(store_path).write(key, b"")
    assert not list(store_path.parent.iterdir())


def test_plain_names_stay_readable():
    assert make_key("rules", "shop.example", "Book.json") == "rules/shop.example/Book.json"


NAMES = (
    st.text() | st.text("./\\~_a:\n") | st.sampled_from(["con", "NUL.json", "x" * 999, "\ud800"])
)


@settings(derandomize=True, database=None, deadline=None)
@given(NAMES, NAMES)
def test_any_name_makes_a_safe_key_of_its_own(one, other):
    key = make_key(one)
    assert is_key(key)
    assert "/" not in key
    assert len(key) < 200
    assert (key == make_key(other)) == (one == other)
