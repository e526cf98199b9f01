"""One pass over a run file, keeping counts and a few examples. Files count once per copy."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from robotsdiff.core.model import (
    CHANGES,
    FAULTS,
    NOT_RECORDED,
    VALUE_CODE,
    WORD_OF,
    Cause,
    Change,
    Query,
    splits,
)
from robotsdiff.stores.run_file import RunFile
from robotsdiff.stores.run_format import Result, Witness

# Stands in for the cause in a run that looked for none.
NOT_ATTRIBUTED = "not attributed"
_EXAMPLES = 8
_OWN_ROWS = 200


class Pattern(NamedTuple):
    """Queries that are alike for every table. Delays and sitemaps are numbered, not spelt out."""

    family: str | None
    expected: str | None
    answers: tuple[str, ...]


class OwnRow(NamedTuple):
    source: str
    query: Query
    answers: list[str]


@dataclass
class Effect:
    """What one cause does in one direction."""

    queries: int = 0
    files: int = 0
    # In a comparison: moves toward and away from the expectation, or else the RFC reference.
    toward: int = 0
    away: int = 0
    # Queries on the user's own agents or URLs.
    own: int = 0
    examples: list[str] = field(default_factory=list)
    witness: Witness | None = None


@dataclass
class Tally:
    """One cause, between the two parsers of one pair."""

    name: str
    cause: Cause
    pair: int
    reference: str
    parser: str
    files: int = 0
    effects: dict[Change, Effect] = field(default_factory=dict)

    def count(self, change: Change) -> int:
        return self.effects[change].queries if change in self.effects else 0

    @property
    def queries(self) -> int:
        return sum(effect.queries for effect in self.effects.values())

    @property
    def is_own(self) -> bool:
        return any(effect.own for effect in self.effects.values())

    @property
    def witnesses(self) -> list[Witness]:
        found = (self.effects[change].witness for change in CHANGES if change in self.effects)
        return [witness for witness in found if witness]

    @property
    def examples(self) -> list[str]:
        listed = (case for effect in self.effects.values() for case in effect.examples)
        return list(dict.fromkeys(listed))[:_EXAMPLES]


class Summary:
    def __init__(self, run: RunFile) -> None:
        self.run = run
        self.header, self.footer = run.header, run.footer
        self.written_cases = self.real_files = self.distinct_files = 0
        self.patterns: Counter[Pattern] = Counter()
        # Real files' disagreements with the reference: by the cause's family, column and change.
        self.real_changes: Counter[tuple[str | None, int, Change]] = Counter()
        self.real_splits: Counter[str | None] = Counter()
        self.oddities: Counter[str] = Counter()
        self.odd_examples: dict[str, list[str]] = {}
        self.own_rows: list[OwnRow] = []
        self.own_queries = self.own_splits = 0
        # The first case on which each column gave each fault, with the detail.
        self.fault_examples: dict[tuple[int, str], tuple[str, str]] = {}
        self._tallies: dict[tuple[str, int], Tally] = {}
        for result in run.results():
            self._add(result)
        for witness in self.footer.witnesses:
            tally = self._tallies.get((witness.cause, witness.pair))
            if tally and witness.change in tally.effects:
                tally.effects[witness.change].witness = witness
        # The user's own agents and URLs first, then the widest reach.
        self.tallies = sorted(
            self._tallies.values(),
            key=lambda t: (not t.is_own, -t.files, -t.queries, t.name, t.pair),
        )

    @property
    def queries(self) -> int:
        return self.patterns.total()

    @property
    def split_queries(self) -> int:
        return sum(count for pattern, count in self.patterns.items() if splits(pattern.answers))

    def compared(self, pair: int) -> int:
        """The queries for which both of the pair's parsers have a record."""
        first, second = self.header.pairs[pair]
        return sum(
            count
            for (_, _, answers), count in self.patterns.items()
            if NOT_RECORDED not in (answers[first], answers[second])
        )

    def changed(self, change: Change, pair: int | None = None) -> int:
        return sum(tally.count(change) for tally in self.tallies if pair in (None, tally.pair))

    def faults(self) -> Counter[tuple[int, str]]:
        """By column and outcome."""
        found: Counter[tuple[int, str]] = Counter()
        for pattern, count in self.patterns.items():
            for column, answer in enumerate(pattern.answers):
                if answer in FAULTS:
                    found[column, answer] += count
        return found

    def _add(self, result: Result) -> None:
        case, copies = result.case, len(result.case.sources)
        if case.real:
            self.real_files += copies
            self.distinct_files += 1
        else:
            self.written_cases += 1
        for oddity in case.oddities:
            self.oddities[oddity] += copies
            examples = self.odd_examples.setdefault(oddity, [])
            examples += case.sources[: _EXAMPLES - len(examples)]
        for pattern, count in self._patterns(result):
            self.patterns[pattern] += count * copies
        for column, answers in enumerate(result.answers):
            for position, detail in answers.details.items():
                self.fault_examples.setdefault((column, answers[position]), (case.id, detail))
        self._add_own_rows(result)
        split_by_family = set()
        for pair in range(len(self.header.pairs)):
            split_by_family |= self._add_differences(result, pair)
        for family, _ in split_by_family if case.real else ():
            self.real_splits[family] += copies

    def _patterns(self, result: Result) -> Iterator[tuple[Pattern, int]]:
        case, score_by = result.case, self.header.score_by
        by_codes = list(zip(*(answers.codes for answers in result.answers), strict=True))
        special = {position for answers in result.answers for position in answers.values}
        special.update(n for n, query in enumerate(case.queries) if query.expectations)
        for position in sorted(special, reverse=True):
            del by_codes[position]
            words = [case.queries[position].expected(score_by), *result.words(position)]
            values = list(dict.fromkeys(words))
            expected, *answers = (
                word
                if word is None or word in WORD_OF.values()
                else f"{VALUE_CODE}{values.index(word)}"
                for word in words
            )
            yield Pattern(case.family, expected, tuple(map(str, answers))), 1
        for codes, count in Counter(by_codes).items():
            yield Pattern(case.family, None, tuple(WORD_OF[code] for code in codes)), count

    def _add_own_rows(self, result: Result) -> None:
        own = [position for position, query in enumerate(result.case.queries) if query.own]
        if not own:
            return
        if self.header.is_comparison:
            # Two parsers that are both being checked may differ from each other: no change.
            changed = set(result.differing(self.header))
            differing = [position for position in own if position in changed]
        else:
            differing = [position for position in own if splits(result.words(position))]
        self.own_queries += len(own) * len(result.case.sources)
        self.own_splits += len(differing) * len(result.case.sources)
        for position in differing[: _OWN_ROWS - len(self.own_rows)]:
            query = result.case.queries[position]
            self.own_rows.append(OwnRow(result.case.source, query, result.words(position)))

    def _add_differences(self, result: Result, pair: int) -> set[tuple[str | None, int]]:
        """Returns the family and position of each."""
        causes, copies = result.causes.get(pair, {}), len(result.case.sources)
        grouped: dict[tuple[str, Change], list[int]] = {}
        for position, change in result.differences(self.header, pair):
            grouped.setdefault((causes.get(position, NOT_ATTRIBUTED), change), []).append(position)
        for name in {name for name, _ in grouped}:
            self._tally(name, pair).files += copies
        found = set()
        for (name, change), positions in grouped.items():
            tally = self._tally(name, pair)
            self._add_effect(tally.effects.setdefault(change, Effect()), result, pair, positions)
            if result.case.real:
                family = tally.cause.family
                self.real_changes[family, self.header.pairs[pair][1], change] += (
                    len(positions) * copies
                )
                found.update([(family, position) for position in positions])
        return found

    def _tally(self, name: str, pair: int) -> Tally:
        if (name, pair) not in self._tallies:
            cause = self.footer.causes.get(name) or Cause(None, "Causes were not looked for.")
            reference, parser = (self.header.specs[column] for column in self.header.pairs[pair])
            self._tallies[name, pair] = Tally(name, cause, pair, reference, parser)
        return self._tallies[name, pair]

    def _add_effect(self, effect: Effect, result: Result, pair: int, positions: list[int]) -> None:
        case, copies = result.case, len(result.case.sources)
        effect.queries += len(positions) * copies
        effect.files += copies
        if own := sum(case.queries[position].own for position in positions):
            effect.examples[:0] = [] if effect.own else [case.id]
            effect.own += own * copies
        effect.examples = list(dict.fromkeys([*effect.examples, *case.ids[:_EXAMPLES]]))[:_EXAMPLES]
        if self.header.is_comparison:
            old, new = (result.answers[column] for column in self.header.pairs[pair])
            for position in positions:
                right = case.queries[position].expected(self.header.score_by) or result.judged.get(
                    position
                )
                effect.toward += (new[position] == right) * copies
                effect.away += (old[position] == right) * copies
