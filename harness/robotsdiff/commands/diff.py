"""Results against earlier records: the job behind `check`, and behind `diff` on two run files."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from msgspec import structs

from robotsdiff.attribution.attributor import JUDGE, Attribution, StandIns
from robotsdiff.commands.recorder import Remarks, record_run
from robotsdiff.core.config import Config
from robotsdiff.core.errors import CannotEvaluateError, InputError
from robotsdiff.core.model import MissingParser, ParserInfo, ScoreBy
from robotsdiff.core.text import visible
from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.results.alignment import Alignment
from robotsdiff.running.runner import Runner
from robotsdiff.sources.workload import Selection
from robotsdiff.stores.baseline import BaselineCase, baselines_of
from robotsdiff.stores.run_file import FILE_NAME, RunFile
from robotsdiff.stores.run_format import Header, Result

_CASES_PER_BATCH = 100
_RELEASE = re.compile(r"(\d[\w.]*)(?: \(protego (\d[\w.]*)\))?", re.ASCII)


def _specs_like(parser: ParserInfo) -> Iterator[str]:
    """Specs that may answer as a recorded parser did, the likeliest first."""
    entry, release = CATALOGUE.get(parser.name), _RELEASE.fullmatch(parser.version)
    if entry and release and entry.package:
        yield f"{parser.name}=={release[1]}"
        if release[2]:
            yield f"protego=={release[2]}"
    elif parser.name == "urllib" and re.fullmatch(r"3\.\d+\.\d+", parser.version):
        yield f"urllib@{parser.version}"
    yield JUDGE


def stand_ins(runner: Runner, header: Header) -> StandIns:
    """Causes take experiments, so the recorded release is installed again if anything changed.

    Attribution uses a stand-in only for queries that it answers as the record does.
    """
    running = {parser.spec for parser in runner.parsers}

    def available(parser: ParserInfo) -> list[str]:
        return (
            [parser.spec]
            if parser.spec in running
            else list(filter(runner.can_ask, _specs_like(parser)))
        )

    @cache
    def for_pair(pair: int) -> list[tuple[str, str]]:
        old, new = (available(header.parsers[column]) for column in header.pairs[pair])
        return [(first, second) for first in old for second in new if first != second]

    return for_pair


def record_comparison(
    path: Path,
    runner: Runner,
    header: Header,
    alignment: Alignment,
    batches: Iterable[list[Result]],
    total: int,
    remarks: Remarks,
    is_in_scope: Callable[[str, BaselineCase], bool],
) -> RunFile:
    attribution = Attribution(runner, header, stand_ins(runner, header))

    def compared() -> Iterator[list[Result]]:
        for batch in batches:
            aligned = [part for result in batch for part in alignment.align(result)]
            yield attribution.with_causes(aligned) if header.attributed else aligned
        remarks.edits += alignment.edits(is_in_scope)

    return record_run(path, runner, header, compared(), total, remarks, attribution)


def alternating_pairs(count: int) -> tuple[tuple[int, int], ...]:
    return tuple((2 * number, 2 * number + 1) for number in range(count))


def _matching_columns(old: Header, new: Header) -> dict[int, int]:
    """For each of the old run's parsers, the new run's: by spec, by name, or as the only one."""
    matched: dict[int, int] = {}
    keys: list[Callable[[ParserInfo], object]] = [lambda p: p.spec, lambda p: p.name]
    if len(old.parsers) == len(new.parsers) == 1:
        keys.append(lambda _: None)
    for key in keys:
        for before, first in enumerate(old.parsers):
            for after, second in enumerate(new.parsers):
                if (
                    key(first) == key(second)
                    and before not in matched
                    and after not in matched.values()
                ):
                    matched[before] = after
    return dict(sorted(matched.items()))


def compare_runs(
    old: RunFile,
    new: RunFile,
    config: Config,
    folder: Path,
    selection: Selection,
    causes: bool,
    score_by: ScoreBy | None,
    fail_on: tuple[str, ...],
) -> RunFile:
    target = folder / FILE_NAME
    for run in (old, new):
        if run.header.is_gate and any(":" in s or " " in s for s in run.header.specs):
            raise InputError(
                f"{run.path}: is a comparison of records already. Give a file from `run`."
            )
        if target.exists() and target.samefile(run.path):
            raise InputError(
                f"{run.path}: the comparison would overwrite it. Choose another folder with -o."
            )
    columns = _matching_columns(old.header, new.header)
    if not columns:
        raise CannotEvaluateError(f"{old.path} and {new.path} have no parser in common.")

    def selected(run: RunFile, kept: Iterable[int]) -> Iterator[Result]:
        listed = list(kept)
        for result in run.results():
            if selection.admits(result.case.id, result.case.family):
                yield Result(result.case, tuple(result.answers[column] for column in listed))

    header = Header(
        command="diff",
        sources=(visible(str(old.path)), visible(str(new.path))),
        parsers=tuple(
            structs.replace(parser, spec=f"{side}:{parser.spec}")
            for before, after in columns.items()
            for side, parser in (
                ("old", old.header.parsers[before]),
                ("new", new.header.parsers[after]),
            )
        ),
        missing=(
            *{entry.spec: entry for entry in (*old.header.missing, *new.header.missing)}.values(),
            *_unmatched(old.header, columns.keys(), new.path),
            *_unmatched(new.header, columns.values(), old.path),
        ),
        pairs=alternating_pairs(len(columns)),
        score_by=score_by or new.header.score_by,
        attributed=causes,
    )
    records = baselines_of(
        [old.header.parsers[column] for column in columns], selected(old, columns)
    )
    results = selected(new, columns.values())
    batches = iter(lambda: list(islice(results, _CASES_PER_BATCH)), [])
    notes = [note for note in new.footer.notes if note.startswith("Probes")]
    skipped = list(dict.fromkeys((*old.footer.skipped, *new.footer.skipped)))
    warnings = [*old.footer.warnings, *new.footer.warnings]
    remarks = Remarks(skipped, notes=notes, warnings=warnings, fail_on=fail_on)
    with Runner(config) as runner:
        return record_comparison(
            target,
            runner,
            header,
            Alignment(records),
            batches,
            new.footer.cases,
            remarks,
            lambda *_: True,
        )


def _unmatched(header: Header, matched: Iterable[int], other: Path) -> Iterator[MissingParser]:
    kept = set(matched)
    for column, parser in enumerate(header.parsers):
        if column not in kept:
            yield MissingParser(
                parser.spec, f"it is not in {other}", "Run both with the same parsers."
            )
