"""Blocks about which lines form a group, and which group a crawler gets."""

from collections.abc import Iterator
from functools import cache
from itertools import permutations, product
from string import punctuation

from robotsdiff.robots.sweep.samples import (
    EVERYONE,
    ONE,
    RECORDS,
    TWO,
    UNNAMED,
    Queries,
    Sample,
    ask_paths,
    ask_values,
    file_of,
    strings,
)

_AGENTS = (ONE, TWO, UNNAMED)
_FOR_ONE, _FOR_TWO = f"User-agent: {ONE}", f"User-agent: {TWO}"
_HEADERS = (
    *("Mozilla/5.0 (compatible; bot/2.1; +https://example.com/x)", "x/2 bot/2", "Bot/2 (x)"),
    *(" bot", "bot ", "\tbot\t", "xbot bot", "xbot xbot bot", "xbot-bot", "bbot", "bo", "ot"),
    *("BOT", "b", "other", ""),
)


def structure() -> Iterator[Sample]:
    """Every order of three agents, rules and blank lines. Each rule has a path of its own."""
    line_for = {"*": EVERYONE, "1": _FOR_ONE, "2": _FOR_TWO, "_": ""}
    queries = [ask_paths([f"/{n}" for n in range(count)], _AGENTS) for count in range(6)]
    for shape in strings("*12r_", 5, 1):
        swaps_the_names = "2" in shape.partition("1")[0]
        # What follows the last rule shows in the shorter files.
        if "r" in shape and not swaps_the_names and (len(shape) < 5 or shape.endswith("r")):
            rules = (f"Disallow: /{n}" for n in range(len(shape)))
            lines = [next(rules) if letter == "r" else line_for[letter] for letter in shape]
            yield Sample(file_of(*lines), queries[shape.count("r")])
            if len(shape) < 5:
                # A parser may finish the last group in other code if no line end follows.
                yield Sample("\n".join(lines), queries[shape.count("r")])


def neighbours() -> Iterator[Sample]:
    """Every pair of kinds of line, at each place in a group and before each thing that follows."""
    kinds = (
        *("", "# x", "x", "x: y", "User-agent:", _FOR_TWO, EVERYONE, "Disallow:", "Allow: /a/b"),
        *(f"{key}: {values[0]}" for key, values in RECORDS.items()),
    )
    rarer = (" ", "Allow:", "User-agent", "Disallow", "Disallow: /b", "User-agent: **")
    unusable = [f"{key}:{value}" for key, value in product(RECORDS, ("", " x"))]
    middles = [(line,) for line in (*kinds, *rarer, *unusable)] + [*product(kinds, repeat=2)]
    # Some parsers raise on these, which shows whether they read a line that no group holds.
    raising = ("Disallow: //[", "Allow: //[", "Crawl-delay: ²", "Request-rate: ²/²")
    middles += [(*gap, line) for gap, line in product(((), ("",)), raising)]
    starts = ((), (_FOR_ONE,), (_FOR_ONE, "Disallow: /b"))
    ends = ((), ("Disallow: /a",), (_FOR_TWO, "Disallow: /a"))
    for middle, start, end in product(middles, starts, ends):
        if len(middle) == 1 or end:
            text = file_of(*start, *middle, *end)
            yield Sample(text, _questions_about(frozenset((*start, *middle, *end))))


@cache
def _questions_about(lines: frozenset[str]) -> Queries:
    paths = [path for path in ("/a", "/a/b", "/b") if any(line.endswith(path) for line in lines)]
    return ask_paths(paths or ["/a"], _AGENTS) + ask_values(_AGENTS, "\n".join(lines))


def merging() -> Iterator[Sample]:
    """Up to three groups, each for one agent or two, whose rules overlap."""
    heads = ((EVERYONE,), (_FOR_ONE,), (_FOR_TWO,), (_FOR_ONE, _FOR_TWO), (EVERYONE, _FOR_ONE))
    rules = ("Disallow: /a", "Allow: /a/b\nDisallow: /b", "Disallow: /a/b/c")
    queries = ask_paths(("/a", "/a/b", "/a/b/c", "/b"), _AGENTS) + ask_values(
        _AGENTS, "crawl-delay"
    )
    for size in (2, 3):
        for chosen in product(heads, repeat=size):
            groups = [
                file_of(*head, rules[place], f"Crawl-delay: {place + 1}")
                for place, head in enumerate(chosen)
            ]
            yield Sample("\n".join(groups), queries)
            yield Sample("".join(groups).rstrip(), queries)


def rival_agents() -> Iterator[Sample]:
    """Two groups whose names both fit a crawler, in both orders."""
    names = ("*", "b", "x", "bo", "bot", "BOT", "bot-x", "bot x", "bot/2", "bot*", "*bot", "* x")
    queries = ask_paths(("/a", "/b"), ("b", "bot", "bot-x", "bot x", "x bot", "bot/2", "*", "z"))
    for first, second in permutations(names, 2):
        lines = (f"User-agent: {first}", "Disallow: /a", f"User-agent: {second}", "Disallow: /b")
        yield Sample(file_of(*lines), queries)


def agents() -> Iterator[Sample]:
    """Short names in the file, against the same names and whole headers as the crawler."""
    names = strings(("bot", "x", "-", "/", "2", "_", ".", "*", " "), 2, 1)
    queries = ask_paths(["/a"], list(dict.fromkeys((*names, *_HEADERS))))
    for name in (*names, *_HEADERS, "x, bot", "bot, x", "b*t", "b%6Ft"):
        yield Sample(file_of(f"User-agent: {name}", "Disallow: /a"), queries)
    pieces = ("bot", "*", " ", "\t")
    queries = ask_paths(["/a"], strings(pieces, 2, 1))
    for name in strings(pieces, 3, 3):
        yield Sample(file_of(f"User-agent: {name}", "Disallow: /a"), queries)


def agent_characters() -> Iterator[Sample]:
    """Each character before, inside and after a name, in the file and in the crawler's own."""
    for char in (*punctuation, *" \t09azAZXéÉßİ"):
        names = ("bot", f"bot{char}", f"{char}bot", f"bot{char}x", f"x{char}bot")
        folded = ("boté", "botss", "boti") if not char.isascii() else ()
        crawlers = (*names, *folded, "x", f"x{char * 3}", f"x{char}bot bot")
        queries = ask_paths(["/a"], list(dict.fromkeys(crawlers)))
        for name in (*names[:4], char, char * 2, f"{char}bot*", *folded):
            yield Sample(file_of(f"User-agent: {name}", "Disallow: /a"), queries)
