"""A bulk run: make the shards that are missing, then merge them all into the usual run file."""

from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec import structs

from robotsdiff.attribution.attributor import Attribution
from robotsdiff.commands.bulk.cluster import on_cluster
from robotsdiff.commands.bulk.sharding import Shard, Sharder, evaluate_shard
from robotsdiff.commands.plan import Plan
from robotsdiff.commands.recorder import Remarks, record_run
from robotsdiff.core.errors import CannotEvaluateError
from robotsdiff.core.files import write_file
from robotsdiff.core.progress import progress_bar, tell
from robotsdiff.core.text import counted
from robotsdiff.running.runner import Runner
from robotsdiff.sources.workload import refuse_empty
from robotsdiff.stores.run_file import RunFile
from robotsdiff.stores.run_format import Header, Result
from robotsdiff.stores.shards import ShardFacts, read_facts, read_shard

_SHARD_NAMES = "[0-9]" * 6 + "-*.parquet"


def evaluate_in_shards(plan: Plan, shard_size: int, scheduler: str | None) -> RunFile:
    folder = plan.folder / "shards"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0), Runner(plan.config) as runner:
            runner.start(plan.specs)
            header = plan.header(runner)
            sharder = Sharder(header, plan.inputs.probes, plan.config.settings.timeout, shard_size)
            paths = _make_shards(plan, runner, header, sharder, folder, scheduler)
            if not paths:
                refuse_empty(sharder.skipped())
            return _merge(plan, runner, header, sharder, paths)
    except Timeout:
        raise CannotEvaluateError(
            f"{folder}: another run is writing here. Wait, or choose another -o."
        ) from None


def _make_shards(
    plan: Plan,
    runner: Runner,
    header: Header,
    sharder: Sharder,
    folder: Path,
    scheduler: str | None,
) -> list[Path]:
    paths: list[Path] = []
    probes, made = plan.inputs.probes, 0
    for leftover in folder.glob(".*.partial"):
        leftover.unlink()
    with progress_bar("Evaluating", None) as advance:

        def missing() -> Iterator[Shard]:
            for shard in sharder.shards(plan.inputs.items()):
                paths.append(folder / shard.name)
                if read_facts(paths[-1]):
                    advance(len(shard.items))
                else:
                    yield shard

        if scheduler:
            # What started here must start there too, or the columns would differ.
            specs = [spec for spec in plan.specs if spec.text in header.specs]
            required = [structs.replace(spec, required=True) for spec in specs]
            finished = on_cluster(scheduler, plan.config, required, header, probes, missing())
        else:
            finished = (
                (shard, evaluate_shard(runner, header, probes, shard)) for shard in missing()
            )
        for shard, data in finished:
            write_file(folder / shard.name, data)
            advance(len(shard.items))
            made += 1
    if made < len(paths):
        tell(
            f"Resumed: {len(paths) - made:,} of {counted(len(paths), 'shard')} were already there."
        )
    if paths and (stale := sorted(set(folder.glob(_SHARD_NAMES)) - set(paths))):
        # Moved, not deleted: they may have cost days. Whoever reads the folder must not count them.
        (folder / "_stale").mkdir(exist_ok=True)
        for path in stale:
            path.replace(folder / "_stale" / path.name)
        tell(
            f"Moved {counted(len(stale), 'shard')} of other inputs or parsers to "
            f"{folder / '_stale'}."
        )
    return paths


def _facts(path: Path) -> ShardFacts:
    facts = read_facts(path)
    if facts is None:
        raise CannotEvaluateError(f"{path}: damaged. Run again to make it anew.")
    return facts


def _merge(
    plan: Plan, runner: Runner, header: Header, sharder: Sharder, paths: list[Path]
) -> RunFile:
    attribution = Attribution(runner, header)
    note = (
        f"Evaluated in {counted(len(paths), 'shard')}; identical bodies count as distinct "
        "across shards."
    )
    remarks = Remarks(sharder.skipped(), notes=[note], probes=plan.inputs.probes)

    def batches() -> Iterator[list[Result]]:
        for path in paths:
            facts = _facts(path)
            attribution.diagnoser.untried += facts.untried
            remarks.warnings += facts.warnings[: 10 - len(remarks.warnings)]
            yield from read_shard(path)

    return record_run(
        plan.run_path, runner, header, batches(), None, remarks, attribution, "Merging"
    )
