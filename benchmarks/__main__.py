"""Measure scrapy-exsynth, and print Markdown tables. benchmarks/README.md has the methods."""

import argparse
from pathlib import Path

from benchmarks import accuracy, paper, speed
from benchmarks.cases import SUITES, Corpus


def parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    add = common.add_argument
    add("--corpus", type=Path, metavar="FOLDER", help="cases to use instead of generated ones")
    add("--seed", type=int, default=0, help="of the generated cases")
    add("--only", default="", metavar="TEXT", help="only the cases whose name contains this")
    add("--every", type=int, default=1, metavar="N", help="only every Nth case of each suite")

    main = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    commands = main.add_subparsers(dest="command", required=True)

    add = commands.add_parser("accuracy", parents=[common], help=accuracy.__doc__).add_argument
    add("names", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)} (default: all)")
    add("--serial", action="store_true", help="crawl one page at a time")
    add("--misses", action="store_true", help="list every task that is not exact")
    add("--jobs", type=int, default=1, help="crawls to run at once")

    commands.add_parser("paper", parents=[common], help=paper.__doc__)

    add = commands.add_parser("speed", parents=[common], help=speed.__doc__).add_argument
    add("names", nargs="*", metavar="ROW", help=f"of {', '.join(speed.ROWS)} (default: all)")
    add("--scale", type=float, default=1, help="multiplies the numbers of records and pages")
    return main


def main() -> None:
    arguments = parser()
    options = arguments.parse_args()
    corpus = Corpus(options.corpus, options.seed, options.only, options.every)
    known = SUITES if options.command == "accuracy" else speed.ROWS
    names = getattr(options, "names", None) or list(known)
    if unknown := [name for name in names if name not in known]:
        arguments.error(f"{', '.join(unknown)}: choose from {', '.join(known)}")
    if not any(corpus.cases(*(names if options.command == "accuracy" else SUITES))):
        arguments.error("no such cases; benchmarks/README.md describes a corpus folder")

    if options.command == "accuracy":
        tables = accuracy.run(
            corpus.cases(*names), serial=options.serial, misses=options.misses, jobs=options.jobs
        )
    elif options.command == "paper":
        tables = paper.run(corpus.cases("lists"))
    else:
        tables = speed.run(names, corpus, options.scale)
    for table in tables:
        print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
