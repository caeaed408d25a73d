"""Pages that show the examples but may not be theirs, as a product's neighbours and lists do."""

from scrapy_exsynth.healing.declared import Sample
from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.pages.text import Element
from scrapy_exsynth.pages.traits import in_margin
from scrapy_exsynth.synthesis.locate import locate
from scrapy_exsynth.synthesis.views import scalars


def only_mentions(page: Page, sample: Sample) -> bool:
    """Whether their text is all in the margins or, for a lone record, in links to other pages."""
    if page.is_json:
        return False
    elements = [
        page.tree.elements[found.spot.node]
        for label in scalars(list(sample.records))
        if isinstance(label, str)
        for found in locate(page, label)
        if not found.spot.is_link
    ]
    is_lone = len(sample.records) == 1 and not sample.many
    return bool(elements) and all(
        in_margin(element) or (is_lone and _links_away(page, element)) for element in elements
    )


def _links_away(page: Page, element: Element) -> bool:
    links = element.xpath("ancestor-or-self::a/@href | descendant::a/@href")
    return any(page.absolute(link) != page.url for link in links if not link.startswith("#"))
