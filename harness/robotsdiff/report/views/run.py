"""The view of `run`: families, the pairwise grid and, for real files, causes."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from robotsdiff.core.model import UNEXPLAINED
from robotsdiff.core.text import clip, counted, some_of
from robotsdiff.report.document import Block, Cell, Heading, Table, Text, literal
from robotsdiff.report.notices import fault_lines
from robotsdiff.report.views.base import View
from robotsdiff.report.views.sites import site_blocks
from robotsdiff.report.wording import witness_line
from robotsdiff.results import tables
from robotsdiff.results.tables import Tally

_SIGNS = {"opened": "+", "closed": "-", "values": "~", "faults": "!"}
_CAUSES_SHOWN = 8


class SurveyView(View):
    """Parsers side by side."""

    def blocks(self, show_all: bool) -> Iterator[Block]:
        header, summary = self.header, self.summary
        yield from site_blocks(self.site_answers, show_all)
        yield Text(self.headline(), strong=True)
        yield from self._alarm_blocks()
        rows: list[list[Cell]] = [
            [p.spec, p.version, p.runtime, Text(p.note, "warn")] for p in header.parsers
        ]
        yield Table(["parser", "version", "runtime", "note"], rows, has_header=False)
        yield from self._own_blocks(show_all)
        if not (missed := tables.expectation_table(summary)).empty:
            yield Heading(
                "Expectations missed: + too permissive, - too strict, ~ other value, ! fault"
            )
            yield _family_table(missed, ["queries", "split"])
        if not (departures := tables.reference_table(summary)).empty:
            reference = header.specs[header.pairs[0][0]]
            yield Heading(
                f"Real files, against {reference}: + opened, - closed, ~ other value, ! fault"
            )
            yield _family_table(departures, ["split"])
        if len(header.parsers) > 1:
            yield Heading("Queries on which two parsers disagree")
            yield _grid(tables.both_ways(tables.pair_table(summary)), header.specs)
        if header.attributed and self.tallies and (summary.real_files or show_all):
            yield from self._cause_blocks(show_all)
        rows = [
            [header.specs[column], Text(fault, "bad"), count, literal(clip(example, 110), "dim")]
            for column, fault, count, example in fault_lines(summary, self.mask)
        ]
        if rows:
            yield Heading("Faults, which are never counted as verdicts")
            yield Table(["parser", "fault", "queries", "first"], rows, [2], has_header=False)
        yield from self._note_blocks()

    def _cause_blocks(self, show_all: bool) -> Iterator[Block]:
        by_cause = tables.cause_table(self.summary).groupby("cause", sort=False)
        totals = by_cause.agg({"is_own": "max", "queries": "sum"})
        names = list(totals.sort_values(["is_own", "queries"], ascending=False).index)
        total = int(totals["queries"].sum())
        share = totals["queries"].get(UNEXPLAINED, 0) / total
        yield Heading(f"Causes of {counted(total, 'disagreement')} ({share:.1%} unexplained)")
        for name in names if show_all else names[:_CAUSES_SHOWN]:
            cause = self.summary.cause(name)
            section = f" RFC 9309 §{cause.section}" if cause.section else ""
            yield Text(f"{name}: {cause.sentence}{section}")
            rows = [self._cause_cells(tally) for tally in self.tallies if tally.cause == name]
            yield Table(["parser", "files", "queries", "witness", "example"], rows, (), False)
        if not show_all and (rest := names[_CAUSES_SHOWN:]):
            yield Text(f"And {some_of(rest, 4)}: --all shows them.", "dim")

    def _cause_cells(self, tally: Tally) -> list[Cell]:
        example = self.summary.examples.cases(tally.cause, tally.pair)[0]
        witness = next(iter(self.summary.witnesses(tally.cause, tally.pair)), None)
        return [
            tally.parser,
            counted(tally.files, "file"),
            _cell(tally._asdict() | {"faults": tally.faults + tally.mended}),
            literal(witness_line(witness)),
            literal(example if "://" in example else example.rpartition("/")[2], "dim"),
        ]


class RunView(SurveyView):
    """The same, with its tables in JSON too."""

    json_tables = ("families", "real_families", "pairs")


def _cell(counts: Any) -> Text:
    text = " ".join(f"{sign}{counts[name]:,}" for name, sign in _SIGNS.items() if counts[name])
    if not text:
        return Text("n/a" if counts.get("unsupported") and not counts["scored"] else "·", "dim")
    return Text(text, "bad" if counts["opened"] or counts["faults"] else "warn")


def _family_table(table: pd.DataFrame, totals: list[str]) -> Table:
    rows: list[list[Cell]] = [
        [str(family), *part[totals].iloc[0].tolist(), *(_cell(row) for _, row in part.iterrows())]
        for family, part in table.groupby("family", sort=False)
    ]
    if "scored" in table:
        sums = table.groupby("parser", sort=False).sum(numeric_only=True)
        met = [Text(f"{row.met:,}/{row.scored:,}", strong=True) for _, row in sums.iterrows()]
        rows.append([Text("total, met", strong=True), *sums[totals].iloc[0].tolist(), *met])
    columns = ["family", *totals, *table["parser"].unique()]
    return Table(columns, rows, numeric=range(1, len(columns)))


def _grid(pairs: pd.DataFrame, specs: list[str]) -> Table:
    differ = pairs["differ"]
    rows: list[list[Cell]] = [
        [a, *(Text("·", "dim") if a == b else int(differ[a, b]) for b in specs)] for a in specs
    ]
    return Table(["", *specs], rows, numeric=range(1, len(specs) + 1))
