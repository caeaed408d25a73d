"""Whole records, however a page lays them out."""

import pytest
from learning import GOODS, NAMES, PRICES, column, each, page, read_list

from scrapy_exsynth import ABSENT, Example, ExsynthError, learn

CARD = (
    '<div class="card"><h3><a href="/p/{n}">{name}</a></h3><span class="price">{price}</span></div>'
)
BARE = "<li><b>{name}</b> <i>{price}</i></li>"
ROW = "<tr><td>{name}</td><td>{price}</td></tr>"
HERO = '<section class="hero"><h2>{name}</h2><em>{price}</em></section>'


def chunks(template, wrapper, size):
    return "".join(wrapper.format(each(template, GOODS[n : n + size])) for n in range(0, 7, size))


LAYOUTS = {
    "cards": f'<div class="results">{each(CARD)}</div>',
    "no classes": f"<ul>{each(BARE)}</ul>",
    "grid": chunks(CARD, '<div class="row">{}</div>', 3),
    "grid of cells": "<table>"
    + chunks("<td><b>{name}</b><br><i>{price}</i></td>", "<tr>{}</tr>", 2)
    + "</table>",
    "sections": chunks(BARE, "<section><h2>More</h2><ul>{}</ul></section>", 3),
    "first section of one": "".join(
        f"<section><h2>Shelf</h2><ul>{each(BARE, part)}</ul></section>"
        for part in (GOODS[:1], GOODS[1:4], GOODS[4:])
    ),
    "second container": (
        f'<div id="top">{each(CARD, GOODS[:4])}</div>'
        f'<div id="more"><div>{each(CARD, GOODS[4:])}</div></div>'
    ),
    "extra wrapper": (
        f'<div class="all">{each(CARD, GOODS[:3])}'
        f'<div class="boost">{each(CARD, GOODS[3:5])}</div>{each(CARD, GOODS[5:])}</div>'
    ),
    "header row": f"<table><tr><th>Item</th><th>Cost</th></tr>{each(ROW)}</table>",
    "header row of td": f"<table><tr><td>Item</td><td>Cost</td></tr>{each(ROW)}</table>",
    "more link": f'<ul>{each(BARE)}<li class="more"><b>Show more</b></li></ul>',
    "advert": (
        f'<div class="all">{each(CARD, GOODS[:3])}<div class="ad">'
        f"<h3>Try our app today</h3></div>{each(CARD, GOODS[3:])}</div>"
    ),
    "suggestions": (
        f'<main><div class="all">{each(CARD)}</div></main><aside>{each(CARD, GOODS[4:])}</aside>'
    ),
    "same values in the margin": (
        f"<aside><ul>{each(BARE, GOODS[:3])}</ul></aside><main>{each(CARD)}</main>"
    ),
    "featured first": f'<div class="all">{each(HERO, GOODS[:1])}{each(CARD, GOODS[1:])}</div>',
    "featured apart": f'{each(HERO, GOODS[:1])}<div class="all">{each(CARD, GOODS[1:])}</div>',
    "stripes": "<table>"
    + "".join(
        f'<tr class="{"ab"[n % 2]}x"><td>{g["name"]}</td><td>{g["price"]}</td></tr>'
        for n, g in enumerate(GOODS)
    )
    + "</table>",
    "definition list": "<dl>" + each("<dt>{name}</dt><dd>{price}</dd>") + "</dl>",
    "headings and paragraphs": "<div>"
    + each("<h3>{name}</h3><p>Made by hand.</p><p class=c>{price}</p>")
    + "</div>",
    "two rows": "<table>"
    + each("<tr><td><b>{name}</b></td></tr><tr><td><i>{price}</i></td></tr>")
    + "</table>",
    "bare text after a link": "<div>" + each('<a href="/{n}">{name}</a> {price}<br>') + "</div>",
    "lines": "<p>" + each("{name} - {price}<br>") + "</p>",
    "lines in pre": "<pre>" + each("{name}: {price}\n") + "</pre>",
    "blocks": "<div>" + each("{name}<br>Price: {price}<br><br>") + "</div>",
    "ruled blocks": "<div>" + each("<b>{name}</b><br>{price}<hr>") + "</div>",
    "one text": "<ul>" + each("<li>{name} ({price})</li>") + "</ul>",
    "upper-case and unclosed": "<UL>" + each("<LI><B>{name}</B><FONT>{price}</FONT>") + "</UL>",
    "unclosed records": '<div id="all">'
    + each('<div class="item"><h3>{name}</h3><i>{price}</i>')
    + "</div>",
    "stray end of document": (
        f'<div class="all">{each(CARD, GOODS[:4])}</div></body>'
        f'</html><div class="all">{each(CARD, GOODS[4:])}</div>'
    ),
    "attributes of the record": "<ul>"
    + each('<li data-name="{name}" data-price="{price}">In stock</li>')
    + "</ul>",
    "awkward names": "<div>"
    + each(
        '<x:item class="md:w-1/2 2xl" {{{{a}}}}>'
        '<p class="a&quot;b\'c">{name}</p><p class="\\">{price}</p></x:item>'
    )
    + "</div>",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_first_two_records_teach_the_rest(layout):
    assert read_list(LAYOUTS[layout], *GOODS[:2]) == GOODS


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if "featured" not in name])
def test_examples_need_not_come_first(layout):
    assert read_list(LAYOUTS[layout], GOODS[5], GOODS[2]) == GOODS


@pytest.mark.parametrize(
    "layout", ["cards", "no classes", "grid", "sections", "header row", "definition list", "lines"]
)
@pytest.mark.parametrize("field", ["name", "price"])
def test_one_field(layout, field):
    examples = [{field: good[field]} for good in GOODS[:2]]
    assert column(read_list(LAYOUTS[layout], *examples), field) == column(GOODS, field)


@pytest.mark.parametrize("layout", ["cards", "no classes", "grid", "header row", "one text"])
def test_one_record_that_is_plainly_an_entry_means_a_list(layout):
    assert read_list(LAYOUTS[layout], GOODS[1]) == GOODS


@pytest.mark.parametrize("layout", ["cards", "definition list", "two rows", "lines"])
def test_many_settles_it(layout):
    assert read_list(LAYOUTS[layout], GOODS[0], many=True) == GOODS
    assert read_list(LAYOUTS[layout], GOODS[0], many=False) == GOODS[:1]


@pytest.mark.parametrize(
    ("head", "tail"),
    [
        ('<div class="card"><h3>{name}</h3>', "<b>{price}</b>"),
        ("<dt>{name}</dt>", "<dd>{price}</dd>"),
        ("<h3>{name}</h3><p>Handmade</p>", '<p class="cost">{price}</p>'),
    ],
)
def test_a_missing_value_is_not_taken_from_the_next_record(head, tail):
    goods = [good | {"price": None} if n in (2, 6) else good for n, good in enumerate(GOODS)]
    close = "</div>" * head.startswith("<div")
    body = "".join((head + tail * bool(good["price"]) + close).format(**good) for good in goods)
    assert read_list(f"<div>{body}</div>", *goods[:2]) == goods


def test_facts_are_told_apart_by_their_units():
    facts = [
        ["3 beds", "2 baths"],
        ["4 beds", "1 bath"],
        ["2 baths"],
        ["1 bed"],
        ["5 beds", "3 baths"],
    ]
    body = "".join(
        f"<article><h2>{name}</h2>"
        f"<p>{''.join(f'<span>{fact}</span>' for fact in own)}</p></article>"
        for name, own in zip(NAMES, facts, strict=False)
    )
    examples = [{"name": NAMES[n], "beds": facts[n][0], "baths": facts[n][1]} for n in (0, 1)]
    records = read_list(body, *examples)
    assert column(records, "beds") == ["3 beds", "4 beds", None, "1 bed", "5 beds"]
    assert column(records, "baths") == ["2 baths", "1 bath", "2 baths", None, "3 baths"]


@pytest.mark.parametrize(
    "sale",
    [
        (
            '<del><span class="price">$99.00</span></del> '
            '<ins><span class="price">{price}</span></ins>'
        ),
        (
            '<p class="old-price">Was: <span class="price">$99.00'
            '</span></p><p>Now: <span class="price">{price}</span></p>'
        ),
        '<span class="price was">$99.00</span> <span class="price">{price}</span>',
    ],
)
def test_an_old_price_is_passed_over(sale):
    plain = '<span class="price">{price}</span>'
    body = "".join(
        f"<li><h3>{{name}}</h3><div>{sale if n in (3, 5) else plain}</div></li>".format(**good)
        for n, good in enumerate(GOODS)
    )
    assert read_list(f"<ul>{body}</ul>", *GOODS[:2]) == GOODS


def test_a_badge_is_not_part_of_the_name():
    body = LAYOUTS["no classes"].replace("<b>", "<h3>").replace("</b>", "</h3>")
    assert (
        read_list(body.replace("Oak Oar", 'Oak Oar <span class="badge">New</span>'), *GOODS[:2])
        == GOODS
    )


def test_cells_follow_their_header_when_columns_move():
    wrapper = learn(Example(page(LAYOUTS["header row"]), *GOODS[:2]))
    rows = each("<tr><td>{price}</td><td>{n}</td><td>{name}</td></tr>")
    assert (
        wrapper.extract(
            page(f"<table><tr><th>Cost ▲</th><th>No.</th><th>Item</th></tr>{rows}</table>")
        )
        == GOODS
    )


def test_a_section_heading_belongs_to_each_record_under_it():
    shelves = {"Kitchen": GOODS[:3], "Garden": GOODS[3:5], "Studio": GOODS[5:]}
    wanted = [good | {"shelf": shelf} for shelf, goods in shelves.items() for good in goods]
    for template in ("<section><h2>{}</h2><ul>{}</ul></section>", "<h2>{}</h2><ul>{}</ul>"):
        body = "".join(
            template.format(shelf, each(BARE, goods)) for shelf, goods in shelves.items()
        )
        assert read_list(body, *wanted[:2]) == wanted
        assert read_list(body, wanted[0], wanted[4]) == wanted


def test_equal_examples_and_a_filter_that_repeats_them():
    woods = ["Ash", "Ash", "Teak", "Ash", "Lime", "Teak", "Lime"]
    goods = [{"name": name, "wood": wood} for name, wood in zip(NAMES, woods, strict=True)]
    body = "<ul><li>Ash</li><li>Teak</li></ul>" + each(
        "<article><h3>{name}</h3><p>{wood}</p></article>", goods
    )
    assert read_list(body, *goods[:2]) == goods
    assert column(read_list(body, {"wood": "Ash"}, {"wood": "Ash"}), "wood") == woods


def test_links_and_images_are_absolute():
    item = (
        '<li><a href="item{n}.html">{name}</a>'
        '<img src="blank.gif" data-src="//cdn.example/{n} a.jpg"></li>'
    )
    response = page(f"<ul>{each(item)}</ul>", head='<base href="/v2/">')
    examples = [
        {"url": "item0.html", "image": "https://cdn.example/0%20a.jpg"},
        {"url": "/v2/item1.html"},
    ]
    assert learn(Example(response, *examples)).extract(response)[6] == {
        "url": "https://wood.example/v2/item6.html",
        "image": "https://cdn.example/6 a.jpg",
    }


def test_images_in_styles_and_placeholders():
    item = (
        """<li><b>{name}</b><div style="background:url('/i/{n}.jpg')"></div>"""
        '<img src="{src}" data-src="/t/{n}.png"></li>'
    )
    goods = [
        good | {"src": f"/t/{n}.png" if n < 2 else "/wait.gif"} for n, good in enumerate(GOODS)
    ]
    records = read_list(
        f"<ul>{each(item, goods)}</ul>",
        *({"photo": f"/i/{n}.jpg", "thumb": f"/t/{n}.png"} for n in (0, 1)),
    )
    assert records[5] == {
        "photo": "https://wood.example/i/5.jpg",
        "thumb": "https://wood.example/t/5.png",
    }


@pytest.mark.parametrize("join", ["<a>{}</a>", "<li><a>{}</a></li>", "{}<br>", "{}, "])
def test_multi_valued_fields(join):
    tags = [["red", "small"], ["blue"], [], ["tall", "thin", "dark red"]]
    goods = [{"name": name, "tags": own} for name, own in zip(NAMES, tags, strict=False)]
    body = "".join(
        f"<article><h3><a>{good['name']}</a></h3>"
        f'<div class="tags">{"".join(map(join.format, good["tags"])).strip(", ")}</div></article>'
        for good in goods
    )
    assert read_list(body, *goods[:2]) == goods


def test_absent_corrects_a_rule():
    body = "".join(
        f'<li><h3>{name}</h3><span class="n {"each" if n != 2 else "deposit"}">{price}</span></li>'
        for n, (name, price) in enumerate(zip(NAMES, PRICES, strict=True))
    )
    records = read_list(f"<ul>{body}</ul>", *GOODS[:2], {"name": NAMES[2], "price": ABSENT})
    assert column(records, "price") == [*PRICES[:2], None, *PRICES[3:]]


def test_a_page_with_no_records_corrects_the_records_rule():
    results = page(f"<div><div>{each(CARD)}</div></div>")
    nothing = page(f"<p>No match</p><section>{each(CARD, GOODS[4:])}</section>", "none")
    wrapper = learn(Example(results, *GOODS[:2]), Example(nothing))
    assert (wrapper.extract(results), wrapper.extract(nothing)) == (GOODS, [])


def test_two_templates():
    pages = [page(LAYOUTS[name], name) for name in ("cards", "header row")]
    wrapper = learn(*(Example(response, *GOODS[:2]) for response in pages))
    assert [wrapper.extract(response) for response in pages] == [GOODS, GOODS]


def test_a_mistyped_example_shows_the_nearest_text():
    with pytest.raises(ExsynthError, match=r"name.*'Ceder Comb'.*'Cedar Comb'"):
        read_list(LAYOUTS["cards"], GOODS[0], GOODS[1] | {"name": "Ceder Comb"})


def test_values_of_different_records_are_refused():
    with pytest.raises(ExsynthError, match="belong together"):
        read_list(LAYOUTS["cards"], GOODS[0] | {"price": PRICES[4]}, GOODS[1])


def test_examples_of_both_kinds_of_price_make_a_disjunction():
    kinds = [
        '<span class="price">{price}</span>',
        '<span class="price old">$99.00</span><span class="sale">{price}</span>',
    ]
    body = "".join(
        f"<li><h3>{{name}}</h3>{kinds[n % 2]}</li>".format(**good) for n, good in enumerate(GOODS)
    )
    assert read_list(f"<ul>{body}</ul>", *GOODS[:2]) == GOODS


def test_runs_of_siblings_that_all_look_alike():
    heads = "<div>Item</div><div>Cost</div>"
    assert (
        read_list(
            f'<div id="all">{heads}{each("<div>{name}</div><div>{price}</div>")}</div>', *GOODS[:2]
        )
        == GOODS
    )


def test_runs_whose_longest_values_are_in_different_fields():
    towns = ["Ely", "Bishop's Stortford", "Rye"]
    goods = [{"name": name, "town": town} for name, town in zip(NAMES, towns, strict=False)]
    assert (
        read_list(f"<dl>{each('<dt>{name}</dt><dd>{town}</dd>', goods)}</dl>", *goods[:2]) == goods
    )


def test_a_row_that_says_nothing_was_found_is_no_record():
    wrapper = learn(Example(page(f"<table>{each(ROW)}</table>"), *GOODS[:2]))
    assert wrapper.extract(page('<table><tr><td colspan="2">Nothing found</td></tr></table>')) == []


def test_images_that_load_lazily_after_the_examples():
    images = [
        f'src="/{n}.jpg"' if n < 2 else f'src="/wait.gif" data-src="/{n}.jpg"' for n in range(5)
    ]
    body = "".join(
        f"<li><b>{name}</b><img {image}></li>" for name, image in zip(NAMES, images, strict=False)
    )
    records = read_list(f"<ul>{body}</ul>", {"photo": "/0.jpg"}, {"photo": "/1.jpg"})
    assert column(records, "photo") == [f"https://wood.example/{n}.jpg" for n in range(5)]


def test_a_name_of_another_shape_is_still_a_name():
    goods = [*GOODS[:3], {"name": "1984", "price": "Free"}]
    for template in (BARE, CARD):
        assert read_list(f"<ul>{each(template, goods)}</ul>", *goods[:2]) == goods


def test_a_classless_cell_does_not_take_the_value_that_slides_into_its_place():
    makers = ["Ash Ltd", "Elm & Co", None, "Yew Works"]
    goods = [good | {"maker": maker} for good, maker in zip(GOODS, makers, strict=False)]
    cells = (
        "".join(f"<p>{good[key]}</p>" for key in ("maker", "price") if good[key]) for good in goods
    )
    body = "".join(
        f"<li><h3>{name}</h3>{own}</li>" for name, own in zip(NAMES, cells, strict=False)
    )
    assert read_list(f"<ul>{body}</ul>", *goods[:2]) == goods


def test_two_examples_under_one_heading_make_each_entry_a_record():
    days = {"Mon 1": NAMES[:1], "Tue 2": NAMES[1:3], "Wed 3": NAMES[3:5]}
    wanted = [{"day": day, "name": name} for day, names in days.items() for name in names]
    body = "".join(
        f"<h3>{day}</h3>" + "".join(f"<p>{name}</p>" for name in names)
        for day, names in days.items()
    )
    assert read_list(f'<div id="all">{body}</div>', *wanted[:3]) == wanted
