"""A run as records: the one JSON shape, and the CSV tables."""

import base64
from collections.abc import Callable, Container, Iterator
from typing import Any, get_args

import msgspec

from robotsdiff.core.model import Kind
from robotsdiff.report.document import Sheet
from robotsdiff.results import gate
from robotsdiff.results.summary import NOT_ATTRIBUTED, Summary, Tally
from robotsdiff.stores.run_file import RunFile
from robotsdiff.stores.run_format import Witness

Fields = dict[str, Any]
RESULT_COLUMNS = ("source", "case", "family", "kind", "agent", "url", "expected", "authority")
_CAUSE_COLUMNS = (
    "cause",
    "family",
    "parser",
    "reference",
    "files",
    "opened",
    "closed",
    "faults",
    "mended",
    "values",
    "sentence",
)


def result_records(
    run: RunFile, changed_only: bool = False, kinds: Container[Kind] = get_args(Kind)
) -> Iterator[Fields]:
    """One for each query and file."""
    header, specs = run.header, run.header.specs
    for result in run.results():
        case = result.case
        records = []
        for position in result.differing(header) if changed_only else range(len(case.queries)):
            query = case.queries[position]
            if query.kind not in kinds:
                continue
            expectation = query.expectation(header.score_by)
            causes = {
                specs[header.pairs[pair][1]]: named[position]
                for pair, named in result.causes.items()
                if position in named
            }
            families = (run.footer.causes[cause].family for cause in causes.values())
            record = {
                "family": case.family or next(filter(None, families), None),
                "kind": query.kind,
                "agent": query.agent,
                "url": query.url,
                "expected": expectation and expectation.answer,
                "authority": expectation and expectation.citation(),
                "outcomes": dict(zip(specs, result.words(position), strict=True)),
                "causes": causes,
            }
            for name in ("lines", "inferred_lines", "groups", "details"):
                notes = zip(
                    specs, (getattr(answers, name) for answers in result.answers), strict=True
                )
                if told := {spec: note[position] for spec, note in notes if position in note}:
                    record[name] = told
            records.append(record)
        for case_id, source in zip(case.ids, case.sources, strict=True):
            yield from ({"source": source, "case": case_id, **record} for record in records)


def _witness_record(witness: Witness) -> Fields:
    return {
        "robots_base64": base64.b64encode(witness.body).decode(),
        "kind": witness.query.kind,
        "agent": witness.query.agent,
        "url": witness.query.url,
        "outcomes": witness.outcomes,
        "change": witness.change,
    }


def _cause_record(tally: Tally) -> Fields:
    witnesses = [_witness_record(witness) for witness in tally.witnesses]
    return {
        "cause": tally.name,
        "family": tally.cause.family,
        "parser": tally.parser,
        "reference": tally.reference,
        "files": tally.files,
        "opened": tally.count("opened"),
        "closed": tally.count("closed"),
        "faults": tally.count("fault"),
        "mended": tally.count("mended"),
        "values": tally.count("value"),
        "toward": sum(effect.toward for effect in tally.effects.values()),
        "away": sum(effect.away for effect in tally.effects.values()),
        "sentence": tally.cause.sentence,
        "rfc_section": tally.cause.section or None,
        "examples": tally.examples,
        "witness": witnesses[0] if witnesses else None,
        "witnesses": witnesses,
    }


def _cause_records(summary: Summary) -> Iterator[Fields]:
    return (_cause_record(tally) for tally in summary.tallies if tally.name != NOT_ATTRIBUTED)


def _table_records(summary: Summary, name: str) -> list[Fields]:
    from robotsdiff.results import tables

    make = {
        "families": tables.expectation_table,
        "real_families": tables.reference_table,
        "pairs": tables.pair_table,
    }
    return [
        {str(key): value for key, value in row.items()}
        for row in make[name](summary).to_dict("records")
    ]


def run_data(summary: Summary) -> Fields:
    header, footer = summary.header, summary.footer

    def records(*kinds: Kind) -> Iterator[Fields]:
        return result_records(summary.run, header.is_comparison, kinds)

    tables = ("families", "real_families", "pairs") if header.command == "run" else ()
    # The contract's `causes` are about verdicts and faults; delays and sitemaps stand apart.
    causes = list(_cause_records(summary))
    about_values = [cause["family"] in ("crawl-delay", "sitemaps") for cause in causes]
    return {
        "command": header.command,
        "parsers": list(msgspec.to_builtins(header.parsers)),
        "missing": list(msgspec.to_builtins(header.missing)),
        "queries": summary.queries,
        "split": summary.split_queries,
        "findings": gate.findings(summary),
        "results": records("access"),
        "values": records("crawl-delay", "sitemaps"),
        "causes": [cause for cause, apart in zip(causes, about_values, strict=True) if not apart],
        "value_causes": [cause for cause, apart in zip(causes, about_values, strict=True) if apart],
        **{name: _table_records(summary, name) for name in tables},
        "edits": list(msgspec.to_builtins(footer.edits)),
        "oddities": dict(summary.oddities),
        "skipped": list(msgspec.to_builtins(footer.skipped)),
        "notes": list(footer.notes),
        "hints": list(footer.hints),
        "warnings": [*gate.blind_spots(summary), *footer.warnings],
    }


def run_sheets(summary: Summary) -> dict[str, Callable[[], Sheet]]:
    def results() -> Sheet:
        records = result_records(summary.run, summary.header.is_comparison)
        rows = (
            [
                *(record[column] for column in RESULT_COLUMNS),
                *record["outcomes"].values(),
                " ".join(dict.fromkeys(record["causes"].values())),
            ]
            for record in records
        )
        return Sheet([*RESULT_COLUMNS, *summary.header.specs, "causes"], rows)

    def causes() -> Sheet:
        rows = ([record[name] for name in _CAUSE_COLUMNS] for record in _cause_records(summary))
        return Sheet(_CAUSE_COLUMNS, rows)

    def table(name: str) -> Callable[[], Sheet]:
        def sheet() -> Sheet:
            records = _table_records(summary, name)
            return Sheet(list(records[0]) if records else [], [list(r.values()) for r in records])

        return sheet

    named = {name.replace("_", "-"): table(name) for name in ("families", "real_families", "pairs")}
    return {"results": results, "causes": causes, **named}
