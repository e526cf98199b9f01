"""The bundled corpus is well formed, the reference meets it, and it catches every seeded bug."""

import base64
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from robotsdiff.core.model import FAMILIES, Case, ScoreBy
from robotsdiff.sources.corpus import read_corpus
from support import FIXTURES
from support.seeded_bugs import BUGS, RegexMatcher, Rfc9309

FILES = sorted((Path(__file__).resolve().parents[2] / "corpus").glob("*.toml"))
CASES = [case for path in FILES for case in read_corpus(path.read_bytes(), str(path))]
QUERIES = [(case, query) for case in CASES for query in case.queries]
RFC_SECTIONS = {"2.1", "2.2", "2.2.1", "2.2.2", "2.2.3", "2.2.4", "2.3.1.5", "2.5"}
RFC_SECTIONS |= {"2.3", "2.3.1.1", "2.3.1.2", "2.3.1.3", "2.3.1.4"}
# The RFC is silent on byte-order marks, so no label of its own can catch this bug.
CAUGHT_BY_GOOGLE_LABELS = {"bom-kept"}


def cases_in(family: str) -> list[Case]:
    return [case for case in CASES if case.family == family]


def misses(parser: Rfc9309, cases: list[Case], score_by: ScoreBy = "rfc9309") -> list[str]:
    found = []
    # The reference does not fetch.
    for case in (case for case in cases if not case.served):
        parser.parse(case.body)
        for query in case.queries:
            expected = query.expected(score_by)
            if query.kind != "access" or expected is None:
                continue
            if parser.allowed(query.agent, query.url).allowed != (expected == "allow"):
                found.append(f"{case.id} {query.agent} {query.url[:80]}")
    return found


def test_each_family_has_its_own_file():
    files = {(Path(case.source).stem, case.family) for case in CASES}
    other_values = {("other-values", "crawl-delay"), ("other-values", "sitemaps")}
    assert files - other_values == {(f, f) for f in FAMILIES}


def test_the_corpus_is_large_enough():
    assert len(QUERIES) >= 400
    assert min(len(cases_in(family)) for family in FAMILIES) >= 3


def test_every_case_and_query_says_why():
    assert [case.id for case in CASES if not case.why.endswith(".")] == []
    assert [case.id for case, query in QUERIES if not query.why.endswith(".")] == []


def test_no_input_is_asked_twice():
    asked = Counter((case.given(), query.agent, query.subject) for case, query in QUERIES)
    assert [key for key, count in asked.items() if count > 1] == []


def test_every_query_cites_the_rfc_or_is_unspecified():
    for case, query in QUERIES:
        assert query.expectations, case.id
        first = query.expectations[0]
        assert first.authority == "rfc9309", case.id
        assert first.answer is None or first.section in RFC_SECTIONS, case.id
        assert first.answer is None or query.kind == "access", case.id


def test_google_labels_add_something():
    repeated = [
        case.id
        for case, query in QUERIES
        if len(query.expectations) > 1 and query.expected("google") == query.expected("rfc9309")
    ]
    assert repeated == []


@pytest.mark.parametrize("family", FAMILIES)
def test_no_constant_answer_passes_a_family(family):
    expected = {query.expected("rfc9309") for case in cases_in(family) for query in case.queries}
    assert expected >= {"allow", "disallow"}


def test_queries_name_only_hosts_reserved_for_examples():
    hosts = {re.match(r"\w+://([^/?#]*)|", query.url)[1] for _, query in QUERIES} - {None}
    reserved = re.compile(r"(www\.)?example\.(com|org)(:\d+)?|\[2001:db8::1\]", re.IGNORECASE)
    assert [host for host in hosts if not reserved.fullmatch(host)] == []


def test_the_size_case_sits_exactly_on_the_limit():
    (case,) = (case for case in CASES if case.id == "size-limits/around-500-kib")
    assert case.body[: 500 * 1024].endswith(b"\nDisallow: /last-inside\n")


@pytest.mark.parametrize("family", FAMILIES)
def test_the_reference_meets_every_rfc_label(family):
    assert misses(Rfc9309(), cases_in(family)) == []


def test_the_base_of_the_regex_bugs_has_no_fault_of_its_own():
    assert misses(RegexMatcher(), CASES) == []


def test_bugs_are_seeded_in_every_family():
    assert len(BUGS) >= 30
    assert {bug.family for bug in BUGS.values()} == set(FAMILIES) - {"retrieval"}


@pytest.mark.parametrize("name", BUGS)
def test_a_seeded_bug_fails_in_its_family(name):
    bug = BUGS[name]
    cases = cases_in(bug.family)
    score_by = "google" if name in CAUGHT_BY_GOOGLE_LABELS else "rfc9309"
    assert set(misses(bug(), cases, score_by)) - set(misses(Rfc9309(), cases, score_by))


def test_the_corpus_tells_all_seeded_bugs_apart():
    small = [case for case in CASES if len(case.body) < 1000]
    names_by_misses = {}
    for name, bug in BUGS.items():
        cases = cases_in(bug.family) if bug.family == "size-limits" else small
        names_by_misses.setdefault(tuple(misses(bug(), cases, "google")), []).append(name)
    assert [names for names in names_by_misses.values() if len(names) > 1] == []


@pytest.mark.parametrize(
    ("rules", "path"),
    [
        ("Disallow: /a=b", "/a=b"),
        ("Disallow: /*sort=", "/x?sort=1"),
        ("Disallow: /", "/robots.txt"),
        ("Disallow: /*.pdf", "/a.pdf"),
        ("Allow: /*\nDisallow: /docs/", "/docs/a"),
    ],
)
def test_inputs_that_real_upgrades_changed_are_present(rules, path):
    wanted = (f"User-agent: *\n{rules}\n".encode(), f"https://example.com{path}")
    assert wanted in {(case.body, query.url) for case, query in QUERIES}


@pytest.mark.parametrize("name", ["reported.json", "from-real-files.json"])
def test_collected_inputs_are_present(name):
    present = {(case.body, query.agent, query.url) for case, query in QUERIES}
    entries = json.loads((FIXTURES / "collected" / name).read_bytes())
    assert entries
    for entry in entries:
        text = entry.get("robots")
        body = base64.b64decode(entry["robots_base64"]) if text is None else text.encode()
        assert (body, entry["agent"], entry["url"]) in present, entry["id"]
