"""The URLs that stand for a scope: a seed itself, or a file's own rules under a prefix."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from urllib.parse import unquote_to_bytes

from robotsdiff import limits
from robotsdiff.policy.registry import Scope
from robotsdiff.sources.probe_paths import overlap_path, paths_for
from robotsdiff.syntax import Reading

# What the probes of the prefix itself are said to come from.
WHOLE_SCOPE = b""
# The rule's own path, one that goes on, and for a wildcard one with a query.
_PATHS_PER_RULE = 3


def patterns_in(bodies: Iterable[bytes]) -> list[bytes]:
    """Of every group, because parsers disagree on which group is an agent's."""
    lines = (line for body in bodies for line in Reading(_as_utf8(body)).lines)
    return list(dict.fromkeys(line.value for line in lines if line.is_rule and line.value))


def _as_utf8(body: bytes) -> bytes:
    is_utf16 = body.startswith((b"\xff\xfe", b"\xfe\xff"))
    return body.decode("utf-16", "replace").encode() if is_utf16 else body


def _paths_of(pattern: bytes, scope: Scope) -> Iterator[str]:
    head, wildcard, tail = pattern.rstrip(b"*").partition(b"*")
    yield from islice(paths_for(pattern), _PATHS_PER_RULE if wildcard else 2)
    # Where the wildcard can stand for the rest of the prefix, the rule reaches under it.
    reaches = wildcard and unquote_to_bytes(scope.path).startswith(unquote_to_bytes(head))
    if reaches and (under := overlap_path(b"/*" + tail, _onward(scope)[:-1].encode())):
        yield from (under, f"{under}x")


def _onward(scope: Scope) -> str:
    """A path under the prefix that no rule is likely to name, and no exclusion covers."""
    paths = [scope.path + ending for ending in ("x", "0x", "_x")]
    return next(filter(scope.covers, paths), paths[0])


def scope_probes(scope: Scope, patterns: Sequence[bytes]) -> Iterator[tuple[str, bytes]]:
    """Each path to ask about, with the pattern that suggested it."""
    yield scope.path, WHOLE_SCOPE
    if scope.kind == "seed":
        return
    # The prefix alone would be let through by `Allow: /docs/$`.
    if scope.covers(onward := _onward(scope)):
        yield onward, WHOLE_SCOPE
    seen = {scope.path, onward}
    for pattern in patterns:
        for path in _paths_of(pattern, scope):
            if path not in seen and scope.covers(path) and len(path) < limits.URL_BYTES // 2:
                seen.add(path)
                yield path, pattern
