"""Every table of a run, as a group-by of its count frames."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from itertools import combinations
from typing import NamedTuple, TypeVar

import pandas as pd

from robotsdiff.core.model import CHANGES, FAMILIES, FAULTS, NOT_RECORDED, SILENT, VERDICTS, Change
from robotsdiff.results.counts import REAL_FILES
from robotsdiff.results.summary import Summary
from robotsdiff.stores.baseline import Baseline

_Row = TypeVar("_Row", bound=NamedTuple)
# The column that counts each direction.
COLUMN_OF: dict[Change, str] = {
    "opened": "opened",
    "closed": "closed",
    "fault": "faults",
    "mended": "mended",
    "value": "values",
}
DEPARTURES = ["opened", "closed", "values", "faults"]


class Tally(NamedTuple):
    """A row of `cause_table`: one cause, between the two parsers of one pair."""

    cause: str
    pair: int
    parser: str
    files: int
    queries: int
    own: int
    opened: int
    closed: int
    faults: int
    mended: int
    values: int


class Effect(NamedTuple):
    """A row of `effect_table`: what one cause does to one pair, in one direction."""

    cause: str
    pair: int
    change: Change
    parser: str
    files: int
    queries: int
    own: int
    toward: int
    away: int
    # The part of `files` and of `queries` that is generated.
    swept_files: int
    swept_queries: int


def typed_rows(table: pd.DataFrame, row: type[_Row]) -> list[_Row]:
    """The table's rows, with the columns that `row` has fields for."""
    return [row._make(values) for values in table[list(row._fields)].to_numpy(object).tolist()]


def family_rank(family: str) -> int:
    """Families come in their usual order, and stand-ins such as `unexplained` after them."""
    return FAMILIES.index(family) if family in FAMILIES else len(FAMILIES)


def _made_once(make: Callable[[Summary], pd.DataFrame]) -> Callable[[Summary], pd.DataFrame]:
    """The page, the text and the JSON each ask for the same table."""

    @wraps(make)
    def table(summary: Summary) -> pd.DataFrame:
        if make not in summary.tables:
            summary.tables[make] = make(summary)
        return summary.tables[make].copy()

    return table


def _by_family(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("family", key=lambda names: names.map(family_rank), kind="stable")


def _by_direction(effects: pd.DataFrame) -> pd.DataFrame:
    queries, change = effects["queries"], effects["change"]
    return effects.assign(**{name: queries * (change == c) for c, name in COLUMN_OF.items()})


@_made_once
def cause_table(summary: Summary) -> pd.DataFrame:
    """By cause and pair: the user's own agents and URLs first, then by reach outside the sweep."""
    numbers = ["cause_files", "queries", "own", *COLUMN_OF.values(), "toward", "away"]
    numbers += ["swept_cause_files", "swept_queries"]
    grouped = _by_direction(summary.effects).groupby(["cause", "pair", "parser"], as_index=False)
    table = grouped[numbers].sum().rename(columns={"cause_files": "files"})
    table = table.assign(is_own=table["own"] > 0, reach=table["files"] - table["swept_cause_files"])
    return table.sort_values(["is_own", "reach", "files", "queries"], ascending=False)


def effect_table(summary: Summary) -> pd.DataFrame:
    """By cause, pair and direction: wrong first, then opened first, then as in `cause_table`."""
    keys, numbers = list(Effect._fields[:4]), list(Effect._fields[4:])
    sums = summary.effects.groupby(keys, as_index=False)[numbers].sum()
    table = cause_table(summary)[["cause", "pair"]].merge(sums)
    table = table.assign(rank=table["change"].map(CHANGES.index), is_own=table["own"] > 0)
    table["reach"] = table["files"] - table["swept_files"]
    table["is_wrong"] = table["away"] > 0
    order = ["is_wrong", "rank", "is_own", "reach", "swept_queries"]
    return table.sort_values(order, ascending=[name == "rank" for name in order])


@_made_once
def expectation_table(summary: Summary) -> pd.DataFrame:
    """Written cases, by family and parser.

    `opened` counts the misses that are too permissive, `closed` those that are too strict, and
    `values` wrong values. Faults count whether or not anything was expected.
    """
    rows = summary.patterns
    rows = rows[(rows["family"] != REAL_FILES) | (rows["expected"] != "")]
    parts = []
    for column, spec in enumerate(summary.header.specs):
        answer = summary.answers[column][rows.index]
        is_scored = (rows["expected"] != "") & ~answer.isin(SILENT)
        is_missed = is_scored & (answer != rows["expected"])
        flags = {
            "split": rows["splits"],
            "scored": is_scored,
            "met": is_scored & ~is_missed,
            "opened": is_missed & (answer == "allow"),
            "closed": is_missed & (answer == "disallow"),
            "values": is_missed & ~answer.isin(VERDICTS | FAULTS),
            "faults": answer.isin(FAULTS),
            "unsupported": answer == "unsupported",
        }
        counts = rows.assign(
            parser=spec, **{n: flag * rows["queries"] for n, flag in flags.items()}
        )
        parts.append(counts.groupby(["family", "parser"])[["queries", *flags]].sum())
    return _by_family(pd.concat(parts).reset_index())


@_made_once
def reference_table(summary: Summary) -> pd.DataFrame:
    """Real files, by the family of the cause and the parser: departures from the reference."""
    header, rows = summary.header, _by_direction(summary.effects)
    # A fault of the reference is a disagreement too.
    rows = rows.assign(faults=rows["faults"] + rows["mended"])[rows["case_family"] == REAL_FILES]
    split = rows.groupby("family")["split"].sum()
    specs = [header.spec_of(pair) for pair in range(len(header.pairs))]
    cells = pd.MultiIndex.from_product([list(split.index), specs], names=["family", "parser"])
    table = rows.groupby(["family", "parser"])[DEPARTURES].sum().reindex(cells, fill_value=0)
    table.insert(0, "split", split.repeat(len(specs)).to_numpy())
    return _by_family(table.reset_index())


def change_table(summary: Summary) -> pd.DataFrame:
    """A comparison, by parser and by the family of the cause or, without causes, of the case."""
    rows = _by_direction(summary.effects)
    if not summary.header.attributed:
        rows["family"] = rows["case_family"]
    grouped = rows.groupby(["family", "parser"], as_index=False)
    return _by_family(grouped[list(COLUMN_OF.values())].sum())


def pair_table(summary: Summary, columns: Sequence[int] | None = None) -> pd.DataFrame:
    """For each two parsers, the queries that both answered and those on which they differ."""
    rows, specs = summary.answers, summary.header.specs
    found = []
    for first, second in combinations(columns or range(len(specs)), 2):
        both = ~rows[first].isin(SILENT) & ~rows[second].isin(SILENT)
        differ = both & (rows[first] != rows[second])
        found.append((specs[first], specs[second], summary.count(both), summary.count(differ)))
    return pd.DataFrame(found, columns=["first", "second", "compared", "differ"])


def both_ways(pairs: pd.DataFrame) -> pd.DataFrame:
    """A `pair_table`, indexed by two specs in either order."""
    mirrored = pairs.rename(columns={"first": "second", "second": "first"})
    return pd.concat([pairs, mirrored]).set_index(["first", "second"]).sort_index()


def fault_table(summary: Summary) -> pd.DataFrame:
    """Faults, by the parser's position and the outcome."""
    rows = summary.patterns[["queries"]]
    answers = pd.concat(rows.assign(column=n, outcome=a) for n, a in enumerate(summary.answers))
    faults = answers[answers["outcome"].isin(FAULTS)]
    return faults.groupby(["column", "outcome"], as_index=False)[["queries"]].sum()


def answer_table(baselines: Mapping[str, Baseline]) -> pd.DataFrame:
    """Baselines side by side, in the order of their lines: a column for each, by name."""
    keys = ["case", "agent", "subject"]
    rows = [
        (case_id, *asked, name, answer)
        for name, baseline in baselines.items()
        for case_id, case in baseline.cases.items()
        for asked, answer in case.answers.items()
    ]
    lines = pd.DataFrame(rows, columns=[*keys, "parser", "answer"], dtype=object)
    table = lines.pivot(index=keys, columns="parser", values="answer")
    return table.reindex(columns=list(baselines)).astype(object).fillna(NOT_RECORDED).sort_index()
