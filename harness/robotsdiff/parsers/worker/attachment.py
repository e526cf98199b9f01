"""The socket that is attached to a container: plain, TLS or SSH."""

import select
import socket
import ssl
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

# Before each piece of output: which stream it is from, and its length.
_HEADER = struct.Struct(">BxxxL")
_STDOUT = 1
_READ_BYTES = 1 << 18
_NOT_READY = (BlockingIOError, TimeoutError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_MILLISECONDS_PER_TRY = 50


class Attachment:
    """One thread may send while another receives."""

    def __init__(self, attached: Any) -> None:
        self._attached = attached
        self._socket = getattr(attached, "_sock", attached)
        self._socket.setblocking(False)
        # A TLS connection breaks if two threads are in it at once.
        self._lock = threading.Lock()

    def _when_ready(self, call: Callable[[Any], Any], argument: Any, event: int) -> Any:
        """Tries before it waits: TLS may hold bytes that the descriptor no longer shows."""
        while True:
            with self._lock:
                with suppress(*_NOT_READY):
                    return call(argument)
                waiting = select.poll()
                waiting.register(self._socket, event)
            waiting.poll(_MILLISECONDS_PER_TRY)

    def send(self, data: bytes) -> None:
        while data:
            sent = self._when_ready(self._socket.send, data, select.POLLOUT)
            if not sent:
                raise BrokenPipeError
            data = data[sent:]

    def output(self) -> Iterator[tuple[bool, bytes]]:
        """Each piece that the container writes, after whether it is from stdout."""
        unread = bytearray()
        while data := self._when_ready(self._socket.recv, _READ_BYTES, select.POLLIN):
            unread += data
            while len(unread) >= _HEADER.size:
                stream, length = _HEADER.unpack_from(unread)
                end = _HEADER.size + length
                if len(unread) < end:
                    break
                yield stream == _STDOUT, bytes(unread[_HEADER.size : end])
                del unread[:end]

    def close(self) -> None:
        with self._lock:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._attached.close()
            self._socket.close()
