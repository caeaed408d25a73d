"""A parsed response. Everything beyond the parse is worked out when first needed."""

import copy
import re
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from lxml import etree

from scrapy_exsynth.pages.text import Element
from scrapy_exsynth.pages.tree import Tree

_PLAIN_PATH = re.compile(r"\w[\w./-]*(?:\?|$)")


def whole_document(root: Any) -> Any:
    """`root`, with whatever the parser found after a stray `</html>` moved inside it."""
    if (
        etree.iselement(root)
        and root.getnext() is not None
        and (strays := list(root.itersiblings("*")))
    ):
        root = copy.copy(root)
        root.extend(map(copy.copy, strays))
    return root


def base_url(root: Any, url: str) -> str:
    """The URL that the document's links are relative to. A `<base>` comes ahead of the links."""
    for element in islice(root.iter("base", "a"), 10) if etree.iselement(root) else ():
        if element.tag == "base" and (href := element.get("href", "").strip()):
            return join_url(url, href) or url
    return url


def join_url(base: str, link: str) -> str | None:
    """`link` made absolute; None if it is malformed or leads nowhere."""
    if link == "#" or link.lower().startswith(("javascript:", "data:", "about:")):
        return None
    try:
        return urljoin(base, link)
    except ValueError:
        return None


@lru_cache(maxsize=256)
def _origin(start: str) -> str:
    parts = urlsplit(start)
    return f"{parts.scheme}://{parts.netloc}"


class Page:
    """`root` is parsel's `Selector.root`: an lxml element, or the data of a JSON response."""

    def __init__(self, url: str, root: Any, status: int = 200) -> None:
        self.url = url
        self.root = whole_document(root)
        self.status = status
        self.cache: dict[Any, Any] = {}  # decoded JSON and table headers, shared by the rules
        self.problems: dict[str, str] = {}  # by field: why a value that is there was left out

    @property
    def is_json(self) -> bool:
        return not etree.iselement(self.root)

    @cached_property
    def tree(self) -> Tree:
        """The numbered nodes. It costs several parses, so extraction never asks for it."""
        root: Element = etree.Element("html") if self.is_json else self.root
        return Tree(root)

    @cached_property
    def base(self) -> str:
        return base_url(self.root, self.url)

    @cached_property
    def _folder(self) -> str:
        return urljoin(self.base, "x")[:-1]

    def absolute(self, link: str) -> str | None:
        """`join_url` with the page's base. The common forms skip its cost."""
        if "/." not in link and link[-1:] not in "?#":
            if link.startswith(("https://", "http://")):
                return link
            if link[0] == "/" and "//" not in link:
                return _origin("/".join(self.base.split("/", 3)[:3])) + link
            if _PLAIN_PATH.match(link) and "//" not in link:
                return self._folder + link
        return join_url(self.base, link)

    def same_url(self, link: str, other: str) -> bool:
        """Whether two links lead to one place, however each is escaped."""
        urls = [each and self.absolute(each) for each in (link, other)]
        return all(urls) and len({unquote(url or "").rstrip("/") for url in urls}) == 1
