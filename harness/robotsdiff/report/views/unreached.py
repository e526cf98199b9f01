"""What a comparison says of the changed code that its cases did and did not run."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from robotsdiff.core.text import counted, some_of
from robotsdiff.report.document import Block, Check, Heading, Table, Text, literal
from robotsdiff.stores.run_format import UNREACHED, Footer, Header, Trace, Unreached

_STATEMENTS_SHOWN = 10
_STATEMENTS_AT_MOST = 200
WHY_IT_MATTERS = "The comparison says nothing of what these do. Read them, or add a case for them."


class CodeLine(NamedTuple):
    """A sentence about one or more pairs, with the statements that it counts."""

    sentence: str
    unreached: Sequence[Unreached]


def _finding(trace: Trace) -> str:
    if trace.problem:
        return f"not traced, as {trace.problem}"
    changed = counted(trace.changed, "changed statement")
    if trace.unreached:
        return f"{len(trace.unreached):,} of {changed} never ran"
    if not trace.changed:
        return "no statement is new or changed"
    return f"all {changed} ran" if trace.changed > 1 else "the 1 changed statement ran"


def code_lines(header: Header, footer: Footer, label: Callable[[int], str]) -> list[CodeLine]:
    """Pairs with the same to say share a line. Those with unreached statements come first."""
    alike: dict[tuple[str, tuple[Unreached, ...]], list[str]] = {}
    covered = [trace for trace in footer.traces if not (trace.unreached or trace.problem)]
    together = Trace(0, sum(trace.changed for trace in covered))
    for trace in sorted(footer.traces, key=lambda trace: not trace.unreached):
        said = _finding(together if trace.changed and trace in covered else trace)
        alike.setdefault((said, trace.unreached), []).append(label(trace.pair))
    return [
        CodeLine(f"Changed code{f' in {some_of(pairs)}' * (len(header.pairs) > 1)}: {said}.", left)
        for (said, left), pairs in alike.items()
    ]


def code_blocks(lines: Sequence[CodeLine], show_all: bool, is_brief: bool) -> Iterator[Block]:
    """`is_brief` is for a screen that is full of changes already."""
    for sentence, unreached in (line for line in lines if line.unreached):
        if is_brief and not show_all:
            yield Heading(f"{sentence} --all lists them.", "warn")
            continue
        yield Heading(f"{sentence} {WHY_IT_MATTERS}", "warn")
        shown = unreached[: _STATEMENTS_AT_MOST if show_all else _STATEMENTS_SHOWN]
        rows = [[literal(f"{one.file}:{one.line}"), literal(one.text)] for one in shown]
        yield Table(["place", "statement"], rows, has_header=False)
        if rest := len(unreached) - len(shown):
            yield Text(f"  And {rest:,} more: --all shows more, and --format json all.", "warn")
    if calm := [Text(line.sentence, "dim") for line in lines if not line.unreached]:
        yield from (Text(""), *calm)


def code_checks(header: Header, footer: Footer) -> Iterator[Check]:
    """One for each pair that was traced, or could not be."""
    for trace in footer.traces:
        listing = "\n".join(f"{one.file}:{one.line}: {one.text}" for one in trace.unreached)
        suite, finding = header.spec_of(trace.pair), _finding(trace)
        if listing and UNREACHED in footer.fail_on:
            yield Check(suite, UNREACHED, f"{finding}\n{listing}")
        else:
            yield Check(suite, UNREACHED, output=f"{finding}\n{listing}".strip())


def code_data(header: Header, footer: Footer) -> dict[str, Any]:
    """The JSON fields."""
    traces = [
        {
            "parser": header.spec_of(trace.pair),
            "changed": trace.changed,
            "unreached": list(msgspec.to_builtins(trace.unreached)),
            "problem": trace.problem or None,
        }
        for trace in footer.traces
    ]
    every = [one for trace in footer.traces for one in trace.unreached]
    return {"unreached": list(msgspec.to_builtins(every)), "traces": traces}
