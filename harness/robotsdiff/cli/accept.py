from collections.abc import Sequence
from pathlib import Path

import click
from msgspec import structs

from robotsdiff.cli import options
from robotsdiff.commands.check import accept
from robotsdiff.commands.plan import Plan
from robotsdiff.core.config import Config
from robotsdiff.core.text import counted, visible
from robotsdiff.parsers.specs import gate_specs
from robotsdiff.sources.workload import Inputs


def accept_and_say(config: Config, inputs: Inputs, typed_specs: Sequence[str] = ()) -> None:
    inputs = structs.replace(inputs, relative_to=config.root)
    for file in accept(Plan("accept", config, gate_specs(typed_specs, config), inputs, Path())):
        changed = f"{file.lines_changed:,} of {counted(file.lines, 'line')} changed"
        click.echo(visible(f"{file.path}: {changed if file.lines_changed else 'unchanged'}"))


@click.command("accept")
@options.parser_option
@options.with_config
@options.with_inputs
def command(config: Config, inputs: Inputs, typed_specs: tuple[str, ...]) -> None:
    """Record today's outcomes as the baseline, and rewrite reports/disagreements.md.

    Expectations are never touched. With -p, --family, --id or a SOURCE, other lines stay.
    """
    accept_and_say(config, inputs, typed_specs)
