"""Which rules bear on a URL. This only steers experiments; the parsers give every answer."""

import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from robotsdiff.robots.lines import Line
from robotsdiff.robots.urls import without_origin

_SLASHES = re.compile(rb"//+")
# Bytes are searched for a number several times as fast as for other bytes.
_STAR, _PERCENT = b"*%"


def match_end(pattern: bytes, path: bytes) -> int | None:
    """Where the pattern's match ends in the path, comparing bytes as they are."""
    is_anchored = pattern.endswith(b"$")
    first, *others = pattern.removesuffix(b"$").split(b"*")
    if not path.startswith(first):
        return None
    end = len(first)
    for number, piece in enumerate(others, 1):
        found = (path.rfind if is_anchored and number == len(others) else path.find)(piece, end)
        if found < 0:
            return None
        end = found + len(piece)
    return None if is_anchored and end < len(path) else end


def matches(pattern: bytes, path: bytes) -> bool:
    """Whether a rule's pattern, with `*` and `$`, matches the path."""
    if _STAR in pattern or pattern.endswith(b"$"):
        return match_end(pattern, path) is not None
    return path.startswith(pattern)


def _normalised(text: bytes) -> bytes:
    if _PERCENT in text:
        text = unquote_to_bytes(text)
    if b"//" in text:
        text = _SLASHES.sub(b"/", text)
    return text.lower()


@lru_cache(maxsize=4096)
def _normalised_pattern(pattern: bytes) -> bytes:
    pattern = without_origin(pattern)
    if not pattern.startswith((b"/", b"*")):
        pattern = b"/" + pattern
    pattern = _normalised(pattern.removesuffix(b"$")).removesuffix(b"?")
    if b"/index.htm" in pattern:
        pattern = pattern.partition(b"/index.htm")[0]
    return pattern.removesuffix(b"/").removesuffix(b"$")


class NearRules:
    """Finds the rules that some parser might take to match a path."""

    def __init__(self, rules: Sequence[Line]) -> None:
        self._rules = list({(rule.key, rule.value): rule for rule in rules if rule.value}.values())
        self._literal: dict[bytes, list[int]] = {}
        self._wild: list[tuple[bytes, bytes, int]] = []
        for position, rule in enumerate(self._rules):
            pattern = _normalised_pattern(rule.value)
            if _STAR in pattern:
                self._wild.append((max(pattern.split(b"*"), key=len), pattern, position))
            else:
                self._literal.setdefault(pattern, []).append(position)
        self._lengths = sorted({len(pattern) for pattern in self._literal})
        self._found: dict[bytes, list[Line]] = {}

    def near(self, path: bytes) -> list[Line]:
        if path not in self._found:
            normalised = _normalised(path)
            # `/*/a` matches `//a` only while its slashes stay apart.
            spellings = {normalised, path.lower()} if b"//" in path else (normalised,)
            positions = {
                position
                for spelling in spellings
                for piece, pattern, position in self._wild
                if piece in spelling and matches(pattern, spelling)
            }
            for length in self._lengths:
                if length > len(normalised):
                    break
                positions.update(self._literal.get(normalised[:length], ()))
            self._found[path] = [self._rules[position] for position in sorted(positions)]
        return self._found[path]
