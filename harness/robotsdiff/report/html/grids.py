"""The numbers of the family × parser heat maps and of the pairwise grid."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from robotsdiff.core.model import CHANGES, FAMILIES, SILENT, change_between
from robotsdiff.report.html.rows import REAL_FILES, cause_family
from robotsdiff.results.summary import Summary

MOST_COLUMNS = 24
_LEVELS = 4
_DIRECTIONS = {"opened": "opened", "closed": "closed", "values": "value", "faults": "fault"}


@dataclass
class HeatMap:
    # "expectation" or "reference", as in a row's place.
    against: str
    columns: list[int]
    # By family and column, then by direction.
    cells: dict[tuple[str, int], Counter[str]] = field(default_factory=dict)
    unsupported: set[tuple[str, int]] = field(default_factory=set)
    # By column: the expectations met, and those scored.
    scores: dict[int, tuple[int, int]] = field(default_factory=dict)

    @property
    def families(self) -> list[str]:
        return in_family_order({family for family, _ in self.cells})

    @property
    def directions(self) -> list[str]:
        found = {direction for counts in self.cells.values() for direction in +counts}
        return [change for change in CHANGES if change in found]

    def add(self, family: str, column: int, direction: str, count: int) -> None:
        self.cells.setdefault((family, column), Counter())[direction] += count

    def most(self) -> int:
        return max((n for counts in self.cells.values() for n in counts.values()), default=0)


class PairCount(NamedTuple):
    compared: int
    differ: int


class Grid(NamedTuple):
    columns: list[int]
    # Keyed by two columns, in either order.
    cells: dict[tuple[int, int], PairCount]

    def most(self) -> int:
        return max(cell.differ for cell in self.cells.values())


def in_family_order(families: Iterable[str]) -> list[str]:
    order = {family: number for number, family in enumerate(FAMILIES)}
    return sorted(families, key=lambda family: (order.get(family, len(order)), family))


def level(count: int, most: int) -> int:
    """The shade of a count, from 1 up. The root keeps one huge cell from paling the rest."""
    return min(int(_LEVELS * (count / most) ** 0.5) + 1, _LEVELS) if count else 0


def heat_maps(summary: Summary) -> list[HeatMap]:
    found = [_changes(summary)] if summary.header.is_comparison else _run_maps(summary)
    return [heat_map for heat_map in found if heat_map.cells]


def _run_maps(summary: Summary) -> Iterator[HeatMap]:
    from robotsdiff.results import tables

    specs = summary.header.specs
    for against, table in (
        ("expectation", tables.expectation_table(summary)),
        ("reference", tables.reference_table(summary)),
    ):
        heat_map = HeatMap(against, sorted(specs.index(spec) for spec in set(table["parser"])))
        for counts in table.to_dict("records"):
            family, column = counts["family"], specs.index(counts["parser"])
            for name, direction in _DIRECTIONS.items():
                heat_map.add(family, column, direction, int(counts[name]))
            if against == "expectation":
                met, scored = heat_map.scores.get(column, (0, 0))
                heat_map.scores[column] = met + int(counts["met"]), scored + int(counts["scored"])
                if counts["unsupported"] and not counts["scored"]:
                    heat_map.unsupported.add((family, column))
        yield heat_map


def _changed_columns(summary: Summary) -> list[int]:
    return sorted({summary.header.pairs[tally.pair][1] for tally in summary.tallies})


def _changes(summary: Summary) -> HeatMap:
    header = summary.header
    is_history = header.command == "history"
    columns = _changed_columns(summary) if is_history else [new for _, new in header.pairs]
    heat_map = HeatMap("reference", columns)
    if header.attributed:
        for tally in summary.tallies:
            family, column = cause_family(summary, tally.name), header.pairs[tally.pair][1]
            for change, effect in tally.effects.items():
                heat_map.add(family, column, change, effect.queries)
        return heat_map
    for (own_family, _, answers), count in summary.patterns.items():
        for old, new in header.pairs:
            if direction := change_between(answers[old], answers[new]):
                heat_map.add(own_family or REAL_FILES, new, direction, count)
    return heat_map


def pair_grid(summary: Summary) -> Grid | None:
    """None for `diff` and `check`, whose pairs the heat map has already."""
    header = summary.header
    if header.command == "history":
        # A release that changed nothing would repeat the one before it.
        columns = [0, *_changed_columns(summary)][-MOST_COLUMNS:]
        counts = {pair: _release_count(summary, *pair) for pair in combinations(columns, 2)}
    elif not header.is_comparison:
        from robotsdiff.results.tables import pair_table

        columns = list(range(len(header.parsers)))[:MOST_COLUMNS]
        counts = {
            (header.specs.index(row["first"]), header.specs.index(row["second"])): PairCount(
                int(row["compared"]), int(row["differ"])
            )
            for row in pair_table(summary).to_dict("records")
        }
    else:
        return None
    mirrored = {(second, first): count for (first, second), count in counts.items()}
    return Grid(columns, counts | mirrored) if counts else None


def _release_count(summary: Summary, first: int, second: int) -> PairCount:
    """As analysis.tables.pair_table, for which a comparison would have to load pandas."""
    compared = differ = 0
    for (_, _, answers), count in summary.patterns.items():
        if answers[first] not in SILENT and answers[second] not in SILENT:
            compared += count
            differ += count * (answers[first] != answers[second])
    return PairCount(compared, differ)
