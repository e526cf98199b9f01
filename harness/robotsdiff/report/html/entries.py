"""What each cause does, between two parsers and in one direction, with its witness."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from robotsdiff.core.model import Case
from robotsdiff.core.text import clip
from robotsdiff.report.html.commands import Command, Commands
from robotsdiff.report.html.excerpts import Body, Excerpt
from robotsdiff.report.html.rows import ShownQuery, shown_answer, shown_query, shown_serving
from robotsdiff.report.html.sampling import Sampler
from robotsdiff.report.masking import Mask
from robotsdiff.report.views.base import View
from robotsdiff.results.tables import Effect
from robotsdiff.stores.run_format import Witness


class ShownWitness(NamedTuple):
    serving: str
    excerpt: Excerpt
    query: ShownQuery
    # The spec and its answer: the reference or the old one first.
    outcomes: list[tuple[str, str]]
    command: Command


class Entry(NamedTuple):
    """An effect, as the page shows it."""

    effect: Effect
    # How many entries of the same cause come before it.
    rank: int
    witness: ShownWitness | None
    affected: list[str]


def entries(view: View, sampler: Sampler, mask: Mask, commands: Commands) -> Iterator[Entry]:
    """Call once the sampler has seen every result."""
    seen: Counter[str] = Counter()
    for effect in view.effects:
        affected, shown = sampler.affected(effect[:3]), None
        if witness := view.summary.witness(*effect[:3]):
            source = dict(affected).get(witness.source, witness.source)
            shown = _shown_witness(witness, source, mask, commands)
        names = [clip(mask.case_name(*case), 200) for case in affected]
        yield Entry(effect, seen[effect.cause], shown, names)
        seen[effect.cause] += 1


def _shown_witness(witness: Witness, source: str, mask: Mask, commands: Commands) -> ShownWitness:
    query = witness.query
    case = Case(witness.source, source, witness.body, (query,), served=witness.served)
    # A pipe cannot say how a body is served, so the command names the case that it came from.
    command = commands.for_row if witness.served and source != witness.source else commands.piped
    return ShownWitness(
        shown_serving(witness.served, mask),
        Body(witness.body, source, mask).outline(),
        shown_query(query, source, mask),
        [
            (mask.label(spec), shown_answer(word, source, mask))
            for spec, word in witness.outcomes.items()
        ],
        command(case, query, witness.outcomes),
    )
