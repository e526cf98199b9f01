"""Delta debugging: the fewest items that still have a property."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from robotsdiff.attribution.experiments import Experiment

Item = TypeVar("Item")


def shrink(
    items: Sequence[Item], holds: Callable[[list[Item]], Experiment[bool]], most_tries: int
) -> Experiment[list[Item]]:
    """Drop ever smaller stretches. Given enough tries, no single item of the result can go."""
    kept = list(items)
    stretch = max(len(kept) // 2, 1)
    while kept and most_tries > 0:
        before, end = len(kept), len(kept)
        while end > 0 and most_tries > 0:
            start = max(end - stretch, 0)
            most_tries -= 1
            if (yield from holds(kept[:start] + kept[end:])):
                del kept[start:end]
            end = start
        if stretch == 1 and len(kept) == before:
            break
        stretch = max(min(stretch, len(kept)) // 2, 1)
    return kept
