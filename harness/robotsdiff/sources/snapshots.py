"""A snapshot store as a SOURCE."""

from collections.abc import Iterator
from pathlib import Path

from robotsdiff.core.model import Skipped
from robotsdiff.core.text import visible
from robotsdiff.robots.real_files import RealFile
from robotsdiff.stores.snapshots import (
    NO_FILE,
    NO_SUCH_FILE,
    DamageError,
    OriginHistory,
    Store,
    load,
)


def read_store(folder: Path) -> Iterator[RealFile | Skipped]:
    """Each origin's current copy, named by its URL, which stays the same as the copy changes."""
    store = Store(folder)
    for path in sorted(folder.glob("origins/[!.]*.json")):
        try:
            record = load(path, OriginHistory)
            name = visible(f"{record.origin}/robots.txt")
            if record.current is None:
                yield Skipped(name, "never fetched successfully")
            elif record.current.sha256 == NO_FILE:
                status = record.current.status
                reason = (
                    "no file published" if status in NO_SUCH_FILE else f"answered HTTP {status}"
                )
                yield Skipped(name, reason, intended=True)
            else:
                yield RealFile(name, store.body(record.current.sha256))
        except DamageError as error:
            reason = str(error).removeprefix(f"{path}: ")
            yield Skipped(visible(str(path)), reason, malformed=True)
