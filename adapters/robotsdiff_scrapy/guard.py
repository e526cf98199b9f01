"""Keeps a crawler's code on loopback, and from writing into its own folder.

This stops accidents, such as a middleware that calls a proxy service. It is no sandbox.
"""

from __future__ import annotations

import builtins
import io
import os
import socket
import sys
from typing import Any, Callable

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_PROGRAMS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")
# The events that change a file, and which of their arguments name one.
_CHANGES = {
    **dict.fromkeys(("os.mkdir", "os.remove", "os.rmdir", "os.truncate"), slice(1)),
    **dict.fromkeys(("shutil.rmtree", "sqlite3.connect"), slice(1)),
    **dict.fromkeys(("os.link", "os.symlink"), slice(1, 2)),
    "os.rename": slice(2),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_WATCHED = frozenset((*_LOOK_UPS, *_PROGRAMS, *_CHANGES, "open"))


class Guard:
    """In force for the rest of the process's life."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder and os.path.join(os.path.realpath(folder), "")
        # The one port that may be reached. A proxy or a database on loopback is not ours.
        self.port: int | None = None
        # Scrapy takes a refusal for a failed download, so its caller must look here.
        self.refused: list[str] = []
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            del os.environ[name]
        # Not by their audit events, which come only after a host's name has been looked up.
        for name in ("connect", "connect_ex", "sendto"):
            setattr(socket.socket, name, self._to_our_port(getattr(socket.socket, name)))
        if folder:
            self._discard_writes()
        sys.addaudithook(self._audit)

    def _refuse(self, action: str) -> None:
        self.refused.append(f"robotsdiff does not let a crawler {action}")
        raise PermissionError(self.refused[-1])

    def _to_our_port(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(sock: socket.socket, *arguments: Any) -> Any:
            to = arguments[-1]
            if not (isinstance(to, tuple) and to[0] in _LOOPBACK and to[1] == self.port):
                self._refuse(f"connect to {to[0] if isinstance(to, tuple) else to}")
            return method(sock, *arguments)

        return guarded

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _WATCHED:
            return
        if event in _LOOK_UPS:
            host = arguments[0] and os.fsdecode(arguments[0])
            if host and host not in _LOOPBACK:
                self._refuse(f"connect to {host}")
        elif event in _PROGRAMS:
            self._refuse("start a program")
        elif event != "open" or arguments[2] & _WRITING:
            for path in filter(self._is_inside, arguments[_CHANGES.get(event, slice(1))]):
                self._refuse(f"change {os.path.relpath(path)}")

    def _is_inside(self, path: Any) -> bool:
        if not self._folder or isinstance(path, int) or path in ("", ":memory:"):
            return False
        return os.path.realpath(os.fsdecode(path)).startswith(self._folder)

    def _discard_writes(self) -> None:
        """Settings often make a folder and open a log in it. That must not stop them loading."""
        real_open, real_mkdir = io.open, os.mkdir

        def open_(file: Any, mode: str = "r", *rest: Any, **named: Any) -> Any:
            if set(mode) & set("wax") and self._is_inside(file):
                file, mode = os.devnull, mode.replace("x", "w")
            return real_open(file, mode, *rest, **named)

        def mkdir(path: Any, *rest: Any, **named: Any) -> None:
            if not self._is_inside(path):
                real_mkdir(path, *rest, **named)

        builtins.open = io.open = open_
        os.mkdir = mkdir
