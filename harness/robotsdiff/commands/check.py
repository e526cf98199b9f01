"""The jobs behind `check` and `accept`."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from robotsdiff.commands.diff import alternating_pairs, record_comparison
from robotsdiff.commands.plan import Plan
from robotsdiff.commands.recorder import Remarks
from robotsdiff.core.errors import CannotEvaluateError
from robotsdiff.core.files import write_file
from robotsdiff.core.model import NON_ANSWERS, Case, ScoreBy
from robotsdiff.core.progress import progress_bar, warn
from robotsdiff.report.views.disagreements import Expected, disagreements_page
from robotsdiff.results.alignment import Alignment
from robotsdiff.running.runner import Runner
from robotsdiff.sources.defaults import default_sources
from robotsdiff.sources.walk import BUNDLED
from robotsdiff.sources.workload import Inputs, Workload, refuse_malformed
from robotsdiff.stores.baseline import (
    Baseline,
    BaselineCase,
    baseline_paths,
    baseline_text,
    baselines_of,
    question,
    read_baseline,
)
from robotsdiff.stores.run_file import RunFile
from robotsdiff.stores.run_format import Result

_FOLLOWS_PYTHON = (
    "urllib is part of the interpreter, so it changes with Python: the baseline has {old} and "
    "this is {new}. To hold it still, gate on urllib@{old}."
)


@dataclass(frozen=True)
class Accepted:
    path: Path
    lines: int
    lines_changed: int


def _scope(plan: Plan) -> Callable[[str, BaselineCase], bool]:
    """Whether a recorded case is one that this run would have met, had it still existed."""
    inputs = plan.inputs
    is_everything = inputs.sources == default_sources(plan.config)
    roots = ["corpus" if source == BUNDLED else inputs.label(source) for source in inputs.sources]

    def is_in_scope(case_id: str, case: BaselineCase) -> bool:
        family = None if case.source == case_id else case_id.partition("/")[0]
        is_under_a_root = any(
            root == "." or f"{case.source}/".startswith(f"{root}/") for root in roots
        )
        return inputs.selection.admits(case_id, family) and (is_everything or is_under_a_root)

    return is_in_scope


def check(plan: Plan, is_every_parser: bool) -> RunFile:
    folder = plan.config.report_path("baseline")
    paths = baseline_paths(folder, plan.specs)
    for spec, path in zip(plan.specs, paths, strict=True):
        if not path.exists():
            how = "robotsdiff accept" if is_every_parser else f"robotsdiff accept -p {spec.text}"
            raise CannotEvaluateError(
                f"{spec.text} has no baseline at {path}. Make one with `{how}`, and commit it."
            )
    records = [read_baseline(path) for path in paths]
    with Workload.of(plan.inputs) as workload, Runner(plan.config) as runner:
        workload.require_cases()
        runner.start(plan.specs)
        remarks = Remarks(workload.skipped, fail_on=plan.fail_on, probes=workload.probes)
        parsers = []
        for record, parser in zip(records, runner.parsers, strict=True):
            parsers += [structs.replace(record.parser, spec=f"baseline:{parser.spec}"), parser]
            if parser.name == "urllib" and parser.version != record.parser.version:
                remarks.notes.append(
                    _FOLLOWS_PYTHON.format(old=record.parser.version, new=parser.version)
                )
        if is_every_parser:
            remarks.warnings += [
                f"{path} was not checked: its parser is not in the set. Add the parser, or "
                "delete the file."
                for path in sorted(set(folder.glob("*.txt")) - set(paths))
            ]
        header = structs.replace(
            plan.header(runner), parsers=tuple(parsers), pairs=alternating_pairs(len(records))
        )
        batches = runner.evaluate(workload.cases())
        return record_comparison(
            plan.run_path,
            runner,
            header,
            Alignment(records),
            batches,
            len(workload),
            remarks,
            _scope(plan),
        )


def _todays_records(plan: Plan) -> tuple[list[Baseline], Expected]:
    score_by = plan.score_by or plan.config.settings.score_by
    with Workload.of(plan.inputs) as workload, Runner(plan.config) as runner:
        workload.require_cases()
        refuse_malformed(workload.skipped)
        for skipped in workload.skipped:
            warn(f"skipped {skipped.source}: {skipped.reason}")
        runner.start(plan.specs)
        expected: Expected = {}

        def results() -> Iterable[Result]:
            with progress_bar("Evaluating", len(workload)) as advance:
                for batch in runner.evaluate(workload.cases()):
                    expected.update(_expectations((result.case for result in batch), score_by))
                    yield from batch
                    advance(len(batch))

        records = baselines_of(runner.parsers, results())
        for warning in runner.warnings():
            warn(warning)
    for record in records:
        answers = {answer for case in record.cases.values() for answer in case.answers.values()}
        if answers <= NON_ANSWERS:
            raise CannotEvaluateError(
                f"{record.parser.spec} answered no query, so nothing was accepted. "
                f"`robotsdiff parsers --test {record.parser.spec}` says what is wrong."
            )
    return records, expected


def _expectations(cases: Iterable[Case], score_by: ScoreBy) -> Expected:
    return {
        (case.id, question(query)): expectation
        for case in cases
        if not case.real
        for query in case.queries
        if (expectation := query.expectation(score_by))
    }


def _other_expectations(plan: Plan, records: Iterable[Baseline], known: Expected) -> Expected:
    """Those of the cases that a filter left out, so that their rows stay as they are."""
    sources = {
        case.source
        for record in records
        for case_id, case in record.cases.items()
        if case.source != case_id
    }
    on_disk = [
        str(path) for source in sorted(sources) if os.path.isfile(path := plan.config.path(source))
    ]
    found: Expected = {}
    for source in (BUNDLED, *on_disk):
        cases = (item for item in Inputs((source,)).items() if isinstance(item, Case))
        found |= _expectations(cases, plan.score_by or plan.config.settings.score_by)
    return found | known


def accept(plan: Plan) -> list[Accepted]:
    """Everything is worked out before the first file is written."""
    folder = plan.config.report_path("baseline")
    paths = baseline_paths(folder, plan.specs)
    on_file = {path: read_baseline(path) for path in sorted(folder.glob("*.txt"))}
    records, expected = _todays_records(plan)
    is_in_scope = _scope(plan)
    texts = {}
    for path, record in zip(paths, records, strict=True):
        if path in on_file:
            _keep_the_rest(record, on_file[path], is_in_scope, path)
        on_file[path] = record
        texts[path] = baseline_text(record)
    by_name = {path.stem: on_file[path] for path in sorted(on_file)}
    expected = _other_expectations(plan, on_file.values(), expected)
    texts[plan.config.report_path("disagreements.md")] = disagreements_page(by_name, expected)
    return [_write(path, text) for path, text in texts.items()]


def _keep_the_rest(
    record: Baseline,
    earlier: Baseline,
    is_in_scope: Callable[[str, BaselineCase], bool],
    path: Path,
) -> None:
    kept = {
        case_id: case
        for case_id, case in earlier.cases.items()
        if case_id not in record.cases and not is_in_scope(case_id, case)
    }
    record.cases |= kept
    if kept and earlier.parser.version != record.parser.version:
        # A new version line would claim that the lines left alone were its answers.
        warn(
            f"{path} still names {earlier.parser.version}, which gave its other lines. "
            "Accept them too."
        )
        record.parser = structs.replace(record.parser, version=earlier.parser.version)


def _write(path: Path, text: str) -> Accepted:
    before = Counter(path.read_text("utf-8", "replace").splitlines() if path.exists() else ())
    after = Counter(text.splitlines())
    write_file(path, text)
    return Accepted(path, text.count("\n"), max((after - before).total(), (before - after).total()))
