"""Finding and pulling container images."""

from typing import TYPE_CHECKING

from robotsdiff.parsers.install.cache import announce_install
from robotsdiff.parsers.worker.containers import engine_error

if TYPE_CHECKING:
    from docker import DockerClient


def local_image(client: "DockerClient", name: str) -> str | None:
    """The image's id, if the engine has it."""
    from docker.errors import ImageNotFound

    try:
        return str(client.images.get(name).id)
    except ImageNotFound:
        return None
    except Exception as error:
        raise engine_error(f"cannot look up {name}", error, "Check the image's name.") from None


def pulled_image(client: "DockerClient", name: str) -> str:
    """The image's id, after pulling it if need be."""
    if found := local_image(client, name):
        return found
    announce_install(f"Pulling {name}")
    try:
        return str(client.images.pull(name).id)
    except Exception as error:
        raise engine_error(f"cannot pull {name}", error, "Build or pull the image.") from None
