"""Results against earlier answers, for `check` and for `diff` on two run files."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain

from msgspec import structs

from robotsdiff.attribution.attributor import Attribution, StandIns
from robotsdiff.attribution.reference import JUDGE
from robotsdiff.core.config import Config
from robotsdiff.core.model import Answers, Case, ParserInfo
from robotsdiff.parsers.specs import parse_spec, specs_like
from robotsdiff.parsers.worker.protocol import Request
from robotsdiff.results.alignment import Alignment, Recall
from robotsdiff.running.runner import Runner
from robotsdiff.stores.digests import whole_blocks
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
        return list(filter(runner.can_ask, _may_answer_as(parser, runner.config)))

    @cache
    def for_pair(pair: int) -> list[tuple[str, str]]:
        old, new = (available(header.parsers[column]) for column in header.pairs[pair])
        return [(first, second) for first in old for second in new if first != second]

    return for_pair


def compared(
    alignment: Alignment, attribution: Attribution, batches: Iterable[list[Result]]
) -> Iterator[Result]:
    """Each result beside its earlier answers, with the causes of what changed."""
    for batch in whole_blocks(batches):
        yield from attribution.with_causes(alignment.align(batch))


def recall(runner: Runner, header: Header) -> Recall:
    """Puts cases to whatever may answer as the earlier parser did, installing it only then."""

    def answers(pair: int, cases: Sequence[Case], is_checked: bool) -> Iterator[list[Answers]]:
        old, new = (header.parsers[column] for column in header.pairs[pair])
        if old.settings and old.settings != new.settings and old.version == new.version:
            return
        specs = _may_answer_as(old, runner.config)
        specs = specs if is_checked else specs_like(old, runner.config)[:1]
        for spec in specs:
            found = runner.try_start([parse_spec(spec, runner.config)])[0]
            if isinstance(found, ParserInfo) and (is_checked or _fits(found, old, new, cases[0])):
                yield runner.ask({spec: [Request.of(case) for case in cases]})[spec]

    return answers


def _may_answer_as(parser: ParserInfo, config: Config) -> list[str]:
    specs, own = specs_like(parser, config), config.user_parsers.get(parser.name)
    # A Scrapy project answers as an agent of its own, which no other parser is asked about.
    return specs[:1] if own and own.scrapy else [*specs, JUDGE]


def _fits(found: ParserInfo, old: ParserInfo, new: ParserInfo, case: Case) -> bool:
    """On another Python, a release may answer our odd URLs otherwise, but hardly a real file's."""
    is_same_runtime = found.runtime == new.runtime or found.runtime.endswith(f" {old.version}")
    is_near_enough = is_same_runtime or (case.real and old.version != new.version)
    has_its_settings = not old.settings or found.settings == old.settings
    return found.version == old.version and is_near_enough and has_its_settings
