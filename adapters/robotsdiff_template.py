"""A template: an adapter that has loaded its library, parses nothing, and forks when asked.

Each order is four descriptors: the fork's stdin, stdout and stderr, and one on which to report
its process id and then its wait status.
"""

from __future__ import annotations

import os
import socket
import struct
from contextlib import suppress

_ORDER = struct.Struct("4i")


def fork_on_order(descriptor: int) -> None:
    """Returns only in a fork, which then has its own standard streams."""
    with socket.socket(fileno=os.dup(descriptor)) as orders:
        while order := orders.recvmsg(1, socket.CMSG_LEN(_ORDER.size))[1]:
            *streams, reports = _ORDER.unpack(order[0][2])
            if not (pid := os.fork()):
                os.close(reports)
                for number, stream in enumerate(streams):
                    os.dup2(stream, number)
                    os.close(stream)
                return
            for stream in streams:
                os.close(stream)
            _report(reports, pid)
            _report(reports, os.waitpid(pid, 0)[1])
            os.close(reports)
    raise SystemExit


def _report(descriptor: int, number: int) -> None:
    # Nobody listens to a fork that was killed for hanging.
    with suppress(OSError):
        os.write(descriptor, struct.pack("i", number))
