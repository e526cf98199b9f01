"""The rows of the family tables: one query each, with all that shows when it is opened."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from robotsdiff.core.model import (
    DEFAULT_ORIGIN,
    SILENT,
    Expectation,
    Query,
    change_between,
)
from robotsdiff.core.served import Served
from robotsdiff.core.text import clip
from robotsdiff.report.causes import authorities
from robotsdiff.report.html.commands import Command, Commands
from robotsdiff.report.html.excerpts import Body, Excerpt, marked_up
from robotsdiff.report.html.layouts import Layout, Place
from robotsdiff.report.html.sampling import Sampler
from robotsdiff.report.masking import Mask
from robotsdiff.results.judging import Judge
from robotsdiff.stores.run_format import Result, Way

URL_WIDTH = 400
_TEXT_MASKED = 4 * URL_WIDTH


class ShownAnswer(NamedTuple):
    """One parser's answer."""

    column: int
    word: Markup
    # How the answer departs from what it is held against. Empty where it does not.
    direction: str
    # How it departs from the reference, or from the old answer.
    change: str
    cause: str
    also: str
    # The cause's entry for this parser and direction.
    way: Way | None
    line: int | None
    is_inferred: bool
    detail: str


class Mark(NamedTuple):
    column: int
    direction: str
    cause: str
    change: str


class ShownQuery(NamedTuple):
    agent: Markup
    subject: Markup
    # Without the example origin, which says nothing.
    short: Markup


@dataclass
class PageRow:
    """One query under one family, with all that its row shows."""

    rank: float
    place: Place
    # The case's id and the query's position.
    identity: tuple[str, int]
    case: str
    is_real: bool
    copies: int
    # The first of those, and its place among the affected files.
    copy_names: list[str]
    file: int | None
    query: ShownQuery
    is_own: bool
    is_notable: bool
    reasons: list[str]
    serving: str
    cells: list[ShownAnswer]
    # For the filters: the cells that the row is listed for.
    marks: list[Mark]
    # Equal answers have equal numbers; one that says nothing has none.
    same_answers: list[int | None]
    # The right answer, where that is settled, and who settles it.
    expected: Markup | None
    authority: str
    expectations: list[Expectation]
    # In a comparison: `right` or `wrong`, if either.
    judged: str
    excerpt: Excerpt
    command: Command
    number: int = 0

    @property
    def causes(self) -> list[str]:
        return list(dict.fromkeys(mark.cause for mark in self.marks if mark.cause))


def shown_query(query: Query, source: str, mask: Mask) -> ShownQuery:
    agent, subject = (
        mask.text(t[: mask.longest_text], source) for t in (query.agent, query.subject)
    )
    short = subject.removeprefix(DEFAULT_ORIGIN * subject.startswith(f"{DEFAULT_ORIGIN}/"))
    return ShownQuery(marked_up(agent), marked_up(subject, URL_WIDTH), marked_up(short, 80))


def shown_answers(words: Sequence[str], source: str, mask: Mask) -> list[Markup]:
    """Long ones keep the part in which they differ."""
    masked = [mask.value(word, source) for word in words]
    others = (next((other for other in masked if other != word), "") for word in masked)
    return [marked_up(word, 200, other) for word, other in zip(masked, others, strict=True)]


def shown_serving(served: Served | None, mask: Mask) -> str:
    return f"Served: {clip(served.described(not mask.hides), 400)}." if served else ""


class RowMaker:
    """Makes the rows that a sampler picks, in a second pass over the run file."""

    def __init__(self, layout: Layout, mask: Mask, commands: Commands) -> None:
        self._layout, self._summary, self._header = layout, layout.summary, layout.header
        self._mask, self._commands = mask, commands
        self._judge = Judge(self._header, self._summary.footer.causes)
        self._files = {name: number for number, name in enumerate(self._summary.reach.listed)}

    def rows(self, sampler: Sampler) -> Iterator[PageRow]:
        witnessed = {witness.source for witness in self._summary.footer.witnesses}
        # A mask that hides has to see the witnesses' files too.
        for result in self._summary.run.results(None if self._mask.hides else sampler.cases()):
            ranks: dict[Place, float] = {}
            for pick in sampler.picks(result):
                for place in self._layout.places(result, pick):
                    ranks[place] = min(pick.rank, ranks.get(place, pick.rank))
            if ranks or result.case.id in witnessed:
                self._mask.learn(result.case)
            if ranks:
                body = Body(result.case.body, result.case.source, self._mask, result.case.real)
                for place in sorted(ranks, key=lambda place: place.position):
                    yield self._row(result, body, place, ranks[place])

    def _row(self, result: Result, body: Body, place: Place, rank: float) -> PageRow:
        header, mask, case = self._header, self._mask, result.case
        query = case.queries[place.position]
        columns = range(len(header.parsers)) if place.pair is None else header.pairs[place.pair]
        words = [result.answers[column][place.position] for column in columns]
        expected = query.expected(header.score_by)
        cells = list(self._cells(result, place, columns, expected))
        right = self._judge.right_answer(result, place.pair or 0, place.position)
        ground = self._judge.ground(result, place.pair or 0, place.position)
        deciders: dict[int, list[str]] = {}
        for cell in cells:
            if cell.line:
                deciders.setdefault(cell.line, []).append(
                    mask.label(self._layout.view.labels[cell.column])
                )
        marks = [
            Mark(cell.column, direction, cell.cause, cell.change)
            for cell in cells
            if (direction := self._layout.mark(cell.column, cell.direction, cell.cause, place))
            or (direction is not None and cell.cause)
        ]
        return PageRow(
            rank=rank,
            place=place,
            identity=(case.id, place.position),
            case=clip(mask.case_name(case.id, case.source), 300),
            is_real=case.real,
            copies=len(case.copies),
            copy_names=[clip(mask.case_name(name, name), 200) for name in case.copies[:3]],
            file=self._files.get(case.id),
            query=shown_query(query, case.source, mask),
            is_own=query.own,
            is_notable=self._layout.is_notable(words, expected, any(c.cause for c in cells)),
            reasons=[self._reason(why, case.source) for why in (case.why, query.why) if why],
            serving=shown_serving(case.served, mask),
            cells=cells,
            marks=marks,
            same_answers=[None if word in SILENT else words.index(word) for word in words],
            expected=shown_answers([str(right.answer)], case.source, mask)[0] if right else None,
            authority=authorities([right]) if right else "",
            expectations=[
                Expectation(
                    each.authority,
                    each.answer and clip(mask.value(each.answer, case.source), 200),
                    each.section[:20],
                    each.level[:40],
                )
                for each in query.expectations[:3]
            ],
            judged=ground.judgement if ground else "",
            excerpt=body.excerpt(query, deciders),
            command=self._commands.for_row(case, query, [header.specs[n] for n in columns]),
        )

    def _reason(self, why: str, source: str) -> str:
        return clip(self._mask.remark(why[:_TEXT_MASKED], source), 400)

    def _cells(
        self, result: Result, place: Place, columns: Sequence[int], expected: str | None
    ) -> Iterator[ShownAnswer]:
        header, position, source = self._header, place.position, result.case.source
        pairs = range(len(header.pairs)) if place.pair is None else [place.pair]
        pair_of = {header.pairs[pair][1]: pair for pair in pairs}
        shown = shown_answers([result.answers[c][position] for c in columns], source, self._mask)
        for column, text in zip(columns, shown, strict=True):
            answers, pair = result.answers[column], pair_of.get(column)
            word = answers[position]
            cause = "" if pair is None else self._layout.cause(result, pair, position)
            change, also, way = None, "", None
            if pair is not None and cause:
                change = change_between(result.answers[header.pairs[pair][0]][position], word)
                also = result.also.get(pair, {}).get(position, "")
                way = change and (cause, pair, change)
            yield ShownAnswer(
                column,
                text,
                self._layout.direction(word, change or "", place, expected),
                change or "",
                cause,
                also,
                way,
                answers.deciding_line(position),
                position in answers.inferred_lines,
                clip(self._mask.quotation(answers.details.get(position, "")[:_TEXT_MASKED]), 300),
            )
