"""A crawler that answers as its own agent is not held to what is right for another."""

from collections.abc import Iterable, Sequence

from msgspec import structs

from robotsdiff.core.model import Case, ParserInfo, Query
from robotsdiff.robots.agents import token_in_header
from robotsdiff.robots.lines import Reading


def for_other_agents(case: Case, parsers: Iterable[ParserInfo]) -> set[str]:
    """The agents of a case to which its file gives other groups than to one of these crawlers."""
    own = {parser.own_agent for parser in parsers if parser.own_agent is not None}
    if not own:
        return set()
    reading = Reading(case.body)
    theirs = [reading.groups_for(token_in_header(agent)) for agent in own]
    return {
        agent
        for agent in {query.agent for query in case.queries} - {""}
        if any(reading.groups_for(token_in_header(agent)) != groups for groups in theirs)
    }


def as_it_applies(case: Case, parsers: Sequence[ParserInfo]) -> Case:
    """Without the expectations that were written for other agents. The user's policy stays."""
    if case.real or case.block or not (others := for_other_agents(case, parsers)):
        return case
    queries = (_with_policy_only(q) if q.agent in others else q for q in case.queries)
    return structs.replace(case, queries=tuple(queries))


def _with_policy_only(query: Query) -> Query:
    kept = tuple(each for each in query.expectations if each.authority == "policy")
    return structs.replace(query, expectations=kept)
