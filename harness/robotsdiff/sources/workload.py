"""Sources, read through once and ready to run: selected, counted, identical bodies merged."""

import hashlib
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self, TypeGuard

from msgspec import Struct, structs

from robotsdiff.core.errors import CannotEvaluateError, InputError
from robotsdiff.core.model import Case, Query, Skipped
from robotsdiff.robots.probes import ProbeOptions
from robotsdiff.robots.real_files import RealFile, probed_case
from robotsdiff.sources.accounting import Account
from robotsdiff.sources.selection import Selection as Selection
from robotsdiff.sources.walk import READ_BEFORE, Item, Visited, is_path, name_of, walk


class Inputs(Struct, frozen=True):
    """The sources, and what to take from them and ask of them."""

    sources: tuple[str, ...]
    selection: Selection = Selection()
    probes: ProbeOptions = ProbeOptions()
    # Name files relative to this folder, so that a baseline reads the same from anywhere.
    relative_to: Path | None = None
    # The user gave these sources, so a filter may not drop one without a word.
    are_typed: bool = False
    # Where the URLs of `probes` come from, and whether the command stops if none is asked.
    urls_file: Path | None = None
    needs_urls: bool = True

    def label(self, source: str) -> str:
        is_relative = self.relative_to is not None and is_path(source)
        return os.path.relpath(source, self.relative_to) if is_relative else source

    def items(self) -> Iterator[Item]:
        """Each selected item once. At the end, an error names any input that came to nothing."""
        account = Account(self.sources, self.selection)
        visited: Visited = {}
        for source in dict.fromkeys(self.sources):
            root = self.relative_to if is_path(source) else None
            for item in walk(source, visited):
                if root and _names_a_path(item):
                    item = structs.replace(item, source=os.path.relpath(item.source, root))
                if account.admits(source, item):
                    yield item
        yield from account.close(self.are_typed)
        # URLs from no file are those of `explain`, which puts them to a written case too.
        if self.urls_file or not self.probes.urls:
            urls_file = name_of(self.urls_file) if self.urls_file else ""
            yield from account.unasked(self.probes.agents, urls_file, self.needs_urls)


def _names_a_path(item: Item) -> TypeGuard[Case | RealFile | Skipped]:
    return not isinstance(item, Query) and item is not READ_BEFORE and "://" not in item.source


class Workload:
    """A context manager. Bodies wait in a temporary file, so a large folder costs no memory."""

    def __init__(self, items: Iterable[Item], probes: ProbeOptions) -> None:
        self.skipped: list[Skipped] = []
        self._written: list[Case] = []
        self._generated: list[Case] = []
        self._rows: list[Query] = []
        # Each distinct body's size and sources, in the order in which they were spooled.
        self._bodies: dict[bytes, tuple[int, list[str]]] = {}
        self._names: Counter[str] = Counter()
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            for item in items:
                self._add(item)
            self._spool.flush()
        except OSError as error:
            raise CannotEvaluateError(
                f"{tempfile.gettempdir()}: {error.strerror}. Free some space, or set TMPDIR."
            ) from None
        if self._rows and not self._bodies:
            raise InputError("a matrix holds queries only. Give a robots.txt as another SOURCE.")
        self.probes = structs.replace(probes, queries=(*probes.queries, *self._rows))

    @classmethod
    def of(cls, inputs: Inputs) -> "Workload":
        return cls(inputs.items(), inputs.probes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def __len__(self) -> int:
        return len(self._written) + len(self._generated) + len(self._bodies)

    def _add(self, item: Item) -> None:
        if isinstance(item, Skipped):
            self.skipped.append(item)
        elif isinstance(item, Query):
            self._rows.append(item)
        elif isinstance(item, RealFile):
            self._add_file(item)
        else:
            (self._generated if item.block else self._written).append(item)

    def _add_file(self, file: RealFile) -> None:
        digest = hashlib.sha256(file.body).digest()[:16]
        if digest not in self._bodies:
            self._spool.write(file.body)
            self._bodies[digest] = (len(file.body), [])
        sources = self._bodies[digest][1]
        self._names[file.source] += 1
        if (times := self._names[file.source]) == 1:
            sources.append(file.source)
        elif file.source not in sources:
            # One name with two bodies, as when a host was captured twice.
            sources.append(f"{file.source} ({times})")

    def cases(self) -> Iterator[Case]:
        """The sweep comes last, so that examples are first taken from the rest.

        Several threads may each go through them at once.
        """
        yield from self._written
        offset = 0
        for size, sources in self._bodies.values():
            body = os.pread(self._spool.fileno(), size, offset)
            offset += size
            file = RealFile(sources[0], body, tuple(sources[1:]))
            yield probed_case(file, self.probes)
        yield from self._generated


def refuse_malformed(skipped: Iterable[Skipped]) -> None:
    """Stop if a file of cases could not be read."""
    for entry in skipped:
        if entry.malformed:
            raise InputError(f"{entry.source}: {entry.reason}")


def refuse_unread(skipped: Iterable[Skipped]) -> None:
    """Stop if anything could not be read, for a caller that has nowhere to list it."""
    for entry in skipped:
        if not entry.intended:
            raise InputError(f"{entry.source}: {entry.reason}")
