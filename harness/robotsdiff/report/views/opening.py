"""The first screen, which every format shows: what was found, and what to do about it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from robotsdiff.report.document import Block, Item, Text, Tone
from robotsdiff.results.summary import Summary


class Finding(NamedTuple):
    """One sentence."""

    text: str
    # The direction that it is about, if any.
    change: str = ""
    # The page's filters that show its rows.
    filters: Mapping[str, str] = {}


class Standing(NamedTuple):
    """Whether a comparison passes."""

    word: str
    text: str
    tone: Tone


class Step(NamedTuple):
    """What to do, and in which event."""

    when: str
    text: str
    command: str = ""


class Opening(NamedTuple):
    headline: Finding
    findings: list[Finding]
    # What the tests are, and are not.
    caveat: str
    standing: Standing | None = None
    steps: tuple[Step, ...] = ()

    def finding_blocks(self, tone: Tone) -> Iterator[Block]:
        yield Text(self.headline.text, tone, strong=True)
        yield from (Text(finding.text) for finding in self.findings)
        yield Text(self.caveat, "dim")

    def advice_blocks(self) -> Iterator[Block]:
        if self.standing:
            yield Text(f"{self.standing.word}. {self.standing.text}", self.standing.tone, True)
        for when, text, command in self.steps:
            yield Item(Text(f"{when}: {text}", has_code=True), command=command)

    def advice_lines(self) -> Iterator[str]:
        """For a format that has only lines of text."""
        return (f"{when}: {text} {command}".strip() for when, text, command in self.steps)


def made_up(summary: Summary) -> str:
    """That the counts are not the user's traffic."""
    tests = summary.queries - summary.swept_queries - summary.own_queries
    if not (tests or summary.swept_queries):
        return "Only your own URLs were tested."
    how = "from each robots.txt's own rules" if summary.real_files else "to try the parser out"
    return f"Test URLs are made up {how}: they are not your traffic."
