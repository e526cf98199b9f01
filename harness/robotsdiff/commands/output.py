"""How a command's results reach the user: on stdout, and in the output folder."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from robotsdiff.core.errors import RobotsdiffError
from robotsdiff.core.text import visible
from robotsdiff.report.document import Check, Report, Text
from robotsdiff.report.formats import write_report
from robotsdiff.report.formats.junit import junit
from robotsdiff.report.formats.markdown import markdown
from robotsdiff.stores.output_folder import JUNIT, PAGE, SUMMARY, OutputFolder


@dataclass(frozen=True)
class Output:
    """What the options say about results."""

    format_name: str = "table"
    sheet: str | None = None
    show_all: bool = False
    hide_hosts: bool = False

    def print(self, report: Report) -> None:
        write_report(report, self.format_name, sys.stdout, self.sheet)

    def point_to(self, label: str, path: Path) -> None:
        """Name a file that was written, where it does not spoil output meant for a program."""
        where = sys.stdout if self.format_name == "table" else sys.stderr
        print(f"\n{label}: {visible(str(path))}", file=where, flush=True)


@contextmanager
def gate_files(folder: OutputFolder) -> Iterator[None]:
    """However the gate fails, an earlier pass must not be left for CI to publish."""

    def fail(message: str) -> None:
        folder.withdraw(PAGE)
        folder.write(SUMMARY, markdown([Text(f"Could not evaluate: {message}", strong=True)]))
        folder.write(JUNIT, junit([Check("evaluation", "the gate ran", error=message)]))

    fail("the gate did not finish.")
    try:
        yield
    except RobotsdiffError as error:
        with suppress(RobotsdiffError):
            fail(" ".join(str(error).splitlines()))
        raise
