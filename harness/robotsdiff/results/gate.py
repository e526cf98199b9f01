"""Whether a comparison passes. It is read from the run file, so a stored run gives the same."""

from collections.abc import Iterator

from robotsdiff.core.errors import FINDING, CannotEvaluateError, InputError
from robotsdiff.core.model import CHANGES, FAULTS, NON_ANSWERS
from robotsdiff.core.text import counted, some_of
from robotsdiff.results.summary import Summary

EDITS = ("added", "removed", "edited")
EVERYTHING = (*CHANGES, *EDITS)


def findings(summary: Summary) -> list[str]:
    """The kinds of change and edit that occurred and that the gate fails on."""
    occurred = {change for change in CHANGES if summary.changed(change)}
    return [kind for kind in summary.footer.fail_on if kind in occurred or _has_edit(summary, kind)]


def _has_edit(summary: Summary, kind: str) -> bool:
    return any(edit.edit == kind for edit in summary.footer.edits)


def blind_spots(summary: Summary) -> list[str]:
    """Reasons why finding nothing would prove nothing."""
    return [*_unevaluated(summary), *_unread(summary)] if summary.header.is_gate else []


def _unevaluated(summary: Summary) -> Iterator[str]:
    header = summary.header
    yield from (f"{missing.spec} was not compared: {missing.reason}" for missing in header.missing)
    for pair, (_, column) in enumerate(header.pairs):
        if not summary.compared(pair):
            yield f"no query of {header.specs[column]} has an earlier answer to compare with"
        elif NON_ANSWERS.issuperset(pattern.answers[column] for pattern in summary.patterns):
            yield f"{header.specs[column]} answered no query"
    if "fault" not in summary.footer.fail_on and (new_faults := summary.changed("fault")):
        # However narrow the gate, a query that got no verdict may have opened.
        yield f"{counted(new_faults, 'query', 'queries')} had an answer and now faulted"


def _unread(summary: Summary) -> Iterator[str]:
    if unread := [entry.source for entry in summary.footer.skipped if not entry.intended]:
        yield f"some input could not be read: {some_of(dict.fromkeys(unread))}"


def lasting_faults(summary: Summary) -> int:
    """Queries on which both sides of a pair fault alike: no change, but no verdict either."""
    return sum(
        count
        for (_, _, answers), count in summary.patterns.items()
        if any(answers[old] == answers[new] in FAULTS for old, new in summary.header.pairs)
    )


def exit_code(summary: Summary) -> int:
    if any(skipped.malformed for skipped in summary.footer.skipped):
        return InputError.exit_code
    if summary.header.is_gate and any(_unevaluated(summary)):
        return CannotEvaluateError.exit_code
    if findings(summary):
        return FINDING
    return CannotEvaluateError.exit_code if blind_spots(summary) else 0
