"""Interpreters, and one cached environment for each release of each parser."""

import os
import platform
import sys
import tempfile
from functools import partial
from pathlib import Path

from packaging.specifiers import SpecifierSet

from robotsdiff.core.errors import UnavailableError
from robotsdiff.parsers.catalogue import KnownParser
from robotsdiff.parsers.install.cache import announce_install, built_once, entry_path, failure_line
from robotsdiff.parsers.install.index import unpack_source
from robotsdiff.parsers.worker.channel import ProcessChannel
from robotsdiff.parsers.worker.launcher import Launcher
from robotsdiff.parsers.worker.processes import run_tool


def _uv(*arguments: str | Path, **environment: str) -> tuple[bool, str]:
    from uv import find_uv_bin

    if index := os.environ.get("PIP_INDEX_URL"):
        environment["UV_INDEX_URL"] = os.environ.get("UV_INDEX_URL", index)
    # From the root folder, so that the user's project cannot override a parser's version.
    return run_tool(
        [find_uv_bin(), "--no-progress", "--color", "never", "--directory", "/", *arguments],
        environment,
    )


def find_python(request: str = "") -> Path:
    """An interpreter for a version (`3.13`) or a range: ours if it fits, else one through uv."""
    wanted = f"=={request}.*" if request[:1].isdigit() else request
    if SpecifierSet(wanted).contains(platform.python_version().rstrip("+"), prereleases=True):
        return Path(sys.executable).resolve()
    finding = ("python", "find", "--system", "--no-project", request)
    found, output = _uv(*finding)
    if not found:
        announce_install(request, f"Fetching Python {request}")
        fetched, output = _uv("python", "install", "--no-bin", request)
        if fetched:
            found, output = _uv(*finding)
    if not (found and os.path.isfile(output)):
        raise UnavailableError(
            f"Python {request} is not here and could not be fetched: {failure_line(output)}",
            "Put that Python on PATH, or give its path after @.",
        )
    return Path(output).resolve()


def python_in(place: Path) -> Path:
    """The interpreter of the user's environment. Links stay: they are what makes it a venv."""
    for candidate in (place / "bin" / "python", place):
        if candidate.is_file() and os.access(candidate, os.X_OK):
            return candidate.absolute()
    raise UnavailableError(
        f"{place} is neither a Python environment nor an interpreter",
        "Create it, or correct the path.",
    )


def python_environment(entry: KnownParser, version: str | None, python_request: str | None) -> Path:
    """The interpreter of an environment that holds this release, installed if need be."""
    version = version or entry.pinned_version()
    is_pinned = version == entry.pinned_version()
    requirements = entry.pins() if is_pinned else [f"{entry.package}=={version}"]
    build_requirements = entry.pins("build-requirements.txt")
    python = find_python(python_request or entry.python)

    def build(folder: Path) -> None:
        announce_install(
            version,
            f"Installing {entry.name} {version}" + (" (it compiles)" if entry.build_flags else ""),
        )
        install = ["pip", "install", "--compile-bytecode", "--python", str(folder / "bin/python")]
        done, output = _uv("venv", "--no-project", "--relocatable", "--python", python, folder)
        if done and build_requirements:
            done, output = _uv(*install, *build_requirements)
            install.append("--no-build-isolation")
        flags = {
            name: f"{os.environ.get(name, '')} {entry.build_flags}"
            for name in ("CFLAGS", "CXXFLAGS")
            if entry.build_flags
        }
        if done:
            done, output = _uv(*install, *requirements, **flags)
        if not done and "extract" in output.lower():
            # uv refuses some old archives that unpack well enough.
            with tempfile.TemporaryDirectory() as scratch:
                source = unpack_source(entry.package or "", version, Path(scratch))
                done, output = _uv(*install, source, **flags)
        if not done:
            raise UnavailableError(
                f"{entry.package} {version} did not install: {failure_line(output)}",
                entry.install_hint,
            )

    # An interpreter that is replaced in place gets new environments.
    inputs = (str(python), str(python.stat().st_size), *requirements, *build_requirements)
    place = entry_path(f"{entry.name}-{version}", *inputs)
    return built_once(place, "bin/python", build) / "bin/python"


def on_our_python(entry: KnownParser, python: Path, fix: str) -> Launcher:
    """The user's PYTHONPATH or site folder must not put another release in front of ours."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    command = [str(python), "-B", "-s", str(entry.adapter)]
    return Launcher(partial(ProcessChannel, command, clean), fix)
