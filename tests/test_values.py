"""Numbers and dates: their spelling is learned, and never guessed."""

from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parsel import Selector

from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.dates import parse_date
from scrapy_exsynth.rules.numbers import parse_number
from scrapy_exsynth.synthesis.lesson import Lesson
from scrapy_exsynth.synthesis.synthesiser import synthesise


def pages(texts):
    return [
        Page(f"https://wood.example/{n}", Selector(f'<h1>Item</h1><p class="v">{text}</p>').root)
        for n, text in enumerate(texts)
    ]


def values(example, texts, *, evidence=False):
    first, *rest = pages(texts)
    learned = synthesise([Lesson(first, [{"v": example}], many=False)], rest if evidence else ())
    assert not learned.failures
    found = [learned.layouts[0].record(page, page.root) for page in (first, *rest)]
    return [
        record["v"] if record else page.problems.get("v")
        for record, page in zip(found, (first, *rest), strict=True)
    ]


@pytest.mark.parametrize(
    "spelled",
    [
        {"£51.77": 51.77, "£1,204.50": 1204.5, "£1,204": 1204.0, "Ask us": None},
        {"1.234,56 €": Decimal("1234.56"), "7,10 €": Decimal("7.10"), "2.000 €": Decimal(2000)},
        {"1\xa0234,5 kr": 1234.5, "12\u202f000 kr": 12000.0},
        {"CHF 1'250.00": 1250.0, "₹1,23,456.50": 123456.5},
        {"In stock (22 available)": 22, "In stock (1,500 available)": 1500, "Out of stock": None},
        {"4.5 out of 5 stars": 4.5, "3 out of 5 stars": 3.0},
        {"Page 2 of 17": 17, "Page 10 of 230": 230},
        {"-3.5 °C": -3.5, "\u221212.0 °C": -12.0, "4.0 °C": 4.0},
        {"$<b>12</b>.<sup>99</sup>": 12.99, "$<b>5</b>.<sup>00</sup>": 5.0},
        {"0 reviews": 0, "3 reviews": 3},
        {"0.05 g": 0.05, ".5 g": 0.5},
        {"03/04/2024": date(2024, 4, 3), "05/06/2024": date(2024, 6, 5)},
        {"03/04/24": date(2024, 3, 4), "5/6/99": date(1999, 5, 6)},
        {
            "Posted on March 4th, 2024 by us": date(2024, 3, 4),
            "Posted on Sept. 21, 2023 by us": date(2023, 9, 21),
        },
        {
            "Monday, 4 March 2024": date(2024, 3, 4),
            "Friday, 1st of December 2023": date(2023, 12, 1),
        },
        {
            "4. April 2024": date(2024, 4, 4),
            "1. März 2024": date(2024, 3, 1),
            "9. Okt. 2024": date(2024, 10, 9),
        },
        {"17 февраля 2016": date(2016, 2, 17), "3 мая 2016": date(2016, 5, 3)},
        {"4 de marzo de 2024": date(2024, 3, 4), "1er août 2024": date(2024, 8, 1)},
        {"2024年3月4日": date(2024, 3, 4), "2023年12月1日": date(2023, 12, 1)},
        {
            "From 2024-03-04 to 2024-05-06": date(2024, 5, 6),
            "From 2021-01-02 to 2022-03-04": date(2022, 3, 4),
        },
        {
            "Mar 4, 2024 at 3:05 PM": datetime(2024, 3, 4, 15, 5),
            "May 1, 2024 at 12:10 AM": datetime(2024, 5, 1, 0, 10),
        },
        {
            "16:24, 13.05.2024": datetime(2024, 5, 13, 16, 24),
            "09:00, 01.02.2024": datetime(2024, 2, 1, 9),
        },
        {
            '<time datetime="2024-03-04T10:00">Today</time>': date(2024, 3, 4),
            '<time datetime="2024-01-09T08:00">x</time>': date(2024, 1, 9),
        },
    ],
    ids=lambda spelled: next(iter(spelled)),
)
def test_the_first_spelling_teaches_the_others(spelled):
    wanted = list(spelled.values())
    found = values(wanted[0], spelled)
    assert found == wanted
    assert list(map(type, found)) == list(map(type, wanted))


@pytest.mark.parametrize(
    ("example", "texts", "cause"),
    [
        (12.0, ["12", "1,250"], "two readings"),
        (12.5, ["12.50", "7,25"], "not written like"),
        (12.5, ["$12.50", "$20.00 $15.00"], "several numbers"),
        (12, ["12", "1.2k"], "rounded"),
        (date(2024, 3, 3), ["03/03/2024", "04/05/2024"], "day or month first"),
        (date(2024, 4, 3), ["03/04/2024", "04/25/2024"], "not written like"),
    ],
)
def test_an_unclear_value_is_left_out_with_its_cause(example, texts, cause):
    assert cause in values(example, texts)[1]


def test_other_pages_settle_what_the_example_leaves_open():
    assert values(12.0, ["12", "1,250", "3,50"], evidence=True) == [12.0, 1.25, 3.5]
    assert values(date(2024, 3, 3), ["03/03/2024", "04/05/2024", "12/25/2024"], evidence=True)[
        1
    ] == date(2024, 4, 5)


@settings(derandomize=True, deadline=None)
@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_round_trip(number, marks):
    text = f"{number:,}".translate({ord(","): marks[0], ord("."): marks[1]})
    assert parse_number(f"Total: {text} EUR", "decimal", marks[1]) == number


@settings(derandomize=True, deadline=None)
@given(
    st.dates(date(1900, 1, 1), date(2100, 1, 1)),
    st.sampled_from(
        [
            ("%d/%m/%Y", "DMY"),
            ("%m-%d-%Y", "MDY"),
            ("%Y.%m.%d", None),
            ("%a %d %b %Y", None),
            ("%B %d, %Y", None),
        ]
    ),
)
def test_dates_round_trip(day, spelling):
    assert parse_date(f"Seen {day:{spelling[0]}}.", "date", spelling[1], None) == day


def test_pages_that_disagree_settle_nothing():
    texts = ["03/03/2024", "04/05/2024", "12/25/2024", "11/30/2024", "25/12/2024"]
    found = values(date(2024, 3, 3), texts, evidence=True)
    assert "day or month first" in found[1]
    assert found[2:] == [date(2024, 12, 25), date(2024, 11, 30), date(2024, 12, 25)]
