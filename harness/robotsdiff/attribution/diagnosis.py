"""Names the causes of one file's disagreements, treating both parsers as black boxes.

First the rules near each URL are tried alone, in a plain group. If they do not show the
disagreement, it lies in the file around them. This module also decides what is sampled.
"""

from collections import defaultdict
from collections.abc import Sequence

from robotsdiff.attribution.experiments import Experiment, Pair, Split, together, try_query
from robotsdiff.attribution.file_diagnosis import Disagreement, Numbered, diagnose_file, kept_by
from robotsdiff.attribution.rule_diagnosis import MOST_RULES, Rule, diagnose_rules
from robotsdiff.attribution.rule_index import RuleIndex
from robotsdiff.core.model import FAULTS, UNEXPLAINED, VERDICTS, Outcome, Query
from robotsdiff.core.questions import ACCESS, VALUE_KINDS

_SAMPLE = 5


def plain_cause(disagreement: Disagreement) -> str | None:
    """The cause of a fault, or of differing values, which takes no experiment."""
    query, split = disagreement
    if split[0] in VERDICTS and split[1] in VERDICTS:
        return None
    if query.file_origin and Outcome.ERROR in split:
        return "other-site"
    if fault := next((word for word in split[::-1] if word in FAULTS), None):
        return f"parser-{fault}"
    return "parser-error" if query.kind == ACCESS else VALUE_KINDS[query.kind].cause


class Diagnoser:
    """Remembers the cause of each shape of rules, so that it is tried only once."""

    def __init__(self) -> None:
        # The cause found for rules of one shape, or None if they did not show the split alone.
        self._by_shape: dict[object, str | None] = {}
        self._under_way: set[object] = set()
        # Disagreements that took the cause of another like them, without a trial of their own.
        self.untried = 0

    def diagnose(
        self, pair: Pair, file: RuleIndex, found: Sequence[Disagreement]
    ) -> Experiment[list[str]]:
        causes = {n: cause for n, d in enumerate(found) if (cause := plain_cause(d))}
        left = {n: d for n, d in enumerate(found) if n not in causes}
        for number in [n for n, d in left.items() if d.query.file_origin]:
            query, split = left[number]
            if (
                yield from try_query(pair, file.reading.body, Query(query.agent, query.url))
            ) != split:
                causes[number] = "other-site"
                del left[number]
        causes |= yield from self._by_near_rules(pair, file, left)
        alike: dict[tuple[str, Split], Numbered] = defaultdict(dict)
        for number, disagreement in left.items():
            if number not in causes:
                alike[disagreement.query.agent, disagreement.split][number] = disagreement
        if alike:
            searches = [
                self._by_file(pair, file, agent, some) for (agent, _), some in alike.items()
            ]
            for named in (yield from together(searches)):
                causes |= named
        return [causes.get(number, UNEXPLAINED) for number in range(len(found))]

    def _by_near_rules(
        self, pair: Pair, file: RuleIndex, left: Numbered
    ) -> Experiment[dict[int, str]]:
        keys, new = {}, {}
        for number, disagreement in left.items():
            rules, shape = file.core(disagreement.query)
            if 0 < len(rules) <= MOST_RULES:
                key = keys[number] = (pair.reference, pair.parser, disagreement.split, shape)
                if key not in self._by_shape and key not in self._under_way:
                    self._under_way.add(key)
                    new[number] = self._learn(key, pair, rules, disagreement)
        if new:
            yield from together(list(new.values()))
        # Another file's experiment may be working on the same shape.
        awaited = self._under_way.intersection(keys.values()) if self._under_way else set()
        while not awaited.isdisjoint(self._under_way):
            yield []
        causes = {number: cause for number, key in keys.items() if (cause := self._by_shape[key])}
        self.untried += len(causes.keys() - new.keys()) * file.may_sample
        return causes

    def _learn(
        self, key: object, pair: Pair, rules: list[Rule], found: Disagreement
    ) -> Experiment[None]:
        self._by_shape[key] = yield from diagnose_rules(pair, rules, found.query.url, found.split)
        self._under_way.remove(key)

    def _by_file(
        self, pair: Pair, file: RuleIndex, agent: str, left: Numbered
    ) -> Experiment[dict[int, str]]:
        """A sample on an excerpt settles it if the sample has one cause. Else all is tried."""
        if not file.may_sample:
            return (yield from diagnose_file(pair, file.reading, agent, left))
        numbers = list(left)
        spread = {numbers[step * (len(numbers) - 1) // (_SAMPLE - 1)] for step in range(_SAMPLE)}
        sample = {number: left[number] for number in sorted(spread)}
        excerpt = file.excerpt(agent, (d.query.url for d in sample.values()))
        if (
            len(excerpt.body) < len(file.reading.body)
            and (yield from kept_by(pair, excerpt.body, agent, sample)) == sample
        ):
            causes = yield from diagnose_file(pair, excerpt, agent, sample)
            cause, *others = set(causes.values())
            if not others and cause != UNEXPLAINED:
                self.untried += len(left) - len(sample)
                return dict.fromkeys(left, cause)
        return (yield from diagnose_file(pair, file.reading, agent, left))
