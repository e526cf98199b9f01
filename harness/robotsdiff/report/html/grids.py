"""The family × parser heat maps and the pairwise grid, as the template reads them."""

from typing import Any, NamedTuple

import pandas as pd

from robotsdiff.core.model import CHANGES
from robotsdiff.results.summary import Summary
from robotsdiff.results.tables import COLUMN_OF, both_ways, pair_table

MOST_COLUMNS = 24
_LEVELS = 4


class HeatMap:
    """A table by family and parser. `against` is "expectation" or "reference"."""

    def __init__(self, against: str, table: pd.DataFrame, columns: list[int]) -> None:
        self.against, self.columns = against, columns
        self.table = table.set_index(["family", "parser"]).rename(
            columns={name: change for change, name in COLUMN_OF.items()}
        )
        self.families = list(table["family"].unique())
        self.directions = [c for c in CHANGES if c in self.table and self.table[c].any()]
        self.most = int(self.table[self.directions].to_numpy().max(initial=0))
        self.scores = self.table.groupby("parser").sum() if "met" in self.table else None

    def cell(self, family: str, spec: str) -> Any:
        """The counts, by direction."""
        return self.table.loc[family, spec] if (family, spec) in self.table.index else {}


class Grid(NamedTuple):
    """How far each two of these parsers agree."""

    columns: list[int]
    table: pd.DataFrame


def pair_grid(summary: Summary, columns: list[int]) -> Grid | None:
    return Grid(columns, both_ways(pair_table(summary, columns))) if len(columns) > 1 else None


def level(count: int, most: int) -> int:
    """The shade of a count, from 1 up. The root keeps one huge cell from paling the rest."""
    return min(int(_LEVELS * (count / most) ** 0.5) + 1, _LEVELS) if count else 0
