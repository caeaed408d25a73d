"""`scrapy exsynth`. Every Scrapy command imports this module, so the rest is loaded on use."""

import argparse
import sys
from collections.abc import Iterable
from importlib import import_module

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError
from scrapy.utils.conf import arglist_to_dict

from scrapy_exsynth.errors import ExsynthError

ACTIONS = {
    "learn": "learn now, and preview the records",
    "show": "each site's rules, health and history",
    "check": "fetch the known pages and change nothing; status 1 if a rule is broken",
    "report": "write an HTML file that shows what the rules read",
    "rollback": "undo the latest repair, for good",
    "forget": "drop what is stored",
}


class Command(ScrapyCommand):
    requires_crawler_process = False

    def syntax(self) -> str:
        return f"[options] {'|'.join(ACTIONS)} SPIDER"

    def short_desc(self) -> str:
        return "Learn, inspect and manage a spider's rules"

    def long_desc(self) -> str:
        actions = " ".join(f"{name}: {what}." for name, what in ACTIONS.items())
        return f"{actions} SPIDER is a name, or a .py file."

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add = parser.add_argument
        add("--site", metavar="HOST", help="only this site")
        add("--item", metavar="CLASS", help="only this item class")
        add("--json", action="store_true", help="print JSON")
        add("--code", action="store_true", help="show: print the rules as plain parsel functions")
        add("-o", "--output", metavar="FILE", help="report: the file (exsynth-SPIDER.html)")
        add(
            "-a",
            dest="spargs",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="spider argument",
        )

    def complete_argument(self, args: list[str]) -> Iterable[str]:
        return self._spider_names() if args else ACTIONS

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        if len(args) != 2 or args[0] not in ACTIONS:
            raise UsageError(f"give one of {', '.join(ACTIONS)}, and one spider")
        if (opts.code and args[0] != "show") or (opts.output and args[0] != "report"):
            raise UsageError("--code belongs to show, and --output to report")
        try:
            opts.spargs = arglist_to_dict(opts.spargs)
        except ValueError:
            raise UsageError("Invalid -a value, use -a NAME=VALUE") from None

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from scrapy_exsynth.crawl.commands.job import Job, for_terminal

        assert self.settings is not None
        try:
            job = Job(self.settings, args[1], opts)
            import_module(f"{__name__}.{args[0]}").run(job)
            self.exitcode = int(job.finish())
        except ExsynthError as error:
            print(for_terminal(f"ERROR: {error}"), file=sys.stderr)
            self.exitcode = 1
