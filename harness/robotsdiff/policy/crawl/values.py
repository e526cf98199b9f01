"""What a new robots.txt changes in how fast, and when, an agent may crawl."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from robotsdiff.core.model import Case, Outcome, Query
from robotsdiff.core.questions import VALUE_KINDS
from robotsdiff.core.text import some_of
from robotsdiff.policy.crawl.examine import Subject
from robotsdiff.robots.lines import Reading
from robotsdiff.running.runner import Runner

PACE_KINDS = {name: kind for name, kind in VALUE_KINDS.items() if kind.takes_agent}


class ValueChange(NamedTuple):
    """One agent's value on one origin, by the parsers that give it."""

    origin: str
    agent: str
    kind: str
    before: dict[str, str]
    now: dict[str, str]

    @property
    def message(self) -> str:
        alike: dict[str, list[str]] = {}
        for spec, now in self.now.items():
            if (before := self.before[spec]) != now:
                alike.setdefault(f"was {before}, now {now}", []).append(spec)
        said = (f"{change} ({', '.join(specs)})" for change, specs in alike.items())
        return f"{self.kind} for {self.agent} {'; '.join(said)}"


class _Edit(NamedTuple):
    origin: str
    queries: tuple[Query, ...]
    old: bytes
    new: bytes


def _edits(subjects: Sequence[Subject]) -> Iterator[_Edit]:
    for subject in subjects:
        earlier = dict.fromkeys((scope.agent, old) for scope, old in subject.earlier.items())
        for agent, old in earlier:
            if old != subject.body:
                queries = tuple(Query(agent, kind=kind) for kind in PACE_KINDS)
                yield _Edit(subject.origin, queries, old, subject.body)


def _written(body: bytes, kind: str) -> list[bytes]:
    return [line.value for line in Reading(body).lines if line.record == PACE_KINDS[kind].record]


def value_changes(
    runner: Runner, subjects: Sequence[Subject]
) -> tuple[list[ValueChange], list[str]]:
    """The changes, and a warning for each kind that was edited but that no parser reads."""
    edits = list(_edits(subjects))
    cases = (Case(e.origin, e.origin, body, e.queries) for e in edits for body in (e.old, e.new))
    results = chain.from_iterable(runner.evaluate(cases))
    changes: list[ValueChange] = []
    unread: dict[str, dict[str, None]] = {}
    for edit in edits:
        old, new = next(results), next(results)
        for position, query in enumerate(edit.queries):
            before, now = {}, {}
            for parser, was, says in zip(runner.parsers, old.answers, new.answers, strict=True):
                if Outcome.UNSUPPORTED not in (was[position], says[position]):
                    before[parser.spec], now[parser.spec] = was[position], says[position]
            if before != now:
                changes.append(ValueChange(edit.origin, query.agent, query.kind, before, now))
            elif not now and _written(edit.old, query.kind) != _written(edit.new, query.kind):
                unread.setdefault(query.kind, {})[edit.origin] = None
    return changes, [
        f"A {kind} line changed on {some_of(origins)}, and none of these parsers reads it. "
        "protego does."
        for kind, origins in unread.items()
    ]
