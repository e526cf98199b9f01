"""The rows of the family tables: one query each, with all that shows when it is opened."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from robotsdiff.core.model import (
    DEFAULT_ORIGIN,
    FAULTS,
    SILENT,
    UNEXPLAINED,
    Expectation,
    Query,
    change_between,
)
from robotsdiff.core.text import clip
from robotsdiff.report.html.commands import Command, Commands
from robotsdiff.report.html.excerpts import Body, Excerpt, marked_up
from robotsdiff.report.html.masking import Mask
from robotsdiff.report.html.sampling import Pick, Sampler, is_notable
from robotsdiff.results.summary import NOT_ATTRIBUTED, Summary
from robotsdiff.stores.run_format import Result

# The family of queries that have neither a case's nor a cause's, as in analysis.tables.
REAL_FILES = "real files"
URL_WIDTH = 400
_TEXT_MASKED = 4 * URL_WIDTH


class Cell(NamedTuple):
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


class Place(NamedTuple):
    """Where a query is listed. With causes in two families, it is listed under both."""

    position: int
    family: str
    # In a comparison, each changed pair has a row of its own.
    pair: int | None
    # What directions are measured from: "expectation" or "reference".
    against: str


@dataclass
class PageRow:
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
    cells: list[Cell]
    # For the filters: the column, direction and cause of each cell that the row is listed for.
    marks: list[tuple[int, str, str]]
    # Equal answers have equal numbers; one that says nothing has none.
    camps: list[int | None]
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
    return clip(mask.text(word[:_TEXT_MASKED], source), 200) if word.startswith("[") else word[:200]


def cause_family(summary: Summary, cause: str) -> str:
    known = summary.footer.causes.get(cause)
    other = UNEXPLAINED if summary.header.attributed else NOT_ATTRIBUTED
    return (known and known.family) or other


class RowMaker:
    def __init__(self, summary: Summary, mask: Mask, commands: Commands) -> None:
        self._summary, self._header = summary, summary.header
        self._mask, self._commands = mask, commands

    def rows(self, sampler: Sampler) -> Iterator[PageRow]:
        witnessed = {witness.source for witness in self._summary.footer.witnesses}
        for result in self._summary.run.results():
            ranks: dict[Place, float] = {}
            for pick in sampler.picks(result):
                for place in self._places(result, pick):
                    ranks[place] = min(pick.rank, ranks.get(place, pick.rank))
            if ranks or result.case.id in witnessed:
                self._mask.learn(result.case)
            if ranks:
                body = Body(result.case.body, result.case.source, self._mask)
                for place in sorted(ranks, key=lambda place: place.position):
                    yield self._row(result, body, place, ranks[place])

    def _cause(self, result: Result, pair: int, position: int) -> str:
        """Empty where the pair does not differ."""
        old, new = (result.answers[column][position] for column in self._header.pairs[pair])
        if not change_between(old, new) or not (
            self._header.is_comparison or SILENT.isdisjoint((old, new))
        ):
            return ""
        return result.causes.get(pair, {}).get(position, NOT_ATTRIBUTED)

    def _places(self, result: Result, pick: Pick) -> Iterator[Place]:
        header, case, position = self._header, result.case, pick.position
        own_family = case.family or REAL_FILES
        if not header.is_comparison and not case.real:
            yield Place(position, own_family, None, "expectation")
            return
        pairs = range(len(header.pairs)) if pick.pair is None else [pick.pair]
        causes = {pair: name for pair in pairs if (name := self._cause(result, pair, position))}
        for pair, name in causes.items():
            family = cause_family(self._summary, name)
            if not header.is_comparison:
                yield Place(position, family, None, "reference")
            else:
                yield Place(
                    position, family if header.attributed else own_family, pair, "reference"
                )
        if header.is_comparison:
            if not causes:
                yield Place(position, own_family, pairs[-1], "reference")
        elif not causes or case.queries[position].expected(header.score_by):
            yield Place(position, own_family, None, "expectation")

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
        marks = list(self._marks(cells, place))
        return PageRow(
            rank=rank,
            place=place,
            identity=(case.id, place.position),
            case=clip(mask.case_name(case.id, case.source), 300),
            is_real=case.real,
            copies=len(case.copies),
            query=shown_query(query, case.source, mask),
            is_own=query.own,
            is_notable=bool(marks) if header.is_comparison else is_notable(words, expected),
            reasons=[self._reason(why, case.source) for why in (case.why, query.why) if why],
            cells=cells,
            marks=marks,
            camps=[None if word in SILENT else words.index(word) for word in words],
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
    ) -> Iterator[Cell]:
        header, position, source = self._header, place.position, result.case.source
        pairs = range(len(header.pairs)) if place.pair is None else [place.pair]
        pair_of = {header.pairs[pair][1]: pair for pair in pairs}
        for column in columns:
            answers, pair = result.answers[column], pair_of.get(column)
            word = answers[position]
            cause = "" if pair is None else self._cause(result, pair, position)
            change = None
            if pair is not None and cause:
                change = change_between(result.answers[header.pairs[pair][0]][position], word)
            yield Cell(
                column,
                shown_answer(word, source, self._mask),
                self._direction(word, change, place, expected),
                cause,
                answers.deciding_line(position),
                position in answers.inferred_lines,
                clip(self._mask.quotation(answers.details.get(position, "")[:_TEXT_MASKED]), 300),
            )

    def _direction(self, word: str, change: str | None, place: Place, expected: str | None) -> str:
        if self._header.is_comparison:
            return change or ("lasting" if word in FAULTS else "")
        if word in FAULTS:
            return "fault"
        if place.against == "reference":
            return change or ""
        if expected is None:
            return "differs" if change else ""
        if word in SILENT or word == expected:
            return ""
        return {"allow": "opened", "disallow": "closed"}.get(word, "value")

    def _marks(self, cells: list[Cell], place: Place) -> Iterator[tuple[int, str, str]]:
        if self._header.is_comparison:
            cells = cells[1:]
        for cell in cells:
            direction = cell.direction
            if not self._header.is_comparison and place.against == "reference":
                if cell.cause and cause_family(self._summary, cell.cause) != place.family:
                    continue
                # The heat map counts a fault of the reference among the faults.
                direction = "fault" if direction == "mended" else direction
            if direction or cell.cause:
                yield cell.column, direction, cell.cause
