"""Each kind of item class, as an example and as a result, without a crawl."""

import logging
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from uuid import uuid4

import attrs
import pydantic
import pytest
import scrapy
import shop
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import v1
from scrapy.http import HtmlResponse, JsonResponse, Response

from scrapy_exsynth import ABSENT, Example, ExsynthError, learn
from scrapy_exsynth.crawl.declarations import Declaration, item_classes
from scrapy_exsynth.crawl.syllabus import Syllabus
from scrapy_exsynth.crawl.urls import domain_of, host_of, without_passwords
from scrapy_exsynth.errors import ExampleError, LearningError, PageError

TITLES = [book["title"] for book in shop.books(0, 2)]
PRICES = [book["price"] for book in shop.books(0, 2)]


def response(html, url="https://shop.example/"):
    return HtmlResponse(url, body=html, encoding="utf-8")


def listing(page=0):
    return response(shop.list_page(shop.books(page)), f"https://shop.example/{page}")


def labels(item_class, *records):
    return Syllabus(item_class, [Example(None, *records)]).declared.samples[0].records


class ScrapyBook(scrapy.Item):
    title = scrapy.Field(examples=TITLES)
    price = scrapy.Field(examples=PRICES)


@dataclass
class DataBook:
    title: str = field(metadata={"examples": TITLES})
    price: float = field(metadata={"examples": PRICES})


@attrs.define
class AttrsBook:
    title: str = attrs.field(metadata={"examples": TITLES})
    price: float = attrs.field(metadata={"examples": PRICES})


class ModelBook(pydantic.BaseModel):
    title: str = pydantic.Field(examples=TITLES)
    price: float = pydantic.Field(examples=PRICES)


class OldModelBook(v1.BaseModel):
    title: str = v1.Field(examples=TITLES)
    price: float = v1.Field(examples=PRICES)


@pydantic.dataclasses.dataclass
class CheckedBook:
    title: str = pydantic.Field(examples=TITLES)
    price: float = pydantic.Field(examples=PRICES)


CLASSES = [ScrapyBook, DataBook, AttrsBook, ModelBook, OldModelBook, CheckedBook]


@pytest.mark.parametrize("cls", [dict, *CLASSES])
def test_results_have_the_type_of_the_examples(cls):
    wrapper = learn(Example(listing(), *(cls(**book) for book in shop.books(0, 2))))
    items = wrapper.extract(listing(1))
    assert items == [cls(**book) for book in shop.books(1)]
    assert {type(item) for item in items} == {cls}


@pytest.mark.parametrize("cls", CLASSES)
@pytest.mark.parametrize("where", ["class", "spider"])
async def test_both_ways_to_declare_examples(server, crawl, cls, where):
    server.pages = shop.catalogue(2)
    urls = [server.url("/0"), server.url("/1")]
    examples = [Example(urls[1], *(cls(**book) for book in shop.books(1)[1:3]))]
    result = await crawl(shop.spider(urls, cls, examples=examples if where == "spider" else []))
    assert shop.by_price(result.records) == shop.stock(2)
    assert {type(item) for item in result.items} == {cls}
    assert result.counts == (1, 0, 0)


def test_the_spiders_examples_replace_those_on_the_class():
    spider = shop.spider([], examples=[Example("https://a.example/", ScrapyBook(title="Other"))])
    syllabus = Declaration(spider, ScrapyBook).syllabus("a.example")
    assert syllabus.declared.samples[0].records == [{"title": "Other"}]


def test_the_nth_example_of_each_field_belongs_to_the_nth_record():
    class Ragged(scrapy.Item):
        title = scrapy.Field(examples=["A", "B", "C"])
        note = scrapy.Field(examples=[None, ABSENT, "signed"])
        tags = scrapy.Field(examples=[("x", "y")])
        lone = scrapy.Field(examples="one")
        url = scrapy.Field()

    assert Declaration(None, Ragged).syllabus("").declared.samples[0].records == [
        {"title": "A", "tags": ["x", "y"], "lone": "one"},
        {"title": "B", "note": ABSENT},
        {"title": "C", "note": "signed"},
    ]


def test_none_and_defaults_say_nothing():
    @dataclass
    class Offer:
        title: str
        note: str | None = "unknown"
        currency: str = "GBP"
        tags: list = field(default_factory=list)
        key: object = field(default_factory=uuid4)

    assert labels(Offer, Offer("A", note=None)) == [{"title": "A"}]
    assert labels(Offer, {"title": "A", "currency": "GBP"}) == [{"title": "A", "currency": "GBP"}]
    item = learn(Example(listing(), *map(Offer, TITLES))).extract(listing())[0]
    assert (item.title, item.currency, item.tags) == (TITLES[0], "GBP", [])


def test_typed_values_stay_typed():
    record = {"a": 1, "b": Decimal("1.5"), "c": date(2020, 1, 2), "d": datetime(2020, 1, 2, 3)}
    assert labels(dict, record) == [record]


@pytest.mark.parametrize("kind", [dataclass, attrs.define, pydantic.BaseModel, v1.BaseModel])
def test_required_fields_without_examples_are_left_for_the_spider(kind):
    bases = (kind,) if isinstance(kind, type) else ()
    cls = type("Book", bases, {"__annotations__": {"title": str, "url": str}})
    cls = cls if bases else kind(cls)
    wrapper = learn(Example(listing(), *({"title": title} for title in TITLES), item=cls))
    item = wrapper.extract(listing())[0]
    assert (type(item), item.title, item.url) == (cls, TITLES[0], None)
    item.url = "https://shop.example/"
    assert item == cls(title=TITLES[0], url="https://shop.example/")


def test_constructor_names_that_differ_from_field_names():
    class Aliased(pydantic.BaseModel):
        title: str = pydantic.Field(alias="bookTitle")

    @attrs.define
    class Private:
        _title: str

    @dataclass(frozen=True)
    class Late:
        title: str = field(init=False, default="")

    for cls, name in [(Aliased, "title"), (Private, "_title"), (Late, "title")]:
        wrapper = learn(Example(listing(), *({name: title} for title in TITLES), item=cls))
        assert getattr(wrapper.extract(listing())[1], name) == TITLES[1]


def test_an_absent_value_is_none_unless_the_class_allows_only_its_default():
    class Strict(pydantic.BaseModel):
        title: str
        price: float = -1

    @dataclass
    class Loose:
        title: str
        price: float = -1

    unpriced = response(shop.list_page(shop.books(0)).replace('<p class="price">£10.25</p>', ""))
    for cls, price in [(Strict, -1), (Loose, None)]:
        wrapper = learn(Example(listing(), *shop.books(0, 2), item=cls))
        assert wrapper.extract(unpriced)[0].price == price


@dataclass
class Branch:
    city: str | None = None
    code: str | None = None


@dataclass
class Restaurant:
    name: str | None = None
    branches: list[Branch] = field(default_factory=list)


def guide(name, *branches):
    rows = "".join(f"<li><b>{city}</b> <i>{code}</i></li>" for city, code in branches)
    return response(f'<h1>{name}</h1><ul class="branches">{rows}</ul>')


@pytest.mark.parametrize("branch", [Branch, dict])
def test_nested_items_take_their_class_from_the_example_or_the_annotation(branch):
    branches = [branch(city="Phoenix", code="602"), branch(city="Tucson", code="520")]
    page = guide("Yala", ("Phoenix", "602"), ("Tucson", "520"))
    wrapper = learn(Example(page, Restaurant("Yala", branches)))
    assert wrapper.extract(guide("Tessera", ("Boise", "208"))) == [
        Restaurant("Tessera", [Branch("Boise", "208")])
    ]


def test_a_pin_fills_a_field_that_has_no_examples():
    class Pinned(scrapy.Item):
        title = scrapy.Field()
        price = scrapy.Field(css=".price::text")

    class PinnedModel(pydantic.BaseModel):
        title: str
        price: str = pydantic.Field(json_schema_extra={"xpath": "./p/text()"})

    for cls in Pinned, PinnedModel:
        wrapper = learn(Example(listing(), *({"title": title} for title in TITLES), item=cls))
        assert wrapper.extract(listing())[0] == cls(title=TITLES[0], price="£10.25")


def test_examples_beside_a_pin_give_it_their_type_and_shape():
    class Pinned(scrapy.Item):
        prices = scrapy.Field(css="p.price::text")

    wrapper = learn(Example(listing(), Pinned(prices=PRICES)))
    assert "p.price::text" in str(wrapper)
    assert wrapper.extract(listing(1)) == [{"prices": [book["price"] for book in shop.books(1)]}]


def test_a_pydantic_url_as_an_example():
    class Link(pydantic.BaseModel):
        url: pydantic.HttpUrl

    assert labels(Link, Link(url="https://shop.example/a")) == [{"url": "https://shop.example/a"}]


def test_a_wrapper_prints_its_selectors():
    lines = str(learn(Example(listing(), *shop.books(0, 2)))).splitlines()
    assert [line.partition(":")[0] for line in lines] == ["each record", "title", "price"]


def test_a_json_response():
    page = JsonResponse("https://shop.example/", body=b'[{"n": "Ash"}, {"n": "Elm"}, {"n": "Oak"}]')
    wrapper = learn(Example(page, {"name": "Ash"}, {"name": "Elm"}))
    assert wrapper.extract(page)[2] == {"name": "Oak"}


def test_an_unclear_value_is_left_out_with_a_warning(caplog):
    def page(price):
        return response(f'<h1>Lamp</h1><p class="price">£{price}</p>')

    wrapper = learn(Example(page("12"), {"name": "Lamp", "price": 12.0}))
    with caplog.at_level(logging.WARNING):
        assert wrapper.extract(page("1,234")) == [{"name": "Lamp", "price": None}]
    assert "price is left empty on https://shop.example/" in caplog.text


def test_an_example_that_is_not_on_the_page_names_the_nearest_text():
    with pytest.raises(LearningError, match=r"(?s)title: .*Harbor.*The Silent Harbour"):
        learn(Example(listing(), {"title": "The Silent Harbor", "price": 10.25}))


class BadPin(scrapy.Item):
    title = scrapy.Field()
    price = scrapy.Field(css="p[")


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "no value"),
        ([Example(listing())], "no value"),
        ([Example(listing(), {"title": " "})], "title: the example is empty"),
        ([Example(listing(), {"title": TITLES[0], "new": True})], "new: True is not text"),
        ([Example(listing(), [{"title": "A"}])], "each record as its own argument"),
        ([Example(listing(), {"name": "A"}, item=DataBook)], "DataBook has no field 'name'"),
        ([Example(listing(), BadPin(title=TITLES[0]))], "price: correct the pinned selector"),
        ([Example(listing(), {"a": "A"}), Example(listing(), BadPin())], "one item class"),
        ([Example("https://shop.example/", {"title": "A"})], "downloads nothing"),
    ],
)
def test_malformed_examples(examples, message):
    with pytest.raises(ExampleError, match=message):
        learn(*examples)


def test_a_response_that_is_no_page():
    image = Response("https://shop.example/a.png", headers={"Content-Type": "image/png"})
    with pytest.raises(PageError, match="image/png") as caught:
        learn(Example(image, {"title": "A"}))
    assert isinstance(caught.value, ExsynthError)


def test_a_spiders_item_classes_include_those_that_only_a_callback_names():
    class Spider(scrapy.Spider):
        examples = [Example("https://shop.example/", Branch("Boise"))]

        async def parse(self, response):
            yield [DataBook for _ in response], Restaurant

    assert item_classes(Spider) == [Branch, DataBook]
    assert item_classes(shop.spider([], AttrsBook)) == [AttrsBook]


@pytest.mark.parametrize(
    ("url", "host", "domain"),
    [
        ("https://WWW.Shop.co.uk:8443/a", "shop.co.uk", "shop.co.uk"),
        ("https://a:b@de.shop.com/", "de.shop.com", "shop.com"),
        ("https://one.github.io/", "one.github.io", "one.github.io"),
        ("http://de.shop.example/", "de.shop.example", "shop.example"),
        ("http://127.0.0.1:80/", "127.0.0.1", "127.0.0.1"),
        ("https://www.bücher.de/", "xn--bcher-kva.de", "xn--bcher-kva.de"),
        ("https://shop.com./", "shop.com", "shop.com"),
        ("http://[::1]:80/", "::1", "::1"),
        ("file:///tmp/page.html", "localhost", "localhost"),
    ],
)
def test_sites(url, host, domain):
    assert (host_of(url), domain_of(host)) == (host, domain)


@settings(derandomize=True, database=None)
@given(st.text("ab:@%!$&'", max_size=8), st.text("ab:@/?=", max_size=8))
def test_only_the_credentials_leave_a_url(password, path):
    url = f"https://shop.example:8080/x{path.replace('://', '')}"
    assert without_passwords(url) == url
    assert without_passwords(url.replace("//", f"//user:{password}@", 1)) == url


def read_books(response):
    return DataBook, response


def test_a_spiders_item_classes_include_those_of_its_helpers_and_tables():
    class Spider(scrapy.Spider):
        kinds = {"book": AttrsBook}

        def parse(self, response):
            return read_books(response)

    assert set(item_classes(Spider)) == {AttrsBook, DataBook}


def test_an_example_url_that_lacks_its_class_var():
    class Book(pydantic.BaseModel):
        example_url: str = "https://shop.example/"
        title: str = pydantic.Field(examples=TITLES)

    assert list(Declaration(scrapy.Spider, Book).examples) == ["shop.example"]


@pytest.mark.parametrize("number", [float("nan"), Decimal("inf")])
def test_a_number_that_no_page_can_show(number):
    with pytest.raises(ExampleError, match=r"price: .* is on no page"):
        learn(Example(listing(), {"title": TITLES[0], "price": number}))
