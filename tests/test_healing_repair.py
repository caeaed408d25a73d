"""Each kind of break is noticed and mended in the crawl that meets it."""

import json
from datetime import date
from itertools import permutations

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
    product,
    products,
    values,
)

pytestmark = pytest.mark.parametrize("batch", [1, 8])


def dearer(records):
    return [each | {"price": f"${float(each['price'][1:]) + 3.1:.2f}"} for each in records]


def assert_healed(visit, records):
    assert visit.records == records
    assert visit.repairs
    assert visit.failures == []


@pytest.mark.parametrize(("old", "new"), list(permutations(range(len(DETAILS)), 2)))
def test_detail_redesign_with_new_prices(batch, old, new):
    stock = dearer(products(0, 12))
    visit = detail_schedule(batch, DETAILS[old]).crawl(details(stock, DETAILS[new]))
    assert_healed(visit, values(stock))


@pytest.mark.parametrize("new", range(1, len(DETAILS)))
def test_detail_redesign_with_every_known_page_gone(batch, new):
    stock = products(20, 30)
    visit = detail_schedule(batch).crawl(details(stock, DETAILS[new]))
    assert_healed(visit, values(stock))
    assert len(visit.fetched) <= 3


@pytest.mark.parametrize(("old", "new"), list(permutations(range(len(LISTS)), 2)))
def test_list_redesign_with_no_old_record_left(batch, old, new):
    stock = products(30, 48)
    visit = list_schedule(batch, LISTS[old]).crawl(listings(stock, LISTS[new]))
    assert_healed(visit, values(stock))


def test_known_pages_that_the_crawl_skips_are_asked(batch):
    design = '<div class="z"><p>{maker}</p><p>{code}</p><p>{name}</p><p>{price}</p></div>'
    fresh = products(20, 26)
    visit = detail_schedule(batch).crawl(
        details(products(0, 26), design), [each["url"] for each in fresh]
    )
    assert_healed(visit, values(fresh))
    assert 0 < len(visit.fetched) <= 3


def test_only_the_broken_field_is_repaired(batch):
    schedule = detail_schedule(batch)
    before = schedule.load().layouts[0]
    design = DETAILS[0].replace('<p class="buy"><span class="price">', '<p class="offer"><span>')
    visit = schedule.crawl(details(products(0, 10), design))
    assert_healed(visit, values(products(0, 10)))
    assert visit.repaired == {"price"}
    assert visit.site.layouts[0].fields["maker"] == before.fields["maker"]


SALES = [
    '<del>Was <span class="price">{old}</span></del> <span class="now">{price}</span>',
    '<span class="price old">{old}</span> <span class="sale">{price}</span>',
    '<span class="price" style="text-decoration: line-through">{old}</span> <b>{price}</b>',
    '<s><span class="price">{old}</span></s> <span class="price">{price}</span>',
    '<span class="price"><del>{old}</del> <ins>{price}</ins></span>',
]


FORMER = [
    'Was <span class="price">{old}</span> <b>{price}</b>',
    'RRP: <span class="price">{old}</span> Now <span class="price">{price}</span>',
    '<span class="price price--compare">{old}</span> <span class="price now">{price}</span>',
]


def on_sale(records):
    return [new | {"old": old["price"]} for old, new in zip(records, dearer(records), strict=True)]


@pytest.mark.parametrize("sale", SALES + FORMER)
@pytest.mark.parametrize("every", [1, 3])
def test_the_struck_out_price_is_not_the_price(batch, sale, every):
    design = DETAILS[0].replace('<span class="price">{price}</span>', sale)
    stock = products(0, 14)
    stock[::every] = on_sale(stock[::every])
    served = {each["url"]: detail(each, design if "old" in each else DETAILS[0]) for each in stock}
    visit = detail_schedule(batch).crawl(served)
    assert (visit.records, visit.failures) == (values(stock), [])


@pytest.mark.parametrize("sale", [*SALES, '<span class="offer">{price}</span>'])
def test_a_list_with_some_prices_on_sale(batch, sale):
    entry = LISTS[0].split("|")[1].replace('<span class="price">{price}</span>', sale)
    stock = products(0, 18)
    stock[1::3] = [each | {"design": entry} for each in on_sale(stock[1::3])]
    assert_healed(list_schedule(batch).crawl(listings(stock)), values(stock))


@pytest.mark.parametrize("sale", SALES)
def test_a_redesigned_list_with_some_prices_on_sale(batch, sale):
    design = LISTS[3].replace('<b class="amount">{price}</b>', '<span class="price">{price}</span>')
    entry = LISTS[3].split("|")[1].replace('<b class="amount">{price}</b>', sale)
    stock = products(0, 18)
    stock[::3] = [each | {"design": entry} for each in on_sale(stock[::3])]
    assert_healed(list_schedule(batch, LISTS[1]).crawl(listings(stock, design)), values(stock))


@pytest.mark.parametrize("start", [0, 30])
def test_columns_change_places(batch, start):
    design = (
        '<table class="stock">{}</table>|<tr><td>{code}</td><td>{name}</td>'
        "<td>{maker}</td><td>{price}</td></tr>"
    )
    swapped = design.replace("{name}</td><td>{maker}", "{maker}</td><td>{name}")
    stock = products(start, start + 18)
    visit = list_schedule(batch, design).crawl(listings(stock, swapped))
    assert_healed(visit, values(stock))
    assert visit.repaired == {"name", "maker"}


@pytest.mark.parametrize("start", [0, 30])
def test_a_column_of_the_same_shape_is_inserted(batch, start):
    design = LISTS[2].replace("<th>Price", "<th>Postage</th><th>Price")
    design = design.replace("<td>{price}", "<td>{postage}</td><td>{price}")
    stock = [
        each | {"postage": f"$1{n % 7}.95"} for n, each in enumerate(products(start, start + 18))
    ]
    visit = list_schedule(batch, LISTS[2]).crawl(listings(stock, design))
    assert (visit.records, visit.failures) == (values(stock), [])


DECOYS = [
    '<header><h1 class="logo">Hearth and Home</h1></header>',
    '<div class="minicart"><p>Total <span class="price">$25.00</span></p></div>',
    '<div class="z"><p><a href="/a">Tin Cup</a><span class="price">$13.00</span></p>'
    '<p><a href="/b">Oak Box</a><span class="price">$23.50</span></p></div>',
    "<p>Pay monthly from <b>$12.25</b></p>",
]


@pytest.mark.parametrize("decoy", DECOYS)
@pytest.mark.parametrize("start", [0, 20])
def test_a_look_alike_comes_first(batch, decoy, start):
    stock = dearer(products(start, start + 10))
    assert_healed(detail_schedule(batch).crawl(details(stock, decoy + DETAILS[1])), values(stock))


@pytest.mark.parametrize(
    "design",
    [
        '<table class="q">{}</table>|<tr class="a"><td>{name}</td><td>{price}</td></tr>'
        '<tr class="b"><td>{maker}</td><td>{code}</td></tr>',
        '<div class="z">{}</div>|<a href="{url}">{name}</a> - {maker} - {code} - {price}<br>',
    ],
)
def test_records_lose_their_own_element(batch, design):
    stock = products(0, 18)
    assert_healed(list_schedule(batch).crawl(listings(stock, design)), values(stock))


def test_unlabelled_values_change_places(batch):
    design = '<main class="product"><h1>{name}</h1><p>{price}</p><p>{maker}</p><p>{code}</p></main>'
    swapped = design.replace("{maker}</p><p>{code}", "{code}</p><p>{maker}")
    stock = products(20, 30)
    assert_healed(detail_schedule(batch, design).crawl(details(stock, swapped)), values(stock))


@pytest.mark.parametrize("start", [0, 30])
def test_some_records_get_markup_of_their_own(batch, start):
    stock = products(start, start + 18)
    stock[::2] = [each | {"design": LISTS[3].split("|")[1]} for each in stock[::2]]
    assert_healed(list_schedule(batch).crawl(listings(stock)), values(stock))


def test_two_designs_side_by_side_are_learned_once(batch):
    schedule, stock = detail_schedule(batch), products(0, 16)
    for flip in (0, 1, 0):
        served = {
            each["url"]: detail(each, DETAILS[(n + flip) % 2]) for n, each in enumerate(stock)
        }
        visit = schedule.crawl(served)
        assert (visit.records, visit.failures) == (values(stock), [])
        assert len(visit.site.layouts) == 2
    assert (visit.repairs, visit.fetched, visit.doubts) == ([], [], 0)


def test_a_revert_needs_no_repair(batch):
    schedule = list_schedule(batch)
    schedule.crawl(listings(products(0, 18), LISTS[1]))
    visit = schedule.crawl(listings(products(0, 18)))
    assert (visit.records, visit.repairs, visit.failures) == (values(products(0, 18)), [], [])


def test_a_redesign_in_mid_crawl(batch):
    stock = products(0, 40)
    visit = detail_schedule(batch).crawl(details(stock[:25]) | details(stock[25:], DETAILS[1]))
    assert_healed(visit, values(stock))


@pytest.mark.parametrize("at", [1, 3, 12])
def test_a_redesign_in_the_first_crawl(batch, at):
    stock = products(0, 18)
    schedule = Schedule(stock[0]["url"], *values(stock[:1]), many=False, batch=batch)
    visit = schedule.crawl(details(stock[:at]) | details(stock[at:], DETAILS[2]))
    assert (visit.records, visit.failures) == (values(stock), [])


def test_labels_follow_their_values(batch):
    tiles = (
        '<div class="t1"><h1>{name}</h1><div><b>{code}</b><i>Code</i></div>'
        "<div><b>$1{n}.50</b><i>Postage</i></div><div><b>{price}</b><i>Price</i></div>"
        "<p>Maker: {maker}</p></div>"
    )
    stock = [each | {"n": n} for n, each in enumerate(products(20, 30))]
    assert_healed(detail_schedule(batch).crawl(details(stock, tiles)), values(stock))


def test_a_link_comes_before_the_name(batch):
    design = LISTS[5].replace(' data-testid="name"', "")
    changed = design.replace("<a ", '<a href="/wish">Save This</a><a ')
    stock = products(0, 18)
    assert_healed(list_schedule(batch, design).crawl(listings(stock, changed)), values(stock))


def test_a_small_change_in_mid_crawl(batch):
    design = DETAILS[0].replace(
        '<p class="buy"><span class="price">', '<p><span class="price-now">'
    )
    stock = products(0, 40)
    visit = detail_schedule(batch).crawl(details(stock[:25]) | details(stock[25:], design))
    assert_healed(visit, values(stock))


def shell(data):
    script = f'<script id="state" type="application/json">{json.dumps(data)}</script>'
    return f'<html><body><div id="app" class="boot"></div>{script}</body></html>'


def as_data(record):
    return {
        "title": record["name"],
        "offer": {"price": record["price"]},
        "maker": record["maker"],
        "sku": record["code"],
    }


def test_a_detail_page_moves_into_json(batch):
    stock = dearer(products(0, 12))
    served = {each["url"]: shell({"page": {"product": as_data(each)}}) for each in stock}
    assert_healed(detail_schedule(batch).crawl(served), values(stock))


@pytest.mark.parametrize("start", [0, 30])
def test_a_list_moves_into_json(batch, start):
    stock = products(start, start + 12)
    served = {
        f"{HOST}/all?from={n}": shell({"hits": [*map(as_data, stock[n : n + 6])]}) for n in (0, 6)
    }
    assert_healed(list_schedule(batch).crawl(served), values(stock))


def test_a_json_response_renames_its_keys(batch):
    url, stock = f"{HOST}/api", products(0, 8)
    schedule = Schedule(url, *values(stock[:2]), batch=batch)
    schedule.crawl({url: json.dumps({"items": values(stock)})})
    visit = schedule.crawl({url: json.dumps({"data": {"hits": [*map(as_data, stock[2:])]}})})
    assert_healed(visit, values(stock[2:]))


def test_links_are_repaired(batch):
    names = ("name", "url")
    schedule = Schedule(f"{HOST}/all?from=0", *values(products(0, 2), names), batch=batch)
    schedule.crawl(listings(products(0, 12)))
    design = LISTS[1].replace("<b ", '<a href="/wish/{code}">Save</a><img src="/i/{code}.jpg"><b ')
    assert_healed(
        schedule.crawl(listings(products(30, 42), design)), values(products(30, 42), names)
    )


def test_numbers_and_dates_change_their_spelling(batch):
    def served(design, rise):
        return {
            f"{HOST}/e/{n}": document(
                design(f"{product(n)['name']} Fair", 1200.5 + 7 * n + rise, date(2031, 3, n + 13))
            )
            for n in range(8)
        }

    def old(name, fee, day):
        return (
            f'<div class="event"><h1>{name}</h1><p class="fee">\u20ac{fee:,.2f}</p>'
            f'<p class="when">{day:%m/%d/%Y}</p></div>'
        )

    def new(name, fee, day):
        amount = f"{fee:,.2f}".translate(str.maketrans(",.", ".,"))
        return (
            f'<section class="q1"><h1>{name}</h1><time class="q2">{day:%d %B %Y}</time>'
            f'<b class="q3">{amount} \u20ac</b></section>'
        )

    example = {"name": "Pewter Jug Fair", "fee": 1200.5, "day": date(2031, 3, 13)}
    schedule = Schedule(f"{HOST}/e/0", example, many=False, batch=batch)
    before = schedule.crawl(served(old, 0)).records
    assert_healed(
        schedule.crawl(served(new, 25)), [each | {"fee": each["fee"] + 25} for each in before]
    )


def test_a_list_of_values_that_are_spelled_anew(batch):
    def served(design, half):
        around, entry = design.split("|")
        recipes = {
            f"{HOST}/r/{n}": [
                f"{half} cup of {product(n + k)['name'].lower()} flakes" for k in range(3 + n % 3)
            ]
            for n in range(5)
        }
        pages = {
            url: document(around.format(url[-1], "".join(map(entry.format, parts))))
            for url, parts in recipes.items()
        }
        return pages, [{"parts": parts} for parts in recipes.values()]

    pages, records = served('<h1>Dish {}</h1><ul class="parts">{}</ul>|<li>{}</li>', "1/2")
    schedule = Schedule(f"{HOST}/r/0", {"parts": records[0]["parts"][:2]}, batch=batch)
    assert schedule.crawl(pages).records == records
    new = (
        '<h1>Dish {}</h1><div class="k1">{}</div><ol><li>Stir well.</li>'
        '<li>Bake it.</li></ol>|<p class="k2">{}</p>'
    )
    pages, records = served(new, "\xbd")
    assert_healed(schedule.crawl(pages), records)


@pytest.mark.parametrize("many", [False, True])
def test_nested_items(batch, many):
    makers = [
        {"maker": f"{name} Studio", "goods": values(products(4 * n, 4 * n + 3), ("name", "price"))}
        for n, name in enumerate(["Ash", "Brook", "Cole", "Dale"])
    ]

    def served(around, entry):
        blocks = [
            around.format(each["maker"], "".join(entry.format(**good) for good in each["goods"]))
            for each in makers
        ]
        return {
            f"{HOST}/m/{n}": document(f"<main>{body}</main>")
            for n, body in enumerate(["".join(blocks)] if many else blocks)
        }

    schedule = Schedule(f"{HOST}/m/0", *makers[: 1 + many], many=many, batch=batch)
    old = (
        '<div class="maker"><h2>{}</h2><ul class="goods">{}</ul></div>',
        '<li><b class="name">{name}</b> <i class="price">{price}</i></li>',
    )
    new = (
        '<section class="w1"><h3 class="w2">{}</h3><table>{}</table></section>',
        '<tr><td class="w3">{price}</td><td class="w4">{name}</td></tr>',
    )
    assert schedule.crawl(served(*old)).records == makers
    assert_healed(schedule.crawl(served(*new)), makers)


def test_an_optional_field_is_found_when_it_next_appears(batch):
    def served(design, note):
        return {
            each["url"]: detail(each, design + note.format(**each) * bool(each["note"]))
            for each in stock
        }

    stock = [
        each | {"note": None if n % 3 else f"Ships in {n + 2} days"}
        for n, each in enumerate(products(0, 12))
    ]
    schedule = Schedule(
        stock[0]["url"], *values(stock[:1], ("name", "price", "note")), many=False, batch=batch
    )
    schedule.crawl(served(DETAILS[0], '<p class="note">{note}</p>'))
    stock = stock[1:]
    visit = schedule.crawl(served(DETAILS[1], '<div class="x3m">{note}</div>'))
    assert_healed(visit, values(stock, ("name", "price", "note")))


def test_a_list_with_one_record_left(batch):
    stock = products(0, 7)
    served = {
        f"{HOST}/all?from=12": listing(stock[6:], LISTS[1]),
        f"{HOST}/all?from=0": listing(stock[:6], LISTS[1]),
    }
    assert_healed(list_schedule(batch).crawl(served), values(stock[6:] + stock[:6]))
