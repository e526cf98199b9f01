"""Blocks for a terminal. No markup is read and no control code is let through."""

from collections.abc import Iterable
from typing import TextIO

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text as RichText

from robotsdiff.render.document import Block, Code, Heading, Table, Text
from robotsdiff.text import visible

_STYLES = {"plain": "", "dim": "dim", "good": "green", "warn": "yellow", "bad": "red"}
# A pipe has no width to wrap at.
_UNWRAPPED = 10_000


def _rich(cell: Text | str | int) -> RichText:
    if not isinstance(cell, Text):
        return RichText(f"{cell:,}" if isinstance(cell, int) else visible(cell))
    return RichText(visible(cell.text), f"{_STYLES[cell.tone]} {'bold' * cell.strong}".strip())


def _table(table: Table) -> RichTable:
    grid = RichTable(box=None, padding=(0, 0, 0, 2), show_header=table.has_header)
    for position, name in enumerate(table.columns):
        is_numeric = position in table.numeric
        grid.add_column(
            _rich(name),
            justify="right" if is_numeric else "left",
            overflow="fold",
            no_wrap=position == 0 and all(len(_rich(row[0])) < 30 for row in table.rows),
        )
    for row in table.rows:
        grid.add_row(*map(_rich, row))
    return grid


def write_terminal(blocks: Iterable[Block], out: TextIO) -> None:
    console = Console(file=out, width=None if out.isatty() else _UNWRAPPED, highlight=False)
    with console.capture() as captured:
        for number, block in enumerate(blocks):
            if isinstance(block, Heading):
                console.print(
                    RichText("\n" * bool(number)) + _rich(Text(block.text, block.tone, True))
                )
            elif isinstance(block, Table):
                console.print(_table(block))
            elif isinstance(block, Code):
                for line in block.lines:
                    console.print(_rich(f"    {line}"), soft_wrap=True)
            else:
                console.print(_rich(block), soft_wrap=True)
    out.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))
