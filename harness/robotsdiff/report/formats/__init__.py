"""A report in the format that was asked for."""

import csv
import json
from collections.abc import Iterator, Mapping
from typing import Any, TextIO

from robotsdiff.core.errors import InputError
from robotsdiff.core.text import suggest, visible
from robotsdiff.report.document import Report, Sheet
from robotsdiff.report.formats.junit import junit
from robotsdiff.report.formats.markdown import markdown

FORMATS = ("table", "json", "csv", "markdown")
GATE_FORMATS = (*FORMATS, "junit")
_FORMULA_STARTS = ("=", "+", "-", "@")


def write_report(report: Report, format_name: str, out: TextIO, sheet: str | None = None) -> None:
    if format_name == "json":
        _write_json(report.data(), out)
    elif format_name == "csv":
        name = sheet or next(iter(report.sheets))
        if name not in report.sheets:
            raise InputError(f"there is no table `{name}`. {suggest(name, report.sheets)}")
        _write_csv(report.sheets[name](), out)
    elif format_name == "markdown":
        out.write(markdown(report.blocks()))
    elif format_name == "junit":
        out.write(junit(report.checks()))
    else:
        from robotsdiff.report.formats.terminal import write_terminal

        write_terminal(report.blocks(), out)
    out.flush()


def _write_json(data: Mapping[str, Any], out: TextIO) -> None:
    """One list item to a line, written as it is made. ASCII only, so safe on a terminal."""
    for number, (key, value) in enumerate(data.items()):
        out.write(("{\n" if number == 0 else ",\n") + f" {json.dumps(key)}: ")
        if isinstance(value, Iterator | list):
            opening = "["
            for item in value:
                out.write(f"{opening}\n  {json.dumps(item)}")
                opening = ","
            out.write("[]" if opening == "[" else "\n ]")
        else:
            out.write(json.dumps(value))
    out.write("\n}\n")


def _csv_cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    return "'" * value.lstrip().startswith(_FORMULA_STARTS) + visible(value)


def _write_csv(sheet: Sheet, out: TextIO) -> None:
    # Text is quoted, so that a spreadsheet that splits at semicolons starts no cell inside it.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(out, lineterminator="\n").writerow(map(_csv_cell, sheet.columns))
    writer.writerows(map(_csv_cell, row) for row in sheet.rows)
