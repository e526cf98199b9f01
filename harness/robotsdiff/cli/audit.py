from pathlib import Path

import click

from robotsdiff.cli import options
from robotsdiff.cli import policy_options as shared
from robotsdiff.core.config import Config
from robotsdiff.policy import settings
from robotsdiff.report.formats import GATE_FORMATS


@click.command("audit")
@shared.registry_argument
@shared.store_option
@shared.parser_option
@click.option(
    "--max-age",
    type=options.Amount(0, 36500),
    default=settings.MAX_AGE_DAYS,
    show_default=True,
    metavar="DAYS",
    help="A copy last confirmed longer ago is stale.",
)
@click.option(
    "--fail-on",
    multiple=True,
    metavar="KIND",
    help=f"Exit 1 only on these: {', '.join(settings.AUDIT_KINDS)}. [default: any]",
)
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
    max_age: float,
    fail_on: tuple[str, ...],
    whole_agent: bool,
    max_probes: int,
    folder: Path | None,
    format_name: str,
) -> int:
    """Check a crawler's paths against its cached robots.txt files, with no network.

    REGISTRY is TOML or CSV: origins, each with an agent, seeds and prefixes. Exits 1 on a
    finding, and 3 if a path could not be checked.
    """
    from robotsdiff.policy.crawl.audit import AuditOptions, audit
    from robotsdiff.policy.crawl.registry import read_registry
    from robotsdiff.policy.publish import publish
    from robotsdiff.report.views.crawl import findings_report
    from robotsdiff.running.runner import Runner
    from robotsdiff.stores.snapshots import Store

    chosen = AuditOptions(max_age, settings.audit_kinds(fail_on), max_probes)
    registry = read_registry(registry_file, whole_agent)
    store = Store(settings.store_folder(registry_file, chosen_store))
    with Runner(config) as runner:
        runner.start(settings.gating_specs(typed_specs, config))
        findings = audit(runner, registry, store, chosen)
        publish(folder, runner, findings)
    options.Output(format_name).print(findings_report(findings))
    return findings.exit_code
