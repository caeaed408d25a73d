"""One record a page: labels, parts of texts, and what other pages teach."""

import pytest
from learning import GOODS, NAMES, column, each, page, read_pages

from scrapy_exsynth import ABSENT, Example, ExsynthError, learn

SHEETS = [
    {"Wood": "Birch", "Finish": "Oil", "Origin": "Norway"},
    {"Colour": "Pale", "Origin": "Peru", "Wood": "Cedar"},
    {"Finish": "Wax", "Wood": "", "Origin": "Chad"},
    {"Origin": "Mali", "Wood stain": "Dark"},
]
ROWS = {
    "table": ("<table>{}</table>", "<tr><th>{}</th><td>{}</td></tr>"),
    "plain table": ("<table>{}</table>", "<tr><td>{}</td><td>{}</td></tr>"),
    "definitions": ("<dl>{}</dl>", "<dt>{}</dt><dd>{}</dd>"),
    "bold labels": ("<p>{}</p>", "<b>{}:</b> {}<br>"),
    "bold labels on one line": ("<p>{}</p>", "<b>{}:</b> {} "),
    "bare labels": ("<ul>{}</ul>", "<li>{}: <span>{}</span></li>"),
    "one text each": ("<ul>{}</ul>", "<li>{}: {}</li>"),
    "lines": ("<p>{}</p>", "{}: {}<br>"),
    "one text for all": ("<p>{}</p>", "{}: {} | "),
    "divs": (
        "<div>{}</div>",
        '<div class="row"><div class="k">{}</div><div class="v">{}</div></div>',
    ),
}


@pytest.mark.parametrize("evidence", [True, False])
@pytest.mark.parametrize("style", ROWS)
def test_a_value_follows_its_label_and_never_takes_a_neighbour(style, evidence):
    whole, row = ROWS[style]
    bodies = [
        f"<h1>{name}</h1>" + whole.format("".join(row.format(*pair) for pair in sheet.items()))
        for name, sheet in zip(NAMES, SHEETS, strict=False)
    ]
    records = read_pages(
        bodies, {"name": NAMES[0], "wood": "Birch", "made": "Norway"}, evidence=evidence
    )
    assert column(records, "wood") == ["Birch", "Cedar", None, None]
    assert column(records, "made") == ["Norway", "Peru", "Chad", "Mali"]


def test_a_label_after_its_value_and_a_header_above_it():
    def body(facts):
        counts = "".join(f"<li><b>{n}</b> <span>{unit}</span></li>" for unit, n in facts.items())
        heads, cells = (
            "".join(f"<{tag}>{x}</{tag}>" for x in row)
            for tag, row in (("th", facts), ("td", [n + 50 for n in facts.values()]))
        )
        return f"<h1>Shed</h1><ul>{counts}</ul><table><tr>{heads}</tr><tr>{cells}</tr></table>"

    bodies = map(
        body, [{"doors": 2, "windows": 3}, {"windows": 5, "doors": 1}, {"doors": 4, "shelves": 7}]
    )
    records = read_pages(bodies, {"name": "Shed", "panes": "3", "stock": "53"})
    assert (column(records, "panes"), column(records, "stock")) == (
        ["3", "5", None],
        ["53", "55", None],
    )


@pytest.mark.parametrize("evidence", [True, False])
@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("Ranked {} in Toys", ["#47", "#1,203", "#5"]),
        ("Ranked #47 in {} this week", ["Toys", "Home & Garden", "Books"]),
        ("Sold by {}.", ["Acme", "Smith and Sons", "B2 Ltd"]),
        ("{} (+VAT) [*]", ["12,00 € *", "1.249,00 € *", "7,50 € *"]),
        ("Home > Tools > {}", ["Saws", "Hand planes", "Files"]),
        ("価格は{}円です", ["1,200", "80", "35,000"]),
        ("作者：{}／出版社：青空", ["山田", "佐々木花", "林"]),
        ("ราคา{}บาท", ["250", "1,990", "45"]),
    ],
)
def test_part_of_a_text(template, values, evidence):
    bodies = [f'<h1>Item</h1><p class="note">{template.format(value)}</p>' for value in values]
    assert column(read_pages(bodies, {"part": values[0]}, evidence=evidence), "part") == values


@pytest.mark.parametrize(
    ("shown", "typed"),
    [
        ("the maker’s\xa0“best”  bowl – oak", 'The Maker\'s "best" bowl - OAK'),
        ("Cafe\u0301 Stra\xdfe", "CAF\xc9 STRASSE"),
        ("Salt & Pepper", "Salt &amp; Pepper"),
        ("½ cup, ﬁne", " 1/2 cup, fine\n"),
    ],
)
def test_examples_may_be_typed_loosely_and_give_the_page_s_spelling(shown, typed):
    assert read_pages([f"<h1>{shown}</h1>"], {"name": typed}) == [{"name": " ".join(shown.split())}]


def test_text_across_tags():
    bodies = [
        f"<address>{n} Mill <em>Lane</em><br><script>x()</script><!-- c -->Unit {n}</address>"
        for n in (3, 4)
    ]
    assert read_pages(bodies, {"at": "3 Mill Lane Unit 3"})[1] == {"at": "4 Mill Lane Unit 4"}


@pytest.mark.parametrize("evidence", [True, False])
def test_a_sold_out_page_does_not_borrow_a_suggestion_s_price(evidence):
    aside = (
        "<aside>" + each('<p>{name} <span class="price">{price}</span></p>', GOODS[4:]) + "</aside>"
    )
    offers = ['<span class="price">$4.50</span>', '<span class="price">$5.50</span>', "Sold out"]
    bodies = [
        f'<main><h1>{name}</h1><p class="buy">{offer}</p></main>{aside}'
        for name, offer in zip(NAMES, offers, strict=False)
    ]
    assert column(read_pages(bodies, GOODS[0], evidence=evidence), "price") == [
        "$4.50",
        "$5.50",
        None,
    ]


@pytest.mark.parametrize("evidence", [True, False])
@pytest.mark.parametrize(
    "link",
    [
        '<a href="?p={}">Next</a>',
        '<a href="?p={}">»</a>',
        '<a rel="next" href="?p={}"><i></i></a>',
        '<li class="next"><a href="?p={}">Older</a></li>',
    ],
)
def test_the_next_link_is_not_the_link_to_page_two(link, evidence):
    numbers = "".join(f'<a href="?p={n}">{n}</a>' for n in range(1, 5))
    bodies = [
        f'<div class="pager">{numbers}{link.format(n + 1) * (n < 4)}</div>' for n in range(1, 5)
    ]
    links = column(read_pages(bodies, {"more": "?p=2"}, evidence=evidence), "more")
    assert [link and link[-1] for link in links] == ["2", "3", "4", None]


def test_other_pages_show_which_copy_is_the_field():
    bodies = [
        f'<p class="brand">Acme</p><h1>Saw</h1><div><span>{brand}</span></div>'
        for brand in ("Acme", "Bolt", "Crest", "Dyna")
    ]
    assert column(read_pages(bodies, {"maker": "Acme"}), "maker") == [
        "Acme",
        "Bolt",
        "Crest",
        "Dyna",
    ]


def test_a_list_continues_in_its_next_group_but_not_in_another_field():
    body = (
        '<h1>Pie</h1><div class="needs"><h3>Crust</h3><ul class="g"><li>flour</li><li>fat</li></ul>'
        '<h3>Filling</h3><ul class="g"><li>plums</li></ul>'
        "</div><ol><li>Mix it.</li><li>Bake it.</li></ol>"
    )
    assert read_pages([body], {"needs": ["flour", "fat"], "steps": ["Mix it."]}) == [
        {"needs": ["flour", "fat", "plums"], "steps": ["Mix it.", "Bake it."]}
    ]


def test_two_templates_and_absent():
    first = page('<h1>Birch Bowl</h1><b class="cost">$4.50</b>', "a")
    second = page('<h2 id="title">Cedar Comb</h2><i>Now $17.25</i>', "b")
    third = page('<h1>Elm Easel</h1><aside><b class="cost">$1.00</b></aside>', "c")
    wrapper = learn(
        Example(first, GOODS[0]),
        Example(second, GOODS[1]),
        Example(third, {"name": NAMES[2], "price": ABSENT}),
    )
    assert [wrapper.extract(response) for response in (first, second, third)] == [
        [GOODS[0]],
        [GOODS[1]],
        [GOODS[2] | {"price": None}],
    ]


def test_one_record_of_a_fact_sheet_is_not_a_list():
    whole, row = ROWS["table"]
    response = page(whole.format("".join(row.format(*pair) for pair in SHEETS[0].items())))
    assert learn(Example(response, {"wood": "Birch"})).extract(response) == [{"wood": "Birch"}]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<h1>Checking your browser</h1>", "block page"),
        ('<div id="app"></div><script src="a.js"></script>', "script shell"),
    ],
)
def test_a_blank_page_is_named_as_the_cause(body, cause):
    response = page("").replace(body=f"<html><body>{body}</body></html>")
    with pytest.raises(ExsynthError, match=cause):
        learn(Example(response, GOODS[0]))


def test_a_list_with_one_example_entry_is_still_a_list():
    tags = [["oak"], ["ash", "elm"]]
    bodies = [
        '<h1>Peg</h1><ul class="chips">' + "".join(f"<li>{t}</li>" for t in own) + "</ul>"
        for own in tags
    ]
    assert column(read_pages(bodies, {"tags": tags[0]}, evidence=False), "tags") == tags


@pytest.mark.parametrize(
    "current", ["<li><b>{}</b></li>", '<li class="on"><a href="#">{}</a></li>']
)
def test_in_a_pager_of_numbers_the_next_link_follows_the_current_page(current):
    link = '<li><a href="?p={0}">{0}</a></li>'
    pagers = [
        "".join((current if n == at else link).format(n) for n in range(1, 5)) for at in range(1, 5)
    ]
    records = read_pages([f'<ul class="pages">{pager}</ul>' for pager in pagers], {"more": "?p=2"})
    assert [link and link[-1] for link in column(records, "more")] == ["2", "3", "4", None]


def test_a_label_is_not_the_end_of_a_longer_label():
    bodies = [
        "<p>Wood: Ash<br>Town: Ely<br></p>",
        "<p>Home Town: Rye<br>Wood: Oak<br></p>",
        "<p>Town: Wick<br>Wood: Elm</p>",
    ]
    assert column(read_pages(bodies, {"wood": "Ash", "at": "Ely"}), "at") == ["Ely", None, "Wick"]


def test_a_clause_may_be_left_out_of_a_sentence():
    texts = [
        "Made by Ash Ltd in Ely on Monday.",
        "Made by Elm & Co on Friday.",
        "Made by Yew in Rye on Sunday.",
    ]
    records = read_pages(
        [f'<p class="by">{text}</p>' for text in texts], {"maker": "Ash Ltd", "at": "Ely"}
    )
    assert records[1:] == [{"maker": "Elm & Co", "at": None}, {"maker": "Yew", "at": "Rye"}]


def test_a_list_under_its_own_heading_ends_there():
    uses, care = (
        "<h3>Uses</h3><ul><li>soup</li><li>fruit</li></ul>",
        "<h3>Care</h3><ul><li>oil</li></ul>",
    )
    bodies = [f"<h1>Bowl</h1>{uses}{care}", f"<h1>Peg</h1>{care}"]
    assert column(read_pages(bodies, {"name": "Bowl", "uses": ["soup"]}), "uses") == [
        ["soup", "fruit"],
        [],
    ]


@pytest.mark.parametrize(
    "odd",
    ['<div class="ended"><b class="cost">{}</b></div>', '<div><b class="cost">Ask us</b></div>'],
)
def test_absent_guards_a_rule_that_would_match(odd):
    usual = '<div><b class="cost">{}</b></div>'
    pages = [
        page(f"<h1>{NAMES[n]}</h1>" + offer.format(f"${n + 4}.50"), str(n))
        for n, offer in enumerate([usual, odd, odd, usual])
    ]
    wrapper = learn(
        Example(pages[0], GOODS[0]), Example(pages[1], {"name": NAMES[1], "price": ABSENT})
    )
    assert [wrapper.extract(each)[0]["price"] for each in pages] == ["$4.50", None, None, "$7.50"]


def test_a_page_with_no_record_is_told_by_what_it_lacks():
    product, about, contact = (
        page('<h1>Birch Bowl</h1><b class="cost">$4.50</b>'),
        page("<h1>About</h1>", "a"),
        page("<h1>Contact</h1>", "c"),
    )
    wrapper = learn(Example(product, GOODS[0]), Example(about))
    assert (wrapper.extract(product), wrapper.extract(contact)) == ([GOODS[0]], [])


def test_contradictory_examples_are_refused():
    pages = [page('<h1>Birch Bowl</h1><b class="cost">$4.50</b>', path) for path in "ab"]
    with pytest.raises(ExsynthError, match=r"price.*contradicting"):
        learn(Example(pages[0], GOODS[0]), Example(pages[1], GOODS[0] | {"price": ABSENT}))


def test_the_last_page_alone_is_no_evidence_against_the_next_link():
    numbers = "".join(f'<a href="?p={n}">{n}</a>' for n in range(1, 5))
    bodies = [
        f'<div class="pager">{numbers}{link}</div>' for link in ('<a href="?p=2">Next</a>', "")
    ]
    assert read_pages(bodies, {"more": "?p=2"})[1] is None
