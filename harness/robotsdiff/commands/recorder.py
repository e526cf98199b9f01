"""The one way from results to a run file, which every command takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from robotsdiff.attribution.attributor import Attribution
from robotsdiff.core.errors import InputError
from robotsdiff.core.model import ParserInfo, Skipped
from robotsdiff.core.progress import progress_bar
from robotsdiff.core.text import counted
from robotsdiff.robots.probes import ProbeOptions
from robotsdiff.running.runner import Runner
from robotsdiff.stores.run_file import RunFile, open_run, write_run
from robotsdiff.stores.run_format import CaseEdit, Header, Result


@dataclass
class Remarks:
    """What the footer says besides the counts. It is read once the results have run out."""

    skipped: list[Skipped] = field(default_factory=list)
    edits: list[CaseEdit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    fail_on: tuple[str, ...] = ()
    probes: ProbeOptions | None = None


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


def record_run(
    path: Path,
    runner: Runner,
    header: Header,
    batches: Iterable[list[Result]],
    total: int | None = None,
    remarks: Remarks | None = None,
    attribution: Attribution | None = None,
    label: str = "Evaluating",
) -> RunFile:
    """Write the results, finding their causes on the way if the header says so.

    Results that come with `attribution` already have their causes.
    """
    remarks = remarks or Remarks()
    if attribution is None:
        attribution = Attribution(runner, header)
        batches = attribution.of_batches(iter(batches)) if header.attributed else batches
    capped = 0
    with write_run(path, header) as writer:
        with progress_bar(label, total) as advance:
            for batch in batches:
                for result in batch:
                    writer.add(result)
                    attribution.consider(result)
                    capped += result.case.capped * len(result.case.sources)
                advance(len(batch))
        writer.finish(
            causes=attribution.causes(),
            witnesses=attribution.witnesses(),
            hints=tuple(remarks.hints),
            skipped=tuple(remarks.skipped),
            edits=tuple(remarks.edits),
            fail_on=remarks.fail_on,
            notes=(*_cap_notes(capped, remarks.probes), *attribution.notes(), *remarks.notes),
            warnings=(*runner.warnings(), *remarks.warnings),
        )
    return open_run(path)


def _cap_notes(capped: int, probes: ProbeOptions | None) -> Iterator[str]:
    if capped and probes:
        yield (
            f"Probes are capped at {probes.cap:,} and named agents at {probes.most_agents:,} per "
            f"file, which left some out of {counted(capped, 'file')}. --max-probes raises both."
        )
