"""The robots.txt files in Scrapy's HTTP cache. Its pickles are never opened."""

import ast
import gzip
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urldefrag, urljoin

from robotsdiff.core import limits
from robotsdiff.core.errors import InputError
from robotsdiff.core.files import read_bytes, read_capped
from robotsdiff.core.model import Skipped
from robotsdiff.core.text import visible
from robotsdiff.robots.real_files import RealFile
from robotsdiff.robots.urls import ROBOTS_PATH, origin_of
from robotsdiff.sources.compression import DAMAGE
from robotsdiff.sources.content_encoding import BodyError, decoded

# A file of the cache, as an archive names it; and the whole cache, where it is a database.
_UNREADABLE = re.compile(r"/[0-9a-f]{2}/[0-9a-f]{40}/\w+$|httpcache/[^/]+\.db(\.\w+)?$")
_MOST_REDIRECTS = 20


class _Entry(NamedTuple):
    folder: Path
    status: int
    # HTTPCACHE_GZIP packs each of its files.
    is_packed: bool

    def read(self, name: str) -> bytes:
        data = read_bytes(self.folder / name)
        return _unzipped(data, name, limits.BODY_BYTES) if self.is_packed else data

    def header(self, name: bytes) -> str:
        values = re.findall(rb"(?im)^%b: *([^\r\n]*)" % name, self.read("response_headers"))
        return b", ".join(dict.fromkeys(values)).decode("latin-1")


def refuse_unreadable_cache(name: str) -> None:
    """Stop at a file of the cache that is met alone, which would pass for a robots.txt."""
    if _UNREADABLE.search(name):
        raise InputError(
            f"{name}: part of Scrapy's HTTP cache, which is read only as a whole folder, as "
            "FilesystemCacheStorage writes it. Give that folder."
        )


def cache_entries(folder: Path) -> list[Path]:
    """The folder of each response, if this is one spider's cache."""
    return sorted(folder.glob(f"[0-9a-f][0-9a-f]/{'[0-9a-f]' * 40}"))


def read_cache(name: str, folders: list[Path]) -> Iterator[RealFile | Skipped]:
    """Each site's file, named by the URL that was asked for, and a count of the other pages."""
    entries: dict[str, _Entry] = {}
    for folder in folders:
        try:
            entries.update(_described(folder))
        except InputError as error:
            yield Skipped(visible(str(folder)), f"a damaged entry of the cache: {error}")
    asked = [url for url in sorted(entries) if url == origin_of(url) + ROBOTS_PATH]
    for url in asked:
        try:
            yield _followed(url, entries)
        except InputError as error:
            yield Skipped(visible(url), f"cannot be read from the cache: {error}")
    if others := len(entries) - len(asked):
        yield Skipped(name, "other pages in Scrapy's cache", others, intended=True)


def _unzipped(data: bytes, name: str, limit: int) -> bytes:
    """Only once: a body that was sent compressed stays so."""
    try:
        return read_capped(gzip.GzipFile(fileobj=io.BytesIO(data)), name, limit)
    except DAMAGE:
        raise InputError(f"its `{name}` cannot be read") from None


def _described(folder: Path) -> dict[str, _Entry]:
    raw = read_bytes(folder / "meta", limits.MIB)
    is_packed = not raw.startswith(b"{")
    text = _unzipped(raw, "meta", limits.MIB) if is_packed else raw
    try:
        meta = ast.literal_eval(text.decode())
        entry = _Entry(folder, int(meta["status"]), is_packed)
        return {str(meta["url"]): entry} if meta["method"] == "GET" else {}
    except (ValueError, SyntaxError, TypeError, KeyError, MemoryError, RecursionError):
        raise InputError("its `meta` cannot be read") from None


def _followed(asked: str, entries: dict[str, _Entry]) -> RealFile | Skipped:
    url, name = asked, visible(asked)
    for _ in range(_MOST_REDIRECTS):
        if (entry := entries.get(url)) is None:
            break
        if 200 <= entry.status < 300:
            return RealFile(name, _body(entry))
        if not (300 <= entry.status < 400 and (target := entry.header(b"Location"))):
            return Skipped(name, f"answered {entry.status}, with no file", intended=True)
        url = urldefrag(urljoin(url, target)).url
    return Skipped(name, "its redirects lead to no file in the cache", intended=True)


def _body(entry: _Entry) -> bytes:
    """The cache has it as it was sent."""
    try:
        return decoded(entry.read("response_body"), entry.header(b"Content-Encoding"))
    except BodyError as error:
        raise InputError(f"its body cannot be decoded, as {error}") from None
