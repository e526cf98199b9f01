"""Blocks as GitHub's Markdown, small enough for a pull-request comment."""

import re
from collections.abc import Iterable, Iterator

from robotsdiff.core.text import visible
from robotsdiff.report.document import CODE_SPAN, Block, Code, Heading, Item, Table, Text

# GitHub takes 65,536 characters in a comment. This leaves room for a line or two around it.
COMMENT_BYTES = 60_000
_CUT = "\n\n*Cut here to fit a comment. --format json has it all.*\n"
_MARKUP = re.compile(r"[\\`*_\[\]<>|~$&]|^[-+#=](?![\w.])")
# Only at the start of a line does a number open a list.
_LIST_NUMBER = re.compile(r"^(\d+)([.)] )")
# An invisible joiner stops GitHub from making mentions, issue links and emoji of the text.
_LINK_MAKERS = re.compile(r"@(?=\w)|#(?=\d)|:(?=//|\w+:)|(?<=www)\.")


def _backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def _inline(cell: Text | str | int) -> str:
    if isinstance(cell, int):
        return f"{cell:,}"
    cell = cell if isinstance(cell, Text) else Text(cell)
    text = visible(cell.text).strip()
    if cell.literal and text and "\\|" not in text:
        ticks = _backticks(text, 1)
        pad = " " * ("`" in text)
        return ticks + pad + text.replace("|", "\\|") + pad + ticks
    parts = CODE_SPAN.split(text) if cell.has_code else [text]
    text = "".join(f"`{part}`" if n % 2 else _escaped(part) for n, part in enumerate(parts))
    return f"**{text}**" if cell.strong and text else text


def _escaped(text: str) -> str:
    text = _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", text))
    return _LINK_MAKERS.sub(r"\g<0>&#8288;", text)


def _fenced(lines: Iterable[str], language: str, indent: str = "") -> str:
    shown = list(map(visible, lines))
    fence = _backticks("\n".join(shown), 3)
    return "".join(f"{indent}{line}\n" for line in (fence + language, *shown, fence))


def _pieces(block: Block) -> Iterator[str]:
    """Pieces after any of which the text may be cut."""
    if isinstance(block, Heading):
        yield f"### {_inline(block.text)}\n"
    elif isinstance(block, Code):
        yield _fenced(block.lines, "text")
    elif isinstance(block, Item):
        detail = f"  \n  {_inline(block.detail)}" if block.detail else ""
        command = _fenced([block.command], "sh", "  ") if block.command else ""
        yield f"- {_inline(block.lead)}{detail}\n{command}"
    elif isinstance(block, Table):
        rules = ["--:" if n in block.numeric else "---" for n in range(len(block.columns))]
        yield f"| {' | '.join(map(_inline, block.columns))} |\n| {' | '.join(rules)} |\n"
        for row in block.rows:
            yield f"| {' | '.join(map(_inline, row))} |\n"
    else:
        yield f"{_inline(block)}\n"
    yield "\n"


def markdown(blocks: Iterable[Block], most_bytes: int | None = COMMENT_BYTES) -> str:
    kept: list[str] = []
    size = 0
    for piece in (piece for block in blocks for piece in _pieces(block)):
        size += len(piece.encode())
        if most_bytes is not None and size > most_bytes:
            return "".join(kept).rstrip() + _CUT
        kept.append(piece)
    return "".join(kept).rstrip() + "\n"
