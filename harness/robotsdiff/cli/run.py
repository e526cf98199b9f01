from functools import partial
from importlib import import_module

import click

from robotsdiff.cli import options
from robotsdiff.cli.finish import finish
from robotsdiff.commands.plan import Plan, evaluate
from robotsdiff.core.config import Config
from robotsdiff.core.extras import require
from robotsdiff.core.model import ScoreBy
from robotsdiff.parsers.specs import choose_specs
from robotsdiff.sources.walk import is_warc
from robotsdiff.sources.workload import Inputs


@click.command("run")
@options.parser_option
@options.with_config
@options.with_inputs
@options.with_run_output()
@options.reference_option
@options.score_option
@options.causes_option
@click.option(
    "--bulk", is_flag=True, help="Write Parquet shards, and resume from them. WARC files always do."
)
@click.option(
    "--shard-size",
    type=click.IntRange(1),
    default=1000,
    show_default=True,
    metavar="N",
    help="Files in a shard.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Spread the shards over this Dask cluster.")
def command(
    config: Config,
    inputs: Inputs,
    output: options.RunOutput,
    typed_specs: tuple[str, ...],
    reference: str | None,
    score_by: ScoreBy | None,
    causes: bool,
    bulk: bool,
    shard_size: int,
    scheduler: str | None,
) -> int:
    """Put every query to every parser, and tabulate the disagreements.

    A SOURCE is a corpus file, a robots.txt under any name, a folder or archive of those, a
    .textproto suite, a matrix, a snapshot store, a WARC file, or - for stdin. With none, the
    bundled corpus is used.
    """
    specs = choose_specs(typed_specs, config)
    plan = Plan("run", config, specs, inputs, output.folder, score_by, causes, reference)
    if bulk or scheduler or any(map(is_warc, inputs.sources)):
        require("pyarrow", "bulk", "a bulk run")
        if scheduler:
            require("distributed", "dask", "--scheduler")
        from robotsdiff.commands.bulk.run import evaluate_in_shards

        return finish(evaluate_in_shards(plan, shard_size, scheduler), output)
    # The tables need pandas, which loads while the parsers work.
    preload = partial(import_module, "robotsdiff.results.tables")
    return finish(evaluate(plan, meanwhile=preload), output)
