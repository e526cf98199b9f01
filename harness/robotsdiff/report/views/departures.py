"""Which parsers of a run fetch more, and which less, in sentences."""

from collections.abc import Iterator

from robotsdiff.core.model import Change
from robotsdiff.core.text import counted, some_of
from robotsdiff.report.causes import where
from robotsdiff.report.views.opening import Finding, made_up
from robotsdiff.results.summary import Summary
from robotsdiff.results.tables import expectation_table, reference_table

_PARSERS_NAMED = 8
# Against the expected answer, and against the reference.
_SENTENCES: dict[Change, tuple[str, str]] = {
    "opened": ("Would fetch what should be blocked", "Would fetch what {} blocks"),
    "closed": ("Would block what should be allowed", "Would block what {} allows"),
}


def departures(summary: Summary) -> Iterator[Finding]:
    """The parsers that depart most come first."""
    header = summary.header
    pairs = {header.spec_of(pair): pair for pair in range(len(header.pairs))}
    tables = {"expectation": expectation_table(summary), "reference": reference_table(summary)}
    for number, (against, table) in enumerate(tables.items()):
        for change, sentences in _SENTENCES.items():
            counts = table.groupby("parser")[change].sum().sort_values(ascending=False)
            named: list[str] = []
            for spec, count in counts[counts > 0].items():
                files = summary.reach.files[pairs[str(spec)], change] if number else 0
                size = f"{count:,}" if named else counted(count, "URL")
                named.append(f"{spec} ({size}{f' {where(summary, files)}' * bool(files)})")
            if named:
                start = sentences[number].format(header.specs[header.pairs[0][0]] if number else "")
                filters = {"direction": change, "against": against}
                yield Finding(f"{start}: {some_of(named, _PARSERS_NAMED)}.", change, filters)


def survey_caveat(summary: Summary) -> str:
    """What the tests are, and what the parsers are held against."""
    header, text = summary.header, made_up(summary)
    if (summary.patterns["expected"] != "").any():
        text += " Expected answers come from the robots.txt standard (RFC 9309), from Google's"
        text += " documentation, or from you."
    if summary.real_files and header.pairs:
        reference = header.specs[header.pairs[0][0]]
        text += f" On real files {reference} is only the parser to compare with, not the truth."
    return text
