"""The one way from results to a run file, which every command takes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from robotsdiff.attribution.attributor import Attribution
from robotsdiff.attribution.causes import CAUSES
from robotsdiff.core.errors import InputError
from robotsdiff.core.model import NOT_ASKED, ParserInfo
from robotsdiff.core.progress import progress_bar
from robotsdiff.core.text import counted, visible
from robotsdiff.results.census import Census
from robotsdiff.robots.probes import ProbeOptions
from robotsdiff.running.runner import Runner
from robotsdiff.stores.output_folder import RUN_FILE, OutputFolder
from robotsdiff.stores.run_file import RunFile, open_run, write_run
from robotsdiff.stores.run_format import Header, Result


class Recorder(ExitStack):
    """A context manager. The file exists only once `finish` has been called."""

    def __init__(
        self, folder: OutputFolder, runner: Runner, header: Header, attribution: Attribution
    ) -> None:
        super().__init__()
        self._path, self._runner, self._attribution = folder.draft(RUN_FILE), runner, attribution
        self._writer = self.enter_context(write_run(self._path, header, folder.path / RUN_FILE))
        self._census = Census(header, CAUSES)
        self._header, self._capped_files, self._unasked = header, 0, 0

    def add(self, results: Iterable[Result], total: int | None, label: str = "Evaluating") -> None:
        """The results have their causes already."""
        header = self._header
        with progress_bar(label, total) as advance:
            for result in results:
                ways = result.ways(header)
                if result.case.block and header.is_comparison and not ways:
                    self._writer.count(result)
                else:
                    self._writer.add(result)
                    self._census.add(result, ways)
                self._attribution.consider(result, ways)
                self._capped_files += result.case.capped * len(result.case.sources)
                self._unasked += _unasked(result)
                advance(1)

    def finish(
        self,
        max_probes: int | None = None,
        notes: Iterable[str] = (),
        warnings: Iterable[str] = (),
        **footer: Any,
    ) -> RunFile:
        """Find the witnesses, and write the footer with these further fields."""
        cap = max_probes if self._capped_files else None
        self._writer.finish(
            causes=self._attribution.causes(),
            witnesses=self._attribution.witnesses(),
            notes=(*self.cap_notes(cap), *self._attribution.notes(), *notes),
            warnings=(*self._runner.warnings(), *warnings),
            max_probes=cap,
            unasked=self._unasked,
            **footer,
        )
        self.close()
        run = open_run(self._path, self._census)
        self._census.finish(run.footer)
        return run

    def cap_notes(self, cap: int | None) -> Iterator[str]:
        if cap is not None and self._capped_files:
            agents, files = ProbeOptions(cap=cap).most_agents, counted(self._capped_files, "file")
            yield (
                f"Made-up URLs are capped at {cap:,} and crawler names at {agents:,} per file, "
                f"which left some out of {files}. --max-probes raises both."
            )


def _unasked(result: Result) -> int:
    details = (item for answers in result.answers for item in answers.details.items())
    positions = {position for position, detail in details if detail.startswith(NOT_ASKED)}
    return sum(result.case.queries[position].own for position in positions)


def record_answers(
    folder: OutputFolder, command: str, sources: list[str], runner: Runner, results: list[Result]
) -> None:
    """The run file of a policy command. With no result there is none."""
    if not results:
        return
    parsers, named = tuple(runner.parsers), tuple(map(visible, sources))
    header = Header(
        command=command, sources=named, parsers=parsers, pairs=against_reference(parsers)
    )
    with Recorder(folder, runner, header, Attribution(runner, header)) as recorder:
        recorder.add(results, len(results))
        recorder.finish()


def against_reference(
    parsers: Sequence[ParserInfo], wanted: str | None = None
) -> tuple[tuple[int, int], ...]:
    """Each parser paired with the one wanted, else with google, else with the first."""
    for name in ([parser.spec for parser in parsers], [parser.name for parser in parsers]):
        if (wanted or "google") in name:
            reference = name.index(wanted or "google")
            break
    else:
        if wanted:
            specs = ", ".join(parser.spec for parser in parsers)
            raise InputError(
                f"the reference `{wanted}` is not among the parsers. Use one of: {specs}."
            )
        reference = 0
    return tuple((reference, column) for column in range(len(parsers)) if column != reference)
