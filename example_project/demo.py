"""Crawl the shop, redesign it, crawl it again, and show the selectors before and after."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from shop import open_shop


def scrapy(shop, store, *arguments):
    command = [sys.executable, "-m", "scrapy", *arguments]
    result = subprocess.run(
        [*command, "-s", f"EXSYNTH_STORE={store}", "-L", "WARNING"],
        cwd=Path(__file__).parent,
        env=os.environ | {"SHOP_URL": shop.url, "PYTHONUTF8": "1"},
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )
    if result.returncode:
        sys.exit(f"`scrapy {' '.join(arguments)}` failed.")
    return result.stdout


def crawl(shop, store):
    books = sorted(scrapy(shop, store, "crawl", "books", "-o", "-:jsonlines").splitlines())
    print(*books[:2], f"... {len(books)} books in all", sep="\n")
    return books


def step(title):
    print(f"\n=== {title} ===\n", flush=True)


def main():
    with open_shop() as shop, TemporaryDirectory() as store:
        step("1. The first crawl learns from the examples in bookshop/items.py")
        before = crawl(shop, store)
        step("2. The selectors that it learned")
        print(scrapy(shop, store, "exsynth", "show", "books"))
        shop.design = 2
        step("3. The shop is redesigned, and the same spider runs again")
        after = crawl(shop, store)
        step("4. The selectors now")
        print(scrapy(shop, store, "exsynth", "show", "books"))
    if not before or before != after:
        sys.exit("The two crawls differ.")
    print(f"Both crawls gave the same {len(after)} books, and nobody wrote a selector.")


if __name__ == "__main__":
    main()
