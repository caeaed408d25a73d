"""Fixtures for real crawls of a loopback server, in this process or by the `scrapy` command."""

import inspect
import logging
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import pytest_twisted
from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler, CrawlerRunner
from server import Server

SETTINGS = {
    "ADDONS": {"scrapy_exsynth.Addon": 100},
    "COOKIES_ENABLED": False,  # its middleware downloads the public suffix list
    "HTTPPROXY_ENABLED": False,
    "RETRY_ENABLED": False,
    "ROBOTSTXT_OBEY": False,
    "DOWNLOAD_DELAY": 0,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}


def pytest_collection_modifyitems(items):
    """Run each `async def` test on the reactor."""
    for item in items:
        if inspect.iscoroutinefunction(getattr(item, "obj", None)):
            item.obj = pytest_twisted.ensureDeferred(item.obj)


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def store_path(tmp_path):
    """The folder store that `crawl` and `project` use unless told otherwise."""
    return tmp_path / "store"


@dataclass
class Crawl:
    crawler: Crawler
    items: list
    log: list

    @property
    def records(self):
        return [ItemAdapter(item).asdict() for item in self.items]

    @property
    def stats(self):
        return self.crawler.stats.get_stats()

    @property
    def counts(self):
        """(learned, healed, failed)"""
        return tuple(
            self.stats.get(f"exsynth/{name}", 0) for name in ("learned", "healed", "failed")
        )

    @property
    def failed(self):
        """Whether `scrapy crawl` would end with status 1."""
        return bool(self.stats.get("finish_reason_error"))

    @property
    def errors(self):
        return self.messages(logging.ERROR)

    @property
    def warnings(self):
        return self.messages(logging.WARNING)

    def messages(self, level):
        return [record.getMessage() for record in self.log if record.levelno == level]


@pytest.fixture
def crawl(server, store_path, caplog):
    """`await crawl(SpiderClass, SETTING=value, on={signal: handler})` gives a `Crawl`."""
    caplog.set_level(logging.INFO)

    class ExampleHosts:
        def process_request(self, request):
            if urlsplit(request.url).hostname.endswith(".example"):
                request.meta["proxy"] = server.url("")

    async def run(spider, on=None, **settings):
        defaults = {"EXSYNTH_STORE": str(store_path), "DOWNLOADER_MIDDLEWARES": {ExampleHosts: 1}}
        crawler = CrawlerRunner(SETTINGS | defaults | settings).create_crawler(spider)
        items, start = [], len(caplog.records)
        handlers = [(signals.item_scraped, lambda item: items.append(item)), *(on or {}).items()]
        for signal, handler in handlers:
            crawler.signals.connect(handler, signal)
        await crawler.crawl()
        return Crawl(crawler, items, caplog.records[start:])

    return run


@dataclass
class Project:
    """A Scrapy project on disk. Its spiders may import `shop`."""

    path: Path

    def write(self, source, name="spiders.py"):
        (self.path / name).write_text(textwrap.dedent(source), encoding="utf-8")

    def start(self, *arguments, **options):
        """Start `scrapy ARGUMENTS`."""
        tests = Path(__file__).parent
        env = os.environ | {"PYTHONPATH": str(tests), "PYTHONDONTWRITEBYTECODE": "1"}
        env.pop("SCRAPY_SETTINGS_MODULE", None)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        command = [sys.executable, "-m", "scrapy", *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.path, env=env, **pipes | options)

    def run(self, *arguments, **options):
        """Run `scrapy ARGUMENTS` to its end. The log is in `stderr`."""
        with self.start(*arguments, **options) as process:
            try:
                output = process.communicate(timeout=120)
            finally:
                process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, *output)


@pytest.fixture
def project(tmp_path, store_path):
    project = Project(tmp_path / "project")
    project.path.mkdir()
    settings = SETTINGS | {
        "SPIDER_MODULES": ["spiders"],
        "EXSYNTH_STORE": str(store_path),
        "LOG_LEVEL": "INFO",
    }
    project.write("[settings]\ndefault = settings\n", "scrapy.cfg")
    project.write(
        "".join(f"{name} = {value!r}\n" for name, value in settings.items()), "settings.py"
    )
    project.write("")
    return project
