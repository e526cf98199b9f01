"""Why parsers agree on an answer that the file's author may not expect.

Our own reading of the file suggests a reason, with the trials that would bear it out. It is given
only for the parsers that answer every one of those trials as it predicts.
"""

from collections.abc import Iterable
from typing import NamedTuple

from robotsdiff.attribution.agreement.groups import group_guesses
from robotsdiff.attribution.agreement.guess import Guess, Subject
from robotsdiff.attribution.agreement.rules import rule_guesses
from robotsdiff.attribution.experiments import Experiment, Pair, Trial, conduct, together
from robotsdiff.core.model import SILENT, VERDICTS, Query
from robotsdiff.robots.lines import Reading
from robotsdiff.running.runner import Runner
from robotsdiff.stores.run_format import Result


class Reason(NamedTuple):
    """One confirmed reason for the answer to one query."""

    position: int
    name: str
    sentence: str
    # Counted from 1.
    lines: tuple[int, ...]
    parsers: tuple[str, ...]


def reasons_for_agreement(runner: Runner, result: Result, positions: Iterable[int]) -> list[Reason]:
    """For those of these queries on which all parsers give one verdict."""
    if result.case.served:
        return []
    reading = Reading(result.case.body)
    specs = [parser.spec for parser in runner.parsers]
    searches = [_reasons(result, reading, specs, position) for position in positions]
    return [reason for found in conduct(runner, searches) for reason in found]


def _reasons(
    result: Result, reading: Reading, specs: list[str], position: int
) -> Experiment[list[Reason]]:
    query, words = result.case.queries[position], set(result.words(position)) - SILENT
    if len(words) != 1 or not words <= VERDICTS or query.file_origin:
        return []
    deciding = {
        spec: (answers.deciding_line(position) or 0) - 1
        for spec, answers in zip(specs, result.answers, strict=True)
        if answers[position] in VERDICTS
    }
    subject = Subject(reading, Query(query.agent, query.url), words.pop(), set(deciding.values()))
    tried = [
        (guess, spec)
        for guess in (*group_guesses(subject), *rule_guesses(subject))
        for spec, line in deciding.items()
        if guess.decided_by in (None, line)
    ]
    held = yield from together([_holds(*each, result.case.timeout) for each in tried])
    confirmed: dict[Guess, list[str]] = {}
    for (guess, spec), holds in zip(tried, held, strict=True):
        if holds:
            confirmed.setdefault(guess, []).append(spec)
    # Of several lines that bear one reason out, the one that does so for most parsers.
    best: dict[str, Guess] = {}
    for guess, parsers in confirmed.items():
        if len(parsers) > len(confirmed[best.setdefault(guess.name, guess)]):
            best[guess.name] = guess
    return [
        Reason(position, g.name, g.sentence, tuple(n + 1 for n in g.lines), tuple(confirmed[g]))
        for g in best.values()
    ]


def _holds(guess: Guess, spec: str, timeout: float | None) -> Experiment[bool]:
    alone = Pair(spec, spec, timeout)
    splits = yield [Trial(alone, body, [query]) for body, query, _ in guess.predictions]
    return [split[0][0] for split in splits] == [verdict for _, _, verdict in guess.predictions]
