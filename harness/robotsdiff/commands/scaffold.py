"""The files that `init` writes into a user's repository."""

import json
import os
import re
import shlex
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import tomli_w

from robotsdiff.core.config import FORMAT, Config
from robotsdiff.core.model import ParserInfo
from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.parsers.specs import parse_spec
from robotsdiff.running.runner import Runner

WORKFLOW = Path(".github/workflows/robotsdiff.yml")
_WATCHABLE = ("scrapy", "protego", "rerp", "reppy", "robotspy")


def find_environment(chosen: str | None) -> str:
    """The project's Python environment, as a spec's WHERE."""
    if chosen:
        return chosen
    for name in (".venv", "venv", "env"):
        if Path(name, "bin/python").exists():
            return name
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    if active and Path(active).is_relative_to(Path.cwd()):
        return os.path.relpath(active)
    # Looked up on PATH at each run, so that it means the same on another machine.
    return "python3"


def installed_parsers(environment: str, config: Config) -> list[ParserInfo]:
    """The parsers that the environment has; failing any, its standard library's."""
    specs = [parse_spec(f"{name}@{environment}", config) for name in _WATCHABLE]
    if Path("node_modules/robots-parser").is_dir():
        specs.append(parse_spec("robots-parser@.", config))
    with Runner(config) as runner:
        found = [state for state in runner.try_start(specs) if isinstance(state, ParserInfo)]
        if not found:
            runner.start([parse_spec(f"urllib@{environment}", config)])
        return found or runner.parsers


def configuration(specs: list[str]) -> str:
    """The text of a first robotsdiff.toml."""
    return (
        f"format = {FORMAT}\n\n"
        "# What `check` and `accept` hold against the baseline: whatever is installed there.\n"
        + tomli_w.dumps({"gate-parsers": specs})
        + "\n# To gate on your own crawl too:\n"
        '# sources = ["bundled", "robots/"]\n'
        '# agents = ["MyBot"]\n'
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
    is_folder = environment != "python3" and not os.path.isfile(environment)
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
    return commands + ["npm ci"] * Path("package-lock.json").exists()


def workflow(environment: str, parsers: list[ParserInfo], requirement: str | None) -> str:
    """The text of the GitHub workflow."""
    versions = (re.fullmatch(r"CPython ((3\.\d+)\.\d+)", parser.runtime) for parser in parsers)
    found = next(filter(None, versions), None)
    # urllib changes between patch releases, so there the whole version is pinned.
    python = (found[1] if parsers[0].name == "urllib" else found[2]) if found else "3.x"
    upcoming = [
        f'"$robotsdiff" diff {shlex.quote(parser.spec)} {parser.name}==latest '
        f'-o "$RUNNER_TEMP/reports/{parser.name}" || status=$?'
        for parser in {parser.name: parser for parser in parsers}.values()
        if parser.name in CATALOGUE and CATALOGUE[parser.name].package
    ]
    template = (Path(__file__).parent / "workflow.yml").read_text()
    fields = {
        "PYTHON": json.dumps(python),
        "REQUIREMENT": json.dumps(requirement)
        if requirement
        else "${{ vars.ROBOTSDIFF_REQUIREMENT }}",
        "INSTALL": "\n          ".join(_install_commands(environment)),
        "UPCOMING": "\n          ".join(upcoming or ['"$robotsdiff" --version']),
    }
    return re.sub(r"<<(\w+)>>", lambda field: fields[field[1]], template)
