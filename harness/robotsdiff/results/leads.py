"""Where the first cases of each sort are in a run file, so that a sample need not read it all."""

from collections import defaultdict
from collections.abc import Mapping

from robotsdiff.core.model import CODE_OF, FAULTS
from robotsdiff.stores.run_format import Result, Way

MOST_LEADS = 1000
_FAULT_CODES = [CODE_OF[fault] for fault in FAULTS]


class Leads:
    """Filled in the same pass as the counts. Cases are numbered from 0."""

    def __init__(self) -> None:
        self.by_way: dict[Way, list[int]] = defaultdict(list)
        # By the parser's position and the fault's letter.
        self.by_fault: dict[tuple[int, str], list[int]] = defaultdict(list)
        self._cases = 0

    def add(self, result: Result, ways: Mapping[Way, list[int]]) -> None:
        sorts = [self.by_way[way] for way in ways]
        for column, answers in enumerate(result.answers):
            sorts += [self.by_fault[column, code] for code in _FAULT_CODES if code in answers.codes]
        for numbers in sorts:
            if len(numbers) < MOST_LEADS:
                numbers.append(self._cases)
        self._cases += 1
