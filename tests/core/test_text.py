"""Showing strangers' text."""

from hypothesis import given
from hypothesis import strategies as st

from robotsdiff.core.text import escape_bytes, unescape_bytes, visible


@given(st.binary())
def test_escapes_are_printable_and_reversible(data):
    assert visible(data).isprintable()
    assert unescape_bytes(escape_bytes(data)) == data
