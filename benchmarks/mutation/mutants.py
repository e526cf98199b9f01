"""A library's source, with one edit at a time."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from mutation.operators import replacements

# A module's name and a line.
Place = tuple[str, int]
# The name through which a watched module says that a statement runs.
WATCHER = "__ran__"
_NOT_BEHAVIOUR = ("annotation", "returns", "exc")
_LOGGING = re.compile(r"(logger|logging|warnings)\.")


class Mutant(NamedTuple):
    """One module with one edit."""

    name: str
    module: str
    code: CodeType
    # The statement that must run for the edit to matter. None if it runs at import.
    place: Place | None


def mutants_of(files: Mapping[str, Path]) -> Iterator[Mutant]:
    """Every edit that compiles to something new."""
    for module, path in files.items():
        tree = ast.parse(path.read_bytes())
        seen = {compile(tree, module, "exec")}
        names: Counter[str] = Counter()
        for holder, key, line in list(_slots(tree, None)):
            node = holder[key]
            written = {ast.dump(node)}
            for other in replacements(node):
                if (dump := ast.dump(other)) in written:
                    continue
                written.add(dump)
                holder[key] = ast.fix_missing_locations(ast.copy_location(other, node))
                try:
                    code = compile(tree, module, "exec")
                except (SyntaxError, ValueError, TypeError):
                    continue
                finally:
                    holder[key] = node
                if code not in seen:
                    seen.add(code)
                    name = f"{path.name}:{node.lineno}: {_shown(node)} -> {_shown(other)}"
                    names[name] += 1
                    name += f" ({names[name]})" * (names[name] > 1)
                    yield Mutant(name, module, code, (module, line) if line else None)


def _shown(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0][:110]


def _slots(
    parent: ast.AST, line: int | None, in_function: bool = False
) -> Iterator[tuple[Any, Any, int | None]]:
    """Where each node is held, and the line of its statement if that is in a function."""
    in_function = in_function or isinstance(parent, ast.FunctionDef)
    for field, value in ast.iter_fields(parent):
        slots: list[tuple[Any, Any]] = [(vars(parent), field)]
        if isinstance(value, list):
            slots = [(value, place) for place in range(len(value))]
        for holder, key in slots:
            node = holder[key]
            if isinstance(node, ast.AST) and field not in _NOT_BEHAVIOUR and not _only_tells(node):
                own = node.lineno if in_function and isinstance(node, ast.stmt) else line
                yield holder, key, own
                yield from _slots(node, own, in_function)


def _only_tells(node: ast.AST) -> bool:
    """A docstring or a line of the log."""
    return isinstance(node, ast.Expr) and (
        isinstance(node.value, ast.Constant) or bool(_LOGGING.match(ast.unparse(node)))
    )


def watched(module: str, path: Path) -> CodeType:
    """The module, made to report each statement of its functions. Much quicker than tracing."""
    tree = ast.parse(path.read_bytes())
    for holder, key, line in reversed(list(_slots(tree, None))):
        if line and isinstance(holder[key], ast.stmt):
            holder.insert(key, ast.parse(f"{WATCHER}({(module, line)!r})").body[0])
    return compile(tree, module, "exec")
