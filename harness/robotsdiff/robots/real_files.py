"""A robots.txt as a site served it, and the case made from it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from robotsdiff.core import limits
from robotsdiff.core.model import Case
from robotsdiff.core.text import is_utf8
from robotsdiff.robots.lines import is_utf16
from robotsdiff.robots.probes import ProbeOptions, probes_for

_HTML = re.compile(rb"<(!doctype\s+html|html|head|body|script|title|meta)[\s>]", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
RFC_SIZE_LIMIT = 500 * limits.KIB


class RealFile(Struct, frozen=True):
    """A body, where it came from, and where the same bytes came from too."""

    source: str
    body: bytes
    copies: tuple[str, ...] = ()


def looks_like_html(body: bytes) -> bool:
    start = body[:4096].lstrip(b"\xef\xbb\xbf \t\r\n")
    return start.startswith(b"<") and _HTML.search(start) is not None


def oddities(body: bytes) -> Iterator[str]:
    """What a reader should know of a body. It is evaluated as it is all the same."""
    if not body.strip():
        yield "empty"
    elif is_utf16(body):
        yield "UTF-16"
    elif _CONTROL.search(body):
        yield "binary"
    elif not is_utf8(body):
        yield "not UTF-8"
    if looks_like_html(body):
        yield "HTML"
    if len(body) > RFC_SIZE_LIMIT:
        yield "over 500 KiB"


def probed_case(file: RealFile, options: ProbeOptions) -> Case:
    """The file with its probes as queries."""
    queries, capped = probes_for(file.body, options)
    return Case(
        id=file.source,
        source=file.source,
        body=file.body,
        queries=queries,
        real=True,
        copies=file.copies,
        oddities=tuple(oddities(file.body)),
        capped=capped,
    )
