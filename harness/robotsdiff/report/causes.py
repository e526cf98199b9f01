"""What every format says of one cause: what it changed, how far that reaches, and who is right."""

from robotsdiff.core.model import VERDICTS, Expectation
from robotsdiff.core.text import counted, some_of
from robotsdiff.report.masking import Mask
from robotsdiff.report.stories import asked, story
from robotsdiff.results.judging import Judgement
from robotsdiff.results.labels import short_sides, sides
from robotsdiff.results.summary import Summary
from robotsdiff.results.tables import Effect
from robotsdiff.stores.run_format import Header, Way, Witness

_AUTHORITIES = {"google": "Google's documentation", "policy": "your own expected answers"}


def witness_sides(header: Header, witness: Witness, is_short: bool = False) -> list[str]:
    """Who gave the witness's two answers: another parser may have stood in for a recorded one."""
    labels = (short_sides if is_short else sides)(header, witness.pair)
    parsers = (header.parsers[column] for column in header.pairs[witness.pair])
    specs = list(witness.outcomes)
    return [
        label if spec.lower().startswith(parser.name) or spec == parser.spec else spec
        for label, parser, spec in zip(labels, parsers, (specs[0], specs[-1]), strict=True)
    ]


def story_of(header: Header, witness: Witness) -> str:
    old, new = witness_sides(header, witness, is_short=True)
    return story(witness, old, new, header.is_comparison)


def lead_sentence(summary: Summary, way: Way) -> str:
    """What changed. What brings it on is said where no witness or no neighbour shows that."""
    witness, sentence = summary.witness(*way), summary.cause(way[0]).sentence
    if witness is None:
        return sentence
    told = story_of(summary.header, witness)
    is_bare = not witness.neighbour and set(witness.outcomes.values()) == VERDICTS
    return f"{told} {sentence}" if is_bare else told


def looks(count: int, judgement: Judgement) -> str:
    """As in `2 look wrong`."""
    return f"{count:,} {'looks' if count == 1 else 'look'} {judgement}"


def right_and_wrong(count: int, right: int, wrong: int) -> str:
    """Of this many changes, as in `2 look wrong and 30 right`. Empty if none was judged."""
    if count and count in (right, wrong):
        subject = {1: "that looks", 2: "both look"}.get(count, f"all {count:,} look")
        return f"{subject} {'wrong' if wrong else 'right'}"
    if wrong:
        return looks(wrong, "wrong") + f" and {right:,} right" * bool(right)
    return f"{looks(right, 'right')} and none wrong" if right else ""


def authorities(expectations: list[Expectation]) -> str:
    """As in `RFC 9309 §2.2.2 and Google's documentation`."""
    sections = sorted({e.section for e in expectations if e.authority == "rfc9309"})
    cited = some_of(f"§{section[:20]}" for section in sections if section)
    others = {_AUTHORITIES[e.authority] for e in expectations if e.authority in _AUTHORITIES}
    return " and ".join([f"RFC 9309 {cited}".strip()] * bool(sections) + sorted(others))


def judged_by(summary: Summary, way: Way, judgement: Judgement) -> str:
    return authorities([g.by for g in summary.grounds.get(way, ()) if g.judgement == judgement])


def quotes_rfc(summary: Summary, effect: Effect) -> bool:
    """A note on an open point does not hold for cases that an authority decides all the same."""
    cause = summary.cause(effect.cause)
    return bool(cause.section) and (cause.is_settled or not (effect.toward or effect.away))


def place_unit(summary: Summary) -> str:
    """What `files` counts."""
    if not summary.real_files:
        return "test file"
    return "site" if summary.reach.are_sites and not summary.written_cases else "file"


def where(summary: Summary, files: int) -> str:
    """As in `on 17 sites`."""
    unit = place_unit(summary)
    return f"{'on' if unit == 'site' else 'in'} {counted(files, unit)}"


def reach(summary: Summary, effect: Effect) -> str:
    """As in `30 tests on 17 sites, and 4 generated tests`."""
    tests, files = effect.queries - effect.swept_queries, effect.files - effect.swept_files
    parts = [f"{counted(tests, 'test')} {where(summary, files)}"] if tests else []
    generated = [counted(effect.swept_queries, "generated test")] if effect.swept_queries else []
    return ", and ".join(parts + generated)


def judgements(summary: Summary, effect: Effect) -> str:
    """As in `2 look wrong by RFC 9309 §2.2.2`."""
    counts: dict[Judgement, int] = {"wrong": effect.away, "right": effect.toward}
    said = (
        f"{looks(count, word)} by {judged_by(summary, effect[:3], word)}"
        for word, count in counts.items()
        if count
    )
    return "; ".join(said) or "not judged"


def seen_in(summary: Summary, effect: Effect, mask: Mask) -> str:
    """The first two files that it touches. A generated case's name tells nothing."""
    if effect.away and effect.toward:
        # The story may be of a change that looks right.
        case, query = summary.examples.wrong[effect[:3]]
        return f"One that looks wrong is {asked(query)} in {_named(case, mask)}."
    cases = summary.examples.cases(*effect[:3])[: min(effect.files - effect.swept_files, 2)]
    return f"Seen in {', '.join(_named(case, mask) for case in cases)}." if cases else ""


def _named(case: str, mask: Mask) -> str:
    """A backtick would start a span of code."""
    return mask.case_name(case, case).replace("`", "\\x60")
