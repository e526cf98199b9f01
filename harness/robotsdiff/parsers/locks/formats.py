"""A reader for each tool's lock file. One of the wrong shape raises whatever its shape causes."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from robotsdiff.core.errors import InputError
from robotsdiff.core.files import parse_toml, read_text
from robotsdiff.parsers.locks.entries import Entry

Reader = Callable[[Path], Iterator[Entry]]
Table = dict[str, Any]


def _toml(path: Path) -> Table:
    return parse_toml(read_text(path), str(path))


def _json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}. Mend that line.") from None


def _pin(package: Table) -> str:
    return f"=={package['version']}" if "version" in package else ""


def _first(table: Table, *keys: str) -> str:
    return next((str(table[key]) for key in keys if key in table), "")


def _any_of(markers: list[str]) -> str:
    return " or ".join(f"({marker})" for marker in markers) if all(markers) else ""


def uv_lock(path: Path) -> Iterator[Entry]:
    for package in _toml(path).get("package", []):
        source = package.get("source", {})
        elsewhere = "" if "registry" in source else _first(source, *source)
        markers = _any_of(package.get("resolution-markers", []))
        yield Entry(package["name"], _pin(package), markers, elsewhere)


def poetry_lock(path: Path) -> Iterator[Entry]:
    for package in _toml(path).get("package", []):
        source, markers = package.get("source", {}), package.get("markers", "")
        # A `legacy` source is an index.
        is_index = source.get("type", "legacy").lower() in ("legacy", "pypi")
        # Markers that differ between dependency groups come as a table.
        marker = _any_of(list(markers.values())) if isinstance(markers, dict) else markers
        yield Entry(package["name"], _pin(package), marker, "" if is_index else source["url"])


def pdm_lock(path: Path) -> Iterator[Entry]:
    for package in _toml(path).get("package", []):
        source = _first(package, "git", "hg", "svn", "bzr", "path", "url")
        yield Entry(package["name"], _pin(package), package.get("marker", ""), source)


def pylock(path: Path) -> Iterator[Entry]:
    for package in _toml(path).get("packages", []):
        places = [package[key] for key in ("vcs", "directory", "archive") if key in package]
        source = _first(places[0], "url", "path") or "a source of its own" if places else ""
        yield Entry(package["name"], _pin(package), package.get("marker", ""), source)


def pipfile_lock(path: Path) -> Iterator[Entry]:
    categories, seen = _json(path), set()
    # What is deployed outranks the development tools, as it does in Pipenv.
    for category in sorted(categories.keys() - {"_meta"}, key=lambda name: name != "default"):
        for name, package in categories[category].items():
            source = _first(package, "git", "hg", "svn", "bzr", "path", "file")
            specifier = package.get("version", "").removeprefix("*")
            if name not in seen:
                yield Entry(name, specifier, package.get("markers", ""), source)
            if category == "default":
                seen.add(name)


def package_lock(path: Path) -> Iterator[Entry]:
    lock = _json(path)
    packages = lock.get("packages") or dict(_nested(lock, ""))
    root = packages.get("", {})
    own = {name for key in root if key.lower().endswith("dependencies") for name in root[key]}
    for place, package in packages.items():
        _, is_installed, name = place.rpartition("node_modules/")
        # The project's own code loads the top copy, whatever its other dependencies bring.
        if is_installed and (name not in own or place == f"node_modules/{name}"):
            yield Entry(name, _pin(package), source=_npm_source(name, package))


def _nested(package: Table, place: str) -> Iterator[tuple[str, Table]]:
    """The first format's tree, as the later ones list it."""
    for name, inner in package.get("dependencies", {}).items():
        yield f"{place}node_modules/{name}", inner
        yield from _nested(inner, f"{place}node_modules/{name}/")


def _npm_source(name: str, package: Table) -> str:
    version, resolved = str(package.get("version", "")), str(package.get("resolved") or "")
    if package.get("name", name) != name:
        return f"the package {package['name']}"
    if ":" in version:
        return version
    is_from_registry = re.fullmatch(rf"https?:.*-{re.escape(version)}\.tgz([?#].*)?", resolved)
    return "" if is_from_registry else resolved
