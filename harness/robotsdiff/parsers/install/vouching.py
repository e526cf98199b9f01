"""Holds a handshake against what its spec asked for."""

import re
from dataclasses import dataclass, field

from packaging.version import InvalidVersion, Version

from robotsdiff.core.errors import UnavailableError


@dataclass(frozen=True)
class Expected:
    """A launcher's `vouch`. What is left empty may be anything."""

    fix: str
    version: str = ""
    python: str = ""
    # A handshake may name some of these, as in `2.19.0 (protego 0.7.0)`.
    dependencies: dict[str, str] = field(default_factory=dict)
    # Where the code came from, if its version does not say.
    origin: str = ""

    def __call__(self, version: str, runtime: str) -> str:
        if self.version:
            self._hold("version", version.partition(" ")[0], self.version)
        for name, loaded in re.findall(r"\((\S+) (\S+)\)", version):
            self._hold(name, loaded, self.dependencies.get(name, loaded))
        if self.python:
            loaded = re.findall(r"\d+", runtime)[: self.python.count(".") + 1]
            self._hold("Python", ".".join(loaded), self.python)
        return f"{version} ({self.origin})" if self.origin else version

    def _hold(self, what: str, loaded: str, asked: str) -> None:
        if not is_same_version(loaded, asked):
            raise UnavailableError(f"{what} {loaded} loaded, where {asked} was asked for", self.fix)


def is_same_version(first: str, second: str) -> bool:
    """`0.3` is `0.3.0`."""
    try:
        return Version(first) == Version(second)
    except InvalidVersion:
        return first == second
