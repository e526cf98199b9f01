"""Blocks about the values that a file gives: delays, rates, times, sitemaps and hosts."""

from collections.abc import Iterable, Iterator
from itertools import product

from robotsdiff.robots.sweep.samples import (
    EVERYONE,
    ONE,
    RECORDS,
    TWO,
    UNNAMED,
    Sample,
    ask_paths,
    ask_values,
    file_of,
    strings,
)

_NUMBERS = (
    *("0", "1", "2", "10", "007", "-1", "+2", "1.5", "x", "", "1_0", "²", "٣"),
    *("59", "60", "61", "1000", "86401", "4294967297", "9" * 20, "9" * 400),
)
_TIMES = ("0000", "0130", "130", "0959", "2359", "2400", "1260", "01:30", "1", "30", "01300", "")
_ODD_TIMES = ("00130", "+130", "1_30", "013x", "٠١٣٠", " 130", "1 30", "000")


def _each(key: str, values: Iterable[str]) -> Iterator[Sample]:
    # The rule shows a parser that gives up on the group or the file.
    queries = ask_values(text=key) + ask_paths(["/a"])
    for value in values:
        yield Sample(file_of(EVERYONE, f"{key}: {value}", "Disallow: /a"), queries)


def delays() -> Iterator[Sample]:
    """Short strings of digits, signs and points, and numbers as other languages write them."""
    words = ("inf", "-inf", "Infinity", "nan", "1e2", "1e-2", "1e999", "0x10", "1,5", "2s", "2 3")
    fractions = ("0.001", "0.25", "1.2345", "2.999", "%32")
    yield from _each("Crawl-delay", (*strings("019.-", 3), *_NUMBERS, *words, *fractions))


def rates() -> Iterator[Sample]:
    """Requests, a slash, a period and its unit."""
    units = (*"smhdSMHDwx", "ms", "min", " s", " m")
    values = [f"{number}/{period}" for number, period in product(_NUMBERS, ("1", "7m"))]
    values += [f"3/{period}{unit}" for period, unit in product(_NUMBERS, ("", "s"))]
    values += [f"3/{period}{unit}" for period, unit in product(("", "0", "1", "20"), units)]
    for pad, place in product((" ", "\t", "\xa0", "%20"), range(4)):
        values.append("2/5"[:place] + pad + "2/5"[place:])
    yield from _each("Request-rate", values + strings("2/ ", 5, 1) + ["2:5", "2m/5", "2/5/7"])


def times() -> Iterator[Sample]:
    """Two times of day and what joins them, alone and after a rate."""
    spans = [
        span for time in (*_TIMES, *_ODD_TIMES) for span in (f"{time}-1745", f"0815-{time}", time)
    ]
    joints = (*strings("- \t", 2), " - ", "/", ",", "-1200-", " 1200 ")
    spans += [f"0815{joint}1745" for joint in joints]
    spans += ["0815-0815", "0815-1745 UTC", "0815-1745 1800-1900", "815 945"]
    yield from _each("Visit-time", spans)
    yield from _each("Request-rate", (f"2/5m {span}" for span in spans))


def repeated_values() -> Iterator[Sample]:
    """A record twice, good or bad: in one group, in two groups, and before any group."""
    agents = (ONE, TWO, UNNAMED)
    one, rule = f"User-agent: {ONE}", "Disallow: /a"
    layouts = (
        file_of(one, "{}", "{}", rule),
        file_of(one, f"User-agent: {TWO}", rule, "{}", "{}"),
        file_of(one, "{}", rule, "", one, "{}", rule),
        file_of(EVERYONE, "{}", rule, "", EVERYONE, "{}", rule),
        file_of(EVERYONE, "{}", rule, "", one, "{}", rule),
        file_of(one, "{}", rule, "", EVERYONE, "{}", rule),
        file_of("{}", EVERYONE, "{}", rule),
    )
    for key, values in RECORDS.items():
        queries = ask_values(agents, key) + ask_paths(["/a"], [ONE])
        lines = [f"{key}: {value}" for value in (*values, "0", "x", "")]
        for layout, first, second in product(layouts, lines, lines):
            if lines[0] in (first, second):
                yield Sample(layout.format(first, second), queries)


def addresses() -> Iterator[Sample]:
    """Whole and partial URLs as a sitemap and as the preferred host."""
    starts = ("https://example.com", "HTTP://Example.COM:80", "//example.com", "example.com", "")
    tails = ("", "/", "/S.xml", "/a b", "/a  b", "/%7e%2F", "/é", "/a?b=c&d#e", "/a,/b", "/*$")
    for key in ("Sitemap", "Host"):
        yield from _each(key, map("".join, product(starts, tails)))
