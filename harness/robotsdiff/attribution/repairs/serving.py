"""Repairs of how a body is served. They end in a plain 200."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec import structs

from robotsdiff.core import limits
from robotsdiff.core.served import Served
from robotsdiff.robots.urls import ROBOTS_PATH

_REDIRECTS_TO_FOLLOW = 5
_STATUS_CAUSES = {401: "status-401-403", 403: "status-401-403", 429: "status-429"}
_NETWORK_CAUSES = {
    "reset": "connection-reset",
    "refused": "connection-refused",
    "truncated": "cut-download",
}
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class Repaired(NamedTuple):
    """A served body, less the feature that `cause` names."""

    cause: str
    served: Served
    body: bytes


def _network(served: Served, body: bytes) -> Iterator[Repaired]:
    if served.network:
        yield Repaired(_NETWORK_CAUSES[served.network], structs.replace(served, network=None), body)


def _other_host(served: Served, body: bytes) -> Iterator[Repaired]:
    if served.other_host:
        yield Repaired("redirect-to-other-host", structs.replace(served, other_host=False), body)


def _many_redirects(served: Served, body: bytes) -> Iterator[Repaired]:
    if served.redirects > _REDIRECTS_TO_FOLLOW:
        fewer = structs.replace(served, redirects=_REDIRECTS_TO_FOLLOW)
        yield Repaired("many-redirects", fewer, body)


def _redirects(served: Served, body: bytes) -> Iterator[Repaired]:
    if served.redirects:
        yield Repaired("redirect", structs.replace(served, redirects=0), body)


def _status(served: Served, body: bytes) -> Iterator[Repaired]:
    if served.status == 200:
        return
    cause = _STATUS_CAUSES.get(served.status, f"status-{served.status // 100}xx")
    if served.status // 100 == 3 and (location := served.header("location")):
        cause = "redirect-loop" if location == ROBOTS_PATH else "redirect"
    yield Repaired(cause, structs.replace(served.without_header("location"), status=200), body)


def _compression(served: Served, body: bytes) -> Iterator[Repaired]:
    if served.header("content-encoding"):
        cause = "undecodable-body"
        with suppress(zlib.error):
            body = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body, limits.BODY_BYTES)
            cause = "compression"
        yield Repaired(cause, served.without_header("content-encoding"), body)


def _charset(served: Served, body: bytes) -> Iterator[Repaired]:
    media_type, _, parameters = (served.header("content-type") or "").partition(";")
    if "charset" in parameters.lower():
        others = served.without_header("content-type").headers
        kept = [("Content-Type", media_type)] * (media_type != "text/plain")
        headers = tuple(sorted([*others, *kept]))
        yield Repaired("declared-charset", structs.replace(served, headers=headers), body)


def _content_type(served: Served, body: bytes) -> Iterator[Repaired]:
    if served.header("content-type") is not None:
        yield Repaired("content-type", served.without_header("content-type"), body)


def _other_headers(served: Served, body: bytes) -> Iterator[Repaired]:
    if served.headers:
        yield Repaired("response-header", Served(), body)


_REPAIRS: list[Callable[[Served, bytes], Iterator[Repaired]]] = [
    _network,
    _other_host,
    _many_redirects,
    _redirects,
    _status,
    _compression,
    _charset,
    _content_type,
    _other_headers,
]


def toward_plain(served: Served, body: bytes) -> Iterator[Repaired]:
    """Each repair that applies, on top of those before it."""
    for repair in _REPAIRS:
        for repaired in repair(served, body):
            _, served, body = repaired
            yield repaired


def each_repair(served: Served, body: bytes) -> Iterator[Repaired]:
    """Each repair that applies, by itself."""
    for repair in _REPAIRS:
        yield from repair(served, body)
