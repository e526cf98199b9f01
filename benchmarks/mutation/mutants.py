"""A library's source, with one edit at a time."""

import ast
import re
from collections import Counter, defaultdict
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
    # One of these statements must run for the edit to matter. None stands for the import.
    places: set[Place | None]


def mutants_of(files: Mapping[str, Path]) -> Iterator[Mutant]:
    """Every edit that compiles to something new."""
    trees = {module: ast.parse(path.read_bytes()) for module, path in files.items()}
    readers = _readers(trees)
    for module, tree in trees.items():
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
                    name = f"{files[module].name}:{node.lineno}: {_shown(node)} -> {_shown(other)}"
                    names[name] += 1
                    name += f" ({names[name]})" * (names[name] > 1)
                    places: set[Place | None] = {(module, line) if line else None}
                    if constant := _constant_at(tree, node.lineno):
                        places = readers[constant]
                    yield Mutant(name, module, code, places)


def _readers(trees: Mapping[str, ast.Module]) -> dict[str, set[Place | None]]:
    """The statements that read each name."""
    readers: dict[str, set[Place | None]] = defaultdict(set)
    for module, tree in trees.items():
        for holder, key, line in _slots(tree, None):
            node = holder[key]
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                name = node.id if isinstance(node, ast.Name) else node.attr
                readers[name].add((module, line) if line else None)
    return readers


def _constant_at(tree: ast.Module, line: int) -> str | None:
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)]) if (
                statement.lineno <= line <= (statement.end_lineno or 0)
            ):
                return name
    return None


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
    """An assertion, a docstring or the log."""
    if isinstance(node, ast.Assert):
        return True
    if isinstance(node, ast.Assign):
        return bool(_LOGGING.match(ast.unparse(node.value)))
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
