"""Holding today's results against what a parser answered earlier: in a baseline, or in a run."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

from msgspec import structs

from robotsdiff.core.model import FAULTS, NOT_RECORDED, Answers, Case, Change, Outcome, Query
from robotsdiff.core.questions import ACCESS, VALUE_KINDS
from robotsdiff.core.text import counted
from robotsdiff.sources.scope import Scope
from robotsdiff.sources.walk import SWEEP
from robotsdiff.stores.baseline import Baseline, BaselineCase, Question, question
from robotsdiff.stores.digests import Block, counts_in
from robotsdiff.stores.run_format import BlockDrift, CaseEdit, Edit, Result

# Asks a baseline's parser again, by its position: each item is the answers of one that may be it.
# The flag says that a digest will tell; without one, only the recorded release itself will do.
Recall = Callable[[int, Sequence[Case], bool], Iterator[list[Answers]]]


class Alignment:
    """Puts each baseline's answers beside the result's, and notes what cannot be compared."""

    def __init__(self, baselines: Sequence[Baseline], recall: Recall | None = None) -> None:
        """Without `recall`, the baselines hold generated cases query by query, like any other."""
        self._baselines, self._recall = baselines, recall
        self._seen: set[str] = set()
        self._edits: dict[tuple[Edit, str], int] = {}
        # By baseline: queries of ours that are newer than it, and had no earlier answer.
        self._too_new: Counter[int] = Counter()
        self.drifted_blocks: list[BlockDrift] = []

    def align(self, batch: list[Result]) -> list[Result]:
        """The columns alternate: a baseline's, then the result's own at the same position."""
        if not (self._recall and batch[0].case.block):
            return [part for result in batch for part in self._align(result)]
        block = Block(batch)
        self._seen.add(f"{SWEEP}/{block.name}")
        columns = [self._earlier_in_block(n, block) for n in range(len(self._baselines))]
        return [_beside(r.case, earlier, r) for r, *earlier in zip(batch, *columns, strict=True)]

    def _align(self, result: Result) -> Iterator[Result]:
        case = result.case
        self._seen.update(case.ids)
        questions, body_hash = [question(query) for query in case.queries], case.body_hash()
        # Files that are identical today may have differed then.
        alike: list[tuple[list[Answers], list[str]]] = []
        for case_id in case.ids:
            earlier = [
                self._earlier(number, case, case_id, body_hash, questions)
                for number in range(len(self._baselines))
            ]
            ids = next((ids for answers, ids in alike if answers == earlier), None)
            if ids is None:
                alike.append((earlier, [case_id]))
            else:
                ids.append(case_id)
        for earlier, (first, *copies) in alike:
            part = structs.replace(case, id=first, source=first, copies=tuple(copies))
            yield _beside(part if case.real else case, earlier, result)

    def _earlier(
        self, number: int, case: Case, case_id: str, body_hash: str, questions: list[Question]
    ) -> Answers:
        baseline = self._baselines[number]
        recorded = baseline.cases.get(case_id)
        if recorded and recorded.body_hash != body_hash:
            self._note("edited", case_id, len(questions))
            return Answers.of([NOT_RECORDED] * len(questions))
        known = recorded.answers if recorded else {}
        self._note("removed", case_id, len(known.keys() - questions))
        words = [known.get(asked, NOT_RECORDED) for asked in questions]
        missing = [n for n, word in enumerate(words) if word == NOT_RECORDED]
        newer = [
            n
            for n in missing
            if baseline.format == 1 and _is_newer(case, case.queries[n], recorded)
        ]
        self._note("added", case_id, len(missing) - len(newer))
        if newer and (found := self._released(number, [case], len(newer))):
            for position in newer:
                words[position] = found[0][position]
        return Answers.of(words)

    def _released(self, number: int, cases: Sequence[Case], too_new: int) -> list[Answers] | None:
        """What the recorded release says to queries that its baseline lacks."""
        found = next(self._recall(number, cases, False), None) if self._recall else None
        self._too_new[number] += 0 if found else too_new
        return found

    def _earlier_in_block(self, number: int, block: Block) -> list[Answers]:
        baseline, size = self._baselines[number], len(block.kinds)
        record = baseline.blocks.get(block.name)
        if record is None or record.cases_hash != block.cases_hash:
            is_too_new = baseline.format == 1
            self._note(
                "edited" if record else "added", f"{SWEEP}/{block.name}", size * (not is_too_new)
            )
            found = self._released(number, block.cases, size * is_too_new)
            return found or _by_case(block, [NOT_RECORDED] * size)
        today = block.words(number)
        digests = block.digests(today)
        if digests == record.digests:
            return [result.answers[number] for result in block.results]
        # For each kind of question, any answers with the recorded digest are the recorded answers.
        recalled = self._recall(number, block.cases, True) if self._recall else iter(())
        candidates = chain(
            [today, [Outcome.UNSUPPORTED.value] * size],
            ([word for answers in found for word in answers.words()] for found in recalled),
        )
        by_kind: dict[str, list[str]] = {}
        while len(by_kind) < len(digests) and (words := next(candidates, None)):
            fitting = block.digests(words).items() & record.digests.items()
            by_kind = {kind: words for kind, _ in fitting} | by_kind
        for kind in (kind for kind in digests if kind not in by_kind):
            before, after = record.digests.get(kind, ""), digests[kind]
            could_be = _could_be(kind, before, after)
            self.drifted_blocks.append(
                BlockDrift(number, block.name, kind, before, after, could_be)
            )
            by_kind[kind] = [NOT_RECORDED] * size
        return _by_case(block, [by_kind[kind][n] for n, kind in enumerate(block.kinds)])

    def _note(self, edit: Edit, case_id: str, queries: int) -> None:
        if queries:
            self._edits[edit, case_id] = max(queries, self._edits.get((edit, case_id), 0))

    def edits(self, scope: Scope | None = None) -> list[CaseEdit]:
        """Call once every result has been aligned."""
        for baseline in self._baselines:
            for case_id, recorded in baseline.cases.items():
                if case_id not in self._seen and (not scope or scope.has_case(case_id, recorded)):
                    self._note("removed", case_id, len(recorded.answers))
            for name, record in baseline.blocks.items():
                if f"{SWEEP}/{name}" not in self._seen and scope and scope.has_block(name):
                    counts = (n for d in record.digests.values() for n in counts_in(d).values())
                    self._note("removed", f"{SWEEP}/{name}", sum(counts))
        return [CaseEdit(edit, case, count) for (edit, case), count in sorted(self._edits.items())]

    def notes(self) -> Iterator[str]:
        for number, count in (+self._too_new).items():
            yield (
                f"The baseline of {self._baselines[number].parser.name} is from an earlier "
                f"robotsdiff, so {counted(count, 'newer query was', 'newer queries were')} not "
                "compared. Run `robotsdiff accept` to gate on those too."
            )


def _is_newer(case: Case, query: Query, recorded: BaselineCase | None) -> bool:
    """Whether it is we who added the query since format 1. A line that was lost is not."""
    if case.real:
        return recorded is not None and not query.own
    is_new_kind = query.kind != ACCESS and VALUE_KINDS[query.kind].must_be_offered
    return case.source.startswith("corpus/") and (is_new_kind or case.served is not None)


def _could_be(kind: str, before: str, after: str) -> tuple[Change, ...]:
    changes: list[Change] = ["opened", "closed"] if kind == ACCESS else ["value"]
    if not FAULTS.isdisjoint(counts_in(after)):
        changes.append("fault")
    if not FAULTS.isdisjoint(counts_in(before)):
        changes.append("mended")
    return tuple(changes)


def _by_case(block: Block, words: list[str]) -> list[Answers]:
    left = iter(words)
    return [Answers.of(islice(left, len(case.queries))) for case in block.cases]


def _beside(case: Case, earlier: Sequence[Answers], result: Result) -> Result:
    return Result(case, tuple(chain.from_iterable(zip(earlier, result.answers, strict=True))))
