import signal
import uuid

import pytest

from robotsdiff.core import limits
from support import SUPPORT, command_parser, corpus_file, outcomes, processes_with, wait_for

BODY = "User-agent: *\nDisallow: /a\n"


@pytest.fixture
def faulty(cli):
    cli.write("robotsdiff.toml", command_parser("faulty", SUPPORT / "faulty_adapter.py"))

    def run(*paths, body=BODY, timeout=5):
        cli.write("a.toml", corpus_file(body, *paths))
        return cli("run", "a.toml", "-p", "faulty", "--timeout", timeout, "--format", "json")

    return run


def test_reppys_abort_is_pinned_on_its_query(cli):
    cli.write("a.toml", corpus_file(BODY, "/a", "http://[::1]/a", "/b"))
    ran = cli("run", "a.toml", "-p", "reppy", "-p", "rfc9309", "--format", "json")
    assert outcomes(ran, "reppy") == ["disallow", "crash", "allow"]
    assert "SIGABRT" in ran.json["results"][1]["details"]["reppy"]


def test_rerps_hang_is_pinned_on_its_query(cli):
    body = "User-agent: *\nDisallow: /x\nDisallow: /" + "*a" * 12 + "b\n"
    cli.write("a.toml", corpus_file(body, "/x", "/" + "a" * 60, "/y", extra="timeout = 1"))
    assert outcomes(cli("run", "a.toml", "-p", "rerp", "--format", "json"), "rerp") == [
        "disallow",
        "timeout",
        "allow",
    ]


def test_an_error_while_parsing_is_no_verdict(cli):
    cli.write("a.toml", corpus_file("User-agent: *\nDisallow: //[\n", ("/a", "allow"), "/b"))
    ran = cli("run", "a.toml", "-p", "protego==0.3.0", "--format", "json")
    assert outcomes(ran, "protego==0.3.0") == ["error", "error"]
    assert [(row["met"], row["faults"]) for row in ran.json["families"]] == [(0, 2)]


def test_each_misbehaviour_costs_one_query(faulty):
    expected = {
        "exit": "crash",
        "memory": "crash",
        "flood": "disallow",
        "endless-line": "error",
        "print": "error",
        "wrong-id": "error",
        "too-many": "error",
        "true": "error",
        "null": "error",
        "maybe": "error",
        "no-outcome": "error",
    }
    ran = faulty(*(path for how in expected for path in (f"/{how}", f"/{how}/after")))
    assert outcomes(ran, "faulty") == [
        word for fault in expected.values() for word in (fault, "disallow")
    ]


@pytest.mark.parametrize("how", ["hang", "spin", "flood-forever"])
def test_silence_times_out(faulty, how):
    assert outcomes(faulty("/a", f"/{how}", "/b", timeout=1), "faulty") == [
        "disallow",
        "timeout",
        "disallow",
    ]


def test_the_limit_is_for_a_query_not_a_batch(faulty):
    assert set(outcomes(faulty(*(f"/{n}/slow" for n in range(8)), timeout=1), "faulty")) == {
        "disallow"
    }


def test_a_crash_while_parsing_covers_the_case(faulty):
    ran = faulty("/a", "/b", body="# die in parse\n")
    assert outcomes(ran, "faulty") == ["crash", "crash"]
    assert ran.json["results"][0]["details"]["faulty"].startswith("while parsing")


def test_restarts_are_bounded_and_the_rest_is_no_verdict(faulty):
    ran = faulty(*(f"/{n}/exit" for n in range(limits.RESTARTS_PER_CASE)), "/a")
    assert outcomes(ran, "faulty") == ["crash"] * limits.RESTARTS_PER_CASE + ["error"]


@pytest.mark.parametrize("how", ["stopped", "hang-once", "exit-once"])
def test_a_slow_machine_is_no_finding(cli, faulty, how):
    cli.write("b.toml", corpus_file(BODY, f"/{how}", extra="timeout = 0.2"))
    ran = cli("run", "b.toml", "-p", "faulty", "--format", "json")
    assert outcomes(ran, "faulty") == ["disallow"]


@pytest.mark.parametrize("how", ["exit-once", "raise-once"])
def test_a_fault_that_does_not_happen_again_is_disclosed(faulty, how):
    ran = faulty(f"/{how}")
    assert outcomes(ran, "faulty") == ["disallow"]
    assert "faulty failed 1 time" in ran.json["warnings"][0]
    assert "WARNING" in ran.err


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_command(cli, faulty, ending):
    cli.environment["MARKER"] = marker = uuid.uuid4().hex
    cli.write("a.toml", corpus_file(BODY, "/hang"))
    earlier = cli.write("out/run.jsonl", "an earlier run")
    with cli.start("run", "a.toml", "-p", "faulty", "-p", "urllib", "-o", "out") as process:
        wait_for((cli.folder / "hanging").exists)
        assert len(processes_with(marker)) > 2
        process.send_signal(ending)
        _, errors = process.communicate(timeout=60)
    wait_for(lambda: not processes_with(marker))
    assert earlier.read_text() == "an earlier run"
    if ending != signal.SIGKILL:
        assert (process.returncode, errors.strip()) == (130, b"Interrupted.")
        assert list(earlier.parent.iterdir()) == [earlier]
