"""The first few cases behind each of a run's counts."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

from robotsdiff.core.model import Cause, Change, Query
from robotsdiff.results.judging import Judge
from robotsdiff.stores.run_format import Header, Result, Way

_CASES_NAMED = 8
_OWN_ROWS = 200


class OwnRow(NamedTuple):
    """One of the user's own queries, with each parser's answer."""

    source: str
    query: Query
    answers: list[str]


class Examples:
    """Filled in the same pass as the counts."""

    def __init__(self, header: Header, causes: Mapping[str, Cause]) -> None:
        self._header, self._judge = header, Judge(header, causes)
        self._cases: dict[tuple[str, int], dict[Change, list[str]]] = defaultdict(dict)
        self._with_own: set[Way] = set()
        self.own_rows: list[OwnRow] = []
        # The first change that looks wrong: the case's id and the query.
        self.wrong: dict[Way, tuple[str, Query]] = {}
        self.odd_files: dict[str, str] = {}
        # By column and outcome: the case's id and the detail.
        self.faults: dict[tuple[int, str], tuple[str, str]] = {}

    def add(self, result: Result, ways: Mapping[Way, list[int]]) -> None:
        case = result.case
        for oddity in case.oddities:
            self.odd_files.setdefault(oddity, case.source)
        for column, answers in enumerate(result.answers):
            for position, detail in answers.details.items():
                self.faults.setdefault((column, answers[position]), (case.id, detail))
        own = {n for positions in ways.values() for n in positions if case.queries[n].own}
        for position in sorted(own)[: _OWN_ROWS - len(self.own_rows)]:
            self.own_rows.append(
                OwnRow(case.source, case.queries[position], result.words(position))
            )
        for way, positions in ways.items():
            named = self._cases[way[:2]].setdefault(way[2], [])
            if own and way not in self._with_own and not own.isdisjoint(positions):
                self._with_own.add(way)
                named.insert(0, case.id)
            named[:] = list(dict.fromkeys([*named, *case.ids[:_CASES_NAMED]]))[:_CASES_NAMED]
            if self._header.is_comparison and not case.block and way not in self.wrong:
                self._note_wrong(result, way, positions)

    def _note_wrong(self, result: Result, way: Way, positions: list[int]) -> None:
        for position in positions:
            ground = self._judge.ground(result, way[1], position)
            if ground and ground.judgement == "wrong":
                self.wrong[way] = result.case.id, result.case.queries[position]
                return

    def cases(self, cause: str, pair: int, change: Change | None = None) -> list[str]:
        """Ids of cases that a cause touches, in one direction or in any. The user's own lead."""
        lists = (ids for c, ids in self._cases[cause, pair].items() if change in (None, c))
        return list(dict.fromkeys(chain.from_iterable(lists)))[:_CASES_NAMED]
