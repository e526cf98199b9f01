"""A bound on how deeply TOML nests. tomllib's memory grows with the square of a key's parts."""

import re

from robotsdiff.core import limits
from robotsdiff.core.errors import LimitError

_ESCAPE = re.compile(r'\\[\\"]')
# Each may run to the end unclosed, so that no match fails and is tried again further on.
_STRING_OR_COMMENT = re.compile(
    r"""\"{3}.*?(?:"{3,5}|\Z)|'{3}.*?(?:'{3,5}|\Z)|"[^"\n]*"?|'[^'\n]*'?|#[^\n]*""", re.DOTALL
)
# A key of three or more parts, from its first dot, or a bracket.
_NESTING = re.compile(rf"(?:\.[ \t]*[\w-]+[ \t]*){{2,{limits.TOML_DEPTH}}}|[\[\]{{}}]")


def check_depth(text: str, name: str) -> None:
    """Refuse keys, table headers, arrays and inline tables that go past the limits."""
    bare = _STRING_OR_COMMENT.sub(
        lambda string: "s" + "\n" * string[0].count("\n"), _ESCAPE.sub("", text)
    )
    depth = long_keys = 0
    for match in _NESTING.finditer(bare):
        mark = match[0][0]
        depth += (mark in "[{") - (mark in "]}")
        long_keys += mark == "."
        if max(depth, match[0].count(".") + 1) > limits.TOML_DEPTH:
            problem = f"nested more deeply than the limit of {limits.TOML_DEPTH}"
        elif long_keys > limits.TOML_LONG_KEYS:
            problem = f"past the limit of {limits.TOML_LONG_KEYS:,} keys with three or more parts"
        else:
            continue
        line = bare.count("\n", 0, match.start()) + 1
        raise LimitError(f"{name}: line {line}: {problem}. Flatten it.")
