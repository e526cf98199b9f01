"""Why two parsers differ on a whole file: it is repaired, step by step, until they do not."""

from collections.abc import Iterator
from typing import NamedTuple

from robotsdiff.attribution.experiments import (
    Experiment,
    Pair,
    Split,
    together,
    try_queries,
    try_query,
)
from robotsdiff.attribution.repairs.groups import GROUP_REPAIRS, Variant
from robotsdiff.attribution.repairs.lines import LINE_REPAIRS
from robotsdiff.attribution.rule_diagnosis import (
    MOST_RULES,
    Rule,
    diagnose_rules,
    plain_body,
    rules_of,
)
from robotsdiff.attribution.shrinking import shrink
from robotsdiff.core.model import DEFAULT_AGENT, UNEXPLAINED, Query
from robotsdiff.robots.lines import Reading
from robotsdiff.robots.patterns import NearRules
from robotsdiff.robots.urls import path_of

_SEARCHES_PER_GROUP = 8
_TRIES_PER_SEARCH = 120
_BYTES_THAT_A_LIMIT_MIGHT_CUT = 1000
_STEP_CAUSES = [cause for cause, _ in (*LINE_REPAIRS, *GROUP_REPAIRS)]
_STEPS_OF_SPELLING = _STEP_CAUSES.index("record-between-agents")


class Disagreement(NamedTuple):
    """A query, and the two answers that it got."""

    query: Query
    split: Split


# One agent's disagreements, under any numbers.
Numbered = dict[int, Disagreement]


def _variants(step: int, reading: Reading, agent: str) -> Iterator[Variant]:
    if step < len(LINE_REPAIRS):
        return ((repaired, agent) for repaired in LINE_REPAIRS[step][1](reading))
    return GROUP_REPAIRS[step - len(LINE_REPAIRS)][1](reading, agent)


def kept_by(pair: Pair, body: bytes, agent: str, left: Numbered) -> Experiment[Numbered]:
    """The disagreements that this body shows too."""
    splits = yield from try_queries(pair, body, [Query(agent, d.query.url) for d in left.values()])
    return {n: d for (n, d), split in zip(left.items(), splits, strict=True) if split == d.split}


def diagnose_file(
    pair: Pair, reading: Reading, agent: str, left: Numbered
) -> Experiment[dict[int, str]]:
    """The repairs of spelling rarely matter, so they are first tried all at once."""
    tidy = reading
    for _, repair in LINE_REPAIRS[:_STEPS_OF_SPELLING]:
        tidy = next(repair(tidy), tidy)
    kept = left if tidy is reading else (yield from kept_by(pair, tidy.body, agent, left))
    causes = (yield from _follow(pair, tidy, agent, kept, _STEPS_OF_SPELLING)) if kept else {}
    if rest := {number: d for number, d in left.items() if number not in kept}:
        causes |= yield from _follow(pair, reading, agent, rest, 0)
    return causes


def _follow(
    pair: Pair, reading: Reading, agent: str, left: Numbered, first_step: int
) -> Experiment[dict[int, str]]:
    """Follow each disagreement through the repairs, until one that it does not survive."""
    for step in range(first_step, len(_STEP_CAUSES)):
        branches, first_variant = [], None
        for repaired, asked_as in _variants(step, reading, agent):
            first_variant = first_variant or (repaired, asked_as)
            if kept := (yield from kept_by(pair, repaired.body, asked_as, left)):
                branches.append(_follow(pair, repaired, asked_as, kept, step + 1))
                left = {number: d for number, d in left.items() if number not in kept}
            if not left:
                break
        if first_variant is None:
            continue
        causes = dict.fromkeys(left, _STEP_CAUSES[step])
        if left:
            by_size = yield from _kept_at_full_size(pair, reading, *first_variant, left)
            causes |= dict.fromkeys(by_size, "file-size")
        for branch in branches:
            causes |= yield from branch
        return causes
    return (yield from _search_rules(pair, reading, left))


def _kept_at_full_size(
    pair: Pair, before: Reading, repaired: Reading, agent: str, left: Numbered
) -> Experiment[Numbered]:
    """A repair also shortens the file, which may be all that mattered."""
    removed = len(before.body) - len(repaired.body)
    if removed <= 0 or len(before.body) < _BYTES_THAT_A_LIMIT_MIGHT_CUT:
        return {}
    lines, rest = divmod(removed, 200)
    padding = (b" " * 199 + b"\n") * lines + b"\n" * rest
    return (yield from kept_by(pair, padding + repaired.body, agent, left))


def _search_rules(pair: Pair, reading: Reading, left: Numbered) -> Experiment[dict[int, str]]:
    """One plain group is left, so the cause is among its rules, or is their bulk."""
    lines = reading.rules_for(DEFAULT_AGENT)
    near = NearRules(lines)

    def by_near_rules(number: int) -> Experiment[str | None]:
        query, split = left[number]
        core = rules_of(near.near(path_of(query.url)))[:MOST_RULES]
        if cause := (yield from diagnose_rules(pair, core, query.url, split)):
            return cause
        alone = Reading(plain_body(core))
        by_size = yield from _kept_at_full_size(
            pair, reading, alone, DEFAULT_AGENT, {number: left[number]}
        )
        return "file-size" if by_size else None

    tried = yield from together([by_near_rules(number) for number in left])
    causes = {number: cause for number, cause in zip(left, tried, strict=True) if cause}
    for _ in range(_SEARCHES_PER_GROUP):
        left = {number: d for number, d in left.items() if number not in causes}
        if not left:
            break
        number, (query, split) = next(iter(left.items()))
        culprits = yield from _fewest_rules(pair, rules_of(lines), query.url, split)
        if len(culprits) > MOST_RULES:
            return causes | dict.fromkeys(left, "many-rules")
        named = yield from together(
            [diagnose_rules(pair, culprits, d.query.url, d.split) for d in left.values()]
        )
        causes |= {number: UNEXPLAINED} | {n: c for n, c in zip(left, named, strict=True) if c}
    return dict.fromkeys(left, UNEXPLAINED) | causes


def _fewest_rules(pair: Pair, rules: list[Rule], url: str, split: Split) -> Experiment[list[Rule]]:
    def holds(kept: list[Rule]) -> Experiment[bool]:
        return (yield from try_query(pair, plain_body(kept), Query(DEFAULT_AGENT, url))) == split

    if not (yield from holds(rules)):
        return []
    return (yield from shrink(rules, holds, _TRIES_PER_SEARCH))
