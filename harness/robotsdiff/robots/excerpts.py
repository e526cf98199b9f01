"""Which lines of a file bear on one query. Positions count from 0."""

import re
from collections import Counter
from collections.abc import Collection

from robotsdiff.core.model import Query
from robotsdiff.core.questions import VALUE_KINDS, takes_agent
from robotsdiff.robots.lines import Reading
from robotsdiff.robots.patterns import NearRules
from robotsdiff.robots.urls import path_of

_LIKELY_LINES = 4
_NUMBER = re.compile(rb"\d+")


class Excerpter:
    """One file, read once for all of its queries."""

    def __init__(self, body: bytes) -> None:
        self.reading = Reading(body)
        self._near_rules: dict[str, tuple[NearRules, list[int]]] = {}

    def with_agents(self, query: Query, marked: Collection[int]) -> list[int]:
        """The marked lines, then the User-agent lines of their groups and of the query's own."""
        reading, ranked, names = self.reading, sorted(marked), (query.agent.lower(), "*")
        groups = [group for group in reading.groups if not set(marked).isdisjoint(group.rules)]
        for group in groups + reading.groups_for(query.agent)[:2] * takes_agent(query.kind):
            ours = [n for n in group.agents if reading.lines[n].agent.lower().startswith(names)]
            ranked += (ours or group.agents)[:2]
        return ranked

    def likely(self, query: Query) -> list[int]:
        """The lines that some parser might apply, the longest rules first."""
        lines = self.reading.lines
        if kind := VALUE_KINDS.get(query.kind):
            return [n for n, line in enumerate(lines) if line.record == kind.record][:_LIKELY_LINES]
        if query.agent not in self._near_rules:
            groups = self.reading.groups_for(query.agent) or self.reading.groups
            positions = list(dict.fromkeys(n for group in groups for n in group.rules))
            self._near_rules[query.agent] = NearRules([lines[n] for n in positions]), positions
        rules, positions = self._near_rules[query.agent]
        near = set(rules.near(path_of(query.url)))
        found = [n for n in positions if lines[n] in near] if near else []
        return sorted(found, key=lambda position: -len(lines[position].value))[:_LIKELY_LINES]

    def telling(self, query: Query, most: int) -> list[int]:
        """For a shrunk file, in which all that is long is padding: the lines unlike the rest."""
        lines = self.reading.lines
        if len(lines) <= most:
            return list(range(len(lines)))
        shapes = [_NUMBER.sub(b"0", line.raw[:40]) for line in lines]
        counts = Counter(shapes)
        odd = [n for n, shape in enumerate(shapes) if counts[shape] <= 2]
        ranked = [*self.with_agents(query, self.likely(query)), *odd[:most], 0, 1, len(lines) - 1]
        return sorted(list(dict.fromkeys(ranked))[:most])
