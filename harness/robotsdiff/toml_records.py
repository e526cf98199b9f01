"""Turning a TOML table that a person wrote into a typed record, or into a clear error."""

import re
from typing import Any, TypeVar

import msgspec

from robotsdiff.errors import InputError
from robotsdiff.text import suggest

Record = TypeVar("Record", bound=msgspec.Struct)


def to_record(table: object, record: type[Record], place: str) -> Record:
    """Keys may be in any letter case, with `-` or `_`. An unknown key is an error."""
    if not isinstance(table, dict):
        raise InputError(f"{place}: expected a table of keys and values.")
    known = record.__struct_fields__
    fields: dict[str, Any] = {}
    for written, value in table.items():
        key = written.strip().lower().replace("-", "_")
        if key not in known:
            raise InputError(f"{place}: unknown key `{written}`. {suggest(key, known)}")
        if key in fields:
            raise InputError(f"{place}: `{key}` is given twice. Keep one.")
        fields[key] = value
    try:
        return msgspec.convert(fields, record)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {_reword(str(error))}") from None


def _reword(message: str) -> str:
    if missing := re.match(r"Object missing required field (`\w+`)", message):
        return f"{missing[1]} is missing. Add it."
    problem, _, key = message.partition(" - at `$.")
    problem = problem.replace(" | null", "")
    return f"`{key}: {problem[:1].lower()}{problem[1:]}. Correct the value."
