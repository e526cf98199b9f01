"""Source trees: whether a folder is a parser's, and which of its files are source."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name

from robotsdiff.core.errors import InputError
from robotsdiff.core.files import parse_toml, read_text
from robotsdiff.parsers.catalogue import KnownParser

_NEVER_SOURCE = ("node_modules", "__pycache__")
# setuptools would take up an earlier build's files.
_NOT_SOURCE_AT_THE_TOP = ("build", "dist")
# What marks an environment, a cache, or a folder of our results.
_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "run.jsonl", "run.jsonl.earlier")


def is_project(entry: KnownParser, folder: Path) -> bool:
    """Whether the folder has build files, and they are not another package's."""
    if entry.on_npm:
        with suppress(InputError, ValueError, AttributeError):
            return bool(json.loads(read_text(folder / "package.json")).get("name") == entry.package)
        return False
    if os.path.isfile(folder / "pyproject.toml"):
        try:
            table = parse_toml(read_text(folder / "pyproject.toml"), "")
            name = table.get("project", table.get("tool", {}).get("poetry", {})).get("name")
        except (InputError, AttributeError):
            # The build will say what is wrong with it.
            return True
        if name:
            return canonicalize_name(str(name)) == entry.distribution
        if "build-system" in table:
            return True
    return os.path.isfile(folder / "setup.py")


def module_in(entry: KnownParser, folder: Path) -> Path | None:
    """The Python package or module itself, which may be the folder."""
    name = entry.module or entry.name
    places = [folder / name, folder / "src" / name]
    for place in places if not entry.on_npm else []:
        if os.path.isfile(place / "__init__.py"):
            return place
        if os.path.isfile(place.with_suffix(".py")):
            return place.with_suffix(".py")
    return folder if not entry.on_npm and os.path.isfile(folder / "__init__.py") else None


def source_files(tree: Path) -> list[Path]:
    """Relative to the tree. Links to folders are followed, each once."""
    files, seen = [], set()
    for top, folders, names in os.walk(tree, followlinks=True, onerror=_raise):
        here = Path(top)
        seen.add(here.resolve())
        folders[:] = sorted(
            name
            for name in folders
            if _is_source(here / name, here == tree)
            and not ((here / name).is_symlink() and (here / name).resolve() in seen)
        )
        kept = (
            here / name
            for name in names
            if name != ".git" and not name.endswith((".pyc", ".partial"))
        )
        files += [file.relative_to(tree) for file in kept if file.is_file()]
    return sorted(files)


def _raise(error: OSError) -> None:
    raise error


def _is_source(folder: Path, is_at_the_top: bool) -> bool:
    name = folder.name
    if name.startswith(".") or name.endswith(".egg-info") or name in _NEVER_SOURCE:
        return False
    if is_at_the_top and name in _NOT_SOURCE_AT_THE_TOP:
        return False
    return not any(os.path.exists(folder / mark) for mark in _MARKS)


def digest_of(tree: Path, files: list[Path]) -> str:
    """Of names and contents. Times are no guide: an edit may keep them, and a checkout does not."""
    whole = hashlib.sha256()
    for file in files:
        with (tree / file).open("rb") as stream:
            whole.update(bytes(file) + b"\0" + hashlib.file_digest(stream, "sha256").digest())
    return whole.hexdigest()
