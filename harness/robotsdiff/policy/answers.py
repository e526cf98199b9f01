"""What each gating parser said of one query, with the line that decided it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from robotsdiff.attribution.deciding_lines import with_inferred_lines
from robotsdiff.commands.recorder import against_reference, record_run
from robotsdiff.core.model import VERDICTS, ParserInfo
from robotsdiff.core.text import clip, visible
from robotsdiff.report.wording import parser_label
from robotsdiff.running.runner import Runner
from robotsdiff.stores.run_file import FILE_NAME
from robotsdiff.stores.run_format import Header, Result


@dataclass(frozen=True)
class Answer:
    outcome: str
    # 0 where no rule decides, and None where that is not known.
    line: int | None = None
    rule: str = ""
    detail: str = ""

    @property
    def is_verdict(self) -> bool:
        return self.outcome in VERDICTS

    @property
    def ground(self) -> str:
        if self.line is None or not self.is_verdict:
            return clip(self.detail, 120)
        return f"line {self.line}: {clip(self.rule, 100)}" if self.line else "no rule applies"


class Answered:
    """A result, read by query. Lines that a parser does not tell are inferred at `positions`."""

    def __init__(self, runner: Runner, result: Result, positions: Sequence[int]) -> None:
        self.result = with_inferred_lines(runner, result, positions) if positions else result
        self._specs = [parser.spec for parser in runner.parsers]
        self._lines = result.case.body.splitlines()

    def __getitem__(self, position: int) -> dict[str, Answer]:
        found = {}
        for spec, told in zip(self._specs, self.result.answers, strict=True):
            line = told.deciding_line(position)
            rule = visible(b"".join(self._lines[line - 1 : line]).strip()[:1000]) if line else ""
            found[spec] = Answer(told[position], line, rule, told.details.get(position, ""))
        return found


def are_split(answers: Mapping[str, Answer]) -> bool:
    return {answer.outcome for answer in answers.values()} >= VERDICTS


def answer_lines(answers: Mapping[str, Answer]) -> Iterator[str]:
    """Parsers that answer alike, for the same reason, share a line."""
    alike: dict[str, list[str]] = {}
    for spec, answer in answers.items():
        ground = f" ({answer.ground})" if answer.ground else ""
        alike.setdefault(answer.outcome + ground, []).append(spec)
    return (f"{', '.join(specs)}: {said}" for said, specs in alike.items())


def parsers_line(parsers: Sequence[ParserInfo]) -> str:
    return ", ".join(
        f"{parser_label(parser)} ({'; '.join(filter(None, [parser.runtime, parser.note]))})"
        for parser in parsers
    )


def agents_line(agents: Mapping[str, str]) -> str:
    """`agents` maps each agent as written to what the parsers got."""
    listed = (asked if asked == full else f"{asked} for {full}" for full, asked in agents.items())
    if all(asked == full for full, asked in agents.items()):
        return f"{', '.join(listed)} (passed as written)"
    return f"{', '.join(listed)} (reduced to the product token; --whole-agent passes all of it)"


def record(
    folder: Path, command: str, sources: Sequence[str], runner: Runner, results: list[Result]
) -> None:
    """Write the run file. With no result there is none, and an earlier one must not pass for it."""
    if not results:
        (folder / FILE_NAME).unlink(missing_ok=True)
        return
    header = Header(
        command=command,
        sources=tuple(map(visible, sources)),
        parsers=tuple(runner.parsers),
        pairs=against_reference(runner.parsers),
    )
    record_run(folder / FILE_NAME, runner, header, [results], len(results))
