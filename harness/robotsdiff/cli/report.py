import os
from dataclasses import replace
from pathlib import Path

import click

from robotsdiff.cli import options
from robotsdiff.cli.finish import finish, print_report
from robotsdiff.core.errors import InputError
from robotsdiff.report.formats import GATE_FORMATS
from robotsdiff.report.run_report import run_report
from robotsdiff.results.summary import Summary
from robotsdiff.stores.run_file import open_run


@click.command("report")
@click.argument("run_file", metavar="RUN", type=click.Path(path_type=Path))
@options.with_run_output(GATE_FORMATS)
def command(run_file: Path, output: options.RunOutput) -> None:
    """Render a stored run again, without starting a parser.

    RUN is a run.jsonl or its folder. report.html is written beside it, unless -o says where.
    """
    run = open_run(run_file)
    if output.format_name == "junit" and not run.header.is_comparison:
        raise InputError(
            f"{run.path}: `{run.header.command}` passes and fails nothing. Choose another format."
        )
    output = replace(output, default_folder=run.path.parent)
    if output.chosen_folder or os.access(output.folder, os.W_OK):
        finish(run, output)
    else:
        summary = Summary(run)
        print_report(summary, run_report(summary, output.show_all), output)
