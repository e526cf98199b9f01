"""Changed code that nothing ran. docs/unreached.md describes it.

The cases go to a second copy of the new parser, in a process of its own, whose answers are thrown
away. So tracing cannot alter a verdict.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from robotsdiff.core import limits
from robotsdiff.core.model import ParserInfo
from robotsdiff.parsers.specs import parse_spec, specs_like
from robotsdiff.running.runner import Runner
from robotsdiff.running.tracing.library import Library, UntraceableError
from robotsdiff.running.tracing.tracer import Cases, Tracer
from robotsdiff.stores.run_format import UNREACHED, Header, Trace

_PAIRS_AT_ONCE = 2


@contextmanager
def tracing(
    runner: Runner, header: Header, cases: Cases, fail_on: tuple[str, ...] = ()
) -> Iterator[Callable[[], tuple[Trace, ...]]]:
    """Trace a comparison's pairs in the background. Yields a function that waits for the traces.

    `cases` is called from other threads, once for each pair that has changed statements.
    """
    began = time.monotonic()
    untraced: list[Trace] = []
    tracers: list[Tracer] = []
    for pair in range(len(header.pairs) if header.is_comparison else 0):
        try:
            tracers += _tracer(runner, header, pair)
        except UntraceableError as error:
            untraced.append(Trace(pair, problem=str(error)))

    def stop() -> None:
        for tracer in tracers:
            tracer.stop()

    def traces() -> tuple[Trace, ...]:
        patience = max(limits.SECONDS_FOR_TRACING, time.monotonic() - began)
        # A gate on the traces needs them whole, however slow the machine is.
        wait(running, None if UNREACHED in fail_on else patience)
        stop()
        found = [*untraced, *(future.result() for future in running)]
        return tuple(sorted(found, key=lambda trace: trace.pair))

    with ThreadPoolExecutor(_PAIRS_AT_ONCE) as threads:
        try:
            running: list[Future[Trace]] = [threads.submit(one.run, cases) for one in tracers]
            yield traces
        finally:
            stop()


def of_run_files(header: Header) -> tuple[Trace, ...]:
    """What stands for the traces where no parser ran."""
    return tuple(Trace(pair, problem="run files hold no code") for pair in range(len(header.pairs)))


def _tracer(runner: Runner, header: Header, pair: int) -> list[Tracer]:
    """None for a baseline of the very release that is running."""
    old, new = (header.parsers[column] for column in header.pairs[pair])
    is_recorded = old not in runner.parsers
    if is_recorded and old.version == new.version:
        return []
    library = Library.behind(runner.launcher(new.spec), new.name)
    earlier = Library.behind(
        runner.launcher(_again(runner, old) if is_recorded else old.spec), old.name
    )
    return [Tracer(pair, earlier, library, new, runner.config.settings.timeout)]


def _again(runner: Runner, recorded: ParserInfo) -> str:
    """Starts the recorded release, and gives its spec."""
    for spec in specs_like(recorded, runner.config)[:1]:
        (found,) = runner.try_start([parse_spec(spec, runner.config)])
        if isinstance(found, ParserInfo) and found.version == recorded.version:
            return spec
    raise UntraceableError(f"the recorded version, {recorded.version}, cannot be installed")
