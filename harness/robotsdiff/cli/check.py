import click
from msgspec import structs

from robotsdiff.cli import options
from robotsdiff.cli.finish import finish, gate_files
from robotsdiff.commands.check import check
from robotsdiff.commands.plan import Plan
from robotsdiff.core.config import Config
from robotsdiff.core.model import ScoreBy
from robotsdiff.parsers.specs import gate_specs
from robotsdiff.report.formats import GATE_FORMATS
from robotsdiff.sources.workload import Inputs


@click.command("check")
@options.parser_option
@options.with_config
@options.with_inputs
@options.with_run_output(GATE_FORMATS)
@options.fail_on_option
@options.score_option
@options.causes_option
def command(
    config: Config,
    inputs: Inputs,
    output: options.RunOutput,
    typed_specs: tuple[str, ...],
    fail_on: tuple[str, ...],
    score_by: ScoreBy | None,
    causes: bool,
) -> int:
    """Compare today's outcomes with the committed baseline.

    Exits 1 on drift, a fix included, and on cases that the baseline does not cover. Exits 3 if
    a parser is unavailable or nothing was compared.
    """
    inputs = structs.replace(inputs, relative_to=config.root)
    with gate_files(output):
        specs = gate_specs(typed_specs, config)
        plan = Plan(
            "check", config, specs, inputs, output.folder, score_by, causes, fail_on=fail_on
        )
        return finish(check(plan, is_every_parser=not typed_specs), output)
