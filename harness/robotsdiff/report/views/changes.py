"""The views of `diff`, `check` and `history`: changes, by cause."""

from collections.abc import Iterator
from itertools import groupby, product

from robotsdiff.core.model import CHANGES, Change, ParserInfo
from robotsdiff.core.text import counted, some_of
from robotsdiff.report.document import Block, Cell, Check, Heading, Table, Text, Tone, literal
from robotsdiff.report.notices import edit_lines, extent
from robotsdiff.report.views.base import View
from robotsdiff.report.wording import CHANGE_TITLES, CHANGE_WORDS, witness_line
from robotsdiff.results.gate import lasting_faults
from robotsdiff.results.tables import Effect

# Up to this many entries each get their sentence; more have to fit one screen.
_ENTRIES_WITH_SENTENCES = 6
_ROWS_PER_CHANGE = 14
_TONES: dict[Change, Tone] = {"opened": "bad", "closed": "warn", "fault": "bad"}


class ChangeView(View):
    """An old parser against a new one."""

    noun = "change"
    own_verb = "changed"
    _no_change = "no change"

    def headline(self) -> str:
        changed = sorted({tally.pair for tally in self.tallies})
        subject = some_of(map(self.pair_label, changed or range(len(self.header.pairs))))
        if changed:
            causes = counted(len({tally.cause for tally in self.tallies}), "cause")
            ending = f"; {causes}." if self.header.attributed else "."
            return f"{subject}: {self.change_counts()}, of {extent(self.summary)}{ending}"
        if self.verdict.gaps:
            return f"{subject}: the comparison is incomplete, so it proves nothing."
        if self.footer.edits:
            where = "where there is an earlier answer, but the cases differ"
            return f"{subject}: {self._no_change} {where}."
        return f"{subject}: {self._no_change} in {extent(self.summary)}."

    def change_counts(self, pair: int | None = None) -> str:
        """Opened and closed are always both given: they are never netted."""
        counts = {change: self.summary.changed(change, pair) for change in CHANGES}
        shown = [change for change in CHANGES if counts[change] or change in ("opened", "closed")]
        return ", ".join(f"{counts[change]:,} {CHANGE_WORDS[change]}" for change in shown)

    def _gaps(self) -> Iterator[str]:
        return (f"INCOMPLETE: {gap}." for gap in self.verdict.gaps)

    def blocks(self, show_all: bool) -> Iterator[Block]:
        tone: Tone = "bad" if self.verdict.status else "warn" if self.tallies else "good"
        yield Text(self.headline(), tone, strong=True)
        yield from self._alarm_blocks()
        yield from (Text(f"{p.spec} {p.note}.", "dim") for p in self.header.parsers if p.note)
        yield from self._findings(show_all)
        if self.tallies and self.header.attributed:
            yield Text("")
            legend = "from the expectation or, on real files, from the rfc9309 parser"
            yield Text(f"toward, away: {legend}.", "dim")
        if edits := list(edit_lines(self.summary, self.mask, 10_000 if show_all else 3)):
            yield Heading(
                "Not drift: cases that differ from the earlier record, and were not compared"
            )
            rows: list[list[Cell]] = [[kind, literal(f"{n} in {ids}")] for kind, n, ids in edits]
            yield Table(["edit", "cases"], rows, has_header=False)
        yield from self._note_blocks()

    def _findings(self, show_all: bool) -> Iterator[Block]:
        if lasting := lasting_faults(self.summary):
            faulted = f"{counted(lasting, 'query', 'queries')} faulted both before and after"
            yield Text(f"{faulted}: no change, but no verdict.", "warn")
        yield from self._own_blocks(show_all)
        by_parser = len({tally.pair for tally in self.tallies}) > 1
        for change, having in groupby(self.effects, lambda effect: effect.change):
            effects, title = list(having), CHANGE_TITLES[change]
            tone = _TONES.get(change, "plain")
            yield Heading(f"{title} ({self.summary.changed(change):,})", tone)
            shown = effects if show_all else effects[:_ROWS_PER_CHANGE]
            rows = [[f"{e.parser}: " * by_parser + e.cause, *self._cells(e)] for e in shown]
            yield Table(["cause", f"{self.unit}s", "queries", "moves", "witness"], rows, [1, 2])
            if rest := [effect.cause for effect in effects[len(shown) :]]:
                yield Text(f"  And {some_of(rest, 4)}: --all shows them.", "warn")
            if show_all or len(self.effects) <= _ENTRIES_WITH_SENTENCES:
                yield from (Text(f"  {self._sentence(effect)}", "dim") for effect in shown)

    def _cells(self, effect: Effect) -> list[Cell]:
        tone: Tone = "bad" if effect.away else "good" if effect.toward else "dim"
        witness = literal(witness_line(self.summary.witness(*effect[:3])))
        return [effect.files, effect.queries, Text(_movement(effect), tone), witness]

    def _sentence(self, effect: Effect) -> str:
        cause, named = (
            self.summary.cause(effect.cause),
            self.summary.examples.cases(*effect[:3])[:2],
        )
        section = f" RFC 9309 §{cause.section}." if cause.section else ""
        more = f" and {effect.files - len(named):,} more" if effect.files > len(named) else ""
        return f"{effect.cause}: {cause.sentence}{section} In {', '.join(named)}{more}."

    def checks(self) -> Iterator[Check]:
        """A check for each pair and kind of change, or for each cause where there are any."""
        fail_on = self.footer.fail_on
        for pair, change in product(range(len(self.header.pairs)), CHANGES):
            suite = self.header.spec_of(pair)
            effects = [e for e in self.effects if (e.pair, e.change) == (pair, change)]
            if not effects:
                yield Check(suite, change)
            for effect in effects:
                text = (
                    f"{self.pair_label(pair)}: {counted(effect.queries, 'query', 'queries')}. "
                    f"{self._sentence(effect)}\n{witness_line(self.summary.witness(*effect[:3]))}"
                )
                yield Check(suite, f"{change}: {effect.cause}", text if change in fail_on else None)
        for kind, queries, cases in edit_lines(self.summary, self.mask, 20):
            yield Check("cases", kind, f"{queries} in {cases}" if kind in fail_on else None)
        yield from (Check("evaluation", gap, error=gap) for gap in self.verdict.gaps)
        for skipped in self.footer.skipped:
            if skipped.malformed:
                yield Check("evaluation", skipped.source, error=skipped.reason)


class CheckView(ChangeView):
    """Today's parsers against their baselines."""

    _no_change = "no drift"

    def _same_version_label(self, old: ParserInfo, new: ParserInfo) -> str:
        return f"{new.name} {new.version}"

    def blocks(self, show_all: bool) -> Iterator[Block]:
        yield from super().blocks(show_all)
        if self.tallies or self.footer.edits:
            passes = "" if self.verdict.findings else "Nothing here is in --fail-on. "
            advice = "If this is intended, run `robotsdiff accept` and commit the result."
            yield Text(passes + advice)


class HistoryView(ChangeView):
    """Each release against the one before."""

    def headline(self) -> str:
        changed, later = {tally.pair for tally in self.tallies}, len(self.header.pairs)
        return (
            f"{self.header.parsers[0].name}: {len(changed)} of {counted(later, 'later release')} "
            f"changed behaviour, on {extent(self.summary)}."
        )

    def _findings(self, show_all: bool) -> Iterator[Block]:
        yield from self._own_blocks(show_all)
        quiet, columns = [], ["change", "cause", f"{self.unit}s", "queries", "moves", "witness"]
        for pair, (_, column) in enumerate(self.header.pairs):
            if effects := [effect for effect in self.effects if effect.pair == pair]:
                yield Heading(f"{self.pair_label(pair)}: {self.change_counts(pair)}")
                rows = [
                    [Text(e.change, _TONES.get(e.change, "plain")), e.cause, *self._cells(e)]
                    for e in effects
                ]
                yield Table(columns, rows, numeric=[2, 3])
            else:
                quiet.append(self.header.parsers[column].version)
        if quiet:
            yield Heading(f"No change in {', '.join(quiet)}")
        if missing := [[release.spec, release.reason] for release in self.header.missing]:
            title = "Would not install or load; any change of theirs shows under the next release"
            yield Heading(title, "warn")
            yield Table(["release", "why"], missing, has_header=False)


def _movement(effect: Effect) -> str:
    """How a change stands to the expectation or, where there is none, to the RFC reference."""
    moves = {"toward": effect.toward, "away": effect.away}
    parts = (word if n == effect.queries else f"{n:,} {word}" for word, n in moves.items() if n)
    return ", ".join(parts) or "unspecified"
