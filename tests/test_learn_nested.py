"""Items inside items, lists inside lists, JSON and XML."""

import json
from datetime import UTC, date, datetime

import pytest
from learning import GOODS, NAMES, each, read_list, read_pages
from scrapy.http import TextResponse, XmlResponse

from scrapy_exsynth import Example, learn


def test_the_restaurant_of_muslea_minton_and_knoblock():
    def restaurant(name, cuisine, branches):
        lines = "<br>".join(
            f"<i>{street}, {city}, {state} ({code}) 555-0100</i>"
            for street, city, state, code in branches
        )
        return f"<p>Name: <b>{name}</b><p>Cuisine: {cuisine}<p>{lines}"

    yala = [
        ("4000 Colfax", "Phoenix", "AZ 85258", "602"),
        ("523 Vernon", "Las Vegas", "NV 89104", "702"),
        ("403 Pico", "LA", "CA 90007", "213"),
    ]
    bodies = [
        restaurant("Yala", "Thai", yala),
        restaurant("Brio", "North Italian", [("9 Elm Row", "San Jose", "CA 95112", "408")]),
    ]
    branches = [{"city": city, "area": code} for _, city, _, code in yala]
    assert read_pages(bodies, {"name": "Yala", "cuisine": "Thai", "branches": branches[:2]}) == [
        {"name": "Yala", "cuisine": "Thai", "branches": branches},
        {
            "name": "Brio",
            "cuisine": "North Italian",
            "branches": [{"city": "San Jose", "area": "408"}],
        },
    ]


@pytest.mark.parametrize("line", ["<li>{}</li>", "{}<br>"])
def test_area_codes_need_two_disjuncts(line):
    lines = [
        "513 Pico, <b>Venice</b>, Phone: 1-<b>800</b>-555-1515",
        "90 Colfax, <b>Palms</b>, Phone: (818) 555-1570",
        "523 1st St., <b>LA</b>, Phone: 1-<b>888</b>-555-2293",
        "403 Vernon, <b>Watts</b>, Phone: (310) 555-0008",
    ]
    records = read_list(
        f"<div>{''.join(map(line.format, lines))}</div>", {"area": "800"}, {"area": "818"}
    )
    assert records == [{"area": code} for code in ("800", "818", "888", "310")]


SHOPS = [
    {
        "shop": "North",
        "owner": {"name": "Guild A", "since": 1990},
        "shelves": [{"shelf": "Top", "goods": GOODS[:2]}, {"shelf": "Low", "goods": GOODS[2:3]}],
    },
    {
        "shop": "South",
        "owner": {"name": "Guild B", "since": 2004},
        "shelves": [{"shelf": "Back", "goods": GOODS[3:6]}],
    },
    {"shop": "East", "owner": None, "shelves": []},
    {
        "shop": "West",
        "owner": {"name": "Guild C", "since": 2011},
        "shelves": [{"shelf": "Side", "goods": GOODS[6:]}, {"shelf": "Bare", "goods": []}],
    },
]


def shop_html(shop):
    owner = (
        '<p class="owner"><b>{name}</b> since {since}</p>'.format(**shop["owner"])
        if shop["owner"]
        else ""
    )
    shelves = "".join(
        f'<div class="shelf"><h3>{shelf["shelf"]}</h3>'
        f"<ul>{each('<li><a>{name}</a> <i>{price}</i></li>', shelf['goods'])}</ul></div>"
        for shelf in shop["shelves"]
    )
    return f"<section><h2>{shop['shop']}</h2>{owner}{shelves}</section>"


def test_three_levels():
    body = "".join(map(shop_html, SHOPS))
    assert read_list(body, *SHOPS[:2]) == SHOPS
    sparse = [SHOPS[0] | {"shelves": [{"shelf": "Top", "goods": GOODS[:1]}]}, {"shop": "South"}]
    assert read_list(body, *sparse) == SHOPS


def test_a_list_of_lists():
    grid = [["a1", "b1", "c1"], ["a2", "b2"], ["a3", "b3", "c3"]]
    rows = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in grid)
    assert read_pages([f"<table>{rows}</table>"], {"grid": [grid[0][:2], grid[1]]}) == [
        {"grid": grid}
    ]


@pytest.mark.parametrize(
    "carrier",
    [
        '<script id="__NEXT_DATA__" type="application/json">{}</script>',
        "<script>var a = 1; window.__STATE__ = {}; start();</script>",
        "<div id='app' data-props='{}'></div>",
    ],
)
def test_records_that_are_only_in_embedded_json(carrier):
    state = {"menu": [{"shop": "Home"}], "props": {"all shops": SHOPS}}
    assert read_list(carrier.format(json.dumps(state)), *SHOPS[:2]) == SHOPS


@pytest.mark.parametrize(
    "wrap",
    [
        lambda goods: goods,
        lambda goods: {"hits": goods},
        lambda goods: {"byId": {f"Item:{n}": good for n, good in enumerate(goods)}},
    ],
)
def test_a_json_response(wrap):
    goods = [
        {"name": name, "cost": n + 0.5, "link": f"/p/{n}", "tags": ["a", name[0]]}
        for n, name in enumerate(NAMES)
    ]
    response = TextResponse(
        "https://wood.example/api", body=json.dumps(wrap(goods)), encoding="utf-8"
    )
    wanted = [good | {"link": "https://wood.example" + good["link"]} for good in goods]
    assert learn(Example(response, *goods[:2])).extract(response) == wanted
    assert learn(Example(response, goods[0])).extract(response) == wanted


def test_linked_data_is_found_by_type_and_by_property_name():
    def body(name, weight, flip):
        properties = [{"name": "Weight", "value": weight}, {"name": "Colour", "value": "Red"}][
            ::flip
        ]
        graph = [
            {"@type": "Brand", "name": "Woodshop"},
            {"@type": "Product", "name": name, "more": properties},
        ][::flip]
        return f'<script type="application/ld+json">{json.dumps({"@graph": graph})}</script>'

    bodies = [body("Birch Bowl", "1 kg", 1), body("Oak &amp; Ash", "3 kg", -1)]
    assert read_pages(bodies, {"name": "Birch Bowl", "weight": "1 kg"}, evidence=False)[1] == {
        "name": "Oak & Ash",
        "weight": "3 kg",
    }


@pytest.mark.parametrize(
    ("feed", "entry"),
    [
        (
            '<rss xmlns:m="urn:m"><channel><title>All</title>{}</channel></rss>',
            (
                "<item><title><![CDATA[{name}]]></title><m:title>x</m:title><link>https://"
                "wood.example/{n}</link><pubDate>Mon, 1{n} Mar 2024 10:00:00 GMT</pubDate></item>"
            ),
        ),
        (
            '<feed xmlns="http://www.w3.org/2005/Atom"><title>All</title>{}</feed>',
            (
                '<entry><title>{name}</title><link href="/{n}"/>'
                "<updated>2024-03-1{n}T10:00:00Z</updated></entry>"
            ),
        ),
        (
            "<Items>{}</Items>",
            '<Item Link="/{n}"><Name>{name}</Name><At>2024-03-1{n} 11:00+01:00</At></Item>',
        ),
    ],
)
def test_xml_feeds(feed, entry):
    response = XmlResponse(
        "https://wood.example/feed", body=feed.format(each(entry)), encoding="utf-8"
    )
    wanted = [
        {
            "name": name,
            "url": f"https://wood.example/{n}",
            "day": date(2024, 3, 10 + n),
            "at": datetime(2024, 3, 10 + n, 10, tzinfo=UTC),
        }
        for n, name in enumerate(NAMES)
    ]
    assert learn(Example(response, *wanted[:2])).extract(response) == wanted


def test_records_that_are_a_script_each():
    things = [
        {"@type": "Shop", "name": "Woodshop"},
        *(good | {"@type": "Product"} for good in GOODS),
    ]
    body = "".join(
        f'<script type="application/ld+json">{json.dumps(thing)}</script>' for thing in things
    )
    assert read_list(body, *GOODS[:2]) == GOODS


def test_json_rows_that_are_arrays():
    body = json.dumps({"rows": [list(good.values()) for good in GOODS]})
    response = TextResponse("https://wood.example/api", body=body, encoding="utf-8")
    assert learn(Example(response, *GOODS[:2])).extract(response) == GOODS
