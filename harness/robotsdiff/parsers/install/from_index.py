"""Installs a release from the package index, or finds the interpreter that is the parser."""

from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.parsers.install.index import releases
from robotsdiff.parsers.install.node import node_environment, on_node
from robotsdiff.parsers.install.python import find_python, on_our_python, python_environment
from robotsdiff.parsers.specs import Spec
from robotsdiff.parsers.where import FromIndex
from robotsdiff.parsers.worker.launcher import Launcher


def install(spec: Spec, where: FromIndex) -> Launcher:
    entry = CATALOGUE[spec.name]
    if entry.package is None:
        return on_our_python(entry, find_python(where.python), "Use Python 3.8 or later.")
    version = releases(entry)[-1] if spec.version == "latest" else spec.version
    if entry.on_npm:
        return on_node(entry, node_environment(entry, version))
    python = python_environment(entry, version, where.python)
    fix = f"Choose another release, or delete {python.parents[1]} to install it again."
    return on_our_python(entry, python, fix)
