"""How `snapshot` and `audit` leave their files."""

from pathlib import Path

from robotsdiff.core.progress import tell
from robotsdiff.policy.answers import record
from robotsdiff.policy.crawl.findings import Findings
from robotsdiff.report.views.crawl import write_pause_list
from robotsdiff.running.runner import Runner


def publish(folder: Path | None, runner: Runner, findings: Findings) -> None:
    if folder is not None:
        tell(f"Pause list: {write_pause_list(folder, findings)}")
        record(folder, findings.command, [findings.registry.source], runner, findings.results)
