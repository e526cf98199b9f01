"""The control for one file: which of its rules does each parser give an agent?"""

import re
from collections.abc import Iterable, Sequence

from robotsdiff.attribution.experiments import Pair, Trial
from robotsdiff.core.model import DEFAULT_ORIGIN, Query
from robotsdiff.robots.lines import Line, Reading, read_line

# No rule of a skeleton has this number, so a parser that blocks its URL does so without a rule.
NO_STRETCH = 0
_ALLOW = re.compile(b"allow", re.IGNORECASE)
_DISALLOW_FOR = {b"Allow": b"Disallow", b"ALLOW": b"DISALLOW"}


def stretch_url(stretch: int) -> str:
    """The URL that only this stretch of a skeleton blocks."""
    return f"{DEFAULT_ORIGIN}/stretch{stretch}z"


class Skeleton:
    """A file with one plain Disallow for each stretch of rules, and all else as it is.

    A stretch is a run of rules that are spelt alike around their paths. Asking about its URL
    shows whether a parser gives it to an agent, whatever the parser makes of the real paths.
    """

    def __init__(self, reading: Reading) -> None:
        # By the position of each rule that has a path.
        self.stretch_of: dict[int, int] = {}
        lines: list[Line] = []
        stretch, last_frame = NO_STRETCH, None
        for position, line in enumerate(reading.lines):
            frame = _frame(line) if line.is_rule and line.value else None
            if frame is None:
                lines.append(line)
            else:
                if frame != last_frame:
                    stretch += 1
                    path = stretch_url(stretch).removeprefix(DEFAULT_ORIGIN).encode()
                    lines.append(read_line(path.join(frame)))
                self.stretch_of[position] = stretch
            last_frame = frame
        self.reading = Reading.of(lines)

    def trial(self, pair: Pair, agent: str, stretches: Iterable[int]) -> Trial:
        return Trial(pair, self.reading.body, [Query(agent, stretch_url(n)) for n in stretches])


def _frame(line: Line) -> Sequence[bytes]:
    """What stands before and after a rule's path, with Disallow in the spelling of an Allow."""
    end = len(line.raw.partition(b"#")[0].rstrip())
    before = line.raw[: end - len(line.value)]
    if line.key == "allow":
        before = _ALLOW.sub(lambda key: _DISALLOW_FOR.get(key[0], b"dis" + key[0]), before, 1)
    return before, line.raw[end:]
