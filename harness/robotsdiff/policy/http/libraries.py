"""What the libraries that fetch make of an answer like a site's.

libraries.json holds what each did on the cases of corpus/retrieval.toml. It is written by
tests/support/record_libraries.py, and a test holds it against the libraries themselves.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from robotsdiff.core import limits
from robotsdiff.policy.http.addresses import host_and_port
from robotsdiff.policy.http.exchange import CUT_SHORT, NO_ANSWER, REFUSED
from robotsdiff.policy.http.fetch import LOOP, Fetched
from robotsdiff.robots.real_files import oddities

RECORD = Path(__file__).with_suffix(".json")
_STATUSES = (203, 304, 400, 401, 403, 404, 410, 429, 500, 502, 503)
# The cases that a site's answer is matched to, by id, and what each stands for.
SITUATIONS = {
    "other-host": "a redirect to another host",
    "redirects-6": "6 redirects",
    "redirects-25": "25 redirects",
    "redirect-loop": "a redirect loop",
    "redirect-without-location": "a redirect with no Location",
    "connection-refused": "a refused connection",
    "connection-reset": "a connection that closes with no answer",
    "connection-cut": "a body that is cut short",
    "latin-1-comment": "a body that is not UTF-8",
    "byte-order-mark": "a byte-order mark before the first group",
    "size-over-1-mib": "a body of over 1 MiB",
    **{f"status-{status}": f"HTTP {status}" for status in _STATUSES},
}


class Conduct(NamedTuple):
    """What each library did on one served case."""

    case: str
    situation: str
    # By the library's name and version.
    libraries: dict[str, str]


def conduct_on(fetched: Fetched) -> list[Conduct]:
    """One for each way in which the answer departs from a plain 200, if that was measured."""
    if fetched.is_inconclusive:
        return []
    record = json.loads(RECORD.read_text("utf-8"))
    return [
        Conduct(
            f"retrieval/{case}",
            situation,
            {f"{name} {record['versions'][name]}": did for name, did in record[case].items()},
        )
        for case, situation in _like(fetched)
    ]


def _like(fetched: Fetched) -> Iterator[tuple[str, str]]:
    status = fetched.last.status or 0
    cases = [*_redirects(fetched), *_failure(fetched), *_body(fetched.body or b"")]
    yield from ((case, SITUATIONS[case]) for case in cases)
    if status in _STATUSES:
        yield f"status-{status}", f"HTTP {status}"
    elif 400 <= status < 600:
        nearest = status // 100 * 100
        yield f"status-{nearest}", f"HTTP {nearest}, the nearest to {status} that was measured"


def _redirects(fetched: Fetched) -> Iterator[str]:
    first = host_and_port(fetched.origin)[0]
    hosts = {host_and_port(hop.url)[0] for hop in fetched.hops}
    # A crawler that keeps to a domain keeps its subdomains too, and that was not measured.
    if any(host != first and not host.endswith(f".{first}") for host in hosts):
        yield "other-host"
    if fetched.failure == LOOP:
        yield "redirect-loop"
    elif fetched.has_too_many_redirects:
        yield from ("redirects-6", "redirects-25")
    elif fetched.failure.endswith("has no Location"):
        yield "redirect-without-location"


def _failure(fetched: Fetched) -> Iterator[str]:
    if fetched.failure == CUT_SHORT:
        yield "connection-cut"
    elif fetched.failure == REFUSED:
        yield "connection-refused"
    elif fetched.failure == NO_ANSWER:
        yield "connection-reset"


def _body(body: bytes) -> Iterator[str]:
    if "not UTF-8" in oddities(body):
        yield "latin-1-comment"
    if body[:13].lower() == b"\xef\xbb\xbfuser-agent":
        yield "byte-order-mark"
    if len(body) > limits.MIB:
        yield "size-over-1-mib"
