"""`scrapy exsynth`, run as an operator runs it."""

import json
import re
import shutil
import subprocess
import sys

import pytest
import shop
from parsel import Selector
from server import Reply

SPIDER = """
import scrapy
from scrapy_exsynth import extract

class Book(scrapy.Item):
    example_url = {example_url!r}
    title = scrapy.Field(examples={titles!r})
    price = scrapy.Field(examples=[10.25, 11.62])

class Books(scrapy.Spider):
    name = "books"
    start_urls = {urls!r}

    async def parse(self, response):
        for book in await extract(response, Book):
            yield book
"""
TITLES = [book["title"] for book in shop.books(0)[:2]]


@pytest.fixture
def write_spider(project, server):
    def write(more="", **changes):
        urls = [server.url(path) for path in shop.catalogue()]
        values = {"example_url": urls[0], "urls": urls, "titles": TITLES} | changes
        project.write(SPIDER.format(**values) + more)

    server.pages |= shop.catalogue()
    write()
    return write


@pytest.fixture
def exsynth(project, write_spider):
    def run(action, *options, status=0, spider="books"):
        result = project.run("exsynth", action, spider, *options)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def previewed(result):
    (site,) = json.loads(result.stdout)
    return site["pages"][0]["records"]


def test_learn_previews_the_records_and_the_crawl_uses_its_rules(exsynth, project, server):
    result = exsynth("learn")
    assert (result.stderr, server.requests) == ("", ["/0"])
    rows = [set(line.split()) for line in result.stdout.splitlines()]
    assert all({*book["title"].split(), str(book["price"])} in rows for book in shop.books(0))
    crawl = project.run("crawl", "books")
    assert "'item_scraped_count': 15" in crawl.stderr
    assert "exsynth/learned" not in crawl.stderr


def test_learn_is_an_edit_and_try_loop(exsynth, write_spider):
    write_spider(titles=["The Silent Harbor", TITLES[1]])
    result = exsynth("learn", "--json", status=1)
    assert "Book.title" in result.stderr
    assert TITLES[0] in result.stderr
    assert [book["price"] for book in previewed(result)] == [b["price"] for b in shop.books(0)]
    write_spider()
    assert previewed(exsynth("learn", "--json")) == shop.books(0)


def test_learn_crawls_to_the_examples_if_they_have_no_url(exsynth, write_spider, server):
    server.pages["/"] = shop.document("<p>Welcome</p>")
    front = f"""
    parse_list = parse

    def parse(self, response):
        yield response.follow({server.url("/0")!r}, self.parse_list)
"""
    write_spider(front, example_url=None, urls=[server.url("/")])
    assert previewed(exsynth("learn", "--json")) == shop.books(0)


def test_learn_names_the_nearest_text_if_no_page_shows_the_examples(exsynth, write_spider, server):
    server.pages["/0"] = shop.list_page([{"title": "The Silent Harbours", "price": 1}])
    write_spider(example_url=None, urls=[server.url("/0")])
    result = exsynth("learn", status=1)
    assert "example_url" in result.stderr
    assert "The Silent Harbours" in result.stderr


def test_learn_reports_a_page_that_it_cannot_use(exsynth, server, store_path):
    server.pages["/0"] = Reply(bytes(range(256)), headers={"Content-Type": "image/png"})
    assert "image/png" in exsynth("learn", status=1).stderr
    assert not store_path.exists()


def test_commands_ask_as_the_spider_does_and_touch_none_of_its_output(
    exsynth, write_spider, project, server
):
    write_spider("""
    custom_settings = {
        "FEEDS": {"books.jsonl": {"format": "jsonlines", "overwrite": True}},
        "ITEM_PIPELINES": {"no.such.Pipeline": 1},
        "JOBDIR": "job",
        "LOG_FILE": "crawl.log",
        "EXSYNTH_STORE": "own-store",
    }

    async def start(self):
        yield scrapy.Request(self.start_urls[1], headers={"X-Key": self.key})

    def closed(self, reason):
        open("closed", "w").close()
""")
    before = set(project.path.iterdir())
    exsynth("learn", "-a", "key=open")
    exsynth("check", "-a", "key=open")
    assert {path.name for path in set(project.path.iterdir()) - before} == {"own-store"}
    assert [(path, headers["X-Key"]) for _, path, headers in server.received] == [
        ("/0", "open")
    ] * 2


def test_a_redesign_from_check_to_rollback_and_forget(exsynth, project, server, store_path):
    project.run("crawl", "books")
    (before,) = json.loads(exsynth("show", "--json").stdout)
    assert (before["health"]["price"]["filled"], before["history"]) == (1, [])
    stored = files(store_path)
    assert exsynth("check").stdout.startswith("ok")
    assert "no repair" in exsynth("rollback", status=1).stderr

    server.pages |= shop.catalogue(design=2)
    (checked,) = json.loads(exsynth("check", "--json", status=1).stdout)
    assert {"title", "price"} <= {failure["field"] for failure in checked["failures"]}
    assert files(store_path) == stored

    assert project.run("crawl", "books").returncode == 0
    exsynth("check")
    assert "Repaired price" in exsynth("show").stdout
    exsynth("report")
    report = Selector((project.path / "exsynth-books.html").read_text("utf-8"))
    assert "cost" in "".join(report.css("ins::text").getall())
    assert TITLES[0] in report.css(".page td::text").getall()

    assert "Rolled back Book" in exsynth("rollback").stdout
    assert json.loads(exsynth("show", "--json").stdout)[0]["layouts"] == before["layouts"]
    again = project.run("crawl", "books")
    assert "exsynth/failed" in again.stderr
    assert "exsynth/healed" not in again.stderr

    exsynth("forget", "--site", "other.example")
    assert list(store_path.rglob("*.json"))
    exsynth("forget")
    assert not list(store_path.rglob("*.json"))
    assert "has no rules" in exsynth("show", status=1).stderr


def test_rollback_leaves_other_sites_and_older_repairs(exsynth, project, server, store_path):
    exsynth("learn")
    server.pages |= shop.catalogue(design=2)
    project.run("crawl", "books")
    (rules,) = store_path.glob("rules/**/*.json")
    for host, item, time in [
        ("a.example", "Latest", "2100-01-01T10:10"),
        ("a.example", "Together", "2100-01-01T10:00"),
        ("a.example", "Older", "2099-01-01T10:00"),
        ("b.example", "Elsewhere", "2100-01-01T10:05"),
    ]:
        path = rules.parent.parent / host / f"{item}.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(re.sub(r'(?<="time": ").{16}', time, rules.read_text("utf-8")), "utf-8")
    undone = json.loads(exsynth("rollback", "--json").stdout)
    assert [each["item"] for each in undone] == ["Latest", "Together"]


def test_learn_says_if_the_class_refuses_a_record(exsynth, write_spider):
    write_spider("""
class Book(Book):
    def __init__(self, *args, **values):
        raise ValueError("no books today")
""")
    assert "no books today" in exsynth("learn", status=1).stderr


def test_check_fails_if_the_site_withholds_its_pages_even_with_a_cache(exsynth, server):
    exsynth("learn", "-s", "HTTPCACHE_ENABLED=1")
    server.pages["/0"] = Reply("<h1>Access denied</h1>", 403)
    assert exsynth("check", "-s", "HTTPCACHE_ENABLED=1", status=1).stdout.startswith("BROKEN")


def test_show_code_gives_the_same_values(exsynth):
    exsynth("learn", spider="spiders.py")
    code = exsynth("show", "--code").stdout
    assert "scrapy_exsynth" not in code
    exec(code, names := {"__name__": "generated"})
    assert names["extract_book"](Selector(shop.list_page(shop.books(2)))) == shop.books(2)


def test_damaged_and_newer_entries_are_reported_and_kept(exsynth, store_path):
    exsynth("learn")
    (rules,) = store_path.glob("rules/**/*.json")
    shutil.copy(rules, rules.with_name("Other.json"))
    rules.write_text("{")
    result = exsynth("show", status=1)
    assert "damaged" in result.stderr
    assert "Other on" in result.stdout
    assert "set aside" in exsynth("learn").stderr
    rules.write_text('{"version": 99}')
    stored = files(store_path)
    for action in ("learn", "forget"):
        assert "version 99" in exsynth(action, status=1).stderr
    assert files(store_path) == stored


def test_pages_cannot_drive_the_terminal_and_passwords_stay_out(exsynth, write_spider, server):
    server.pages["/0"] = shop.list_page([*shop.books(0), {"title": "A\x9b2J\u202e", "price": 1}])
    write_spider(example_url=server.url("/0").replace("//", "//me:s3cret@"))
    result = exsynth("learn")
    assert r"2J\u202e" in result.stdout
    assert "s3cret" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["mend", "books"], "give one of learn"), (["show", "bokos"], "spiders here: books")],
)
def test_a_slip_is_a_usage_error(project, write_spider, arguments, message):
    result = project.run("exsynth", *arguments)
    assert (result.returncode, message in result.stderr) == (2, True)


def test_the_entry_point_loads_next_to_nothing():
    code = "import sys, scrapy_exsynth.crawl.commands; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {name.removeprefix("scrapy_exsynth") for name in modules if "exsynth." in name}
    assert ours == {".crawl", ".crawl.commands", ".errors", ".signals"}


def test_learn_stores_no_rules_that_lack_one_of_their_examples(
    exsynth, write_spider, server, store_path
):
    write_spider(f"""
    from scrapy_exsynth import Example

    examples = [
        Example({server.url("/0")!r}, *{shop.books(0, 2)!r}, item=Book),
        Example({server.url("/gone")!r}, *{shop.books(1, 2)!r}, item=Book),
    ]
""")
    result = exsynth("learn", "--json", status=1)
    assert "status 404" in result.stderr
    assert previewed(result) == shop.books(0)
    assert not list(store_path.rglob("*.json"))


def test_check_fails_while_a_field_has_no_rule(exsynth, write_spider):
    write_spider(titles=["No Such Book", "Nor This One"])
    exsynth("learn", status=1)
    assert "Book.title" in exsynth("check", status=1).stderr


def test_a_spiders_file_need_not_be_importable_by_name(exsynth, project):
    shutil.copy(project.path / "spiders.py", project.path / "my-books.v2.py")
    assert previewed(exsynth("learn", "--json", spider="my-books.v2.py")) == shop.books(0)


def test_learn_does_not_take_a_list_for_the_page_of_its_entry(exsynth, project, server):
    entry = '<li><a href="/book/{n}">{title}</a> £{price}</li>'
    entries = (entry.format(n=n, **shop.book(n)) for n in range(5))
    server.pages["/"] = shop.document(f"<ul>{''.join(entries)}</ul>")
    server.pages |= {f"/book/{n}": shop.detail_page(shop.book(n)) for n in range(5)}
    source = SPIDER.format(example_url=None, urls=[server.url()], titles=TITLES[:1])
    front = """
    parse_book = parse

    def parse(self, response):
        return response.follow_all(css="li a", callback=self.parse_book)
"""
    project.write(source.replace(", 11.62", "") + front)
    for _ in ("cold", "warm"):
        assert previewed(exsynth("learn", "--json")) == [shop.book(0)]
