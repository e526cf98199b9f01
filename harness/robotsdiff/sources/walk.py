"""What a SOURCE is, and everything in it. This picks the reader; it makes no probes."""

import codecs
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePath
from typing import IO

from robotsdiff.core import limits
from robotsdiff.core.errors import InputError, LimitError
from robotsdiff.core.files import read_capped
from robotsdiff.core.locations import bundled
from robotsdiff.core.model import Case, Query, Skipped
from robotsdiff.core.text import visible
from robotsdiff.robots.lines import read_line
from robotsdiff.robots.real_files import RealFile
from robotsdiff.sources.archives import container_kind, members
from robotsdiff.sources.corpus import read_corpus
from robotsdiff.sources.matrix import read_table
from robotsdiff.sources.snapshots import read_store
from robotsdiff.sources.warc import read_warc
from robotsdiff.stores.snapshots import is_store

BUNDLED = "bundled"
STDIN = "-"
HIDDEN = "hidden"

# A bare Query is a matrix's row, to be put to every robots.txt among the sources.
Item = Case | RealFile | Query | Skipped


def _read_textproto(data: bytes, source: str) -> Iterable[Item]:
    # protobuf is slow to import, and few runs need it.
    from robotsdiff.sources.textproto import read_textproto

    return read_textproto(data, source)


_READERS: dict[str, Callable[[bytes, str], Iterable[Item]]] = {
    ".toml": read_corpus,
    ".textproto": _read_textproto,
    ".json": read_table,
    ".csv": read_table,
    ".tsv": read_table,
}


def walk(source: str) -> Iterator[Item]:
    """Everything in a SOURCE, as it is read."""
    path = Path(source)
    if source == STDIN:
        data = read_capped(sys.stdin.buffer, "stdin", limits.BODY_BYTES)
        yield from _walk_stream(io.BytesIO(data), "stdin")
    elif source == BUNDLED and not path.exists():
        for file in sorted(bundled("corpus").glob("*.toml")):
            yield from read_corpus(file.read_bytes(), f"corpus/{file.name}")
    elif os.path.isdir(path):
        yield from _walk_folder(path)
    elif "://" in source and not os.path.exists(path):
        raise InputError(
            f"{source}: evaluation never fetches. Download the file and give its path."
        )
    else:
        yield from _walk_file(path)


def is_warc(source: str) -> bool:
    """Whether the source is a WARC file, or a folder that has one by name."""
    path = Path(source)
    if os.path.isdir(path):
        return any(
            name.endswith((".warc", ".warc.gz")) for *_, names in os.walk(path) for name in names
        )
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as stream:
        return container_kind(stream, source) == "warc"


def _walk_file(path: Path) -> Iterator[Item]:
    name = visible(str(path))
    try:
        with path.open("rb") as stream:
            if stream.seekable():
                yield from _walk_stream(stream, name)
            else:
                yield from _walk_stream(
                    io.BytesIO(read_capped(stream, name, limits.BODY_BYTES)), name
                )
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}. Check the path.") from None


def _walk_stream(stream: IO[bytes], name: str) -> Iterator[Item]:
    kind = container_kind(stream, name)
    if kind == "warc":
        yield from read_warc(stream, name)
    elif kind is not None:
        for member in members(stream, kind, name):
            if isinstance(member, Skipped):
                yield Skipped(visible(member.source), member.reason)
            else:
                yield from _walk_member(visible(member[0]), member[1], name)
    else:
        limit = limits.TEXT_FILE_BYTES if _reader_for(name) else limits.BODY_BYTES
        yield from _read(read_capped(stream, name, limit), name)


def _reader_for(name: str) -> Callable[[bytes, str], Iterable[Item]] | None:
    return _READERS.get(PurePath(name).suffix.lower())


def _read(data: bytes, name: str) -> list[Item]:
    reader = _reader_for(name)
    try:
        return list(reader(data, name)) if reader else [RealFile(name, data)]
    except InputError:
        # A robots.txt may have any name. A broken corpus file must not pass for one.
        if not _starts_like_robots_txt(data) or len(data) > limits.BODY_BYTES:
            raise
        return [RealFile(name, data)]


def _starts_like_robots_txt(data: bytes) -> bool:
    lines = map(read_line, data[: 64 * limits.KIB].removeprefix(codecs.BOM_UTF8).splitlines())
    first = next((line for line in lines if line.key not in ("blank", "comment")), None)
    return first is not None and first.has_colon and first.name.lower() == first.key.encode()


def _is_hidden(name: str) -> bool:
    return name == "__MACOSX" or (name.startswith(".") and name not in (".", ".."))


def _walk_member(name: str, data: bytes, archive: str) -> Iterator[Item]:
    if any(map(_is_hidden, name.removeprefix(archive).split("/"))):
        yield Skipped(name, HIDDEN, intended=True)
    elif container_kind(io.BytesIO(data), name):
        yield Skipped(name, "an archive inside an archive")
    else:
        try:
            yield from _read(data, name)
        except InputError as error:
            yield _skipped(name, error)


def _walk_folder(folder: Path) -> Iterator[Item]:
    if is_store(folder):
        yield from read_store(folder)
        return
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        yield Skipped(visible(str(folder)), error.strerror or "cannot be listed")
        return
    for path in paths:
        name = visible(str(path))
        if _is_hidden(path.name):
            yield Skipped(name, HIDDEN, intended=True)
        elif os.path.isdir(path) and not path.is_symlink():
            yield from _walk_folder(path)
        elif not os.path.isfile(path):
            yield Skipped(name, "not a regular file")
        else:
            try:
                yield from _walk_file(path)
            except InputError as error:
                yield _skipped(name, error)


def _skipped(name: str, error: InputError) -> Skipped:
    is_malformed = _reader_for(name) is not None and not isinstance(error, LimitError)
    return Skipped(name, str(error).removeprefix(f"{name}: "), malformed=is_malformed)
