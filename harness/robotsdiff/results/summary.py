"""A run file, read once into its count frames, with the totals that every view needs."""

from collections import Counter

import pandas as pd

from robotsdiff.core.model import CHANGES, UNEXPLAINED, Cause, Change, is_notable, splits
from robotsdiff.results.counts import EffectCounts, PatternCounts
from robotsdiff.results.examples import Examples
from robotsdiff.results.reach import Reach
from robotsdiff.results.sites import SiteCounts
from robotsdiff.stores.run_file import RunFile
from robotsdiff.stores.run_format import NO_CAUSE, NOT_ATTRIBUTED, Witness


class Summary:
    """`patterns` and `effects` are the frames of `counts`, with some derived columns."""

    def __init__(self, run: RunFile) -> None:
        self.run, self.header, self.footer = run, run.header, run.footer
        self.written_cases = self.real_files = self.distinct_files = 0
        self.oddities: Counter[str] = Counter()
        self.examples, self.reach = Examples(run.header, run.footer.causes), Reach()
        patterns, effects = PatternCounts(run.header), EffectCounts(run.header, run.footer.causes)
        sites = SiteCounts(run.header)
        for result in run.results():
            case, ways = result.case, result.ways(run.header)
            self.written_cases += not (case.real or case.block)
            self.distinct_files += case.real and not case.part
            self.real_files += (case.real and not case.part) * len(case.sources)
            self.oddities.update(dict.fromkeys(case.oddities, len(case.sources)))
            patterns.add(result)
            effects.add(result, ways)
            self.examples.add(result, ways)
            self.reach.add(result, ways)
            if run.footer.without_file is not None:
                sites.add(result, ways)
        for entry in run.footer.unlisted:
            patterns.add_unlisted(entry)
        self._witnesses = {(w.cause, w.pair, w.change): w for w in run.footer.witnesses}
        self.grounds = effects.grounds

        self.patterns, self.effects, self.sites = patterns.frame(), effects.frame(), sites.frame()
        # Each parser's column of `patterns`.
        self.answers = [self.patterns[column] for column in patterns.columns]
        answers = self.patterns[patterns.columns].to_numpy().tolist()
        self.patterns["splits"] = list(map(splits, answers))
        self.patterns["differs"] = list(map(run.header.differ, answers))
        self.patterns["notable"] = list(map(is_notable, answers, self.patterns["expected"]))
        self.effects["family"] = list(map(self.family_of, self.effects["cause"]))
        self.effects["parser"] = list(map(run.header.spec_of, self.effects["pair"]))
        for name in ("queries", "files", "cause_files"):
            self.effects[f"swept_{name}"] = self.effects[name] * self.effects["is_swept"].astype(
                int
            )
        self.queries = int(self.patterns["queries"].sum())
        self.swept_queries = self.count(self.patterns["is_swept"])
        self.split_queries = self.count(self.patterns["splits"])
        self.own_queries = self.count(self.patterns["own"])
        self.own_differing = self.count(self.patterns["own"] & self.patterns["differs"])

    def count(self, chosen: "pd.Series[bool]") -> int:
        """The queries in the chosen rows of `patterns`."""
        return int(self.patterns["queries"][chosen.astype(bool)].sum())

    def changed(self, change: Change, pair: int | None = None, swept: bool | None = None) -> int:
        """The queries that differ in this direction: for one pair or all, in the sweep or not."""
        rows = self.effects if pair is None else self.effects[self.effects["pair"] == pair]
        rows = rows if swept is None else rows[rows["is_swept"] == swept]
        return int(rows["queries"][rows["change"] == change].sum())

    def cause(self, name: str) -> Cause:
        return self.footer.causes.get(name, NO_CAUSE)

    def family_of(self, cause: str) -> str:
        """The row of the tables that a cause's differences go in."""
        return self.cause(cause).family or (
            UNEXPLAINED if self.header.attributed else NOT_ATTRIBUTED
        )

    def witness(self, cause: str, pair: int, change: Change) -> Witness | None:
        return self._witnesses.get((cause, pair, change))

    def witnesses(self, cause: str, pair: int) -> list[Witness]:
        """One for each direction that has one, the dangerous direction first."""
        return [witness for change in CHANGES if (witness := self.witness(cause, pair, change))]
