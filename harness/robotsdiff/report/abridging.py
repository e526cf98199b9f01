"""Shortens a long rule, URL or value without losing the part that matters."""

from collections import Counter
from functools import lru_cache
from itertools import groupby, islice

from robotsdiff.core.text import visible

_CONTEXT = 6
_LONGEST_READ = 1 << 17


@lru_cache(maxsize=256)
def kept_parts(text: str, width: int, other: str = "") -> tuple[str, ...]:
    """The pieces to show, with something left out between any two.

    They are both ends, the place where the text departs from `other`, and its rarest marks.
    """
    sample = text[:width]
    # An invisible character takes several to write out.
    width = width * len(sample) // len(visible(sample)) if sample else width
    if len(text) <= width:
        return (text,)
    departures = (n for n, (a, b) in enumerate(zip(text, other, strict=False)) if a != b)
    places = [next(departures, len(other))] if other else []
    counts = Counter(text[:_LONGEST_READ])
    rarest = sorted(counts, key=lambda char: (counts[char], char.isalnum() and char.isascii()))
    is_padded = max(counts.values()) > len(text) / 2
    places += [text.find(c) for c in rarest if is_padded or not (c.isalnum() and c.isascii())][:40]
    head, tail = width // 3, width // 4
    wanted = dict.fromkeys([*range(head), *range(len(text) - tail, len(text))])
    for place in places:
        around = range(max(place - _CONTEXT, 0), min(place + 2 * _CONTEXT, len(text)))
        if len(wanted.keys() | around) <= width:
            wanted |= dict.fromkeys(around)
    kept = sorted(islice(wanted | dict.fromkeys(range(width)), width))
    runs = groupby(enumerate(kept), lambda numbered: numbered[1] - numbered[0])
    return tuple("".join(text[position] for _, position in run) for _, run in runs)


def abridged(text: str, width: int, other: str = "") -> str:
    """With an ellipsis for each gap, and invisible characters written out."""
    return "…".join(map(visible, kept_parts(text, width, other)))
