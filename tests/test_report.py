"""The report shows what the rules read, and the pages in it are inert."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from parsel import Selector

from scrapy_exsynth.crawl.report.document import Section, render
from scrapy_exsynth.healing.outcome import Repair
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Field, Layout
from scrapy_exsynth.rules.rule import Rule

LAYOUT = Layout(
    {
        "title": Field((Rule(css="h3"),)),
        "offer": Layout({"price": Field((Rule(css="b::text", type="float"),))}),
    },
    Rule(css="li"),
)
LIST = "<ul><li><h3>Dune</h3><b>£4.50</b></li><li><h3>Emma</h3></li><li>Advert</li></ul>"
MARKUP = '"></iframe></style><img src="/text"><script>fetch("/text-script")</script>'


def busy_page(origin):
    """A page that loads all that a page can, and whose texts look like markup."""
    text = MARKUP.replace("<", "&lt;")
    return f"""<html><head><base href="{origin}/"><link rel="stylesheet" href="/sheet">
    <link rel="prefetch" href="/prefetch"><script src="/script"></script>
    <style>@import url({origin}/import); li {{ background: url({origin}/background) }}
    @font-face {{ font-family: f; src: url({origin}/font) }} h3 {{ font-family: f }}</style>
    <meta http-equiv="refresh" content="1; url={origin}/refresh"></head>
    <body onload="fetch('/onload')"><script>fetch('/inline')</script>{LIST}
    <li title='{text}' class='{text}' {{{{x}}}}="1"><h3>{text}</h3></li>
    <img src="/image" onerror="fetch('/onerror')"><iframe src="/frame"></iframe>
    <p style="background: url({origin}/inline-style)">Text</p><object data="/object"></object>
    <video poster="/poster"></video><svg><image href="/svg"/></svg><a href="/link">Link</a>
    </body></html>"""


def report(text, layout=LAYOUT, history=(), label="Book on shop.example"):
    page = Page(f"https://shop.example/{label}", Selector(text).root)
    site = SimpleNamespace(layouts=[layout], history=list(history))
    return render(label, [Section(label, site, [page], [label])])


def frame(html):
    return Selector(Selector(html).css("iframe::attr(srcdoc)").get())


def marked(html):
    elements = frame(html).css("[data-fields]")
    return [(each.attrib["data-fields"], each.css("::text").get()) for each in elements]


def browse(url, tmp_path):
    """The DOM once headless Chromium has run the page for a while."""
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
        --disable-background-networking --disable-component-update --virtual-time-budget=3000
        --disable-features=IsolateSandboxedIframes""".split()
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", url]
    return subprocess.run(command, capture_output=True, text=True, timeout=90, check=True).stdout


def test_matches_are_marked_by_field_beside_the_records():
    html = report(LIST)
    assert marked(html) == [("title", "Dune"), ("offer.price", "£4.50"), ("title", "Emma")]
    assert len(frame(html).css("[data-record]")) == 2
    cells = Selector(html).css(".page td::text").getall()
    assert cells == ["Dune", "{price: 4.5}", "Emma", "None"]


def test_large_parts_without_a_match_are_folded_away():
    shown = frame(report(f"<nav>{'<a>Menu</a>' * 50}</nav><h1>Books</h1>{LIST}"))
    assert [each.root.tag for each in shown.css("[data-aside]")] == ["nav"]
    assert shown.css("input[type=checkbox]")


def test_records_without_an_element_of_their_own_are_marked():
    layout = Layout({"value": Field((Rule(css="dd"),))}, Rule(css="dt", cut="runs"))
    html = report("<dl><dt>a</dt><dd>1</dd><dt>b</dt><dd>2</dd></dl>", layout)
    assert marked(html) == [("value", "1"), ("value", "2")]


def test_a_json_response_is_shown_as_text():
    html = report(json.dumps({"name": MARKUP}), Layout({"name": Field((Rule(jmespath="name"),))}))
    assert json.loads(frame(html).css("pre::text").get()) == {"name": MARKUP}


def test_a_repair_is_shown_before_and_after():
    repair = Repair("title", "css h2", "css h3", "its values", ("Dune",), "/", "2027-01-04T10:00")
    html = Selector(report(LIST, history=[repair]))
    assert html.css("del::text, ins::text").getall() == ["css h2", "css h3"]


def test_in_a_browser_the_page_runs_nothing_and_loads_nothing(server, tmp_path):
    page = busy_page(server.url(""))
    repair = Repair(MARKUP, MARKUP, MARKUP, MARKUP, (MARKUP,), MARKUP, MARKUP)
    html = report(page, history=[repair], label=MARKUP)
    server.pages |= {"/page": page, "/report": html}

    browse(server.url("/page"), tmp_path)
    assert {"/inline", "/image", "/import", "/background"} <= set(server.requests)

    server.requests.clear()
    shown = Selector(browse(server.url("/report"), tmp_path))
    assert set(server.requests) - {"/favicon.ico"} == {"/report"}
    assert shown.css(".page td::text").getall()[-2] == MARKUP
    for document in (shown, frame(html)):
        assert not document.css("script, img, link, object, [href], [src], [onload], [onerror]")
