"""Whether a comparison passes, and what to do next. Commands repeat what the user typed."""

from collections.abc import Sequence

from robotsdiff.core.status import Status
from robotsdiff.core.text import counted, some_of
from robotsdiff.report.views.opening import Standing, Step
from robotsdiff.results.gate import Verdict
from robotsdiff.results.labels import sides
from robotsdiff.stores.run_format import Header

_WANTED, _UNWANTED = "If the change is wanted", "If it is not"


def standing(verdict: Verdict, has_changes: bool, wrong: int, passes_as: str) -> Standing:
    """`wrong` counts the changes that look so."""
    code = f"(exit code {verdict.status.value})"
    judged = f"{counted(wrong, 'changed answer')} {'looks' if wrong == 1 else 'look'} wrong. "
    judged *= bool(wrong)
    if verdict.status == Status.FAIL:
        return Standing("Needs review", f"{judged}Someone has to decide {code}.", "bad")
    if verdict.status:
        advice = "Do not approve on this run: mend what is listed, and run it again"
        return Standing("Incomplete", f"{advice} {code}.", "bad")
    if has_changes:
        return Standing("Passes, with changes", f"{judged}--fail-on lets them pass {code}.", "warn")
    return Standing("Passes", f"There is {passes_as}, and nothing to do {code}.", "good")


def _side(header: Header, pairs: Sequence[int], side: int) -> str:
    return some_of(dict.fromkeys(sides(header, pair)[side] for pair in pairs))


def _going_back(header: Header, pairs: Sequence[int]) -> Step:
    if not pairs:
        return Step(_UNWANTED, "put back the test files, URLs and options that were used before.")
    compared = ([header.parsers[column] for column in header.pairs[pair]] for pair in pairs)
    if all((old.name, old.version) == (new.name, new.version) for old, new in compared):
        return Step(_UNWANTED, "undo what changed in the parser's code, settings or runtime.")
    return Step(_UNWANTED, f"stay on {_side(header, pairs, 0)}.")


def diff_steps(header: Header, pairs: Sequence[int]) -> tuple[Step, ...]:
    """`pairs` are those that changed."""
    going_on = f"move to {_side(header, pairs, 1)}." if pairs else "go ahead."
    return Step(_WANTED, going_on), _going_back(header, pairs)


def check_steps(header: Header, pairs: Sequence[int]) -> tuple[Step, ...]:
    command = header.invocation.accept()
    how = "this command" if command else header.invocation.accept_in_prose()
    text = f"record the new answers with {how}, and commit the result."
    return Step(_WANTED, text, command or ""), _going_back(header, pairs)


def history_steps(header: Header, pairs: Sequence[int]) -> tuple[Step, ...]:
    return (
        Step("If the changes are wanted", f"move to {_side(header, [len(header.pairs) - 1], 1)}."),
        Step("If they are not", f"{_side(header, pairs[:1], 0)} is the last release before any."),
    )


def survey_steps(header: Header, pair: int) -> tuple[Step, ...]:
    """`pair` is the one to take as an example."""
    invocation = header.invocation
    specs = (invocation.respelt.get(spec, spec) for spec in sides(header, pair))
    command = invocation.on_same_input("diff", *specs, *invocation.words("--score-by"))
    text = "compare the two, to see which changes look wrong. For example:"
    return (Step("Before you switch parsers", text, command),) if command else ()
