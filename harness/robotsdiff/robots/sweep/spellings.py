"""Blocks about the ways to write one URL."""

from collections.abc import Iterator
from itertools import permutations, product
from string import punctuation

from robotsdiff.robots.sweep.samples import (
    EVERYONE,
    Sample,
    allowing,
    ask_paths,
    ask_urls,
    disallowing,
    file_of,
    strings,
)

_CHARACTERS = (*punctuation, *" 09aXzéÉツ😀\xa0\ufffd", "e\u0301")
_UNSENDABLE = "\x00\t\n\r\x1f\x7f\udc80\udce9\udcff"


def _spellings(char: str) -> list[str]:
    """Escaped in upper case, in lower case and twice, then raw where a URL can hold that."""
    escaped = "".join(f"%{byte:02X}" for byte in char.encode("utf-8", "surrogateescape"))
    raw = [] if char in _UNSENDABLE else [char]
    return list(dict.fromkeys((escaped, escaped.lower(), escaped.replace("%", "%25"), *raw)))


def characters() -> Iterator[Sample]:
    """Each spelling of a character in a rule, against each in a URL, at each place."""
    for char in (*_CHARACTERS, *_UNSENDABLE):
        spellings = _spellings(char)
        # Other characters show a parser that drops this one, or takes it for a wildcard or a space.
        asked = (*spellings, "", "x", "%20", *(() if char.isascii() else ("é", "%EF%BF%BD")))
        for rule, path in (("/a{}b", "/a{}b"), ("/a?b={}", "/a?b={}"), ("/*a{}$", "/ba{}")):
            queries = ask_paths(path.format(spelling) for spelling in asked)
            for spelling in (*spellings, char):
                yield Sample(disallowing(rule.format(spelling)), queries)
        queries = ask_paths(f"/{spelling}a" for spelling in asked)
        for spelling in (spellings[0], char):
            yield Sample(allowing(f"/{spelling}a"), queries)
            yield Sample(disallowing(f"{spelling}a"), queries)
            yield Sample(disallowing(f"/*{spelling}a"), queries)
        # A parser may translate only the first of two.
        queries = ask_paths(f"/{one}a{two}" for one, two in product((*spellings, ""), repeat=2))
        for spelling in (spellings[0], char):
            yield Sample(disallowing(f"/{spelling}a{spelling}"), queries)


def broken_escapes() -> Iterator[Sample]:
    """Percent signs with too few digits, with letters that are none, and next to each other."""
    tails = [f"%{tail}" for tail in strings("%4aX", 2)]
    tails += [
        "%25",
        "%254",
        "%4A4",
        "%2F",
        "%2f4",
        "%2F%4a",
        "%+4",
        "%u004A",
        "%C3",
        "%C3%",
        "é%4a",
    ]
    tails += ["J", "J4", "D", "%04", "é", "éJ", "/J"]
    queries = ask_paths(f"/a{tail}" for tail in tails)
    for tail, end in product(tails, ("", "$")):
        yield Sample(disallowing(f"/a{tail}{end}"), queries)


def segments() -> Iterator[Sample]:
    """Dots, doubled slashes and letter case."""
    paths = [f"/{tail}" for tail in strings(("a", "/", ".."), 3)]
    paths += ["/A", "/.", "/./a", "/a/.", "/a/./a", "/b/../a", "/%2E/a", "/a%2Fa", "/a\\a", "//a/a"]
    queries = ask_paths(paths)
    for path in paths:
        yield Sample(disallowing(path), queries)


def special_files() -> Iterator[Sample]:
    """The names that parsers treat apart: robots.txt, and a folder's index page."""
    robots = ("robots.txt", "Robots.txt", "robots.tx", "robotsxtxt", "%72obots.txt", "favicon.ico")
    ends = ("", "x", "/", "?", "?a", ";a", "#a")
    paths = [f"/{name}" for name in robots] + [f"/robots.txt{end}" for end in ends]
    paths += [f"{start}/robots.txt" for start in ("/a", "/", "/?", "/a?b=", "/#", "/.")]
    queries = ask_paths(paths)
    for pattern in ("/", "/robots.txt", "/*.txt$", "/a"):
        yield Sample(disallowing(pattern), queries)

    pages = ("index.html", "index.htm", "index.php", "Index.html", "%69ndex.html", "xindex.html")
    for folder in ("/", "/a/", "/*/", "/index.html/"):
        here = folder.replace("*", "a")
        tails = ("", "x", "?x", "$", "$x", "%24", "index.html", "index.htm")
        queries = ask_paths((here[:-1], *(here + tail for tail in tails)))
        for page in (*pages, *(f"index.html{end}" for end in ("$", "*", "x", "?a"))):
            yield Sample(disallowing(folder + page), queries)
            for rival in ("/", folder, f"{folder}$", f"{folder}*", f"{folder}*$"):
                for rules in permutations((f"Allow: {folder}{page}", f"Disallow: {rival}")):
                    yield Sample(file_of(EVERYONE, *rules), queries)


def url_parts() -> Iterator[Sample]:
    """Schemes, hosts and ports, before paths and in place of them; in URLs and in rules."""
    hosts = (
        *("example.com:80", "example.com:443", "example.com:8080", "example.com:", "EXAMPLE.com"),
        *("example.com.", "user@example.com", "user:a@example.com", "a", "127.0.0.1", "é.example"),
    )
    schemes = ("https://", "http://", "HTTP://", "ftp://", "a+b-2.c://", "2a://", "://", "//", "")
    starts = [f"{scheme}example.com" for scheme in schemes] + [f"https://{host}" for host in hosts]
    starts += [scheme + joint for scheme, joint in product(("http", "https"), (":", ":/", "://"))]
    starts += ["http://example.com:80", "", " https://example.com"]
    tails = ("", "/", "/a", "/a?b", "?b", "?/a", "#/a", "//a", "/robots.txt", "/a ")
    urls = [start + tail for start, tail in product(starts, tails) if start + tail]
    queries = ask_urls((*urls, "a", "a/a", "*"))
    for pattern in ("/", "/$", "/a", "/a$", "/?", "/*b", "//", "*example", "a"):
        yield Sample(disallowing(pattern), queries)
    marks = (*punctuation, *"09AZz")
    marked = (scheme for mark in marks for scheme in (f"{mark}a", f"a{mark}"))
    yield Sample(disallowing("/b"), ask_urls(f"{scheme}://example.com/b" for scheme in marked))
    for start in (*starts, "https://[", "//["):
        paths = (f"/{start}a", f"/{start}/a", f"/{start.lower()}/a", f"/a?{start}/a")
        queries = ask_paths(("/", "/a", *paths))
        for pattern in (start, f"{start}/a", f"/{start}/a"):
            yield Sample(disallowing(pattern), queries)
