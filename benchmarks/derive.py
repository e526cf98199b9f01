"""Any number of distinct robots.txt files, derived from the real ones."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

_RULE = re.compile(rb"^([ \t]*(?:dis)?allow[ \t]*:)([^\r\n#]*)", re.IGNORECASE | re.MULTILINE)
_LETTERS = re.compile(rb"%..|[a-z]+")
_ALPHABET = b"abcdefghijklmnopqrstuvwxyz"


def real_bodies() -> list[bytes]:
    folder = os.environ.get("ROBOTSDIFF_TEST_DATA")
    if not folder:
        print("Skipped: set ROBOTSDIFF_TEST_DATA to a folder whose real/ holds robots.txt files.")
        sys.exit(0)
    return list(dict.fromkeys(path.read_bytes() for path in sorted(Path(folder, "real").iterdir())))


def _variant(body: bytes, generation: int) -> bytes:
    """The rules keep their shape but get other words, so that no parser's cache is flattered."""
    shift = generation % len(_ALPHABET)
    table = bytes.maketrans(_ALPHABET, _ALPHABET[shift:] + _ALPHABET[:shift])

    def reword(rule: re.Match[bytes]) -> bytes:
        return rule[1] + _LETTERS.sub(
            lambda m: m[0] if m[0][:1] == b"%" else m[0].translate(table), rule[2]
        )

    return _RULE.sub(reword, body) + b"\n# %d\n" % generation


def derived_bodies(count: int) -> Iterator[bytes]:
    bodies = real_bodies()
    for number in range(count):
        generation, position = divmod(number, len(bodies))
        yield _variant(bodies[position], generation) if generation else bodies[position]


def write_files(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number, body in enumerate(derived_bodies(count)):
        (folder / f"{number:06}").write_bytes(body)
    return folder
