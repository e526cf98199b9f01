"""The report of a run file, and the files that are written beside it."""

from pathlib import Path

from robotsdiff.core.files import write_file
from robotsdiff.report.document import Check, Report, Text
from robotsdiff.report.formats.junit import junit
from robotsdiff.report.formats.markdown import markdown
from robotsdiff.report.views.changes import change_blocks, change_checks
from robotsdiff.report.views.run import run_blocks
from robotsdiff.report.views.run_data import run_data, run_sheets
from robotsdiff.results.summary import Summary


def run_report(summary: Summary, show_all: bool = False) -> Report:
    blocks = change_blocks if summary.header.is_comparison else run_blocks
    return Report(
        blocks=lambda: blocks(summary, show_all),
        data=lambda: run_data(summary),
        sheets=run_sheets(summary),
        checks=lambda: change_checks(summary),
    )


def write_failure(message: str, folder: Path) -> None:
    """What CI publishes for a gate that did not get as far as a run file."""
    (folder / "report.html").unlink(missing_ok=True)
    write_file(
        folder / "summary.md", markdown([Text(f"Could not evaluate: {message}", strong=True)])
    )
    write_file(folder / "junit.xml", junit([Check("evaluation", "the gate ran", error=message)]))


def write_files(summary: Summary, folder: Path, hide_hosts: bool = False) -> Path:
    """Write the HTML report and, for a comparison, what CI wants too. Returns the HTML's path."""
    from robotsdiff.report.html import html_report

    page = folder / "report.html"
    write_file(page, html_report(summary, hide_hosts))
    if summary.header.is_comparison:
        report = run_report(summary, show_all=True)
        write_file(folder / "summary.md", markdown(report.blocks()))
        write_file(folder / "junit.xml", junit(report.checks()))
    return page
