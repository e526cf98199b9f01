"""The view of `run`: families, the pairwise grid and, for real files, causes."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from robotsdiff.core.model import UNEXPLAINED
from robotsdiff.core.text import clip, counted, some_of
from robotsdiff.report.causes import lead_sentence, seen_in, where
from robotsdiff.report.document import Block, Cell, Heading, Item, Table, Text, literal
from robotsdiff.report.notices import extent, fault_lines
from robotsdiff.report.views.advice import survey_steps
from robotsdiff.report.views.base import View
from robotsdiff.report.views.departures import departures, survey_caveat
from robotsdiff.report.views.opening import Finding, Opening
from robotsdiff.report.views.sites import site_blocks
from robotsdiff.report.wording import parser_label
from robotsdiff.results import tables

_SIGNS = {"opened": "+", "closed": "-", "values": "~", "faults": "!"}
_TOTALS = {"queries": "tests", "split": "disputed"}
_CAUSES_SHOWN = 8


class SurveyView(View):
    """Parsers side by side."""

    def opening(self) -> Opening:
        parsers, summary = self.header.parsers, self.summary
        split = f"{summary.split_queries:,}" if summary.split_queries else "none"
        headline = f"{len(parsers)} parsers disagree on {split} of {extent(summary)}."
        if len(parsers) == 1:
            headline = f"{parser_label(parsers[0])} was given {extent(summary)}."
        steps = survey_steps(self.header, self.tallies[0].pair) if self.tallies else ()
        return Opening(
            Finding(headline), list(departures(summary)), survey_caveat(summary), None, steps
        )

    def blocks(self, show_all: bool) -> Iterator[Block]:
        header, summary = self.header, self.summary
        yield from site_blocks(self.site_answers, show_all)
        opening = self.opening()
        yield from opening.finding_blocks("plain")
        yield from self._alarm_blocks()
        yield from opening.advice_blocks()
        yield Heading("Parsers")
        rows: list[list[Cell]] = [
            [p.spec, p.version, p.runtime, Text(p.note, "warn")] for p in header.parsers
        ]
        yield Table(["parser", "version", "runtime", "note"], rows, has_header=False)
        yield from self._own_blocks(show_all)
        if not (missed := tables.expectation_table(summary)).empty:
            yield Heading(
                "Wrong answers: + fetches what it should not, - blocks what it should not, "
                "~ other value, ! fails"
            )
            yield _family_table(missed, ["queries", "split"])
        if not (on_files := tables.reference_table(summary)).empty:
            reference = header.specs[header.pairs[0][0]]
            yield Heading(
                f"Real files, against {reference}: + fetches what it blocks, - blocks what it "
                "allows, ~ other value, ! fails"
            )
            yield _family_table(on_files, ["split"])
        if len(header.parsers) > 1:
            yield Heading("Tests on which two parsers disagree")
            yield _grid(tables.both_ways(tables.pair_table(summary)), header.specs)
        if header.attributed and self.tallies and (summary.real_files or show_all):
            yield from self._cause_blocks(show_all)
        rows = [
            [header.specs[column], Text(fault, "bad"), count, literal(clip(example, 110), "dim")]
            for column, fault, count, example in fault_lines(summary, self.mask)
        ]
        if rows:
            yield Heading("Errors, crashes and timeouts, which never count as allowed or blocked")
            yield Table(["parser", "failure", "tests", "first"], rows, [2], has_header=False)
        yield from self._note_blocks()

    def cause_totals(self) -> pd.DataFrame:
        """By cause: those on the user's own URLs first, then those on the most tests."""
        by_cause = tables.cause_table(self.summary).groupby("cause", sort=False)
        totals = by_cause.agg({"is_own": "max", "queries": "sum"})
        return totals.sort_values(["is_own", "queries"], ascending=False)

    def _cause_blocks(self, show_all: bool) -> Iterator[Block]:
        totals = self.cause_totals()
        names = list(totals.index)
        total = int(totals["queries"].sum())
        share = totals["queries"].get(UNEXPLAINED, 0) / total
        yield Heading(f"Causes of {counted(total, 'disagreement')} ({share:.1%} unexplained)")
        for name in names if show_all else names[:_CAUSES_SHOWN]:
            yield self._cause_item(name)
        if not show_all and (rest := names[_CAUSES_SHOWN:]):
            yield Text(f"And {some_of(rest, 4)}: --all shows them.", "dim")

    def _cause_item(self, name: str) -> Item:
        """The story of the parser that it touches most, then every parser's counts."""
        summary, tallies = self.summary, [tally for tally in self.tallies if tally.cause == name]
        effect = self.leading_effect(name)
        counts = (
            f"{t.parser} {_cell(t._asdict() | {'faults': t.faults + t.mended}).text} "
            + where(summary, t.files)
            for t in tallies
        )
        section = summary.cause(name).section
        facts = [f"{name}: {', '.join(counts)}.", seen_in(summary, effect, self.mask)]
        facts.append(section and f"See RFC 9309 §{section}.")
        lead = Text(lead_sentence(summary, effect[:3]), has_code=True)
        return Item(lead, Text(" ".join(filter(None, facts)), "dim"))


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
        rows.append([Text("total, right", strong=True), *sums[totals].iloc[0].tolist(), *met])
    columns = ["family", *map(_TOTALS.__getitem__, totals), *table["parser"].unique()]
    return Table(columns, rows, numeric=range(1, len(columns)))


def _grid(pairs: pd.DataFrame, specs: list[str]) -> Table:
    differ = pairs["differ"]
    rows: list[list[Cell]] = [
        [a, *(Text("·", "dim") if a == b else int(differ[a, b]) for b in specs)] for a in specs
    ]
    return Table(["", *specs], rows, numeric=range(1, len(specs) + 1))
