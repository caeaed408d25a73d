"""Learning and extraction without a crawl: for notebooks, `scrapy shell` and unit tests."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from scrapy.http import Response

from scrapy_exsynth.crawl.examples import Example
from scrapy_exsynth.crawl.responses import page_of
from scrapy_exsynth.crawl.syllabus import Syllabus
from scrapy_exsynth.errors import ExampleError, LearningError
from scrapy_exsynth.rules.layout import Layout, Record, extract_best

logger = logging.getLogger("scrapy_exsynth")


class Wrapper:
    """Learned rules. Print it to see the selectors. It stores nothing and repairs nothing."""

    def __init__(self, layouts: Sequence[Layout], build: Callable[[Record], Any]) -> None:
        self.layouts = layouts
        self._build = build

    def extract(self, response: Response) -> list[Any]:
        """The page's records, of the examples' type. An unclear value is None, with a warning."""
        page = page_of(response)
        records = extract_best(self.layouts, page)
        for name, problem in page.problems.items():
            logger.warning("%s is left empty on %s: %s", name, page.url, problem)
        return list(map(self._build, records))

    def __repr__(self) -> str:
        return "\nor\n".join(map(str, self.layouts))


def learn(*examples: Example, unlabelled: Iterable[Response] = ()) -> Wrapper:
    """Learn from examples whose pages are responses. `unlabelled` are other pages of the site.

    Raises a subclass of ExsynthError unless every field is learned.
    """
    from scrapy_exsynth.synthesis.synthesiser import synthesise

    pages = [page_of(_response_of(example)) for example in examples]
    classes = {example.item_class for example in examples} - {None}
    if len(classes) > 1:
        raise ExampleError("learn() takes examples of one item class at a time")
    syllabus = Syllabus(next(iter(classes), None) or dict, examples)
    if syllabus.problems:
        raise ExampleError(_by_field(syllabus.problems.items()))
    others = [page_of(response) for response in unlabelled]
    learned = synthesise(syllabus.lessons(pages), others, pins=syllabus.declared.pins)
    if learned.failures or not learned.layouts:
        causes = _by_field(learned.failures.items()) or "no record was found"
        raise LearningError(f"can't learn from {', '.join(page.url for page in pages)}: {causes}")
    return Wrapper(learned.layouts, syllabus.build)


def _response_of(example: object) -> Response:
    if not (isinstance(example, Example) and isinstance(example.page, Response)):
        raise ExampleError("learn() downloads nothing: give it Example(response, *records)")
    return example.page


def _by_field(causes: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{name}: {cause}" for name, cause in causes)
