"""Results against earlier answers, for `check` and for `diff` on two run files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain

from msgspec import structs

from robotsdiff.attribution.attributor import JUDGE, Attribution, StandIns
from robotsdiff.commands.plan import Plan
from robotsdiff.core.model import ParserInfo
from robotsdiff.parsers.specs import specs_like
from robotsdiff.results.alignment import Alignment
from robotsdiff.running.runner import Runner
from robotsdiff.sources.defaults import default_sources
from robotsdiff.sources.walk import BUNDLED
from robotsdiff.stores.baseline import BaselineCase
from robotsdiff.stores.run_format import Header, Result


def recorded_header(header: Header, pairs: Sequence[tuple[ParserInfo, ParserInfo]]) -> Header:
    """The columns alternate, as an Alignment gives them: earlier, then today's."""
    positions = tuple((2 * number, 2 * number + 1) for number in range(len(pairs)))
    return structs.replace(header, parsers=tuple(chain.from_iterable(pairs)), pairs=positions)


def stand_ins(runner: Runner, header: Header) -> StandIns:
    """Causes take experiments, so the recorded release is installed again if anything changed.

    Attribution uses a stand-in only for queries that it answers as the record does.
    """
    running = {parser.spec for parser in runner.parsers}

    def available(parser: ParserInfo) -> list[str]:
        if parser.spec in running:
            return [parser.spec]
        return list(filter(runner.can_ask, [*specs_like(parser), JUDGE]))

    @cache
    def for_pair(pair: int) -> list[tuple[str, str]]:
        old, new = (available(header.parsers[column]) for column in header.pairs[pair])
        return [(first, second) for first in old for second in new if first != second]

    return for_pair


def compared(
    alignment: Alignment, attribution: Attribution, batches: Iterable[list[Result]]
) -> Iterator[Result]:
    """Each result beside its earlier answers, with the causes of what changed."""
    for batch in batches:
        aligned = [part for result in batch for part in alignment.align(result)]
        yield from attribution.with_causes(aligned)


def scope_of(plan: Plan) -> Callable[[str, BaselineCase], bool]:
    """Whether a recorded case is one that this run would have met, had it still existed."""
    inputs = plan.inputs
    is_everything = inputs.sources == default_sources(plan.config)
    roots = ["corpus" if source == BUNDLED else inputs.label(source) for source in inputs.sources]

    def is_in_scope(case_id: str, case: BaselineCase) -> bool:
        family = None if case.source == case_id else case_id.partition("/")[0]
        is_under_a_root = any(
            root == "." or f"{case.source}/".startswith(f"{root}/") for root in roots
        )
        return inputs.selection.admits(case_id, family) and (is_everything or is_under_a_root)

    return is_in_scope
