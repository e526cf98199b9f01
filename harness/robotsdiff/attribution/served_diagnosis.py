"""Why two parsers differ on a served case: it is served ever more plainly, until they do not."""

from robotsdiff.attribution.diagnosis import Diagnoser
from robotsdiff.attribution.experiments import Disagreement, Experiment, Pair, Split, try_query
from robotsdiff.attribution.repairs.lines import BOM
from robotsdiff.attribution.repairs.serving import toward_plain
from robotsdiff.attribution.rule_index import RuleIndex
from robotsdiff.core import limits
from robotsdiff.core.model import SILENT, Case
from robotsdiff.core.served import Served
from robotsdiff.robots.lines import from_utf16
from robotsdiff.robots.urls import encode

_SMALL_BODY = 4 * limits.KIB


def diagnose_served(
    diagnoser: Diagnoser, pair: Pair, body: bytes, found: Disagreement
) -> Experiment[str]:
    """A difference that shows without any fetching has its cause in the file."""
    query, split = found

    def shows(served: Served | None, body: bytes) -> Experiment[bool]:
        return (yield from try_query(pair._replace(served=served), body, query)) == split

    for repaired in toward_plain(pair.served or Served(), body):
        body = repaired.body
        if not (yield from shows(repaired.served, body)):
            return repaired.cause
    if (yield from shows(None, body)):
        unserved = pair._replace(served=None)
        return (yield from diagnoser.diagnose(unserved, RuleIndex(body), [found]))[0].cause
    in_ascii = encode(rb"[\x80-\xff]+", from_utf16(body).removeprefix(BOM))
    if in_ascii != body and not (yield from shows(Served(), in_ascii)):
        return "download-decoding"
    if len(body) > _SMALL_BODY:
        excerpt = RuleIndex(in_ascii).excerpt(query.agent, [query.url]).body
        if len(excerpt) < len(in_ascii) and not (yield from shows(Served(), excerpt)):
            return "download-size"
    return "plain-download"


class ServedRecord:
    """What each pair answered on the run's served cases.

    An earlier state of a user's own code cannot be run again. But cases that differ in one
    feature are the very trials that would be made, so their recorded answers serve instead.
    """

    def __init__(self) -> None:
        self._splits: dict[tuple[int, Served, bytes, str, str], Split] = {}

    def note(self, pair: int, case: Case, found: Disagreement) -> None:
        query, split = found
        if case.served and len(case.body) <= _SMALL_BODY and SILENT.isdisjoint(split):
            self._splits[pair, case.served, case.body, query.agent, query.subject] = split

    def cause(self, pair: int, case: Case, found: Disagreement) -> str | None:
        query = found.query
        for cause, served, body in toward_plain(case.served or Served(), case.body):
            split = self._splits.get((pair, served, body, query.agent, query.subject))
            if split != found.split:
                return cause if split else None
        return None
