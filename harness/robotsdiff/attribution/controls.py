"""Controls: on which features, each by itself, two parsers differ. They are asked once a run."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from robotsdiff.attribution.experiments import Experiment, Pair, Trial, together
from robotsdiff.attribution.rule_diagnosis import RuleDiagnoser
from robotsdiff.core.model import DEFAULT_AGENT, DEFAULT_ORIGIN, VERDICTS, Query
from robotsdiff.robots.lines import Rule, plain_body

_PLAIN = [("disallow", b"/private")]


class Controls(NamedTuple):
    """What the plainest files showed of a pair."""

    # Set if even they split it. No other experiment can then be trusted.
    basic_cause: str | None
    rules: RuleDiagnoser


def _queries(paths: str) -> list[Query]:
    return [Query(DEFAULT_AGENT, DEFAULT_ORIGIN + path) for path in paths.split()]


def _rule(text: str) -> Rule:
    return "allow" if text.startswith("+") else "disallow", text.removeprefix("+").encode()


@cache
def _table() -> dict[str, dict[str, list[list[str]]]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def causes_about_names() -> set[str]:
    """Those that have a control among the User-agent lines."""
    return set(_table()["names"])


def run_controls(pair: Pair) -> Experiment[Controls]:
    queries = _queries("/private /private/page / /other/page")
    starred, named = yield [
        Trial(pair, plain_body(_PLAIN, name), queries) for name in ("*", DEFAULT_AGENT)
    ]
    for cause, (split, *others) in (
        ("plain-rule", starred[:2] + named[:2]),
        ("no-matching-rule", starred[2:] + named[2:]),
        ("star-group", starred[:2]),
    ):
        if set(split) == VERDICTS and all(other == split for other in others):
            return Controls(cause, RuleDiagnoser(pair))
    by_rules, by_names = yield from together([_among_rules(pair), _among_names(pair)])
    return Controls(None, RuleDiagnoser(pair, by_rules + by_names))


def _among_names(pair: Pair) -> Experiment[list[str]]:
    cases = [(cause, *case) for cause, listed in _table()["names"].items() for case in listed]
    url = f"{DEFAULT_ORIGIN}/private"
    (plain,), *splits = yield [
        Trial(pair, plain_body(_PLAIN, name), [Query(agent, url)])
        for _, name, agent in [("", "bot", "bot"), *cases]
    ]
    # An odd name shows nothing where a plain one splits the pair as well.
    shown = zip(cases, splits, strict=True)
    return [case[0] for case, (split,) in shown if set(split) == VERDICTS and split != plain]


def _among_rules(pair: Pair) -> Experiment[list[str]]:
    """A cause is established if a case of its own shows it, and no wider cause explains that."""
    cases = [
        (cause, list(map(_rule, rules.split())), _queries(paths))
        for cause, listed in _table()["rules"].items()
        for rules, paths in listed
    ]
    outcomes = yield [Trial(pair, plain_body(rules), asked) for _, rules, asked in cases]
    shown = [
        (cause, rules, query.url, split)
        for (cause, rules, asked), splits in zip(cases, outcomes, strict=True)
        for query, split in zip(asked, splits, strict=True)
        if set(split) == VERDICTS
    ]
    causes: list[str] = []
    # First each by itself, then each against the wider ones that the first round left.
    for _ in range(2):
        found = yield from together(
            [
                RuleDiagnoser(
                    pair, causes[: causes.index(cause)] if causes else (), cause
                ).diagnose(rules, url, split)
                for cause, rules, url, split in shown
            ]
        )
        shown = [
            case for case, now in zip(shown, found, strict=True) if now and now.cause == case[0]
        ]
        causes = list(dict.fromkeys(case[0] for case in shown))
    return causes
