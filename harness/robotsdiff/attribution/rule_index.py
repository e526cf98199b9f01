"""What attribution works out about one body without asking a parser."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from robotsdiff.attribution.skeleton import Skeleton
from robotsdiff.core.model import Query
from robotsdiff.robots.lines import Line, Reading, Rule
from robotsdiff.robots.patterns import NearRules, matches
from robotsdiff.robots.urls import has_plain_form, path_of

_LONG_URL = 1000
_LOWER_WORD = re.compile(rb"(%..)|[a-z0-9_-]+")
_MIXED_WORD = re.compile(rb"(%..)|[A-Zw]{2,}|[A-Z]")


@lru_cache(maxsize=4096)
def _blank_words(text: bytes) -> bytes:
    """`/Shop/cart?id=*` becomes `/W/w?w=*`. Escapes stay."""
    if b"%" in text:
        text = _LOWER_WORD.sub(lambda word: word[1] or b"w", text)
        return _MIXED_WORD.sub(lambda word: word[1] or b"W", text)
    return _MIXED_WORD.sub(b"W", _LOWER_WORD.sub(b"w", text))


def _shape(rules: Sequence[Rule], url: str, path: bytes) -> object:
    """Rules and URL with their words blanked out, and how they relate."""
    lengths, lowered = sorted({len(pattern) for _, pattern in rules}), path.lower()
    relations = [
        b"%d %d %d %d %b"
        % (
            key == "allow",
            lengths.index(len(pattern)),
            matches(pattern, path) or 2 * matches(pattern.lower(), lowered),
            b"/index.htm" in pattern,
            _blank_words(pattern),
        )
        for key, pattern in rules
    ]
    # As text, since a shape is hashed several times and kept for the whole run.
    return (
        # A plain host is one word, however many dots it has.
        _blank_words(path if has_plain_form(url) else url.encode()),
        url.startswith("https:"),
        path.startswith(b"/robots.txt"),
        len(path) > _LONG_URL,
        b"\n".join(relations),
    )


class RuleIndex:
    """Shared by all pairs and agents."""

    def __init__(self, body: bytes | Reading, may_sample: bool = False) -> None:
        self.may_sample = may_sample
        self.reading = body if isinstance(body, Reading) else Reading(body)
        self._near: dict[str, list[int]] = {}
        self._shapes: dict[tuple[tuple[Rule, ...], str], object] = {}
        self._related: dict[str, list[range]] = {}

    @cached_property
    def skeleton(self) -> Skeleton:
        return Skeleton(self.reading)

    @cached_property
    def _rule_at(self) -> dict[int, Rule]:
        lines = enumerate(self.reading.lines)
        return {position: (line.key, line.value) for position, line in lines if line.is_rule}

    @cached_property
    def _positions(self) -> dict[Rule, list[int]]:
        positions: dict[Rule, list[int]] = {}
        for position, rule in self._rule_at.items():
            positions.setdefault(rule, []).append(position)
        return positions

    @cached_property
    def _rules(self) -> NearRules:
        return NearRules([self.reading.lines[first] for first, *_ in self._positions.values()])

    def near(self, url: str) -> list[int]:
        """The positions of the rules, in any group, that some parser might apply to the URL."""
        if url not in self._near:
            rules = self._rules.near(path_of(url))
            self._near[url] = sorted([n for r in rules for n in self._positions[r.key, r.value]])
        return self._near[url]

    def rules_at(self, positions: Iterable[int]) -> tuple[Rule, ...]:
        return tuple(dict.fromkeys(map(self._rule_at.__getitem__, positions)))

    def core(self, query: Query) -> tuple[Rule, ...]:
        """The agent's rules that are near the query's URL."""
        own = {rule for group in self.reading.groups_for(query.agent) for rule in group.rules}
        return self.rules_at(position for position in self.near(query.url) if position in own)

    def shape(self, rules: tuple[Rule, ...], url: str) -> object:
        """Equal for rules and URLs that may share an experiment."""
        if not self.may_sample:
            return rules, url
        if not (shape := self._shapes.get((rules, url))):
            shape = self._shapes[rules, url] = _shape(rules, url, path_of(url))
        return shape

    def related(self, agent: str) -> list[range]:
        """The lines before any group, and of each group that the agent might be taken to be in."""
        if agent not in self._related:
            lines, own = self.reading.lines, agent.lower()
            starts = [group.agents[0] for group in self.reading.groups] + [len(lines)]
            found = self._related[agent] = [range(starts[0])]
            for group, (start, end) in zip(self.reading.groups, pairwise(starts), strict=True):
                names = (lines[position].agent.lower() for position in group.agents)
                if any("*" in name or name in own or own in name for name in names):
                    found.append(range(start, end))
        return self._related[agent]

    def excerpt(self, agent: str, urls: Iterable[str]) -> Reading:
        """The related lines, with few rules far from the URLs.

        Every kind of line stays where it stood, so a parser should trip on the same things.
        """
        lines = self.reading.lines
        near = {lines[position].value for url in urls for position in self.near(url)}
        related = [lines[position] for span in self.related(agent) for position in span]
        return Reading.of(list(_thinned(related, near)))


def _thinned(lines: Sequence[Line], near: set[bytes]) -> Iterable[Line]:
    """Of a stretch without agents and near rules, the first two lines of each kind."""
    seen: list[str] = []
    for line in lines:
        if line.key == "user-agent" or (line.is_rule and (line.value in near or not line.value)):
            seen.clear()
            yield line
        elif seen.count(line.key) < 2:
            seen.append(line.key)
            yield line
