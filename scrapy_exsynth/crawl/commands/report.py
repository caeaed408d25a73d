"""`report`: write an HTML file that shows what the rules read on the known pages."""

from pathlib import Path

from scrapy_exsynth.crawl.commands.check import check_all
from scrapy_exsynth.crawl.commands.job import Job, describe, title
from scrapy_exsynth.crawl.report.document import Section, render
from scrapy_exsynth.crawl.urls import without_passwords
from scrapy_exsynth.errors import ExsynthError
from scrapy_exsynth.stores import make_key

PAGES = 2  # for each site and item


def run(job: Job) -> None:
    path = Path(job.options.output or make_key(f"exsynth-{job.name}") + ".html").absolute()
    sections = []
    for entry, site, _, pages, failures in check_all(job, keep=PAGES):
        problems = [describe(entry.item, entry.host, failure) for failure in failures]
        sections.append(Section(title(entry), site, pages, problems))
        job.tell(entry.item, entry.host, "", report=str(path), problems=problems)
    try:
        path.write_text(without_passwords(render(job.name, sections)), "utf-8", "replace")
    except OSError as error:
        raise ExsynthError(f"can't write the report: {error}") from error
    if not job.options.json:
        print(path)
