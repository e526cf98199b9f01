"""The tables against the rows that they count."""

import csv
import io

import pytest

from robotsdiff.results.summary import Summary
from robotsdiff.results.tables import (
    cause_table,
    effect_table,
    expectation_table,
    fault_table,
    pair_table,
)
from robotsdiff.stores.run_file import open_run
from support import Cli


@pytest.fixture(scope="module")
def default_run(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("default"))
    return cli, cli("run")


def test_the_tables_agree_with_the_rows(default_run):
    cli, _ = default_run
    data = cli("report", "reports/latest", "--format", "json").json
    for counts in data["families"]:
        rows = [row for row in data["results"] if row["family"] == counts["family"]]
        pairs = [(row["expected"], row["outcomes"][counts["parser"]]) for row in rows]
        assert (counts["opened"], counts["closed"]) == (
            pairs.count(("disallow", "allow")),
            pairs.count(("allow", "disallow")),
        )
    for pair in data["pairs"]:
        both = [
            {row["outcomes"][pair[side]] for side in ("first", "second")}
            for row in data["results"] + data["values"]
        ]
        assert pair["differ"] == sum(
            len(answers) == 2 and "unsupported" not in answers for answers in both
        )
    as_csv = list(
        csv.DictReader(io.StringIO(cli("report", "reports/latest", "--format", "csv").out))
    )
    assert [row["reppy"] for row in as_csv if row["kind"] == "access"] == [
        row["outcomes"]["reppy"] for row in data["results"]
    ]


def test_counts_do_not_depend_on_how_often_they_are_summed(default_run, monkeypatch):
    run = open_run(default_run[0].folder / "reports/latest")
    whole = Summary(run)
    monkeypatch.setattr("robotsdiff.results.counts._ROWS_HELD", 50)
    folded = Summary(run)
    for table in (expectation_table, cause_table, effect_table, pair_table, fault_table):
        assert table(folded).to_dict("records") == table(whole).to_dict("records") != []
