"""Puts the page together, and keeps it within its size."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from markupsafe import Markup

from robotsdiff.core.model import CHANGES, DEFAULT_AGENT
from robotsdiff.core.text import clip
from robotsdiff.report import wording
from robotsdiff.report.html import grids, notices, vocabulary
from robotsdiff.report.html.commands import Commands
from robotsdiff.report.html.entries import Entry, entries
from robotsdiff.report.html.excerpts import LINE_WIDTH, LINES_SHOWN
from robotsdiff.report.html.masking import Mask
from robotsdiff.report.html.rows import URL_WIDTH, PageRow, RowMaker
from robotsdiff.report.html.sampling import Sampler, own_findings
from robotsdiff.report.html.templating import asset, content_security_policy, environment
from robotsdiff.results.summary import NOT_ATTRIBUTED, Summary

PAGE_BYTES = 5_000_000
# For the parts that are not rows or causes. Where they take more, the rest is cut to fit.
_FRAME_BYTES = 600_000
_ENTRIES_SHARE = 0.35
_OWN_ROWS_ON_TOP = 10
_DIRECTION_ORDER: dict[str, int] = {name: number for number, name in enumerate(CHANGES)}

Item = TypeVar("Item")


class Family(NamedTuple):
    name: str
    rows: list[Markup]


def _fitting(
    items: Iterable[Item], render: Callable[[Item], Markup], room: float
) -> list[tuple[Item, Markup]]:
    """The items, in the order given, until the room is used up."""
    kept = []
    for item in items:
        html = render(item)
        room -= len(html.encode())
        if room < 0:
            break
        kept.append((item, html))
    return kept


def _reading_order(row: PageRow) -> tuple[bool, bool, int]:
    ranks = (_DIRECTION_ORDER.get(direction, len(CHANGES)) for _, direction, _ in row.marks)
    return not row.is_notable, not row.is_own, min(ranks, default=len(CHANGES))


def _by_need(rows: Sequence[PageRow]) -> list[PageRow]:
    """One row of each cause and one of the user's own come before any second row."""
    by_rank = sorted(rows, key=lambda row: (row.rank, not row.is_own))
    firsts: dict[str | None, PageRow] = {}
    for row in by_rank:
        for need in (*row.causes, *([None] if row.is_own else [])):
            firsts.setdefault(need, row)
    return list({row.number: row for row in (*firsts.values(), *by_rank)}.values())


class Page:
    def __init__(self, summary: Summary, mask: Mask) -> None:
        self._summary, self._mask = summary, mask
        sampler, commands = Sampler(summary), Commands(summary.header, mask)
        self._rows = sorted(RowMaker(summary, mask, commands).rows(sampler), key=_reading_order)
        for number, row in enumerate(self._rows, 1):
            row.number = number
        self._entries = list(entries(summary, sampler, mask, commands))
        self._jinja = environment()
        self._jinja.globals.update(self._shared_values())

    def html(self) -> str:
        room = PAGE_BYTES - _FRAME_BYTES
        while len((page := self._render(room)).encode()) >= PAGE_BYTES and room:
            room //= 2
        return page

    def _shared_values(self) -> dict[str, Any]:
        summary, mask, header = self._summary, self._mask, self._summary.header
        is_comparison = header.is_comparison
        return {
            "summary": summary,
            "header": header,
            "footer": summary.footer,
            "mask": mask,
            "wording": wording,
            "is_comparison": is_comparison,
            "specs": [clip(mask.label(spec), 100) for spec in header.specs],
            "pair_labels": [
                clip(mask.label(wording.pair_label(summary, pair)), 200)
                for pair in range(len(header.pairs))
            ],
            "directions": {
                "expectation": vocabulary.IN_A_RUN,
                "reference": vocabulary.IN_A_COMPARISON
                if is_comparison
                else vocabulary.ON_REAL_FILES,
            },
            "topics": vocabulary.FAMILY_TOPICS,
            "level": grids.level,
            "shows_expected": any(row.expected or row.judged for row in self._rows),
            "CHANGES": CHANGES,
            "DEFAULT_AGENT": DEFAULT_AGENT,
            "NOT_ATTRIBUTED": NOT_ATTRIBUTED,
        }

    def _macro(self, template: str, name: str) -> Callable[[Any], Markup]:
        macro: Callable[[Any], Markup] = getattr(self._jinja.get_template(template).module, name)
        return macro

    def _fitting_entries(self, room: float) -> list[tuple[Entry, Markup]]:
        by_need = sorted(enumerate(self._entries), key=lambda numbered: numbered[1].rank)
        render = self._macro("causes.html", "entry")
        kept = _fitting(by_need, lambda numbered: render(numbered[1]), room)
        return [(entry, html) for (_, entry), html in sorted(kept, key=lambda each: each[0][0])]

    def _render(self, room: int) -> str:
        summary, mask = self._summary, self._mask
        kept_entries = self._fitting_entries(room * _ENTRIES_SHARE)
        room -= sum(len(html.encode()) for _, html in kept_entries)
        kept_rows = _fitting(_by_need(self._rows), self._macro("rows.html", "row"), room)
        kept_rows.sort(key=lambda each: each[0].number)
        rows = [row for row, _ in kept_rows]
        by_family: dict[str, list[Markup]] = {}
        for row, html in kept_rows:
            by_family.setdefault(row.place.family, []).append(html)
        style, script = asset("report.css"), asset("report.js")
        return self._jinja.get_template("report.html").render(
            style=style,
            script=script,
            policy=Markup(content_security_policy(style, script)),
            headline=clip(mask.label(wording.headline(summary)), 600),
            verdict=notices.verdict(summary),
            alarms=notices.alarms(summary, mask),
            faults=notices.faults(summary, mask),
            fault_line=notices.fault_line(summary, mask),
            edits=list(notices.edits(summary, mask)),
            notes=notices.run_notes(summary, mask),
            sources=notices.sources(summary, mask),
            own_findings=own_findings(summary),
            own_rows=[row for row in rows if row.is_own and row.is_notable][:_OWN_ROWS_ON_TOP],
            entries=kept_entries,
            entries_left_out=len(self._entries) - len(kept_entries),
            heat_maps=grids.heat_maps(summary),
            grid=grids.pair_grid(summary),
            families=[Family(name, by_family[name]) for name in grids.in_family_order(by_family)],
            rows=rows,
            coverage=notices.coverage(summary, rows),
            row_directions={direction for row in rows for _, direction, _ in row.marks},
            row_causes=sorted({cause for row in rows for cause in row.causes}),
            caps={
                "lines": LINES_SHOWN,
                "line": LINE_WIDTH,
                "url": URL_WIDTH,
                "columns": grids.MOST_COLUMNS,
            },
        )
