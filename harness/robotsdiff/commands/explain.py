"""The job behind `explain`: one case, with its deciding lines, causes and hints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote

from msgspec import structs

from robotsdiff.attribution.attributor import Attribution
from robotsdiff.attribution.deciding_lines import with_inferred_lines
from robotsdiff.commands.plan import Plan
from robotsdiff.commands.recorder import Remarks, record_run
from robotsdiff.core.errors import InputError
from robotsdiff.core.model import DEFAULT_AGENT, Case, Query, splits
from robotsdiff.core.text import clip, counted
from robotsdiff.results.highlights import highlights
from robotsdiff.robots.lines import crawler_name
from robotsdiff.running.runner import Runner
from robotsdiff.sources.workload import Workload
from robotsdiff.stores.run_file import RunFile
from robotsdiff.stores.run_format import Result

_DETAILED_WITHOUT_URLS = 2
_DETAILED_AT_MOST = 20
_UNENCODED = re.compile(r"[^A-Za-z0-9/:?#@!$&'()*+,;=._~%-]+")
_UP_TO_PATH = re.compile(r"[^/]*//[^/?#]*")


@dataclass(frozen=True)
class Explanation:
    run: RunFile
    result: Result
    # The positions of the queries to show in depth.
    detailed: list[int]


def _the_case(plan: Plan, workload: Workload) -> Case:
    workload.require_cases()
    if len(workload) > 1:
        raise InputError(
            f"{plan.inputs.sources[0]}: holds {counted(len(workload), 'case')}, and "
            "`explain` takes one. "
            "Choose it with --case ID, or use `robotsdiff run`."
        )
    case, probes = next(workload.cases()), plan.inputs.probes
    agents = probes.agents or (DEFAULT_AGENT,)
    if not probes.urls:
        return case
    written = {} if case.real else {(query.agent, query.url): query for query in case.queries}
    queries = (
        structs.replace(written.get((agent, url)) or Query(agent, url), own=True)
        for url in probes.urls
        for agent in agents
    )
    return structs.replace(case, queries=tuple(queries), capped=False)


def explain(plan: Plan, show_all: bool) -> Explanation:
    with Workload.of(plan.inputs) as workload, Runner(plan.config) as runner:
        case = _the_case(plan, workload)
        runner.start(plan.specs)
        header = plan.header(runner)
        attribution = Attribution(runner, header)
        (result,) = attribution.with_causes(runner.results([case]))
        if plan.inputs.probes.urls:
            by_interest = sorted(
                range(len(case.queries)), key=lambda n: not splits(result.words(n))
            )
            detailed = by_interest[: None if show_all else _DETAILED_AT_MOST]
        else:
            detailed = highlights(result)[: None if show_all else _DETAILED_WITHOUT_URLS]
        result = with_inferred_lines(runner, result, detailed)
        hints = list(dict.fromkeys(_hints(runner, result)))
        remarks = Remarks(workload.skipped, hints=hints, probes=workload.probes)
        attribution.preferred = detailed
        run = record_run(plan.run_path, runner, header, [[result]], 1, remarks, attribution)
    return Explanation(run, result, detailed)


def _rewordings(query: Query) -> Iterator[tuple[Query, str]]:
    name = crawler_name(query.agent)
    if name and name != query.agent:
        yield Query(name, query.url), f"The agent is more than a product token. Asked as `{name}`"
    origin = _UP_TO_PATH.match(query.url)
    start = origin.end() if origin else 0
    url = query.url[:start] + _UNENCODED.sub(lambda raw: quote(raw[0]), query.url[start:])
    if url != query.url:
        yield Query(query.agent, url), f"The URL is not percent-encoded. Asked as {clip(url, 100)}"


def _hints(runner: Runner, result: Result) -> Iterator[str]:
    """Where the way in which the user put the question changes an answer."""
    case = result.case
    reworded = [
        (position, *rewording)
        for position, query in enumerate(case.queries)
        if query.own and query.kind == "access"
        for rewording in _rewordings(query)
    ]
    if not reworded:
        return
    (again,) = runner.results(
        [structs.replace(case, queries=tuple(query for _, query, _ in reworded))]
    )
    seen = set()
    for number, (position, _, opening) in enumerate(reworded):
        before, after = result.words(position), again.words(number)
        moved = [
            parser.spec
            for parser, a, b in zip(runner.parsers, before, after, strict=True)
            if a != b
        ]
        if moved and opening[:10] not in seen:
            seen.add(opening[:10])
            effect = (
                f"{', '.join(moved)} would answer otherwise"
                if splits(after)
                else f"every parser says {after[0]}"
            )
            yield f"{opening}, {effect}."
