"""Runs uv, with only the user's settings that cannot change a version."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import tomli_w
from packaging.utils import canonicalize_name

from robotsdiff.parsers.install.index import unpack_source
from robotsdiff.parsers.install.user_settings import UserSettings
from robotsdiff.parsers.worker.processes import run_tool

_REFUSED_ARCHIVE = re.compile(r"Failed to [a-z ]+ `([\w.-]+)==([^`]+)`.*extract", re.S)


class UvError(Exception):
    """The message is uv's output."""


def uv(*arguments: str | Path, **variables: str) -> str:
    """Its output. Given a configuration file, uv looks for no other, in a project or elsewhere."""
    from uv import find_uv_bin

    settings = UserSettings()
    with tempfile.NamedTemporaryFile(suffix=".toml") as file:
        tomli_w.dump(settings.for_uv, file.file)
        file.flush()
        options = ["--no-progress", "--color", "never", "--config-file", file.name]
        done, output = run_tool(
            [find_uv_bin(), *options, *arguments], settings.variables | variables
        )
    if not done:
        raise UvError(output)
    return output


class Pip:
    """`uv pip` on one environment. Its files go in `scratch`."""

    def __init__(self, python: Path, scratch: Path, variables: Mapping[str, str]) -> None:
        self.options: list[str | Path] = ["--python", python, "--no-sources"]
        self._scratch, self._variables = scratch, variables
        self._unpacked: dict[str, str] = {}

    def resolve(self, requirements: Sequence[str], constraints: Sequence[str]) -> set[str]:
        """The names of the packages that would be installed."""
        output = self._run(["compile", "--no-header", "--no-annotate"], requirements, constraints)
        return set(map(canonicalize_name, re.findall(r"^\w[\w.-]*", output, re.M)))

    def install(self, requirements: Sequence[str], constraints: Sequence[str] = ()) -> None:
        self._run(["install", "--compile-bytecode"], requirements, constraints)

    def _run(
        self, command: list[str], requirements: Sequence[str], constraints: Sequence[str]
    ) -> str:
        lists = {"in": requirements, "limits": constraints, "unpacked": self._unpacked.values()}
        for name, lines in lists.items():
            (self._scratch / name).write_text("\n".join(lines))
        limits, unpacked = ((self._scratch / name).as_uri() for name in ("limits", "unpacked"))
        files = ["-c", limits, "--override", unpacked, *["-r"] * ("install" in command)]
        try:
            return uv(
                "pip", *command, *self.options, *files, self._scratch / "in", **self._variables
            )
        except UvError as error:
            # uv refuses some old archives that unpack well enough.
            refused = _REFUSED_ARCHIVE.search(str(error))
            if refused is None or refused[1] in self._unpacked:
                raise
        source = unpack_source(refused[1], refused[2], self._scratch / f"source-{refused[1]}")
        self._unpacked[refused[1]] = f"{refused[1]} @ {source.as_uri()}"
        return self._run(command, requirements, constraints)
