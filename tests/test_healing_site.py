"""A site's state: what is stored, edits to the examples, rollback, checks and accounts."""

import json

import pytest
from homeware import (
    DETAILS,
    HOST,
    LISTS,
    Schedule,
    detail,
    detail_schedule,
    details,
    document,
    list_schedule,
    listing,
    listings,
    parse,
    product,
    products,
    values,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from scrapy_exsynth.healing.declared import Declared, Sample
from scrapy_exsynth.healing.rulebook import MAX_LAYOUTS
from scrapy_exsynth.healing.sheet import Sheet
from scrapy_exsynth.healing.site import Site
from scrapy_exsynth.rules.rule import Rule

STOCK = products(0, 10)


def declare(*names, record=STOCK[0], pins=None):
    return Declared([Sample(record["url"], values([record], names), False)], pins or {})


def test_a_repair_gives_an_account():
    visit = detail_schedule().crawl(details(STOCK, DETAILS[1]))
    repair = next(each for each in visit.repairs if each.field == "maker")
    assert "th" in repair.old
    assert "dt" in repair.new
    assert "remembered value" in repair.evidence
    assert (repair.samples, repair.url) == (("Aldous",), STOCK[0]["url"])
    assert visit.site.history == visit.repairs


def test_the_store_round_trips_with_sorted_keys():
    schedule = detail_schedule()
    schedule.crawl(details(STOCK, DETAILS[1]))
    rules, memory = json.loads(json.dumps(json.loads(schedule.store), sort_keys=True))
    site = Site.load(rules, memory, schedule.declared)
    assert site.rules_json() == rules
    assert site.read(parse(STOCK[3]["url"], detail(STOCK[3], DETAILS[1]))).records == values(
        STOCK[3:4]
    )


@pytest.mark.parametrize("design", [0, 1])
def test_rules_work_and_heal_without_their_memory(design):
    schedule = detail_schedule()
    schedule.store = json.dumps([json.loads(schedule.store)[0], None])
    visit = schedule.crawl(details(STOCK, DETAILS[design]), [each["url"] for each in STOCK[1:]])
    assert (visit.records, visit.failures) == (values(STOCK[1:]), [])
    assert bool(visit.repairs) == bool(design)


def test_a_fresh_repair_is_kept_out_of_the_memory():
    schedule, fresh = detail_schedule(), products(20, 24)
    assert fresh[0]["code"] not in json.dumps(
        schedule.crawl(details(fresh, DETAILS[1])).site.memory_json()
    )
    assert fresh[0]["code"] in json.dumps(
        schedule.crawl(details(fresh, DETAILS[1])).site.memory_json()
    )


def test_no_password_is_stored():
    stock = [each | {"url": each["url"].replace("//", "//ann:hunter2@")} for each in STOCK]
    schedule = Schedule(stock[0]["url"], *values(stock[:1], ("name", "price")), many=False)
    schedule.crawl(details(stock))
    assert schedule.crawl(details(stock, DETAILS[1])).repairs
    assert "hunter2" not in schedule.store


def test_editing_one_field_keeps_the_rules_and_memory_of_the_others():
    schedule = detail_schedule()
    before = schedule.load()
    schedule.declared = declare(
        "name", "price", "maker", record=STOCK[0] | {"price": 11.0, "maker": "Aldous"}
    )
    assert schedule.load().untaught == ["price"]
    visit = schedule.crawl(details(STOCK[:1]))
    assert visit.records == [{"name": "Pewter Jug", "price": 11.0, "maker": "Aldous"}]
    assert visit.site.layouts[0].fields["maker"] == before.layouts[0].fields["maker"]
    assert visit.site.health()["maker"].samples == before.health()["maker"].samples


def test_a_new_field_reaches_every_layout():
    schedule = detail_schedule()
    schedule.declared = declare("name", "price", "maker")
    served = {each["url"]: detail(each, DETAILS[n % 2]) for n, each in enumerate(STOCK)}
    schedule.crawl(served)
    schedule.declared = declare("name", "price", "maker", "code")
    visit = schedule.crawl(served)
    assert (visit.records, visit.failures) == (values(STOCK), [])


def test_a_field_that_cannot_be_learned_is_reported_on_every_crawl():
    schedule = Schedule(STOCK[0]["url"], {"name": "Pewter Jug", "size": "Enormous"}, many=False)
    revisions = []
    for _ in range(2):
        visit = schedule.crawl(details(STOCK))
        assert (visit.records, visit.failed) == (values(STOCK, ("name", "size")), ["size"])
        revisions.append(visit.site.rules_json())
    assert revisions[0] == revisions[1]


def test_a_pin_without_examples_is_not_repaired():
    schedule = detail_schedule()
    schedule.declared = declare("name", "maker", "code", pins={"price": Rule(css=".buy .price")})
    schedule.crawl(details(STOCK))
    visit = schedule.crawl(details(STOCK, DETAILS[1]))
    assert visit.records == values(products(0, 10, price=None))
    assert visit.failed == ["price"]


def test_rules_from_the_examples_alone_are_refined_by_the_next_crawl():
    def page(record):
        sale = "<p>On sale</p>" * (record is not STOCK[0])
        return document("<div>{}<p>{maker}</p><p>{name}</p></div>".format(sale, **record))

    served = {each["url"]: page(each) for each in STOCK}
    schedule = Schedule(STOCK[0]["url"], *values(STOCK[:1], ("name", "maker")), many=False)
    together = Schedule(STOCK[0]["url"], *values(STOCK[:1], ("name", "maker")), many=False).crawl(
        served
    )
    schedule.crawl(served, [STOCK[0]["url"]])
    visit = schedule.crawl(served, [each["url"] for each in STOCK[1:]])
    assert (visit.records, visit.repairs) == (together.records[1:], [])


def test_a_rolled_back_repair_is_not_made_again():
    schedule = detail_schedule()
    layouts = schedule.load().layouts
    made = schedule.crawl(details(STOCK, DETAILS[1])).repairs
    site = schedule.load()
    assert site.rollback() == made
    assert (site.layouts, site.history, site.rollback()) == (layouts, [], [])
    schedule.save(site)
    visit = schedule.crawl(details(STOCK, DETAILS[1]))
    assert visit.repairs == []
    assert "rolled back" in visit.failures[0].message
    assert all(record["price"] is None for record in visit.records)
    assert schedule.crawl(details(STOCK, DETAILS[3])).records == values(STOCK)


def test_check_reports_a_break_and_changes_nothing():
    site = detail_schedule().load()
    stored = site.rules_json(), site.memory_json()

    def pages(design):
        return [parse(url, details(STOCK, design)[url]) for url in site.known_urls()]

    assert site.check(pages(DETAILS[0])) == []
    assert {each.field for each in site.check(pages(DETAILS[1]))} == {"price", "maker", "code"}
    assert [each.field for each in site.check([parse(STOCK[0]["url"], "<p>No</p>", 403)])] == [None]
    assert (site.rules_json(), site.memory_json()) == stored


def test_a_worker_adopts_anothers_repair():
    schedule = detail_schedule()
    site = schedule.load()
    page = parse(STOCK[1]["url"], detail(STOCK[1], DETAILS[1]))
    assert site.read(page).doubt
    schedule.crawl(details(STOCK, DETAILS[1]))
    site.adopt(*json.loads(schedule.store))
    reading = site.read(page)
    assert (reading.doubt, reading.records) == (None, values(STOCK[1:2]))


def test_another_host_starts_from_the_rules_without_the_pages():
    site = detail_schedule().load().fork()
    assert (site.untaught, site.memory_json()["pages"]) == ([], [])
    assert site.read(parse("https://uk.hearth.example/p", detail(STOCK[4]))).records == values(
        STOCK[4:5]
    )


def test_layouts_are_bounded():
    schedule = detail_schedule()
    for n in "abcdefghij":
        design = (
            DETAILS[3]
            .replace('class="', f'class="{n}_')
            .replace("<b ", f"<x-{n} ")
            .replace("</b>", f"</x-{n}>")
        )
        assert schedule.crawl(details(STOCK, design)).records == values(STOCK)
    assert len(schedule.load().layouts) <= MAX_LAYOUTS


def test_a_break_that_is_noticed_late_names_its_pages():
    def served(note):
        stock = [
            each | {"note": f"Ships in {n + 2} days"} for n, each in enumerate(products(0, 60))
        ]
        return {
            each["url"]: detail(each, DETAILS[0] + note * (n % 2 == 0))
            for n, each in enumerate(stock)
        }

    schedule = Schedule(
        STOCK[0]["url"], {"name": "Pewter Jug", "note": "Ships in 2 days"}, many=False
    )
    schedule.crawl(served('<p class="note">{note}</p>'))
    pages = served('<div class="delivery-note">{note}</div>')
    visit = schedule.crawl(pages, list(pages)[30:])
    assert visit.records[-2]["note"] == "Ships in 60 days"
    missed = [
        url
        for url, record in zip(list(pages)[30::2], visit.records[::2], strict=True)
        if not record["note"]
    ]
    assert set(missed) <= {url for failure in visit.failures for url in failure.urls}


def test_an_unclear_number_is_reported_once():
    schedule = Schedule(STOCK[0]["url"], {"name": "Pewter Jug", "price": 11.0}, many=False)
    schedule.crawl(details(STOCK))
    visit = schedule.crawl(details(products(20, 24, price="$10.00 to $15.00")))
    assert [record["price"] for record in visit.records] == [None] * 4
    assert visit.failed == ["price"]
    assert "several numbers" in visit.failures[0].message


def test_a_known_list_that_runs_empty_is_no_failure():
    served = listings(products(0, 18)) | {f"{HOST}/all?from=6": listing([])}
    visit = list_schedule().crawl(served)
    assert (len(visit.records), visit.repairs, visit.failures) == (12, [], [])


def test_a_site_that_gives_nothing_is_reported():
    visit = list_schedule().crawl(dict.fromkeys(listings(products(0, 18)), listing([])))
    assert (visit.records, visit.failed) == ([], [None])


def test_healthy_pages_build_no_tree():
    site = list_schedule().load()
    page = parse(f"{HOST}/all?from=0", listing(products(40, 46)))
    assert site.read(page).records == values(products(40, 46))
    assert "tree" not in vars(page)


@pytest.mark.parametrize("design", LISTS)
def test_a_sheet_has_the_layouts_records(design):
    layout = list_schedule(design=design).load().layouts[0]
    page = parse(HOST, listing([*products(0, 3), product(3, price="")], design))
    assert Sheet(layout, page).records == layout.extract(page)


def places(data, path=()):
    yield path
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(min(len(data), 2)):
            yield from places(data[key], (*path, key))


@pytest.fixture(scope="module")
def healed():
    schedule = detail_schedule()
    schedule.crawl(details(STOCK, DETAILS[1]))
    return schedule


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.data())
def test_a_damaged_store_is_refused_or_works(healed, data):
    stored = json.loads(healed.store)
    *path, last = data.draw(st.sampled_from([*places(stored)][1:]))
    holder = stored
    for key in path:
        holder = holder[key]
    holder[last] = data.draw(st.sampled_from([None, 0, -1, 1.5, "", "x", [], [1], {}, {"a": []}]))
    try:
        site = Site.load(*stored, healed.declared)
    except ValueError:
        return
    readings = [site.read(parse(each["url"], detail(each, DETAILS[3]))) for each in STOCK[:2]]
    site.settle([each for each in readings if each.doubt])
    site.close()
    site.health()
    site.rollback()
    assert json.dumps([site.rules_json(), site.memory_json()])


TAGS = st.sampled_from(
    ["div", "p", "span", "li", "td", "tr", "table", "h1", "a", "del", "dt", "aside", "script"]
)
TEXTS = st.sampled_from(
    [
        "",
        "$12.00",
        "Pewter Jug",
        "Aldous",
        "HT-2000",
        "Code:",
        "a: b | c",
        "4",
        "{}",
        "\u00bd",
        "<br>",
    ]
)
CLASSES = st.sampled_from(["", "price", "card", "results", "product", "code"])
MARKUP = st.recursive(
    TEXTS,
    lambda inner: st.builds(
        lambda tag, name, parts: f'<{tag} class="{name}">{"".join(parts)}</{tag}>',
        TAGS,
        CLASSES,
        st.lists(inner, max_size=4),
    ),
    max_leaves=25,
)


@pytest.fixture(scope="module")
def schedules():
    return [(detail_schedule(), STOCK[0]["url"]), (list_schedule(), f"{HOST}/all?from=0")]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(MARKUP)
def test_every_value_comes_from_the_page_at_hand(schedules, markup):
    for schedule, url in schedules:
        site, page = schedule.load(), parse(url, f"<html><body>{markup}</body></html>")
        reading = site.read(page)
        records = site.settle([reading]).records[0] if reading.doubt else reading.records
        text = "".join("".join(page.root.itertext()).split())
        assert all(
            word in text
            for record in records
            for value in record.values()
            for word in (value or "").split()
        )
