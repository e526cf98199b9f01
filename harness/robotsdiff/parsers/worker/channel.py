"""A running adapter, seen as three descriptors. What flows through them is not here."""

import fcntl
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from robotsdiff.core import limits
from robotsdiff.parsers.worker.processes import Tethered

_PIPE_BYTES = 512 * limits.KIB
# How long an adapter whose output has closed may take to exit.
SECONDS_TO_END = 1


class Channel(Protocol):
    """A running adapter, in a process or a container."""

    stdin: int
    stdout: int
    stderr: int
    # None where the process is not on this machine.
    pid: int | None

    def ending(self) -> str:
        """How the adapter ended, once its output has closed."""

    def kill(self) -> None:
        """Safe from any thread. A thread that waits on `stdout` then sees it close."""

    def close(self) -> None: ...


def describe_exit(status: int | None) -> str:
    if status is None:
        return "closed its output"
    with suppress(ValueError):
        return f"ended by {signal.Signals(-status).name}"
    return f"exited with status {status}"


def widen(pipe: int) -> None:
    """With room for a whole batch, an adapter does not wait for us to hand over the next piece."""
    # Only Linux offers that, and only to a user who has few such pipes.
    with suppress(AttributeError, OSError):
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _loopback_without_proxy(environment: Mapping[str, str]) -> dict[str, str]:
    """Served cases are on loopback. An adapter may still need the proxy for something else."""
    listed = environment.get("no_proxy") or environment.get("NO_PROXY") or ""
    hosts = listed if listed == "*" else f"127.0.0.1,localhost,{listed}".rstrip(",")
    return {"no_proxy": hosts, "NO_PROXY": hosts}


class ProcessChannel:
    """An adapter in a child process, within the memory limit."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], folder: Path | None = None
    ) -> None:
        self._command, self._environment, self._folder = command, environment, folder
        self._child = self.spawn([], subprocess.PIPE, subprocess.PIPE)
        process = self._child.process
        self.pid: int | None = process.pid
        self._streams = [s for s in (process.stdin, process.stdout, process.stderr) if s]
        self.stdin, self.stdout, self.stderr = (stream.fileno() for stream in self._streams)
        widen(self.stdin)

    def spawn(self, arguments: Sequence[str], stdin: int, output: int) -> Tethered:
        """A process of this adapter, with these further arguments."""
        environment = self._environment
        return Tethered(
            [*self._command, *arguments],
            limits.WORKER_MEMORY_BYTES,
            stdin=stdin,
            stdout=output,
            stderr=output,
            env={**environment, **_loopback_without_proxy(environment), "PYTHONHASHSEED": "0"},
            cwd=self._folder,
        )

    def ending(self) -> str:
        try:
            return describe_exit(self._child.process.wait(SECONDS_TO_END))
        except subprocess.TimeoutExpired:
            return describe_exit(None)

    def kill(self) -> None:
        self._child.end()

    def close(self) -> None:
        self.kill()
        for stream in self._streams:
            stream.close()
