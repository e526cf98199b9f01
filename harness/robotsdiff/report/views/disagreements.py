"""reports/disagreements.md. It is made from the baselines alone and holds no version or date,
so it changes only when an answer does."""

from collections.abc import Iterator, Mapping

from robotsdiff.core.model import FAMILIES, FAULTS, NOT_RECORDED, SILENT, Expectation, Query, splits
from robotsdiff.core.text import clip
from robotsdiff.report.document import Block, Heading, Table, Text
from robotsdiff.report.formats.markdown import markdown
from robotsdiff.report.wording import short_query
from robotsdiff.stores.baseline import Baseline, Question

Expected = dict[tuple[str, Question], Expectation]
_Rows = list[list[Text | str | int]]

_INTRODUCTION = (
    "Queries on which the parsers disagree, fault or miss the expectation. A miss is bold. "
    "robotsdiff accept writes this page from the baselines."
)


def disagreements_page(records: Mapping[str, Baseline], expected: Expected) -> str:
    return "# Disagreements\n\n" + markdown(_blocks(records, expected), most_bytes=None)


def _blocks(records: Mapping[str, Baseline], expected: Expected) -> Iterator[Block]:
    by_family: dict[str, _Rows] = {family: [] for family in FAMILIES}
    real_files: _Rows = []
    for case_id in sorted({case_id for record in records.values() for case_id in record.cases}):
        cases = [record.cases.get(case_id) for record in records.values()]
        questions = sorted({asked for case in cases if case for asked in case.answers})
        answers = {
            asked: [
                case.answers.get(asked, NOT_RECORDED) if case else NOT_RECORDED for case in cases
            ]
            for asked in questions
        }
        if any(case and case.source == case_id for case in cases):
            if split := sum(map(splits, answers.values())):
                allowed = [column.count("allow") for column in zip(*answers.values(), strict=True)]
                real_files.append([Text(case_id, literal=True), len(questions), split, *allowed])
            continue
        family, _, name = case_id.partition("/")
        for asked, given in answers.items():
            if row := _row(asked, given, expected.get((case_id, asked))):
                by_family.setdefault(family, []).append([name, *row])

    yield Text(_INTRODUCTION)
    for family, rows in by_family.items():
        if rows:
            yield Heading(family)
            yield Table(["case", "query", "expected", *records], rows)
    if real_files:
        yield Heading("Real files, with the number of probes that each parser allows")
        yield Table(["file", "probes", "split", *records], real_files, range(1, len(records) + 3))


def _row(
    asked: Question, given: list[str], expectation: Expectation | None
) -> list[Text | str] | None:
    right = expectation.answer if expectation else None
    is_missed = [
        answer in FAULTS or (right not in (None, answer) and answer not in SILENT)
        for answer in given
    ]
    if not (splits(given) or any(is_missed)):
        return None
    return [
        Text(short_query(Query(*asked)), literal=True),
        f"{clip(right, 60)} ({expectation.citation()})" if expectation and right else "unspecified",
        *(
            Text(clip(answer, 60), strong=missed)
            for answer, missed in zip(given, is_missed, strict=True)
        ),
    ]
