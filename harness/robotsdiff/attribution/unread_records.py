"""Records, such as Content-Signal, that say something to crawlers and that no parser reads."""

from typing import NamedTuple

from msgspec import structs

from robotsdiff.core.model import DEFAULT_AGENT, NON_ANSWERS, Outcome, Query
from robotsdiff.core.questions import ACCESS, VALUE_KINDS
from robotsdiff.robots.lines import Line, Reading
from robotsdiff.robots.probe_paths import paths_for
from robotsdiff.robots.real_files import looks_like_html
from robotsdiff.robots.sites import home_of
from robotsdiff.running.runner import Runner
from robotsdiff.stores.run_format import Result

_NAMES_TRIED = 6
_QUERIES_TRIED = 50
_PATHS_TRIED = 5
_KIND_OF = {kind.record: name for name, kind in VALUE_KINDS.items()}


class UnreadRecord(NamedTuple):
    """The key as the file first writes it, and its lines, counted from 1."""

    name: str
    lines: tuple[int, ...]


def unread_records(runner: Runner, result: Result) -> list[UnreadRecord]:
    """Those that can be given a meaningless key without changing any parser's answer."""
    case, lines = result.case, Reading(result.case.body).lines
    if case.served or looks_like_html(case.body):
        return []
    by_key: dict[str, list[int]] = {}
    for position, line in enumerate(lines):
        if key := _key(line):
            by_key.setdefault(key, []).append(position)
    tried = dict(list(by_key.items())[:_NAMES_TRIED])
    if not tried:
        return []
    queries = _queries(result, [[lines[n] for n in positions] for positions in tried.values()])
    bodies = [
        b"".join(_renamed(line) if n in chosen else line.raw for n, line in enumerate(lines))
        for chosen in (set(), *map(set, tried.values()))
    ]
    as_it_is, *others = runner.results(
        structs.replace(case, body=body, queries=queries) for body in bodies
    )
    everything = range(len(queries))
    if any(set(answers.words()) <= NON_ANSWERS for answers in as_it_is.answers):
        return []
    # A parser that offers a value reads its record, though perhaps not for this agent.
    offered = {
        VALUE_KINDS[query.kind].record
        for n, query in enumerate(queries)
        if query.kind != ACCESS and set(as_it_is.words(n)) != {Outcome.UNSUPPORTED}
    }
    return [
        UnreadRecord(lines[positions[0]].name.decode("latin-1"), tuple(n + 1 for n in positions))
        for (key, positions), other in zip(tried.items(), others, strict=True)
        if key not in offered and all(other.words(n) == as_it_is.words(n) for n in everything)
    ]


def _key(line: Line) -> str:
    """Empty unless the line is a record that might restrict a crawler, other than a rule."""
    if not (line.name.isascii() and line.has_colon and line.value) or line.value.startswith(b"//"):
        return ""
    if line.record in _KIND_OF:
        return line.record * VALUE_KINDS[_KIND_OF[line.record]].takes_agent
    # With a space it is more likely a sentence that lacks its `#`.
    is_record = line.key == "other" and b" " not in line.name.strip()
    return line.name.decode().lower() * is_record


def _renamed(line: Line) -> bytes:
    return b"Zzz-unknown:" + line.raw.partition(b":")[2]


def _queries(result: Result, records: list[list[Line]]) -> tuple[Query, ...]:
    """Some of the file's own, each value, and the paths that records such as Noindex name."""
    case = result.case
    asked = [Query(q.agent, q.url) for q in case.queries if q.kind == ACCESS][:_QUERIES_TRIED]
    agents = list(dict.fromkeys([*(query.agent for query in asked), DEFAULT_AGENT]))
    patterns = [line.value for lines in records for line in lines[:_PATHS_TRIED]]
    paths = [next(iter(paths_for(p)), "/") for p in patterns if p.startswith(b"/")]
    return (
        *asked,
        *(Query(agent, home_of(case.site) + path) for agent in agents for path in ("/", *paths)),
        *(Query(agents[0] * kind.takes_agent, kind=name) for name, kind in VALUE_KINDS.items()),
    )
