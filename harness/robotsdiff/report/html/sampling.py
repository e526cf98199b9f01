"""Which queries get a row. A result is looked into only while it may hold one that is wanted."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from robotsdiff.core.model import CODE_OF, FAULTS, SILENT, Change, change_between, splits
from robotsdiff.results.summary import NOT_ATTRIBUTED, Summary
from robotsdiff.stores.run_format import Result

_ROWS_FOR_CAUSES = 1000
_FILES_NAMED = 3000
_MOST_FILES_PER_CAUSE = 100
_ROWS_PER_FAULT = 10
_FAULT_CODE = re.compile(f"[{''.join(CODE_OF[fault] for fault in FAULTS)}]")

# The pair, the cause and the direction.
EffectKey = tuple[int, str, Change]


class Pick(NamedTuple):
    position: int
    # The pair whose difference the row is about, if it was picked for one.
    pair: int | None
    # Lower ranks get the page's room first. Rank 0 is the first row of its kind.
    rank: float


@dataclass
class _Share:
    """The rows and file names that one cause, in one direction, is still owed."""

    rows: int
    rows_per_file: int
    files: int
    taken: int = 0
    names: list[tuple[str, str]] = field(default_factory=list)

    @property
    def is_filled(self) -> bool:
        return self.taken >= self.rows and len(self.names) >= self.files


@dataclass
class _Pool:
    """Rows that are shown whatever their cause, first come first served."""

    size: int
    first_rank: float
    last_rank: float
    taken: int = 0

    def take(self) -> float | None:
        if self.is_filled:
            return None
        self.taken += 1
        return self.first_rank + (self.last_rank - self.first_rank) * self.taken / self.size

    @property
    def is_filled(self) -> bool:
        return self.taken >= self.size


def _fair_share(needs: Sequence[int], total: int) -> int:
    """The most that any one may have, so that small needs are met whole and all fit the total."""
    return max(bisect_right(range(1, total + 1), total, key=lambda n: _spent(needs, n)), 1)


def _spent(needs: Sequence[int], share: int) -> int:
    return sum(min(need, share) for need in needs)


def _causes_in_turn(keys: Iterable[EffectKey]) -> list[EffectKey]:
    """Each cause once, then each a second time, and so on."""
    by_cause: dict[str, list[EffectKey]] = {}
    for key in keys:
        by_cause.setdefault(key[1], []).append(key)
    return [key for turn in zip_longest(*by_cause.values()) for key in turn if key]


def is_notable(words: Sequence[str], expected: str | None) -> bool:
    """The parsers disagree, or one of them faults or misses the expectation."""
    said = set(words) - SILENT
    return splits(list(said)) or bool(said & FAULTS) or bool(expected and said - {expected})


def own_findings(summary: Summary) -> int:
    """The user's own queries that split the parsers or, in a comparison, their changes."""
    if not summary.header.is_comparison:
        return summary.own_splits
    return sum(effect.own for tally in summary.tallies for effect in tally.effects.values())


class Sampler:
    def __init__(self, summary: Summary) -> None:
        self._header = header = summary.header
        effects = {
            (tally.pair, tally.name, change): effect
            for tally in summary.tallies
            for change, effect in tally.effects.items()
        }
        rows = _fair_share([effect.queries for effect in effects.values()], _ROWS_FOR_CAUSES)
        files = _fair_share([effect.files for effect in effects.values()], _FILES_NAMED)
        with_rows = set(_causes_in_turn(effects)[:_ROWS_FOR_CAUSES])
        self._shares = {
            key: _Share(
                rows=min(effect.queries, rows) if key in with_rows else 0,
                rows_per_file=rows if effect.queries <= rows else -(-rows // effect.files),
                files=min(effect.files, files, _MOST_FILES_PER_CAUSE),
            )
            for key, effect in effects.items()
        }
        self._unfilled = Counter((pair, name) for pair, name, _ in effects)
        self._faults: Counter[tuple[int, str]] = Counter()
        self._own_left, self._own_findings_left = summary.own_queries, own_findings(summary)
        self._own_notable = _Pool(300, 0, 3)
        self._own_calm = _Pool(100, 1, 10)
        self._written_notable = _Pool(0 if header.is_comparison else 1000, 0, 20)
        self._written_calm = _Pool(0 if header.is_comparison else 700, 1000, 2000)
        # Where nothing disagrees, these show at least what was asked.
        self._real_calm = _Pool(0 if header.is_comparison or effects else 200, 2000, 3000)
        self._scores_real_files = any(
            family is None and expected for family, expected, _ in summary.patterns
        )

    def affected(self, key: EffectKey) -> list[tuple[str, str]]:
        """The id and source of the first cases that a cause touches."""
        return self._shares[key].names

    def picks(self, result: Result) -> Iterator[Pick]:
        """A query may be picked more than once."""
        for pair in range(len(self._header.pairs)):
            names = set(result.causes.get(pair, {}).values()) | {NOT_ATTRIBUTED}
            if any(self._unfilled[pair, name] for name in names):
                yield from self._for_causes(result, pair)
        yield from self._for_faults(result)
        if (self._own_left and not self._own_calm.is_filled) or (
            self._own_findings_left > 0 and not self._own_notable.is_filled
        ):
            yield from self._own(result)
        if not self._header.is_comparison:
            yield from self._scored(result)

    def _for_causes(self, result: Result, pair: int) -> Iterator[Pick]:
        case, causes = result.case, result.causes.get(pair, {})
        grouped: dict[EffectKey, list[int]] = {}
        for position, change in result.differences(self._header, pair):
            key = pair, causes.get(position, NOT_ATTRIBUTED), change
            grouped.setdefault(key, []).append(position)
        for key, positions in grouped.items():
            share = self._shares[key]
            if share.is_filled:
                continue
            room = share.files - len(share.names)
            share.names += zip(case.ids[:room], case.sources, strict=False)
            positions.sort(key=lambda position: not case.queries[position].own)
            for position in positions[: min(share.rows_per_file, share.rows - share.taken)]:
                yield Pick(position, pair, share.taken)
                share.taken += 1
            self._unfilled[key[:2]] -= share.is_filled

    def _for_faults(self, result: Result) -> Iterator[Pick]:
        """A fault that every parser has is no difference, and must be seen all the same."""
        for column, answers in enumerate(result.answers):
            if not (found := _FAULT_CODE.search(answers.codes)):
                continue
            if (taken := self._faults[column, found[0]]) < _ROWS_PER_FAULT:
                self._faults[column, found[0]] += 1
                pairs = (n for n, pair in enumerate(self._header.pairs) if column in pair)
                pair = next(pairs, None) if self._header.is_comparison else None
                yield Pick(found.start(), pair, taken + 0.5)

    def _own(self, result: Result) -> Iterator[Pick]:
        header, copies = self._header, len(result.case.sources)
        for position, query in enumerate(result.case.queries):
            if query.own:
                words = result.words(position)
                findings = (
                    sum(bool(change_between(words[old], words[new])) for old, new in header.pairs)
                    if header.is_comparison
                    else splits(words)
                )
                self._own_left -= copies
                self._own_findings_left -= findings * copies
                rank = (self._own_notable if findings else self._own_calm).take()
                if rank is not None:
                    yield Pick(position, None, rank)

    def _scored(self, result: Result) -> Iterator[Pick]:
        case = result.case
        calm = self._real_calm if case.real else self._written_calm
        is_scored = not case.real or self._scores_real_files
        if calm.is_filled and (self._written_notable.is_filled or not is_scored):
            return
        for position, query in enumerate(case.queries):
            if case.real and calm.is_filled and not query.expectations:
                continue
            notable = is_notable(result.words(position), query.expected(self._header.score_by))
            if (rank := (self._written_notable if notable else calm).take()) is not None:
                yield Pick(position, None, rank)
