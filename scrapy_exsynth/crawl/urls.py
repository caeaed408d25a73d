"""Which site a URL belongs to, and URLs that are fit to log and to store."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from tldextract import TLDExtract

_CREDENTIALS = re.compile(r'(?<=://)[^/?#\s"\\:]*:[^/?#\s"\\]*@')


def without_passwords(text: str) -> str:
    """`text`, less the `user:password@` of each URL in it."""
    return _CREDENTIALS.sub("", text) if "@" in text else text


def host_of(url: str) -> str:
    """The site of a URL: its host, less `www.`. Files are on `localhost`."""
    return (urlsplit(url).hostname or "localhost").removeprefix("www.")


@lru_cache(maxsize=4096)
def domain_of(host: str) -> str:
    """The registrable domain. `a.github.io` and `b.github.io` have different ones."""
    parts = _suffix_list()(host)
    if parts.suffix or parts.ipv4 or parts.ipv6:
        return parts.top_domain_under_public_suffix or host
    return ".".join(host.split(".")[-2:])


@cache
def _suffix_list() -> "TLDExtract":
    """The public suffix list that tldextract ships. Nothing is downloaded or cached on disk."""
    from tldextract import TLDExtract

    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
