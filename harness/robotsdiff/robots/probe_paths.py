"""The paths worth asking about one rule. Every one is valid and percent-encoded."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from robotsdiff.robots.urls import NOT_IN_A_PATH, encode, without_origin

_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_LETTER = re.compile(r"%[0-9A-Fa-f]{2}|([A-Za-z])")
_LAST_CHARACTER = re.compile(r"(%[C-Fc-f][0-9A-Fa-f](%[89ABab][0-9A-Fa-f])*|%..|.)$")
_PLAIN_RUN = re.compile(rb"[A-Za-z0-9_-]++(?:/[A-Za-z0-9_-]++)*+")
_LEGAL_UNENCODED = re.compile(r"[A-Za-z0-9/:?@!$&'()*+,;=._~-]")
_VALID_PATH = re.compile(f"/{_LEGAL_UNENCODED.pattern}*".encode())
_FIRST_LETTERS = re.compile(r"(?:[^A-Za-z%]*[A-Za-z]){4}")


def rule_shape(pattern: bytes) -> bytes:
    """Rules of one shape differ only in their words."""
    return _PLAIN_RUN.sub(b"w", pattern[:200])


def _encoded(pattern: bytes) -> str:
    if _VALID_PATH.fullmatch(pattern):
        return pattern.decode()
    text = encode(NOT_IN_A_PATH, without_origin(pattern)).decode()
    return text if text.startswith("/") else f"/{text}"


def _filled(pattern: bytes) -> str:
    return _encoded(pattern).removesuffix("$").replace("*", "x")


def paths_for(pattern: bytes) -> Iterator[str]:
    """The most telling come first."""
    if not pattern:
        return
    stem = _encoded(pattern).removesuffix("$")
    path = stem.replace("*", "x")
    yield path
    head, wildcard, tail = stem.rstrip("*").rpartition("*")
    if wildcard and "?" not in stem:
        # `/*sort=` is usually written for `/x?sort=1`, and parsers treat a query differently.
        yield f"{head}x?{tail}".replace("*", "x") + ("1" if tail.endswith("=") else "")
    yield f"{path}x"
    if len(path) > 1:
        yield _LAST_CHARACTER.sub("", path) if "%" in path else path[:-1]
    if pattern.endswith(b"$") and "?" not in path:
        yield f"{path}?x=1"
    if "." in path:
        # A parser that builds regular expressions may forget to escape the dot.
        yield path.replace(".", "x")
    if "*" in stem:
        yield stem.replace("*", "x/y")
        yield stem.replace("*", "")
    yield _in_other_case(path)


def _in_other_case(path: str) -> str:
    """With its first four letters swapped. An escape counts as one, and stays as it is."""
    if start := _FIRST_LETTERS.match(path):
        return start[0].swapcase() + path[start.end() :]
    return _LETTER.sub(lambda match: match[0].swapcase() if match[1] else match[0], path, count=4)


def spelling_variants(patterns: Sequence[bytes], with_letter: bool) -> Iterator[str]:
    """The rules' paths under other percent-encodings, and pushed away from the start."""
    paths = [path for pattern in patterns[:20] if len(path := _filled(pattern)) > 1]
    for path in paths:
        if "%" in path:
            yield _ESCAPE.sub(lambda escape: escape[0].swapcase(), path)
            yield _ESCAPE.sub(_decoded_if_legal, path)
        if "~" in path:
            yield path.replace("~", "%7E")
        before, equals, value = path.partition("=")
        if "?" in before and re.search("[/:,]", value):
            yield before + equals + re.sub("[/:,]", lambda char: f"%{ord(char[0]):02X}", value)
    if paths and with_letter:
        yield f"/x{paths[0]}"
        if letter := next((match for match in _LETTER.finditer(paths[0]) if match[1]), None):
            yield f"{paths[0][: letter.start()]}%{ord(letter[0]):02X}{paths[0][letter.end() :]}"


def _decoded_if_legal(escape: re.Match[str]) -> str:
    char = unquote(escape[0])
    return char if _LEGAL_UNENCODED.fullmatch(char) else escape[0]


def overlap_path(wild: bytes, other: bytes) -> str | None:
    """A path under `other` that the wildcard rule matches too, if one is easy to make."""
    head, _, tail = _encoded(wild).removesuffix("$").partition("*")
    under = _filled(other)
    if other.endswith(b"$") or not under.startswith(head):
        return None
    return f"{under}x{tail.replace('*', 'x')}"
