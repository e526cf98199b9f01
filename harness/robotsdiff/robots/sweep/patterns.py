"""Blocks about which paths a rule matches, and which of several rules wins."""

from collections.abc import Iterator
from itertools import permutations, product

from robotsdiff.robots.sweep.samples import (
    EVERYONE,
    Sample,
    allowing,
    ask_paths,
    disallowing,
    file_of,
    strings,
)


def _rules(patterns: list[str], paths: list[str], short: int = 3) -> Iterator[Sample]:
    """Each pattern as a Disallow; the short ones also as an Allow, and without their slash."""
    queries = ask_paths(f"/{path}" for path in paths)
    for pattern in patterns:
        yield Sample(disallowing(f"/{pattern}"), queries)
        if len(pattern) <= short:
            yield Sample(allowing(f"/{pattern}"), queries)
        if len(pattern) < short:
            yield Sample(disallowing(pattern), queries)
            yield Sample(allowing(pattern), queries)


def _many_wildcards() -> list[str]:
    parts = ("a", "b", "ab")
    rows = [*product(("", "a"), parts, parts), *product([""], parts, parts, parts)]
    return ["*".join(row) for row in rows]


def wildcards() -> Iterator[Sample]:
    """Short patterns of letters and `*`, against every short path."""
    paths = [*strings("ab", 4), "ababab", "A", "a/b", "a?b", "a%0Ab", "*", "a*", "%2A", "a%2Ab"]
    yield from _rules(strings("ab*", 4) + _many_wildcards(), paths)


def anchors() -> Iterator[Sample]:
    """The same with `$`, at the end and elsewhere."""
    patterns = [pattern for pattern in strings("ab*$", 4) if "$" in pattern]
    # Those that start with b mirror those that start with a.
    patterns = [pattern for pattern in patterns if "b" not in pattern.partition("a")[0]]
    paths = [*strings("ab", 3), *strings("a$", 3), "abab", "a$b", "a%24", "a/", "a?", "a%0A", "a#b"]
    yield from _rules(patterns + [f"{pattern}$" for pattern in _many_wildcards()], paths)


def delimiters() -> Iterator[Sample]:
    """The marks that split a URL, in rules and in URLs."""
    patterns, paths = strings("a/?;=&*$", 2), strings("a/?;=&#", 2)
    for start in ("", "a"):
        yield from _rules([start + tail for tail in patterns], [start + tail for tail in paths], 2)
    fields = ("a=b", "b=", "a")
    queries = ["?" + "&".join(row) for size in (1, 2) for row in permutations(fields, size)]
    yield from _rules(queries + [f"*{field}" for field in fields], queries)


def precedence() -> Iterator[Sample]:
    """An Allow against a Disallow of nearly the same length, in both orders."""
    plain = ("/", "*", "/*", "/$", "/a", "/a*", "/*b", "/a$", "/ab", "/**", "/a*b", "/ab$", "/*b$")
    sets = (
        ((*plain, "/abc", "/a**", "/%61"), ("/", "/a", "/ab", "/abc", "/acb", "/b")),
        (("/é", "/%C3%A9", "/*a", "/*aa", "/*aaaaa", "/*aaaaaa"), ("/%C3%A9aaaaaa", "/éaaaaaa")),
        *(
            ((f"/{mark}", f"/%{ord(mark):02X}", "/*", "/*a", "/*aa", "/*aaa"), (f"/{mark}aaa",))
            for mark in "=?$~"
        ),
    )
    for patterns, paths in sets:
        queries = ask_paths(paths)
        for allowed, disallowed in product(patterns, repeat=2):
            for rules in permutations((f"Allow: {allowed}", f"Disallow: {disallowed}")):
                yield Sample(file_of(EVERYONE, *rules), queries)


def rule_order() -> Iterator[Sample]:
    """Every order of three rules, plain and wild, that overlap."""
    rules = [
        f"{key}: {path}" for key, path in product(("Allow", "Disallow"), ("/a", "/ab", "/*bc"))
    ]
    queries = ask_paths(("/a", "/ab", "/abc", "/bc", "/c"))
    for chosen in product(rules, repeat=3):
        yield Sample(file_of(EVERYONE, *chosen), queries)


def empty_rules() -> Iterator[Sample]:
    """Rules without a path, among others, and files without a rule."""
    rules = ("Allow:", "Disallow:", "Allow: /a", "Disallow: /", "Disallow: /a")
    queries = ask_paths(("", "/", "/a", "/b"))
    for size in range(4):
        for chosen in product(rules, repeat=size):
            yield Sample(file_of(EVERYONE, *chosen), queries)
    for text in strings(("\n", " ", "#", ":"), 2):
        yield Sample(text, queries)
