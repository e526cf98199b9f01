import csv
import io
import json
import re
import resource
import shutil
from xml.etree import ElementTree

import pytest

import robotsdiff
from robotsdiff.core.model import FAMILIES
from robotsdiff.parsers.catalogue import DEFAULT_SET
from robotsdiff.report.document import Check, Code, Table, Text
from robotsdiff.report.formats.junit import junit
from robotsdiff.report.formats.markdown import markdown
from robotsdiff.report.formats.terminal import write_terminal
from support import FIXTURES, Cli, corpus_file

TWO = ("-p", "rfc9309", "-p", "rerp")
# rerp takes the first rule that matches: too strict on /a/b, too permissive on /c/d.
ORDERED = corpus_file(
    "User-agent: *\nDisallow: /a\nAllow: /a/b\nAllow: /c\nDisallow: /c/d\n",
    ("/a/b", "allow"),
    ("/a/b/2", "allow"),
    ("/c/d", "disallow"),
    ("/e", "allow"),
    "/a",
    family="precedence",
)


@pytest.fixture(scope="module")
def default_run(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("default"))
    return cli, cli("run")


def test_the_default_run_shows_every_family_and_parser(default_run):
    cli, ran = default_run
    assert all(word in ran.out for word in (*FAMILIES, *DEFAULT_SET))
    assert "MISSING" not in ran.out
    assert ran.out.splitlines()[-1] == "Report: reports/latest/report.html"
    assert cli("report", "reports/latest/run.jsonl").out == ran.out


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


def test_misses_are_counted_by_direction(cli):
    cli.write("a.toml", ORDERED)
    table = cli("run", "a.toml", *TWO, "--format", "markdown").out
    assert "| precedence | 5 | 3 | · | +1 -2 |" in table
    families = cli("report", "reports/latest", "--format", "csv", "--table", "families").out
    assert '"precedence","rerp",5,3,4,1,1,2,0,0,0' in families


def test_scoring_follows_the_chosen_authority(cli):
    cli.write(
        "a.toml", corpus_file("", ("/a", "allow")) + 'rfc = "2.2.2 plain"\ngoogle = "disallow"\n'
    )
    by = {
        name: cli("run", "a.toml", "-p", "rfc9309", "--score-by", name, "--format", "json").json[
            "results"
        ][0]
        for name in ("rfc9309", "google")
    }
    assert (by["rfc9309"]["expected"], by["rfc9309"]["authority"]) == (
        "allow",
        "RFC 9309 §2.2.2 plain",
    )
    assert (by["google"]["expected"], by["google"]["authority"]) == (
        "disallow",
        "Google's documentation",
    )


def test_google_meets_its_own_suite(cli, test_data):
    rows = cli("run", test_data / "google-spec", "-p", "google", "--format", "json").json["results"]
    assert len(rows) == 146
    assert all(row["expected"] == row["outcomes"]["google"] for row in rows)
    assert sum("google-specific" in row["authority"] for row in rows) == 22


def test_cases_are_selected_by_family_and_id(cli):
    def cases(*filters):
        return {
            row["case"]
            for row in cli("run", "-p", "rfc9309", *filters, "--format", "json").json["results"]
        }

    assert cases("--family", "Wildcards") == cases("--id", "wildcards/*")
    assert "nothing ran" in cli("run", "-p", "rfc9309", "--id", "no-such-case", code=3).err


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda lines: lines[:-1], 3),
        (lambda lines: [lines[0], lines[2]], 3),
        (lambda lines: lines[1:], 2),
        (lambda lines: [], 2),
        (lambda lines: [lines[0], lines[1][:50] + "\n", lines[2]], 2),
        (lambda lines: [lines[0], lines[1].replace('"codes":"A', '"codes":"'), lines[2]], 2),
        (lambda lines: [lines[0].replace('"format":1', '"format":99'), *lines[1:]], 2),
    ],
)
def test_a_damaged_run_file_is_refused(cli, damage, code):
    cli.write("a.toml", ORDERED)
    cli("run", "a.toml", *TWO, "-o", "out")
    cli.write(
        "bad.jsonl", "".join(damage((cli.folder / "out/run.jsonl").read_text().splitlines(True)))
    )
    assert "bad.jsonl" in cli("report", "bad.jsonl", code=code).err


def test_a_full_disk_keeps_the_earlier_run(cli):
    earlier = cli.write("out/run.jsonl", "an earlier run")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert (
        "cannot be written"
        in cli("run", "-p", "rfc9309", "-o", "out", code=3, preexec_fn=small_disk).err
    )
    assert (list(earlier.parent.iterdir()), earlier.read_text()) == ([earlier], "an earlier run")


def test_strangers_text_stays_text(cli):
    cli.write(
        "files/=1+1\x1b[2J|[bold]<b>",
        b"User-agent: *\nDisallow: /\x1b]0;x\x07\nAllow: /\x1b]0;x\x07|`\n",
    )
    cli.write("urls.txt", "/[red]x\n")
    run = ("run", "files", *TWO, "--agent", "@SUM(1)\x1b[0m", "--urls", "urls.txt")
    for name in ("table", "markdown", "json", "csv"):
        shown = cli(*run, "--format", name).out
        assert not {"\x1b", "\x07"} & set(shown)
    assert not any(
        cell.startswith(("=", "@")) for row in csv.reader(io.StringIO(shown)) for cell in row
    )


def test_markdown_escapes_and_fits_a_comment():
    text = markdown(
        [Text("<img> [a](b) @all #1"), Table(["a"], [[Text("`x`|y", literal=True)]]), Code(["```"])]
    )
    assert "\\<img\\> \\[a\\](b) @&#8288;all #&#8288;1" in text
    assert "| `` `x`\\|y `` |" in text
    assert "````text\n```\n````" in text
    long = markdown([Table(["a"], [["é" * 100]] * 5000)])
    assert (len(long.encode()) < 65536, "Cut here" in long) == (True, True)


@pytest.mark.parametrize("width", [40, 80])
def test_a_narrow_terminal_cuts_no_name_or_number(monkeypatch, width):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("TERM", "xterm")
    names = [f"parser-{number}" for number in range(9)]
    numbers = Table(["family", *names], [["wildcards", *range(1_000_000, 1_000_009)]], range(1, 10))
    texts = Table(["cause", "witness"], [["record-between-agents", "word " * 30]])
    out = Terminal()
    write_terminal([numbers, texts], out)
    lines = re.sub(r"\x1b\[[\d;]*m", "", out.getvalue()).splitlines()
    assert max(map(len, lines)) <= width
    words = " ".join(lines).split()
    assert {*names, "1,000,008", "record-between-agents"} <= set(words)
    assert words.count("word") == 30


def test_junit_holds_any_text():
    suite = ElementTree.fromstring(
        junit([Check("<&>", "\0\uffff", failure="]]>\x1b\nmore"), Check("<&>", "fine")])
    )
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite.find(".//failure").get("message") == "]]>\\x1B"


def test_the_python_api_gives_a_row_for_each_query_and_parser(cli, monkeypatch):
    monkeypatch.chdir(cli.folder)
    cli.write("a.toml", ORDERED)
    cli("run", "a.toml", *TWO)
    frame = robotsdiff.load_run("reports/latest")
    assert frame.equals(robotsdiff.evaluate(["a.toml"], ["rfc9309", "rerp"]))
    assert len(frame) == 10
    assert frame["cause"].dropna().tolist() == ["rule-order"] * 3
    with pytest.raises(robotsdiff.RobotsdiffError):
        robotsdiff.load_run("a.toml")


def test_files_of_format_1_still_open(cli):
    shutil.copytree(FIXTURES / "format-1", cli.folder, dirs_exist_ok=True)
    stored = json.loads((cli.folder / "run.json").read_text())
    now = cli("report", "run.jsonl", "--format", "json").json
    for name in ("parsers", "results", "values", "causes"):
        assert [
            {key: new[key] for key in old} for old, new in zip(stored[name], now[name], strict=True)
        ] == stored[name]
    # The configuration, the corpus file and the baseline.
    assert "no drift in 8 queries" in cli("check").out

    from robotsdiff.stores.run_file import open_run
    from robotsdiff.stores.shards import read_facts, read_shard

    assert read_facts(cli.folder / "shard.parquet").specs == ["rfc9309", "rerp"]
    assert next(read_shard(cli.folder / "shard.parquet")) == list(
        open_run(cli.folder / "run.jsonl").results()
    )
