"""Reads the imports in a user's files: which files they reach, and which of them run later."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

OURS = frozenset({"agents", "bandit_gym", "__main__"})
NEIGHBOURS = "__neighbours__"  # the global through which a user's file reaches those beside it
_IMPORTING = ("import_module", "__import__")
_UNPICKLING = ("load", "loads")  # a pickle imports the modules of its classes
_FIRST_PATH = frozenset(sys.path)


def roots_of(folder: Path) -> list[Path]:
    """Return the folder, and those inside it that its code has put on the path."""
    added = (Path(entry).resolve() for entry in sys.path if entry not in _FIRST_PATH)
    return list(dict.fromkeys([folder, *(each for each in added if each.is_relative_to(folder))]))


def sources_of(path: Path) -> dict[Path, bytes]:
    """Return the file's content, and that of each file beside it that it imports, however late."""
    found, waiting, roots = {}, [path], roots_of(path.parent)
    while waiting:
        if (file := waiting.pop()) not in found:
            found[file] = file.read_bytes()
            for name in _imported(found[file]):
                for root in roots:
                    waiting += [*root.glob(f"{name}.py"), *root.glob(f"{name}/**/*.py")]
    return found


def _imported(source: bytes) -> set[str]:
    with suppress(SyntaxError, ValueError):  # then importing it fails too
        names = {name for node in ast.walk(ast.parse(source)) for name in _names_in(node)}
        return {name for name in names if name.isidentifier()} - OURS
    return set()


def _names_in(node: ast.AST) -> Iterator[str]:
    """Yield the top-level modules that an import names."""
    if isinstance(node, ast.Import):
        yield from (alias.name.partition(".")[0] for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield (node.module or "").partition(".")[0]
    elif isinstance(node, ast.Call) and _called(node) in _IMPORTING:
        texts = (each.value for each in node.args[:1] if isinstance(each, ast.Constant))
        yield from (str(text).partition(".")[0] for text in texts)


def _called(node: ast.Call) -> str | None:
    return getattr(node.func, "attr", getattr(node.func, "id", None))


def compile_guarded(source: bytes, path: str) -> CodeType:
    """Compile a file so that the imports inside its functions go through its `NEIGHBOURS`."""
    tree = _Guard().visit(ast.parse(source, path))
    code: CodeType = compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)
    return code


class _Guard(ast.NodeTransformer):
    in_function = False

    def visit(self, node: Any) -> Any:
        outer = self.in_function
        self.in_function |= isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
        node = super().visit(node)
        self.in_function = outer
        return node

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.AST:
        names = [] if getattr(node, "level", 0) else list(_names_in(node))
        if not self.in_function or (names and OURS.issuperset(names)):
            return node
        guard = _method("serving", [ast.Constant(name) for name in names], [])
        return ast.copy_location(ast.With([ast.withitem(guard)], [node]), node)

    visit_ImportFrom = visit_Import

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        owner = getattr(getattr(node.func, "value", None), "id", "self")
        imports = _called(node) in _IMPORTING + _UNPICKLING * (owner != "self")
        if not (self.in_function and imports):
            return node
        return ast.copy_location(_method("call", [node.func, *node.args], node.keywords), node)


def _method(name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> ast.Call:
    return ast.Call(
        ast.Attribute(ast.Name(NEIGHBOURS, ast.Load()), name, ast.Load()), arguments, keywords
    )
