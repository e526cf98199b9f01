"""Puts requests to a worker, and answers `unsupported` for whatever its adapter did not offer."""

from collections.abc import Sequence

from msgspec import structs

from robotsdiff.core.model import CODE_OF, Answers, Outcome
from robotsdiff.core.questions import VALUE_KINDS
from robotsdiff.parsers.worker.client import Worker
from robotsdiff.parsers.worker.protocol import Request
from robotsdiff.running.fetching import fetched

_UNSUPPORTED = CODE_OF[Outcome.UNSUPPORTED]
_NOTES = ("values", "lines", "groups", "details")


def ask(worker: Worker, requests: Sequence[Request]) -> list[Answers]:
    """One `Answers` for each request, with an answer to each of its queries."""
    assert worker.info is not None
    offered = worker.info.capabilities
    withheld = frozenset(
        name for name, kind in VALUE_KINDS.items() if kind.must_be_offered and name not in offered
    )
    narrowed = [request.without(withheld) for request in requests]
    served = [request for request in narrowed if request.served]
    of_plain = iter(worker.evaluate([request for request in narrowed if not request.served]))
    of_served = fetched(worker, served) if worker.info.fetches else map(_unsupported, served)
    found = [next(of_served if request.served else of_plain) for request in narrowed]
    return [
        answers if sent is request else _widened(answers, request, withheld)
        for request, sent, answers in zip(requests, narrowed, found, strict=True)
    ]


def _unsupported(request: Request) -> Answers:
    return Answers(_UNSUPPORTED * len(request.queries))


def _widened(answers: Answers, request: Request, withheld: frozenset[str]) -> Answers:
    asked = [n for n, query in enumerate(request.queries) if query.kind not in withheld]
    codes = [_UNSUPPORTED] * len(request.queries)
    for position, code in zip(asked, answers.codes, strict=True):
        codes[position] = code
    notes = {
        name: {asked[n]: note for n, note in getattr(answers, name).items()} for name in _NOTES
    }
    return structs.replace(answers, codes="".join(codes), **notes)
