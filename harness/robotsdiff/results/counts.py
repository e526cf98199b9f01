"""The rows of a run's two count frames, made in one pass. Every table is a group-by of these.

A file counts once for each copy of it, and every number adds up over any choice of rows.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import add

from robotsdiff.core.model import CODE_OF, WORD_OF, Cause
from robotsdiff.core.served import FETCH
from robotsdiff.results.judging import Ground, Judge
from robotsdiff.stores.run_format import NO_CAUSE, Header, Result, Unlisted, Way

# The family of queries that have neither a case's nor a cause's.
REAL_FILES = "real files"


class Counts:
    """Rows are summed by key as they come, so that a run's size costs no memory."""

    def __init__(self, keys: Sequence[str], numbers: Sequence[str]) -> None:
        self.keys, self.numbers = list(keys), list(numbers)
        self._sums: dict[tuple[object, ...], Sequence[int]] = {}

    def _add(self, key: tuple[object, ...], *numbers: int) -> None:
        sums = self._sums.get(key)
        self._sums[key] = list(map(add, sums, numbers)) if sums else numbers

    def rows(self) -> list[tuple[object, ...]]:
        return [(*key, *sums) for key, sums in self._sums.items()]


class PatternCounts(Counts):
    """Queries by their pattern of answers, with a column for each parser's position.

    `expected` is empty where nothing is. Values are numbered, not spelt out. In a served case
    the `kind` starts with `fetch`.
    """

    def __init__(self, header: Header) -> None:
        self.columns = [str(position) for position in range(len(header.parsers))]
        super().__init__(
            ["family", "is_swept", "kind", "own", "expected", *self.columns], ["queries"]
        )
        self._score_by = header.score_by

    def add(self, result: Result) -> None:
        case, copies = result.case, len(result.case.sources)
        place = case.family or REAL_FILES, bool(case.block)
        way, queries = f"{FETCH} " if case.served else "", case.queries
        columns = ([q.kind for q in queries], [q.own for q in queries])
        by_codes = list(zip(*columns, *(answers.codes for answers in result.answers), strict=True))
        special = {position for answers in result.answers for position in answers.values}
        special.update([n for n, query in enumerate(queries) if query.expectations])
        for position in sorted(special, reverse=True):
            kind, own, *_ = by_codes.pop(position)
            words = [queries[position].expected(self._score_by) or "", *result.words(position)]
            numbered = (w if not w or w in CODE_OF else f"value {words.index(w)}" for w in words)
            self._add((*place, way + kind, own, *numbered), copies)
        for (kind, own, *codes), count in Counter(by_codes).items():
            self._add((*place, way + kind, own, "", *map(WORD_OF.get, codes)), count * copies)

    def add_unlisted(self, entry: Unlisted) -> None:
        words = (WORD_OF.get(code, "value") for code in entry.codes)
        self._add((entry.family, True, entry.kind, False, "", *words), entry.queries)


class EffectCounts(Counts):
    """Differences by cause, pair, direction and the case's family.

    `cause_files` counts a file once for a cause and pair, and `split` a query once for a cause's
    family. `toward` and `away` are the changes that are right and wrong, where that is settled.
    """

    def __init__(self, header: Header, causes: Mapping[str, Cause]) -> None:
        numbers = ["queries", "files", "cause_files", "split", "own"]
        numbers += ["toward", "away", "own_toward", "own_away"]
        super().__init__(["cause", "pair", "change", "case_family", "is_swept"], numbers)
        self._header, self._causes, self._judge = header, causes, Judge(header, causes)
        # Who settles each way's changes.
        self.grounds: dict[Way, set[Ground]] = defaultdict(set)
        # The ways, and the causes by pair, that were counted for the file at hand.
        self._in_file: set[Way | tuple[str, int]] = set()

    def add(self, result: Result, ways: Mapping[Way, list[int]]) -> None:
        case, copies = result.case, len(result.case.sources)
        in_file = self._in_file = self._in_file if case.part else set()
        split: dict[str | None, set[int]] = defaultdict(set)
        for (cause, pair, change), positions in ways.items():
            counted_already = split[self._causes.get(cause, NO_CAUSE).family]
            numbers = (
                len(positions),
                (cause, pair, change) not in in_file,
                (cause, pair) not in in_file,
                len(set(positions) - counted_already),
                sum([case.queries[position].own for position in positions]),
                *self._moves(result, (cause, pair, change), positions),
            )
            place = case.family or REAL_FILES, bool(case.block)
            self._add((cause, pair, change, *place), *[n * copies for n in numbers])
            in_file.update([(cause, pair), (cause, pair, change)])
            counted_already.update(positions)

    def _moves(self, result: Result, way: Way, positions: list[int]) -> tuple[int, ...]:
        if result.case.block or not self._header.is_comparison:
            return 0, 0, 0, 0
        every: list[str] = []
        own: list[str] = []
        for position in positions:
            if ground := self._judge.ground(result, way[1], position):
                self.grounds[way].add(ground)
                every.append(ground.judgement)
                own += [ground.judgement] * result.case.queries[position].own
        return tuple(found.count(word) for found in (every, own) for word in ("right", "wrong"))
