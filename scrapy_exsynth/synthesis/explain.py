"""Why learning failed, in terms that a user can act on."""

import re
from collections.abc import Sequence
from typing import Any

from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.search import Search
from scrapy_exsynth.pages.text import text_of
from scrapy_exsynth.synthesis.json_paths import hits, sources
from scrapy_exsynth.synthesis.locate import locate, plain
from scrapy_exsynth.synthesis.views import View, scalars

_BLOCKED = re.compile(
    r"captcha|access denied|checking your browser"
    r"|just a moment|are you (a )?(human|robot)|not a robot"
    r"|verify (that )?you|unusual traffic|too many requests"
    r"|(been|are|request) blocked|attention required"
    r"|security check|robot check|forbidden",
    re.IGNORECASE,
)


def blank_reason(page: Page) -> str | None:
    """Why a page may show nothing of the site's content, if it looks that way."""
    if page.status >= 400:
        return f"the page came with status {page.status}"
    if page.is_json or page.root.xpath("count(descendant::*)") > 300:
        return None
    text = text_of(page.root)
    if len(text) > 1500:
        return None
    if _BLOCKED.search(text):
        return "the page looks like a block page"
    body = page.root.find("body")
    shown = re.sub(
        r"(?i)[^.]*javascript[^.]*\.?|loading", "", "" if body is None else text_of(body)
    )
    if len(shown) < 20 and page.root.find(".//script") is not None:
        return (
            "the page looks like an empty script shell; render it, or crawl the data that it loads"
        )
    return None


def is_on(page: Page, label: Any) -> bool:
    """Whether a value is anywhere on a page, its JSON included."""
    view = View(page, page.root)
    if not page.is_json and locate(page, label):
        return True
    return any(hits(view, document, label) for document in sources(view, thorough=True))


def _why_missing(page: Page, label: Any) -> str | None:
    missing = next((each for each in scalars(label) if not is_on(page, each)), None)
    if missing is None:
        return None
    value = plain(missing)
    scripts = () if page.is_json else page.root.iter("script")
    if len(str(value)) > 3 and any(str(value) in (script.text or "") for script in scripts):
        return f"the example {value!r} is only in a script that is not JSON; render the page"
    hint = blank_reason(page)
    if not hint and (nearest := Search.of(page).nearest(str(value))):
        hint = f"the nearest text is {nearest!r}"
    return f"the example {value!r} is not on the page" + (f"; {hint}" if hint else "")


def why_unlearned(views: Sequence[View]) -> str:
    """For a field, given the views whose examples no rule covers."""
    for view in views:
        if cause := _why_missing(view.page, view.label):
            return cause
    examples = ", ".join(
        repr(plain(each)) for view in views[:2] for each in list(scalars(view.label))[:2]
    )
    return (
        f"no rule gives {examples} without contradicting another "
        "example; check that each record's values belong together"
    )


def why_no_list(view: View) -> dict[str, str]:
    """For each field of a list whose records were not found."""
    apart = (
        "the example records are not the entries of one "
        "list; check that each record's values belong together"
    )
    return {
        name: _why_missing(view.page, [record.get(name) for record in view.label]) or apart
        for name in dict.fromkeys(name for record in view.label for name in record)
    }
