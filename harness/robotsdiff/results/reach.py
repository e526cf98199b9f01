"""Which real files a run's differences are on. Identical files share their answers."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from robotsdiff.core.model import Change
from robotsdiff.results.sites import ANY_PAIR
from robotsdiff.stores.run_format import Result, Way

_MOST_NAMES = 20_000


class AffectedFile(NamedTuple):
    """One body, with every file that has it."""

    names: tuple[str, ...]
    queries: Counter[Change]
    causes: Counter[str]


class Reach:
    """Filled in the same pass as the counts."""

    def __init__(self) -> None:
        # The files on which a made-up query differs, by pair and direction.
        self.files: Counter[tuple[int, Change]] = Counter()
        # The first files with any difference, by the case's id, and how many there are in all.
        self.listed: dict[str, AffectedFile] = {}
        self.total = 0
        self.are_sites = True
        self._last = ""

    def add(self, result: Result, ways: Mapping[Way, list[int]]) -> None:
        case = result.case
        if not (case.real and ways):
            return
        self.are_sites &= bool(case.site)
        if not (case.part and case.id == self._last):
            if self.total < _MOST_NAMES:
                self.listed[case.id] = AffectedFile(case.ids, Counter(), Counter())
            self._last, self.total = case.id, self.total + len(case.ids)
        made_up = set()
        for (cause, pair, change), positions in ways.items():
            if file := self.listed.get(case.id):
                file.queries[change] += len(positions)
                file.causes[cause] += len(positions)
            if not all(case.queries[position].own for position in positions):
                made_up |= {(pair, change), (ANY_PAIR, change)}
        self.files.update(dict.fromkeys(made_up, len(case.ids)))
