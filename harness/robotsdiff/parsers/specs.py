"""Specs, `NAME[==VERSION][@WHERE]`, and which of them a command runs."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from robotsdiff.core.config import Config
from robotsdiff.core.errors import InputError
from robotsdiff.core.text import suggest
from robotsdiff.parsers.catalogue import CATALOGUE, DEFAULT_SET

_SPEC = re.compile(r"([A-Za-z0-9][\w.-]*)(?:==([A-Za-z0-9][\w.+!-]*))?(?:@(.+))?", re.ASCII)
_PYTHON_VERSION = re.compile(r"3\.\d+(\.\d+)?")
_OTHER_NAMES = {"robotexclusionrulesparser": "rerp", "urllib.robotparser": "urllib"}


class Spec(Struct, frozen=True):
    text: str
    name: str
    version: str | None = None
    where: str | None = None
    # The folder that a relative WHERE starts from.
    base: Path = Path()
    # Asked for by name: a run without it is an error, not a gap.
    required: bool = True

    @property
    def python_version(self) -> str | None:
        return self.where if self.where and _PYTHON_VERSION.fullmatch(self.where) else None

    @property
    def environment(self) -> Path | None:
        """The user's own environment or interpreter. A bare name may be one on PATH."""
        if self.where in (None, "docker", "wheel") or self.python_version:
            return None
        place = self.base / os.path.expanduser(self.where or "")
        is_program = "/" not in (self.where or "") and not place.exists()
        return Path((is_program and shutil.which(self.where or "")) or place)


def parse_spec(text: str, config: Config, base: Path = Path(), required: bool = True) -> Spec:
    match = _SPEC.fullmatch(text)
    if match is None or not text.isprintable():
        raise InputError(
            f"`{text}` is not a parser spec. Write NAME[==VERSION][@WHERE], as in protego==0.3.1."
        )
    name = _OTHER_NAMES.get(match[1].lower(), match[1].lower())
    spec = Spec(text, name, match[2], match[3], base, required)
    if problem := _problem_with(spec, config):
        raise InputError(f"`{text}`: {problem}")
    return spec


def _problem_with(spec: Spec, config: Config) -> str | None:
    if spec.name in config.user_parsers:
        if spec.name in CATALOGUE:
            return f"{config.file} gives its own parser a built-in name. Rename it."
        if spec.version or (spec.where and not config.user_parsers[spec.name].callable):
            return "a parser from your configuration is used as it is. Give its name alone."
        return None
    entry = CATALOGUE.get(spec.name)
    if entry is None:
        return f"no such parser. {suggest(spec.name, [*CATALOGUE, *config.user_parsers])}"
    if spec.version and entry.package is None:
        return f"it has no releases to install. Choose an interpreter, as in {spec.name}@3.13."
    if spec.where in ("docker", "wheel") and spec.name != "google":
        return f"only google has @{spec.where}. For a folder of that name write @./{spec.where}."
    if spec.version and (spec.environment or spec.where == "docker"):
        return "nothing is installed there, so a version cannot be chosen. Drop one of the two."
    if entry.on_npm and spec.python_version:
        return "it runs on Node. After @, give the folder that holds node_modules."
    return None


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
