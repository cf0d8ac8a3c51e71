"""Cuts a notebook's code down to its classes, their instances, and whatever those use.

The rest is the student's experiments and plots, which would use up the agent's time.
"""

import ast
import dis
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

_IMPORTS = (ast.Import, ast.ImportFrom)
_READS, _WRITES = ("LOAD_NAME", "LOAD_GLOBAL"), ("STORE_NAME", "STORE_GLOBAL")


class _Statement(NamedTuple):
    """The global names that a top-level statement uses, binds, and may alter in place."""

    node: ast.stmt
    reads: set[str]
    binds: set[str]
    stores_in: set[str]
    calls_on: set[str]


def essentials(text: str, file: str) -> str:
    """Blank the other statements, so that each line keeps its number.

    >>> code = "C = 2\\nD = 3\\nclass A:\\n  c = C\\na = A()\\nplay(a, D)"
    >>> essentials(code, "x.py").split("\\n")
    ['C = 2', '', 'class A:', '  c = C', 'a = A()', '']
    """
    statements = [_read(node, file) for node in ast.parse(text, file).body]
    lines = text.split("\n")
    kept = {number for each in _needed(statements) for number in _line_numbers(each.node)}
    return "\n".join(line if number in kept else "" for number, line in enumerate(lines, 1))


def _needed(statements: list[_Statement]) -> list[_Statement]:
    nodes = [node for each in statements for node in _running(each.node)]
    classes = {node.name for node in nodes if isinstance(node, ast.ClassDef)}
    modules = {
        name for each in statements if isinstance(each.node, _IMPORTS) for name in each.binds
    }
    set_up = {  # by calling a function
        each.node.name: each.binds - {each.node.name}
        for each in statements
        if isinstance(each.node, ast.FunctionDef)
    }
    kept = [each for each in statements if _is_always_kept(each.node, classes)]
    while True:
        names = set().union(*(each.reads for each in kept))
        more = [
            each
            for each in statements
            if each not in kept
            and names
            & (each.binds | each.stores_in | (each.calls_on - modules)).union(
                *(set_up.get(name, ()) for name in each.reads)
            )
        ]
        if not more:
            return kept
        kept += more


def _is_always_kept(statement: ast.stmt, classes: set[str]) -> bool:
    match statement:
        case ast.Assign(value=ast.Call(ast.Name(name))) if name in classes:
            return True
        case ast.AnnAssign(value=ast.Call(ast.Name(name))) if name in classes:
            return True
        case ast.Assign([ast.Name("agent")]):
            return True
        case ast.ImportFrom(module, names) if module == "__future__" or names[0].name == "*":
            return True
        case ast.Expr(call) if ast.unparse(call).startswith("sys.path."):
            return True
    return any(isinstance(node, ast.ClassDef) for node in _running(statement))


def _read(statement: ast.stmt, file: str) -> _Statement:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    code = compile(ast.Module([statement], []), file, "exec", flags, dont_inherit=True)
    uses, nodes = list(_uses(code)), list(_running(statement))
    parts = [node for node in nodes if isinstance(node, ast.Attribute | ast.Subscript)]
    calls = [node.value for node in nodes if isinstance(node, ast.Expr)]
    return _Statement(
        statement,
        {name for operation, name in uses if operation in _READS},
        {name for operation, name in uses if operation in _WRITES},
        {_root(node) for node in parts if not isinstance(node.ctx, ast.Load)},
        {_root(node.func) for node in calls if isinstance(node, ast.Call) and node.func in parts},
    )


def _uses(code: CodeType, *, top: bool = True) -> Iterator[tuple[str, str]]:
    for each in dis.get_instructions(code):
        if isinstance(each.argval, CodeType):
            yield from _uses(each.argval, top=False)
        elif top or each.opname != "STORE_NAME":  # which, further in, is a class's attribute
            yield each.opname, each.argval


def _running(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes outside the bodies of functions and classes."""
    yield node
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _running(child)


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", "")


def _line_numbers(node: ast.stmt) -> range:
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
    return range(first, (node.end_lineno or first) + 1)
