"""The command line, in a project made for the occasion."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import replay
from benchmarks.cases import Corpus
from benchmarks.speed import shops
from benchmarks.speed.timing import scaled
from benchmarks.tables import table

CHECKOUT = Path(__file__).parents[2]
COMMANDS = ("learn", "show", "show --code", "check", "report", "rollback", "forget")

PLAIN_SPIDER = """
import scrapy
class Spider(scrapy.Spider):
    name = "plain"
"""
OUR_SPIDER = f"""{PLAIN_SPIDER}
    from scrapy_exsynth import Example, extract
    examples = [Example("https://shop.example/", {{"name": "Bowl"}})]
"""
# Scrapy loads our command wherever we are installed, so a baseline has to hide it.
WITHOUT_PLUGINS = """
import scrapy.cmdline as cmdline
found = cmdline.entry_points
cmdline.entry_points = lambda **which: [each for each in found(**which) if each.name != "exsynth"]
cmdline.execute(["scrapy", "list"])
"""


def _write_project(folder: str, settings: dict[str, Any]) -> None:
    lines = (f"{name} = {value!r}\n" for name, value in settings.items())
    Path(folder, "settings.py").write_text("".join(lines))


def _python(folder: str, *arguments: str, may_refuse: bool = False) -> float:
    """The CPU seconds of a run of Python in a project."""
    path = os.pathsep.join([folder, str(CHECKOUT)])
    environment = os.environ | {"PYTHONPATH": path, "SCRAPY_SETTINGS_MODULE": "settings"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode and not may_refuse:
        raise RuntimeError(f"{' '.join(arguments)} failed: {done.stdout}{done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _commands(sites: int) -> list[float]:
    with TemporaryDirectory() as folder:
        own = {"SPIDER_MODULES": [shops.__name__], "EXSYNTH_STORE": str(Path(folder, "store"))}
        _write_project(folder, replay.SETTINGS | shops.SETTINGS | own)
        return [
            _python(
                folder,
                *f"-m scrapy exsynth {command} shops -a sites={sites}".split(),
                may_refuse=command == "rollback",  # there is no repair to undo
            )
            for command in COMMANDS
        ]


def each_command(corpus: Corpus, scale: float) -> str:
    sites = scaled(50, scale)
    return table(
        "Each `scrapy exsynth` command: CPU seconds, with Scrapy's start-up",
        ["Command", "1 site", f"{sites} sites"],
        zip(COMMANDS, _commands(1), _commands(sites), strict=True),
    )


def startup(corpus: Corpus, scale: float) -> str:
    with TemporaryDirectory() as plain, TemporaryDirectory() as ours:
        settings = {"SPIDER_MODULES": ["spider"]}
        _write_project(plain, settings)
        _write_project(ours, settings | {"ADDONS": replay.SETTINGS["ADDONS"]})
        Path(plain, "spider.py").write_text(PLAIN_SPIDER)
        Path(ours, "spider.py").write_text(OUR_SPIDER)
        rounds = [
            (_python(plain, "-c", WITHOUT_PLUGINS), _python(ours, "-m", "scrapy", "list"))
            for _ in range(scaled(7, scale))
        ]
    without, with_us = (min(times) * 1000 for times in zip(*rounds, strict=True))
    return table(
        "Start-up: the CPU of `scrapy list`",
        ["Without scrapy-exsynth, ms", "With it, ms", "Ratio"],
        [[without, with_us, with_us / without]],
    )
