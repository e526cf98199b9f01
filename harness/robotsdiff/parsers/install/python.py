"""Interpreters, and an adapter on one."""

import os
import platform
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from packaging.specifiers import SpecifierSet

from robotsdiff.core.errors import UnavailableError
from robotsdiff.parsers.catalogue import KnownParser
from robotsdiff.parsers.install.cache import announce_install, failure_line
from robotsdiff.parsers.install.environments import release_environment
from robotsdiff.parsers.install.uv import UvError, uv
from robotsdiff.parsers.install.vouching import Expected
from robotsdiff.parsers.worker.channel import ProcessChannel
from robotsdiff.parsers.worker.launcher import Launcher


def find_python(request: str = "") -> Path:
    """An interpreter for a version (`3.13`) or a range: ours if it fits, else one through uv."""
    wanted = f"=={request}.*" if request[:1].isdigit() else request
    if SpecifierSet(wanted).contains(platform.python_version().rstrip("+"), prereleases=True):
        return Path(sys.executable).resolve()
    finding = ("python", "find", "--system", "--no-project", request)
    with suppress(UvError):
        return Path(uv(*finding)).resolve()
    announce_install(request, f"Fetching Python {request}")
    try:
        uv("python", "install", "--no-bin", request)
        return Path(uv(*finding)).resolve()
    except UvError as error:
        raise UnavailableError(
            f"Python {request} is not here and could not be fetched: {failure_line(str(error))}",
            "Put that Python on PATH, or give its path after @.",
        ) from None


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
    python = find_python(python_request or entry.python)
    return release_environment(entry, version or entry.pinned_version(), python, {})


def on_our_python(entry: KnownParser, python: Path, expected: Expected, note: str = "") -> Launcher:
    """The user's PYTHONPATH or site folder must not put another release in front of ours."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    start = partial(ProcessChannel, [str(python), "-B", "-s", str(entry.adapter)], clean)
    return Launcher(start, expected.fix, note=note, vouch=expected, python=python)
