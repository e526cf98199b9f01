"""A possible reason for an agreed answer, and the pieces that its trials are made from."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from robotsdiff.attribution.deciding_lines import with_one_rule
from robotsdiff.core.model import Query
from robotsdiff.core.text import clip, visible
from robotsdiff.robots.lines import Reading
from robotsdiff.robots.patterns import matches
from robotsdiff.robots.urls import NOT_SENT, encode, origin_of, path_of

RULES_TRIED = 3
# A body, a query, and the verdict that the reason implies.
Prediction = tuple[bytes, Query, str]


class Guess(NamedTuple):
    """Lines are positions, counted from 0."""

    name: str
    sentence: str
    lines: tuple[int, ...]
    predictions: tuple[Prediction, ...]
    # If set, it is only for parsers whose deciding line this is.
    decided_by: int | None = None


class Subject:
    """One query of one file, the verdict that every parser gives, and their deciding lines."""

    def __init__(
        self, reading: Reading, query: Query, verdict: str, deciding: Collection[int]
    ) -> None:
        self.reading, self.lines, self.query = reading, reading.lines, query
        self.verdict, self.opposite = verdict, "disallow" if verdict == "allow" else "allow"
        self.path = encode(NOT_SENT, path_of(query.url))
        self.deciding = sorted(n for n in deciding if 0 <= n < len(self.lines))
        self.own_rules = [n for group in reading.groups_for(query.agent) for n in group.rules]

    def pattern(self, position: int) -> bytes:
        """A rule's value, spelt as `path` is."""
        return encode(NOT_SENT, self.lines[position].value)

    def matching(self, positions: Iterable[int], key: str) -> list[int]:
        """The few longest of these rules that have this key and, as we read them, match."""
        found = [
            n
            for n in positions
            if self.lines[n].key == key
            and self.lines[n].value
            and matches(self.pattern(n), self.path)
        ]
        return sorted(found, key=lambda n: -len(self.lines[n].value))[:RULES_TRIED]

    def edited(self, raws: Mapping[int, bytes]) -> bytes:
        """The file with these lines replaced."""
        return b"".join(raws.get(n, line.raw) for n, line in enumerate(self.lines))

    def only(self, position: int, body: bytes | None = None) -> bytes:
        """The file, or an edit of it, whose only rule is this one as a Disallow."""
        return with_one_rule(Reading(body) if body else self.reading, position)

    def at(self, path: bytes) -> Query:
        """The same agent's query for another path."""
        return Query(self.query.agent, origin_of(self.query.url) + path.decode())

    def cited(self, position: int) -> str:
        """A line's number and record, as in: 4 (`Disallow: /a`)."""
        return f"{position + 1} ({quoted(self.lines[position].raw.partition(b'#')[0].strip())})"


def quoted(text: bytes | str) -> str:
    """A stranger's text, inside a sentence."""
    return f"`{clip(visible(text[:400]), 60)}`"


def for_everyone(*records: bytes) -> bytes:
    """A file of one `*` group."""
    return b"User-agent: *\n" + b"".join(record.rstrip(b"\r\n") + b"\n" for record in records)
