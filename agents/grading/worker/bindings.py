"""Notes how a submission's global names got their values, to tell an agent from an experiment.

After `for c in (1, 20): agent = Agent(c)`, the name `agent` holds an instance that nobody chose.
"""

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from agents.specs import stepping_methods

_NOTE = "__note_binding__"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def is_agent(value: Any) -> bool:
    """Return whether the value is an instance that can play, or that has `fit_to`."""
    kind = type(value)
    splits = all(hasattr(kind, name) for name in ("reset", "allocate", "update"))
    return splits or stepping_methods(kind) >= 3


class Binding(NamedTuple):
    """The last statement that gave a name its value, or changed a part of that value.

    Attributes:
        in_loop: Whether that statement is a loop.
        before_loop: The agent that the name held before any such loops, or `None`.
        classes: The classes that had been defined by then.
    """

    in_loop: bool
    before_loop: Any
    classes: tuple[type, ...]


class BindingLog(ast.NodeTransformer):
    """Rewrites code so that each top-level assignment or loop is noted in `last` as it starts."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.last: dict[str, Binding] = {}
        self._namespace = namespace
        namespace[_NOTE] = self._note

    def visit(self, node: Any) -> Any:
        if isinstance(node, (*_SCOPES, ast.expr)):
            return node
        if not isinstance(node, (*_LOOPS, ast.Assign, ast.AnnAssign)):
            return self.generic_visit(node)
        self._namespace[_NOTE] = self._note  # `%reset` removes it
        call = f"{_NOTE}({sorted(set(_stored_names(node)))}, {isinstance(node, _LOOPS)})"
        note = ast.parse(call).body[0]
        for part in ast.walk(note):
            ast.copy_location(part, node)
        return [note, node]

    def _note(self, names: list[str], in_loop: bool) -> None:
        classes = tuple(each for each in self._namespace.values() if isinstance(each, type))
        for name in names:
            earlier = self.last.get(name)
            held = earlier.before_loop if earlier and earlier.in_loop else self._namespace.get(name)
            self.last[name] = Binding(in_loop, held if is_agent(held) else None, classes)


def _stored_names(node: ast.AST) -> Iterator[str]:
    """Yield the names that the node assigns to, wholly or in part, as in `agent.c = 2`."""
    if isinstance(getattr(node, "ctx", None), ast.Store):
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            yield node.id
            return
    if not isinstance(node, _SCOPES):
        for child in ast.iter_child_nodes(node):
            yield from _stored_names(child)
