"""The benchmarks run, and count correctly. Nothing here depends on how long anything takes."""

import json
import lzma
import re
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1]))  # the benchmarks are not installed

from benchmarks import scoring, speed
from benchmarks.cases import SUITES, Corpus
from benchmarks.sizes import operators
from scrapy_exsynth.rules.selector import Predicate, Step, size, to_rule

CHECKOUT = Path(__file__).parents[1]
README = (CHECKOUT / "benchmarks/README.md").read_text(encoding="utf-8")
DOCUMENTED_CASE = re.search(r"```json\n(.*?)```", README, re.DOTALL)[1]


def benchmark(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)


def output(*arguments):
    done = benchmark(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_generated_cases_follow_the_seed():
    first, again, other = (list(Corpus(seed=seed).cases(*SUITES)) for seed in (1, 1, 2))
    assert first == again != other


def test_accuracy_through_a_redesign():
    assert "| redesign/same-page | 6 | 1.000 | 1.000 | 0.000 |" in output(
        "accuracy", "--only", "table-same-page"
    )


def test_a_corpus_in_the_documented_format(tmp_path):
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/plain.json").write_text(DOCUMENTED_CASE, encoding="utf-8")
    (tmp_path / "lists/packed.json.xz").write_bytes(lzma.compress(DOCUMENTED_CASE.encode()))
    assert "| lists | 4 | 1.000 | 1.000 | 0.000 |" in output("accuracy", "--corpus", tmp_path)


def test_a_folder_without_cases_is_refused(tmp_path):
    assert "no such cases" in benchmark("accuracy", "--corpus", tmp_path).stderr


def test_each_method_of_the_paper_solves_a_table():
    rows = output("paper", "--only", "table-semantic").strip().splitlines()[4:]
    assert [float(row.split("|")[5]) > 0.5 for row in rows] == [True] * 3


def test_speed_rows_run():
    rows = [row for row in speed.ROWS if row not in ("commands", "startup")]  # those take seconds
    printed = output("speed", *rows, "--scale", "0.001", "--every", "50")
    assert len(re.findall(r"--- \|\n\| .*\d", printed)) == len(rows)


def test_a_wrong_value_and_a_crash_are_scored():
    case = json.loads(DOCUMENTED_CASE) | {"id": "plants", "suite": "lists", "tags": []}
    records = case["pages"][0]["records"]
    got = [[*records[:2], {"name": "Iris", "price": "£9.99"}]]
    task = scoring.task(case, "price", got)
    assert (task.f1, task.wrong) == pytest.approx((0.8, 1 / 3))
    assert "£9.99" in task.miss
    assert scoring.task(case, "name", got).miss is None
    assert scoring.whole_records(case, got) == pytest.approx(2 / 3)
    assert scoring.task(case, "name", None).f1 == 0


@pytest.mark.parametrize("css", [True, False])
@pytest.mark.parametrize("attribute", [None, "data-src"])
@pytest.mark.parametrize("axis", ["descendant", "child", "next", "sibling"])
@pytest.mark.parametrize(
    "predicate",
    [
        Predicate("class", "a-b"),
        Predicate("attribute", "title", "x] > [y.z"),
        Predicate("nth_of_type", value=2),
        Predicate("not", value=Predicate("class", "old")),
        Predicate("has", value=Step("child", "b", (Predicate("class", "c"),))),
    ],
)
def test_a_printed_rule_has_the_size_of_its_path(css, attribute, axis, predicate):
    path = (Step("descendant", "*", (Predicate("attribute", "id", "all"),)), Step(axis, "h2"))
    path = (path[0], path[1].where(predicate))
    assert operators(to_rule([path], attribute, css=css)) == size(path) == 3
