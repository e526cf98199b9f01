"""What an installer hands to a worker."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from robotsdiff.parsers.worker.channel import Channel


@dataclass(frozen=True)
class Launcher:
    """The means of starting one parser's adapter, as often as need be."""

    start: Callable[[], Channel]
    # What to do if the adapter starts but gives no handshake.
    fix: str
    image: str = ""
    note: str = ""
    # Given a handshake's version and runtime, the version to record. Raises if either is not
    # what was asked for.
    vouch: Callable[[str, str], str] = lambda version, _runtime: version
    # The interpreter, where the adapter runs on one that we know.
    python: Path | None = None
    # Whether its restarts can be forks of a template.
    forks: bool = False
    # Given the reason why the first start failed, what to use instead.
    fallback: Callable[[str], "Launcher"] | None = None
