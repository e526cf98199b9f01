"""Delta debugging."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robotsdiff.attribution.shrinking import shrink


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
