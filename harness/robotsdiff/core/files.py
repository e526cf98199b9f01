"""Reading files as people save them, and writing files whole or not at all."""

import codecs
import os
import re
import secrets
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from robotsdiff.core import limits
from robotsdiff.core.errors import CannotEvaluateError, InputError, LimitError


def read_capped(stream: Any, name: str, limit: int) -> bytes:
    """Read a binary stream in pieces, so that a huge one is refused without being held."""
    pieces, size = [], 0
    while piece := stream.read(limits.MIB):
        pieces.append(piece)
        size += len(piece)
        if size > limit:
            raise LimitError(
                f"{name}: larger than the limit of {limit // limits.MIB} MiB. "
                "Check that it is the right file."
            )
    return b"".join(pieces)


def read_bytes(path: Path, limit: int = limits.BODY_BYTES) -> bytes:
    try:
        with path.open("rb") as stream:
            return read_capped(stream, str(path), limit)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def decode_text(data: bytes, name: str) -> str:
    """Decode a file that a person wrote. Never use this on a robots.txt body."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}: line {line} is not UTF-8. Save the file as UTF-8.") from None
    return re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path, limits.TEXT_FILE_BYTES), str(path))


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{name}: not valid TOML: {error}. Mend that line.") from None
    except RecursionError:
        raise InputError(f"{name}: nested too deeply to be read. Flatten it.") from None


def check_format(found: object, supported: int, name: str) -> None:
    if type(found) is not int or found < 1:
        raise InputError(f"{name}: `format` must be a whole number. Write `format = {supported}`.")
    if found > supported:
        raise InputError(
            f"{name}: format {found} is newer than this robotsdiff reads ({supported}). "
            "Upgrade robotsdiff."
        )


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Write under a temporary name and rename, so that a failure leaves the old file."""
    partial = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise CannotEvaluateError(
            f"{path}: cannot be written: {error.strerror or error}. "
            "Free some space, or choose another folder."
        ) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_file(path: Path, content: str | bytes) -> None:
    with atomic_write(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)
