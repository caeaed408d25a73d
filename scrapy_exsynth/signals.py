"""Scrapy signals. Each is sent with `spider`, `item_name` and `host`."""

rule_repaired = object()
"""A rule was replaced. `repair` has `field`, `old`, `new`, `evidence`, `samples`, `url`, `time`."""

extraction_failed = object()
"""An ERROR was logged. `failure` has `field` (None for the whole item), `urls` and `message`."""
