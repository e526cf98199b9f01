"""Differential testing for robots.txt parsers.

The public API is what `__all__` lists, and the pytest plugin. Every submodule is private.
"""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from robotsdiff.core.errors import RobotsdiffError
from robotsdiff.core.version import __version__

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["RobotsdiffError", "__version__", "evaluate", "load_run"]


def load_run(path: str | os.PathLike[str]) -> "DataFrame":
    """A run file, or the folder that holds one, with a row for each query and parser."""
    from robotsdiff import api

    return api.load_run(path)


def evaluate(
    sources: Iterable[str | os.PathLike[str]] = (),
    parsers: Iterable[str] = (),
    *,
    causes: bool = True,
) -> "DataFrame":
    """Do what `robotsdiff run` does, and give the rows as `load_run` does. No file is left."""
    from robotsdiff import api

    return api.evaluate(sources, parsers, causes)
