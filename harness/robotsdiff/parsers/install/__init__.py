"""From a spec to the means of starting its adapter, installing what is missing."""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from robotsdiff.core.config import Config, UserParser
from robotsdiff.core.errors import NotInstalledError, UnavailableError
from robotsdiff.core.locations import bundled
from robotsdiff.parsers.catalogue import CATALOGUE, Entry
from robotsdiff.parsers.install import index
from robotsdiff.parsers.install import python as environments
from robotsdiff.parsers.install.google_image import google_image
from robotsdiff.parsers.specs import Spec
from robotsdiff.parsers.worker import containers
from robotsdiff.parsers.worker.channel import Channel, ProcessChannel


@dataclass(frozen=True)
class Launcher:
    spec: Spec
    start: Callable[[], Channel]
    # What to do if the adapter starts but gives no handshake.
    fix: str
    image: str = ""
    note: str = ""


def prepare(spec: Spec, config: Config) -> Launcher:
    if spec.name in config.user_parsers:
        return _user_parser(spec, config.user_parsers[spec.name], config.root)
    entry = CATALOGUE[spec.name]
    if spec.name == "google" and spec.where in (None, "docker") and not spec.version:
        return _google(spec, entry)
    return _on_node(spec, entry) if entry.on_npm else _on_python(spec, entry)


def _google(spec: Spec, entry: Entry) -> Launcher:
    try:
        client = containers.connect()
        image = google_image(client)
    except UnavailableError as error:
        if spec.where == "docker" or isinstance(error, NotInstalledError):
            raise
        return _on_python(spec, entry, note=f"uses the wheel, because {error.reason}")
    start = partial(containers.ContainerChannel, client, image)
    return Launcher(spec, start, "Remove the image, so that it is built again.", image)


def _release(spec: Spec, entry: Entry) -> str | None:
    return index.releases(entry)[-1] if spec.version == "latest" else spec.version


def _on_python(spec: Spec, entry: Entry, note: str = "") -> Launcher:
    if spec.environment:
        python = environments.python_in(spec.environment)
        start = partial(ProcessChannel, [str(python), "-B", str(entry.adapter)], os.environ)
        need = f"Install {entry.package} there" if entry.package else "Use Python 3.8 or later"
        return Launcher(spec, start, f"{need}, or correct the path.")
    if entry.package is None:
        python = environments.find_python(spec.python_version or "")
        fix = "Use Python 3.8 or later."
    else:
        python = environments.python_environment(entry, _release(spec, entry), spec.python_version)
        fix = f"Choose another release, or delete {python.parents[1]} to install it again."
    # The user's PYTHONPATH or site folder must not put another release in front of ours.
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    start = partial(ProcessChannel, [str(python), "-B", "-s", str(entry.adapter)], clean)
    return Launcher(spec, start, fix, note=note)


def _on_node(spec: Spec, entry: Entry) -> Launcher:
    node = index.node_tool("node")
    folder = spec.environment or environments.node_environment(entry, _release(spec, entry))
    start = partial(ProcessChannel, [node, str(entry.adapter), str(folder)], os.environ)
    return Launcher(spec, start, f"Run `npm install {entry.package}` in {folder}.")


def _user_parser(spec: Spec, parser: UserParser, root: Path) -> Launcher:
    fix = f"Check [parsers.{spec.name}] in the configuration, and docs/adapters.md."
    if parser.image:
        client = containers.connect()
        image = containers.pulled_image(client, parser.image)
        start = partial(containers.ContainerChannel, client, image, parser.command)
        return Launcher(spec, start, fix, image)
    command = parser.command or [
        str(_users_python(spec, parser, root)),
        "-B",
        str(bundled("adapters") / "callable_adapter.py"),
        parser.callable or "",
        str(root),
        parser.body,
    ]
    if not shutil.which(str(root / command[0]) if "/" in command[0] else command[0]):
        raise UnavailableError(f"`{command[0]}` is not a program that can be run", fix)
    return Launcher(spec, partial(ProcessChannel, command, os.environ, root), fix)


def _users_python(spec: Spec, parser: UserParser, root: Path) -> Path:
    if spec.python_version:
        return environments.find_python(spec.python_version)
    if spec.environment or parser.python:
        return environments.python_in(spec.environment or root / (parser.python or ""))
    return Path(sys.executable)
