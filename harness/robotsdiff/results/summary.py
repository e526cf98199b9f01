"""A run's count frames, with the totals that every view needs."""

import pandas as pd

from robotsdiff.core.model import CHANGES, UNEXPLAINED, Cause, Change, is_notable, splits
from robotsdiff.results import sites
from robotsdiff.results.census import census_of
from robotsdiff.results.counts import Counts
from robotsdiff.stores.run_file import RunFile
from robotsdiff.stores.run_format import NO_CAUSE, NOT_ATTRIBUTED, Witness


def _frame(counts: Counts) -> pd.DataFrame:
    rows = pd.DataFrame(counts.rows(), columns=[*counts.keys, *counts.numbers], dtype=object)
    return rows.astype(dict.fromkeys(counts.numbers, int)).infer_objects()


class Summary:
    """`patterns` and `effects` are the frames of `counts`, with some derived columns."""

    def __init__(self, run: RunFile) -> None:
        self.run, self.header, self.footer = run, run.header, run.footer
        census = census_of(run)
        self.written_cases, self.oddities = census.written_cases, census.oddities
        self.real_files, self.distinct_files = census.real_files, census.distinct_files
        self.examples, self.reach, self.leads = census.examples, census.reach, census.leads
        self._witnesses = {(w.cause, w.pair, w.change): w for w in run.footer.witnesses}
        patterns, self.grounds = census.patterns, census.effects.grounds

        self.patterns, self.effects = _frame(patterns), _frame(census.effects)
        by_site = [] if run.footer.without_file is None else census.sites.rows()
        self.sites = pd.DataFrame(by_site, columns=sites.COLUMNS).sort_values(
            sites.NUMBERS, ascending=False, kind="stable"
        )
        self.tables: dict[object, pd.DataFrame] = {}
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
        """The row of the tables that a cause's differences go in: its own, if it has no family."""
        if cause in self.footer.causes:
            return self.cause(cause).family or cause
        return UNEXPLAINED if self.header.attributed else NOT_ATTRIBUTED

    def witness(self, cause: str, pair: int, change: Change) -> Witness | None:
        return self._witnesses.get((cause, pair, change))

    def witnesses(self, cause: str, pair: int) -> list[Witness]:
        """One for each direction that has one, the dangerous direction first."""
        return [witness for change in CHANGES if (witness := self.witness(cause, pair, change))]
