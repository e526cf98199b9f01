"""Fetching an origin's robots.txt through its redirects. The only network use of these commands."""

import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urljoin

from msgspec import Struct

from robotsdiff.core.errors import InputError
from robotsdiff.core.text import clip
from robotsdiff.core.version import __version__
from robotsdiff.policy.http.addresses import redirect_refusal
from robotsdiff.policy.http.exchange import NetworkError, Response, exchange, host_and_port, resolve
from robotsdiff.policy.settings import FetchOptions
from robotsdiff.robots.origins import split_url
from robotsdiff.robots.urls import NOT_SENT, ROBOTS_PATH, encode

MOST_REDIRECTS = 5
LOOP = "the redirects go round in a loop"
_REDIRECTS = (301, 302, 303, 307, 308)
_CACHE_HEADERS = ("cache-control", "expires", "age", "etag", "last-modified", "vary", "retry-after")

Access = Literal["successful", "unavailable", "unreachable", "other"]
# Given a host name, waits until it may be asked.
Turn = Callable[[str], AbstractContextManager[object]]


class Hop(Struct, frozen=True):
    """One request of a fetch, and what answered it."""

    url: str
    # None where no response came.
    status: int | None = None
    location: str | None = None
    content_type: str | None = None
    cache: dict[str, str] = {}
    address: str | None = None


@dataclass(frozen=True)
class Fetched:
    """How the fetch of an origin's robots.txt ended."""

    # The first origin: the file governs it wherever the redirects ended.
    origin: str
    hops: list[Hop]
    access: Access
    body: bytes | None = None
    failure: str = ""
    is_not_modified: bool = False
    has_too_many_redirects: bool = False

    @property
    def last(self) -> Hop:
        return self.hops[-1]


@dataclass(frozen=True)
class Validators:
    """A stored copy's conditional headers, which hold only for the URL that served it."""

    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    def headers_for(self, url: str) -> dict[str, str]:
        usable = {name: value for name, value in self.headers.items() if is_header_value(value)}
        return usable if url == self.url else {}


def is_header_value(text: str) -> bool:
    return bool(text.strip()) and text.isascii() and text.isprintable()


class Fetcher:
    """Threads may share one."""

    def __init__(self, options: FetchOptions, turn: Turn = nullcontext) -> None:
        if options.user_agent is not None and not is_header_value(options.user_agent):
            raise InputError("--user-agent: a header is one line of ASCII. Correct it.")
        self._options = options
        self._turn = turn
        try:
            self._tls = ssl.create_default_context(cafile=options.ca_file)
        except OSError:
            raise InputError(
                f"{options.ca_file}: no certificate can be read from it. Give a PEM file."
            ) from None

    def fetch(self, origin: str, agent: str = "", validators: Validators | None = None) -> Fetched:
        purpose = "robots.txt check" + (f" for {agent}" if is_header_value(agent) else "")
        user_agent = self._options.user_agent or f"robotsdiff/{__version__} ({purpose})"
        hops: list[Hop] = []
        here, seconds_left = (origin, ROBOTS_PATH), self._options.deadline
        while True:
            url = "".join(here)
            conditions = validators.headers_for(url) if validators else {}
            headers = {"User-Agent": user_agent, "Accept": "text/plain, */*", **conditions}
            # Waiting politely for a turn is not the server's slowness, so it is not counted.
            with self._turn(host_and_port(here[0])[0]):
                due = time.monotonic() + seconds_left
                try:
                    addresses = resolve(here[0], due)
                    if refusal := self._refusal(hops, addresses):
                        return Fetched(origin, hops, "other", failure=refusal)
                    response = exchange(*here, addresses, headers, self._tls, due)
                except NetworkError as error:
                    return Fetched(origin, [*hops, Hop(url)], "unreachable", failure=str(error))
                seconds_left = due - time.monotonic()
            hops.append(_hop(url, response))
            if response.status not in _REDIRECTS:
                return _ending(origin, hops, response, bool(conditions))
            following = _follow(origin, hops)
            if isinstance(following, Fetched):
                return following
            here = following

    def _refusal(self, hops: list[Hop], addresses: list[str]) -> str | None:
        if self._options.allow_private_redirects:
            return None
        reason = redirect_refusal([hop.address for hop in hops if hop.address], addresses)
        return reason and f"a redirect was refused, as {reason} (--allow-private-redirects)"


def _hop(url: str, response: Response) -> Hop:
    headers = response.headers
    cache = {name: headers[name] for name in _CACHE_HEADERS if name in headers}
    location, content_type = headers.get("location"), headers.get("content-type")
    return Hop(url, response.status, location, content_type, cache, response.address)


def _follow(origin: str, hops: list[Hop]) -> tuple[str, str] | Fetched:
    """The origin and path to ask next, or the end of the fetch."""
    last = hops[-1]
    if not (location := (last.location or "").strip()):
        return Fetched(origin, hops, "other", failure=f"HTTP {last.status} has no Location")
    try:
        # Headers arrive as Latin-1, which gives the server's own bytes back.
        joined = urljoin(last.url, encode(NOT_SENT, location.encode("latin-1", "replace")).decode())
    except ValueError:
        joined = ""
    parts = split_url(joined.partition("#")[0])
    if parts is None:
        failure = f"the redirect to `{clip(location, 80)}` is not to a plain http(s) URL"
        return Fetched(origin, hops, "other", failure=failure)
    following = parts[0], parts[1] if parts[1].startswith("/") else f"/{parts[1]}"
    if any(hop.url == "".join(following) for hop in hops):
        failure = LOOP
    elif len(hops) > MOST_REDIRECTS:
        failure = f"there are more than {MOST_REDIRECTS} redirects"
    else:
        return following
    return Fetched(origin, hops, "other", failure=failure, has_too_many_redirects=True)


def _ending(origin: str, hops: list[Hop], response: Response, was_conditional: bool) -> Fetched:
    status = response.status
    if status == 304 and was_conditional:
        return Fetched(origin, hops, "successful", is_not_modified=True)
    # 206 is part of a file, which nobody asked for.
    if 200 <= status < 300 and status != 206:
        is_whole = response.body is not None or response.is_too_large
        access: Access = "successful" if is_whole else "unreachable"
        return Fetched(origin, hops, access, response.body, response.failure)
    by_class: dict[int, Access] = {4: "unavailable", 5: "unreachable"}
    return Fetched(origin, hops, by_class.get(status // 100, "other"), failure=f"HTTP {status}")
