"""A homeware shop in many designs, and a scheduled crawl of it that drives `Site` directly."""

import json
from dataclasses import dataclass, field

from parsel import Selector

from scrapy_exsynth.healing.declared import Declared, Sample
from scrapy_exsynth.healing.site import Site
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.synthesis.lesson import Lesson

HOST = "https://hearth.example"
STUFFS = "Pewter Birch Felt Marble Cedar Brass Wicker Clay Glass Cork Steel".split()
THINGS = (
    "Jug Lantern Bench Platter Rug Sieve Hamper Candlestick Ladle Planter Trivet Urn Mat".split()
)
MAKERS = ["Aldous", "Fenn and Rowe", "Quill", "Marrow Works", "Osk"]
FIELDS = ("name", "price", "maker", "code")


def product(n, **changes):
    name = f"{STUFFS[n % 11]} {THINGS[n % 13]}"
    return {
        "name": name,
        "price": f"${11 + n * 37 % 80}.{n * 13 % 100:02}",
        "maker": MAKERS[n % 5],
        "code": f"HT-{2000 + n * 7}",
        "url": f"{HOST}/p/{name.lower().replace(' ', '-')}-{n}",
    } | changes


def products(start, stop, **changes):
    return [product(n, **changes) for n in range(start, stop)]


def values(records, names=FIELDS):
    return [{name: record.get(name) for name in names} for record in records]


def document(body):
    return (
        "<html><head><title>Hearth</title></head><body>"
        '<nav><a href="/">Home</a> <a href="/basket">Basket <b>$0.00</b></a></nav>'
        f"{body}<footer><p>Free delivery over $60.00</p></footer></body></html>"
    )


def suggestions(record):
    start = int(record["code"][3:]) % 50 + 70
    entry = '<li><a href="{url}">{name}</a> <span class="price">{price}</span></li>'
    entries = "".join(entry.format(**each) for each in products(start, start + 3))
    return f'<aside class="related"><h2>You may also like</h2><ul>{entries}</ul></aside>'


DETAILS = [
    '<main class="product"><h1>{name}</h1><p class="buy"><span class="price">{price}</span></p>'
    '<table class="facts"><tr><th>Maker</th><td>{maker}</td></tr>'
    "<tr><th>Code</th><td>{code}</td></tr></table></main>",
    '<div id="root"><section class="x1a"><header><h1 class="x9f">{name}</h1></header>'
    '<div><strong class="x4k">{price}</strong></div><dl class="x7p"><dt>Code</dt><dd>{code}</dd>'
    "<dt>Maker</dt><dd>{maker}</dd></dl></section></div>",
    '<article class="item"><h2 class="item-name">{name}</h2><ul class="item-notes">'
    "<li>Code: {code}</li><li>Maker: {maker}</li></ul>"
    '<div class="item-cost">Price: <em>{price}</em></div></article>',
    '<div class="pdp"><div class="pdp-top"><span class="byline">{maker}</span>'
    '<h1 class="heading">{name}</h1></div><form class="order"><b class="amount">{price}</b>'
    '<small class="ref">{code}</small></form></div>',
    '<section class="sheet"><h1 itemprop="name">{name}</h1><div class="rows">'
    "<p><i>Maker:</i> <span>{maker}</span></p><p><i>Price:</i> <span>{price}</span></p>"
    "<p><i>Code:</i> <span>{code}</span></p></div></section>",
    '<div class="view"><h1 class="view-title">{name}</h1><div class="view-side">'
    '<div data-testid="code">{code}</div><div data-testid="price">{price}</div>'
    '<div data-testid="maker">{maker}</div></div></div>',
]

LISTS = [
    '<main><div class="results">{}</div></main>|<div class="card"><h3>'
    '<a href="{url}">{name}</a></h3>'
    '<span class="price">{price}</span><p class="maker">{maker}</p>'
    '<p class="code">{code}</p></div>',
    '<div id="root"><ol class="x2c">{}</ol></div>|<li class="x5d"><b class="x4k">{price}</b>'
    '<a href="{url}"><span>{name}</span></a><div><i>{code}</i><u>{maker}</u></div></li>',
    '<table class="stock"><tr><th>Code</th><th>Name</th><th>Maker</th>'
    "<th>Price</th></tr>{}</table>|"
    '<tr><td>{code}</td><td><a href="{url}">{name}</a></td><td>{maker}</td><td>{price}</td></tr>',
    '<section class="tiles">{}</section>|<article class="tile"><span class="byline">{maker}</span>'
    '<h2 class="heading"><a href="{url}">{name}</a></h2><b class="amount">{price}</b>'
    '<small class="ref">{code}</small></article>',
    '<dl class="index">{}</dl>|<dt><a href="{url}">{name}</a></dt>'
    '<dd><span class="by">{maker}</span> <tt>{code}</tt> <em class="cost">{price}</em></dd>',
    '<ul class="view">{}</ul>|<li class="view-row"><a data-testid="name" href="{url}">{name}</a>'
    '<div data-testid="code">{code}</div><div data-testid="price">{price}</div>'
    '<div data-testid="maker">{maker}</div></li>',
]

BLOCK_PAGE = "<html><body><main><h1>Checking your browser</h1><p>Ref 71</p></main></body></html>"


def detail(record, design=DETAILS[0]):
    return document(design.format(**record) + suggestions(record))


def details(records, design=DETAILS[0]):
    return {record["url"]: detail(record, design) for record in records}


def listing(records, design=LISTS[0]):
    """A record may have a `design` of its own."""
    around, entry = design.split("|")
    entries = (record.get("design", entry).format(**record) for record in records)
    return document(around.format("".join(entries)))


def listings(records, design=LISTS[0], size=6):
    starts = range(0, len(records), size)
    return {f"{HOST}/all?from={n}": listing(records[n : n + size], design) for n in starts}


def parse(url, text, status=200):
    kind = "json" if text.startswith("{") else "html"
    return Page(url, Selector(text=text, type=kind).root, status)


@dataclass
class Visit:
    site: Site
    pages: list = field(default_factory=list)  # the records of each page
    repairs: list = field(default_factory=list)
    failures: list = field(default_factory=list)
    fetched: list = field(default_factory=list)
    doubts: int = 0

    @property
    def records(self):
        return [record for page in self.pages for record in page]

    @property
    def repaired(self):
        return {repair.field for repair in self.repairs}

    @property
    def failed(self):
        return [failure.field for failure in self.failures]


class Schedule:
    """Crawls that share a store. `batch` pages are in flight at a time."""

    def __init__(self, url, *records, many=None, batch=1):
        self.declared = Declared([Sample(url, records, many)])
        self.batch = batch
        self.store = None

    def load(self):
        if self.store is None:
            return Site(self.declared)
        return Site.load(*json.loads(self.store), self.declared)

    def save(self, site):
        self.store = json.dumps([site.rules_json(), site.memory_json()])

    def crawl(self, served, urls=None, heal=True):
        visit = Visit(site := self.load())

        def fetch(url):
            visit.fetched.append(url)
            return parse(url, served.get(url, "<h1>Gone</h1>"), 200 if url in served else 404)

        pages = [parse(url, served[url]) for url in urls or served]
        if site.untaught:
            lessons = [Lesson(fetch(url), *rest) for url, *rest in self.declared.samples]
            visit.failures += site.teach(lessons, pages[: self.batch]).failures
        for start in range(0, len(pages), self.batch):
            readings = [site.read(page) for page in pages[start : start + self.batch]]
            if doubted := [reading for reading in readings if reading.doubt]:
                witnesses = [fetch(url) for url in site.witnesses(doubted)]
                outcome = site.settle(doubted, witnesses, heal=heal)
                for reading, records in zip(doubted, outcome.records, strict=True):
                    reading.records = records
                visit.doubts += len(doubted)
                visit.repairs += outcome.repairs
                visit.failures += outcome.failures
            visit.pages += [reading.records for reading in readings]
            visit.failures += [failure for reading in readings for failure in reading.failures]
        visit.failures += site.close()
        self.save(site)
        return visit


def detail_schedule(batch=1, design=DETAILS[0]):
    """A schedule whose first crawl, of ten products, is behind it."""
    schedule = Schedule(product(0)["url"], *values(products(0, 1)), many=False, batch=batch)
    first = schedule.crawl(details(products(0, 10), design))
    assert (first.records, first.repairs, first.failures) == (values(products(0, 10)), [], [])
    return schedule


def list_schedule(batch=1, design=LISTS[0]):
    """A schedule whose first crawl, of three pages of six, is behind it."""
    schedule = Schedule(f"{HOST}/all?from=0", *values(products(0, 2)), batch=batch)
    first = schedule.crawl(listings(products(0, 18), design))
    assert (first.records, first.repairs, first.failures) == (values(products(0, 18)), [], [])
    return schedule
