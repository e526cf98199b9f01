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
from robotsdiff.report.html.commands import Command, Commands
from robotsdiff.report.html.excerpts import Body, Excerpt, marked_up
from robotsdiff.report.html.layouts import Layout, Place
from robotsdiff.report.html.sampling import Sampler
from robotsdiff.report.masking import Mask
from robotsdiff.stores.run_format import Result

URL_WIDTH = 400
_TEXT_MASKED = 4 * URL_WIDTH


class ShownAnswer(NamedTuple):
    """One parser's answer."""

    column: int
    word: str
    # How the answer departs from what it is held against. Empty where it does not.
    direction: str
    cause: str
    line: int | None
    is_inferred: bool
    detail: str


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
    query: ShownQuery
    is_own: bool
    is_notable: bool
    reasons: list[str]
    serving: str
    cells: list[ShownAnswer]
    # For the filters: the column, direction and cause of each cell that the row is listed for.
    marks: list[tuple[int, str, str]]
    # Equal answers have equal numbers; one that says nothing has none.
    same_answers: list[int | None]
    expected: str | None
    expectations: list[Expectation]
    judged: str
    excerpt: Excerpt
    command: Command
    number: int = 0

    @property
    def causes(self) -> list[str]:
        return list(dict.fromkeys(cause for _, _, cause in self.marks if cause))


def shown_query(query: Query, source: str, mask: Mask) -> ShownQuery:
    agent, subject = (mask.text(t[:_TEXT_MASKED], source) for t in (query.agent, query.subject))
    short = subject.removeprefix(DEFAULT_ORIGIN * subject.startswith(f"{DEFAULT_ORIGIN}/"))
    return ShownQuery(marked_up(agent), marked_up(subject, URL_WIDTH), marked_up(short, 80))


def shown_answer(word: str, source: str, mask: Mask) -> str:
    """Sitemaps and hosts are the file's own text, and so are masked."""
    is_text = word.startswith(("[", '"'))
    return clip(mask.text(word[:_TEXT_MASKED], source), 200) if is_text else word[:200]


def shown_serving(served: Served | None, mask: Mask) -> str:
    return f"Served: {clip(served.described(not mask.hides), 400)}." if served else ""


class RowMaker:
    """Makes the rows that a sampler picks, in a second pass over the run file."""

    def __init__(self, layout: Layout, mask: Mask, commands: Commands) -> None:
        self._layout, self._summary, self._header = layout, layout.summary, layout.header
        self._mask, self._commands = mask, commands

    def rows(self, sampler: Sampler) -> Iterator[PageRow]:
        witnessed = {witness.source for witness in self._summary.footer.witnesses}
        for result in self._summary.run.results():
            ranks: dict[Place, float] = {}
            for pick in sampler.picks(result):
                for place in self._layout.places(result, pick):
                    ranks[place] = min(pick.rank, ranks.get(place, pick.rank))
            if ranks or result.case.id in witnessed:
                self._mask.learn(result.case)
            if ranks:
                body = Body(result.case.body, result.case.source, self._mask)
                for place in sorted(ranks, key=lambda place: place.position):
                    yield self._row(result, body, place, ranks[place])

    def _row(self, result: Result, body: Body, place: Place, rank: float) -> PageRow:
        header, mask, case = self._header, self._mask, result.case
        query = case.queries[place.position]
        columns = range(len(header.parsers)) if place.pair is None else header.pairs[place.pair]
        words = [result.answers[column][place.position] for column in columns]
        expected = query.expected(header.score_by)
        cells = list(self._cells(result, place, columns, expected))
        deciders: dict[int, list[str]] = {}
        for cell in cells:
            if cell.line:
                deciders.setdefault(cell.line, []).append(mask.label(header.specs[cell.column]))
        marks = [
            (cell.column, direction, cell.cause)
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
            query=shown_query(query, case.source, mask),
            is_own=query.own,
            is_notable=self._layout.is_notable(words, expected, bool(marks)),
            reasons=[self._reason(why, case.source) for why in (case.why, query.why) if why],
            serving=shown_serving(case.served, mask),
            cells=cells,
            marks=marks,
            same_answers=[None if word in SILENT else words.index(word) for word in words],
            expected=expected and shown_answer(expected, case.source, mask),
            expectations=[
                Expectation(
                    each.authority,
                    each.answer and shown_answer(each.answer, case.source, mask),
                    each.section[:20],
                    each.level[:40],
                )
                for each in query.expectations[:3]
            ],
            judged=result.judged.get(place.position, "")[:20],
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
        for column in columns:
            answers, pair = result.answers[column], pair_of.get(column)
            word = answers[position]
            cause = "" if pair is None else self._layout.cause(result, pair, position)
            change = None
            if pair is not None and cause:
                change = change_between(result.answers[header.pairs[pair][0]][position], word)
            yield ShownAnswer(
                column,
                shown_answer(word, source, self._mask),
                self._layout.direction(word, change or "", place, expected),
                cause,
                answers.deciding_line(position),
                position in answers.inferred_lines,
                clip(self._mask.quotation(answers.details.get(position, "")[:_TEXT_MASKED]), 300),
            )
