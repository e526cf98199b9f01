"""One cached Python environment for each release or source of each parser."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from robotsdiff.parsers.catalogue import KnownParser
from robotsdiff.parsers.install.cache import announce_install, built_once, entry_path
from robotsdiff.parsers.install.dating import dated_limits
from robotsdiff.parsers.install.failures import install_error
from robotsdiff.parsers.install.uv import Pip, UvError, uv
from robotsdiff.parsers.install.vouching import is_same_version
from robotsdiff.parsers.locks.entries import exact_version

# In every environment built without the user's resolver settings. It holds the note, if any.
_SEAL = "robotsdiff-note.txt"


def exact_versions(entry: KnownParser, version: str, chosen: Mapping[str, str]) -> dict[str, str]:
    """The packages whose version is not left to the resolver."""
    pins = entry.pinned() if version == entry.pinned_version() else {entry.distribution: version}
    exact = {name: exact_version(specifier) for name, specifier in chosen.items()}
    return {name: pin for name, pin in (pins | exact).items() if pin}


def release_environment(
    entry: KnownParser, version: str, python: Path, chosen: Mapping[str, str]
) -> Path:
    """Its interpreter. `chosen` has specifiers, such as `==0.4.0`, for what it depends on."""
    exact = exact_versions(entry, version, chosen)
    pins = {name: exact[name] for name in entry.pinned() if name in exact}
    requirements = [f"{name}=={pin}" for name, pin in pins.items()]
    constraints = sorted(name + specifier for name, specifier in chosen.items())

    def build(folder: Path) -> None:
        with building(entry, version, python, folder) as pip:
            limits: list[str] = []
            if version != entry.pinned_version():
                on_python = _python_version(folder)
                limits, note = dated_limits(pip, entry, version, on_python, constraints, chosen)
                (folder / _SEAL).write_text(note)
            # Undated limits also name what an old release uses without saying so.
            pip.install(requirements + (limits if note_of(folder) else []), constraints + limits)

    def is_sound(folder: Path) -> bool:
        found = installed(folder)
        if not all(n in found and is_same_version(found[n].version, v) for n, v in pins.items()):
            return False
        # Without the seal, the user's settings may have chosen a dependency or another source.
        return (folder / _SEAL).exists() or all(
            name in pins and not package.read_text("direct_url.json")
            for name, package in found.items()
        )

    return cached(entry, version, python, [*requirements, *constraints], build, is_sound)


def cached(
    entry: KnownParser,
    label: str,
    python: Path,
    inputs: list[str],
    build: Callable[[Path], None],
    is_sound: Callable[[Path], bool] = Path.exists,
) -> Path:
    """The interpreter of the environment for these inputs, built if need be."""
    # An interpreter that is replaced in place gets new environments.
    key = (str(python), str(python.stat().st_size), *inputs, *entry.pins("build-requirements.txt"))
    place = entry_path(f"{entry.name}-{label}", *key)
    folder = built_once(place, lambda at: (at / "bin/python").exists() and is_sound(at), build)
    return folder / "bin/python"


@contextmanager
def building(
    entry: KnownParser, label: str, python: Path, folder: Path, fix: str = ""
) -> Iterator[Pip]:
    """Make an empty environment in `folder`, for the caller to fill."""
    compiles = " (it compiles)" if entry.build_flags else ""
    announce_install(f"Installing {entry.name} {label}{compiles}", label)
    flags = {
        name: f"{os.environ.get(name, '')} {entry.build_flags}"
        for name in ("CFLAGS", "CXXFLAGS")
        if entry.build_flags
    }
    try:
        with tempfile.TemporaryDirectory() as scratch:
            uv("venv", "--no-project", "--relocatable", "--python", python, folder)
            (folder / _SEAL).touch()
            pip = Pip(folder / "bin/python", Path(scratch), flags)
            if tools := entry.pins("build-requirements.txt"):
                pip.install(tools)
                pip.options.append("--no-build-isolation")
            yield pip
    except UvError as error:
        raise install_error(f"{entry.package} {label} did not install", str(error), fix) from None


def site_packages(folder: Path) -> list[Path]:
    """One folder, unless the environment is damaged."""
    return list(folder.glob("lib/*/site-packages"))


def installed(folder: Path) -> dict[str, Distribution]:
    """The packages of an environment, by normalised name."""
    found = distributions(path=list(map(str, site_packages(folder))))
    return {canonicalize_name(package.metadata["Name"] or ""): package for package in found}


def note_of(folder: Path) -> str:
    """What a user should know of how the environment was built."""
    return (folder / _SEAL).read_text() if (folder / _SEAL).exists() else ""


def _python_version(folder: Path) -> tuple[int, ...]:
    line = re.findall(r"^version_info = (.*)", (folder / "pyvenv.cfg").read_text(), re.M)[0]
    return tuple(map(int, re.findall(r"\d+", line)[:3]))
