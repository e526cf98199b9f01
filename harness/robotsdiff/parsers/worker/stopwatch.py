"""The time that an adapter has used, which is not the time that a slow machine has taken."""

import time
from contextlib import suppress

import psutil

from robotsdiff.core import limits
from robotsdiff.core.errors import CannotEvaluateError

SECONDS_PER_TICK = 0.05
# A container's processes cannot be seen from here, so its time runs this much more slowly.
_ALLOWANCE_IF_UNSEEN = 4


class Stopwatch:
    """Counts CPU time and sleep, but not time spent stopped, or waiting for a core or a disk."""

    def __init__(self, pid: int | None) -> None:
        self._pid = pid
        self._cpu_seconds: dict[int, float] = {}
        self._last_tick = time.monotonic()
        self._used = self._held = 0.0

    def used(self) -> float:
        """Call at least once a tick. A longer gap means that we were held up as well."""
        now = time.monotonic()
        if now - self._last_tick >= SECONDS_PER_TICK:
            passed = min(now - self._last_tick, 2 * SECONDS_PER_TICK)
            share = self._share_of(passed, self._pid) if self._pid else 1 / _ALLOWANCE_IF_UNSEEN
            self._last_tick, self._used = now, self._used + passed * share
            self._held = 0 if share else self._held + passed
        if self._held > limits.SECONDS_TO_START:
            raise CannotEvaluateError(
                f"a parser got no time to run for {self._held:.0f} s: it is stopped, or the "
                "machine is overloaded. Run again."
            )
        return self._used

    def _share_of(self, passed: float, pid: int) -> float:
        def is_awake(process: psutil.Process) -> bool:
            return process.status() not in (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE)

        # A process that has ended closes its output, which is noticed elsewhere.
        with suppress(psutil.Error):
            adapter = psutil.Process(pid)
            # One that sleeps may be a wrapper, waiting for the parser.
            family = [adapter] if is_awake(adapter) else adapter.children(recursive=True)
            if awake := [p for p in family if p is adapter or is_awake(p)]:
                before = self._cpu_seconds
                self._cpu_seconds = {p.pid: sum(p.cpu_times()[:2]) for p in awake}
                spent = sum(now - before.get(n, now) for n, now in self._cpu_seconds.items())
                return min(spent / passed, 1)
        return 1
