"""One cached folder for each release of an npm package, and the adapter on it."""

import os
from functools import partial
from pathlib import Path

from robotsdiff.core.errors import UnavailableError
from robotsdiff.parsers.catalogue import KnownParser
from robotsdiff.parsers.install.cache import announce_install, built_once, entry_path, failure_line
from robotsdiff.parsers.install.index import node_tool
from robotsdiff.parsers.worker.channel import ProcessChannel
from robotsdiff.parsers.worker.launcher import Launcher
from robotsdiff.parsers.worker.processes import run_tool


def node_environment(entry: KnownParser, version: str | None) -> Path:
    """The folder whose node_modules holds this release, installed if need be."""
    version = version or entry.pinned_version()

    def build(folder: Path) -> None:
        npm = node_tool("npm")
        announce_install(version, f"Installing {entry.name} {version}")
        quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"]
        done, output = run_tool(
            [npm, "install", "--prefix", folder, *quietly, f"{entry.package}@{version}"]
        )
        if not done:
            raise UnavailableError(
                f"{entry.package} {version} did not install: {failure_line(output)}",
                entry.install_hint,
            )

    place = entry_path(f"{entry.name}-{version}")
    return built_once(place, f"node_modules/{entry.package}/package.json", build)


def on_node(entry: KnownParser, folder: Path) -> Launcher:
    """The adapter, on the package in this folder's node_modules."""
    command = [node_tool("node"), str(entry.adapter), str(folder)]
    fix = f"Run `npm install {entry.package}` in {folder}."
    return Launcher(partial(ProcessChannel, command, os.environ), fix)
