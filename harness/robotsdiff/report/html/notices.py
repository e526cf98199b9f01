"""The sentences around the tables: the verdict, what went wrong, and what was left out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from robotsdiff.core.errors import FINDING
from robotsdiff.core.text import clip, counted, some_of
from robotsdiff.report import wording
from robotsdiff.report.html.masking import Mask
from robotsdiff.report.html.rows import PageRow
from robotsdiff.report.html.sampling import is_notable
from robotsdiff.report.views.common_blocks import alarm_lines
from robotsdiff.results import gate
from robotsdiff.results.summary import Summary

_MOST_LINES = 100
_LONGEST_LINE = 600
_EDITS_NAMED = 20


class Verdict(NamedTuple):
    tone: str
    word: str
    sentence: str


class Fault(NamedTuple):
    column: int
    outcome: str
    queries: int
    example: str


class Edits(NamedTuple):
    kind: str
    queries: int
    cases: str


class Coverage(NamedTuple):
    """How many of the disagreements, or of the changes, have a row."""

    listed: int
    total: int
    # Queries with nothing to remark on, and no row.
    calm_left_out: int


def verdict(summary: Summary) -> Verdict | None:
    """What the gate made of the run. Commands that gate nothing have none."""
    code = gate.exit_code(summary)
    if code not in (0, FINDING):
        return Verdict("bad", "Incomplete", f"Do not approve on this run. Exit code {code}.")
    if code:
        kinds = ", ".join(gate.findings(summary))
        return Verdict("bad", "Needs review", f"The gate fails on: {kinds}. Exit code {code}.")
    if not summary.header.is_gate:
        return None
    if summary.tallies or summary.footer.edits:
        return Verdict("warn", "Passes, with changes", "None of them is in --fail-on. Exit code 0.")
    return Verdict("good", "Passes", "No answer changed. Exit code 0.")


def _bounded(lines: Iterable[str]) -> list[str]:
    listed = list(lines)
    rest = [f"And {len(listed) - _MOST_LINES:,} more."] if len(listed) > _MOST_LINES else []
    return [clip(line, _LONGEST_LINE) for line in listed[:_MOST_LINES]] + rest


def alarms(summary: Summary, mask: Mask) -> list[str]:
    lines = [mask.prose(line) for line in alarm_lines(summary)]
    if summary.header.command == "history" and summary.header.missing:
        specs = some_of((missing.spec for missing in summary.header.missing), 12)
        lines.append(
            f"MISSING: {specs} would not install or load. "
            "Any change of theirs shows under the next release."
        )
    lines += [
        f"UNREADABLE: {mask.name(skipped.source)}: {mask.quotation(skipped.reason)}"
        for skipped in summary.footer.skipped
        if skipped.malformed
    ]
    return _bounded(lines)


def faults(summary: Summary, mask: Mask) -> list[Fault]:
    found = []
    for (column, outcome), count in sorted(summary.faults().items()):
        case, detail = summary.fault_examples.get((column, outcome), ("", ""))
        example = f"{mask.name(case)}: {mask.quotation(detail)}" if case else ""
        found.append(Fault(column, outcome, count, clip(example, 240)))
    return found


def fault_line(summary: Summary, mask: Mask) -> str:
    by_column: Counter[int] = Counter()
    for (column, _), count in sorted(summary.faults().items()):
        by_column[column] += count
    parts = (
        f"{clip(mask.label(summary.header.specs[column]), 100)} on {counted(n, 'query', 'queries')}"
        for column, n in by_column.items()
    )
    return some_of(parts, 3 if summary.header.command == "history" else 6)


def edits(summary: Summary, mask: Mask) -> Iterator[Edits]:
    for kind in gate.EDITS:
        if listed := [edit for edit in summary.footer.edits if edit.edit == kind]:
            names = [clip(mask.name(edit.case), 200) for edit in listed[:_EDITS_NAMED]]
            rest = f" and {len(listed) - len(names):,} more" if len(listed) > len(names) else ""
            yield Edits(kind, sum(edit.queries for edit in listed), ", ".join(names) + rest)


def run_notes(summary: Summary, mask: Mask) -> list[str]:
    """What the run itself skipped, capped or sampled."""
    skipped = tuple(
        structs.replace(each, source=mask.name(each.source), reason=mask.quotation(each.reason))
        for each in summary.footer.skipped
    )
    lines = list(wording.skipped_lines(skipped))
    odd = [
        f"{count:,} {oddity} (such as {mask.name(summary.odd_examples[oddity][0])})"
        for oddity, count in summary.oddities.most_common()
    ]
    lines += [f"Evaluated as they are: {', '.join(odd)}."] if odd else []
    return _bounded([*lines, *map(mask.prose, summary.footer.notes)])


def sources(summary: Summary, mask: Mask) -> str:
    return some_of((clip(mask.name(source), 200) for source in summary.header.sources), 10)


def coverage(summary: Summary, rows: Sequence[PageRow]) -> Coverage:
    """A row stands for every copy of its file, as the counts do."""
    if summary.header.is_comparison:
        changed = [row for row in rows if row.causes]
        total = sum(tally.queries for tally in summary.tallies)
        return Coverage(sum(row.copies + 1 for row in changed), total, 0)
    distinct = {row.identity: row for row in rows}.values()
    notable = sum(row.copies + 1 for row in distinct if row.is_notable)
    total = sum(
        count
        for (_, expected, answers), count in summary.patterns.items()
        if is_notable(answers, expected)
    )
    calm = sum(row.copies + 1 for row in distinct) - notable
    return Coverage(notable, total, summary.queries - total - calm)
