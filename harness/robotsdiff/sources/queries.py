"""Checks on an agent or URL that a person gave."""

import re
from pathlib import Path

from robotsdiff import limits
from robotsdiff.errors import InputError, LimitError
from robotsdiff.files import read_text
from robotsdiff.model import DEFAULT_ORIGIN
from robotsdiff.text import clip

_ABSOLUTE = re.compile(r"/|[A-Za-z][A-Za-z0-9+.-]*://")
_LOOKS_LIKE_URL = re.compile(r"\S*[./]")


def checked_text(text: str, what: str, place: str) -> str:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise InputError(f"{place}: the {what} is not UTF-8. Percent-encode it.") from None
    if size > limits.URL_BYTES:
        raise LimitError(
            f"{place}: the {what} is longer than the limit of "
            f"{limits.URL_BYTES // limits.KIB} KiB. Shorten it."
        )
    return text


def full_url(url: str, place: str) -> str:
    """A path is put on the example origin. Anything else reaches the parsers as written."""
    return checked_text(DEFAULT_ORIGIN + url if url.startswith("/") else url, "URL", place)


def asked_url(url: str, place: str) -> str:
    """A URL to ask about a real file. Parsers make nonsense of one without a scheme."""
    if not _ABSOLUTE.match(url):
        raise InputError(
            f"{place}: `{clip(url, 60)}` is neither a full URL nor a path. Start it with "
            "https:// or /."
        )
    return full_url(url, place)


def read_urls(path: Path) -> tuple[str, ...]:
    """One URL or path to a line, perhaps under a title, as a spreadsheet saves a column."""
    urls: list[str] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        url = line.strip()
        if len(url) > 1 and url[0] == url[-1] == '"':
            url = url[1:-1].replace('""', '"').strip()
        is_title = not urls and not _ABSOLUTE.match(url) and not _LOOKS_LIKE_URL.match(url)
        if url.strip(",;") and not url.startswith("#") and not is_title:
            urls.append(asked_url(url, f"{path}: line {number}"))
    if not urls:
        raise InputError(f"{path}: holds no URL. Give one full URL or path to a line.")
    return tuple(dict.fromkeys(urls))
