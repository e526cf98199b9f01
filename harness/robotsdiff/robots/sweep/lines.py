"""Blocks about how one line is read."""

from collections.abc import Iterator
from itertools import product

from robotsdiff.robots.sweep.samples import (
    ONE,
    RECORDS,
    TWO,
    Queries,
    Sample,
    ask_paths,
    ask_values,
    file_of,
)

_VALUE_OF = {"User-agent": TWO, "Allow": "/a/b", "Disallow": "/b"} | {
    key: values[0] for key, values in RECORDS.items()
}
_OTHER_KEYS = (
    *("", "x", "Noindex", "Clean-param", "Comment", "Robot-version", "Cache-delay"),
    *("Disallaw", "Dissalow", "Diasllow", "Dis-allow", "Dis allow", "Site-map", "Site map"),
)
_SEPARATORS = (":", " ", "\t", "  ", " : ", " :", ":\t", "\t:  ", "::", ": :", "=", "; ", "")
_ENDINGS = ("", " ", "#", "#x", " # x: y #z", " x", "\t/c  d", ":", ":x", ": x", ";", ",/c")
_STRAY = (
    *"\x00\x01\x08\t\x0b\x0c\r\x1c\x1f \x7f\x85\xa0\u200b\u2028\u3000\ufeff\ufffd",
    *("\udca0", "\udcff", "\udcef\udcbb", "%20", "%0A", "#", '"', "\\"),
)


def _around(line: str) -> str:
    """A file in which the line shows, whichever record a parser takes it for."""
    return file_of(f"User-agent: {ONE}", line, "Disallow: /a")


def _questions(key: str, *more_paths: str) -> Queries:
    paths = ask_paths(("/a", "/a/b", "/b", *more_paths), [ONE])
    return paths + ask_paths(["/a"], [TWO]) + ask_values([ONE], key)


def _spellings(key: str) -> Iterator[str]:
    yield from (key, key.lower(), key.upper(), key.title(), f"{key}s", f"x{key}", f"x {key}")
    yield from (key.replace("-", joint) for joint in ("", " ", "_", "  ", "\t", " - "))
    yield from key.split("-")
    # Letters that only some ways of ignoring case take for ASCII.
    yield from (key.lower().replace(*pair) for pair in ("sſ", "iı", "iİ"))
    for place in range(len(key)):
        yield key[:place] + key[place + 1 :]
        yield key[: place + 1] + key[place:]


def keys() -> Iterator[Sample]:
    """Each key, with each slip of one letter, with and without its colon."""
    for key, value in _VALUE_OF.items():
        queries = _questions(key)
        for spelling, separator in product(_spellings(key), (": ", " ")):
            yield Sample(_around(spelling + separator + value), queries)
    queries = _questions("") + ask_values([ONE])
    for key, separator, value in product(_OTHER_KEYS, (": ", " "), ("/b", "/a/b", "3")):
        yield Sample(_around(key + separator + value), queries)


def separators() -> Iterator[Sample]:
    """What stands between key and value, and what follows the value."""
    for key, value in _VALUE_OF.items():
        queries = _questions(key, "/b:x", "/b%20x", "/b%20/c%20d", "/c")
        for spelling in (key, key.replace("-", " ")):
            shapes = [*product(_SEPARATORS, ("", ":x")), *product((": ", " "), _ENDINGS)]
            for separator, ending in shapes:
                yield Sample(_around(spelling + separator + value + ending), queries)
        for start in ("#", " #", "# x ", "x: ", "x:", ": ", "<p>", "Disallow: /c ", f"{key}: "):
            yield Sample(_around(f"{start}{key}: {value}"), queries)
    # A line that means nothing may still end a run of User-agent lines.
    queries = ask_paths(["/a"], [ONE, TWO])
    for key, separator, value in product(
        (*_VALUE_OF, "User agent", "x", ""), (":", ": ", " ", " :", ""), ("", "x", "x:y", "x: y")
    ):
        yield Sample(_around(f"{key}{separator}{value}\nUser-agent: {TWO}"), queries)


def line_ends() -> Iterator[Sample]:
    """Each line end after each line, and files that stop without one."""
    queries = ask_paths(("/a", "/b", "/c"), [ONE, TWO])
    ends = ("\n", "\r", "\r\n", "\n\r", "\r\r\n")
    for first, second, last in product(ends, ends, ("", "\n", "\r", "\r\n")):
        for comment in ("", " #"):
            text = f"User-agent: {ONE}{comment}{first}Disallow: /a{comment}{second}Disallow: /b"
            yield Sample(text + last, queries)


def stray_characters() -> Iterator[Sample]:
    """Controls, odd spaces, marks and bad bytes at each joint of a line."""
    for key in ("User-agent", "Disallow", "Crawl-delay", "Sitemap"):
        value, queries = _VALUE_OF[key], _questions(key, "/bx")
        pieces = (key, ":", value[:1], value[1:], "")
        for stray, joint in product(_STRAY, range(len(pieces))):
            line = "".join((*pieces[:joint], stray, *pieces[joint:]))
            yield Sample(_around(line), queries)
    queries = _questions("")
    for stray in _STRAY:
        yield Sample(stray + _around("Disallow: /b"), queries)
        yield Sample(2 * stray + _around("Disallow: /b"), queries)
        for line in (stray, f"{stray}# x", f"# x{stray}Disallow: /b", f"Disallow: /b{stray}# x"):
            yield Sample(_around(line), queries)
        for value in (f"/{stray}b{stray}", f"/b {stray}", f"{stray} /b"):
            yield Sample(_around(f"Disallow: {value}"), queries)
