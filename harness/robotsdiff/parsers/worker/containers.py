"""Running an adapter in a container, behind the same three descriptors as a process."""

import os
import socket
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from robotsdiff.core import limits
from robotsdiff.core.errors import UnavailableError
from robotsdiff.core.text import clip

if TYPE_CHECKING:
    from docker import DockerClient

LABEL = "robotsdiff.parent"
_SECONDS_TO_ANSWER = 10


def connect() -> "DockerClient":
    """A client of the Docker engine."""
    import docker

    try:
        client = docker.from_env(timeout=_SECONDS_TO_ANSWER)
    except Exception:
        raise UnavailableError(
            "no Docker engine answers", "Start one, or point DOCKER_HOST at one that you may use."
        ) from None
    client.api.timeout = 600
    return client


def engine_error(doing: str, error: Exception, fix: str) -> UnavailableError:
    explanation = getattr(error, "explanation", None) or error
    return UnavailableError(f"{doing}: {clip(' '.join(str(explanation).split()), 400)}", fix)


class ContainerChannel:
    """An adapter in a container with no network, capabilities or writable root."""

    pid: int | None = None

    def __init__(
        self, client: "DockerClient", image: str, command: list[str] | None = None
    ) -> None:
        self._container: Any = None
        try:
            # With stdin open and attached, the adapter sees its input end if we are killed.
            self._container = client.containers.create(
                image,
                command,
                stdin_open=True,
                auto_remove=True,
                network_mode="none",
                cap_drop=["ALL"],
                read_only=True,
                security_opt=["no-new-privileges"],
                mem_limit=limits.WORKER_MEMORY_BYTES,
                environment={"PYTHONHASHSEED": "0"},
                labels={LABEL: str(os.getpid())},
                log_config={"type": "none"},  # type: ignore[arg-type]
                use_config_proxy=False,
            )
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            self._attached = self._container.attach_socket(params=streams)
            self._container.start()
        except Exception as error:
            self.kill()
            raise engine_error("the container did not start", error, "Check the engine.") from None
        self._socket = getattr(self._attached, "_sock", self._attached)
        self._socket.settimeout(None)
        requests, self.stdin = os.pipe()
        self.stdout, replies = os.pipe()
        self.stderr, errors = os.pipe()
        threading.Thread(target=self._send, args=[requests], daemon=True).start()
        threading.Thread(target=self._receive, args=[replies, errors], daemon=True).start()

    def _send(self, requests: int) -> None:
        with suppress(OSError), open(requests, "rb", buffering=0) as pipe:
            while data := pipe.read(1 << 16):
                self._socket.sendall(data)

    def _receive(self, replies: int, errors: int) -> None:
        from docker.utils.socket import STDOUT, frames_iter

        # However the stream breaks, closing the pipes tells the worker client.
        with suppress(Exception), open(replies, "wb") as out, open(errors, "wb") as err:
            for stream, data in frames_iter(self._socket, tty=False):
                pipe = out if stream == STDOUT else err
                pipe.write(data)
                pipe.flush()

    def ending(self) -> str:
        return "the container stopped"

    def kill(self) -> None:
        # It may be gone already, or on its way out.
        with suppress(Exception):
            self._container.remove(force=True)

    def close(self) -> None:
        self.kill()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        for descriptor in (self.stdin, self.stdout, self.stderr):
            os.close(descriptor)
        self._attached.close()
        self._socket.close()
