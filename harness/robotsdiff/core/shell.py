"""Writing commands that any POSIX shell reads back as they were meant."""

import shlex
from collections.abc import Iterable

# `printf '%b'` knows octal escapes in every shell, and hexadecimal ones only in some.
_PRINTF_ESCAPES = {byte: f"\\0{byte:03o}" for byte in (*range(0x20), *range(0x7F, 0x100))}
_PRINTF_ESCAPES |= {ord("\\"): "\\\\", ord("\n"): "\\n", ord("\r"): "\\r", ord("\t"): "\\t"}


def printf(data: bytes) -> str:
    """A command that writes these bytes."""
    return f"printf '%b' {shlex.quote(data.decode('latin-1').translate(_PRINTF_ESCAPES))}"


def _quoted(argument: str) -> str:
    """A page changes raw control characters, and nobody can read them before pasting."""
    if argument.isprintable():
        return shlex.quote(argument)
    return f'"$({printf(argument.encode("utf-8", "surrogateescape"))})"'


def our_command(words: Iterable[str]) -> str:
    """`robotsdiff`, with these arguments."""
    return " ".join(["robotsdiff", *map(_quoted, words)])
