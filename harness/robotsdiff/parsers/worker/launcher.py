"""What an installer hands to a worker."""

from collections.abc import Callable
from dataclasses import dataclass

from robotsdiff.parsers.worker.channel import Channel


@dataclass(frozen=True)
class Launcher:
    """The means of starting one parser's adapter, as often as need be."""

    start: Callable[[], Channel]
    # What to do if the adapter starts but gives no handshake.
    fix: str
    image: str = ""
    note: str = ""
    # Given the version in a handshake, the version to record. Raises if it is not what was asked.
    vouch: Callable[[str], str] = str
