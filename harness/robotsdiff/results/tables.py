"""The pandas tables. Import this only when one is needed: pandas is slow to load."""

from itertools import combinations

import pandas as pd

from robotsdiff.core.model import FAMILIES, FAULTS, SILENT, UNEXPLAINED, VERDICTS, splits
from robotsdiff.results.summary import NOT_ATTRIBUTED, Summary

COUNTS = ["opened", "closed", "values", "faults"]
_COUNT_OF_CHANGE = {"opened": "opened", "closed": "closed", "value": "values", "fault": "faults"}
_REAL_FILES = "real files"


def _patterns(summary: Summary) -> pd.DataFrame:
    """A row for each pattern of answers, with a column for each parser's position."""
    rows = [
        (family, expected, count, count * splits(answers), *answers)
        for (family, expected, answers), count in summary.patterns.items()
    ]
    columns = ["family", "expected", "queries", "split", *range(len(summary.header.parsers))]
    return pd.DataFrame(rows, columns=columns)


def _in_family_order(table: pd.DataFrame) -> pd.DataFrame:
    order = {family: number for number, family in enumerate(FAMILIES)}
    ranks = table["family"].map(order).fillna(len(order))
    return table.loc[ranks.sort_values(kind="stable").index].reset_index(drop=True)


def expectation_table(summary: Summary) -> pd.DataFrame:
    """Written cases, by family and parser.

    `opened` counts the misses that are too permissive, `closed` those that are too strict, and
    `values` wrong delays or sitemaps. Faults count whether or not anything was expected.
    """
    rows = _patterns(summary)
    rows = rows[rows["family"].notna() | rows["expected"].notna()].fillna({"family": _REAL_FILES})
    expected = rows["expected"]
    parts = []
    for column, spec in enumerate(summary.header.specs):
        answer = rows[column]
        is_scored = expected.notna() & ~answer.isin(SILENT)
        is_missed = is_scored & (answer != expected)
        flags = {
            "scored": is_scored,
            "met": is_scored & ~is_missed,
            "opened": is_missed & (answer == "allow"),
            "closed": is_missed & (answer == "disallow"),
            "values": is_missed & ~answer.isin(VERDICTS | FAULTS),
            "faults": answer.isin(FAULTS),
            "unsupported": answer == "unsupported",
        }
        counts = rows.assign(**{name: flag * rows["queries"] for name, flag in flags.items()})
        by_family = counts.groupby("family")[["queries", "split", *flags]].sum().reset_index()
        by_family.insert(1, "parser", spec)
        parts.append(by_family)
    return _in_family_order(pd.concat(parts, ignore_index=True))


def reference_table(summary: Summary) -> pd.DataFrame:
    """Real files, by the family of the cause and the parser: departures from the reference."""
    other = UNEXPLAINED if summary.header.attributed else NOT_ATTRIBUTED
    specs = summary.header.specs
    rows = [
        {"family": family or other, "parser": specs[column], "split": split}
        for family, split in summary.real_splits.items()
        for _, column in summary.header.pairs
    ]
    for (family, column, change), count in summary.real_changes.items():
        # A fault of the reference is a disagreement too.
        name = _COUNT_OF_CHANGE.get(change, "faults")
        rows.append({"family": family or other, "parser": specs[column], name: count})
    table = pd.DataFrame(rows, columns=["family", "parser", "split", *COUNTS])
    sums = table.groupby(["family", "parser"], sort=False)[["split", *COUNTS]].sum()
    return _in_family_order(sums.astype(int).reset_index())


def pair_table(summary: Summary) -> pd.DataFrame:
    """For each two parsers, the queries that both answered and those on which they differ."""
    rows, specs = _patterns(summary), summary.header.specs
    found = []
    for first, second in combinations(range(len(specs)), 2):
        both = rows[~rows[first].isin(SILENT) & ~rows[second].isin(SILENT)]
        differ = both[both[first] != both[second]]
        found.append((specs[first], specs[second], both["queries"].sum(), differ["queries"].sum()))
    return pd.DataFrame(found, columns=["first", "second", "compared", "differ"])
