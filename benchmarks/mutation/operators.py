"""The edits. Each operator yields what could stand in the place of one node."""

import ast
import copy
import re
from collections.abc import Iterator
from typing import Any

_OPERATORS: dict[type[ast.AST], tuple[type[ast.AST], ...]] = {
    ast.Eq: (ast.NotEq, ast.GtE, ast.LtE),
    ast.NotEq: (ast.Eq, ast.Gt, ast.Lt),
    ast.Lt: (ast.LtE, ast.GtE, ast.NotEq),
    ast.LtE: (ast.Lt, ast.Gt, ast.Eq),
    ast.Gt: (ast.GtE, ast.LtE, ast.NotEq),
    ast.GtE: (ast.Gt, ast.Lt, ast.Eq),
    ast.In: (ast.NotIn, ast.Eq),
    ast.NotIn: (ast.In,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Add, ast.FloorDiv),
    ast.BitOr: (ast.BitAnd,),
    ast.Break: (ast.Continue,),
    ast.Continue: (ast.Break,),
}
_ALIKE = (
    "strip lstrip rstrip",
    "startswith endswith __contains__",
    "lower upper casefold",
    "find rfind",
    "split rsplit",
    "partition rpartition",
    "removesuffix removeprefix rstrip",
    "match search fullmatch",
    "isdigit isalnum isalpha isdecimal",
    "min max",
    "any all",
    "int float",
    "quote quote_plus",
    "unquote unquote_plus",
    "urlparse urlsplit",
)
_REGEX_EDITS = (("+", "*"), ("*", "+"), ("*", "?"), ("[^", "["), (r"\s", " "), (".*", ".*?"))
_LONGEST_TEXT_CUT_BY_CHARACTER = 70


def replacements(node: ast.AST) -> Iterator[ast.AST]:
    for operator in (_operators, _constants, _conditions, _calls, _members, _statements):
        yield from operator(node)


def _with(node: ast.AST, **fields: Any) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _without_each(items: list[Any]) -> Iterator[list[Any]]:
    return (items[:place] + items[place + 1 :] for place in range(len(items)))


def _operators(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Compare):
        for place, operator in enumerate(node.ops):
            for other in _OPERATORS[type(operator)]:
                yield _with(node, ops=[*node.ops[:place], other(), *node.ops[place + 1 :]])
    elif isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign):
        yield from (_with(node, op=other()) for other in _OPERATORS.get(type(node.op), ()))
    if isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
    elif isinstance(node, ast.UnaryOp):
        yield node.operand


def _constants(node: ast.AST) -> Iterator[ast.AST]:
    if not isinstance(node, ast.Constant):
        return
    value = node.value
    if isinstance(value, bool):
        yield ast.Constant(not value)
    elif isinstance(value, int | float):
        yield from (ast.Constant(value + 1), ast.Constant(value - 1))
    elif isinstance(value, str):
        yield from map(ast.Constant, _texts(value))


def _texts(text: str) -> Iterator[str]:
    yield from ("", f"{text}X", text.swapcase())
    # One letter less in a word is as good as any other. In a set or a regex, each counts.
    if re.fullmatch("[a-z]+([ -][a-z]+)?", text):
        yield from (text[1:], text[:-1])
    elif len(text) <= _LONGEST_TEXT_CUT_BY_CHARACTER:
        yield from map("".join, _without_each(list(text)))
    for old, new in _REGEX_EDITS:
        for found in re.finditer(re.escape(old), text):
            yield text[: found.start()] + new + text[found.end() :]


def _conditions(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.If | ast.IfExp):
        yield from (_with(node, test=ast.Constant(value)) for value in (True, False))
    elif isinstance(node, ast.BoolOp):
        for rest in _without_each(node.values):
            yield _with(node, values=rest) if len(rest) > 1 else rest[0]
    elif isinstance(node, ast.For):
        listed = ast.Call(ast.Name("list", ast.Load()), [node.iter], [])
        one, back = ast.Constant(1), ast.Constant(-1)
        for part in (ast.Slice(lower=one), ast.Slice(upper=one), ast.Slice(step=back)):
            yield _with(node, iter=ast.Subscript(listed, part, ast.Load()))


def _calls(node: ast.AST) -> Iterator[ast.AST]:
    if not isinstance(node, ast.Call):
        return
    field = "attr" if isinstance(node.func, ast.Attribute) else "id"
    name = getattr(node.func, field, "")
    for names in map(str.split, _ALIKE):
        if name in names:
            yield from (_with(node, func=_with(node.func, **{field: other})) for other in names)
    if isinstance(node.func, ast.Attribute):
        yield node.func.value
        if name == "append":
            first = [ast.Constant(0), *node.args]
            yield _with(node, func=_with(node.func, attr="insert"), args=first)
        elif name in ("replace", "split", "sub"):
            yield _with(node, args=[*node.args, ast.Constant(1)])
        elif name == "strip" and not node.args:
            yield _with(node, args=[ast.Constant(" ")])
    if node.args:
        yield from (node.args[0], _with(node, args=node.args[:-1]))
    if len(node.args) == 2:
        yield _with(node, args=node.args[::-1])
    yield from (_with(node, keywords=rest) for rest in _without_each(node.keywords))


def _members(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Set | ast.Tuple | ast.List):
        yield from (_with(node, elts=rest) for rest in _without_each(node.elts))
    elif isinstance(node, ast.JoinedStr):
        yield from (_with(node, values=rest) for rest in _without_each(node.values))
    elif isinstance(node, ast.Slice):
        yield from (_with(node, lower=None), _with(node, upper=None))
        if node.lower is None:
            yield _with(node, lower=ast.Constant(1))
        if node.upper is None:
            yield _with(node, upper=ast.Constant(-1))


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    droppable = ast.Expr | ast.Assign | ast.AugAssign | ast.Return | ast.Raise
    if isinstance(node, droppable | ast.Break | ast.Continue):
        yield ast.Pass()
    yield from (other() for other in _OPERATORS.get(type(node), ()) if isinstance(node, ast.stmt))
