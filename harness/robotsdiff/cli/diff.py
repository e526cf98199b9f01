import os
from pathlib import Path

import click
from msgspec import structs

from robotsdiff.cli import options
from robotsdiff.cli.finish import finish, gate_files
from robotsdiff.commands.diff import compare_runs
from robotsdiff.commands.plan import Plan, evaluate
from robotsdiff.core.config import Config
from robotsdiff.core.errors import InputError
from robotsdiff.core.model import ScoreBy
from robotsdiff.parsers.specs import parse_spec
from robotsdiff.report.formats import GATE_FORMATS
from robotsdiff.sources.defaults import default_sources, probe_options
from robotsdiff.sources.workload import Inputs
from robotsdiff.stores.run_file import FILE_NAME, open_run


def _is_run(argument: str) -> bool:
    return (
        argument.endswith(".jsonl")
        or os.path.isfile(argument)
        or os.path.isfile(Path(argument, FILE_NAME))
    )


@click.command("diff")
@click.argument("old")
@click.argument("new")
@options.with_config
@options.with_inputs
@options.with_run_output(GATE_FORMATS)
@options.fail_on_option
@options.score_option
@options.causes_option
def command(
    old: str,
    new: str,
    config: Config,
    inputs: Inputs,
    output: options.RunOutput,
    fail_on: tuple[str, ...],
    score_by: ScoreBy | None,
    causes: bool,
) -> int:
    """Show what NEW opens and closes that OLD did not, by cause. Exits 1 on any change.

    OLD and NEW are two specs, as in `protego==0.3.0 protego==0.3.1` or `protego@.venv
    protego==latest`, or two run files.
    """
    if _is_run(old) != _is_run(new):
        raise InputError(
            f"`{old}` and `{new}`: only one is a run file. Give two run files, or two specs."
        )
    with gate_files(output):
        if _is_run(old):
            if (inputs.sources, inputs.probes) != (default_sources(config), probe_options(config)):
                raise InputError(
                    "run files already hold their queries. Leave out SOURCE, --agent, "
                    "--urls and --max-probes."
                )
            runs = open_run(Path(old)), open_run(Path(new))
            run = compare_runs(
                *runs, config, output.folder, inputs.selection, causes, score_by, fail_on
            )
        else:
            specs = [parse_spec(old, config), parse_spec(new, config)]
            if old == new:
                specs[1] = structs.replace(specs[1], text=f"{new} (again)")
            run = evaluate(
                Plan(
                    "diff", config, specs, inputs, output.folder, score_by, causes, fail_on=fail_on
                )
            )
        return finish(run, output)
