"""Gives each disagreement of a run its cause, and each cause its witnesses."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import structs

from robotsdiff import limits
from robotsdiff.analysis.causes import CAUSES
from robotsdiff.analysis.diagnosis import Diagnoser, Disagreement, File, plain_cause
from robotsdiff.analysis.experiments import (
    Experiment,
    Pair,
    conduct,
    together,
    try_queries,
    try_query,
)
from robotsdiff.analysis.witnesses import Specimen, find_witness
from robotsdiff.model import UNEXPLAINED, Change
from robotsdiff.parsers.protocol import Request
from robotsdiff.running.records import Header, Result, Witness
from robotsdiff.running.runner import Runner
from robotsdiff.text import counted

JUDGE = "rfc9309"
_LARGEST_BODY = 4 * limits.MIB
_SPECIMENS_PER_WITNESS = 3

# For a recorded parser that no longer runs: the running ones that may answer as it did.
StandIns = Callable[[int], Sequence[tuple[str, str]]]


class Attribution:
    def __init__(self, runner: Runner, header: Header, stand_ins: StandIns | None = None) -> None:
        self._runner = runner
        self._header = header
        self._stand_ins = stand_ins
        self._diagnoser = Diagnoser()
        self._specimens: dict[tuple[str, int, Change], list[tuple[Any, Specimen, str]]] = {}
        self._attributed = 0
        self._too_large = 0
        self.by_shape_alone = 0

    def _pairs(self, pair: int, timeout: float | None) -> list[Pair]:
        if self._stand_ins:
            return [Pair(*specs, timeout) for specs in self._stand_ins(pair)]
        first, second = (self._header.parsers[column].spec for column in self._header.pairs[pair])
        return [Pair(first, second, timeout)]

    def with_causes(self, results: list[Result]) -> list[Result]:
        before = self._diagnoser.by_shape_alone
        found = conduct(self._runner, together([self._diagnose(result) for result in results]))
        self.by_shape_alone += self._diagnoser.by_shape_alone - before
        results = [structs.replace(r, causes=c) for r, c in zip(results, found, strict=True)]
        return self._judged(results) if self._header.is_comparison else results

    def _disagreements(
        self, result: Result, pair: int
    ) -> Iterator[tuple[int, Change, Disagreement]]:
        first, second = (result.answers[column] for column in self._header.pairs[pair])
        for position, change in result.differences(self._header, pair):
            yield (
                position,
                change,
                Disagreement(result.case.queries[position], (first[position], second[position])),
            )

    def _diagnose(self, result: Result) -> Experiment[dict[int, dict[int, str]]]:
        by_pair = {
            pair: found
            for pair in range(len(self._header.pairs))
            if (found := {position: d for position, _, d in self._disagreements(result, pair)})
        }
        if not by_pair:
            return {}
        if len(result.case.body) > _LARGEST_BODY:
            self._too_large += 1
            return {
                pair: {position: plain_cause(d) or UNEXPLAINED for position, d in found.items()}
                for pair, found in by_pair.items()
            }
        file = File(result.case.body)
        causes = yield from together(
            [self._diagnose_pair(result, file, *item) for item in by_pair.items()]
        )
        return dict(zip(by_pair, causes, strict=True))

    def _diagnose_pair(
        self, result: Result, file: File, pair: int, left: dict[int, Disagreement]
    ) -> Experiment[dict[int, str]]:
        causes = {position: cause for position, d in left.items() if (cause := plain_cause(d))}
        for running in self._pairs(pair, result.case.timeout):
            found = {position: d for position, d in left.items() if position not in causes}
            if found and self._stand_ins:
                splits = yield from try_queries(
                    running, result.case.body, [d.query for d in found.values()]
                )
                found = {
                    n: d
                    for (n, d), split in zip(found.items(), splits, strict=True)
                    if split == d.split
                }
            named = yield from self._diagnoser.diagnose(running, file, list(found.values()))
            causes.update(zip(found, named, strict=True))
        return {position: causes.get(position, UNEXPLAINED) for position in left}

    def _judged(self, results: list[Result]) -> list[Result]:
        """Ask the RFC reference about changed queries that have no expectation."""
        wanted = {}
        for number, result in enumerate(results):
            changed = sorted({position for named in result.causes.values() for position in named})
            queries = {position: result.case.queries[position] for position in changed}
            if open_ones := {
                n: q for n, q in queries.items() if q.kind == "access" and not q.expectations
            }:
                wanted[number] = open_ones
        if not wanted or not self._runner.can_ask(JUDGE):
            return results
        requests = [
            Request(results[n].case.body, list(queries.values())) for n, queries in wanted.items()
        ]
        for number, answers in zip(wanted, self._runner.ask({JUDGE: requests})[JUDGE], strict=True):
            judged = dict(zip(wanted[number], answers.words(), strict=True))
            results[number] = structs.replace(results[number], judged=judged)
        return results

    def consider(self, result: Result) -> None:
        """Keep the plainest few specimens of each cause, for its witness."""
        case = result.case
        for pair, causes in result.causes.items():
            self._attributed += len(causes)
            seen = set()
            for position, change, found in self._disagreements(result, pair):
                key = (causes[position], pair, change)
                if key in seen:
                    continue
                seen.add(key)
                rank = (
                    not found.query.own,
                    len(case.body) // 2000,
                    len(found.query.url),
                    len(case.body),
                )
                kept = self._specimens.setdefault(key, [])
                if len(kept) < _SPECIMENS_PER_WITNESS or rank < kept[-1][0]:
                    specimen = Specimen(Pair("", "", case.timeout), key[0], case.body, found)
                    kept.append((rank, specimen, case.id))
                    kept.sort(key=lambda entry: entry[0])
                    del kept[_SPECIMENS_PER_WITNESS:]

    def _witness(self, cause: str, pair: int, change: Change) -> Experiment[Witness | None]:
        for _, specimen, source in self._specimens[cause, pair, change]:
            if len(specimen.body) > _LARGEST_BODY:
                continue
            for running in self._pairs(pair, specimen.pair.timeout):
                found = yield from find_witness(specimen._replace(pair=running))
                if found is None:
                    continue
                body, query = found
                split = specimen.disagreement.split
                if query.kind != "access":
                    split = yield from try_query(running, body, query)
                if split[0] != split[1]:
                    outcomes = dict(zip(running[:2], split, strict=True))
                    return Witness(cause, pair, change, body, query, outcomes, source)
        return None

    def footer_fields(self) -> dict[str, Any]:
        witnesses = conduct(
            self._runner, together([self._witness(*key) for key in self._specimens])
        )
        return {
            "causes": {cause: CAUSES[cause] for cause, _, _ in sorted(self._specimens)},
            "witnesses": tuple(witness for witness in witnesses if witness),
        }

    def notes(self) -> Iterator[str]:
        if self.by_shape_alone:
            yield (
                f"Attribution sampled: {self.by_shape_alone:,} of "
                f"{counted(self._attributed, 'disagreement')} took the cause found for rules "
                "that differ from theirs only in their words."
            )
        if self._too_large:
            yield (
                f"{counted(self._too_large, 'body', 'bodies')} of over "
                f"{_LARGEST_BODY // limits.MIB} MiB were not searched for causes."
            )
