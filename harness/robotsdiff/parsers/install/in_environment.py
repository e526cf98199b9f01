"""Runs what the user's own environment holds. Nothing is installed into it."""

import os
from functools import partial

from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.parsers.install.node import on_node
from robotsdiff.parsers.install.python import python_in
from robotsdiff.parsers.specs import Spec
from robotsdiff.parsers.where import InEnvironment
from robotsdiff.parsers.worker.channel import ProcessChannel
from robotsdiff.parsers.worker.launcher import Launcher


def install(spec: Spec, where: InEnvironment) -> Launcher:
    entry = CATALOGUE[spec.name]
    if entry.on_npm:
        return on_node(entry, where.path)
    command = [str(python_in(where.path)), "-B", str(entry.adapter)]
    need = f"Install {entry.package} there" if entry.package else "Use Python 3.8 or later"
    return Launcher(partial(ProcessChannel, command, os.environ), f"{need}, or correct the path.")
