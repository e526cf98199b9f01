"""Where the bundled files and the cache are."""

import os
from pathlib import Path
from typing import Literal

import platformdirs

_PACKAGE = Path(__file__).resolve().parents[1]


def bundled(folder: Literal["adapters", "containers", "corpus"]) -> Path:
    """A wheel carries these folders inside the package; a checkout has them at its top."""
    in_wheel = _PACKAGE / "_bundled"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parents[1]) / folder


def cache_dir() -> Path:
    chosen = os.environ.get("ROBOTSDIFF_CACHE_DIR")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("robotsdiff")
