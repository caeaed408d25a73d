"""Learning and extraction beside the peers that are installed, each through its own calls."""

import warnings
from contextlib import suppress
from importlib.util import find_spec
from itertools import count
from statistics import geometric_mean

import parsel

from benchmarks import cases
from benchmarks.cases import Case, Corpus
from benchmarks.speed.shapes import parsed
from benchmarks.speed.timing import timed
from benchmarks.tables import table
from scrapy_exsynth import Example, learn

# Each learns from HTML text, and returns a function that parses the page and one that extracts.


def scrapy_exsynth(url, html, records, many):
    wrapper = learn(Example(parsed(html, url), *records, many=many))
    return lambda: parsed(html, url), wrapper.extract


def wintergrab(url, html, records, many):
    from wintergrab import Selector

    schema = Selector(html, url=url).learn(records)
    return lambda: Selector(html, url=url), schema.extract


def autoscraper(url, html, records, many):
    from autoscraper import AutoScraper

    scraper = AutoScraper()
    wanted = {name: [r[name] for r in records if name in r] for each in records for name in each}
    if not scraper.build(url=url, html=html, wanted_dict=wanted):
        raise LookupError("the examples were not found")
    get = scraper.get_result_similar if many else scraper.get_result_exact
    return (
        lambda: scraper._get_soup(url=url, html=html),
        lambda soup: get(url=url, soup=soup, group_by_alias=True),
    )


def in_parses(case: Case, system) -> tuple[float, float]:
    """To learn and to extract. Multi-valued fields are left out, as the peers lack them."""
    page, records = cases.examples(case)
    records = [{name: v for name, v in each.items() if isinstance(v, str)} for each in records]
    html = page["html"].encode("utf-8", "replace").decode()
    copies = (f"{html}<!-- {n} -->" for n in count())  # so that no cache answers a repeat
    parse = timed(parsel.Selector, copies.__next__)
    learning = timed(lambda text: system(page["url"], text, records, case["many"]), copies.__next__)
    prepare, extract = learning.result
    return learning.seconds / parse.seconds, timed(extract, prepare).seconds / parse.seconds


def compare(corpus: Corpus, scale: float) -> str:
    systems = [
        each for each in (scrapy_exsynth, wintergrab, autoscraper) if find_spec(each.__name__)
    ]
    times = {system: {} for system in systems}
    for case in corpus.cases("lists", "detail"):
        for system in systems:
            # A failure shows in "Cases learned"; what is wrong is for `accuracy` to say.
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                times[system][case["id"]] = in_parses(case, system)
    common = set.intersection(*map(set, times.values()))
    rows = []
    for system, done in times.items():
        steps = zip(*(done[name] for name in common), strict=True)
        figures = [summary(step) for step in steps for summary in (geometric_mean, max)]
        rows.append([system.__name__, len(done), *figures])
    return table(
        f"In parses of the page: geometric means over the {len(common)} cases that all learned",
        ["System", "Cases learned", "Learn", "Worst", "Extract", "Worst"],
        rows,
    )
