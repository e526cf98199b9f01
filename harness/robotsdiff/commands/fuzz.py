"""The job behind `fuzz`: generated bodies through the usual pipeline, keeping only what is new."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from robotsdiff.attribution.attributor import Attribution
from robotsdiff.attribution.causes import CAUSES
from robotsdiff.commands.plan import Plan
from robotsdiff.commands.recorder import Remarks, record_run
from robotsdiff.commands.saving import witness_case
from robotsdiff.core.errors import InputError
from robotsdiff.core.progress import progress_bar
from robotsdiff.robots.fuzzing import generated_cases
from robotsdiff.running.runner import Runner
from robotsdiff.sources.workload import Workload
from robotsdiff.stores.run_file import RunFile
from robotsdiff.stores.run_format import Header, Result, Way

_BODIES_PER_ROUND = 50


def ways_in(header: Header, results: Iterable[Result]) -> set[Way]:
    return {
        (causes[position], pair, change)
        for result in results
        for pair, causes in result.causes.items()
        for position, change in result.differences(header, pair)
    }


@dataclass(frozen=True)
class Finds:
    header: Header
    # Each shrunk case, with the ways that only it shows.
    cases: list[tuple[Result, set[Way]]]
    seed: int
    bodies: int
    run: RunFile | None


def fuzz(plan: Plan, seed: int, seconds: float, most_bodies: int | None) -> Finds:
    with Workload.of(plan.inputs) as workload, Runner(plan.config) as runner:
        workload.require_cases()
        runner.start(plan.specs)
        header = plan.header(runner)
        if not header.pairs:
            raise InputError("one parser cannot disagree with itself. Give another with -p.")
        attribution = Attribution(runner, header)
        corpus = attribution.with_causes(runner.results(workload.cases()))
        known = ways_in(header, corpus)

        generated = islice(
            generated_cases(seed, [result.case.body for result in corpus]), most_bodies
        )
        deadline, tried = time.monotonic() + seconds, 0
        with progress_bar("Fuzzing", most_bodies) as advance:
            while time.monotonic() < deadline and (
                cases := list(islice(generated, _BODIES_PER_ROUND))
            ):
                for result in attribution.with_causes(runner.results(cases)):
                    if not known.issuperset(ways_in(header, [result])):
                        attribution.consider(result)
                tried += len(cases)
                advance(len(cases))

        witnesses = attribution.witnesses(leave_out=known)
        cases = list(
            {
                case.id: case for w in witnesses for case in [witness_case(w, CAUSES[w.cause])]
            }.values()
        )
        attribution = Attribution(runner, header)
        finds = list(_fewest(header, attribution.with_causes(runner.results(cases)), known))
        results, run = [result for result, _ in finds], None
        if results:
            remarks = Remarks(
                workload.skipped, notes=[f"Shrunk from {tried:,} bodies of seed {seed}."]
            )
            run = record_run(
                plan.run_path, runner, header, [results], len(results), remarks, attribution
            )
    return Finds(header, finds, seed, tried, run)


def _fewest(
    header: Header, results: list[Result], known: set[Way]
) -> Iterator[tuple[Result, set[Way]]]:
    """One witness often shows a new way for several parsers."""
    seen = set(known)
    for result in sorted(
        results, key=lambda r: (-len(ways_in(header, [r]) - known), len(r.case.body))
    ):
        if new := ways_in(header, [result]) - seen:
            seen |= new
            yield result, new
