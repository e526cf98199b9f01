"""Runs npm, with the user's registry and credentials but none of their choice of versions."""

import os
import shutil
from pathlib import Path

from robotsdiff.core.errors import UnavailableError
from robotsdiff.parsers.worker.processes import run_tool

# The command line outranks every variable and .npmrc.
_OURS = (
    "--before=null",
    "--min-release-age=null",
    "--tag=latest",
    "--global=false",
    "--location=project",
    "--dry-run=false",
    "--package-lock-only=false",
    "--package-lock=false",
    "--install-strategy=hoisted",
    "--engine-strict=false",
    "--workspaces=false",
    "--audit=false",
    "--fund=false",
    "--ignore-scripts",
)


def node_tool(name: str) -> str:
    """The path of `node` or `npm`."""
    found = shutil.which(name)
    if found is None:
        raise UnavailableError(f"`{name}` is not on PATH", "Install Node.js 18 or later, with npm.")
    return os.path.abspath(found)


def npm(folder: Path, *arguments: str) -> tuple[bool, str]:
    """Run in a folder of ours, as a project of its own, so that the user's cannot override it."""
    if not (folder / "package.json").exists():
        (folder / "package.json").write_text("{}")
    # `npm run` sets the first, which would send the install into the user's project.
    dropped = ("npm_config_local_prefix", "npm_config_workspace")
    changes = {name: None for name in os.environ if name.lower() in dropped}
    return run_tool([node_tool("npm"), *arguments, *_OURS], changes, folder)
