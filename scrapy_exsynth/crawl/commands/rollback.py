"""`rollback`: return to the rules from before the latest repair."""

from datetime import datetime, timedelta

from scrapy_exsynth.crawl.commands.job import Job, title
from scrapy_exsynth.errors import ExsynthError
from scrapy_exsynth.healing.site import Site

# One redesign breaks several items of a site. Those repaired this close together are undone
# together; an older repair, or another site's, is not the one that the operator has just seen.
TOGETHER = timedelta(hours=1)


def run(job: Job) -> None:
    repaired = [(entry, _last_repair(site)) for entry, site in job.sites() if site.history]
    repaired.sort(key=lambda each: each[1], reverse=True)
    host, latest = "", None
    for entry, time in repaired:
        if latest and (entry.host != host or latest - time > TOGETHER):
            continue
        with job.changing(entry):
            site = entry.load()
            if not (site and (undone := site.rollback())):
                continue
            job.save(entry, site)
        host, latest = entry.host, latest or time
        lines = [f"\n  {each.field}: back to {each.old}, from {each.new}" for each in undone]
        text = f"Rolled back {title(entry)}. The repair won't be made again.{''.join(lines)}"
        job.tell(entry.item, entry.host, text, undone=[each.to_json() for each in undone])
    if not latest:
        raise ExsynthError(f"{job.name} has no repair to roll back")


def _last_repair(site: Site) -> datetime:
    return datetime.fromisoformat(site.history[-1].time)
