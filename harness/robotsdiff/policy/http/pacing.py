"""Politeness towards a host: one request at a time, a pause between them, and Retry-After."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

# So that a mistaken header cannot stop the checks of an origin for good.
LONGEST_RETRY_AFTER = 7 * 24 * 3600.0


class Pacer:
    """Gives out turns at each host, a delay apart."""

    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._locks: dict[str, threading.Lock] = {}
        self._free_at: dict[str, float] = {}

    @contextmanager
    def turn(self, host: str) -> Iterator[None]:
        with self._locks.setdefault(host, threading.Lock()):
            while (wait := self._free_at.get(host, 0) - time.monotonic()) > 0:
                time.sleep(wait)
            try:
                yield
            finally:
                self.hold(host, self._delay)

    def hold(self, host: str, seconds: float) -> None:
        self._free_at[host] = max(self._free_at.get(host, 0), time.monotonic() + seconds)


def retry_after_seconds(header: str, now: datetime) -> float | None:
    """The header is a number of seconds or a date. None if it is neither."""
    header = header.strip()
    if header.isascii() and header.isdigit():
        return min(float(header), LONGEST_RETRY_AFTER)
    try:
        date = parsedate_to_datetime(header)
        seconds = (date.replace(tzinfo=date.tzinfo or UTC) - now).total_seconds()
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 0), LONGEST_RETRY_AFTER)
