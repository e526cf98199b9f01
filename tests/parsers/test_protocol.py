"""Replies that an adapter might send."""

import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from robotsdiff.core.model import Answers, Query
from robotsdiff.parsers.worker.protocol import AnswerSheet, ProtocolError, Request, read_handshake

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
