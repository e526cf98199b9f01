"""Which site a real file is for, as its name tells, and which site a URL is on.

A site is an origin, which covers only itself, or a bare host, which covers http and https.
"""

import re
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

from robotsdiff.core.model import DEFAULT_ORIGIN
from robotsdiff.robots.origins import split_url
from robotsdiff.robots.urls import origin_of

# What may stand around the host in a file's name, and a second copy's number.
_NAME = re.compile(
    r"(?:robots(?:\.txt)?[_-])?(?P<host>.*?)(?:[:_+](?P<port>\d{2,5}))?"
    r"(?:[._-]robots)?(?:\.txt)?(?:\.(?:gz|bz2|xz))?(?: \(\d+\))?",
    re.IGNORECASE | re.DOTALL,
)
_ADDRESS = re.compile(r"localhost|\d{1,3}(\.\d{1,3}){3}|\[.*\]")
_PRIVATE_ENDINGS = ("example", "test", "invalid", "localhost", "local", "internal", "lan", "corp")


@cache
def _suffixes(with_punycode: bool) -> PublicSuffixList:
    """Spelling the list in punycode takes longer than reading it."""
    return PublicSuffixList(accept_unknown=False, accept_encoded_idn=with_punycode, only_icann=True)


def site_of(source: str) -> str:
    """Of a capture's URL, `HOST`, `HOST.txt` or `HOST/robots.txt`. Empty for any other name."""
    if origin_of(source):
        return origin_key(source)
    *folders, name = source.split("/")
    is_plain = re.match(r"robots\.txt\b(?![_-])", name, re.IGNORECASE)
    found = _NAME.fullmatch("".join(folders[-1:]) if is_plain else name)
    parts = split_url(f"https://{found['host']}") if found else None
    if not (found and parts) or parts[1] or not _is_host(host := parts[0].removeprefix("https://")):
        return ""
    if scheme := {"80": "http", "443": "https"}.get(found["port"]):
        return f"{scheme}://{host}"
    return f"{host}:{found['port']}" if found["port"] else host


def _is_host(name: str) -> bool:
    if _ADDRESS.fullmatch(name):
        return True
    start, _, ending = name.rpartition(".")
    # robots.new and readme.md end as hosts do.
    if not start or (start in ("robots", "readme") and ending not in ("com", "org", "net")):
        return False
    return ending in _PRIVATE_ENDINGS or bool(_suffixes("xn--" in name).publicsuffix(name))


def origins_of(site: str) -> tuple[str, ...]:
    """All that a site's file governs. The first is the one on which paths are put."""
    if "://" in site:
        return (site,)
    return tuple(origin_key(f"{scheme}://{site}") for scheme in ("https", "http") if site)


def home_of(site: str) -> str:
    """The origin for probes and for bare paths."""
    return origins_of(site)[0] if site else DEFAULT_ORIGIN


def origin_key(url: str) -> str:
    """The URL's origin in the spelling by which origins are compared. Empty for a path."""
    return _normalised(origin_of(url))


@lru_cache(maxsize=1 << 16)
def _normalised(origin: str) -> str:
    bare = re.sub(r"//.*@", "//", origin)
    parts = split_url(bare)
    return parts[0] if parts else bare.lower()


def moved(url: str, old: str, new: str) -> str:
    """The URL on another origin, if it is on the old one."""
    return new + url[len(old) :] if origin_of(url) == old else url
