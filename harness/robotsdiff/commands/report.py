"""`report`, which is also how every command that makes a run file ends.

The views are imported late, so that no parser waits for pandas.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from robotsdiff.commands.output import Output
from robotsdiff.commands.voiding import void_rendered, voided
from robotsdiff.core.errors import InputError
from robotsdiff.core.progress import tell
from robotsdiff.core.status import Status
from robotsdiff.report.formats.junit import junit
from robotsdiff.report.formats.markdown import markdown
from robotsdiff.stores.output_folder import JUNIT, PAGE, SUMMARY, OutputFolder, claimed
from robotsdiff.stores.run_file import RunFile, open_run

if TYPE_CHECKING:
    from robotsdiff.report.views.base import View


def report(run_file: Path, path: Path | None, output: Output) -> Status:
    from robotsdiff.report.html import HOSTS_HIDDEN
    from robotsdiff.report.views.choice import view_of

    home = run_file if run_file.is_dir() else run_file.parent
    if not (path or (run_file.exists() and os.access(home, os.W_OK))):
        print_view(view_of(_renderable(run_file, output)), output)
        return Status.PASS
    path = path or home
    if output.hide_hosts is None:
        output = replace(output, hide_hosts=OutputFolder(path).holds(PAGE, HOSTS_HIDDEN))
    # What is beside a run is about that run. What is elsewhere is about another.
    is_beside = path.resolve() == home.resolve()
    with claimed(path) if is_beside else voided(path, void_rendered) as folder:
        finish(_renderable(run_file, output), folder, output)
    return Status.PASS


def _renderable(run_file: Path, output: Output) -> RunFile:
    run = open_run(run_file)
    if output.format_name == "junit" and not run.header.is_comparison:
        raise InputError(
            f"{run.path}: `{run.header.command}` passes and fails nothing. Choose another format."
        )
    return run


def finish(run: RunFile, folder: OutputFolder, output: Output) -> Status:
    """Write the report files, print the result, and give the verdict."""
    from robotsdiff.report.html import html_report
    from robotsdiff.report.views.choice import view_of

    view = view_of(run)
    folder.write(PAGE, html_report(view, bool(output.hide_hosts)))
    if run.header.is_comparison:
        folder.write(SUMMARY, markdown(view.blocks(show_all=True)))
        folder.write(JUNIT, junit(view.checks()))
    folder.publish(says_pass=run.header.is_gate and view.verdict.status == Status.PASS)
    print_view(view, output)
    output.point_to("Report", folder.path / PAGE)
    return view.verdict.status


def print_view(view: "View", output: Output) -> None:
    """Print a run, with its warnings on stderr where the format has no place for them."""
    from robotsdiff.report.notices import skipped_lines

    output.print(view.report(output.show_all))
    if output.format_name not in ("table", "markdown"):
        # A program's reader still has to hear of these.
        for line in (*view.alarms(), *skipped_lines(view.summary, view.mask)):
            tell(line)
    for skipped in view.footer.skipped:
        if skipped.malformed:
            tell(f"error: {skipped.source}: {skipped.reason}")
