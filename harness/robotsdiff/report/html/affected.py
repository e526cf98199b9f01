"""Every real file with a difference, so that a search finds one that has no row of its own."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from robotsdiff.core.model import Change
from robotsdiff.core.text import clip
from robotsdiff.report.masking import Mask
from robotsdiff.results.reach import Reach

_CAUSES_NAMED = 3


class ShownFile(NamedTuple):
    """Files with the same bytes share one."""

    # Its rows carry the same number.
    number: int
    names: list[str]
    queries: Mapping[Change, int]
    causes: list[str]


def shown_files(reach: Reach, mask: Mask) -> Iterator[ShownFile]:
    """Those on which most is opened come first."""
    numbered = sorted(enumerate(reach.listed.values()), key=lambda n: -n[1].queries["opened"])
    for number, file in numbered:
        names = [clip(mask.case_name(name, name), 200) for name in file.names]
        causes = [cause for cause, _ in file.causes.most_common(_CAUSES_NAMED)]
        yield ShownFile(number, names, file.queries, causes)
