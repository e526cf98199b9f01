from pathlib import Path
from typing import Any

import click

from robotsdiff.cli import options
from robotsdiff.cli import policy_options as shared
from robotsdiff.core.config import Config
from robotsdiff.core.files import read_bytes
from robotsdiff.policy.settings import FetchOptions, RefreshOptions, gating_specs, store_folder
from robotsdiff.report.formats import GATE_FORMATS


@click.command("snapshot")
@shared.registry_argument
@shared.store_option
@shared.parser_option
@click.option(
    "--compare",
    nargs=2,
    type=shared.FILE,
    metavar="OLD NEW",
    help="Compare two local files. Nothing is fetched or stored.",
)
@click.option("--origin", metavar="URL", help="Only this origin of the registry.")
@click.option(
    "--delay",
    type=options.Amount(0, 3600),
    default=RefreshOptions.delay,
    show_default=True,
    metavar="SECONDS",
    help="Between requests to one host.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 64),
    default=RefreshOptions.concurrency,
    show_default=True,
    metavar="N",
    help="Hosts asked at once.",
)
@click.option(
    "--accept-doubtful",
    is_flag=True,
    help="Let an HTML page, or a 4xx such as 403, replace a file with rules.",
)
@click.option("--allow-unreachable", is_flag=True, help="Do not exit 3 because a fetch failed.")
@shared.with_fetching
@shared.whole_agent_option
@shared.max_probes_option
@shared.pause_folder_option
@options.format_option(GATE_FORMATS)
@options.with_config
def command(
    config: Config,
    registry_file: Path,
    chosen_store: Path | None,
    typed_specs: tuple[str, ...],
    compare: tuple[Path, Path] | None,
    origin: str | None,
    delay: float,
    concurrency: int,
    accept_doubtful: bool,
    allow_unreachable: bool,
    whole_agent: bool,
    max_probes: int,
    folder: Path | None,
    format_name: str,
    **fetching: Any,
) -> int:
    """Refresh a crawler's cached robots.txt files, and report what changed for its paths.

    REGISTRY is TOML or CSV: origins, each with an agent, seeds and prefixes. Exits 1 if a path
    became disallowed, and otherwise 3 if a fetch failed or a path could not be checked.
    """
    from robotsdiff.policy.crawl import changes
    from robotsdiff.policy.crawl.refresh import Refresher
    from robotsdiff.policy.crawl.registry import read_registry
    from robotsdiff.policy.publish import publish
    from robotsdiff.report.views.crawl import findings_report
    from robotsdiff.running.runner import Runner
    from robotsdiff.stores.snapshots import Store

    registry = read_registry(registry_file, whole_agent)
    if origin is not None or compare:
        registry = changes.one_origin(registry, origin)
    output, specs = options.Output(format_name), gating_specs(typed_specs, config)
    with Runner(config) as runner:
        if compare:
            old, new = map(read_bytes, compare)
            runner.start(specs)
            findings = changes.file_changes(runner, registry, old, new, max_probes)
            publish(folder, runner, findings)
            output.print(findings_report(findings))
            return findings.exit_code
        store = Store(store_folder(registry_file, chosen_store))
        politeness = RefreshOptions(delay, concurrency, accept_doubtful)
        refresher = Refresher(store, FetchOptions(**fetching), politeness)
        runner.start(specs)
        with store.writing():
            refreshed = refresher.refresh(registry)
            records = [one.record for one in refreshed]
            findings = changes.stored_changes(
                runner, registry, store, records, max_probes, allow_unreachable
            )
            publish(folder, runner, findings)
            output.print(findings_report(findings, refreshed))
            changes.mark_reported(store, records, findings)
    return findings.exit_code
