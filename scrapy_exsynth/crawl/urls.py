"""Which site a URL belongs to, and URLs that are fit to log and to store."""

import hashlib
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from w3lib.url import safe_url_string

if TYPE_CHECKING:
    from scrapy import Request
    from tldextract import TLDExtract

_CREDENTIALS = re.compile(r'(?<=://)[^/?#\s"\\:]*:[^/?#\s"\\]*@')
_SUBMITTED = re.compile(r"#(?:POST|PUT|PATCH|DELETE|QUERY)-[0-9a-f]{8}$")


def page_url(url: str, request: "Request | None") -> str:
    """The name of a page. What is posted to one URL gives many, so a fragment tells them apart."""
    url = without_passwords(url)
    if request is None or request.method in ("GET", "HEAD"):
        return url
    digest = hashlib.sha256(request.body).hexdigest()[:8]
    return f"{url.partition('#')[0]}#{request.method}-{digest}"


def was_submitted(url: str) -> bool:
    """Whether `page_url` named a page that no GET gives."""
    return bool(_SUBMITTED.search(url))


def without_passwords(text: str) -> str:
    """`text`, less the `user:password@` of each URL in it."""
    return _CREDENTIALS.sub("", text) if "@" in text else text


def host_of(url: str) -> str:
    """The site of a URL: its host, less `www.`. Files are on `localhost`."""
    return _host_of_origin("/".join(url.split("/", 3)[:3]))


@lru_cache(maxsize=4096)
def _host_of_origin(origin: str) -> str:
    origin = origin if origin.isascii() else safe_url_string(origin)  # as a Request spells it
    host = urlsplit(origin).hostname or "localhost"
    return host.removeprefix("www.").removesuffix(".")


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
