"""The line in which a passing gate says what it watched, and what it could not."""

from robotsdiff.core.model import SILENT, ParserInfo
from robotsdiff.core.served import RETRIEVAL
from robotsdiff.core.text import some_of
from robotsdiff.results.summary import Summary

# Among a Scrapy project's settings.
NAMES_OBEYED = "measured: User-agent lines obeyed"


def watched_line(summary: Summary) -> str:
    """Parsers that fared alike share a clause."""
    header, answers = summary.header, summary.answers
    is_served = summary.patterns["family"] == RETRIEVAL
    watched: dict[str, None] = {}
    unasked: dict[str, None] = {}
    unable: dict[str, None] = {}
    for old, new in header.pairs:
        compared = summary.count(
            is_served & ~answers[old].isin(SILENT) & ~answers[new].isin(SILENT)
        )
        parser = header.parsers[new]
        (watched if compared else unasked if parser.fetches else unable)[parser.name] = None
    line = "Watched: how robots.txt is read"
    if watched:
        line += f", and fetching by {', '.join(watched)} from a test site"
    if unable:
        verb = "does" if len(unable) == 1 else "do"
        line += f". {', '.join(unable)} {verb} not fetch it: "
        line += "HTTP errors and redirects are up to your code"
    if unasked:
        line += f". Not watched: fetching by {', '.join(unasked)}, as no test of it was compared"
    if not (unable or unasked):
        line += ". Not watched: HTTPS, slow sites, and how long a copy is kept"
    projects = (header.parsers[new] for _, new in header.pairs)
    clauses = [_of_project(parser) for parser in projects if "ROBOTSTXT_OBEY" in parser.settings]
    return ". ".join([line, *clauses]) + "."


def _of_project(parser: ParserInfo) -> str:
    """For a Scrapy project."""
    clause = f"The settings of {parser.name} were watched, but not what a spider does as it runs"
    spiders = {name.partition(" of the spider ")[2] for name in parser.settings} - {""}
    if spiders:
        clause += f", nor answers under the settings of {some_of(sorted(spiders))}"
    if parser.settings.get(NAMES_OBEYED) == "none":
        clause += ". It obeys no robots.txt, so no change of parser can show"
    return clause
