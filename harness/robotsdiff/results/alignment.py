"""Holding today's results against what a parser answered earlier: in a baseline, or in a run."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import structs

from robotsdiff.core.model import NOT_RECORDED, Answers
from robotsdiff.stores.baseline import Baseline, BaselineCase, Question, question
from robotsdiff.stores.run_format import CaseEdit, Edit, Result


class Alignment:
    """Puts each baseline's answers beside the result's, and notes what cannot be compared."""

    def __init__(self, baselines: Sequence[Baseline]) -> None:
        self._baselines = baselines
        self._seen: set[str] = set()
        self._edits: dict[tuple[Edit, str], int] = {}

    def align(self, result: Result) -> Iterator[Result]:
        """The columns alternate: a baseline's, then the result's own at the same position."""
        case = result.case
        self._seen.update(case.ids)
        questions, body_hash = [question(query) for query in case.queries], case.body_hash()
        # Files that are identical today may have differed then.
        alike: list[tuple[list[Answers], list[str]]] = []
        for case_id in case.ids:
            earlier = [
                self._earlier(baseline, case_id, body_hash, questions)
                for baseline in self._baselines
            ]
            ids = next((ids for answers, ids in alike if answers == earlier), None)
            if ids is None:
                alike.append((earlier, [case_id]))
            else:
                ids.append(case_id)
        for earlier, (first, *copies) in alike:
            part = structs.replace(case, id=first, source=first, copies=tuple(copies))
            columns = zip(earlier, result.answers, strict=True)
            yield Result(part if case.real else case, tuple(a for both in columns for a in both))

    def _earlier(
        self, baseline: Baseline, case_id: str, body_hash: str, questions: list[Question]
    ) -> Answers:
        recorded = baseline.cases.get(case_id)
        if recorded is None or recorded.body_hash != body_hash:
            self._note("added" if recorded is None else "edited", case_id, len(questions))
            return Answers.of([NOT_RECORDED] * len(questions))
        self._note("added", case_id, len(set(questions) - recorded.answers.keys()))
        self._note("removed", case_id, len(recorded.answers.keys() - questions))
        return Answers.of(recorded.answers.get(asked, NOT_RECORDED) for asked in questions)

    def _note(self, edit: Edit, case_id: str, queries: int) -> None:
        if queries:
            self._edits[edit, case_id] = max(queries, self._edits.get((edit, case_id), 0))

    def edits(self, is_in_scope: Callable[[str, BaselineCase], bool]) -> list[CaseEdit]:
        """Call once every result has been aligned."""
        for baseline in self._baselines:
            for case_id, recorded in baseline.cases.items():
                if case_id not in self._seen and is_in_scope(case_id, recorded):
                    self._note("removed", case_id, len(recorded.answers))
        return [CaseEdit(edit, case, count) for (edit, case), count in sorted(self._edits.items())]
