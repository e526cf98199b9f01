"""Queries derived from a file's own rules. The same body always gives the same probes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat, zip_longest
from typing import TypeVar

from msgspec import Struct, structs

from robotsdiff.core import limits
from robotsdiff.core.model import DEFAULT_AGENT, DEFAULT_ORIGIN, Query
from robotsdiff.core.questions import VALUE_KINDS
from robotsdiff.robots.agents import name_in_file
from robotsdiff.robots.lines import Line, Reading, from_utf16
from robotsdiff.robots.probe_paths import overlap_path, paths_for, rule_shape, spelling_variants
from robotsdiff.robots.readings import OtherReadings
from robotsdiff.robots.sites import moved

Item = TypeVar("Item")

_PROBES_IN_OTHER_CASE = 3
_RULES_TRIED_FOR_OVERLAP = 6
# Probes for other readings may exceed the cap by this share, so that they displace no other.
_SHARE_BEYOND_THE_CAP = 4
OTHER_READING = "A parser that reads the groups another way may give this agent the rule."


class ProbeOptions(Struct, frozen=True):
    """The user's own agents, and the cap on made-up queries."""

    agents: tuple[str, ...] = ()
    cap: int = limits.PROBES_PER_FILE
    # Whole queries, such as a matrix's rows, to put to every file.
    queries: tuple[Query, ...] = ()

    @property
    def most_agents(self) -> int:
        return max(self.cap * limits.AGENTS_PER_FILE // limits.PROBES_PER_FILE, 1)


def probes_for(
    body: bytes, options: ProbeOptions, origin: str = DEFAULT_ORIGIN
) -> tuple[tuple[Query, ...], bool]:
    """The queries on this origin, the user's own first, and whether a cap left any out."""
    reading = Reading(from_utf16(body))
    named = _named_agents(reading)
    agents = _agents(named, options)
    # Keyed by the URL on the default origin, so that every origin gets the same probes.
    asked = {(q.agent, q.url): on_origin(q, DEFAULT_ORIGIN, origin) for q in options.queries}
    room = len(asked) + options.cap
    capped = len(named) > options.most_agents
    streams = [_probes_of(reading, agent, agents) for agent in agents]
    if named:
        streams.append(
            islice(_probes_of(reading, named[0].swapcase(), agents), _PROBES_IN_OTHER_CASE)
        )

    def add(probes: Iterable[tuple[str, str]], room: int, why: str = "") -> bool:
        """Whether there was no room for one."""
        for agent, path in probes:
            url = DEFAULT_ORIGIN + path
            if (key := (agent, url)) in asked or len(url) > limits.URL_BYTES:
                continue
            if len(asked) >= room:
                return True
            asked[key] = Query(agent, origin + path, why=why, as_own_agent=agent in options.agents)
        return False

    capped |= add(_in_turn(streams), room)
    room += options.cap // _SHARE_BEYOND_THE_CAP
    capped |= add(_under_other_readings(reading, agents, options), room, OTHER_READING)
    # What room is left goes to the user's agents, for a reading that we did not foresee.
    rules = [line for line in reading.lines if line.is_rule] if options.agents else []
    add(_in_turn(_once_each(agent, rules) for agent in options.agents), room, OTHER_READING)

    queries = list(asked.values())
    if options.agents or options.queries:
        queries.sort(key=lambda query: (not query.own, not query.as_own_agent))
    return (*queries, *_value_probes(reading, agents, options)), capped


def on_origin(query: Query, old: str, new: str) -> Query:
    """A probe moves with its file. The user's own URL stays as it is."""
    return query if query.own else structs.replace(query, url=moved(query.url, old, new))


def agents_to_ask(body: bytes, options: ProbeOptions) -> Sequence[str]:
    """For the user's URLs: the user's agents, or else each that the file tells apart."""
    return options.agents or _agents(_named_agents(Reading(from_utf16(body))), options)


def _agents(named: list[str], options: ProbeOptions) -> list[str]:
    agents = [*options.agents, _unnamed_agent(named), *named[: options.most_agents]]
    return list(dict.fromkeys(agents))


def _under_other_readings(
    reading: Reading, agents: list[str], options: ProbeOptions
) -> Iterator[tuple[str, str]]:
    others = OtherReadings(reading)

    def disputed(agent: str) -> Iterator[tuple[str, str]]:
        probed = {rule.value for rule in reading.rules_for(agent)} if agent in agents else set()
        rules = [rule for rule in others.rules_for(agent) if rule.value not in probed]
        yield from _once_each(agent, rules)

    more = list(dict.fromkeys(others.other_names()))[: options.most_agents]
    yield from _in_turn(map(disputed, options.agents))
    yield from _in_turn(disputed(agent) for agent in agents + more if agent not in options.agents)


def _once_each(agent: str, rules: Sequence[Line]) -> Iterator[tuple[str, str]]:
    for pattern in _spread(list(dict.fromkeys(rule.value for rule in rules))):
        yield from ((agent, path) for path in islice(paths_for(pattern), 1))


def _value_probes(reading: Reading, agents: list[str], options: ProbeOptions) -> Iterator[Query]:
    records = {line.record for line in reading.lines if line.key not in ("allow", "disallow")}
    for name, kind in VALUE_KINDS.items():
        if kind.record in records:
            for agent in agents if kind.takes_agent else [""]:
                yield Query(agent, kind=name, as_own_agent=agent in options.agents)


def _named_agents(reading: Reading) -> list[str]:
    """As each crawler would name itself. Groups with rules of their own come first."""
    by_rules: dict[tuple[bytes, ...], list[str]] = {}
    for group in reading.groups:
        rules = tuple(reading.lines[rule].value for rule in group.rules)
        for position in group.agents:
            if name := name_in_file(reading.lines[position].agent):
                by_rules.setdefault(rules, []).append(name)
    names = _in_turn([_spread(agents) for agents in by_rules.values()])
    return list({name.lower(): name for name in names}.values())


def _unnamed_agent(named: list[str]) -> str:
    taken = {name.lower() for name in named}
    agent = DEFAULT_AGENT
    while agent in taken:
        agent += "x"
    return agent


def _probes_of(reading: Reading, agent: str, agents: list[str]) -> Iterator[tuple[str, str]]:
    rules = reading.rules_for(agent)
    patterns = list(filter(None, dict.fromkeys([rule.value for rule in rules])))
    is_named = bool(reading.groups_naming(agent))
    shapes = list({rule_shape(pattern): pattern for pattern in reversed(patterns)}.values())[::-1]
    # Each kind of rule in depth and every rule in breadth take turns, so a cap starves neither.
    in_depth = chain.from_iterable(map(paths_for, shapes))
    in_breadth = _in_turn(map(paths_for, _spread(patterns)))
    occasional = chain(
        ["/", "/robots.txt"] if not is_named else ["/"],
        _in_turn(
            [
                _foreign_paths(reading, agent, is_named),
                _overlaps(rules),
                spelling_variants(shapes, agent == agents[0]),
            ]
        ),
    )
    return zip(repeat(agent), _in_turn([occasional, in_depth, in_breadth]))


def _foreign_paths(reading: Reading, agent: str, is_named: bool) -> Iterator[str]:
    """A few paths that other groups close, which show a parser that applies the wrong group."""
    groups = reading.groups
    others = reading.groups_naming("*") if is_named else groups[:2] + groups[-2:]
    own = reading.groups_for(agent)
    first_agent = groups[0].agents[0] if groups else len(reading.lines)
    ungrouped = [line for line in reading.lines[:first_agent] if line.is_rule]
    foreign = [
        reading.lines[rule]
        for group in others[:4]
        if not any(group is mine for mine in own)
        for rule in {*group.rules[:1], *group.rules[-1:]}
    ]
    for rule in sorted(foreign, key=lambda rule: rule.value) + ungrouped[: 0 if is_named else 4]:
        yield from islice(paths_for(rule.value), 1)


def _overlaps(rules: Sequence[Line]) -> Iterator[str]:
    """Paths that an Allow and a Disallow both match, where neither's own probes would be."""
    wild = [rule for rule in rules if b"*" in rule.value.rstrip(b"*")]
    opposed = {
        key: [other.value for other in rules if other.key != key and len(other.value) > 1][:500]
        for key in {rule.key for rule in wild}
    }
    for rule in islice(_spread(wild), _RULES_TRIED_FOR_OVERLAP):
        paths = (overlap_path(rule.value, other) for other in _spread(opposed[rule.key]))
        yield from islice(filter(None, paths), 3)


def _spread(items: Sequence[Item]) -> Iterator[Item]:
    """Every item, ordered so that any first few cover the whole range."""
    yield from items[:1]
    last = len(items) - 1
    if last > 0:
        yield items[last]
    step = 1 << max(last, 1).bit_length()
    while step > 1:
        yield from items[step // 2 : last : step]
        step //= 2


def _in_turn(streams: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """The first of each, then the second of each. Streams are opened only as they are reached.

    No item may be empty, since that marks a stream's end.
    """
    going = []
    for stream in map(iter, streams):
        if item := next(stream, None):
            yield item
            going.append(stream)
    yield from filter(None, chain.from_iterable(zip_longest(*going)))
