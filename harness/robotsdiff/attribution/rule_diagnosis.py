"""Why two parsers differ on a few rules in one plain group: how they match, or how they rank."""

from collections.abc import Iterator, Sequence

from robotsdiff.attribution.experiments import Experiment, Pair, Split, Trial
from robotsdiff.attribution.repairs.matching import match_repairs
from robotsdiff.core.model import DEFAULT_AGENT, DEFAULT_ORIGIN, UNEXPLAINED, Query
from robotsdiff.robots.lines import Line
from robotsdiff.robots.urls import path_of

# A rule's key and pattern.
Rule = tuple[str, bytes]
MOST_RULES = 12
_BOTH_MATCH = ("disallow", "disallow")


def rules_of(lines: Sequence[Line]) -> list[Rule]:
    return [(line.key, line.value) for line in lines]


def plain_body(rules: Sequence[Rule], agent: str = "*") -> bytes:
    """A file of these rules in one group, with nothing else to trip on."""
    lines = [b"%b: %b\n" % (key.capitalize().encode(), pattern) for key, pattern in rules]
    return b"User-agent: %b\n%b" % (agent.encode(), b"".join(lines))


def _trial(pair: Pair, rules: Sequence[Rule], path: bytes, agent: str = "*") -> Trial:
    url = DEFAULT_ORIGIN + path.decode("utf-8", "replace")
    return Trial(pair, plain_body(rules, agent), [Query(DEFAULT_AGENT, url)])


def diagnose_rules(
    pair: Pair, rules: Sequence[Rule], url: str, split: Split
) -> Experiment[str | None]:
    """The cause, or None if these rules alone do not split the parsers in this way."""
    path = path_of(url)
    plain = _trial(pair, rules, path)
    as_asked = Trial(pair, plain.body, [Query(DEFAULT_AGENT, url)])
    # Each rule on its own, as a Disallow, shows whether each parser takes it to match.
    alone = [_trial(pair, [("disallow", pattern)], path) for _, pattern in rules]
    (original,), (on_plain_url,), *by_rule = yield [as_asked, plain, *alone]
    if original != split:
        return None
    if on_plain_url != split:
        return "url-form"
    matching = [outcomes[0] for outcomes in by_rule]
    suspects = [
        (pattern, outcomes)
        for (key, pattern), outcomes in zip(rules, matching, strict=True)
        if outcomes == (split if key == "disallow" else split[::-1])
    ]
    if suspects:
        pattern, outcomes = max(suspects, key=lambda suspect: len(suspect[0]))
        return (yield from _diagnose_match(pair, pattern, path, outcomes))
    applying = [rule for rule, both in zip(rules, matching, strict=True) if both == _BOTH_MATCH]
    steps = [
        (cause, _trial(pair, repaired, repaired_path))
        for cause, repaired, repaired_path in _rank_repairs(list(rules), applying, path)
    ]
    return (yield from _first_that_matters(steps, split))


def _diagnose_match(pair: Pair, pattern: bytes, path: bytes, split: Split) -> Experiment[str]:
    steps, repairs = [], match_repairs(pattern, path)
    for cause, pattern, path in repairs:
        steps.append((cause, _trial(pair, [("disallow", pattern)], path)))
    cause = yield from _first_that_matters(steps, split)
    if cause != UNEXPLAINED:
        return cause
    named = _trial(pair, [("disallow", pattern)], path, DEFAULT_AGENT)
    return (yield from _first_that_matters([("star-group", named)], split))


def _first_that_matters(steps: list[tuple[str, Trial]], split: Split) -> Experiment[str]:
    outcomes = (yield [trial for _, trial in steps]) if steps else []
    changed = (cause for (cause, _), (now,) in zip(steps, outcomes, strict=True) if now != split)
    return next(changed, UNEXPLAINED)


def _rank_repairs(
    rules: list[Rule], applying: list[Rule], path: bytes
) -> Iterator[tuple[str, list[Rule], bytes]]:
    """For parsers that agree on which rules match."""
    is_index = [
        rule[0] == "allow" and b"/index.htm" in rule[1] and rule not in applying for rule in rules
    ]
    if any(is_index):
        rules = [rule for rule, dropped in zip(rules, is_index, strict=True) if not dropped]
        yield "index-html", rules, path
    if rules != applying:
        yield "unrelated-rule", applying, path
    if not applying:
        return
    lengths = sorted({len(pattern) for _, pattern in applying})
    plain = [(key, b"/a" + b"a" * lengths.index(len(pattern))) for key, pattern in applying]
    path = b"/a" + b"a" * len(lengths)
    yield "rule-length", plain, path
    plain = sorted(plain, key=lambda rule: (-len(rule[1]), rule[0]))
    yield "rule-order", plain, path
    yield "rule-order", plain[::-1], path
    untied = [plain[0], *(rule for rule in plain if rule[1] != plain[0][1])]
    yield "equal-length-rules", untied[::-1], path
    yield "overlapping-rules", plain[:1], path
    yield "allow-rule", [("disallow", plain[0][1])], path
