"""Files that are neither a robots.txt nor a file of cases, but may lie in a folder of those."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePath

from robotsdiff.core.errors import InputError
from robotsdiff.core.files import OLE_MAGIC, decode, parse_toml
from robotsdiff.core.text import with_lf
from robotsdiff.sources.matrix import resembles_a_row

# None of these is a top-level domain, so no file that is named by its host ends so.
_DOCUMENT_ENDING = re.compile(
    r"\.(xls[xmb]?|docx?|pptx?|f?od[stp]|numbers|pages|rtf|pdf)$", re.IGNORECASE
)
# A part that marks a zip file as a document of Microsoft Office, OpenDocument or iWork.
DOCUMENT_PARTS = frozenset(("[Content_Types].xml", "META-INF/manifest.xml", "Index/Document.iwa"))
_CORPUS_KEYS = frozenset(("case", "cases", "family", "queries", "body"))
_ROWS_SEARCHED = 1000


def document_error(name: str) -> InputError:
    """The refusal of a workbook or its like."""
    return InputError(
        f"{name}: a workbook or other office document. Save a sheet as CSV, and a robots.txt as "
        "plain text."
    )


def is_document(data: bytes, name: str) -> bool:
    """For those that are not zip files."""
    return data.startswith(OLE_MAGIC) or _DOCUMENT_ENDING.search(name) is not None


def is_unrelated(data: bytes, name: str) -> bool:
    """Whether this is a sound table, JSON or TOML file about something else.

    In doubt it is not, as a broken matrix or corpus file must stop the run.
    """
    ending = PurePath(name).suffix.lower()
    try:
        text = with_lf(decode(data, name).text)
        if ending == ".toml":
            keys = {word.lower() for row in _rows_in(parse_toml(text, name)) for word in row}
            return bool(keys - {"format", "1"}) and not keys & _CORPUS_KEYS
        if ending == ".json":
            rows = list(_rows_in(_json_value(text)))
            return any(rows) and not any(map(resembles_a_row, rows))
    except (InputError, ValueError, RecursionError):
        return False
    lines = [line for line in text.split("\n", _ROWS_SEARCHED)[:_ROWS_SEARCHED] if line.strip()]
    is_table = ending in (".csv", ".tsv") and len(lines) > 1 and "\0" not in text
    return is_table and not any(resembles_a_row(re.split(r"[,;\t|]", line)) for line in lines)


def _json_value(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return [json.loads(line) for line in text.split("\n") if line.strip()]


def _rows_in(value: object) -> Iterator[list[str]]:
    """The keys and plain values of each table or list, however deep."""
    if isinstance(value, dict | list):
        cells = [*value, *value.values()] if isinstance(value, dict) else value
        yield [str(cell) for cell in cells if not isinstance(cell, dict | list)]
        for cell in cells:
            yield from _rows_in(cell)
