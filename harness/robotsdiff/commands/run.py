"""`run`: every query to every parser, in one go or in shards."""

from robotsdiff.commands.output import Output
from robotsdiff.commands.plan import Plan
from robotsdiff.commands.report import finish
from robotsdiff.core.extras import require
from robotsdiff.core.status import Status
from robotsdiff.parsers.specs import choose_specs
from robotsdiff.sources.walk import is_warc
from robotsdiff.stores.output_folder import OutputFolder


def run(
    plan: Plan,
    folder: OutputFolder,
    output: Output,
    bulk: bool,
    shard_size: int,
    scheduler: str | None,
) -> Status:
    specs = choose_specs(plan.typed_specs, plan.config)
    if not (bulk or scheduler or any(map(is_warc, plan.inputs.sources))):
        return finish(plan.evaluate(specs, folder), folder, output)
    require("pyarrow", "bulk", "a bulk run")
    if scheduler:
        require("distributed", "dask", "--scheduler")
    from robotsdiff.commands.bulk.run import evaluate_in_shards

    return finish(evaluate_in_shards(plan, specs, folder, shard_size, scheduler), folder, output)
