"""An element's text as a reader sees it, and the loose form in which texts are compared."""

import re
import unicodedata
from typing import Any, TypeAlias

from lxml import etree

Element: TypeAlias = Any  # lxml elements, whose stubs make every query result a wide union

UNSEEN = frozenset({"script", "style", "template"})
BLOCKS = frozenset(
    """address article aside blockquote br caption center dd details dialog div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol option
    p pre section summary table tbody td tfoot th thead tr ul""".split()
)
WALK_EVENTS = ("start", "end", "comment", "pi")

_LOOKALIKES = (
    (re.compile('[\u2018-\u201f\u2032\u2039\u203a\xab\xbb\u02bc`"]'), "'"),
    (re.compile("[\u2010-\u2015\u2212]"), "-"),
    (re.compile("\u2044"), "/"),
    (re.compile("[\xad\u0307\u200b-\u200f\u202a-\u202e\u2060\ufe0f\ufeff]"), ""),
)


def collapse(text: str) -> str:
    """Trim `text`, and make each run of white space one space."""
    return " ".join(text.split())


def text_of(element: Element) -> str:
    """The text in `element`: no scripts, and a space at each line break and block edge."""
    while len(element) == 1 and not (element.text or "").strip():  # a mere wrapper
        child = element[0]
        if child.tag in UNSEEN or not isinstance(child.tag, str) or (child.tail or "").strip():
            break
        element = child
    if not len(element):
        return " ".join((element.text or "").split())
    parts = []
    walk: Any = etree.iterwalk(element, events=WALK_EVENTS)
    for event, node in walk:
        tag = node.tag
        if tag in BLOCKS:
            parts.append(" ")
        if event != "start":
            if node is not element:
                parts.append(node.tail or "")
        elif tag in UNSEEN:
            walk.skip_subtree()
        else:
            parts.append(node.text or "")
    return collapse("".join(parts))


def fold(text: str) -> str:
    """Drop what people type loosely: case, Unicode forms, and kinds of quotes and dashes."""
    if text.isascii():
        return text.lower().replace('"', "'").replace("`", "'")
    text = unicodedata.normalize("NFKD", text).casefold()
    for lookalike, plain in _LOOKALIKES:
        text = lookalike.sub(plain, text)
    return text


def squeeze(text: str) -> str:
    """`text` folded and without spaces. Texts that squeeze alike are the same value."""
    return "".join(fold(text).split())


def words_of(name: str) -> list[str]:
    """The lower-case words of an identifier or a label, such as `productTitle` or `Unit price:`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
