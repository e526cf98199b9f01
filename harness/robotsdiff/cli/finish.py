"""How every command that makes a run file ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from robotsdiff.analysis import gate
from robotsdiff.analysis.summary import Summary
from robotsdiff.cli.options import Output, RunOutput
from robotsdiff.errors import RobotsdiffError
from robotsdiff.progress import tell
from robotsdiff.render.common_blocks import alarm_lines
from robotsdiff.render.document import Report
from robotsdiff.render.reports import run_report, write_failure, write_files
from robotsdiff.render.wording import skipped_lines
from robotsdiff.running.runfile import RunFile
from robotsdiff.text import visible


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
