"""The rules that some parser might give a crawler, beyond those of our own reading.

Parsers differ on which lines start or end a group, and on which names fit a crawler.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from robotsdiff.robots.agents import name_in_file, product_token
from robotsdiff.robots.lines import Group, Line, Reading

_BETWEEN_NAMES = re.compile(r"[,;|]")
_BETWEEN_WORDS = re.compile(r"[\s,;|/*]+")
_SENDABLE_NAME = re.compile(r"[A-Za-z0-9][ -~]{0,99}")
_PLAIN_KEYS = (b"user-agent", b"allow", b"disallow")


class OtherReadings:
    """One file's groups, as any plausible parser might see them."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._lines = reading, reading.lines
        groups = reading.groups
        before = takewhile(lambda line: line.is_rule or not _is_plain(line), self._lines)
        self._ungrouped = [line for line in before if line.is_rule]
        self._names = [
            {name for n in group.agents for name in _names_in(self._lines[n].agent.lower())}
            for group in groups
        ]
        self._all_names = set[str]().union(*self._names)

    def other_names(self) -> Iterator[str]:
        """Crawlers that a line may be meant for, besides its first word: `A bot`, or `A, B`."""
        for line in self._lines:
            if line.key == "user-agent" and line.agent != (first := name_in_file(line.agent)):
                for part in _BETWEEN_NAMES.split(line.agent.partition("(")[0]):
                    name = part.partition("/")[0].strip("* \t\"'")
                    if name != first and _SENDABLE_NAME.fullmatch(name):
                        yield name

    def rules_for(self, agent: str) -> Iterator[Line]:
        """Those of every group that may fit, with the groups that may run on from it."""
        groups, name = self._reading.groups, agent.lower()
        alike = {other for other in self._all_names if other in name or name in other}
        fitting = [n for n, names in enumerate(self._names) if not alike.isdisjoint(names)]
        if not any(self._surely_names(groups[n], name) for n in fitting):
            fitting += [n for n, names in enumerate(self._names) if "*" in names]
        # A last group without rules may be left with those of the group before it.
        fitting += [n - 1 for n in fitting if n and not groups[n].rules]
        # Agents that share a group may come to share their other groups too.
        partners = {partner for n in fitting for partner in self._names[n]}
        fitting += [n for n, names in enumerate(self._names) if not partners.isdisjoint(names)]
        yield from self._ungrouped
        taken = set()
        for number in fitting:
            while number not in taken:
                taken.add(number)
                yield from map(self._lines.__getitem__, groups[number].rules)
                if number + 1 < len(groups) and self._may_join(groups[number], groups[number + 1]):
                    number += 1

    def _may_join(self, group: Group, following: Group) -> bool:
        """A parser that skips the first's rules, or the second's agents, sees one group."""
        return not all(
            any(_is_plain(self._lines[n]) for n in positions)
            for positions in (group.rules, following.agents)
        )

    def _surely_names(self, group: Group, name: str) -> bool:
        """The name is spelt out, and only plain lines lead from it to a rule."""
        if not group.rules or name != product_token(name):
            return False
        before_the_rules = self._lines[group.agents[0] : group.rules[0] + 1][::-1]
        return any(line.agent.lower() == name for line in takewhile(_is_plain, before_the_rules))


def _is_plain(line: Line) -> bool:
    """Whether every parser reads it as a User-agent line or a rule."""
    return line.has_colon and line.name.lower() in _PLAIN_KEYS and bool(line.value)


def _names_in(value: str) -> set[str]:
    """What is left of a User-agent line's value, wherever a parser cuts it."""
    if value == "*":
        return {value}
    words = {product_token(value), value.replace("*", ""), *_BETWEEN_WORDS.split(value)}
    # An empty name is part of every name.
    return (words - {""} or {""}) | ({"*"} if "*" in value else set())
