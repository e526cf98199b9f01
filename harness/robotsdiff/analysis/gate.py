"""Whether a comparison passes. It is read from the run file, so a stored run gives the same."""

from robotsdiff.analysis.summary import Summary
from robotsdiff.errors import FINDING, CannotEvaluateError, InputError
from robotsdiff.model import CHANGES, FAULTS
from robotsdiff.text import counted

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
    header = summary.header
    if header.command not in ("diff", "check"):
        return []
    found = [f"{missing.spec} was not compared: {missing.reason}" for missing in header.missing]
    faults = summary.faults()
    for pair, (_, column) in enumerate(header.pairs):
        if not summary.compared(pair):
            found.append(
                f"no query of {header.specs[column]} has an earlier answer to compare with"
            )
        elif (
            sum(count for (where, _), count in faults.items() if where == column) == summary.queries
        ):
            found.append(f"{header.specs[column]} answered no query")
    if "fault" not in summary.footer.fail_on and (new_faults := summary.changed("fault")):
        # However narrow the gate, a query that got no verdict may have opened.
        found.append(f"{counted(new_faults, 'query', 'queries')} had an answer and now faulted")
    return found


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
    if blind_spots(summary):
        return CannotEvaluateError.exit_code
    return FINDING if findings(summary) else 0
