"""The selector language and its synthesis, after Raza and Gulwani."""

import os
import random
import re
import subprocess
import sys
from html import escape
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learning import read_list
from parsel import Selector

from scrapy_exsynth.pages.page import Page
from scrapy_exsynth.rules.rule import Rule
from scrapy_exsynth.rules.selector import Predicate, Step, to_css, to_xpath
from scrapy_exsynth.synthesis.alignment import groups
from scrapy_exsynth.synthesis.bottom_up import Target, programs
from scrapy_exsynth.synthesis.landmarks import Sample, learn_patterns
from scrapy_exsynth.synthesis.nodesets import atoms, select
from scrapy_exsynth.synthesis.top_down import soft_negatives, top_down

WORDS = [
    "a",
    "b-c",
    "md:w-1/2",
    "2xl",
    'q"t',
    "o'k",
    "\"'",
    "x\\y",
    "é",
    "p[0]",
    'has-class("a")',
    "-",
    "n\xa0b",
    "A",
]


def random_html(rng, depth=0):
    tag = rng.choice(["div", "span", "b", "section", "x:y", "my-tag"])
    attributes = {
        "class": " ".join(rng.sample(WORDS, 2)),
        "id": rng.choice(WORDS) + "xyz1",
        "data-k": rng.choice(WORDS),
        "@click": "go",
        "style": "color: red; top:0",
    }
    chosen = "".join(
        f' {name}="{escape(value)}"' for name, value in attributes.items() if rng.random() < 0.4
    )
    children = "".join(
        random_html(rng, depth + 1) for _ in range(rng.randrange(4) if depth < 4 else 0)
    )
    return f"<{tag}{chosen}>t<!-- c -->{children}</{tag}>"


def random_step(rng, tree, axis):
    node = rng.randrange(1, len(tree))
    tag = rng.choice([tree.tag[node], "*"])
    pool = [atom for atom in atoms(tree, node) if tag != "*" or atom.kind != "nth_of_type"]
    pool += [
        Predicate("has", value=Step(rng.choice(["child", "descendant"]), rng.choice(tree.tag)))
    ]
    pool += [Predicate("not", value=rng.choice(pool))]
    return Step(axis, tag, tuple(rng.sample(pool, rng.choice([0, 1, 1, 2]))))


@pytest.mark.parametrize("seed", range(30))
def test_css_xpath_and_our_own_evaluation_select_the_same_nodes(seed):
    rng = random.Random(seed)
    selector = Selector("".join(random_html(rng) for _ in range(4)))
    page = Page("https://wood.example/", selector.root)
    tree = page.tree
    matched = 0
    for _ in range(60):
        axes = [
            rng.choice(["descendant"] * 3 + ["child"]),
            *rng.choices(["descendant", "child", "next", "sibling"], k=rng.randrange(3)),
        ]
        path = tuple(random_step(rng, tree, axis) for axis in axes)
        scope = rng.choice([0, 0, rng.randrange(len(tree))])
        ours = [tree.elements[node] for node in select(tree, path, scope)]
        context = Selector(root=tree.elements[scope], type="html")
        assert [each.root for each in context.xpath(to_xpath(path))] == ours, to_xpath(path)
        assert Rule(xpath=to_xpath(path)).select(page, context.root) == ours
        if css := to_css(path):
            assert [each.root for each in context.css(css)] == ours, css
            assert Rule(css=css).select(page, context.root) == ours
        matched += bool(ours)
    assert matched


def films():
    """Titles are told from other bold text by their place, and the twelfth film lacks a line."""
    rows = []
    for n in range(20):
        award = "<i>Award</i>" * (n % 2)
        director = "<div>Director</div>" * (n != 11)
        rows.append(
            f'<div class="item"><div>{award}<b>Film {n}</b>{director}'
            "<p>Plot</p></div><div><b>Buy</b></div></div>"
        )
    return f'<div><b>Top films</b></div><div class="list">{"".join(rows)}</div>'


def test_top_down_alone_drops_a_record_and_the_hybrid_does_not():
    tree = Page("https://wood.example/", Selector(films()).root).tree
    titles = [node for node in tree.by_tag["b"] if tree.text(node).startswith("Film")]
    target = Target(tree, 0, titles[:2])
    alone = next(top_down([target], [soft_negatives(target)]))
    assert select(tree, alone) == titles[:11] + titles[12:]
    records = read_list(films(), {"title": "Film 0"}, {"title": "Film 1"})
    assert records == [{"title": f"Film {n}"} for n in range(20)]


def test_bottom_up_finds_the_records_without_examples():
    tree = Page("https://wood.example/", Selector(films()).root).tree
    assert groups(tree)[0].records == tree.by_class["item"]


def test_bottom_up_merges_programs_that_select_the_same_nodes():
    tree = Page(
        "https://wood.example/", Selector('<div class="one two"><p>x</p></div><p>y</p>').root
    ).tree
    printed = [to_css(path) for _, path, _ in programs([Target(tree, 0, tree.by_tag["p"][:1])])]
    assert ("div.one > p" in printed) != ("div.two > p" in printed)


TEXT = st.text("ab AZ19.,:()[]*+?\\|^$-é円", max_size=12)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXT, TEXT.filter(lambda text: text and text == text.strip()), TEXT)
def test_every_learned_pattern_cuts_out_its_example(before, value, after):
    text = before + value + after
    for _, pattern in learn_patterns((Sample(text, len(before), len(before + value)),)):
        assert re.search(pattern, text)[1].strip() == value


def test_rules_do_not_depend_on_the_hash_seed():
    script = (
        "from test_learn_lists import *\n"
        "for body in LAYOUTS.values(): print(learn(Example(page(body), *GOODS[:2])))"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parent,
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed in "123"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("seed", range(20))
def test_the_executor_s_shortcuts_find_the_same_first_value(seed):
    rng = random.Random(seed)
    html = re.sub(
        ">t<",
        lambda _: rng.choice(["><", f">{rng.random()}<"]),
        "".join(random_html(rng) for _ in range(6)),
    )
    page = Page("https://wood.example/", Selector(html).root)
    records = page.root.xpath("body/*")
    for _ in range(100):
        path = tuple(
            random_step(rng, page.tree, axis)
            for axis in rng.choices(["descendant", "child"], k=rng.choice([1, 1, 2]))
        )
        rule = Rule(xpath=to_xpath(path) + rng.choice(["", "/@id", "/text()"]))
        wanted = [
            next((match.value for match in rule.find(page, record)), None) for record in records
        ]
        assert [match and match.value for match in rule.firsts(page, records)] == wanted, rule
        assert [m and m.value for m in (rule.first(page, each) for each in records)] == wanted


@pytest.mark.parametrize(
    "body",
    [
        '<b id="x">one</b><b id="x">two</b>',
        '<i id="x">no</i><b id="x">one</b>',
        '<a name="x">no</a><b id="x">one</b>',
        '<b id="x"></b><b id="x">one</b>',
    ],
)
def test_a_repeated_id_gives_its_first_value(body):
    page = Page("https://wood.example/", Selector(body).root)
    assert Rule(css="b#x").first(page, page.root).value == "one"
