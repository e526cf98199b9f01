"""The views of `diff`, `check` and `history`: changes, by cause."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product

from robotsdiff.core.model import CHANGES, NOT_RECORDED, Change, ParserInfo
from robotsdiff.core.text import counted, some_of
from robotsdiff.report.document import Block, Cell, Check, Heading, Table, Text, Tone, literal
from robotsdiff.report.notices import edit_lines, extent
from robotsdiff.report.views.base import View
from robotsdiff.report.views.sites import site_blocks
from robotsdiff.report.views.unreached import code_blocks, code_checks, code_lines
from robotsdiff.report.views.whole_changes import whole_change_lines
from robotsdiff.report.watched import watched_line
from robotsdiff.report.wording import CHANGE_TITLES, CHANGE_WORDS, witness_line
from robotsdiff.results.gate import lasting_faults
from robotsdiff.results.tables import Effect
from robotsdiff.stores.run_file import RunFile

# Up to this many entries each get their sentence; more have to fit one screen.
_ENTRIES_WITH_SENTENCES = 6
_ROWS_ON_A_SCREEN = 24
_ROWS_PER_CHANGE = 8
_TONES: dict[Change, Tone] = {"opened": "bad", "closed": "warn", "fault": "bad"}


class ChangeView(View):
    """An old parser against a new one."""

    noun = "change"
    own_verb = "changed"
    _no_change = "no change"

    def __init__(self, run: RunFile) -> None:
        super().__init__(run)
        self.whole_lines = list(whole_change_lines(self.header, self.verdict.whole_changes))
        whole = {change.pair for change in self.verdict.whole_changes}
        self.changed_pairs = sorted(whole | {tally.pair for tally in self.tallies})

    def headline(self) -> str:
        pairs = self.changed_pairs or range(len(self.header.pairs))
        subject = some_of(map(self.pair_label, pairs))
        if self.tallies:
            causes = counted(len({tally.cause for tally in self.tallies}), "cause")
            parts = [
                f"{self._counts(None, swept)}, of {extent(self.summary, swept)}"
                for swept in self._changed_parts(None)
            ]
            return f"{subject}: {'; '.join([*parts, causes] if self.header.attributed else parts)}."
        if self.whole_lines:
            names = dict.fromkeys(change.name for change, _ in self.whole_lines)
            return f"{subject}: changes in {some_of(names)}."
        if self.verdict.gaps:
            return f"{subject}: the comparison is incomplete, so it proves nothing."
        if any(self.summary.count(side == NOT_RECORDED) for side in self.summary.answers):
            where = "where there is an earlier answer"
            rest = "the cases differ" if self.footer.edits else "the baseline lacks newer queries"
            return f"{subject}: {self._no_change} {where}, but {rest}."
        rest = ", but the cases differ from the earlier record" * bool(self.footer.edits)
        return f"{subject}: {self._no_change} in {extent(self.summary)}{rest}."

    def edits_note(self) -> str:
        compared = {edit.is_compared for edit in self.footer.edits if edit.edit != "removed"}
        if True not in compared:
            return "They were not compared."
        which = "them" if compared == {True} else "some of them"
        return f"The recorded release was asked about {which} as they are today."

    def _changed_parts(self, pair: int | None) -> list[bool]:
        """Whether each part that has a change is the sweep."""
        changed = self.summary.changed
        return [swept for swept in (False, True) if any(changed(c, pair, swept) for c in CHANGES)]

    def _counts(self, pair: int | None, swept: bool) -> str:
        """Opened and closed are always both given: they are never netted."""
        counts = {change: self.summary.changed(change, pair, swept) for change in CHANGES}
        shown = [change for change in CHANGES if counts[change] or change in ("opened", "closed")]
        return ", ".join(f"{counts[change]:,} {CHANGE_WORDS[change]}" for change in shown)

    def change_counts(self, pair: int) -> str:
        parts = self._changed_parts(pair)
        return "; ".join("in the sweep " * swept + self._counts(pair, swept) for swept in parts)

    def count_of(self, change: Change) -> str:
        """As in `12, and 3,000 in the sweep`."""
        written, swept = (self.summary.changed(change, None, swept) for swept in (False, True))
        return ", and ".join(
            [f"{written:,}"] * bool(written) + [f"{swept:,} in the sweep"] * bool(swept)
        )

    def _gaps(self) -> Iterator[str]:
        return (f"INCOMPLETE: {gap}." for gap in self.verdict.gaps)

    def blocks(self, show_all: bool) -> Iterator[Block]:
        tone: Tone = "bad" if self.verdict.status else "warn" if self.changed_pairs else "good"
        yield from site_blocks(self.site_answers, show_all)
        yield Text(self.headline(), tone, strong=True)
        yield from self._alarm_blocks()
        yield from (Text(f"{p.spec} {p.note}.", "dim") for p in self.header.parsers if p.note)
        yield from (Text(line, "warn") for _, line in self.whole_lines)
        if self.header.is_gate and not self.verdict.status:
            yield Text(watched_line(self.summary))
        yield from self._findings(show_all)
        if any(effect.toward or effect.away for effect in self.effects):
            legend = "from the expectation or, on real files, from the rfc9309 parser"
            yield Text(f"toward, away: {legend}.", "dim")
        yield from self._own_blocks(show_all)
        if edits := list(edit_lines(self.summary, self.mask, 10_000 if show_all else 3)):
            yield Heading(
                f"Not drift: cases that differ from the earlier record. {self.edits_note()}"
            )
            rows: list[list[Cell]] = [[kind, literal(f"{n} in {ids}")] for kind, n, ids in edits]
            yield Table(["edit", "cases"], rows, has_header=False)
        lines = code_lines(self.header, self.footer, self.pair_label)
        yield from code_blocks(lines, show_all, is_brief=len(self.effects) > _ROWS_PER_CHANGE)
        yield from self._note_blocks()

    def _findings(self, show_all: bool) -> Iterator[Block]:
        if lasting := lasting_faults(self.summary):
            faulted = f"{counted(lasting, 'query', 'queries')} faulted both before and after"
            yield Text(f"{faulted}: no change, but no verdict.", "warn")
        by_parser = len({tally.pair for tally in self.tallies}) > 1
        for change, having in groupby(self.effects, lambda effect: effect.change):
            effects, title = list(having), CHANGE_TITLES[change]
            tone = _TONES.get(change, "plain")
            yield Heading(f"{title} ({self.count_of(change)})", tone)
            is_all = show_all or len(self.effects) <= _ROWS_ON_A_SCREEN
            shown = effects if is_all else effects[:_ROWS_PER_CHANGE]
            rows = [[f"{e.parser}: " * by_parser + e.cause, *self._cells(e)] for e in shown]
            yield self._table(["cause"], rows)
            if rest := [effect.cause for effect in effects[len(shown) :]]:
                yield Text(f"  And {some_of(rest, 12)}: --all shows them.", "warn")
            if show_all or len(self.effects) <= _ENTRIES_WITH_SENTENCES:
                yield from (Text(f"  {self._sentence(effect)}", "dim") for effect in shown)

    def _cells(self, effect: Effect) -> list[Cell]:
        tone: Tone = "bad" if effect.away else "good" if effect.toward else "dim"
        witness = literal(witness_line(self.summary.witness(*effect[:3])))
        written = [effect.files - effect.swept_files, effect.queries - effect.swept_queries]
        swept = [effect.swept_queries] if self.summary.swept_queries else []
        return [*written, *swept, Text(_movement(effect), tone), witness]

    def _table(self, leading: list[str], rows: Sequence[Sequence[Cell]]) -> Table:
        numbers = [f"{self.unit}s", "queries", *["sweep"] * bool(self.summary.swept_queries)]
        numeric = range(len(leading), len(leading) + len(numbers))
        return Table([*leading, *numbers, "moves", "witness"], rows, numeric)

    def _sentence(self, effect: Effect) -> str:
        cause, named = (
            self.summary.cause(effect.cause),
            self.summary.examples.cases(*effect[:3])[:2],
        )
        section = f" RFC 9309 §{cause.section}." if cause.section else ""
        files = effect.files - effect.swept_files or effect.files
        named = named[:files]
        more = f" and {files - len(named):,} more" if files > len(named) else ""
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
        for whole, line in self.whole_lines:
            failure = None if set(whole.kinds).isdisjoint(fail_on) else line
            yield Check(self.header.spec_of(whole.pair), f"{whole.about}: {whole.name}", failure)
        for kind, queries, cases in edit_lines(self.summary, self.mask, 20):
            yield Check("cases", kind, f"{queries} in {cases}" if kind in fail_on else None)
        yield from code_checks(self.header, self.footer)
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
        if self.changed_pairs or self.footer.edits:
            passes = "" if self.verdict.findings else "Nothing here is in --fail-on. "
            advice = "If this is intended, run `robotsdiff accept` and commit the result."
            yield Text(passes + advice)


class HistoryView(ChangeView):
    """Each release against the one before."""

    def headline(self) -> str:
        changed, later = self.changed_pairs, len(self.header.pairs)
        return (
            f"{self.header.parsers[0].name}: {len(changed)} of {counted(later, 'later release')} "
            f"changed behaviour, on {extent(self.summary)}."
        )

    def _findings(self, show_all: bool) -> Iterator[Block]:
        quiet = []
        for pair, (_, column) in enumerate(self.header.pairs):
            if effects := [effect for effect in self.effects if effect.pair == pair]:
                yield Heading(f"{self.pair_label(pair)}: {self.change_counts(pair)}")
                rows = [
                    [Text(e.change, _TONES.get(e.change, "plain")), e.cause, *self._cells(e)]
                    for e in effects
                ]
                yield self._table(["change", "cause"], rows)
            elif pair not in self.changed_pairs:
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
    judged = effect.queries - effect.swept_queries
    parts = (word if n == judged else f"{n:,} {word}" for word, n in moves.items() if n)
    return ", ".join(parts) or "unspecified"
