"""Installs a release from the package index, or finds the interpreter that is the parser."""

from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.parsers.install.environments import note_of, release_environment
from robotsdiff.parsers.install.index import releases
from robotsdiff.parsers.install.node import node_environment, on_node
from robotsdiff.parsers.install.python import find_python, on_our_python
from robotsdiff.parsers.install.vouching import Expected
from robotsdiff.parsers.specs import Spec
from robotsdiff.parsers.where import FromIndex
from robotsdiff.parsers.worker.launcher import Launcher

_FIX = "Choose another release, or delete {} to install it again."


def install(spec: Spec, where: FromIndex) -> Launcher:
    entry = CATALOGUE[spec.name]
    if entry.package is None:
        expected = Expected("Use Python 3.8 or later.", python=where.python)
        return on_our_python(entry, find_python(where.python), expected)
    version = releases(entry)[-1] if spec.version == "latest" else spec.version
    version = version or entry.pinned_version()
    if entry.on_npm:
        folder = node_environment(entry, version)
        return on_node(entry, folder, Expected(_FIX.format(folder), version))
    chosen = dict(where.dependencies)
    python = release_environment(entry, version, find_python(where.python or entry.python), chosen)
    folder, exact = python.parents[1], entry.pinned() if version == entry.pinned_version() else {}
    exact = {name: pin for name, pin in exact.items() if name not in chosen}
    exact |= {name: pin[2:] for name, pin in chosen.items() if is_exact(pin)}
    expected = Expected(_FIX.format(folder), version, where.python, exact)
    return on_our_python(entry, python, expected, note_of(folder))


def is_exact(specifier: str) -> bool:
    """Whether it admits one version."""
    return specifier.startswith("==") and not {"*", ","} & set(specifier)
