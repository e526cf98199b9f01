"""Checks on an agent or URL that a person gave."""

from robotsdiff import limits
from robotsdiff.errors import InputError, LimitError
from robotsdiff.model import DEFAULT_ORIGIN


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
