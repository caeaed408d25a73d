"""Refinement: while the examples' pages are in hand, other pages choose between rival rules."""

from collections.abc import Mapping, Sequence

from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.layout import Field, Layout
from scrapy_exsynth.rules.rule import Rule
from scrapy_exsynth.synthesis.evidence import is_in_doubt
from scrapy_exsynth.synthesis.lesson import Lesson
from scrapy_exsynth.synthesis.synthesiser import synthesise
from scrapy_exsynth.synthesis.views import View

_EVIDENCE = 14  # pages kept
_AGREEING = 5  # of them, pages that raised no question
_CONFIRMING = 30  # pages seen, after which the rules are final


class Study:
    """`learned` holds the best rules so far."""

    def __init__(
        self,
        lessons: Sequence[Lesson],
        unlabelled: Sequence[Page] = (),
        *,
        pins: Mapping[str, Rule] | None = None,
        base: Layout | None = None,
    ) -> None:
        self._lessons, self._pins, self._base = lessons, pins, base
        self._pages: dict[str, Page] = {}
        self._seen = 0
        self._add(unlabelled[: _EVIDENCE - _AGREEING])
        self._learn()

    @property
    def open(self) -> bool:
        return (
            bool(self.learned.layouts) and len(self._pages) < _EVIDENCE and self._seen < _CONFIRMING
        )

    def agrees(self, page: Page) -> bool:
        """Whether the rules stand on this page, so that it need not be studied."""
        if any(lesson.page.url == page.url for lesson in self._lessons) or page.url in self._pages:
            return True
        # Rules that have met no other page were never compared with their rivals.
        if not self._pages or not any(
            self._stands(layout, page) for layout in self.learned.layouts
        ):
            return False
        self._seen += 1
        if len(self._pages) < _AGREEING:
            self._pages[page.url] = page
        return True

    def refine(self, pages: Sequence[Page]) -> None:
        """Learn again, with these pages as evidence too."""
        self._add(pages[: _EVIDENCE - len(self._pages)])
        self._learn()

    def _add(self, pages: Sequence[Page]) -> None:
        taught = {lesson.page.url for lesson in self._lessons}
        self._pages |= {page.url: page for page in pages if page.url not in taught}
        self._seen += len(pages)

    def _learn(self) -> None:
        self.learned = synthesise(
            self._lessons, list(self._pages.values()), pins=self._pins, base=self._base
        )

    def _stands(self, layout: Layout, page: Page) -> bool:
        views = [View(page, scope) for scope in layout.scopes(page, page.root)[:10]]
        models = [
            View(lesson.page, scope)
            for lesson in self._lessons
            for scope in layout.scopes(lesson.page, lesson.page.root)[:3]
        ]
        return bool(views) and not any(
            all(is_in_doubt(field, models, view) for view in views)
            for field in layout.fields.values()
            if isinstance(field, Field) and field.rules
        )
