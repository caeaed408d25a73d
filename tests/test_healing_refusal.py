"""What is no redesign changes no rule, and what can't be found stays empty and is reported."""

import pytest
from homeware import (
    BLOCK_PAGE,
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
    product,
    products,
    suggestions,
    values,
)

pytestmark = pytest.mark.parametrize("batch", [1, 8])

PRICE = '<span class="price">{price}</span>'


def assert_calm(schedule, served, records):
    rules = schedule.load().rules_json()
    visit = schedule.crawl(served)
    assert (visit.records, visit.failures) == (records, [])
    assert visit.site.rules_json() == rules
    assert len(visit.fetched) <= 4
    return visit


def test_a_healthy_crawl_doubts_and_fetches_nothing(batch):
    stock = products(0, 80)
    for schedule, served in (
        (detail_schedule(batch), details(stock)),
        (list_schedule(batch), listings(stock)),
    ):
        visit = assert_calm(schedule, served, values(stock))
        assert (visit.doubts, visit.fetched) == (0, [])


def test_changed_content(batch):
    stock = [product(n + 40, url=product(n)["url"]) for n in range(10)]
    assert_calm(detail_schedule(batch), details(stock), values(stock))


def test_the_old_price_is_mentioned_nearby(batch):
    design = DETAILS[0].replace(
        "</main>", '<p class="history">Lowest in 30 days: <i>{old}</i></p></main>'
    )
    stock = [
        each | {"old": each["price"], "price": f"$9{n}.10"}
        for n, each in enumerate(products(0, 10))
    ]
    assert_calm(detail_schedule(batch), details(stock, design), values(stock))


@pytest.mark.parametrize(
    "instead", ["Sold out", "", 'Sold out <span class="fee">Postage <b>$14.95</b></span>']
)
@pytest.mark.parametrize("first", [0, 4])
def test_sold_out_products(batch, instead, first):
    stock = products(0, 60)
    stock[first::2] = [each | {"price": None} for each in stock[first::2]]
    sold_out = DETAILS[0].replace(PRICE, instead)
    served = {
        each["url"]: detail(each, DETAILS[0] if each["price"] else sold_out) for each in stock
    }
    visit = assert_calm(detail_schedule(batch), served, values(stock))
    assert visit.doubts < 12


@pytest.mark.parametrize("start", [0, 20])
def test_suggestions_with_the_products_own_markup(batch, start):
    offer = '<div class="box"><p class="buy"><span class="price">{price}</span></p></div>'
    design = '<main><h1>{name}</h1><div class="box"><p class="buy">{offer}</p></div></main>'

    def served(stock):
        others = "".join(offer.format(**each) for each in products(50, 53))
        return {
            each["url"]: document(
                design.format(offer=PRICE.format(**each) if each["price"] else "Sold out", **each)
                + f'<div class="related">{others}</div>' * (not each["price"])
            )
            for each in stock
        }

    schedule = Schedule(
        product(0)["url"], *values(products(0, 1), ("name", "price")), many=False, batch=batch
    )
    schedule.crawl(served(products(0, 10)))
    stock = products(start, start + 4) + products(start + 4, start + 10, price=None)
    assert_calm(schedule, served(stock), values(stock, ("name", "price")))


@pytest.mark.parametrize("found", [0, 2])
def test_suggestions_with_the_records_own_markup(batch, found):
    cards = "".join(LISTS[0].split("|")[1].format(**each) for each in products(50, 54))
    aside = f'<aside><h2>Popular</h2><div class="results">{cards}</div></aside>'
    page = listing(products(30, 30 + found)).replace("</main>", f"{aside}</main>")
    served = listings(products(0, 6)) | {f"{HOST}/all?q=x": page}
    assert_calm(list_schedule(batch), served, values(products(0, 6) + products(30, 30 + found)))


def test_sold_out_entries_in_a_list(batch):
    entry = LISTS[0].split("|")[1].replace(PRICE, '<span class="gone">Sold out</span>')
    stock = products(0, 18)
    stock[::2] = [each | {"price": None, "design": entry} for each in stock[::2]]
    assert_calm(list_schedule(batch), listings(stock), values(stock))


def test_the_last_page_has_no_next_link(batch):
    def page(n):
        numbers = "".join(f'<a href="/all?p={k}">{k}</a>' for k in range(1, 6))
        following = f'<a href="/all?p={n + 1}">Next</a>' * (n < 5)
        return document(f'<div class="pager">{numbers}{following}</div>')

    served = {f"{HOST}/all?p={n}": page(n) for n in range(1, 6)}
    schedule = Schedule(f"{HOST}/all?p=1", {"next": "/all?p=2"}, many=False, batch=batch)
    links = [{"next": f"{HOST}/all?p={n}"} for n in range(2, 6)]
    assert schedule.crawl(served).records == links
    assert_calm(schedule, served, links)


def test_adverts_between_the_records(batch):
    advert = {
        "design": '<div class="promo"><h4><a href="/club">Join Our Club</a></h4><b>$10.00</b></div>'
    }
    served = {f"{HOST}/all?from=0": listing([*products(0, 2), advert, *products(2, 4), advert])}
    assert_calm(list_schedule(batch), served, values(products(0, 4)))


@pytest.mark.parametrize("notice", ["No results for that.", "Try another word."])
def test_empty_searches_and_a_short_last_page(batch, notice):
    empty = document(
        f'<main><div class="results"><p>{notice}</p></div></main>{suggestions(product(1))}'
    )
    served = {f"{HOST}/all?q={n}": empty for n in range(40)} | listings(products(0, 13))
    visit = assert_calm(list_schedule(batch), served, values(products(0, 13)))
    assert visit.doubts <= batch + 1


@pytest.mark.parametrize(
    "heading", ["Page not found", "Sorry, this product is no longer available", "Whoops"]
)
def test_a_soft_404_has_no_record(batch, heading):
    gone = document(f'<main class="product"><h1>{heading}</h1></main>{suggestions(product(1))}')
    served = details(products(0, 10)) | {product(n)["url"]: gone for n in (2, 3, 30)}
    kept = [product(n) for n in range(10) if n not in (2, 3)]
    assert_calm(detail_schedule(batch), served, values(kept))


def test_pages_of_another_kind_have_no_record(batch):
    about = document(
        '<div class="prose"><h1>Our Story</h1><p>We began in 1987 with $40.00.</p></div>'
    )
    served = details(products(0, 5)) | {f"{HOST}/about": about} | listings(products(0, 6), LISTS[3])
    assert_calm(detail_schedule(batch), served, values(products(0, 5)))


def test_a_blocked_crawl_fails_once_and_keeps_the_rules(batch):
    schedule = detail_schedule(batch)
    before = schedule.load()
    visit = schedule.crawl(dict.fromkeys(details(products(0, 40)), BLOCK_PAGE))
    assert (visit.records, visit.failed) == ([], [None])
    assert "block page" in visit.failures[0].message
    assert visit.site.rules_json() == before.rules_json()
    assert visit.site.memory_json()["pages"] == before.memory_json()["pages"]
    assert len(visit.fetched) <= 9


def test_a_known_url_that_serves_something_else(batch):
    other = (
        '<html><body><div class="post"><h1>Tide Tables</h1><p class="x">$12.00</p>'
        "</div></body></html>"
    )
    visit = detail_schedule(batch).crawl({product(0)["url"]: other})
    assert (visit.records, visit.repairs, visit.failed) == ([], [], [None])


REMOVALS = [
    ("price", DETAILS[0].replace(PRICE, "")),
    ("price", DETAILS[1].replace("{price}", "Ask in store")),
    ("price", DETAILS[1].replace("{price}</strong>", "</strong>Postage: <b>$1{weight}.95</b>")),
    ("price", DETAILS[1].replace("{price}", "<del>{price}</del>")),
    ("price", DETAILS[1].replace("{price}</strong>", "Deposit</strong><b>$1{weight}.95</b>")),
    ("price", DETAILS[0].replace("{price}", "Ask in store")),
    ("maker", DETAILS[0].replace("<th>Maker</th><td>{maker}", "<th>Colour</th><td>{colour}")),
    ("maker", DETAILS[1].replace("<dt>Maker</dt><dd>{maker}", "<dt>Colour</dt><dd>{colour}")),
    ("maker", DETAILS[3].replace('<span class="byline">{maker}', '<span class="tint">{colour}')),
    ("code", DETAILS[1].replace("<dt>Code</dt><dd>{code}", "<dt>Batch</dt><dd>BA-77{weight}1")),
    (
        "code",
        DETAILS[1].replace("<dt>Code</dt><dd>{code}</dd>", '<meta name="code" content="{code}">'),
    ),
]


def with_extras(records):
    return [
        each | {"colour": ["Sand", "Moss", "Slate Blue"][n % 3], "weight": n % 9}
        for n, each in enumerate(records)
    ]


@pytest.mark.parametrize(("name", "design"), REMOVALS)
@pytest.mark.parametrize("start", [0, 20])
def test_a_removed_field_stays_empty_whatever_took_its_place(batch, name, design, start):
    schedule, stock = detail_schedule(batch), with_extras(products(start, start + 10))
    for _ in range(2):
        visit = schedule.crawl(details(stock, design))
        assert visit.records == [each | {name: None} for each in values(stock)]
        assert visit.failed == [name]
        assert stock[0]["url"] in visit.failures[0].urls


@pytest.mark.parametrize("old", [0, 2])
@pytest.mark.parametrize("start", [0, 30])
def test_a_removed_column_stays_empty(batch, old, start):
    design = LISTS[2].replace("Maker", "Colour").replace("{maker}", "{colour}")
    stock = with_extras(products(start, start + 18))
    visit = list_schedule(batch, LISTS[old]).crawl(listings(stock, design))
    assert visit.records == [each | {"maker": None} for each in values(stock)]
    assert visit.failed == ["maker"]


def test_a_close_call_is_refused(batch):
    design = DETAILS[1].replace(
        "</strong>", '</strong></div><div><strong class="x8n">$2{weight}.40</strong>'
    )
    stock = with_extras(products(20, 30))
    visit = detail_schedule(batch).crawl(details(stock, design))
    assert visit.records == [each | {"price": None} for each in values(stock)]
    assert visit.failed == ["price"]


def test_with_healing_off_a_break_is_only_reported(batch):
    schedule = detail_schedule(batch)
    rules = schedule.load().rules_json()
    design = DETAILS[0].replace(
        PRICE, '<del><span class="price">$99.00</span></del> <b>{price}</b>'
    )
    visit = schedule.crawl(details(products(0, 12), design), heal=False)
    assert visit.records == values(products(0, 12, price=None))
    assert visit.failed == ["price"]
    assert "EXSYNTH_HEAL" in visit.failures[0].message
    assert visit.site.rules_json() == rules
    assert schedule.crawl(details(products(0, 12), design)).records == values(products(0, 12))


def test_a_field_that_a_first_crawl_often_lacks(batch):
    stock = [each | ({"maker": None} if n % 3 else {}) for n, each in enumerate(products(0, 20))]
    bare = DETAILS[0].replace("<th>Maker</th><td>{maker}", "<th>Origin</th><td>Wales")
    served = {each["url"]: detail(each, DETAILS[0] if each["maker"] else bare) for each in stock}
    schedule = Schedule(stock[0]["url"], *values(stock[:1]), many=False, batch=batch)
    for _ in range(2):
        visit = schedule.crawl(served)
        assert (visit.records, visit.repairs, visit.failures) == (values(stock), [], [])
