"""One HTTP request and its response, within a deadline. It follows no redirect."""

import gzip
import http.client
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass

from urllib3 import HTTPResponse
from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError
from urllib3.util import parse_url

from robotsdiff.core import limits
from robotsdiff.core.errors import LimitError
from robotsdiff.core.files import read_capped
from robotsdiff.core.text import clip
from robotsdiff.robots.origins import DEFAULT_PORTS

_GZIP = ("gzip", "x-gzip")
CUT_SHORT = "the connection ended before the body did"
_TOO_LATE = "the deadline passed"


class NetworkError(Exception):
    """No response came."""


@dataclass(frozen=True)
class Response:
    address: str
    status: int
    headers: Mapping[str, str]
    # Only a 2xx has its body read. None if it could not be had whole.
    body: bytes | None = None
    failure: str = ""
    is_too_large: bool = False


def host_and_port(origin: str) -> tuple[str, int]:
    parsed = parse_url(origin)
    return (parsed.host or "").strip("[]"), parsed.port or DEFAULT_PORTS[parsed.scheme or ""]


def resolve(origin: str, due: float) -> list[str]:
    """The addresses of the origin's host, by the time that is due."""
    host, port = host_and_port(origin)
    found: Future[list[str]] = Future()

    def look_up() -> None:
        try:
            entries = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            found.set_result(list(dict.fromkeys(str(entry[4][0]) for entry in entries)))
        except (OSError, UnicodeError) as error:
            found.set_exception(NetworkError(f"{host} does not resolve: {_words(error)}"))

    # A look-up cannot be given a time limit, only abandoned.
    threading.Thread(target=look_up, daemon=True).start()
    try:
        return found.result(max(due - time.monotonic(), 0))
    except TimeoutError:
        raise NetworkError(f"{_TOO_LATE} while looking {host} up") from None


def _connect(addresses: Sequence[str], port: int, due: float) -> tuple[socket.socket, str]:
    failure: OSError = TimeoutError()
    for tried, address in enumerate(addresses):
        # A share each, so that one dead address leaves time for the next.
        share = (due - time.monotonic()) / min(len(addresses) - tried, 3)
        try:
            return socket.create_connection((address, port), max(share, 0.001)), address
        except OSError as error:
            failure = error
    raise failure


@contextmanager
def _cut_off(connected: socket.socket, due: float) -> Iterator[None]:
    """A socket's timeout starts again with each byte, so it never stops a server that trickles."""
    with connected.dup() as twin:

        def cut() -> None:
            with suppress(OSError):
                twin.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(due - time.monotonic(), cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


def exchange(
    origin: str,
    target: str,
    addresses: Sequence[str],
    headers: Mapping[str, str],
    tls: ssl.SSLContext,
    due: float,
) -> Response:
    """It connects to the addresses given, so a second look-up cannot lead somewhere else."""
    host, port = host_and_port(origin)
    headers = {"Host": origin.partition("://")[2], "Accept-Encoding": "gzip", **headers}
    try:
        with ExitStack() as stack:
            connected, address = _connect(addresses, port, due)
            stack.enter_context(connected)
            stack.enter_context(_cut_off(connected, due))
            seconds = max(due - time.monotonic(), 0) + 1
            connected.settimeout(seconds)
            if origin.startswith("https:"):
                secured = tls.wrap_socket(connected, server_hostname=host.rstrip("."))
                connected = stack.enter_context(secured)
            connection = stack.enter_context(closing(HTTPConnection(host, port, timeout=seconds)))
            connection.sock = connected
            connection.request(
                "GET", target, headers=headers, preload_content=False, decode_content=False
            )
            response = stack.enter_context(closing(connection.getresponse()))
            # Headers that were cut off look complete.
            if time.monotonic() >= due:
                raise TimeoutError
            return _read(response, address, due)
    except (OSError, HTTPError, http.client.HTTPException, ValueError) as error:
        is_late = time.monotonic() >= due or isinstance(error, TimeoutError)
        raise NetworkError(f"{_TOO_LATE} before a response" if is_late else _words(error)) from None


def _read(response: HTTPResponse, address: str, due: float) -> Response:
    head = address, response.status, response.headers
    if not 200 <= response.status < 300:
        return Response(*head)
    encoding = response.headers.get("Content-Encoding", "").strip().lower()
    if encoding not in (*_GZIP, "", "identity"):
        return Response(*head, failure=f"the body is in the encoding `{clip(encoding, 40)}`")
    body, failure = b"", ""
    try:
        # Not urllib3's own decoding, which takes a gzip stream that was cut short for whole.
        stream = gzip.GzipFile(fileobj=response, mode="rb") if encoding in _GZIP else response
        body = read_capped(stream, "the body", limits.BODY_BYTES)
    except LimitError:
        failure = f"the body passes the limit of {limits.BODY_BYTES // limits.MIB} MiB"
        return Response(*head, failure=failure, is_too_large=True)
    except (gzip.BadGzipFile, zlib.error):
        failure = "the body is not the gzip that its header says"
    except (OSError, EOFError, HTTPError, http.client.HTTPException):
        failure = CUT_SHORT
    # A body without a length looks complete wherever it stops, even inside the headers.
    if time.monotonic() >= due:
        failure = f"{_TOO_LATE} before the body ended"
    elif not (body or failure or response.chunked) and response.length_remaining is None:
        failure = CUT_SHORT
    return Response(*head, None if failure else body, failure)


def _words(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the TLS certificate is not trusted: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason}"
    if isinstance(error, OSError):
        return clip(error.strerror or str(error), 200).lower()
    return f"the response is not HTTP: {clip(str(error).strip(), 100)}"
