"""Repairs of a file's bytes and lines, which hold for every agent.

A repair gives the file without one feature, once for each way in which a parser might have
read that feature. The feature is the cause only if none of those keeps the disagreement.
"""

import re
from collections.abc import Callable, Iterator
from urllib.parse import quote_from_bytes

from robotsdiff.robots.lines import Line, Reading, from_utf16, is_utf16, read_line

LineRepair = Callable[[Reading], Iterator[Reading]]

BOM = b"\xef\xbb\xbf"
# Gives a group a rule without changing any answer.
HARMLESS_RULE = read_line(b"Disallow: /zzz-harmless\n")
_KNOWN = ("user-agent", "allow", "disallow", "crawl-delay", "sitemap")
_KEY_AT_THE_END = re.compile(f"(?:{'|'.join(_KNOWN)})$".encode(), re.IGNORECASE)
_OTHER_RECORDS = ("crawl-delay", "sitemap", "other")
INVALID = re.compile("[\udc80-\udcff\x00-\x08\x0e-\x1b\x7f]")
UNICODE_SPACE = re.compile(r"[^\S \t\r\n]|\u200b")


def record(name: bytes, value: bytes) -> Line:
    """A line in its usual spelling."""
    return read_line(b"%b: %b\n" % (name, value) if value else name + b":\n")


def without(reading: Reading, unwanted: Callable[[Line], object]) -> Iterator[Reading]:
    """The file less the unwanted lines, if it has any."""
    kept = [line for line in reading.lines if not unwanted(line)]
    if len(kept) < len(reading.lines):
        yield Reading.of(kept)


def _mended(
    reading: Reading, is_flawed: Callable[[Line], object], mend: Callable[[Line], bytes]
) -> Iterator[Reading]:
    """As a parser reads it that forgives the flaw, then as one that skips the line."""
    if any(map(is_flawed, reading.lines)):
        yield Reading.of(
            [read_line(mend(line)) if is_flawed(line) else line for line in reading.lines]
        )
        yield from without(reading, is_flawed)


def _utf16(reading: Reading) -> Iterator[Reading]:
    if is_utf16(reading.body):
        yield Reading(from_utf16(reading.body))
        yield Reading(b"")


def _byte_order_mark(reading: Reading) -> Iterator[Reading]:
    if BOM in reading.body:
        yield from _mended(
            reading, lambda line: BOM in line.raw, lambda line: line.raw.replace(BOM, b"")
        )


def _text(line: Line) -> str:
    return line.raw.decode("utf-8", "surrogateescape")


def _invalid_bytes(reading: Reading) -> Iterator[Reading]:
    def mend(line: Line) -> bytes:
        def replace(found: re.Match[str]) -> str:
            in_rule = line.is_rule and found.start() > line.raw.find(b":")
            return quote_from_bytes(found[0].encode("utf-8", "surrogateescape")) if in_rule else ""

        return INVALID.sub(replace, _text(line)).encode()

    if INVALID.search(reading.body.decode("utf-8", "surrogateescape")):
        yield from _mended(reading, lambda line: INVALID.search(_text(line)), mend)


def _unicode_space(reading: Reading) -> Iterator[Reading]:
    text = reading.body.decode("utf-8", "replace")
    if UNICODE_SPACE.search(text):
        for replacement in (" ", "%C2%A0", "\n"):
            yield Reading(UNICODE_SPACE.sub(replacement, text).encode())


def _line_ends(old: bytes) -> LineRepair:
    def repair(reading: Reading) -> Iterator[Reading]:
        if b"\r" in reading.body and any(line.raw.endswith(old) for line in reading.lines):
            yield Reading(re.sub(re.escape(old) + rb"(?!\n)" * (old == b"\r"), b"\n", reading.body))

    return repair


def _final_newline(reading: Reading) -> Iterator[Reading]:
    if reading.lines and not reading.body.endswith(b"\n"):
        yield Reading.of([*reading.lines[:-1], read_line(reading.lines[-1].raw + b"\n")])


def _inline_comment(reading: Reading) -> Iterator[Reading]:
    return _mended(
        reading,
        lambda line: line.key != "comment" and b"#" in line.raw,
        lambda line: line.raw.partition(b"#")[0].rstrip() + b"\n",
    )


def _with_colon(line: Line) -> bytes:
    """Empty if the line is no record that lacks its colon. A bare key is one."""
    if line.key != "junk":
        return b"" if line.has_colon else record(line.name, line.value).raw
    bare = line.raw.strip() + b":\n"
    return (
        bare if bare.count(b":") == 1 and read_line(bare).record not in ("junk", "other") else b""
    )


def _missing_colon(reading: Reading) -> Iterator[Reading]:
    return _mended(reading, _with_colon, _with_colon)


def _usual_name(line: Line) -> bytes:
    return line.key.capitalize().encode()


def _respelt(line: Line) -> bytes:
    return line.raw.replace(line.name, _usual_name(line), 1)


def _misspelt_key(reading: Reading) -> Iterator[Reading]:
    def respelt(line: Line) -> bytes:
        """Empty if it is spelt rightly. A parser may also find a key at the end of a word."""
        if line.key == "other" and (key := _KEY_AT_THE_END.search(line.name)):
            return record(key[0], line.value).raw
        is_misspelt = line.key in _KNOWN and line.name.lower() != line.key.encode()
        return _respelt(line) if is_misspelt else b""

    return _mended(reading, respelt, respelt)


def _key_case(reading: Reading) -> Iterator[Reading]:
    return _mended(
        reading, lambda line: line.key in _KNOWN and line.name != _usual_name(line), _respelt
    )


def _white_space(reading: Reading) -> Iterator[Reading]:
    def is_odd(line: Line) -> bool:
        usual = b"%b: %b\n" % (line.name, line.value) if line.value else line.name + b":\n"
        return line.raw != usual and line.key in _KNOWN

    return _mended(reading, is_odd, lambda line: record(line.name, line.value).raw)


def _interruptions(keys: tuple[str, ...], only_between_agents: bool = False) -> LineRepair:
    """Lines that mean nothing to the RFC, but at which a parser might end a group."""

    def repair(reading: Reading) -> Iterator[Reading]:
        lines = reading.lines
        found = {position for position, line in enumerate(lines) if line.key in keys}
        between = {
            position
            for group in (reading.groups if found else ())
            for position in found.intersection(range(group.agents[0], group.agents[-1]))
        }
        found = between if only_between_agents else found
        if keys == _OTHER_RECORDS and reading.groups and not reading.groups[-1].rules:
            # Taking away all that a group holds would bring in a group without anything.
            found = {position for position in found if position < reading.groups[-1].agents[-1]}
        if not found:
            return
        yield Reading.of([line for position, line in enumerate(lines) if position not in found])
        yield Reading.of(list(_cut_at(reading, found, between)))

    return repair


def _cut_at(reading: Reading, breaks: set[int], between_agents: set[int]) -> Iterator[Line]:
    is_cut_off = False
    for position, line in enumerate(reading.lines):
        if position in breaks:
            is_cut_off = True
            if position in between_agents:
                yield HARMLESS_RULE
            continue
        is_cut_off = is_cut_off and line.key != "user-agent"
        yield HARMLESS_RULE if is_cut_off and line.is_rule else line


def _ungrouped_rules(reading: Reading) -> Iterator[Reading]:
    start = reading.groups[0].agents[0] if reading.groups else len(reading.lines)
    if any(line.is_rule for line in reading.lines[:start]):
        yield Reading.of(reading.lines[start:])
        yield Reading.of([record(b"User-agent", b"*"), *reading.lines])


def _empty_agent(reading: Reading) -> Iterator[Reading]:
    return _mended(
        reading,
        lambda line: line.key == "user-agent" and not line.value,
        lambda _: b"User-agent: qjqjq\n",
    )


def _empty_rule(reading: Reading) -> Iterator[Reading]:
    return _mended(
        reading, lambda line: line.is_rule and not line.value, lambda _: HARMLESS_RULE.raw
    )


LINE_REPAIRS: list[tuple[str, LineRepair]] = [
    ("utf-16", _utf16),
    ("byte-order-mark", _byte_order_mark),
    ("invalid-bytes", _invalid_bytes),
    ("unicode-space", _unicode_space),
    ("cr-line-ends", _line_ends(b"\r")),
    ("crlf-line-ends", _line_ends(b"\r\n")),
    ("no-final-newline", _final_newline),
    ("inline-comment", _inline_comment),
    ("missing-colon", _missing_colon),
    ("misspelt-key", _misspelt_key),
    ("key-case", _key_case),
    ("white-space", _white_space),
    ("comment-line", _interruptions(("comment",))),
    ("unparseable-line", _interruptions(("junk",))),
    ("record-between-agents", _interruptions(_OTHER_RECORDS, only_between_agents=True)),
    ("blank-line", _interruptions(("blank",))),
    ("record-among-rules", _interruptions(_OTHER_RECORDS)),
    ("rule-before-any-group", _ungrouped_rules),
    ("empty-agent", _empty_agent),
    ("empty-rule", _empty_rule),
]
