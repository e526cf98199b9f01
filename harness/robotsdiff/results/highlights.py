"""Which of one file's queries `explain` shows."""

from collections import Counter

from robotsdiff.core.model import FAULTS, VERDICTS, splits
from robotsdiff.robots.lines import Reading
from robotsdiff.robots.patterns import matches
from robotsdiff.robots.urls import path_of
from robotsdiff.stores.run_format import Result

# Only a probe's odd spelling or the URL /robots.txt brings these on, so they matter least.
_MINOR_CAUSES = ("encoded-unreserved", "escape-case", "robots-txt-itself", "sitemap-list")


def causes_at(result: Result, position: int) -> list[str]:
    """The causes of one query's disagreements, over all pairs."""
    return list(
        dict.fromkeys(named[position] for named in result.causes.values() if position in named)
    )


def further_causes(result: Result, position: int) -> list[str]:
    """Those that would make one of the query's disagreements by themselves, and lead none."""
    also = (named[position] for named in result.also.values() if position in named)
    return [cause for cause in dict.fromkeys(also) if cause not in causes_at(result, position)]


def highlights(result: Result) -> list[int]:
    """Each cause's plainest query: the user's own first, then by how far the cause reaches."""
    queries = result.case.queries
    reach = Counter(cause for named in result.causes.values() for cause in named.values())

    def rank(position: int) -> tuple[object, ...]:
        answers, causes = set(result.words(position)), causes_at(result, position)
        return (
            not (queries[position].own or queries[position].as_own_agent),
            FAULTS.isdisjoint(answers),
            not answers >= VERDICTS,
            all(cause in _MINOR_CAUSES for cause in causes),
            len(causes),
            -max((reach[cause] for cause in causes), default=0),
            len(queries[position].url),
        )

    positions = range(len(queries))
    notable = [
        n for n in positions if splits(result.words(n)) or not FAULTS.isdisjoint(result.words(n))
    ]
    shown: set[str] = set()
    chosen = []
    for position in sorted(notable, key=rank):
        causes = causes_at(result, position) or ["none"]
        if not shown.issuperset(causes):
            chosen.append(position)
            shown.update(causes)
    return chosen


def left_open(result: Result) -> list[int]:
    """For each agent with a group, a query that all allow although the `*` group blocks it.

    The user's agents come first. Where a site shuts out all but a few crawlers, it means to.
    """
    reading = Reading(result.case.body)
    closed = [
        rule.value
        for rule in reading.rules_for("*")
        if rule.key == "disallow" and rule.value.strip(b"/*")
    ]
    found: dict[str, int] = {}
    for position, query in enumerate(result.case.queries):
        if (
            query.agent.lower() not in found
            and set(result.words(position)) == {"allow"}
            and reading.groups_naming(query.agent)
            and any(matches(pattern, path_of(query.url)) for pattern in closed)
        ):
            found[query.agent.lower()] = position
    return list(found.values())
