"""Blocks that every view of a run has: what is missing, what failed, and what was left out."""

from collections.abc import Iterator

from robotsdiff.core.model import FAULTS
from robotsdiff.core.text import clip, counted, some_of
from robotsdiff.report import wording
from robotsdiff.report.document import Block, Heading, Table, Text, Tone
from robotsdiff.results import gate
from robotsdiff.results.summary import Summary

_OWN_ROWS_SHOWN = 10


def answer_cell(answer: str) -> Text:
    tone: Tone = "good" if answer == "allow" else "bad" if answer in FAULTS else "plain"
    return Text(clip(answer, 60), tone, literal=answer.startswith("["))


def alarm_lines(summary: Summary) -> Iterator[str]:
    if summary.header.is_gate:
        yield from (f"INCOMPLETE: {spot}." for spot in gate.blind_spots(summary))
    elif summary.header.command != "history":
        for missing in summary.header.missing:
            yield f"MISSING: {missing.spec} did not run: {missing.reason}. {missing.fix}"
    yield from (f"WARNING: {warning}" for warning in summary.footer.warnings)


def alarms(summary: Summary) -> Iterator[Block]:
    return (Text(line, "bad", strong=True) for line in alarm_lines(summary))


def own_blocks(summary: Summary, show_all: bool) -> Iterator[Block]:
    if not summary.own_queries or len(summary.header.parsers) < 2:
        return
    verb = "changed" if summary.header.is_comparison else "split the parsers"
    asked = counted(summary.own_queries, "query", "queries")
    yield Heading(f"Your agents and URLs: {summary.own_splits:,} of {asked} {verb}")
    shown = summary.own_rows if show_all else summary.own_rows[:_OWN_ROWS_SHOWN]
    rows = [
        [
            Text(source, literal=True),
            Text(wording.short_query(query), literal=True),
            *map(answer_cell, answers),
        ]
        for source, query, answers in shown
    ]
    if rows:
        yield Table(["file", "query", *summary.header.specs], rows)
    if len(shown) < len(summary.own_rows) or len(shown) >= _OWN_ROWS_SHOWN:
        yield Text(f"These are the first {len(shown)}; --format csv has every row.", "dim")


def fault_blocks(summary: Summary) -> Iterator[Block]:
    rows: list[list[Text | str | int]] = []
    for (column, fault), count in sorted(summary.faults().items()):
        case, detail = summary.fault_examples.get((column, fault), ("", ""))
        example = Text(clip(f"{case}: {detail}", 110), "dim", literal=True)
        rows.append([summary.header.specs[column], Text(fault, "bad"), count, example])
    if rows:
        yield Heading("Faults, which are never counted as verdicts")
        yield Table(["parser", "fault", "queries", "first"], rows, numeric=[2], has_header=False)


def remarks(summary: Summary) -> Iterator[Block]:
    odd = [
        f"{count:,} {oddity} ({some_of(summary.odd_examples[oddity][:1])})"
        for oddity, count in summary.oddities.most_common()
    ]
    found = [Text(line, "warn") for line in wording.skipped_lines(summary.footer.skipped)]
    found += [Text(f"Evaluated as they are: {', '.join(odd)}.", "dim")] if odd else []
    found += [Text(note, "dim") for note in summary.footer.notes]
    if found:
        yield Heading("Notes")
        yield from found
