"""`init`, and the GitHub workflows: ours and the one that it writes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from uv import find_uv_bin

from robotsdiff.core.errors import UnavailableError
from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.parsers.install.python import find_python
from support import ROOT, lacking

OURS = ROOT / ".github/workflows/ci.yml"
THEIRS = ".github/workflows/robotsdiff.yml"


def install(cli, requirement):
    # Not pinned, or `init` would watch this file and not the environment.
    cli.write("requirements.txt", "protego\n")
    subprocess.run(
        [find_uv_bin(), "pip", "install", "-q", "-p", ".venv", requirement],
        cwd=cli.folder,
        check=True,
    )


@pytest.fixture
def project(cli):
    subprocess.run(
        [find_uv_bin(), "venv", "-q", "-p", sys.executable, ".venv"], cwd=cli.folder, check=True
    )
    install(cli, "protego==0.3.0")
    cli("init")
    return cli


def run_steps(steps, folder, cli, **variables):
    """Run each step's script as GitHub does, and give the exit codes and the job's summary."""
    summary = cli.folder / "job-summary.md"
    environment = (
        cli.environment
        | {"RUNNER_TEMP": str(cli.folder / "temp"), "GITHUB_STEP_SUMMARY": str(summary)}
        | variables
    )
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    scripts = [
        step["run"] for step in steps if "run" in step and not step["run"].startswith("make ")
    ]
    codes = [
        subprocess.run(["bash", "-e", "-c", script], cwd=folder, env=environment).returncode
        for script in scripts
    ]
    return codes, summary.read_text()


def test_init_watches_the_installed_parser(project):
    assert "protego@.venv" in (project.folder / "robotsdiff.toml").read_text()
    project("check")
    install(project, "protego==0.3.1")
    assert "equals-sign" in project("check", code=1).out
    baseline = project.folder / "reports/baseline/protego.txt"
    before = set(baseline.read_text().splitlines())
    project("accept")
    project("check")
    assert len(set(baseline.read_text().splitlines()) - before) < 10


def test_init_overwrites_nothing(project):
    names = ("robotsdiff.toml", THEIRS, "reports/baseline/protego.txt", "reports/disagreements.md")
    edited = {name: (project.folder / name).read_text() + "# mine\n" for name in names}
    for name, text in edited.items():
        project.write(name, text)
    assert "written" not in project("init").out
    assert {name: (project.folder / name).read_text() for name in names} == edited


def test_init_falls_back_to_the_standard_library(cli):
    assert "Watching urllib@" in cli("init", "--python", sys.executable).out
    cli("check")


def test_only_parsers_with_releases_are_compared_with_the_latest(cli):
    cli("init", "-p", "rfc9309", "-p", "protego")
    assert re.findall(r"(\S+)==latest", (cli.folder / THEIRS).read_text()) == ["protego"]


def test_the_workflows_pass_actionlint(project):
    actionlint = shutil.which("actionlint") or lacking("actionlint is not on PATH")
    assert subprocess.run([actionlint, OURS, project.folder / THEIRS]).returncode == 0


def test_the_written_workflow_catches_a_bump(project):
    project.write("requirements.txt", "protego==0.3.1\n")
    shutil.rmtree(project.folder / ".venv")
    steps = yaml.safe_load((project.folder / THEIRS).read_text())["jobs"]["check"]["steps"]
    codes, summary = run_steps(steps, project.folder, project, ROBOTSDIFF_REQUIREMENT=str(ROOT))
    # Two installs; the baseline and the latest release both differ; the summary.
    assert codes == [0, 0, 1, 1, 0]
    assert "protego 0.3.0 → 0.3.1" in summary


def test_our_check_job_runs(cli, node):
    job = yaml.safe_load(OURS.read_text())["jobs"]["check"]
    version = next(
        step["with"]["python-version"]
        for step in job["steps"]
        if "setup-python" in step.get("uses", "")
    )
    assert f"urllib@{version}" in (ROOT / "robotsdiff.toml").read_text()
    try:
        find_python(version)
    except UnavailableError as error:
        lacking(error.reason)
    codes, summary = run_steps(job["steps"], ROOT, cli)
    assert (codes, "no drift" in summary) == ([0, 0], True)


def test_our_scheduled_job_runs_and_every_pin_is_watched(cli):
    job = yaml.safe_load(OURS.read_text())["jobs"]["latest"]
    codes, summary = run_steps(job["steps"], ROOT, cli, PARSER="protego")
    assert codes in ([0, 0], [1, 0])
    assert "protego" in summary
    pinned = {name for name, entry in CATALOGUE.items() if entry.package}
    updates = yaml.safe_load((ROOT / ".github/dependabot.yml").read_text())["updates"]
    watched = {
        Path(folder).name
        for entry in updates
        for folder in entry.get("directories", [entry.get("directory")])
    }
    assert set(job["strategy"]["matrix"]["parser"]) == pinned == watched - {""}
