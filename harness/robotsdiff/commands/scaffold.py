"""The files that `init` writes into a user's repository."""

import json
import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import tomli_w

from robotsdiff.core.config import FORMAT, UserParser
from robotsdiff.core.model import ParserInfo
from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.parsers.specs import Spec
from robotsdiff.parsers.where import FromConfig, InEnvironment

WORKFLOW = Path(".github/workflows/robotsdiff.yml")
_PROJECT_STEPS = """\
      - uses: actions/setup-python@v6
        with:
          python-version: <<PYTHON>>
      - name: Install this project
        run: |
          <<INSTALL>>
"""


def configuration(specs: Sequence[str], projects: Mapping[str, UserParser]) -> str:
    """The text of a first robotsdiff.toml."""
    tables = {
        name: {key: value for key in ("scrapy", "lock", "python") if (value := getattr(table, key))}
        for name, table in projects.items()
    }
    return (
        f"format = {FORMAT}\n\n"
        "# What `check` and `accept` hold against the baseline.\n"
        + tomli_w.dumps({"gate-parsers": specs})
        + "\n# To gate on your own crawl too:\n"
        '# sources = ["bundled", "robots/"]\n'
        + ("\n" + tomli_w.dumps({"parsers": tables}) if tables else '# agents = ["MyBot"]\n')
    )


def own_requirement() -> str | None:
    """How CI can install this same robotsdiff: known only if it came from a remote URL."""
    try:
        origin = json.loads(distribution("robotsdiff").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        return None
    url, vcs = origin.get("url", ""), origin.get("vcs_info")
    if not url.startswith("https://") or "@" in url.split("/")[2]:
        return None
    return f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else url


def _install_commands(environment: str) -> list[str]:
    is_folder = os.path.isdir(environment)
    python = shlex.quote(f"{environment}/bin/python") if is_folder else "python3"
    commands = [f"python -m venv {shlex.quote(environment)}"] if is_folder else []
    if Path("uv.lock").exists() and is_folder:
        commands = [
            "python -m pip install uv",
            f"UV_PROJECT_ENVIRONMENT={shlex.quote(environment)} uv sync --frozen",
        ]
    elif Path("poetry.lock").exists() and is_folder:
        commands += [
            f"source {shlex.quote(environment + '/bin/activate')}",
            "pipx run poetry install --no-root",
        ]
    elif Path("requirements.txt").exists():
        commands.append(f"{python} -m pip install -r requirements.txt")
    elif Path("pyproject.toml").exists() or Path("setup.py").exists():
        commands.append(f"{python} -m pip install .")
    else:
        commands.append("# Install your project's dependencies here.")
    if Path("package.json").exists():
        commands.append("npm ci" if Path("package-lock.json").exists() else "npm install")
    return commands


def workflow(
    environment: str, gate: Sequence[tuple[Spec, ParserInfo]], requirement: str | None
) -> str:
    """The text of the GitHub workflow. It installs the project only for a parser that needs it."""
    in_project = [parser for spec, parser in gate if _needs_the_project(spec)]
    on_our_python = [parser for spec, parser in gate if spec.text == parser.name == "urllib"]
    upcoming = {
        name: f'"$robotsdiff" diff {shlex.quote(old)} {name}==latest '
        f'-o "$RUNNER_TEMP/reports/{name}" || status=$?'
        for old, name in filter(None, (_upgradable(spec) for spec, _ in gate))
    }
    fields = {
        # What robotsdiff installs runs on robotsdiff's Python, as it did for the baseline.
        "OUR_PYTHON": _python_of(on_our_python, "{}.{}".format(*sys.version_info)),
        "PYTHON": _python_of(in_project, "3.x"),
        "REQUIREMENT": json.dumps(requirement)
        if requirement
        else "${{ vars.ROBOTSDIFF_REQUIREMENT }}",
        "INSTALL": "\n          ".join(_install_commands(environment)),
        "UPCOMING": "\n          ".join(upcoming.values() or ['"$robotsdiff" --version']),
    }
    template = (Path(__file__).parent / "workflow.yml").read_text()
    template = template.replace("<<PROJECT>>\n", _PROJECT_STEPS if in_project else "")
    return re.sub(r"<<(\w+)>>", lambda field: fields[field[1]], template)


def _needs_the_project(spec: Spec) -> bool:
    if not isinstance(spec.where, FromConfig):
        return isinstance(spec.where, InEnvironment)
    table = spec.where.parser
    if table.scrapy and spec.text.lower() != spec.name:
        return isinstance(spec.where.python, InEnvironment)
    return not table.scrapy or bool(table.python)


def _upgradable(spec: Spec) -> tuple[str, str] | None:
    """A spec to compare, and the name of the parser whose latest release to compare it with."""
    if not isinstance(spec.where, FromConfig):
        return (spec.text, spec.name) if CATALOGUE[spec.name].package else None
    table = spec.where.parser
    if table.scrapy and table.python:
        # Only that environment has what the project imports, so Scrapy is compared alone.
        return f"scrapy@{table.python}", "scrapy"
    return (spec.text, spec.name) if table.scrapy else None


def _python_of(parsers: Sequence[ParserInfo], otherwise: str) -> str:
    for parser in parsers:
        if found := re.fullmatch(r"CPython ((3\.\d+)\.\d+)", parser.runtime):
            # urllib changes between patch releases, so there the whole version is pinned.
            return json.dumps(found[1] if parser.name == "urllib" else found[2])
    return json.dumps(otherwise)
