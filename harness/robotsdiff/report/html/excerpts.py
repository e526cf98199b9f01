"""The part of a body that bears on one query, with its invisible bytes written out."""

import html
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup, escape

from robotsdiff.core.model import Query
from robotsdiff.core.text import visible
from robotsdiff.report.html.masking import Mask
from robotsdiff.robots.lines import Reading
from robotsdiff.robots.patterns import NearRules, path_of

LINES_SHOWN = 16
LINE_WIDTH = 160
_NEAR_RULES_SHOWN = 4
# Looking for the rules near a URL reads every line.
_MOST_LINES_SEARCHED = 50_000
_BYTES_MASKED = 8 * LINE_WIDTH


class ShownLine(NamedTuple):
    number: int
    text: Markup
    # The parsers whose verdict this line decided.
    deciders: Sequence[str]
    is_near: bool
    # How many lines were left out before this one.
    gap: int


class Excerpt(NamedTuple):
    lines: list[ShownLine]
    lines_after: int
    size: int


def marked_up(text: str, width: int = LINE_WIDTH) -> Markup:
    """HTML for a stranger's text, in which an escape cannot be mistaken for the same letters."""
    if len(text) <= width and text.isprintable():
        return escape(text)
    parts: list[str] = []
    for is_printable, run in groupby(text[: width + 1], str.isprintable):
        shown = visible("".join(run))
        kept = html.escape(shown[:width])
        parts.append(kept if is_printable else f"<i>{kept}</i>")
        width -= len(shown)
        if width < 0:
            parts.append("<i>…</i>")
            break
    return Markup("".join(parts))


class Body:
    """One file, read once for all of its rows."""

    def __init__(self, body: bytes, source: str, mask: Mask) -> None:
        self._body, self._source, self._mask = body, source, mask
        self._raws = body.splitlines(keepends=True)
        self._texts: dict[int, Markup] = {}
        self._near_rules: dict[str, tuple[NearRules, list[int]]] = {}

    def excerpt(self, query: Query, deciders: Mapping[int, Sequence[str]]) -> Excerpt:
        """`deciders` is keyed by line number. Where it is empty, likely lines are marked."""
        deciding = [number for number in deciders if 0 < number <= len(self._raws)]
        near = [] if deciding else self._near(query)
        return self._excerpt(self._numbers_around(deciding or near), deciders, near)

    def outline(self) -> Excerpt:
        """For a witness, in which every line matters. A long one is mostly padding."""
        count, half = len(self._raws), LINES_SHOWN // 4
        ends = [*range(1, half + 1), *range(count - half + 1, count + 1)]
        return self._excerpt(range(1, count + 1) if count <= LINES_SHOWN else ends, {}, [])

    def _excerpt(
        self, numbers: Iterable[int], deciders: Mapping[int, Sequence[str]], near: Sequence[int]
    ) -> Excerpt:
        lines, last = [], 0
        for number in numbers:
            if number not in self._texts:
                self._texts[number] = self._text(self._raws[number - 1])
            text, gap = self._texts[number], number - last - 1
            lines.append(ShownLine(number, text, deciders.get(number, ()), number in near, gap))
            last = number
        return Excerpt(lines, len(self._raws) - last, len(self._body))

    def _text(self, raw: bytes) -> Markup:
        shown = self._mask.line(raw[:_BYTES_MASKED].removesuffix(b"\n"), self._source)
        text = shown.decode("utf-8", "surrogateescape")
        content = text.rstrip(" ")
        if len(raw) > _BYTES_MASKED and len(text) <= LINE_WIDTH:
            return marked_up(text) + Markup("<i>…</i>")
        if content == text or len(text) > LINE_WIDTH:
            return marked_up(text)
        return marked_up(content) + Markup("<i>%s</i>") % ("·" * (len(text) - len(content)))

    def _numbers_around(self, marked: Sequence[int]) -> Sequence[int]:
        count = len(self._raws)
        if count <= LINES_SHOWN or not marked:
            return range(1, min(count, LINES_SHOWN) + 1)
        wanted = dict.fromkeys([*marked, *self._agents_above(marked)])
        wanted |= dict.fromkeys(number + step for step in (-1, 1) for number in list(wanted))
        return sorted([number for number in wanted if 0 < number <= count][:LINES_SHOWN])

    def _agents_above(self, numbers: Sequence[int]) -> Iterator[int]:
        for number in numbers:
            if place := bisect_right(self._agent_numbers, number):
                yield self._agent_numbers[place - 1]

    @cached_property
    def _agent_numbers(self) -> list[int]:
        return [n for n, raw in enumerate(self._raws, 1) if b"agent" in raw[:16].lower()]

    @cached_property
    def _reading(self) -> Reading:
        return Reading(self._body)

    def _near(self, query: Query) -> list[int]:
        """The lines that some parser might apply, the longest rules first."""
        if len(self._raws) > _MOST_LINES_SEARCHED:
            return []
        lines = self._reading.lines
        if query.kind != "access":
            key = query.kind.removesuffix("s")
            return [n for n, line in enumerate(lines, 1) if line.key == key][:_NEAR_RULES_SHOWN]
        rules, positions = self._rules_for(query.agent)
        near = set(rules.near(path_of(query.url)))
        found = [n for n in positions if lines[n] in near] if near else []
        found.sort(key=lambda position: -len(lines[position].value))
        return [position + 1 for position in found[:_NEAR_RULES_SHOWN]]

    def _rules_for(self, agent: str) -> tuple[NearRules, list[int]]:
        if agent not in self._near_rules:
            reading = self._reading
            groups = reading.groups_for(agent) or reading.groups
            positions = list(dict.fromkeys(n for group in groups for n in group.rules))
            self._near_rules[agent] = NearRules([reading.lines[n] for n in positions]), positions
        return self._near_rules[agent]
