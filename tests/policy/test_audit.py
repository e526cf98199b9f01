"""`audit` and its pytest hook, on a store of format 1 that must go on opening."""

import shutil
import socket
from xml.etree import ElementTree

import pytest

from robotsdiff.core.model import Skipped
from robotsdiff.sources.walk import walk
from robotsdiff.stores.run_file import open_run
from support import FIXTURES
from support.policy import RAISING_PARSER

POLICY = FIXTURES / "policy"
FOUND = {
    ("disallowed", "https://closed.test"),
    ("disagreement", "https://split.test"),
    ("missing", "https://unknown.test"),
    ("stale", "https://old.test"),
    ("unreachable", "https://down.test"),
}
# The fixture's copies date from 2025, and its stale one from 1990.
MAX_AGE = 12_000


@pytest.fixture
def audit(run, cli):
    shutil.copytree(POLICY, cli.folder, dirs_exist_ok=True)

    def check(*options, code):
        defaults = ["--format=json", f"--max-age={MAX_AGE}"]
        return run("audit", "registry.toml", *defaults, *options, code=code)

    return check


def found(ran):
    return {(finding["kind"], finding["origin"]) for finding in ran.json["findings"]}


def test_each_kind_is_reported_apart_without_the_network(audit, cli, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a look-up"))
    ran = audit("-o", "out", code=1)
    assert found(ran) == FOUND
    assert [(entry["scope"], entry["urls"]) for entry in ran.json["pause"]] == [
        ("https://unknown.test/", []),
        ("https://closed.test/docs/", ["https://closed.test/docs/internal/"]),
        ("https://split.test/a", ["https://split.test/a"]),
    ]
    assert open_run(cli.folder / "out").header.command == "audit"


def test_seven_days_is_stale_by_default(audit, run):
    assert run("audit", "registry.toml", "--format=json", code=1).json["counts"]["stale"] == 6


def test_fail_on_chooses_the_kinds_that_gate_and_hides_none(audit):
    assert ("stale", "https://old.test") in found(
        audit("--fail-on=disagreement", "-pgoogle", code=0)
    )
    audit("--fail-on=disagreement,stale", "-pgoogle", code=1)
    assert "Did you mean `stale`" in audit("--fail-on=stail", code=2).err


def test_no_option_passes_an_audit_that_checked_nothing(audit, cli):
    audit("--store=empty", "--fail-on=disallowed", "-prfc9309", code=3)
    for name, text in RAISING_PARSER.items():
        cli.write(name, text)
    audit("--fail-on=disallowed", "-pbroken", code=3)


def test_a_damaged_body_is_missing_and_a_date_in_the_future_is_stale(audit, cli):
    for body in (cli.folder / "snapshots/bodies").iterdir():
        body.write_text("")
    (record,) = (cli.folder / "snapshots/origins").glob("absent.test-*")
    record.write_text(record.read_text().replace("2025-", "2999-"))
    expected = {("missing", "https://open.test"), ("stale", "https://absent.test")}
    assert found(audit("-prfc9309", code=1)) > expected


def test_the_other_formats(audit):
    cases = ElementTree.fromstring(audit("--format=junit", code=1).out).iter("testcase")
    passed = {case.get("name") for case in cases if not len(case)}
    assert passed == {"https://open.test", "https://absent.test"}
    assert len(audit("--format=csv", code=1).out.splitlines()) == 1 + len(FOUND)
    assert "line 2: Disallow: /docs/internal/" in audit("--format=table", code=1).out


def test_the_stored_format_opens_as_a_source():
    items = list(walk(str(POLICY / "snapshots")))
    assert (len(items), sum(isinstance(item, Skipped) for item in items)) == (6, 1)


def test_the_plugin_makes_a_test_of_each_origin(pytester, monkeypatch, cli):
    monkeypatch.setenv("DOCKER_HOST", cli.environment["DOCKER_HOST"])
    shutil.copytree(POLICY, pytester.path, dirs_exist_ok=True)
    markers = {
        "all": f"max_age={MAX_AGE}",
        "paths": "fail_on='disallowed', parsers='rfc9309'",
        "gone": "parsers=['rfc9309', 'protego@nowhere']",
    }
    tests = [
        f"@pytest.mark.robots_audit('registry.toml', {arguments})\n"
        f"def test_{name}(robots_origin):\n    robots_origin.check()\n"
        for name, arguments in markers.items()
    ]
    pytester.makepyfile("import pytest\n" + "".join(tests))
    result = pytester.runpytest_subprocess("-v")
    result.assert_outcomes(passed=2 + 4, failed=5 + 2 + 7, xfailed=1)
    result.stdout.fnmatch_lines(["*test_all[[]https://closed.test[]] FAILED*"])
