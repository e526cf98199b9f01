"""The sites that served cases are fetched from: a port on 127.0.0.1 for each.

It writes HTTP by hand, because a case may ask for what a server library refuses to send.
"""

import re
import selectors
import socket
import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from http.client import responses

from robotsdiff.core.served import Served
from robotsdiff.robots.urls import ROBOTS_PATH

HOST = "127.0.0.1"
OTHER_HOST = "localhost"
_HOP = re.compile(r"/hop/(\d{1,3})/robots\.txt")
_LONGEST_LINE = 1 << 17
_SECONDS_OF_PATIENCE = 60
_BYTES_NEVER_SENT = 100
_CLOSE_WITH_RESET = struct.pack("ii", 1, 0)

Site = tuple[Served, bytes]


@contextmanager
def serving(sites: Sequence[Site]) -> Iterator[list[int]]:
    """The port of each site, for as long as the context lasts."""
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        ports = []
        for site in sites:
            listener = stack.enter_context(socket.socket())
            listener.bind((HOST, 0))
            ports.append(listener.getsockname()[1])
            # A port that is bound and does not listen refuses, and nobody else can take it.
            if site[0].network != "refused":
                listener.listen()
                listener.setblocking(False)
                selector.register(listener, selectors.EVENT_READ, (listener, site))
        stop, stopped = map(stack.enter_context, socket.socketpair())
        selector.register(stopped, selectors.EVENT_READ)
        thread = threading.Thread(target=_accept, args=[selector], daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.send, b".")
        yield ports


def _accept(selector: selectors.BaseSelector) -> None:
    while True:
        for key, _ in selector.select():
            if key.data is None:
                return
            listener, site = key.data
            with suppress(OSError):
                connection, _ = listener.accept()
                threading.Thread(target=_answer, args=[connection, *site], daemon=True).start()


def _answer(connection: socket.socket, served: Served, body: bytes) -> None:
    # A parser may hang up early, as one does that has read all that it wants.
    with suppress(OSError), connection:
        connection.settimeout(_SECONDS_OF_PATIENCE)
        with connection.makefile("rb") as request:
            method, _, rest = request.readline(_LONGEST_LINE).decode("latin-1").partition(" ")
            while request.readline(_LONGEST_LINE).strip():
                pass
        served, body = _at(rest.partition(" ")[0], served, body, connection.getsockname()[1])
        if served.network == "reset":
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _CLOSE_WITH_RESET)
        else:
            connection.sendall(_head(served, body) + body * (method != "HEAD"))


def _at(path: str, served: Served, body: bytes, port: int) -> Site:
    """What answers at this path: the next redirect, the case's answer, or else a plain 200."""
    hop = _HOP.fullmatch(path)
    if not hop and path != ROBOTS_PATH:
        return Served(), body
    following = int(hop[1]) + 1 if hop else 1
    if following > served.redirects:
        return served, body
    location = f"http://{OTHER_HOST if served.other_host else HOST}:{port}/hop/{following}"
    return Served(301, (("Location", location + ROBOTS_PATH),)), b""


def _head(served: Served, body: bytes) -> bytes:
    length = len(body) + _BYTES_NEVER_SENT * (served.network == "truncated")
    usual = {
        "Content-Type": "text/plain",
        "Content-Length": "" if served.header("transfer-encoding") else str(length),
        "Connection": "close",
    }
    headers = [header for header in usual.items() if served.header(header[0].lower()) is None]
    lines = [f"{name}: {value}" for name, value in (*headers, *served.headers) if value]
    status = f"HTTP/1.1 {served.status} {responses.get(served.status, 'Other')}"
    return "\r\n".join([status, *lines, "", ""]).encode()
