"""Changes that belong to no single query: a method, a setting, or a block of the sweep."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec.structs import astuple

from robotsdiff.core.model import NOT_RECORDED, SILENT, Outcome
from robotsdiff.core.questions import ACCESS, VALUE_KINDS
from robotsdiff.core.served import FETCH
from robotsdiff.results.summary import Summary
from robotsdiff.stores.run_format import SETTING


class WholeChange(NamedTuple):
    """`before` and `after` are counts of answered queries for a method, and else texts."""

    pair: int
    about: Literal["method", "setting", "block"]
    name: str
    before: str | int | None
    after: str | int | None
    # It is a finding if the gate fails on any of these.
    kinds: tuple[str, ...]


def whole_changes(summary: Summary) -> Iterator[WholeChange]:
    for pair in range(len(summary.header.pairs)) if summary.header.is_comparison else ():
        yield from _settings(summary, pair)
        yield from _methods(summary, pair)
    for pair, block, kind, before, after, could_be in map(astuple, summary.footer.drifted_blocks):
        name = block if kind == ACCESS else f"{block} ({kind})"
        yield WholeChange(pair, "block", name, before, after, could_be)


def _settings(summary: Summary, pair: int) -> Iterator[WholeChange]:
    first, second = (summary.header.parsers[column] for column in summary.header.pairs[pair])
    old, new = first.settings, second.settings
    # A side that has none is a bare parser, or a record from before there were any.
    for name in (
        sorted(old.keys() | new.keys()) if old and (new or first.name == second.name) else ()
    ):
        if old.get(name) != new.get(name):
            yield WholeChange(pair, "setting", name, old.get(name), new.get(name), (SETTING,))


def _methods(summary: Summary, pair: int) -> Iterator[WholeChange]:
    old, new = (summary.answers[column] for column in summary.header.pairs[pair])
    is_one_sided = (old == Outcome.UNSUPPORTED) != (new == Outcome.UNSUPPORTED)
    kinds, is_recorded = summary.patterns["kind"], old != NOT_RECORDED
    one_sided = set(kinds[is_one_sided & is_recorded])
    for name, kind in {FETCH: f"{FETCH} {ACCESS}", **{kind: kind for kind in VALUE_KINDS}}.items():
        if kind in one_sided:
            asked = is_recorded & (kinds == kind)
            before, after = (summary.count(asked & ~side.isin(SILENT)) for side in (old, new))
            # A crawler that has stopped fetching leaves verdicts unknown.
            change = "fault" if name == FETCH and after < before else "value"
            yield WholeChange(pair, "method", name, before, after, (change,))
