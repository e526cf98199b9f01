"""Why two parsers differ on a whole file: it is repaired, step by step, until they do not."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from robotsdiff.attribution.controls import causes_about_names
from robotsdiff.attribution.experiments import (
    Diagnosis,
    Disagreement,
    Experiment,
    Pair,
    Split,
    Trial,
    each,
    try_queries,
    try_query,
)
from robotsdiff.attribution.repairs.groups import GROUP_REPAIRS, Variant, under_any_match
from robotsdiff.attribution.repairs.lines import LINE_REPAIRS
from robotsdiff.attribution.repairs.ranking import has_tie
from robotsdiff.attribution.rule_diagnosis import MOST_RULES, RuleDiagnoser
from robotsdiff.attribution.rule_index import RuleIndex
from robotsdiff.attribution.shrinking import shrink
from robotsdiff.core.model import DEFAULT_AGENT, DEFAULT_ORIGIN, UNEXPLAINED, Query
from robotsdiff.robots.lines import Reading, Rule, plain_body, rules_of
from robotsdiff.robots.patterns import NearRules, matches
from robotsdiff.robots.urls import path_of

_SEARCHES_PER_GROUP = 8
_TRIES_PER_SEARCH = 120
_BYTES_THAT_A_LIMIT_MIGHT_CUT = 1000
_LINES_THAT_A_LIMIT_MIGHT_CUT = 50
_STEP_CAUSES = [cause for cause, _ in (*LINE_REPAIRS, *GROUP_REPAIRS)]
_STEPS_OF_SPELLING = _STEP_CAUSES.index("record-between-agents")


# One agent's disagreements, under any numbers, and what is found for each.
Numbered = dict[int, Disagreement]
Diagnoses = dict[int, Diagnosis]


def _variants(
    step: int, reading: Reading, agent: str, is_doubted: bool = False
) -> Iterator[Variant]:
    """A cause about names is doubted if the controls' odd names did not split the pair."""
    variants: Iterator[Variant]
    if step < len(LINE_REPAIRS):
        variants = ((repaired, agent) for repaired in LINE_REPAIRS[step][1](reading))
    else:
        variants = GROUP_REPAIRS[step - len(LINE_REPAIRS)][1](reading, agent)
    if first := next(variants, None):
        yield from chain([first], variants)
        for other, asked_as in under_any_match(reading, agent) if is_doubted else ():
            if (other.body, asked_as) != (reading.body, agent):
                yield other, asked_as


def repaired_for(cause: str, reading: Reading, agent: str) -> Variant | None:
    """The file with this one feature taken out, if it is a feature of files and this has it."""
    if cause not in _STEP_CAUSES:
        return None
    return next(_variants(_STEP_CAUSES.index(cause), reading, agent), None)


def kept_by(pair: Pair, body: bytes, agent: str, left: Numbered) -> Experiment[Numbered]:
    """The disagreements that this body shows too."""
    splits = yield from try_queries(pair, body, [Query(agent, d.query.url) for d in left.values()])
    return {n: d for (n, d), split in zip(left.items(), splits, strict=True) if split == d.split}


def diagnose_file(
    by_rules: RuleDiagnoser, reading: Reading, agent: str, left: Numbered
) -> Experiment[Diagnoses]:
    """Each cause is then repaired alone. A split that outlives that has an outer cause too."""
    pair = by_rules.pair
    if (yield from _is_past_a_limit(pair, reading)):
        # Most repairs shorten a file, and would take the blame for its size.
        found = dict.fromkeys(left, Diagnosis("file-size"))
        short = RuleIndex(reading).excerpt(agent, (d.query.url for d in left.values()))
        if len(short.body) < len(reading.body) and (
            kept := (yield from kept_by(pair, short.body, agent, left))
        ):
            found |= yield from diagnose_file(by_rules, short, agent, kept)
        return found
    found = yield from _innermost(by_rules, reading, agent, left)
    by_cause: dict[str, Numbered] = defaultdict(dict)
    for number, diagnosis in found.items():
        by_cause[diagnosis.cause][number] = left[number]
    for cause, some in by_cause.items():
        variant = repaired_for(cause, reading, agent)
        if variant and (kept := (yield from kept_by(pair, variant[0].body, variant[1], some))):
            outer = _STEP_CAUSES[: _STEP_CAUSES.index(cause)]
            for number, other in (yield from _innermost(by_rules, *variant, kept)).items():
                if other.cause in outer:
                    found[number] = Diagnosis(other.cause, cause)
    return found


def _innermost(
    by_rules: RuleDiagnoser, reading: Reading, agent: str, left: Numbered
) -> Experiment[Diagnoses]:
    """The repairs of spelling rarely matter, so they are first tried all at once."""
    pair, tidy = by_rules.pair, reading
    for _, repair in LINE_REPAIRS[:_STEPS_OF_SPELLING]:
        tidy = next(repair(tidy), tidy)
    kept = left if tidy is reading else (yield from kept_by(pair, tidy.body, agent, left))
    causes = (yield from _follow(by_rules, tidy, agent, kept, _STEPS_OF_SPELLING)) if kept else {}
    if rest := {number: d for number, d in left.items() if number not in kept}:
        causes |= yield from _follow(by_rules, reading, agent, rest, 0)
    return causes


def _follow(
    by_rules: RuleDiagnoser, reading: Reading, agent: str, left: Numbered, first_step: int
) -> Experiment[Diagnoses]:
    """Follow each disagreement through the repairs, until one that it does not survive."""
    pair, doubted = by_rules.pair, causes_about_names() - {*by_rules.established}
    for step in range(first_step, len(_STEP_CAUSES)):
        branches, has_feature = [], False
        is_doubted = _STEP_CAUSES[step] in doubted
        for repaired, asked_as in _variants(step, reading, agent, is_doubted):
            has_feature = True
            if kept := (yield from kept_by(pair, repaired.body, asked_as, left)):
                branches.append(_follow(by_rules, repaired, asked_as, kept, step + 1))
                left = {number: d for number, d in left.items() if number not in kept}
            if not left:
                break
        if not has_feature:
            continue
        causes = dict.fromkeys(left, Diagnosis(_STEP_CAUSES[step]))
        for branch in branches:
            causes |= yield from branch
        return causes
    return (yield from _search_rules(by_rules, reading, left))


def _is_past_a_limit(pair: Pair, reading: Reading) -> Experiment[bool]:
    """Whether one parser alone misses a group after this file, and after plain rules as long."""
    size, count = len(reading.body), len(reading.lines)
    if size < _BYTES_THAT_A_LIMIT_MIGHT_CUT and count < _LINES_THAT_A_LIMIT_MIGHT_CUT:
        return False
    as_long = plain_body([("disallow", b"/z".ljust(size // count - 11, b"z"))] * count, "first")
    last = plain_body([("disallow", b"/in")], "qlastq")
    queries = [Query("qlastq", DEFAULT_ORIGIN + path) for path in ("/in", "/out")]
    ended = reading.body.removesuffix(b"\n") + b"\n"
    outcomes = yield [Trial(pair, body + last, queries) for body in (ended, as_long)]
    return all(
        sum(answers == ("disallow", "allow") for answers in zip(*splits, strict=True)) == 1
        for splits in outcomes
    )


def _search_rules(
    by_rules: RuleDiagnoser, reading: Reading, left: Numbered
) -> Experiment[Diagnoses]:
    """One plain group is left, so the cause is among its rules, or is their bulk."""
    pair, lines = by_rules.pair, reading.rules_for(DEFAULT_AGENT)
    near, rules = NearRules(lines), rules_of(lines)

    cores = {n: rules_of(near.near(path_of(d.query.url)))[:MOST_RULES] for n, d in left.items()}
    tried = yield from each(
        {n: by_rules.diagnose(cores[n], d.query.url, d.split) for n, d in left.items()}
    )
    causes = {number: found for number, found in tried.items() if found}
    if left := {number: d for number, d in left.items() if number not in causes}:
        ties = yield from each(
            {n: _is_tie_in_bulk(pair, rules, cores[n], d.query.url) for n, d in left.items()}
        )
        causes |= {
            number: Diagnosis("equal-length-rules") for number, is_tie in ties.items() if is_tie
        }
    for _ in range(_SEARCHES_PER_GROUP):
        left = {number: d for number, d in left.items() if number not in causes}
        if not left:
            break
        number, (query, split) = next(iter(left.items()))
        culprits = yield from _fewest_rules(pair, rules, query.url, split)
        if len(culprits) > MOST_RULES:
            return causes | dict.fromkeys(left, Diagnosis("many-rules"))
        named = yield from each(
            {n: by_rules.diagnose(culprits, d.query.url, d.split) for n, d in left.items()}
        )
        causes |= {number: Diagnosis(UNEXPLAINED)} | {n: c for n, c in named.items() if c}
    return dict.fromkeys(left, Diagnosis(UNEXPLAINED)) | causes


def _is_tie_in_bulk(pair: Pair, rules: list[Rule], core: list[Rule], url: str) -> Experiment[bool]:
    """Whether both parsers obey either side of a tie in its place, if the other side is gone.

    Then no rule is lost to the bulk, which only decides how an unstable sort breaks the tie.
    """
    tied = [rule for rule in core if matches(rule[1], path_of(url))]
    if not has_tie(tied):
        return False
    for kept in ("allow", "disallow"):
        rest = [(k, b"/zzz" + p if k != kept and (k, p) in tied else p) for k, p in rules]
        split = yield from try_query(pair, plain_body(rest), Query(DEFAULT_AGENT, url))
        if split != (kept, kept):
            return False
    return True


def _fewest_rules(pair: Pair, rules: list[Rule], url: str, split: Split) -> Experiment[list[Rule]]:
    def holds(kept: list[Rule]) -> Experiment[bool]:
        return (yield from try_query(pair, plain_body(kept), Query(DEFAULT_AGENT, url))) == split

    if not (yield from holds(rules)):
        return []
    return (yield from shrink(rules, holds, _TRIES_PER_SEARCH))
