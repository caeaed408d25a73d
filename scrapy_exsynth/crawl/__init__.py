"""The add-on, items, commands and report: the only part that knows Scrapy."""
