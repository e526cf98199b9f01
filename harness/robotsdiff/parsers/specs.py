"""Specs, `NAME[==VERSION][@WHERE]`, and which of them a command runs."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from robotsdiff.core.config import Config
from robotsdiff.core.errors import InputError
from robotsdiff.core.model import ParserInfo
from robotsdiff.core.text import suggest
from robotsdiff.parsers.catalogue import CATALOGUE, DEFAULT_SET
from robotsdiff.parsers.where import FromConfig, FromIndex, InContainer, InEnvironment, Where

_SPEC = re.compile(r"([A-Za-z0-9][\w.-]*)(?:==([A-Za-z0-9][\w.+!-]*))?(?:@(.+))?", re.ASCII)
_PYTHON_VERSION = re.compile(r"3\.\d+(\.\d+)?")
_RELEASE = re.compile(r"(\d[\w.]*)(?: \(protego (\d[\w.]*)\))?", re.ASCII)
_OTHER_NAMES = {"robotexclusionrulesparser": "rerp", "urllib.robotparser": "urllib"}


class Spec(Struct, frozen=True):
    """A parser as the user asked for it."""

    text: str
    name: str
    version: str | None
    where: Where
    # Asked for by name: a run without it is an error, not a gap.
    required: bool = True


def parse_spec(text: str, config: Config, base: Path = Path(), required: bool = True) -> Spec:
    """`base` is the folder that a relative WHERE starts from."""
    match = _SPEC.fullmatch(text)
    if match is None or not text.isprintable():
        raise InputError(
            f"`{text}` is not a parser spec. Write NAME[==VERSION][@WHERE], as in protego==0.3.1."
        )
    name, version, place = _OTHER_NAMES.get(match[1].lower(), match[1].lower()), match[2], match[3]
    where: Where = _python_at(place or "", base)
    if problem := _problem_with(name, version, place, where, config):
        raise InputError(f"`{text}`: {problem}")
    if name in config.user_parsers:
        where = FromConfig(config.user_parsers[name], config.root, _python_at(place or "", base))
    elif name == "google" and place in (None, "docker") and not version:
        where = InContainer(falls_back_to_wheel=place is None)
    return Spec(text, name, version, where, required)


def _python_at(place: str, base: Path) -> FromIndex | InEnvironment:
    if place in ("", "docker", "wheel"):
        return FromIndex()
    if _PYTHON_VERSION.fullmatch(place):
        return FromIndex(place)
    path = base / os.path.expanduser(place)
    # A bare name may be an interpreter on PATH.
    is_program = "/" not in place and not path.exists()
    return InEnvironment(Path((is_program and shutil.which(place)) or path))


def _problem_with(
    name: str, version: str | None, place: str | None, where: Where, config: Config
) -> str | None:
    if name in config.user_parsers:
        if name in CATALOGUE:
            return f"{config.file} gives its own parser a built-in name. Rename it."
        if version or (place and not config.user_parsers[name].callable):
            return "a parser from your configuration is used as it is. Give its name alone."
        return None
    entry = CATALOGUE.get(name)
    if entry is None:
        return f"no such parser. {suggest(name, [*CATALOGUE, *config.user_parsers])}"
    if version and entry.package is None:
        return f"it has no releases to install. Choose an interpreter, as in {name}@3.13."
    if place in ("docker", "wheel") and name != "google":
        return f"only google has @{place}. For a folder of that name write @./{place}."
    if version and (place == "docker" or not isinstance(where, FromIndex)):
        return "nothing is installed there, so a version cannot be chosen. Drop one of the two."
    if entry.on_npm and isinstance(where, FromIndex) and where.python:
        return "it runs on Node. After @, give the folder that holds node_modules."
    return None


def specs_like(parser: ParserInfo) -> list[str]:
    """Specs that install a recorded parser's release again, the most faithful first."""
    entry, release = CATALOGUE.get(parser.name), _RELEASE.fullmatch(parser.version)
    if entry and release and entry.package:
        return [f"{parser.name}=={release[1]}", *([f"protego=={release[2]}"] if release[2] else [])]
    is_interpreter = parser.name == "urllib" and _PYTHON_VERSION.fullmatch(parser.version)
    return [f"urllib@{parser.version}"] if is_interpreter else []


def choose_specs(
    typed: Sequence[str], config: Config, configured: Sequence[str] = ()
) -> list[Spec]:
    """The specs typed, else those configured, else the default set and the user's own."""
    if typed:
        return [parse_spec(text, config) for text in dict.fromkeys(typed)]
    named = list(configured or config.settings.default_parsers)
    optional = [] if named else DEFAULT_SET
    if not configured:
        named += [name for name, parser in config.user_parsers.items() if parser.default]
    return [parse_spec(text, config, required=False) for text in optional] + [
        parse_spec(text, config, config.root) for text in dict.fromkeys(named)
    ]


def gate_specs(typed: Sequence[str], config: Config) -> list[Spec]:
    """The parsers of `check` and `accept`. A gate cannot do without any of them."""
    specs = choose_specs(typed, config, config.settings.gate_parsers)
    return [structs.replace(spec, required=True) for spec in specs]
