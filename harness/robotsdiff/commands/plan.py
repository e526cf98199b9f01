"""Sources times parsers: what the options ask for, and the plain way to carry it out."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import pairwise
from threading import Thread
from typing import Any

from msgspec import structs

from robotsdiff.attribution.attributor import Attribution
from robotsdiff.commands.recorder import Recorder, against_reference
from robotsdiff.core.config import Config
from robotsdiff.core.errors import CannotEvaluateError
from robotsdiff.core.invocation import Invocation
from robotsdiff.core.model import ScoreBy
from robotsdiff.core.text import visible
from robotsdiff.parsers.specs import Spec, as_typed
from robotsdiff.running.runner import Runner
from robotsdiff.running.tracing import tracing
from robotsdiff.sources.workload import Inputs, Workload
from robotsdiff.stores.output_folder import OutputFolder
from robotsdiff.stores.run_file import RunFile
from robotsdiff.stores.run_format import Header


def _load_the_report() -> None:
    """With pandas that takes as long as a small run, so it is done while the workers work."""
    for module in ("html", "formats.terminal"):
        import_module(f"robotsdiff.report.{module}")


@dataclass(frozen=True)
class Plan:
    """What a command that evaluates cases was asked to do."""

    command: str
    config: Config
    inputs: Inputs
    typed_specs: Sequence[str] = ()
    score_by: ScoreBy | None = None
    causes: bool = True
    reference: str | None = None
    fail_on: tuple[str, ...] = ()
    allow_without_file: bool = False
    invocation: Invocation = field(default_factory=Invocation)

    def from_project_root(self) -> "Plan":
        """With files named as a baseline names them, so that it reads the same from anywhere."""
        return replace(self, inputs=structs.replace(self.inputs, relative_to=self.config.root))

    @contextmanager
    def started(self, specs: Sequence[Spec]) -> Iterator[tuple[Workload, Runner]]:
        """The cases, read and counted, and the parsers, running."""
        with Workload.of(self.inputs) as workload, Runner(self.config) as runner:
            runner.start(specs)
            Thread(target=_load_the_report).start()
            yield workload, runner

    def header(self, runner: Runner) -> Header:
        """A comparison pairs each parser with the one before, and any other with the reference."""
        header = Header(
            command=self.command,
            sources=tuple(map(visible, self.inputs.sources)),
            parsers=tuple(runner.parsers),
            missing=tuple(runner.missing),
            score_by=self.score_by or self.config.settings.score_by,
            attributed=self.causes,
            invocation=self._placed([parser.spec for parser in runner.parsers]),
        )
        if header.is_comparison:
            return structs.replace(header, pairs=tuple(pairwise(range(len(runner.parsers)))))
        return structs.replace(header, pairs=against_reference(runner.parsers, self.reference))

    def _placed(self, specs: Sequence[str]) -> Invocation:
        """Paths in the configuration start at its folder, and typed ones at the current one."""
        root = visible(os.path.relpath(self.config.root))
        are_configured = root != "." and not self.typed_specs and self.command != "diff"
        respelt = {spec: as_typed(spec, self.config) for spec in specs if are_configured}
        return structs.replace(self.invocation, root=root, respelt=respelt)

    def footer(self) -> dict[str, Any]:
        """The run file's fields that come from the options. Call once the inputs are read."""
        return {
            "fail_on": self.fail_on,
            "without_file": self.inputs.without_file(),
            "allows_without_file": self.allow_without_file
            or self.config.settings.allow_without_file,
        }

    def evaluate(self, specs: Sequence[Spec], folder: OutputFolder) -> RunFile:
        with self.started(specs) as (workload, runner):
            header = self.header(runner)
            if header.is_comparison and not header.pairs:
                gap = "".join(f" ({lost.spec}: {lost.reason})" for lost in runner.missing[:1])
                raise CannotEvaluateError(
                    f"only {header.specs[0]} ran, so there is nothing to compare{gap}."
                )
            attribution = Attribution(runner, header)
            with (
                tracing(runner, header, workload.cases, self.fail_on) as traces,
                Recorder(folder, runner, header, attribution) as recorder,
            ):
                batches = runner.evaluate(workload.cases())
                recorder.add(attribution.of_batches(batches), len(workload))
                return recorder.finish(
                    self.inputs.probes.cap,
                    skipped=workload.skipped,
                    traces=traces(),
                    **self.footer(),
                )
