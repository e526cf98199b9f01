"""The blocks of `run`: families, the pairwise grid and, for real files, causes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from robotsdiff.core.model import UNEXPLAINED
from robotsdiff.core.text import counted, some_of
from robotsdiff.report import wording
from robotsdiff.report.document import Block, Heading, Table, Text
from robotsdiff.report.views.common_blocks import alarms, fault_blocks, own_blocks, remarks
from robotsdiff.results.summary import NOT_ATTRIBUTED, Summary, Tally

if TYPE_CHECKING:
    from pandas import DataFrame

_SIGNS = {"opened": "+", "closed": "-", "values": "~", "faults": "!"}
_CAUSES_SHOWN = 8


def run_blocks(summary: Summary, show_all: bool) -> Iterator[Block]:
    from robotsdiff.results import tables

    header = summary.header
    yield Text(wording.headline(summary), strong=True)
    yield from alarms(summary)
    rows: list[list[Text | str]] = [
        [parser.spec, parser.version, parser.runtime, Text(parser.note, "warn")]
        for parser in header.parsers
    ]
    yield Table(["parser", "version", "runtime", "note"], rows, has_header=False)
    yield from own_blocks(summary, show_all)

    by_expectation = tables.expectation_table(summary)
    if not by_expectation.empty:
        yield Heading("Expectations missed: + too permissive, - too strict, ~ other value, ! fault")
        yield _family_table(by_expectation, ["queries", "split"])
    by_reference = tables.reference_table(summary)
    if not by_reference.empty:
        reference = header.specs[header.pairs[0][0]]
        yield Heading(
            f"Real files, against {reference}: + opened, - closed, ~ other value, ! fault"
        )
        yield _family_table(by_reference, ["split"])
    if len(header.parsers) > 1:
        yield Heading("Queries on which two parsers disagree")
        yield _grid(tables.pair_table(summary), header.specs)
    if summary.real_files or show_all:
        yield from _cause_blocks(summary, show_all)
    yield from fault_blocks(summary)
    yield from remarks(summary)


def _cell(counts: Any) -> Text:
    text = " ".join(f"{sign}{counts[name]:,}" for name, sign in _SIGNS.items() if counts[name])
    if not text:
        is_silent = "unsupported" in counts and counts["unsupported"] and not counts["scored"]
        return Text("n/a" if is_silent else "·", "dim")
    return Text(text, "bad" if counts["opened"] or counts["faults"] else "warn")


def _family_table(table: "DataFrame", totals: list[str]) -> Table:
    specs = list(dict.fromkeys(table["parser"]))
    rows: list[list[Text | str | int]] = []
    for family, part in table.groupby("family", sort=False):
        cells = [_cell(counts) for counts in part.to_dict("records")]
        rows.append([str(family), *(int(part[name].iloc[0]) for name in totals), *cells])
    if "scored" in table:
        sums = table.drop(columns="family").groupby("parser", sort=False).sum().to_dict("records")
        met = [Text(f"{each['met']:,}/{each['scored']:,}", strong=True) for each in sums]
        rows.append(
            [Text("total, met", strong=True), *(int(sums[0][name]) for name in totals), *met]
        )
    columns = ["family", *totals, *specs]
    return Table(columns, rows, numeric=range(1, len(columns)))


def _grid(pairs: "DataFrame", specs: list[str]) -> Table:
    differ = {
        frozenset((row["first"], row["second"])): int(row["differ"])
        for row in pairs.to_dict("records")
    }
    rows: list[list[Text | str | int]] = [
        [first, *(differ.get(frozenset((first, second)), Text("·", "dim")) for second in specs)]
        for first in specs
    ]
    return Table(["", *specs], rows, numeric=range(1, len(specs) + 1))


def _cause_blocks(summary: Summary, show_all: bool) -> Iterator[Block]:
    by_name: dict[str, list[Tally]] = {}
    for tally in summary.tallies:
        if tally.name != NOT_ATTRIBUTED:
            by_name.setdefault(tally.name, []).append(tally)
    if not by_name:
        return
    total = sum(tally.queries for tally in summary.tallies)
    unexplained = sum(tally.queries for tally in by_name.get(UNEXPLAINED, []))
    yield Heading(
        f"Causes of {counted(total, 'disagreement')} ({unexplained / total:.1%} unexplained)"
    )
    names = sorted(
        by_name, key=lambda n: (not by_name[n][0].is_own, -sum(t.queries for t in by_name[n]))
    )
    shown = names if show_all else names[:_CAUSES_SHOWN]
    for name in shown:
        cause = by_name[name][0].cause
        yield Text(
            f"{name}: {cause.sentence}" + (f" RFC 9309 §{cause.section}" if cause.section else "")
        )
        rows: list[list[Text | str | int]] = [
            [
                tally.parser,
                counted(tally.files, "file"),
                _cell(
                    {
                        "opened": tally.count("opened"),
                        "closed": tally.count("closed"),
                        "values": tally.count("value"),
                        "faults": tally.count("fault") + tally.count("mended"),
                    }
                ),
                Text(wording.witness_line(next(iter(tally.witnesses), None)), literal=True),
                Text(
                    tally.examples[0].rpartition("/")[2]
                    if "://" not in tally.examples[0]
                    else tally.examples[0],
                    "dim",
                    literal=True,
                ),
            ]
            for tally in by_name[name]
        ]
        yield Table(["parser", "files", "queries", "witness", "example"], rows, has_header=False)
    if rest := names[len(shown) :]:
        yield Text(f"And {some_of(rest, 4)}: --all shows them.", "dim")
