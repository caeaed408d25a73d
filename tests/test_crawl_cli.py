"""Scrapy's own commands, each in a process, with their exit status and their signals."""

import json
import signal
import subprocess
import sys
import threading

import pytest
import scrapy
import shop
from server import Reply

SPIDER = '''
import scrapy
from scrapy_exsynth import ABSENT, Example, extract

class Book(scrapy.Item):
    example_url = "{site}/0"
    title = scrapy.Field(examples=[{title!r}, "The Crimson Orchard"])
    price = scrapy.Field(examples=[10.25, 11.62])

class Books(scrapy.Spider):
    name = "books"
    start_urls = ["{site}/1", "{site}/2"]

    async def parse(self, response):
        """
        @url {site}/1
        @returns items 5 5
        @scrapes title price
        """
        for book in await extract(response, Book):
            yield book
'''

HAS_STATUS = scrapy.version_info >= (2, 20)
posix_only = pytest.mark.skipif(
    sys.platform != "linux", reason="it needs Linux's signals and limits"
)


@pytest.fixture(autouse=True)
def books(server, project):
    server.pages = shop.catalogue()
    project.write(SPIDER.format(site=server.url(""), title="The Silent Harbour"))


def scraped(project):
    lines = (project.path / "out.jsonl").read_text().splitlines()
    return shop.by_price(map(json.loads, lines))


def test_runspider_keeps_its_rules_in_the_projects_data_folder(project):
    done = project.run("runspider", "spiders.py", "-o", "out.jsonl", "-s", "EXSYNTH_STORE=")
    assert (done.returncode, scraped(project)) == (0, shop.stock()[5:]), done.stderr
    assert (project.path / ".scrapy/exsynth/rules/books/127.0.0.1/Book.json").is_file()


def test_a_failure_gives_status_1_after_the_rest_has_flowed(server, project):
    project.write(SPIDER.format(site=server.url(""), title="No Such Book"))
    done = project.run("crawl", "books", "-o", "out.jsonl")
    assert (done.returncode, len(scraped(project))) == (HAS_STATUS, 10)
    assert done.stderr.count("] ERROR: ") == 1


def test_a_missing_addon_gives_status_1(project):
    done = project.run("crawl", "books", "-s", "ADDONS={}")
    assert done.returncode == HAS_STATUS and "scrapy_exsynth.Addon" in done.stderr


def test_parse(server, project):
    done = project.run("parse", server.url("/2"), "--spider", "books", "--nocolour")
    assert all(book["title"] in done.stdout for book in shop.books(2)), done.stderr


@pytest.mark.skipif(scrapy.version_info < (2, 19), reason="contracts need a synchronous callback")
def test_check(project):
    done = project.run("check", "books")
    assert done.returncode == 0 and "Ran 2 contracts" in done.stderr, done.stderr


def test_shell(server, project):
    example = (
        "x.Example(response, {'title': 'The Silent Harbour'}, {'title': 'The Hollow Lantern'})"
    )
    code = f"(x := __import__('scrapy_exsynth')).learn({example}).extract(response)"
    done = project.run("shell", server.url("/0"), "-c", code)
    assert done.stdout.strip() == str([{"title": book["title"]} for book in shop.books(0)])


def test_another_reactor_gets_a_clear_error(project):
    reactor = "TWISTED_REACTOR=twisted.internet.selectreactor.SelectReactor"
    done = project.run("crawl", "books", "-s", reactor)
    assert done.returncode == 1 and "needs asyncio" in done.stderr


@pytest.mark.skipif(not HAS_STATUS, reason="it needs httpx")
def test_without_a_reactor(project):
    done = project.run("crawl", "books", "-o", "out.jsonl", "-s", "TWISTED_REACTOR_ENABLED=False")
    assert scraped(project) == shop.stock()[5:], done.stderr


def test_declaring_examples_loads_neither_learning_nor_healing():
    code = "import sys; from scrapy_exsynth import ABSENT, Addon, Example; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    heavy = ["exsynth.healing", "exsynth.stores", "synthesiser", "dateparser", "redis"]
    assert [name for name in heavy if name in loaded] == []


@posix_only
@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_during_learning_then_a_resume(server, project, presses):
    if presses == 2 and not HAS_STATUS:
        pytest.skip("Scrapy stops the reactor at the second Ctrl-C")
    page, asked, go_on = server.pages["/0"], threading.Event(), threading.Event()
    server.pages["/0"] = lambda _: asked.set() or (go_on.wait(60) and page)
    command = ["crawl", "books", "-o", "out.jsonl", "-s", "JOBDIR=job"]
    spider = (project.path / "spiders.py").read_text()
    start = """
    async def start(self):
        for url in self.start_urls:
            yield scrapy.Request(url)
    """
    project.write(spider + start)
    with project.start(*command) as process:
        try:
            assert asked.wait(60)
            for _ in range(presses):
                process.send_signal(signal.SIGINT)
                next(line for line in process.stderr if "Received SIGINT" in line)
            if presses == 1:
                go_on.set()
            log = process.communicate(timeout=60)[1]
        finally:
            go_on.set()
            process.kill()
    assert "ERROR" not in log
    assert len(scraped(project)) == (10 if presses == 1 else 0)
    assert project.run(*command).returncode == 0
    assert scraped(project) == shop.stock()[5:]


@posix_only
@pytest.mark.parametrize(
    ("filler", "message"),
    [("<i></i>" * 5_000_000, "bytes"), ("<i></i>" * 600_000, "elements"), ("<b>" * 1500, "deeper")],
    ids=["size", "nodes", "depth"],
)
def test_limits_under_a_memory_cap(server, project, filler, message):
    server.pages["/0"] = Reply(server.pages["/0"].replace("</main>", f"{filler}</main>"))
    cap = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (600_000_000, 600_000_000))\n"
    project.write(cap + (project.path / "spiders.py").read_text())
    done = project.run("crawl", "books")
    errors = [line for line in done.stderr.splitlines() if "] ERROR: " in line]
    assert len(errors) == 1 and "limit" in errors[0] and message in errors[0], done.stderr
    assert done.returncode == HAS_STATUS
