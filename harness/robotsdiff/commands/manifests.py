"""What a repository says that it depends on, and where its Scrapy projects are."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from robotsdiff.core.errors import InputError
from robotsdiff.core.files import parse_toml, read_text

_LISTS = (
    *("*requirements*.txt", "*requirements*.in", "requirements/*.txt", "requirements/*.in"),
    *("setup.py", "setup.cfg", "environment.y*ml"),
)
# At the start of a line or of a quotation, or after setup.cfg's key, and followed by no word.
_REQUIREMENT = re.compile(
    r"""(?:^[ \t]*(?:- +|install_requires *= *)?|["']|#egg=)([A-Za-z0-9][\w.-]*)"""
    r"""(?= *(?:[<>=!~]=|[<>;@\["'#\\&]|=\d|\r?$))""",
    re.MULTILINE,
)
_DEPTH = 4
_NOT_THE_PROJECTS = ("node_modules", "site-packages", "build", "dist")


def declared_packages(folder: Path) -> dict[str, Path]:
    """By normalised name, the first file that asks for each package, pinned or not."""
    found: dict[str, Path] = {}
    for pattern in ("pyproject.toml", "Pipfile", "package.json", *_LISTS):
        for file in filter(Path.is_file, sorted(folder.glob(pattern))):
            for name in _names_in(file):
                found.setdefault(canonicalize_name(name), file)
    return found


def _names_in(file: Path) -> list[str]:
    text = read_text(file)
    if file.name == "package.json":
        try:
            table = json.loads(text)
        except ValueError as error:
            raise InputError(f"{file}: is not JSON ({error}). Correct it.") from None
    elif file.name in ("pyproject.toml", "Pipfile"):
        table = parse_toml(text, str(file))
    else:
        text = re.sub(r"(?m)(^|\s)#.*", "", text)
        return _REQUIREMENT.findall(text)
    return [name for entry in _entries(table, False) for name in re.findall(r"^[\w.-]+", entry)]


def _entries(value: Any, is_listed: bool) -> Iterator[str]:
    """Every tool lists requirements, as keys or in arrays, under a key with one of these words."""
    if isinstance(value, list) and is_listed:
        yield from (entry.strip() for entry in value if isinstance(entry, str))
    elif isinstance(value, dict):
        for key, inner in value.items():
            if is_listed and not isinstance(inner, list):
                yield key
            else:
                is_list = "dependenc" in key.lower() or key in ("packages", "dev-packages")
                yield from _entries(inner, is_listed or is_list)


def scrapy_projects() -> list[Path]:
    """The folders with a scrapy.cfg, from the current one down."""
    found = []
    for folder, below, files in os.walk("."):
        if "scrapy.cfg" in files:
            found.append(Path(folder))
        is_environment = "pyvenv.cfg" in files or "conda-meta" in below
        is_end = is_environment or "scrapy.cfg" in files or len(Path(folder).parts) >= _DEPTH
        wanted = (name for name in below if name[0] != "." and name not in _NOT_THE_PROJECTS)
        below[:] = [] if is_end else sorted(wanted)
    return found
