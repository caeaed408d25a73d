"""`forget`: drop what is stored, so that the next crawl learns afresh."""

from contextlib import suppress

from scrapy_exsynth.crawl.archive import DamagedEntryError
from scrapy_exsynth.crawl.commands.job import Job, title


def run(job: Job) -> None:
    entries = job.entries()
    if not entries:
        job.warn(job.nothing_stored())
    for entry in entries:
        with suppress(DamagedEntryError):
            entry.load()  # refuses a later release's entry, before any is dropped
    for entry in entries:
        with job.changing(entry):
            entry.forget()
        job.tell(entry.item, entry.host, f"Forgot {title(entry)}")
