"""The report of `fuzz`."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from robotsdiff.core.text import counted
from robotsdiff.report import wording
from robotsdiff.report.document import Block, Heading, Report, Sheet, Table, Text
from robotsdiff.stores.run_format import Header, Result, Way

_COLUMNS = ("case", "cause", "parser", "change", "robots_base64", "kind", "agent", "url")


def fuzz_report(
    header: Header, finds: Sequence[tuple[Result, set[Way]]], seed: int, bodies: int
) -> Report:
    def records() -> Iterator[dict[str, Any]]:
        for result, ways in finds:
            case, query = result.case, result.case.queries[0]
            for cause, pair, change in sorted(ways):
                body = base64.b64encode(case.body).decode()
                values = (
                    case.id,
                    cause,
                    header.specs[header.pairs[pair][1]],
                    change,
                    body,
                    query.kind,
                    query.agent,
                    query.url,
                )
                outcomes = dict(zip(header.specs, result.words(0), strict=True))
                yield dict(zip(_COLUMNS, values, strict=True)) | {"outcomes": outcomes}

    def blocks() -> Iterator[Block]:
        new = sum(len(ways) for _, ways in finds)
        found = (
            f"{counted(new, 'way')} of splitting the parsers"
            if new
            else "no way of splitting the parsers"
        )
        yield Text(
            f"{counted(bodies, 'body', 'bodies')} showed {found} that the corpus lacks.",
            strong=True,
        )
        yield Text(f"--seed {seed} --bodies {bodies} tries the same ones again.", "dim")
        rows: list[list[Text | str]] = [
            [
                ", ".join(sorted({cause for cause, _, _ in ways})),
                ", ".join(
                    f"{header.specs[header.pairs[pair][1]]} {change}"
                    for _, pair, change in sorted(ways)
                ),
                Text(wording.case_line(result.case.body, result.case.queries[0]), literal=True),
            ]
            for result, ways in sorted(finds, key=lambda find: min(find[1]))
        ]
        if rows:
            yield Heading(f"Against {header.specs[header.pairs[0][0]]}")
            yield Table(["cause", "new for", "witness"], rows)

    def data() -> dict[str, Any]:
        described = {"parsers": header.parsers, "missing": header.missing}
        return {
            **msgspec.to_builtins(described),
            "seed": seed,
            "bodies": bodies,
            "finds": records(),
        }

    return Report(
        blocks,
        data,
        {"finds": lambda: Sheet(_COLUMNS, ([r[c] for c in _COLUMNS] for r in records()))},
    )
