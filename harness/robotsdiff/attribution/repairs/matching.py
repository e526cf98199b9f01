"""Repairs of one rule and one path: each rewrites one feature out of both, and no other."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import quote, unquote_to_bytes

from robotsdiff.attribution.repairs.lines import INVALID, UNICODE_SPACE
from robotsdiff.attribution.repairs.ranking import Sample, Step
from robotsdiff.robots.patterns import match_end, matches
from robotsdiff.robots.urls import encode, without_origin

Match = tuple[bytes, bytes]
Repair = Callable[[bytes, bytes], Match]

_LONG = 1000
_ESCAPE = re.compile(rb"%[0-9A-Fa-f]{2}")
_UNRESERVED = re.compile(rb"[A-Za-z0-9._~-]")
_RESERVED = re.compile(rb"[/:?@!&'()+,;=]")
_UNSAFE = rb'[\x00-\x1f"<>\[\\\]^`{|}\x7f]'


def _encode_in_rule(characters: bytes) -> Repair:
    return lambda pattern, path: (encode(characters, pattern), path)


def _in_both(feature: bytes, replacement: bytes | Callable[[re.Match[bytes]], bytes]) -> Repair:
    compiled = re.compile(feature)
    return lambda pattern, path: (
        compiled.sub(replacement, pattern),
        compiled.sub(replacement, path),
    )


def _letters_for(text: re.Match[bytes]) -> bytes:
    """Distinct letters for each character, so that what differed still differs."""
    byte = unquote_to_bytes(text[0])[0]
    return bytes([ord("z"), ord("a") + byte // 16, ord("a") + byte % 16])


def _decoded_if_unreserved(escape: re.Match[bytes]) -> bytes:
    char = unquote_to_bytes(escape[0])
    return char if _UNRESERVED.fullmatch(char) else escape[0]


def _same_spelling_of_reserved(pattern: bytes, path: bytes) -> Match:
    if matches(pattern, path):
        return pattern, path
    for escape in {*_ESCAPE.findall(pattern + b" " + path)}:
        char = unquote_to_bytes(escape)
        if _RESERVED.fullmatch(char):
            pattern, path = pattern.replace(escape, char), path.replace(escape, char)
        elif char in (b"*", b"$") and escape in pattern:
            path = path.replace(char, escape)
    return pattern, path


def _with_comma_for_equals(pattern: bytes, path: bytes) -> Match:
    """Where `=` is escaped, another mark takes each spelling, so that the encoding stays."""
    if b"%3d" not in (pattern + path).lower():
        return pattern, path
    commas = {b"=": b",", b"%3D": b"%2C", b"%3d": b"%2c"}
    return _in_both(rb"=|%3[Dd]", lambda found: commas[found[0]])(pattern, path)


def _in_rule_text(feature: re.Pattern[str], replacement: str) -> Repair:
    """In the rule the feature is replaced, and in the path its escapes."""

    def repair(pattern: bytes, path: bytes) -> Match:
        for found in set(feature.findall(pattern.decode("utf-8", "surrogateescape"))):
            raw = found.encode("utf-8", "surrogateescape")
            pattern = pattern.replace(raw, replacement.encode())
            for spelling in (raw, encode(rb"[\0-\xff]", raw)):
                path = path.replace(spelling, quote(replacement).encode())
        return pattern, path

    return repair


def _shortened(pattern: bytes, path: bytes) -> Match:
    if max(len(pattern), len(path)) < _LONG:
        return pattern, path
    return _in_both(rb"([A-Za-z0-9/]{16})[A-Za-z0-9/]{64,}([A-Za-z0-9/]{16})", rb"\1\2")(
        pattern, path
    )


def _lower_case(pattern: bytes, path: bytes) -> Match:
    def lowered(text: re.Match[bytes]) -> bytes:
        letters = text[0].decode("utf-8", "surrogateescape").lower()
        return letters.encode("utf-8", "surrogateescape") if text[1] else text[0]

    return _in_both(rb"%[0-9A-Fa-f]{2}|([A-Z\x80-\xff]+)", lowered)(pattern, path)


def _without_empty_query(pattern: bytes, path: bytes) -> Match:
    if re.search(rb"\?\**\$?$", pattern) and not matches(pattern, path):
        return re.sub(rb"\?(\**\$?)$", rb"?q\1", pattern), path + b"q" * path.endswith(b"?")
    if path.endswith(b"?"):
        return re.sub(rb"\?\$$", b"?q$", pattern), path + b"q"
    if pattern.endswith(b"?") and (end := match_end(pattern, path)):
        return pattern + b"q", path[:end] + b"q" + path[end:]
    return pattern, path


def _without_inner_dollar(pattern: bytes, path: bytes) -> Match:
    return re.sub(rb"\$(?=.)", b"zce", pattern), path.replace(b"$", b"zce")


def _without_trailing_slash(pattern: bytes, path: bytes) -> Match:
    end = match_end(pattern, path)
    plainer = re.sub(rb"(?<=.)/(\$?)$", rb"zcp\1", pattern)
    if plainer != pattern and end:
        path = path[: end - 1] + b"zcp" + path[end:]
    return plainer, re.sub(rb"(?<=.)/$", b"zcp", path)


def _without_anchor(pattern: bytes, path: bytes) -> Match:
    if not pattern.endswith(b"$"):
        return pattern, path
    return pattern[:-1] + (b"" if matches(pattern, path) else b"zce"), path


def _without_wildcards(pattern: bytes, path: bytes) -> Match:
    if b"*" not in pattern + path:
        return pattern, path
    end = match_end(pattern, path)
    return _in_both(rb"\*", b"zck")(path[:end] if end else pattern, path)


def _without_idle_wildcards(pattern: bytes, path: bytes) -> Match:
    literal = pattern.replace(b"*", b"")
    return (
        (literal, path) if literal.startswith(b"/") and matches(literal, path) else (pattern, path)
    )


def _without_slashes_around_nothing(pattern: bytes, path: bytes) -> Match:
    """`/*/` against `//`: the slashes are parted, and the wildcard still matches nothing."""
    if b"/*/" in pattern and b"//" in path and matches(pattern.replace(b"*", b""), path):
        return pattern.replace(b"/*/", b"/*q/"), re.sub(rb"/(?=/)", b"/q", path)
    return pattern, path


def _from_where_it_matches(pattern: bytes, path: bytes) -> Match:
    start = path.find(pattern.removesuffix(b"$").partition(b"*")[0], 1)
    if (
        start > 0
        and pattern.startswith(b"/")
        and not matches(pattern, path)
        and matches(pattern, path[start:])
    ):
        # A start that a parser may collapse is another feature.
        may_collapse = re.search(rb"^/*$|/\.\.?(/|$)", path[:start])
        return (pattern, path) if may_collapse else (pattern, path[start:])
    return pattern, path


def _without_query_after_anchor(pattern: bytes, path: bytes) -> Match:
    before, _, query = path.partition(b"?")
    if query and pattern.endswith(b"$") and matches(pattern, before) and not matches(pattern, path):
        return pattern, before + b"q"
    return pattern, path


def _whole_path(pattern: bytes, path: bytes) -> Match:
    return (path, path) if _matches_loosely(pattern, path) else (pattern, b"/zzz")


def _longer_than_root(pattern: bytes, path: bytes) -> Match:
    return (b"/zq/", b"/zq" + path) if pattern == b"/" else (pattern, path)


# A repair that would also hide another feature comes after that feature's own.
_REPAIRS: list[tuple[str, Repair]] = [
    (
        "robots-txt-itself",
        lambda rule, path: (
            _in_both(rb"robots", b"robotz")(rule, path)
            if path.startswith(b"/robots.txt")
            else (rule, path)
        ),
    ),
    ("long-line", _shortened),
    (
        "full-url-rule",
        lambda rule, path: (without_origin(rule) or b"/" if rule else rule, path),
    ),
    (
        "no-leading-slash",
        lambda rule, path: (rule if rule.startswith((b"/", b"*")) else b"/" + rule, path),
    ),
    (
        "leading-wildcard",
        lambda rule, path: (b"/" + rule, b"/x" + path) if rule.startswith(b"*") else (rule, path),
    ),
    ("double-slash", _without_slashes_around_nothing),
    ("wildcard", _without_idle_wildcards),
    ("match-start", _from_where_it_matches),
    ("query-after-anchor", _without_query_after_anchor),
    ("invalid-bytes", _in_rule_text(INVALID, "é")),
    ("unicode-space", _in_rule_text(UNICODE_SPACE, "é")),
    ("unencoded-url", lambda rule, path: (rule, encode(rb"[ \x80-\xff]|" + _UNSAFE, path))),
    ("space-in-rule", _encode_in_rule(rb"[ \t]")),
    ("non-ascii-rule", _encode_in_rule(rb"[\x80-\xff]")),
    ("unsafe-character", _encode_in_rule(_UNSAFE)),
    ("equals-sign", _with_comma_for_equals),
    ("escape-case", lambda rule, path: (_upper_escapes(rule), _upper_escapes(path))),
    ("encoded-unreserved", _in_both(_ESCAPE.pattern, _decoded_if_unreserved)),
    ("path-case", _lower_case),
    ("equals-sign", _in_both(rb"=", b"zdn")),
    ("encoded-reserved", _same_spelling_of_reserved),
    ("percent-escape", _in_both(rb"%[0-9A-F]{2}|%", _letters_for)),
    ("double-slash", _in_both(rb"/(?=/)", b"/zcp")),
    ("dot-segment", _in_both(rb"(?<=/)\.\.?(?=/|\$?$)", lambda dots: b"zco" * len(dots[0]))),
    ("dollar-inside", _without_inner_dollar),
    ("semicolon", _in_both(rb";", _letters_for)),
    ("empty-query", _without_empty_query),
    ("question-mark", _in_both(rb"\?", _letters_for)),
    ("punctuation", _in_both(rb"[^A-Za-z0-9/*$]", _letters_for)),
    ("trailing-slash", _without_trailing_slash),
    ("end-anchor", _without_anchor),
    ("wildcard", _without_wildcards),
    ("trailing-slash", _without_trailing_slash),
    ("root-rule", _longer_than_root),
    ("prefix-match", _whole_path),
]


def _matches_encoded(pattern: bytes, path: bytes) -> bool:
    return matches(canonical(pattern), canonical(path))


def _matches_loosely(pattern: bytes, path: bytes) -> bool:
    """In any letter case and any spelling. An escaped `*` or `$` is no operator."""
    rule, target = (
        unquote_to_bytes(re.sub(rb"(?i)%(?=2[4a])", b"%25", text)) for text in (pattern, path)
    )
    return matches(rule.lower(), target.lower())


def _decoded_if_reserved(escape: re.Match[bytes]) -> bytes:
    char = unquote_to_bytes(escape[0])
    return char if _RESERVED.fullmatch(char) or char in b"*$" else escape[0]


# How both parsers might read a feature alike. If the split survives that, it lies elsewhere.
_SHARED_READINGS: dict[str, Repair] = {
    "path-case": _in_both(rb"(%..)|[A-Z]", lambda text: text[1] or _letters_for(text)),
    "encoded-unreserved": _in_both(_ESCAPE.pattern, _letters_for),
    "encoded-reserved": _in_both(_ESCAPE.pattern, _letters_for),
    "percent-escape": _in_both(_ESCAPE.pattern, _decoded_if_reserved),
    "semicolon": _in_both(rb";(?=\?|$)", b""),
    "empty-query": _in_both(rb"\?$", b""),
}


def _step(cause: str, repair: Repair) -> Step:
    def variants(sample: Sample) -> Iterator[Sample]:
        (key, pattern), path = sample.rules[0], sample.path
        if (repaired := repair(pattern, path)) == (pattern, path):
            return
        # To take the match away would end any split, and so show nothing.
        if all(
            fit(*repaired) or not fit(pattern, path) for fit in (_matches_encoded, _matches_loosely)
        ):
            yield Sample(((key, repaired[0]),), repaired[1])
        if cause in _SHARED_READINGS and (read := _SHARED_READINGS[cause](pattern, path)) != (
            pattern,
            path,
        ):
            yield Sample(((key, read[0]),), read[1])

    return cause, variants


# For a sample of one rule.
MATCH_REPAIRS = [_step(cause, repair) for cause, repair in _REPAIRS]


def canonical(text: bytes) -> bytes:
    """A rule or a path with each character in the one spelling that the RFC compares."""
    encoded = encode(rb"[ \x80-\xff]|" + _UNSAFE, text)
    return _ESCAPE.sub(_decoded_if_unreserved, _upper_escapes(encoded))


def _upper_escapes(text: bytes) -> bytes:
    return _ESCAPE.sub(lambda escape: escape[0].upper(), text)
