"""Any bytes give a result or a clear error, and what is written reads back the same."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robotsdiff.attribution.shrinking import shrink
from robotsdiff.core.config import load_config
from robotsdiff.core.errors import RobotsdiffError
from robotsdiff.core.model import Answers, Case, Outcome, ParserInfo, Query
from robotsdiff.core.text import escape_bytes, unescape_bytes, visible
from robotsdiff.parsers.worker.protocol import AnswerSheet, ProtocolError, Request, read_handshake
from robotsdiff.results.summary import Summary
from robotsdiff.sources.corpus import case_text, read_corpus
from robotsdiff.sources.queries import read_urls
from robotsdiff.sources.walk import walk
from robotsdiff.stores.baseline import baseline_text, baselines_of, read_baseline
from robotsdiff.stores.run_file import open_run, write_run
from robotsdiff.stores.run_format import Header, Result
from robotsdiff.stores.shards import ShardFacts, read_shard, shard_bytes
from support import FIXTURES, small_files
from test_bulk import warc_bytes
from test_sources import tar_bytes, zip_bytes

STORED = FIXTURES / "format-1"
PARSER = ParserInfo("one", "1.0", "here", name="one")
TEXTPROTO = b'tests { robotstxt: "a\\xff" test_expectations { expected_outcome: ALLOWED } }'

text = st.text(max_size=12)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["allow", "inf", "x"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["outcome", "value", "line", "detail"]), inner)
    ),
    max_leaves=6,
)


@st.composite
def results(draw):
    asked = draw(st.lists(st.tuples(text, text), min_size=1, max_size=4, unique=True))
    queries = (
        *(Query(agent, f"https://example.com/{path}") for agent, path in asked),
        Query(kind="sitemaps"),
    )
    words = [draw(st.sampled_from(Outcome)).value for _ in asked] + [
        json.dumps([draw(text)], ensure_ascii=False)
    ]
    body = draw(st.binary(max_size=40) | st.text("ab \n\\'\"", max_size=20).map(str.encode))
    case = Case(
        f"encoding/x{draw(text)}", "a.toml", body, queries, "encoding", draw(st.text('ab "é'))
    )
    return Result(case, (Answers.of(words),))


@st.composite
def damaged(draw, sound):
    data = bytearray(sound)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        data[start : start + draw(st.integers(0, 3))] = draw(
            st.binary(max_size=3) | st.sampled_from([b"-", b"9", b"[", b'"'])
        )
    return bytes(data[: draw(st.none() | st.integers(0, len(data)))])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def items(path):
    return list(walk(str(path)))


@pytest.mark.parametrize(
    ("name", "sound", "read"),
    [
        ("a.toml", (STORED / "cases.toml").read_bytes(), items),
        ("a.textproto", TEXTPROTO, items),
        ("a.zip", zip_bytes({"a": b"User-agent: *\n"}), items),
        ("a.tar", tar_bytes({"a": b"User-agent: *\n"})[:2048], items),
        ("a.tar.gz", tar_bytes({"a": b"User-agent: *\n"}, "w:gz"), items),
        ("a.warc", warc_bytes(small_files(2), gzip=False), items),
        ("a.warc.gz", warc_bytes(small_files(2)), items),
        ("urls.txt", b"URL\n/a\nhttps://example.org/b\n", read_urls),
        ("robotsdiff.toml", (STORED / "robotsdiff.toml").read_bytes(), load_config),
        ("a.txt", (STORED / "reports/baseline/rfc9309.txt").read_bytes(), read_baseline),
        ("run.jsonl", (STORED / "run.jsonl").read_bytes(), lambda path: Summary(open_run(path))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@settings(max_examples=150)
@given(data=st.data())
def test_any_bytes_give_a_result_or_an_error_that_names_the_file(folder, name, sound, read, data):
    path = folder / name
    path.write_bytes(data.draw(damaged(sound) | st.binary(max_size=50)))
    try:
        read(path)
    except RobotsdiffError as error:
        assert name in str(error)


@given(st.binary())
def test_escapes_are_printable_and_reversible(data):
    assert visible(data).isprintable()
    assert unescape_bytes(escape_bytes(data)) == data


@given(results())
def test_a_saved_case_reads_back(result):
    (case,) = read_corpus(case_text(result.case).encode(), "a.toml")
    assert (case.id, case.body) == (result.case.id, result.case.body)
    assert [(q.agent, q.subject) for q in case.queries] == [
        (q.agent, q.subject) for q in result.case.queries
    ]


@given(results())
def test_a_baseline_reads_back(folder, result):
    (record,) = baselines_of([PARSER], [result])
    (folder / "one.txt").write_text(baseline_text(record))
    assert read_baseline(folder / "one.txt").cases == record.cases


@given(st.lists(results(), min_size=1, max_size=3))
def test_a_run_file_and_a_shard_read_back(folder, written):
    with write_run(folder / "run.jsonl", Header(command="run", parsers=(PARSER,))) as writer:
        for result in written:
            writer.add(result)
        writer.finish()
    assert list(open_run(folder / "run.jsonl").results()) == written
    (folder / "shard").write_bytes(shard_bytes(written, ShardFacts(["one"], len(written), 0, [])))
    assert next(read_shard(folder / "shard")) == written


@given(
    st.binary(max_size=30)
    | st.lists(json_values, max_size=3).map(lambda a: json.dumps({"id": 1, "answers": a}).encode())
)
def test_a_reply_is_taken_whole_or_not_at_all(line):
    with suppress(ProtocolError):
        read_handshake(line)
    sheet = AnswerSheet(Request(b"", [Query("a", "/"), Query("a", kind="crawl-delay")]))
    try:
        count = sheet.add_reply(line, 1, 2)
    except ProtocolError:
        assert sheet.answers() == Answers("")
    else:
        words = sheet.answers().words()
        assert len(words) == count
        assert words[0] in ("allow", "error")
        assert words[1:] != ["allow"]


@given(
    st.lists(st.integers(0, 9), max_size=40),
    st.sets(st.integers(0, 9), max_size=3),
    st.integers(0, 2),
)
def test_shrinking_keeps_the_property_and_nothing_spare(numbers, needed, remainder):
    def has(kept):
        return needed <= set(kept) and sum(kept) % 3 != remainder

    def holds(kept):
        return has(kept)
        yield

    with pytest.raises(StopIteration) as stop:
        next(shrink(numbers, holds, 10_000))
    kept = stop.value.value
    assert has(kept) or kept == numbers
    assert not any(has(kept[:n] + kept[n + 1 :]) for n in range(len(kept)))
