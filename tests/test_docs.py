"""The examples in the README and the docs run, and give the output that is shown.

A page's `python` blocks share a namespace, in which books.example is the example project's shop
and `response` is its front page. A `text` block right after one is what it prints, and a `jsonl`
block the first items of its spider. A `py` block is a fragment, and only has to compile.
"""

import ast
import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import scrapy
from scrapy.http import HtmlResponse

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "example_project/README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|py)\n(.*?)^```\n(?:\n```(text|jsonl)\n(.*?)^```)?", re.M | re.S)


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@each_page([page for page in PAGES if BLOCK.search(page.read_text("utf-8"))])
async def test_examples_run(page, server, crawl, capsys):
    shop = runpy.run_path(ROOT / "example_project/shop.py")
    server.pages |= shop["pages"](shop["DESIGNS"][1])
    response = HtmlResponse(server.url(), body=server.pages["/"], encoding="utf-8")
    names = {"__name__": __name__, "response": response}
    text = page.read_text("utf-8").replace("https://books.example", server.url(""))
    for language, code, shown_as, shown in BLOCK.findall(text):
        if language == "py":
            ast.parse(code)
            continue
        known = set(map(id, names.values()))
        capsys.readouterr()
        exec(code, names)
        if shown_as == "text":
            assert capsys.readouterr().out.strip() == shown.strip()
        expected = [json.loads(line) for line in shown.splitlines()] if shown_as == "jsonl" else []
        records = []
        for spider in [value for value in names.values() if id(value) not in known]:
            is_spider = isinstance(spider, type) and issubclass(spider, scrapy.Spider)
            urls = getattr(spider, "start_urls", ()) if is_spider else ()
            if urls and all(url.startswith(server.url("")) for url in urls):
                result = await crawl(spider)
                assert result.errors == []
                assert result.records
                records += json.loads(json.dumps(result.records, default=str))
        assert records[: len(expected)] == expected


@each_page(PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text("utf-8"))
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_demo_gives_the_same_books_before_and_after_the_redesign(tmp_path):
    demo = subprocess.run(
        [sys.executable, ROOT / "example_project/demo.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert demo.returncode == 0, demo.stderr
    before, after = demo.stdout.split("=== 3.")
    assert "Both crawls gave the same 16 books" in after
    assert ("amount" in before, "amount" in after) == (False, True)
    book = next(json.loads(line) for line in after.splitlines() if line.startswith("{"))
    assert book | {"url": ""} == {
        "title": "A Map of Small Winds",
        "price": 19.87,
        "stock": 21,
        "published": "2019-07-30",
        "tags": ["travel", "poetry", "food"],
        "url": "",
    }


def test_the_example_project_has_no_selector():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("example_project/*/**/*.py"))
    assert "await extract" in source
    assert not re.search(r"css|xpath|jmespath|\.re\(", source)
