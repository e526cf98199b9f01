"""What a comparison changed, in sentences. The dangerous direction comes first."""

from collections.abc import Iterator

from robotsdiff.core.model import CHANGES, Change
from robotsdiff.core.text import counted
from robotsdiff.report.causes import right_and_wrong
from robotsdiff.report.views.opening import Finding, made_up
from robotsdiff.report.wording import CHANGE_WORDS
from robotsdiff.results.counts import REAL_FILES
from robotsdiff.results.labels import short_sides
from robotsdiff.results.sites import ANY_PAIR
from robotsdiff.results.summary import Summary
from robotsdiff.sources.walk import SWEEP

# The sentence, and what it counts.
_SENTENCES: dict[Change, tuple[str, str]] = {
    "opened": ("The crawler may now fetch {}", "test URL"),
    "closed": ("The crawler is now blocked from {}", "test URL"),
    "fault": ("The parser now fails on {}", "test"),
    "mended": ("The parser no longer fails on {}", "test"),
    "value": ("A value such as the crawl delay changed in {}", "test"),
}
_MEANINGS = {
    "rfc9309": "the robots.txt standard (RFC 9309)",
    "google": "Google's documentation",
    "policy": "your own expected answers",
}


def change_findings(summary: Summary) -> Iterator[Finding]:
    """The user's URLs, then the made-up ones, then the generated ones."""
    rows = summary.effects
    if own := int(rows["own"].sum()):
        judged = _judged(own, int(rows["own_toward"].sum()), int(rows["own_away"].sum()))
        text = f"{counted(own, 'answer')} changed for your own URLs{judged}."
        yield Finding(text, "", {"own": "1"})
    for change, (sentence, noun) in _SENTENCES.items():
        part = rows[(rows["change"] == change) & ~rows["is_swept"].astype(bool)]
        tests = part["queries"] - part["own"]
        if count := int(tests.sum()):
            on_files = int(tests[part["case_family"] == REAL_FILES].sum())
            place = _place(summary, summary.reach.files[ANY_PAIR, change], on_files, count)
            right, wrong = (int((part[n] - part[f"own_{n}"]).sum()) for n in ("toward", "away"))
            text = sentence.format(counted(count, noun)) + place + _judged(count, right, wrong)
            yield Finding(f"{text}.", change, {"direction": change})
    swept = rows.groupby("change")["swept_queries"].sum()
    if counts := [f"{swept[c]:,} {CHANGE_WORDS[c]}" for c in CHANGES if swept.get(c)]:
        generated = counted(summary.swept_queries, "generated test")
        text = f"Of {generated} of odd input, which are not judged: {', '.join(counts)}."
        yield Finding(text, "", {"q": f"{SWEEP}/"})


def release_finding(summary: Summary, pair: int) -> Finding:
    """All that one release of a history changed, in one line."""
    sums = summary.effects[summary.effects["pair"] == pair].sum(numeric_only=True)
    total, own, right, wrong = (int(sums[name]) for name in ("queries", "own", "toward", "away"))
    counts = (f"{n:,} {CHANGE_WORDS[c]}" for c in CHANGES if (n := summary.changed(c, pair)))
    text = (
        f"{short_sides(summary.header, pair)[1]} changed {counted(total, 'test')}"
        f"{f', {own:,} of them yours' * bool(own)}: {', '.join(counts)}"
        f"{_judged(total, right, wrong)}."
    )
    return Finding(text, "", {"parser": summary.header.spec_of(pair)})


def _place(summary: Summary, files: int, on_files: int, tests: int) -> str:
    if not on_files:
        return ""
    place = f"on {counted(files, 'site')}" if summary.reach.are_sites else ""
    place = place or f"in {counted(files, 'file')}"
    return f" {place}" if on_files == tests else f", {on_files:,} of them {place}"


def _judged(count: int, right: int, wrong: int) -> str:
    return f"; {said}" if (said := right_and_wrong(count, right, wrong)) else ""


def unchanged_directions(summary: Summary) -> Iterator[Finding]:
    """Both directions are always given."""
    if not summary.changed("opened"):
        yield Finding("No URL that was blocked may now be fetched.")
    if not summary.changed("closed"):
        yield Finding("No URL is newly blocked.")


def change_caveat(summary: Summary) -> str:
    """What the tests are, and what right and wrong mean here."""
    used = {ground.by.authority for grounds in summary.grounds.values() for ground in grounds}
    by = " or ".join(meaning for name, meaning in _MEANINGS.items() if name in used)
    if by:
        return f"{made_up(summary)} Right and wrong are said only where {by} settles the point."
    return made_up(summary) + " No change was judged right or wrong." * (not summary.effects.empty)
