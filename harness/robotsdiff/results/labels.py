"""What a reader is told that each parser is called. JSON and CSV keep the specs."""

import re

from robotsdiff.core.model import ParserInfo
from robotsdiff.stores.run_format import AGAIN, RECORDED_AS, Header

_NOT_TYPED = re.compile(f"^(?:{'|'.join(RECORDED_AS)})|{re.escape(AGAIN)}$")


def plain_spec(spec: str) -> str:
    """As it was typed, without what tells the two sides of a comparison apart."""
    return _NOT_TYPED.sub("", spec)


def release(parser: ParserInfo) -> str:
    """As in `protego 0.3.1`."""
    return f"{parser.name or plain_spec(parser.spec)} {parser.version}"


def sides(header: Header, pair: int) -> tuple[str, str]:
    """Names that tell the two parsers of a pair apart."""
    old, new = (header.parsers[column] for column in header.pairs[pair])
    if not header.is_comparison:
        return old.spec, new.spec
    if release(old) != release(new):
        return release(old), release(new)
    first, second = plain_spec(old.spec), plain_spec(new.spec)
    return (first, second) if first != second else (f"{first} before", f"{second} now")


def short_sides(header: Header, pair: int) -> tuple[str, str]:
    """The same, for a sentence that already is about this parser."""
    old, new = (header.parsers[column] for column in header.pairs[pair])
    if header.is_comparison and old.name == new.name and old.version != new.version:
        return old.version, new.version
    if header.is_comparison and plain_spec(old.spec) == plain_spec(new.spec):
        return "the earlier run", "this run"
    return sides(header, pair)


def column_labels(header: Header) -> list[str]:
    """One for each of the header's parsers."""
    labels = header.specs
    for pair, (old, new) in enumerate(header.pairs):
        labels[old], labels[new] = sides(header, pair)
    return labels


def pair_label(header: Header, pair: int) -> str:
    """As in `protego 0.3.0 → 0.3.1`."""
    old, new = (header.parsers[column] for column in header.pairs[pair])
    if old.name == new.name and old.version != new.version:
        return f"{release(old)} → {new.version}"
    if old.name != new.name:
        return f"{release(old)} → {release(new)}"
    is_same = plain_spec(old.spec) == plain_spec(new.spec)
    return release(new) if is_same else " → ".join(sides(header, pair))
