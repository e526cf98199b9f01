"""How every command that makes a run file ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from robotsdiff.cli.options import Output, RunOutput
from robotsdiff.core.errors import RobotsdiffError
from robotsdiff.core.progress import tell
from robotsdiff.core.text import visible
from robotsdiff.report.document import Report
from robotsdiff.report.run_report import run_report, write_failure, write_files
from robotsdiff.report.views.common_blocks import alarm_lines
from robotsdiff.report.wording import skipped_lines
from robotsdiff.results import gate
from robotsdiff.results.summary import Summary
from robotsdiff.stores.run_file import RunFile


def print_report(summary: Summary, report: Report, output: Output) -> None:
    output.print(report)
    if output.format_name not in ("table", "markdown"):
        # A program's reader still has to hear of these.
        for line in (*alarm_lines(summary), *skipped_lines(summary.footer.skipped)):
            tell(line)
    for skipped in summary.footer.skipped:
        if skipped.malformed:
            tell(f"error: {skipped.source}: {skipped.reason}")


@contextmanager
def gate_files(output: RunOutput) -> Iterator[None]:
    """However the gate fails, an earlier pass must not be left for CI to publish."""
    write_failure("the gate did not finish.", output.folder)
    try:
        yield
    except RobotsdiffError as error:
        with suppress(RobotsdiffError):
            write_failure(" ".join(str(error).splitlines()), output.folder)
        raise


def finish(run: RunFile, output: RunOutput) -> int:
    """Write the report files, print the result, and give the exit code."""
    summary = Summary(run)
    page = write_files(summary, output.folder, output.hide_hosts)
    print_report(summary, run_report(summary, output.show_all), output)
    where = sys.stdout if output.format_name == "table" else sys.stderr
    print(f"\nReport: {visible(str(page))}", file=where, flush=True)
    return gate.exit_code(summary)
