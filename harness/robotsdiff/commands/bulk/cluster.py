"""Shards on a Dask cluster. Bodies go out and Parquet comes back, so no disk need be shared."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from robotsdiff.commands.bulk.sharding import Shard, evaluate_shard
from robotsdiff.core.config import Config
from robotsdiff.core.errors import CannotEvaluateError, RobotsdiffError
from robotsdiff.core.version import __version__
from robotsdiff.parsers.specs import Spec
from robotsdiff.robots.probes import ProbeOptions
from robotsdiff.running.runner import Runner
from robotsdiff.stores.run_format import Header

_SECONDS_TO_CONNECT = 20
_SECONDS_WITHOUT_WORKERS = 120
_SHARDS_AHEAD_PER_WORKER = 2

# In each worker process: its one runner, by the run that it serves. Shards take turns at it.
_runners: dict[str, Runner] = {}
_turn = threading.Lock()


def _release() -> None:
    while _runners:
        _runners.popitem()[1].__exit__()


def _on_worker(
    run_id: str,
    config: Config,
    specs: Sequence[Spec],
    header: Header,
    probes: ProbeOptions,
    shard: Shard,
) -> bytes:
    from distributed import get_worker

    if header.robotsdiff != __version__:
        raise CannotEvaluateError(
            f"a worker has robotsdiff {__version__}, not {header.robotsdiff}. Install the same one."
        )
    with _turn:
        try:
            if run_id not in _runners:
                _release()
                _runners[run_id] = Runner(config, cores=get_worker().state.nthreads)
                _runners[run_id].start(specs)
                _require_same_parsers(_runners[run_id], header)
            return evaluate_shard(_runners[run_id], header, probes, shard)
        except BaseException:
            _release()
            raise


def _require_same_parsers(runner: Runner, header: Header) -> None:
    for theirs, ours in zip(runner.parsers, header.parsers, strict=True):
        if theirs.version != ours.version:
            raise CannotEvaluateError(
                f"a worker has {theirs.spec} {theirs.version}, and this machine {ours.version}. "
                "Give a spec that means the same on both."
            )


def on_cluster(
    address: str,
    config: Config,
    specs: Sequence[Spec],
    header: Header,
    probes: ProbeOptions,
    shards: Iterable[Shard],
) -> Iterator[tuple[Shard, bytes]]:
    """Each shard with its Parquet, as they finish. Dask makes a lost worker's shards again."""
    from distributed import Client

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CannotEvaluateError(
            f"no Dask scheduler answers at {address}: {error}. Check the address."
        ) from None
    with client:
        pending: dict[Any, Shard] = {}
        try:
            for shard in shards:
                while len(pending) >= _SHARDS_AHEAD_PER_WORKER * max(len(client.nthreads()), 1):
                    yield from _finished(client, pending)
                task = (client.id, config, specs, header, probes, shard)
                pending[client.submit(_on_worker, *task, key=f"shard-{shard.name}-{client.id}")] = (
                    shard
                )
            while pending:
                yield from _finished(client, pending)
        finally:
            client.cancel(list(pending))
        client.run(_release_run, client.id, on_error="ignore")


def _release_run(run_id: str) -> None:
    if run_id in _runners and _turn.acquire(blocking=False):
        try:
            _release()
        finally:
            _turn.release()


def _finished(client: Any, pending: dict[Any, Shard]) -> Iterator[tuple[Shard, bytes]]:
    from distributed import wait

    try:
        with client.as_current():
            done = wait(
                list(pending), timeout=_SECONDS_WITHOUT_WORKERS, return_when="FIRST_COMPLETED"
            ).done
    except TimeoutError:
        if client.nthreads():
            return
        raise CannotEvaluateError(
            "the cluster has no worker. Start some, and run again to resume."
        ) from None
    for future in done:
        try:
            data = future.result()
        except RobotsdiffError:
            raise
        except Exception as error:
            raise CannotEvaluateError(
                f"shard {pending[future].name} failed on the cluster: {error!r}. Mend that, "
                "and run again to resume."
            ) from None
        yield pending.pop(future), data
