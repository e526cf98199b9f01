"""The answer about the user's own URLs, which comes before everything else."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from robotsdiff.core.text import counted
from robotsdiff.report.document import Block, Cell, Table, Text, literal
from robotsdiff.results.sites import ANY_PAIR, NUMBERS
from robotsdiff.results.summary import Summary
from robotsdiff.results.tables import typed_rows

_SITES_SHOWN = 10
_PAIRS_SHOWN = 6


class SiteRow(NamedTuple):
    origin: str
    urls: int
    opened: int
    closed: int
    unanswered: int


class SiteAnswer(NamedTuple):
    """What one pair of parsers does to the user's URLs."""

    sentence: str
    # Only the sites with something to say.
    sites: list[SiteRow]


def site_answers(summary: Summary, label: Callable[[int], str]) -> list[SiteAnswer]:
    """One for each pair that changes a URL or leaves one unanswered; else one for all."""
    table, pairs = summary.sites, range(len(summary.header.pairs))
    if table.empty or not pairs:
        return []
    notable = set(table["pair"][table[NUMBERS].any(axis=1)])
    found = []
    for pair in [pair for pair in pairs if pair in notable] or [ANY_PAIR]:
        sites = typed_rows(table[table["pair"] == pair], SiteRow)
        sentence = _sentence(sites)
        if pair != ANY_PAIR and (len(pairs) > 1 or not summary.header.is_comparison):
            sentence = f"{label(pair)}: {sentence}"
        found.append(SiteAnswer(sentence, [site for site in sites if any(site[2:])]))
    return found


def _sentence(sites: list[SiteRow]) -> str:
    urls, opened, closed, unanswered = map(sum, zip(*(site[1:] for site in sites), strict=True))
    yours, all_sites = f"of your {counted(urls, 'URL')}", counted(len(sites), "site")
    blocked = f"{'is' if closed == 1 else 'are'} now blocked"
    changed = f"on {sum(bool(site.opened or site.closed) for site in sites):,} of {all_sites}"
    if opened:
        text = f"{opened:,} {yours} may now be fetched" + f" and {closed:,} {blocked}" * bool(
            closed
        )
    elif closed:
        text = f"{closed:,} {yours} {blocked}"
    else:
        text, changed = (
            f"None {yours} is known to change" if unanswered else f"None {yours} changed",
            f"on {all_sites}",
        )
    return f"{text}, {changed}." + f" {unanswered:,} could not be compared." * bool(unanswered)


def site_blocks(answers: list[SiteAnswer], show_all: bool) -> Iterator[Block]:
    for sentence, sites in answers:
        yield Text(sentence, "warn" if sites else "plain", strong=True)
        shown = sites if show_all else sites[: _SITES_SHOWN // min(len(answers), _PAIRS_SHOWN)]
        columns = ["site", "URLs", "may now be fetched", "now blocked", "not compared"]
        width = len(columns) - (not any(site.unanswered for site in sites))
        rows: list[list[Cell]] = [[literal(site.origin), *site[1:width]] for site in shown]
        if rows:
            yield Table(columns[:width], rows, range(1, width))
        if more := len(sites) - len(shown):
            yield Text(f"  And {counted(more, 'more site')}: --all shows them.", "dim")
    if answers:
        yield Text("")
