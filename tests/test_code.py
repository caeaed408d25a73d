"""Generated code gives what the executor gives, and needs nothing of ours."""

import builtins
import dataclasses
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parsel import Selector
from scrapy.http import HtmlResponse

from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.code import to_code
from scrapy_exsynth.rules.layout import ENTRY, Field, Layout, extract_best
from scrapy_exsynth.rules.rule import Rule

URL = "https://shop.example/a/b.html"
HTML = """<html><head><base href="/stock/">
<script type="application/ld+json">{"name": "Salt &amp; Pepper", "note": "a
b", "offers": [{"price": 3.5, "tags": ["x", "y"]}, {"price": "4", "tags": []}, {}]}</script>
<script>window.state = {"ids": [1, 2], "grid": [[1, 2], [], [3]]};</script></head><body>
<ul><li class="card"><a href="one.html" title=" One  book ">One<br>line<script>x</script></a>
  <b>1.234,50 €</b><i>3 mars 2024</i><u>03/04/2024 10:30 +02:00</u><em>red, green ,</em>
  <p>Ranked #47 in Toys</p><ol><li>a</li><li>b</li></ol></li>
<li class="card"><a href="javascript:x()">Two</a><b>1 or 2</b><s>7</s><em></em></li>
<li class="card"></li></ul>
<table><tr><th colspan="2">Name</th><th>Unit price</th></tr>
<tr><td>A</td><td>x</td><td>5</td></tr><tr><td>B</td><td>y</td><td>6</td></tr></table>
<dl><dt>K1</dt><dd>V1</dd><dt>K2</dt><dt>K3</dt><dd>V3</dd></dl>
<div id="lines">a: 1<br>b: 2<br><br>c: <b>3</b></div>
</body></html><footer>late</footer>"""
JSON = json.dumps({"rows": [{"n": "12", "link": "/x"}, {"n": None}], "words": ["p", "[1]"]})


def one(**stages):
    return Field((Rule(**stages),))


def many(**stages):
    return Field((Rule(**stages),), many=True)


CARD = Rule(css="li.card")
LD = 'script[type="application/ld+json"]'
STATE = {"css": "script", "variable": "window.state"}
LAYOUTS = {
    "text": Layout({"a": one(css="a"), "t": one(css="a::attr(title)"), "no": Field(())}, CARD),
    "url": Layout({"a": one(css="a::attr(href)", type="url")}, CARD),
    "unclear number": Layout(
        {
            "a": one(xpath="a/text()"),
            "n": Field((Rule(css="b", type="decimal", point=","), Rule(css="s", type="int"))),
            "all": many(css="b, s", type="float", point=","),
        },
        CARD,
    ),
    "fallback": Layout({"n": Field((Rule(css="p"), Rule(css="s")), many=True)}, CARD),
    "dates": Layout(
        {
            "d": one(css="i", type="date", language="fr"),
            "z": one(css="u", type="zoned", order="DMY"),
        }
    ),
    "regex and split": Layout(
        {"r": one(css="p", regex=r"#(\d+) in", type="int"), "c": many(css="em", split=",")}, CARD
    ),
    "column": Layout(
        {
            "p": one(column="unit price", xpath="td[$column]"),
            "q": one(column="x", xpath="td[$column]"),
        },
        Rule(css="tr"),
    ),
    "runs": Layout({"k": one(css="dt"), "v": one(css="dd")}, Rule(css="dt", cut="runs")),
    "lines": Layout({"v": one(regex=r": (\d)")}, Rule(css="#lines", cut="lines")),
    "blocks": Layout({"v": one()}, Rule(css="#lines", cut="blocks")),
    "json-ld": Layout({"n": one(css=LD, jmespath="name"), "t": one(css=LD, jmespath="note")}),
    "json records": Layout(
        {"p": one(jmespath="price", type="float"), "t": many(jmespath="tags"), "x": one(css="a")},
        Rule(css=LD, jmespath="offers"),
    ),
    "variable": Layout({"ids": many(**STATE, jmespath="ids", type="int")}),
    "list of lists": Layout(
        {"grid": Layout({ENTRY: many(jmespath="@")}, Rule(**STATE, jmespath="grid"))}
    ),
    "nested": Layout(
        {
            "head": Layout({"a": one(css="a")}),
            "steps": Layout({"s": one()}, Rule(css="ol > li")),
        },
        CARD,
    ),
    "functions": Layout({"n": one(xpath="count(//dt)"), "s": one(xpath="string(//dd)")}),
    "after the end": Layout({"f": one(css="footer")}),
    "json response": Layout(
        {"n": one(jmespath="n", type="int"), "u": one(jmespath="link", type="url")},
        Rule(jmespath="rows"),
    ),
    "json strings": Layout({"w": one(jmespath="@")}, Rule(jmespath="words")),
}


def compiled(layouts, title="Book"):
    def import_others(name, *args, **kwargs):
        assert not name.startswith("scrapy")
        return __import__(name, *args, **kwargs)

    space = {
        "__name__": "generated",
        "__builtins__": vars(builtins) | {"__import__": import_others},
    }
    exec(to_code({title: layouts}), space)
    (function,) = (value for name, value in space.items() if name.startswith("extract"))
    return function


@pytest.mark.parametrize("name", LAYOUTS)
def test_code_equals_the_executor(name):
    function = compiled([LAYOUTS[name]])
    expected = [LAYOUTS[name].extract(Page(URL, Selector(text).root)) for text in (HTML, JSON)]
    assert any(expected)
    assert repr([function(Selector(text), URL) for text in (HTML, JSON)]) == repr(expected)


def test_every_stage_of_a_rule_is_covered():
    printed = "".join(json.dumps(layout.to_json()) for layout in LAYOUTS.values())
    assert [f.name for f in dataclasses.fields(Rule) if f'"{f.name}":' not in printed] == []


@pytest.mark.parametrize("text", [HTML, JSON, "<p>nothing</p>"], ids=["html", "json", "empty"])
def test_the_fullest_layout_wins(text):
    layouts = list(LAYOUTS.values())
    expected = extract_best(layouts, Page(URL, Selector(text).root))
    assert compiled(layouts)(Selector(text), URL) == expected


def test_code_takes_a_response():
    response = HtmlResponse(URL, body=HTML, encoding="utf-8")
    assert compiled([LAYOUTS["url"]])(response) == [{"a": "https://shop.example/stock/one.html"}]


def test_code_reads_as_parsel_and_carries_only_what_it_needs():
    code = to_code(
        {"Book on shop.example": [LAYOUTS["text"]], "Book on shop-example": [], "NextPage on x": []}
    )
    assert 'def extract_book_on_shop_example(response, url=""):' in code
    assert "def extract_book_on_shop_example_(" in code
    assert "def extract_next_page(" in code
    assert '"t": first(texts(record.css("a::attr(title)"))),' in code
    assert 'for record in page.css("li.card")' in code
    assert not any(word in code for word in ("Decimal", "jmespath", "datetime", "urljoin"))


AWKWARD = st.text(st.sampled_from("\"'\\\n\r\0\x0c\u2028#{}()a é"), min_size=1) | st.text(
    min_size=1
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(title=AWKWARD, name=AWKWARD, separator=AWKWARD)
def test_names_and_page_text_stay_text(title, name, separator):
    layout = Layout({name: many(jmespath="text", split=separator)})
    selector = Selector(json.dumps({"text": f"left{separator}right"}))
    assert compiled([layout], title)(selector) == layout.extract(Page("", selector.root))
