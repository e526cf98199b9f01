"""What attribution works out about one body without asking a parser."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

from robotsdiff.attribution.rule_diagnosis import Rule, rules_of
from robotsdiff.core.model import Query
from robotsdiff.robots.lines import Line, Reading
from robotsdiff.robots.patterns import NearRules, matches
from robotsdiff.robots.urls import path_of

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
    lengths = sorted({len(pattern) for _, pattern in rules})
    relations = [
        (
            key,
            _blank_words(pattern),
            lengths.index(len(pattern)),
            matches(pattern, path) or 2 * matches(pattern.lower(), path.lower()),
            b"/index.htm" in pattern,
        )
        for key, pattern in rules
    ]
    return (
        _blank_words(url.encode()),
        path.startswith(b"/robots.txt"),
        len(path) > _LONG_URL,
        *relations,
    )


class RuleIndex:
    """Shared by all pairs and agents."""

    def __init__(self, body: bytes, may_sample: bool = False) -> None:
        self.may_sample = may_sample
        self.reading = Reading(body)
        self._near: dict[tuple[int, ...], NearRules] = {}
        self._near_for_agent: dict[str, NearRules] = {}
        self._cores: dict[tuple[int, str], tuple[list[Rule], object]] = {}

    def core(self, query: Query) -> tuple[list[Rule], object]:
        """The agent's rules that are near the query's URL, and their shape."""
        near = self._near_for_agent.get(query.agent)
        if near is None:
            groups = tuple(group.agents[0] for group in self.reading.groups_for(query.agent))
            if groups not in self._near:
                self._near[groups] = NearRules(self.reading.rules_for(query.agent))
            near = self._near_for_agent[query.agent] = self._near[groups]
        key = (id(near), query.url)
        if key not in self._cores:
            path = path_of(query.url)
            rules = rules_of(near.near(path))
            shape = (
                _shape(rules, query.url, path) if self.may_sample and rules else (*rules, query.url)
            )
            self._cores[key] = rules, shape
        return self._cores[key]

    def excerpt(self, agent: str, urls: Iterable[str]) -> Reading:
        """The groups that the agent might be taken to be in, with few rules far from the URLs.

        Every kind of line stays where it stood, so a parser should trip on the same things.
        """
        reading, own = self.reading, agent.lower()
        starts = [group.agents[0] for group in reading.groups] + [len(reading.lines)]
        lines = list(reading.lines[: starts[0]])
        for group, (start, end) in zip(reading.groups, pairwise(starts), strict=True):
            names = (reading.lines[position].agent.lower() for position in group.agents)
            if any("*" in name or name in own or own in name for name in names):
                lines += reading.lines[start:end]
        rules = NearRules([line for line in lines if line.is_rule])
        near = {rule.value for url in urls for rule in rules.near(path_of(url))}
        return Reading.of(list(_thinned(lines, near)))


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
