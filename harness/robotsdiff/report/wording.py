"""Sentences that every format shares, so that the terminal and the HTML report say the same."""

from collections import Counter
from collections.abc import Iterator

from robotsdiff.core.model import (
    CHANGES,
    DEFAULT_AGENT,
    DEFAULT_ORIGIN,
    Change,
    ParserInfo,
    Query,
    Skipped,
)
from robotsdiff.core.text import clip, counted, some_of, visible
from robotsdiff.results import gate
from robotsdiff.results.summary import Effect, Summary
from robotsdiff.stores.run_format import Witness

CHANGE_TITLES: dict[Change, str] = {
    "opened": "Opened: was disallowed, now allowed",
    "closed": "Closed: was allowed, now disallowed",
    "fault": "New faults",
    "mended": "Faults that ended",
    "value": "Changed delays or sitemaps",
}
_CHANGE_WORDS: dict[Change, str] = {
    "opened": "opened",
    "closed": "closed",
    "fault": "newly faulting",
    "mended": "no longer faulting",
    "value": "with other delays or sitemaps",
}


def parser_label(parser: ParserInfo) -> str:
    return (
        parser.spec
        if parser.spec.endswith(f"=={parser.version}")
        else f"{parser.spec} {parser.version}"
    )


def pair_label(summary: Summary, pair: int) -> str:
    old, new = (summary.header.parsers[column] for column in summary.header.pairs[pair])
    if old.name != new.name:
        return f"{parser_label(old)} → {parser_label(new)}"
    if old.version != new.version:
        return f"{new.name} {old.version} → {new.version}"
    return (
        f"{new.name} {new.version}"
        if summary.header.command == "check"
        else f"{old.spec} → {new.spec}"
    )


def extent(summary: Summary) -> str:
    parts = [counted(summary.written_cases, "case")] if summary.written_cases else []
    if summary.real_files:
        same = summary.real_files - summary.distinct_files
        parts.append(
            counted(summary.real_files, "file")
            + (f" ({summary.distinct_files:,} distinct)" if same else "")
        )
    return f"{counted(summary.queries, 'query', 'queries')} in {' and '.join(parts)}"


def change_counts(summary: Summary, pair: int | None = None) -> str:
    """Opened and closed are always both given: they are never netted."""
    counts = {change: summary.changed(change, pair) for change in CHANGES}
    shown = [change for change in CHANGES if counts[change] or change in ("opened", "closed")]
    return ", ".join(f"{counts[change]:,} {_CHANGE_WORDS[change]}" for change in shown)


def headline(summary: Summary) -> str:
    """The finding in one sentence."""
    header = summary.header
    if not header.is_comparison:
        if len(header.parsers) == 1:
            return f"{parser_label(header.parsers[0])} was asked {extent(summary)}."
        split = f"{summary.split_queries:,}" if summary.split_queries else "none"
        return f"{len(header.parsers)} parsers disagree on {split} of {extent(summary)}."
    changed = {tally.pair for tally in summary.tallies}
    if header.command == "history":
        name, later = header.parsers[0].name, counted(len(header.pairs), "later release")
        return f"{name}: {len(changed)} of {later} changed behaviour, on {extent(summary)}."
    subject = some_of(
        pair_label(summary, pair) for pair in sorted(changed) or range(len(header.pairs))
    )
    if changed:
        causes = counted(len({tally.name for tally in summary.tallies}), "cause")
        return f"{subject}: {change_counts(summary)}, of {extent(summary)}" + (
            f"; {causes}." if header.attributed else "."
        )
    if gate.blind_spots(summary):
        return f"{subject}: the comparison is incomplete, so it proves nothing."
    what = "no drift" if header.command == "check" else "no change"
    if summary.footer.edits:
        return f"{subject}: {what} where there is an earlier answer, but the cases differ."
    return f"{subject}: {what} in {extent(summary)}."


def movement(effect: Effect) -> str:
    """How a change stands to the expectation or, where there is none, to the RFC reference."""
    if effect.toward == effect.queries:
        return "toward"
    if effect.away == effect.queries:
        return "away"
    parts = [
        f"{count:,} {word}"
        for word, count in (("toward", effect.toward), ("away", effect.away))
        if count
    ]
    return ", ".join(parts) or "unspecified"


def short_query(query: Query) -> str:
    is_path = query.url.startswith(f"{DEFAULT_ORIGIN}/")
    subject = clip(query.subject.removeprefix(DEFAULT_ORIGIN * is_path), 70)
    return (
        subject if query.agent in ("", DEFAULT_AGENT) else f"{subject} as {clip(query.agent, 50)}"
    )


def case_line(body: bytes, query: Query, most_lines: int = 6) -> str:
    """A small body and its query on one line."""
    raws = body.splitlines(keepends=True)
    lines = [clip(visible(raw.removesuffix(b"\n")[:400]), 70) for raw in raws]
    if len(lines) > most_lines:
        lines = [*lines[:2], f"… {len(lines) - 3:,} more lines …", lines[-1]]
    return f"{' ⏎ '.join(lines)} → {short_query(query)}"


def witness_line(witness: Witness | None) -> str:
    return case_line(witness.body, witness.query) if witness else "(none reproduced)"


def skipped_lines(skipped: tuple[Skipped, ...], most: int = 6) -> Iterator[str]:
    by_reason: dict[str, Counter[str]] = {}
    for entry in sorted(skipped, key=lambda entry: not entry.malformed):
        by_reason.setdefault(entry.reason, Counter())[entry.source] += entry.count
    for reason, sources in list(by_reason.items())[:most]:
        yield f"Skipped {sources.total():,} ({some_of(sources, 2)}): {reason}"
    if rest := sum(sources.total() for sources in list(by_reason.values())[most:]):
        yield f"Skipped {rest:,} more for other reasons; --format json lists them all."
