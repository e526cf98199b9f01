"""Shrinks a disagreement to a witness that has the same cause, and runs it once more."""

from collections.abc import Callable
from typing import NamedTuple

from robotsdiff.analysis.diagnosis import Diagnoser, Disagreement, File, plain_cause
from robotsdiff.analysis.experiments import Experiment, Pair, try_query
from robotsdiff.analysis.rule_diagnosis import plain_body
from robotsdiff.analysis.shrinking import shrink
from robotsdiff.model import DEFAULT_AGENT, Outcome, Query

_TRIES = 200
_TRIES_IF_IT_CRASHES = 12
# Each try parses the body again, so a huge one gets fewer.
_BYTES_TO_PARSE = 8_000_000


class Specimen(NamedTuple):
    """A disagreement as it was found."""

    pair: Pair
    cause: str
    body: bytes
    disagreement: Disagreement


def find_witness(specimen: Specimen) -> Experiment[tuple[bytes, Query] | None]:
    """None if the disagreement does not happen again."""
    pair, cause, body, (asked, split) = specimen
    query = Query(asked.agent, asked.url, asked.kind)

    def splits(body: bytes, query: Query) -> Experiment[bool]:
        return (yield from try_query(pair, body, query)) == split

    def has_cause(body: bytes, query: Query) -> Experiment[bool]:
        if plain_cause(specimen.disagreement):
            return True
        # A new Diagnoser, so that nothing is taken on trust from other rules of the same shape.
        found = yield from Diagnoser().diagnose(pair, File(body), [Disagreement(query, split)])
        return found == [cause]

    def shows_cause(body: bytes, query: Query) -> Experiment[bool]:
        return (yield from splits(body, query)) and (yield from has_cause(body, query))

    if Outcome.TIMEOUT in split:
        # Every try that succeeds costs the whole time limit, so there is one.
        core = plain_body(File(body).core(query)[0])
        shrinks = len(core) < len(body) and (yield from splits(core, query))
        return (
            (core, query)
            if shrinks
            else (body, query)
            if (yield from splits(body, query))
            else None
        )

    if query.kind == "access":
        core, plain_query = plain_body(File(body).core(query)[0]), Query(DEFAULT_AGENT, query.url)
        if (yield from shows_cause(core, plain_query)):
            body, query = core, plain_query
    if query.kind != "access" and not {"error", "crash"} & {*split}:
        body = yield from _fewest_lines(body, query, _differs(pair), _TRIES)
        return body, query

    tries = _TRIES_IF_IT_CRASHES if Outcome.CRASH in split else _TRIES
    smallest = yield from _fewest_lines(body, query, splits, tries)
    if not (yield from has_cause(smallest, query)):
        smallest = yield from _fewest_lines(body, query, shows_cause, tries)
    return (smallest, query) if (yield from splits(smallest, query)) else None


def _differs(pair: Pair) -> Callable[[bytes, Query], Experiment[bool]]:
    """Lists of sitemaps change as lines go, so for values any difference will do."""

    def differs(body: bytes, query: Query) -> Experiment[bool]:
        first, second = yield from try_query(pair, body, query)
        return first != second and {first, second}.isdisjoint(("error", "crash", "timeout"))

    return differs


def _fewest_lines(
    body: bytes, query: Query, holds: Callable[[bytes, Query], Experiment[bool]], tries: int
) -> Experiment[bytes]:
    parsed = 0

    def holds_for(lines: list[bytes]) -> Experiment[bool]:
        nonlocal parsed
        candidate = b"".join(lines)
        parsed += len(candidate)
        return parsed < _BYTES_TO_PARSE and (yield from holds(candidate, query))

    return b"".join((yield from shrink(body.splitlines(keepends=True), holds_for, tries)))
