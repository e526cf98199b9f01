"""The blocks of `explain`."""

from collections.abc import Iterator, Sequence

from robotsdiff.core.model import FAULTS, SILENT, VERDICTS, splits
from robotsdiff.core.text import clip, counted, some_of, visible
from robotsdiff.report import wording
from robotsdiff.report.document import Block, Code, Heading, Table, Text
from robotsdiff.report.views.common_blocks import alarms, answer_cell
from robotsdiff.results.highlights import causes_at
from robotsdiff.results.summary import Summary
from robotsdiff.robots.lines import Reading
from robotsdiff.stores.run_format import Result, Witness

_LINES_SHOWN = 10


def witness_for(
    summary: Summary, result: Result, position: int, cause: str | None = None
) -> Iterator[Witness]:
    """The witnesses of the query's own causes, each in the query's own direction."""
    for pair, named in result.causes.items():
        change = dict(result.differences(summary.header, pair)).get(position)
        for witness in summary.footer.witnesses:
            is_its_own = (witness.cause, witness.pair, witness.change) == (
                named.get(position),
                pair,
                change,
            )
            if is_its_own and cause in (None, witness.cause):
                yield witness


def explain_blocks(summary: Summary, result: Result, detailed: Sequence[int]) -> Iterator[Block]:
    case, parsers = result.case, summary.header.parsers
    reading = Reading(case.body)
    facts = [counted(len(case.body), "byte"), counted(len(reading.lines), "line"), *case.oddities]
    yield Text(f"{case.id} ({', '.join(facts)}): {_finding(summary, result)}", strong=True)
    yield from alarms(summary)
    yield from (Text(f"Hint: {hint}", "warn", strong=True) for hint in summary.footer.hints)
    for position in detailed:
        yield from _query_blocks(summary, result, reading, position)
    shown = {cause for position in detailed for cause in causes_at(result, position)}
    if others := [
        name for name in dict.fromkeys(t.name for t in summary.tallies) if name not in shown
    ]:
        yield Heading(f"Also: {some_of(others, 6)}. --all shows them.")
    elif (
        all(query.own and query.kind == "access" for query in case.queries)
        and len(detailed) < len(case.queries)
        and detailed
    ):
        yield Heading(f"{len(case.queries) - len(detailed)} more queries: --all shows them.")
    yield Text("")
    if any(answers.inferred_lines for answers in result.answers):
        yield Text("* inferred by removing lines; the parser does not tell.", "dim")
    yield Text(
        ", ".join(wording.parser_label(p) + f" ({p.note})" * bool(p.note) for p in parsers), "dim"
    )
    yield from (Text(note, "dim") for note in summary.footer.notes)


def _finding(summary: Summary, result: Result) -> str:
    asked = counted(len(result.case.queries), "query", "queries")
    faults = (
        f", and {counted(total, 'answer is a fault', 'answers are faults')}"
        if (total := summary.faults().total())
        else ""
    )
    if len(summary.header.parsers) == 1:
        return f"one parser was asked {asked}{faults}."
    if summary.split_queries:
        return f"the parsers disagree on {summary.split_queries:,} of {asked}{faults}."
    return f"no disagreement among {len(summary.header.parsers)} parsers on {asked}{faults}."


def _answers_table(summary: Summary, result: Result, position: int) -> Table:
    by_answer: dict[str, dict[str, list[str]]] = {}
    for spec, answers in zip(summary.header.specs, result.answers, strict=True):
        line = answers.deciding_line(position)
        why = (
            answers.details.get(position, "")
            if line is None
            else f"line {line}"
            if line
            else "no rule"
        )
        mark = "*" * (position in answers.inferred_lines)
        by_answer.setdefault(answers[position], {}).setdefault(why, []).append(spec + mark)
    rows: list[list[Text | str]] = []
    for answer in sorted(by_answer, key=lambda word: (word in SILENT, word not in VERDICTS, word)):
        for number, (why, specs) in enumerate(by_answer[answer].items()):
            rows.append(
                [
                    answer_cell(answer) if number == 0 else "",
                    ", ".join(specs),
                    Text(clip(why, 90), "dim"),
                ]
            )
    return Table(["outcome", "parsers", "decided by"], rows, has_header=False)


def _relevant_lines(
    reading: Reading, result: Result, position: int, witnesses: list[Witness]
) -> Code:
    query, lines = result.case.queries[position], reading.lines
    deciding = {line - 1 for answers in result.answers if (line := answers.deciding_line(position))}
    deciding &= set(range(len(lines)))
    groups = [group for group in reading.groups if not deciding.isdisjoint(group.rules)]
    ranked = sorted(deciding)
    for group in groups + reading.groups_for(query.agent)[:2] * (query.kind != "sitemaps"):
        ours = [
            n for n in group.agents if lines[n].agent.lower().startswith((query.agent.lower(), "*"))
        ]
        ranked += (ours or group.agents)[:2]
    # Whatever the witness kept of this file is part of the story, such as a blank line.
    for witness in witnesses:
        cursor = min(ranked, default=0)
        for raw in witness.body.splitlines(keepends=True)[:_LINES_SHOWN]:
            after = (n for n in (*range(cursor, len(lines)), *range(cursor)) if lines[n].raw == raw)
            if (found := next(after, None)) is not None:
                ranked.append(cursor := found)
    ranked += [n for n, line in enumerate(lines) if line.key == query.kind.removesuffix("s")][:4]
    chosen = (
        range(len(lines)) if len(lines) <= 6 else sorted(list(dict.fromkeys(ranked))[:_LINES_SHOWN])
    )
    width = len(str(max(chosen, default=0) + 1))
    texts = {n: clip(visible(lines[n].raw[:400].removesuffix(b"\n")), 100) for n in chosen}
    return Code(
        [f"{'>' if n in deciding else ' '} {n + 1:>{width}} │ {text}" for n, text in texts.items()]
    )


def _query_blocks(
    summary: Summary, result: Result, reading: Reading, position: int
) -> Iterator[Block]:
    query, answers = result.case.queries[position], result.words(position)
    is_calm = not splits(answers) and FAULTS.isdisjoint(answers)
    asked = f"{clip(query.subject, 150)} as {query.agent}" if query.agent else query.subject
    yield Heading(asked + (": all agree" if is_calm and len(answers) > 1 else ""))
    yield _answers_table(summary, result, position)
    causes = causes_at(result, position)
    witnesses = {
        cause: next(witness_for(summary, result, position, cause), None) for cause in causes
    }
    lines = _relevant_lines(reading, result, position, [w for w in witnesses.values() if w])
    if lines.lines:
        yield lines
    rows: list[list[Text | str]] = []
    if (expectation := query.expectation(summary.header.score_by)) and expectation.answer:
        rows.append(["expected", f"{expectation.answer} ({expectation.citation()})"])
    for name, witness in witnesses.items():
        cause = summary.footer.causes[name]
        rows.append(["cause", Text(f"{name}: {cause.sentence}", strong=True)])
        outcomes = (
            ", ".join(f"{spec} {clip(word, 30)}" for spec, word in witness.outcomes.items())
            if witness
            else ""
        )
        rows.append(
            [
                "witness",
                Text(
                    f"{wording.witness_line(witness)}  ({outcomes})".removesuffix("  ()"),
                    literal=True,
                ),
            ]
        )
        if cause.section:
            rows.append(["RFC 9309", f"§{cause.section}: {cause.rfc_says}"])
    if rows:
        yield Table(["", ""], rows, has_header=False)
