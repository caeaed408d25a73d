"""JSON as a tree of elements, so that it is searched for fields as markup is."""

from itertools import islice
from typing import Any

from lxml import etree

from scrapy_exsynth.healing.look import Scene
from scrapy_exsynth.pages.embedded import documents, json_text
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.search import looks_like_url

_MAX_NODES = 20_000
_MAX_ENTRIES = 100  # of one array
_MAX_DEPTH = 40


def shadow_of(page: Page) -> Scene:
    """Each key is a `dt` and a class name, and each array a list."""
    if shadow_of not in page.cache:
        root = etree.Element("html")
        body = etree.SubElement(root, "body")
        queue: list[tuple[Any, Any, int]] = [
            (etree.SubElement(body, "section"), document.data, 0) for document in documents(page)
        ]
        for element, data, depth in islice(queue, _MAX_NODES):
            if isinstance(data, dict) and depth < _MAX_DEPTH:
                for key, value in data.items():
                    name = _printable(key)
                    if not isinstance(value, dict | list):
                        etree.SubElement(element, "dt", hidden="").text = name
                    queue.append(
                        (etree.SubElement(element, "div", {"class": name}), value, depth + 1)
                    )
            elif isinstance(data, list) and depth < _MAX_DEPTH:
                queue += [
                    (etree.SubElement(element, "li"), each, depth + 1)
                    for each in data[:_MAX_ENTRIES]
                ]
            elif text := _printable(json_text(data)):
                element.text = text
                if looks_like_url(text):
                    element.set("href", text)
        page.cache[shadow_of] = Scene.of(Page(page.url, root))
    scene: Scene = page.cache[shadow_of]
    return scene


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(filter(str.isprintable, text))
