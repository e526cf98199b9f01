"""Sources times parsers: the job behind `run`, and behind `diff` and `history` on live parsers."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from robotsdiff.commands.recorder import Remarks, against_reference, record_run
from robotsdiff.core.config import Config
from robotsdiff.core.errors import CannotEvaluateError
from robotsdiff.core.model import ScoreBy
from robotsdiff.core.text import visible
from robotsdiff.parsers.specs import Spec
from robotsdiff.running.runner import Runner
from robotsdiff.sources.workload import Inputs, Workload
from robotsdiff.stores.run_file import FILE_NAME, RunFile
from robotsdiff.stores.run_format import COMPARISONS, Header


@dataclass(frozen=True)
class Plan:
    command: str
    config: Config
    specs: Sequence[Spec]
    inputs: Inputs
    folder: Path
    score_by: ScoreBy | None = None
    causes: bool = True
    reference: str | None = None
    fail_on: tuple[str, ...] = ()

    @property
    def run_path(self) -> Path:
        return self.folder / FILE_NAME

    def header(self, runner: Runner) -> Header:
        if self.command in COMPARISONS:
            pairs = tuple(pairwise(range(len(runner.parsers))))
        else:
            pairs = against_reference(runner.parsers, self.reference)
        return Header(
            command=self.command,
            sources=tuple(map(visible, self.inputs.sources)),
            parsers=tuple(runner.parsers),
            missing=tuple(runner.missing),
            pairs=pairs,
            score_by=self.score_by or self.config.settings.score_by,
            attributed=self.causes,
        )


def evaluate(plan: Plan, meanwhile: Callable[[], object] = lambda: None) -> RunFile:
    with (
        Workload.of(plan.inputs) as workload,
        Runner(plan.config) as runner,
        ThreadPoolExecutor(1) as background,
    ):
        workload.require_cases()
        runner.start(plan.specs)
        header = plan.header(runner)
        if header.is_comparison and not header.pairs:
            gap = (
                f" ({runner.missing[0].spec}: {runner.missing[0].reason})" if runner.missing else ""
            )
            raise CannotEvaluateError(
                f"only {header.specs[0]} ran, so there is nothing to compare{gap}."
            )
        background.submit(meanwhile)
        remarks = Remarks(workload.skipped, fail_on=plan.fail_on, probes=workload.probes)
        batches = runner.evaluate(workload.cases())
        return record_run(plan.run_path, runner, header, batches, len(workload), remarks)
