"""Names the cause of disagreements on one file, treating both parsers as black boxes.

First the rules near each URL are tried alone, in a plain group. If they do not show the
disagreement, the file is repaired one feature at a time until it goes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import tee
from typing import NamedTuple

from robotsdiff.analysis.experiments import (
    Experiment,
    Pair,
    Split,
    together,
    try_queries,
    try_query,
)
from robotsdiff.analysis.group_repairs import GROUP_REPAIRS, Variant
from robotsdiff.analysis.line_repairs import LINE_REPAIRS
from robotsdiff.analysis.patterns import NearRules, matches, path_of
from robotsdiff.analysis.rule_diagnosis import Rule, diagnose_rules, plain_body, rules_of
from robotsdiff.analysis.shrinking import shrink
from robotsdiff.model import DEFAULT_AGENT, FAULTS, UNEXPLAINED, VERDICTS, Query
from robotsdiff.syntax import Reading

_MOST_NEAR_RULES = 12
_SEARCHES_PER_GROUP = 8
_TRIES_PER_SEARCH = 120
_BYTES_THAT_A_LIMIT_MIGHT_CUT = 1000
_WORD = re.compile(rb"%..|(?:(?<![A-Za-z0-9_-])(?=[a-z0-9_-]*[A-Z])()|)[A-Za-z0-9_-]+")


class Disagreement(NamedTuple):
    query: Query
    split: Split


def plain_cause(disagreement: Disagreement) -> str | None:
    """The cause of a fault, or of differing delays or sitemaps, which takes no experiment."""
    query, split = disagreement
    if fault := next((word for word in split[::-1] if word in FAULTS), None):
        return f"parser-{fault}"
    if query.kind != "access":
        return "sitemap-list" if query.kind == "sitemaps" else "crawl-delay-value"
    return None if VERDICTS.issuperset(split) else "parser-error"


class File:
    """A body with what has been worked out about it, shared by all pairs and agents."""

    def __init__(self, body: bytes) -> None:
        self.reading = Reading(body)
        self._near: dict[tuple[int, ...], NearRules] = {}
        self._near_for_agent: dict[str, NearRules] = {}
        self._cores: dict[tuple[int, str], tuple[list[Rule], object]] = {}
        self._repaired: dict[tuple[int, int], tuple[Reading, Iterator[Reading]]] = {}

    def core(self, query: Query) -> tuple[list[Rule], object]:
        """The rules near the query's URL, and their shape."""
        near = self._near_for_agent.get(query.agent)
        if near is None:
            groups = tuple(group.agents[0] for group in self.reading.groups_for(query.agent))
            if groups not in self._near:
                self._near[groups] = NearRules(self.reading.rules_for(query.agent))
            near = self._near_for_agent[query.agent] = self._near[groups]
        key = (id(near), query.url)
        if key not in self._cores:
            rules = rules_of(near.near(path_of(query.url)))
            self._cores[key] = rules, _shape(rules, query.url)
        return self._cores[key]

    def variants(self, step: int, reading: Reading, agent: str) -> Iterator[Variant]:
        if step >= len(LINE_REPAIRS):
            return GROUP_REPAIRS[step - len(LINE_REPAIRS)][1](reading, agent)
        key = (step, id(reading))
        # The reading is kept with its repairs, so that its id is not used again.
        _, made = self._repaired.get(key) or (reading, LINE_REPAIRS[step][1](reading))
        kept, mine = tee(made)
        self._repaired[key] = reading, kept
        return ((repaired, agent) for repaired in mine)


_STEP_CAUSES = [cause for cause, _ in (*LINE_REPAIRS, *GROUP_REPAIRS)]


def _blank_words(text: bytes) -> bytes:
    return _WORD.sub(
        lambda word: word[0] if word[0][0] == 37 else b"w" if word[1] is None else b"W", text
    )


def _shape(rules: Sequence[Rule], url: str) -> object:
    """Rules and URL with their words blanked out, and how they relate."""
    path = path_of(url)
    lengths = sorted({len(pattern) for _, pattern in rules})
    return (
        _blank_words(url.encode()),
        path.startswith(b"/robots.txt"),
        len(path) > 1000,
        *(
            (
                key,
                _blank_words(pattern),
                lengths.index(len(pattern)),
                matches(pattern, path) or 2 * matches(pattern.lower(), path.lower()),
                b"/index.htm" in pattern,
            )
            for key, pattern in rules
        ),
    )


class Diagnoser:
    def __init__(self) -> None:
        # The cause found for rules of one shape, or None if they did not show the split alone.
        self._by_shape: dict[object, str | None] = {}
        self._under_way: set[object] = set()
        self.by_shape_alone = 0

    def diagnose(
        self, pair: Pair, file: File, found: Sequence[Disagreement]
    ) -> Experiment[list[str]]:
        causes = [plain_cause(disagreement) for disagreement in found]
        keys = {}
        for number, (query, split) in enumerate(found):
            if causes[number] is None:
                rules, shape = file.core(query)
                if 0 < len(rules) <= _MOST_NEAR_RULES:
                    keys[number] = (pair.reference, pair.parser, split, shape)
        new = {}
        for number, key in keys.items():
            if key not in self._by_shape and key not in self._under_way:
                self._under_way.add(key)
                new[number] = self._learn(
                    key, pair, file.core(found[number].query)[0], found[number]
                )
        if new:
            yield from together(list(new.values()))
        while not self._under_way.isdisjoint(keys.values()):
            yield []
        for number, key in keys.items():
            causes[number] = self._by_shape[key]
            self.by_shape_alone += number not in new and causes[number] is not None

        by_agent: dict[str, dict[int, Disagreement]] = defaultdict(dict)
        for number, disagreement in enumerate(found):
            if causes[number] is None:
                by_agent[disagreement.query.agent][number] = disagreement
        repairs = [
            _repair(pair, file, 0, file.reading, agent, left) for agent, left in by_agent.items()
        ]
        for named in (yield from together(repairs)):
            for number, cause in named.items():
                causes[number] = cause
        return [cause or UNEXPLAINED for cause in causes]

    def _learn(
        self, key: object, pair: Pair, rules: list[Rule], found: Disagreement
    ) -> Experiment[None]:
        self._by_shape[key] = yield from diagnose_rules(pair, rules, found.query.url, found.split)
        self._under_way.remove(key)


def _kept_by(
    pair: Pair, body: bytes, agent: str, left: dict[int, Disagreement]
) -> Experiment[dict[int, Disagreement]]:
    splits = yield from try_queries(pair, body, [Query(agent, d.query.url) for d in left.values()])
    return {n: d for (n, d), split in zip(left.items(), splits, strict=True) if split == d.split}


def _repair(
    pair: Pair,
    file: File,
    first_step: int,
    reading: Reading,
    agent: str,
    left: dict[int, Disagreement],
) -> Experiment[dict[int, str]]:
    """Follow each disagreement through the repairs, until one that it does not survive."""
    for step in range(first_step, len(_STEP_CAUSES)):
        branches, first_repaired = [], None
        for repaired, repaired_agent in file.variants(step, reading, agent):
            first_repaired = first_repaired or (repaired, repaired_agent)
            if kept := (yield from _kept_by(pair, repaired.body, repaired_agent, left)):
                branches.append(_repair(pair, file, step + 1, repaired, repaired_agent, kept))
                left = {number: d for number, d in left.items() if number not in kept}
            if not left:
                break
        if first_repaired is None:
            continue
        causes = dict.fromkeys(left, _STEP_CAUSES[step])
        if left:
            by_size = yield from _kept_at_full_size(pair, reading, *first_repaired, left)
            causes |= dict.fromkeys(by_size, "file-size")
        for named in (yield from together(branches)):
            causes |= named
        return causes
    return (yield from _search_rules(pair, reading, left))


def _kept_at_full_size(
    pair: Pair, before: Reading, repaired: Reading, agent: str, left: dict[int, Disagreement]
) -> Experiment[dict[int, Disagreement]]:
    """A repair also shortens the file, which may be all that mattered."""
    removed = len(before.body) - len(repaired.body)
    if removed <= 0 or len(before.body) < _BYTES_THAT_A_LIMIT_MIGHT_CUT:
        return {}
    lines, rest = divmod(removed, 200)
    padding = (b" " * 199 + b"\n") * lines + b"\n" * rest
    return (yield from _kept_by(pair, padding + repaired.body, agent, left))


def _search_rules(
    pair: Pair, reading: Reading, left: dict[int, Disagreement]
) -> Experiment[dict[int, str]]:
    """One plain group is left, so the cause is in rules that did not seem to be near the URL."""
    lines = reading.rules_for(DEFAULT_AGENT)
    near = NearRules(lines)
    cores = [rules_of(near.near(path_of(d.query.url)))[:_MOST_NEAR_RULES] for d in left.values()]
    tried = yield from together(
        [
            diagnose_rules(pair, core, d.query.url, d.split)
            for core, d in zip(cores, left.values(), strict=True)
        ]
    )
    causes = {number: cause for number, cause in zip(left, tried, strict=True) if cause}
    unnamed = [
        (n, d, core) for (n, d), core in zip(left.items(), cores, strict=True) if n not in causes
    ]
    for by_size in (
        yield from together(
            [
                _kept_at_full_size(pair, reading, Reading(plain_body(core)), DEFAULT_AGENT, {n: d})
                for n, d, core in unnamed
            ]
        )
    ):
        causes |= dict.fromkeys(by_size, "file-size")
    for _ in range(_SEARCHES_PER_GROUP):
        left = {number: d for number, d in left.items() if number not in causes}
        if not left:
            break
        number, (query, split) = next(iter(left.items()))
        culprits = yield from _fewest_rules(pair, rules_of(lines), query.url, split)
        if len(culprits) > _MOST_NEAR_RULES:
            return causes | dict.fromkeys(left, "many-rules")
        named = yield from together(
            [diagnose_rules(pair, culprits, d.query.url, d.split) for d in left.values()]
        )
        causes |= {number: UNEXPLAINED} | {n: c for n, c in zip(left, named, strict=True) if c}
    return causes


def _fewest_rules(pair: Pair, rules: list[Rule], url: str, split: Split) -> Experiment[list[Rule]]:
    def holds(kept: list[Rule]) -> Experiment[bool]:
        return (yield from try_query(pair, plain_body(kept), Query(DEFAULT_AGENT, url))) == split

    if not (yield from holds(rules)):
        return []
    return (yield from shrink(rules, holds, _TRIES_PER_SEARCH))
