"""Repairs of a few rules that both parsers match alike. They end in one plain rule."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from robotsdiff.robots.lines import Rule
from robotsdiff.robots.patterns import matches


class Sample(NamedTuple):
    """Rules in one plain group, and a path."""

    rules: tuple[Rule, ...]
    path: bytes


# A cause, and the sample without its feature: once for each way that a parser might have read it.
Step = tuple[str, Callable[[Sample], Iterator[Sample]]]


def _of_lengths(rules: Sequence[Rule], lengths: Sequence[int]) -> Sample:
    order = sorted(set(lengths))
    patterns = [b"/a" + b"a" * order.index(length) for length in lengths]
    keys = [key for key, _ in rules]
    return Sample(tuple(zip(keys, patterns, strict=True)), b"/a" + b"a" * len(order))


def as_plain_rules(rules: Sequence[Rule]) -> Sample:
    """Rules of letters alone that all match, in the same order and as long beside each other."""
    return _of_lengths(rules, [len(pattern) for _, pattern in rules])


def has_tie(rules: Sequence[Rule]) -> bool:
    """Whether an Allow and a Disallow are equally long, with or without a final `*`."""
    sizes = {(key, len(text)) for key, rule in rules for text in (rule, rule.rstrip(b"*"))}
    return any(key == "allow" and ("disallow", size) in sizes for key, size in sizes)


def _is_for_folder(rule: Rule, path: bytes) -> bool:
    return rule[0] == "allow" and b"/index.htm" in rule[1] and not matches(rule[1], path)


def with_index_spelt_out(sample: Sample) -> Sample:
    """An Allow for an index page becomes the one for its folder that some parsers read into it."""
    rules = (
        ("allow", rule[1].rpartition(b"index.htm")[0] + b"$")
        if _is_for_folder(rule, sample.path)
        else rule
        for rule in sample.rules
    )
    return Sample(tuple(rules), sample.path)


def _without_index(sample: Sample) -> Iterator[Sample]:
    kept = tuple(rule for rule in sample.rules if not _is_for_folder(rule, sample.path))
    if kept != sample.rules:
        yield Sample(kept, sample.path)


def _plain(sample: Sample) -> Iterator[Sample]:
    if rules := sample.rules:
        yield as_plain_rules(rules)
        # A parser may drop a final `*`, which changes no match, before it counts.
        shorter = [(key, pattern.rstrip(b"*")) for key, pattern in rules]
        if has_tie(shorter):
            yield as_plain_rules(shorter)


def _untied(sample: Sample) -> Iterator[Sample]:
    for longer in ("allow", "disallow") if has_tie(sample.rules) else ():
        lengths = [
            2 * len(p) + 1 if k == longer else 2 * len(p.rstrip(b"*")) for k, p in sample.rules
        ]
        yield _of_lengths(sample.rules, lengths)
    # A parser's own measure may see a tie where ours does not. A `*` adds length and nothing else.
    for longer in ("allow", "disallow") if sample != as_plain_rules(sample.rules) else ():
        rules = ((k, p + b"*" * (k == longer and not p.endswith(b"$"))) for k, p in sample.rules)
        yield Sample(tuple(rules), sample.path)


def _longest_first(rules: Sequence[Rule]) -> tuple[Rule, ...]:
    return tuple(sorted(rules, key=lambda rule: (-len(rule[1]), rule[0])))


def _sorted(direction: int) -> Callable[[Sample], Iterator[Sample]]:
    def repair(sample: Sample) -> Iterator[Sample]:
        if (rules := _longest_first(sample.rules)[::direction]) != sample.rules:
            yield Sample(rules, sample.path)

    return repair


def _longest_alone(sample: Sample) -> Iterator[Sample]:
    if len(sample.rules) > 1:
        yield Sample(_longest_first(sample.rules)[:1], sample.path)


def _as_disallow(sample: Sample) -> Iterator[Sample]:
    if any(key == "allow" for key, _ in sample.rules):
        yield Sample(tuple(("disallow", pattern) for _, pattern in sample.rules), sample.path)


def rank_repairs(applying: Sequence[Rule]) -> list[Step]:
    """`applying` are the rules that a parser matches."""

    def without_unrelated(sample: Sample) -> Iterator[Sample]:
        if (kept := tuple(rule for rule in sample.rules if rule in applying)) != sample.rules:
            yield Sample(kept, sample.path)

    return [
        ("index-html", _without_index),
        ("unrelated-rule", without_unrelated),
        ("rule-length", _plain),
        ("equal-length-rules", _untied),
        ("rule-order", _sorted(1)),
        ("rule-order", _sorted(-1)),
        ("overlapping-rules", _longest_alone),
        ("allow-rule", _as_disallow),
    ]
