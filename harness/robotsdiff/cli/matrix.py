import sys
from pathlib import Path
from typing import Any

import click

from robotsdiff.cli import options
from robotsdiff.cli import policy_options as shared
from robotsdiff.core.config import Config
from robotsdiff.core.errors import FINDING
from robotsdiff.core.text import visible
from robotsdiff.policy.settings import FetchOptions, gating_specs
from robotsdiff.report.formats import GATE_FORMATS


@click.command("matrix")
@click.argument("robots", type=shared.FILE)
@click.argument("matrix_file", metavar="MATRIX", type=shared.FILE)
@shared.parser_option
@click.option("--live", metavar="URL", help="Also check, and test, what this URL serves.")
@click.option("--origin", metavar="URL", help="The site that ROBOTS is for. [default: the rows']")
@click.option("--owner", metavar="NAME", help="Who answers for the release, for its card.")
@shared.whole_agent_option
@click.option(
    "-o",
    "--output",
    "folder",
    type=shared.FOLDER,
    metavar="DIR",
    help="For the release card and run.jsonl. [default: the card alone, in reports/release]",
)
@options.format_option(GATE_FORMATS)
@options.with_config
@shared.with_fetching
def command(
    config: Config,
    robots: Path,
    matrix_file: Path,
    typed_specs: tuple[str, ...],
    live: str | None,
    origin: str | None,
    owner: str | None,
    whole_agent: bool,
    folder: Path | None,
    format_name: str,
    **fetching: Any,
) -> int:
    """Hold a site's robots.txt against a table of expected decisions.

    MATRIX is CSV or JSON with the columns id, agent, url, expected and reason. The decision is
    HOLD (exit 1), RELEASE_FIXTURE, or, with --live, RELEASE.
    """
    from robotsdiff.policy.answers import record
    from robotsdiff.policy.http.fetch import Fetcher
    from robotsdiff.policy.http.transport import HOLD, judge_transport
    from robotsdiff.policy.release.decision import (
        authority,
        gate_release,
        load_matrix,
        read_artifact,
    )
    from robotsdiff.report.views.release import release_report, remove_card, write_card
    from robotsdiff.running.runner import Runner

    card_folder = folder or config.report_path("release")
    remove_card(card_folder)
    candidate = read_artifact(robots)
    matrix = load_matrix(matrix_file, authority(origin, live), whole_agent)
    fetcher = None if live is None else Fetcher(FetchOptions(**fetching))
    with Runner(config) as runner:
        runner.start(gating_specs(typed_specs, config))
        transport = judge_transport(fetcher.fetch(matrix.origin)) if fetcher else None
        release = gate_release(runner, candidate, matrix, transport)
        if folder:
            results = [tested.result for tested in release.tested]
            record(folder, "matrix", [candidate.name, matrix.file.name], runner, results)
    card = write_card(card_folder, release, owner)
    options.Output(format_name).print(release_report(release, owner))
    where = sys.stdout if format_name == "table" else sys.stderr
    print(f"\nRelease card: {visible(str(card))}", file=where, flush=True)
    return FINDING if release.decision == HOLD else 0
