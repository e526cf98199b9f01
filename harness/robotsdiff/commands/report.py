"""`report`, which is also how every command that makes a run file ends."""

import os
from pathlib import Path

from robotsdiff.commands.output import Output
from robotsdiff.core.errors import InputError
from robotsdiff.core.progress import tell
from robotsdiff.core.status import Status
from robotsdiff.report.formats.junit import junit
from robotsdiff.report.formats.markdown import markdown
from robotsdiff.report.html import html_report
from robotsdiff.report.notices import skipped_lines
from robotsdiff.report.views.base import View
from robotsdiff.report.views.choice import view_of
from robotsdiff.stores.output_folder import JUNIT, PAGE, SUMMARY, OutputFolder
from robotsdiff.stores.run_file import RunFile, open_run


def report(run_file: Path, folder: OutputFolder | None, output: Output) -> Status:
    run = open_run(run_file)
    if output.format_name == "junit" and not run.header.is_comparison:
        raise InputError(
            f"{run.path}: `{run.header.command}` passes and fails nothing. Choose another format."
        )
    if folder or os.access(run.path.parent, os.W_OK):
        finish(run, folder or OutputFolder(run.path.parent), output)
    else:
        print_view(view_of(run), output)
    return Status.PASS


def finish(run: RunFile, folder: OutputFolder, output: Output) -> Status:
    """Write the report files, print the result, and give the verdict."""
    view = view_of(run)
    folder.write(PAGE, html_report(view, output.hide_hosts))
    if run.header.is_comparison:
        folder.write(SUMMARY, markdown(view.blocks(show_all=True)))
        folder.write(JUNIT, junit(view.checks()))
    print_view(view, output)
    output.point_to("Report", folder.path / PAGE)
    return view.verdict.status


def print_view(view: View, output: Output) -> None:
    """Print a run, with its warnings on stderr where the format has no place for them."""
    output.print(view.report(output.show_all))
    if output.format_name not in ("table", "markdown"):
        # A program's reader still has to hear of these.
        for line in (*view.alarms(), *skipped_lines(view.summary, view.mask)):
            tell(line)
    for skipped in view.footer.skipped:
        if skipped.malformed:
            tell(f"error: {skipped.source}: {skipped.reason}")
