"""Checks on an agent or URL that a person gave."""

import re

from robotsdiff.core import limits
from robotsdiff.core.errors import InputError, LimitError
from robotsdiff.core.model import DEFAULT_ORIGIN
from robotsdiff.core.text import clip
from robotsdiff.robots.agents import crawler_name
from robotsdiff.robots.urls import NOT_SENT, encode_url, origin_of


def checked_text(text: str, what: str, place: str) -> str:
    """The agent or URL, if the protocol can carry it."""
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
    if not (url.startswith("/") or origin_of(url)):
        raise InputError(
            f"{place}: `{clip(url, 60)}` is neither a full URL nor a path. Start it with "
            "https:// or /."
        )
    return full_url(url, place)


def asked_agent(written: str, place: str, whole_agent: bool) -> str:
    """The agent as the parsers get it: its name, or the whole of it."""
    checked_text(written, "agent", place)
    return written if whole_agent else crawler_name(written, place)


def as_requested(url: str, place: str) -> str:
    """A URL or path as a crawler sends it. Google's matcher misses rules on an unencoded one."""
    asked_url(url, place)
    if re.search(r"[\x00-\x1f]|\s(https?://|/)", url):
        raise InputError(f"{place}: `{clip(url, 60)}` is more than one URL. Give one.")
    return checked_text(encode_url(NOT_SENT, url), "URL", place)
