"""Why two parsers differ on a few rules in one plain group: how they match, or how they rank."""

import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from robotsdiff.attribution.experiments import Diagnosis, Experiment, Pair, Split, Trial
from robotsdiff.attribution.repairs.lines import INVALID
from robotsdiff.attribution.repairs.matching import MATCH_REPAIRS, canonical
from robotsdiff.attribution.repairs.ranking import (
    Sample,
    Step,
    as_plain_rules,
    rank_repairs,
    with_index_spelt_out,
)
from robotsdiff.core.model import DEFAULT_AGENT, DEFAULT_ORIGIN, UNEXPLAINED, Query
from robotsdiff.robots.lines import Rule, plain_body
from robotsdiff.robots.patterns import matches
from robotsdiff.robots.urls import has_plain_form, is_malformed, origin_of, path_of

MOST_RULES = 12
_NO_CAUSE = Diagnosis(UNEXPLAINED)
# Of some rules, those that the reference has and those that the other parser has.
Sides = tuple[tuple[Rule, ...], tuple[Rule, ...]]


class Layer(NamedTuple):
    """What it does to a split that the parsers have different rules to go by."""

    # A rule that only one has, if an answer depends on that.
    deciding: Rule | None
    # The side whose rules split the parsers even when both are given them.
    splitting: int | None


def weigh(sides: Sides, on_sides: Sequence[Split], split: Split, path: bytes) -> Layer | None:
    """`on_sides` is what both said on each side's rules. None if that is not how each answered."""
    if (on_sides[0][0], on_sides[1][1]) != split:
        return None
    splitting = on_sides.index(split) if split in on_sides else None
    return Layer(None if on_sides[0] == on_sides[1] else _likeliest(sides, split, path), splitting)


def _likeliest(sides: Sides, split: Split, path: bytes) -> Rule | None:
    """Of the rules that only one parser has, the one that best accounts for its answer."""
    shared = [(len(p), key) for key, p in sides[0] if (key, p) in sides[1] and matches(p, path)]
    otherwise = max(shared)[1] if shared else "allow"
    lone = [
        (rule[0] == split[side], rule[0] != otherwise, matches(rule[1], path), len(rule[1]), rule)
        for side in (0, 1)
        for rule in sides[side]
        if rule not in sides[1 - side]
    ]
    return max(lone)[-1] if lone else None


def sample_trial(pair: Pair, sample: Sample, agent: str = "*") -> Trial:
    url = DEFAULT_ORIGIN + sample.path.decode("utf-8", "replace")
    return Trial(pair, plain_body(sample.rules, agent), [Query(DEFAULT_AGENT, url)])


def _lone(pattern: bytes, path: bytes) -> Sample:
    return Sample((("disallow", pattern),), path)


class RuleDiagnoser:
    """`established` are the causes that the pair's controls showed, the widest first."""

    def __init__(self, pair: Pair, established: Sequence[str] = (), on_trial: str = "") -> None:
        self.pair, self.established = pair, established
        # Plain rules stand in for real ones only if both parsers match them as prefixes.
        self._may_blame_length = (
            "rule-length" in (*established, on_trial) and "prefix-match" not in established
        )

    def on(self, pair: Pair) -> "RuleDiagnoser":
        """For the same parsers, under one case's time limit."""
        return self if pair == self.pair else RuleDiagnoser(pair, self.established)

    def diagnose(
        self, rules: Sequence[Rule], url: str, split: Split
    ) -> Experiment[Diagnosis | None]:
        """None if these rules alone do not split the parsers in this way."""
        samples = [Sample(tuple(rules), path) for path in _readings(url)]
        trials = [sample_trial(self.pair, sample) for sample in samples]
        (original,), *on_plain_urls = yield [
            trials[0]._replace(queries=[Query(DEFAULT_AGENT, url)]),
            *trials,
        ]
        if original != split:
            return None
        if [split] not in on_plain_urls:
            return Diagnosis("malformed-url" if is_malformed(url) else "url-form")
        sample = samples[on_plain_urls.index([split])]
        if len(rules) == 1 and rules[0][0] == "disallow":
            return (yield from self._by_match(sample, split))
        # Spellings bear on a rule's length, so those that do not matter go before rules are ranked.
        for respell in (_without_idle_marks, _in_canonical_form, with_index_spelt_out):
            plainer = respell(sample)
            if plainer != sample and (yield from self._splits([plainer])) == [split]:
                sample = plainer
        return (yield from self._by_match_or_rank(sample, split))

    def _splits(self, samples: Sequence[Sample]) -> Experiment[list[Split]]:
        return [split for (split,) in (yield [sample_trial(self.pair, one) for one in samples])]

    def _by_match_or_rank(self, sample: Sample, split: Split) -> Experiment[Diagnosis]:
        rules, path = sample
        # Each rule on its own, as a Disallow, shows whether each parser takes it to match.
        alone = yield from self._splits([_lone(pattern, path) for _, pattern in rules])
        matching = dict(zip(rules, alone, strict=True))
        first, second = (
            tuple(r for r in rules if matching[r][side] == "disallow") for side in (0, 1)
        )
        if first == second:
            return (yield from self._by_rank(sample, first, split))
        ranked = [as_plain_rules(first), as_plain_rules(second)]
        layer = weigh((first, second), (yield from self._splits(ranked)), split, path)
        if layer is None and self._may_blame_length:
            # A parser ranks the rules that it matches otherwise than it ranks plain ones.
            return (yield from self._by_rank(sample, first + second, split))
        deciding, splitting = layer or Layer(_likeliest((first, second), split, path), None)
        by_rank = _NO_CAUSE
        if splitting is not None:
            by_rank = yield from self._by_rank(ranked[splitting], ranked[splitting].rules, split)
        if deciding is None:
            return by_rank
        by_match = yield from self._by_match(_lone(deciding[1], path), matching[deciding])
        return by_match if by_rank == _NO_CAUSE else Diagnosis(by_match.cause, by_rank.cause)

    def _by_match(self, sample: Sample, split: Split) -> Experiment[Diagnosis]:
        step, left = yield from self._cause_among(sample, MATCH_REPAIRS, split)
        if step is None:
            return (yield from self._by_nothing(left, split))
        # If the split outlives this repair alone, an earlier one hid a second cause.
        for repaired in list(step[1](sample))[: left != sample and len(self.established) > 1]:
            if (yield from self._splits([repaired])) == [split]:
                other, _ = yield from self._cause_among(repaired, MATCH_REPAIRS, split)
                if other and other[0] != step[0] and other[0] in self.established:
                    return Diagnosis(step[0], other[0])
        return Diagnosis(step[0])

    def _by_nothing(self, sample: Sample, split: Split) -> Experiment[Diagnosis]:
        """No repair ended it. Plain rules are to blame only if the plainest shows it too."""
        is_matched = matches(sample.rules[0][1], sample.path)
        control = _lone(b"/private", b"/private") if is_matched else sample
        (under_star,), (under_name,) = yield [
            sample_trial(self.pair, control, name) for name in ("*", DEFAULT_AGENT)
        ]
        if under_star != split:
            return _NO_CAUSE
        plain = "plain-rule" if is_matched else "unrelated-rule"
        return Diagnosis(plain if under_name == split else "star-group")

    def _by_rank(
        self, sample: Sample, applying: Sequence[Rule], split: Split
    ) -> Experiment[Diagnosis]:
        step, left = yield from self._cause_among(sample, rank_repairs(applying), split)
        if step is None:
            return _NO_CAUSE if left.rules else Diagnosis("no-matching-rule")
        if step[0] in ("rule-length", "unrelated-rule") and step[0] not in self.established:
            # Raw bytes are still here only if encoding them ended the split. They can void a file.
            text = plain_body(left.rules).decode("utf-8", "surrogateescape")
            if step[0] == "unrelated-rule" and INVALID.search(text):
                return Diagnosis("invalid-bytes")
            # Each Allow was tried as a Disallow. Against the weakest rival it shows for itself.
            rivalled = [
                Sample((rule, ("disallow", b"/")), left.path)
                for rule in left.rules
                if rule[0] == "allow" and rule[1].startswith(b"/") and rule[1][1:].strip(b"*$")
            ]
            control = as_plain_rules([("allow", b"/a"), ("disallow", b"/")])
            plain, *outcomes = yield from self._splits([control, *rivalled])
            if plain == ("allow", "allow") and split in outcomes:
                return Diagnosis("allow-rule")
        return Diagnosis(step[0])

    def _cause_among(
        self, sample: Sample, steps: Sequence[Step], split: Split
    ) -> Experiment[tuple[Step | None, Sample]]:
        """The first step whose every variant ends the split, and the sample as it was before that.

        A feature may be needed for a split and be none of its reason. So a step that the controls
        did not establish gives way to one that they did, if that ends the split too.
        """
        for step in steps:
            variants = list(dict.fromkeys(step[1](sample)))
            if variants and sample not in variants:
                outcomes = yield from self._splits(variants)
                if split not in outcomes:
                    break
                sample = variants[outcomes.index(split)]
        else:
            return None, sample
        if step[0] in self.established:
            return step, sample
        rivals = [
            (other, variant)
            for cause in self.established
            for other in steps
            if other[0] == cause
            for variant in other[1](sample)
        ]
        outcomes = (yield from self._splits([variant for _, variant in rivals])) if rivals else []
        ending = (other for (other, _), now in zip(rivals, outcomes, strict=True) if now != split)
        return next(ending, step), sample


def _readings(url: str) -> list[bytes]:
    """Its path, then that of parsers which both leave in the fragment, or the origin too."""
    if has_plain_form(url):
        return [path_of(url)]
    wholes = product((url.removeprefix(origin_of(url)), url), "z?")
    paths = ("/" + whole.removeprefix("/").replace("#", mark) for whole, mark in wholes)
    return list(dict.fromkeys([path_of(url), *map(str.encode, paths)]))


def _in_canonical_form(sample: Sample) -> Sample:
    rules = tuple((key, canonical(pattern)) for key, pattern in sample.rules)
    return Sample(rules, canonical(sample.path))


def _without_idle_marks(sample: Sample) -> Sample:
    """The path with a letter for each mark that no rule could match but with a wildcard."""
    literal = b"/" + b"".join(pattern.removesuffix(b"$") for _, pattern in sample.rules)
    path = re.sub(rb"[^\w%]", lambda mark: mark[0] if mark[0] in literal else b"x", sample.path)
    return Sample(sample.rules, path)
