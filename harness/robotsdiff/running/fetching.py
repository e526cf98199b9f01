"""Has a worker fetch served cases from loopback, and takes the port out of what it says."""

import re
from collections.abc import Iterator, Sequence

from msgspec import structs

from robotsdiff.core.model import Answers
from robotsdiff.core.served import Served
from robotsdiff.parsers.worker.client import Worker
from robotsdiff.parsers.worker.protocol import Request
from robotsdiff.robots.urls import ROBOTS_PATH, origin_of
from robotsdiff.running.loopback import HOST, serving

# Each takes a file descriptor.
_SITES_AT_ONCE = 16
_ADDRESS_IN_MEMORY = re.compile(r" at 0x[0-9a-f]+")


def fetched(worker: Worker, requests: Sequence[Request]) -> Iterator[Answers]:
    """The answers to served requests, in order."""
    for start in range(0, len(requests), _SITES_AT_ONCE):
        some = requests[start : start + _SITES_AT_ONCE]
        with serving([(request.served or Served(), request.body) for request in some]) as ports:
            found = worker.evaluate(list(map(_at_port, some, ports)))
        yield from map(_without_port, found, ports)


def _at_port(request: Request, port: int) -> Request:
    origin = f"http://{HOST}:{port}"
    queries = [
        structs.replace(query, url=query.url and origin + _after_origin(query.url))
        for query in request.queries
    ]
    return Request(b"", queries, request.timeout, fetch=origin + ROBOTS_PATH)


def _after_origin(url: str) -> str:
    return "/" + url.removeprefix(origin_of(url)).removeprefix("/")


def _without_port(answers: Answers, port: int) -> Answers:
    """So that two runs record the same."""
    mention = re.compile(rf"(?::|, port=|, ){port}\b")
    return structs.replace(
        answers,
        values={position: mention.sub("", value) for position, value in answers.values.items()},
        details={
            position: _ADDRESS_IN_MEMORY.sub("", mention.sub("", detail))
            for position, detail in answers.details.items()
        },
    )
