"""Release lists and source archives, from the package index."""

import json
import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import InvalidVersion, Version

from robotsdiff.core.errors import UnavailableError
from robotsdiff.parsers.catalogue import KnownParser
from robotsdiff.parsers.worker.processes import run_tool

if TYPE_CHECKING:
    from unearth import PackageFinder

_FIX = "Check that the package index can be reached."


def _finder(source_only: bool = False) -> "PackageFinder":
    from unearth import PackageFinder

    # uv reads the first two itself; the same index must answer here.
    variables = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
    chosen = [os.environ[name] for name in variables if os.environ.get(name)]
    return PackageFinder(
        index_urls=chosen[:1], ignore_compatibility=True, no_binary=[":all:"] * source_only
    )


def releases(entry: KnownParser) -> list[str]:
    """Every final release that is not withdrawn, oldest first."""
    try:
        listed = _npm_versions(entry) if entry.on_npm else _python_versions(entry)
    except UnavailableError:
        raise
    except Exception as error:
        raise UnavailableError(
            f"cannot list the releases of {entry.package}: {error}", _FIX
        ) from None
    finals = sorted({text for text in listed if _is_final(text)}, key=Version)
    if not finals:
        raise UnavailableError(f"the index lists no release of {entry.package}", _FIX)
    return finals


def _is_final(text: str) -> bool:
    try:
        return not Version(text).is_prerelease
    except InvalidVersion:
        return False


def _python_versions(entry: KnownParser) -> list[str]:
    return [found.version or "" for found in _finder().find_all_packages(entry.package or "")]


def _npm_versions(entry: KnownParser) -> list[str]:
    succeeded, output = run_tool(
        [node_tool("npm"), "view", entry.package or "", "versions", "--json"]
    )
    return list(json.loads(output)) if succeeded else []


def node_tool(name: str) -> str:
    """The path of `node` or `npm`."""
    found = shutil.which(name)
    if found is None:
        raise UnavailableError(f"`{name}` is not on PATH", "Install Node.js 18 or later, with npm.")
    return found


def unpack_source(package: str, version: str, folder: Path, sha256: str | None = None) -> Path:
    """Download and unpack a source archive without running its build."""
    try:
        finder = _finder(source_only=True)
        found = finder.find_best_match(f"{package}=={version}").best
        if found is not None:
            hashes = {"sha256": [sha256]} if sha256 else None
            return finder.download_and_unpack(found.link, folder, hashes=hashes)
        problem = "the index lists none"
    except Exception as error:
        problem = " ".join(str(error).split())
    raise UnavailableError(f"cannot get the source of {package} {version}: {problem}", _FIX)
