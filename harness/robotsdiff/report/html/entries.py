"""What each cause does, between two parsers and in one direction, with its witness."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from robotsdiff.core.model import CHANGES, Case, Change
from robotsdiff.core.text import clip
from robotsdiff.report.html.commands import Command, Commands
from robotsdiff.report.html.excerpts import Body, Excerpt
from robotsdiff.report.html.masking import Mask
from robotsdiff.report.html.rows import ShownQuery, shown_answer, shown_query
from robotsdiff.report.html.sampling import Sampler
from robotsdiff.results.summary import Effect, Summary, Tally
from robotsdiff.stores.run_format import Witness


class ShownWitness(NamedTuple):
    excerpt: Excerpt
    query: ShownQuery
    # The spec and its answer: the reference or the old one first.
    outcomes: list[tuple[str, str]]
    command: Command


@dataclass
class Entry:
    tally: Tally
    change: Change
    effect: Effect
    # How many entries of the same cause come before it.
    rank: int
    witness: ShownWitness | None
    affected: list[str]


def entries(summary: Summary, sampler: Sampler, mask: Mask, commands: Commands) -> Iterator[Entry]:
    """Opened first; within a direction, the user's own queries and then the widest reach."""
    seen: dict[str, int] = {}
    for change in CHANGES:
        having = [(t, t.effects[change]) for t in summary.tallies if change in t.effects]
        for tally, effect in sorted(having, key=lambda both: (not both[1].own, -both[1].files)):
            rank = seen[tally.name] = seen.get(tally.name, -1) + 1
            affected, witness = sampler.affected((tally.pair, tally.name, change)), None
            if effect.witness:
                source = dict(affected).get(effect.witness.source, effect.witness.source)
                witness = _shown_witness(effect.witness, source, mask, commands)
            names = [clip(mask.case_name(*case), 200) for case in affected]
            yield Entry(tally, change, effect, rank, witness, names)


def _shown_witness(witness: Witness, source: str, mask: Mask, commands: Commands) -> ShownWitness:
    query = witness.query
    case = Case(source, source, witness.body, (query,))
    return ShownWitness(
        Body(witness.body, source, mask).outline(),
        shown_query(query, source, mask),
        [
            (mask.label(spec), shown_answer(word, source, mask))
            for spec, word in witness.outcomes.items()
        ],
        commands.piped(case, query, witness.outcomes),
    )
