"""Experiments: generators that yield trials and are sent the outcomes.

Each reads as plain sequential code, while many of them share every round trip to the parsers.
"""

from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from robotsdiff.core.model import Query
from robotsdiff.core.served import Served
from robotsdiff.parsers.worker.protocol import Request
from robotsdiff.running.runner import Runner

Finding = TypeVar("Finding")
Key = TypeVar("Key")
# What the two parsers answered, the reference's answer first.
Split = tuple[str, str]
_Given = tuple[bytes, float | None, Served | None]


class Pair(NamedTuple):
    """Two running parsers, by spec, and how a body reaches them."""

    reference: str
    parser: str
    timeout: float | None = None
    served: Served | None = None


class Trial(NamedTuple):
    """A body and its queries, to put to both parsers of a pair."""

    pair: Pair
    body: bytes
    queries: Sequence[Query]


class Disagreement(NamedTuple):
    """A query, and the two answers that it got."""

    query: Query
    split: Split


class Diagnosis(NamedTuple):
    """The outermost cause, and another if that would make the same split by itself."""

    cause: str
    also: str = ""


Experiment = Generator[list[Trial], list[list[Split]], Finding]


def try_queries(pair: Pair, body: bytes, queries: Sequence[Query]) -> Experiment[list[Split]]:
    return (yield [Trial(pair, body, queries)])[0]


def try_query(pair: Pair, body: bytes, query: Query) -> Experiment[Split]:
    return (yield [Trial(pair, body, [query])])[0][0]


def together(experiments: Sequence[Experiment[Finding]]) -> Experiment[list[Finding]]:
    """One experiment that runs these side by side, sharing each round trip."""
    findings: dict[int, Finding] = {}
    replies: dict[int, list[list[Split]] | None] = dict.fromkeys(range(len(experiments)))
    while True:
        asked: dict[int, list[Trial]] = {}
        for number, reply in replies.items():
            experiment = experiments[number]
            try:
                asked[number] = next(experiment) if reply is None else experiment.send(reply)
            except StopIteration as stop:
                findings[number] = stop.value
        if not asked:
            return [findings[number] for number in range(len(experiments))]
        outcomes = iter((yield [trial for trials in asked.values() for trial in trials]))
        replies = {number: [next(outcomes) for _ in trials] for number, trials in asked.items()}


def each(experiments: Mapping[Key, Experiment[Finding]]) -> Experiment[dict[Key, Finding]]:
    """As `together`, by key."""
    return dict(zip(experiments, (yield from together(list(experiments.values()))), strict=True))


class Memory(Generic[Key, Finding]):
    """Findings that many experiments want. The first to want one finds it, and the rest wait."""

    def __init__(self) -> None:
        self.found: dict[Key, Finding] = {}
        self._under_way: set[Key] = set()

    def claim(self, key: Key) -> bool:
        """Whether it falls to the caller to `learn` this."""
        is_new = key not in self.found and key not in self._under_way
        if is_new:
            self._under_way.add(key)
        return is_new

    def learn(
        self, claimed: Mapping[Key, Experiment[Finding]], wanted: Iterable[Key]
    ) -> Experiment[None]:
        """Afterwards `found` has all that is wanted."""
        if claimed:
            self.found |= yield from each(claimed)
            self._under_way.difference_update(claimed)
        awaited = self._under_way.intersection(wanted) if self._under_way else set()
        while not awaited.isdisjoint(self._under_way):
            yield []


def conduct(runner: Runner, experiment: Experiment[Finding]) -> Finding:
    """Run an experiment to its end on the runner's parsers."""
    try:
        trials = next(experiment)
        while True:
            trials = experiment.send(_run(runner, trials))
    except StopIteration as stop:
        finding: Finding = stop.value
        return finding


def _run(runner: Runner, trials: list[Trial]) -> list[list[Split]]:
    # A parser reads each body once, however many trials share it.
    wanted: dict[str, dict[_Given, dict[Query, int]]] = defaultdict(dict)
    places = []
    for pair, body, queries in trials:
        for spec in pair[:2]:
            known = wanted[spec].setdefault((body, pair.timeout, pair.served), {})
            places.append([known.setdefault(query, len(known)) for query in queries])
    replies = runner.ask(
        {
            spec: [
                Request(body, list(known), timeout, served)
                for (body, timeout, served), known in bodies.items()
            ]
            for spec, bodies in wanted.items()
        }
    )
    answers = {spec: dict(zip(wanted[spec], replies[spec], strict=True)) for spec in wanted}
    splits = []
    for (pair, body, _), firsts, seconds in zip(trials, places[::2], places[1::2], strict=True):
        first, second = (answers[spec][body, pair.timeout, pair.served] for spec in pair[:2])
        splits.append([(first[a], second[b]) for a, b in zip(firsts, seconds, strict=True)])
    return splits
