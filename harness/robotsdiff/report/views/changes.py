"""The blocks and JUnit checks of `diff`, `check` and `history`: changes, by cause."""

from collections.abc import Iterator

from robotsdiff.core.model import CHANGES, Change
from robotsdiff.core.text import counted, some_of
from robotsdiff.report import wording
from robotsdiff.report.document import Block, Check, Heading, Table, Text, Tone
from robotsdiff.report.views.common_blocks import alarms, own_blocks, remarks
from robotsdiff.results import gate
from robotsdiff.results.summary import Summary, Tally

# Up to this many entries each get their sentence; more have to fit one screen.
_ENTRIES_WITH_SENTENCES = 6
_ROWS_PER_CHANGE = 14
_TONES: dict[Change, Tone] = {"opened": "bad", "closed": "warn", "fault": "bad"}


def _having(summary: Summary, change: Change, pair: int | None = None) -> list[Tally]:
    found = [t for t in summary.tallies if change in t.effects and pair in (None, t.pair)]
    return sorted(found, key=lambda t: (not t.effects[change].own, -t.effects[change].files))


def change_blocks(summary: Summary, show_all: bool) -> Iterator[Block]:
    tone: Tone = "bad" if gate.exit_code(summary) else "warn" if summary.tallies else "good"
    yield Text(wording.headline(summary), tone, strong=True)
    yield from alarms(summary)
    yield from (Text(f"{p.spec} {p.note}.", "dim") for p in summary.header.parsers if p.note)
    if summary.header.command != "history" and (lasting := gate.lasting_faults(summary)):
        faulted = counted(lasting, "query", "queries")
        yield Text(f"{faulted} faulted both before and after: no change, but no verdict.", "warn")
    yield from own_blocks(summary, show_all)
    if summary.header.command == "history":
        yield from _release_blocks(summary)
    else:
        yield from _cause_blocks(summary, show_all)
    if summary.tallies and summary.header.attributed:
        yield Text("")
        yield Text(
            "toward, away: from the expectation or, on real files, from the rfc9309 parser.", "dim"
        )
    yield from _edit_blocks(summary, show_all)
    yield from remarks(summary)
    if summary.header.command == "check" and (summary.tallies or summary.footer.edits):
        passes = "" if gate.findings(summary) else "Nothing here is in --fail-on. "
        yield Text(f"{passes}If this is intended, run `robotsdiff accept` and commit the result.")


def _effect_cells(tally: Tally, change: Change) -> list[Text | str | int]:
    effect = tally.effects[change]
    moves = Text(
        wording.movement(effect), "bad" if effect.away else "good" if effect.toward else "dim"
    )
    return [
        effect.files,
        effect.queries,
        moves,
        Text(wording.witness_line(effect.witness), literal=True),
    ]


def _cause_blocks(summary: Summary, show_all: bool) -> Iterator[Block]:
    entries = sum(len(tally.effects) for tally in summary.tallies)
    by_parser = len({tally.pair for tally in summary.tallies}) > 1
    unit = "files" if summary.real_files else "cases"
    columns = ["cause", unit, "queries", "moves", "witness"]
    for change in CHANGES:
        if not (tallies := _having(summary, change)):
            continue
        yield Heading(
            f"{wording.CHANGE_TITLES[change]} ({summary.changed(change):,})",
            _TONES.get(change, "plain"),
        )
        shown = tallies if show_all else tallies[:_ROWS_PER_CHANGE]
        rows = [
            [f"{t.parser}: {t.name}" if by_parser else t.name, *_effect_cells(t, change)]
            for t in shown
        ]
        yield Table(columns, rows, numeric=[1, 2])
        if rest := tallies[len(shown) :]:
            yield Text(f"  And {some_of((t.name for t in rest), 4)}: --all shows them.", "warn")
        if show_all or entries <= _ENTRIES_WITH_SENTENCES:
            for tally in shown:
                yield Text(f"  {_sentence(tally, change)}", "dim")


def _sentence(tally: Tally, change: Change) -> str:
    cause, effect = tally.cause, tally.effects[change]
    section = f" RFC 9309 §{cause.section}." if cause.section else ""
    more = effect.files - len(effect.examples[:2])
    where = ", ".join(effect.examples[:2]) + (f" and {more:,} more" if more else "")
    return f"{tally.name}: {cause.sentence}{section} In {where}."


def _release_blocks(summary: Summary) -> Iterator[Block]:
    header, quiet = summary.header, []
    for pair, (_, column) in enumerate(header.pairs):
        rows: list[list[Text | str | int]] = [
            [Text(change, _TONES.get(change, "plain")), tally.name, *_effect_cells(tally, change)]
            for change in CHANGES
            for tally in _having(summary, change, pair)
        ]
        if rows:
            yield Heading(
                f"{wording.pair_label(summary, pair)}: {wording.change_counts(summary, pair)}"
            )
            yield Table(
                [
                    "change",
                    "cause",
                    "files" if summary.real_files else "cases",
                    "queries",
                    "moves",
                    "witness",
                ],
                rows,
                [2, 3],
            )
        else:
            quiet.append(header.parsers[column].version)
    if quiet:
        yield Heading(f"No change in {', '.join(quiet)}")
    if header.missing:
        yield Heading(
            "Would not install or load; any change of theirs shows under the next release", "warn"
        )
        yield Table(
            ["release", "why"], [[m.spec, m.reason] for m in header.missing], has_header=False
        )


def _edit_lines(summary: Summary, shown: int) -> Iterator[tuple[str, str]]:
    for kind in gate.EDITS:
        if edits := [edit for edit in summary.footer.edits if edit.edit == kind]:
            queries = counted(sum(edit.queries for edit in edits), "query", "queries")
            yield kind, f"{queries} in {some_of((edit.case for edit in edits), shown)}"


def _edit_blocks(summary: Summary, show_all: bool) -> Iterator[Block]:
    if rows := [
        [kind, Text(text, literal=True)]
        for kind, text in _edit_lines(summary, 10_000 if show_all else 3)
    ]:
        yield Heading("Not drift: cases that differ from the earlier record, and were not compared")
        yield Table(["edit", "cases"], rows, has_header=False)  # type: ignore[arg-type]


def change_checks(summary: Summary) -> Iterator[Check]:
    """A check for each pair and kind of change, or for each cause where there are any."""
    fail_on = summary.footer.fail_on
    for pair, (_, column) in enumerate(summary.header.pairs):
        suite = summary.header.specs[column]
        for change in CHANGES:
            tallies = _having(summary, change, pair)
            if not tallies:
                yield Check(suite, change)
            for tally in tallies:
                effect = tally.effects[change]
                text = (
                    f"{wording.pair_label(summary, pair)}: "
                    f"{counted(effect.queries, 'query', 'queries')}. "
                    f"{_sentence(tally, change)}\n{wording.witness_line(effect.witness)}"
                )
                yield Check(suite, f"{change}: {tally.name}", text if change in fail_on else None)
    for kind, text in _edit_lines(summary, 20):
        yield Check("cases", kind, text if kind in fail_on else None)
    for spot in gate.blind_spots(summary):
        yield Check("evaluation", spot, error=spot)
    for skipped in summary.footer.skipped:
        if skipped.malformed:
            yield Check("evaluation", skipped.source, error=skipped.reason)
