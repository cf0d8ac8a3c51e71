"""Keys for stored work. They cover what decides the numbers, and stay the same across releases."""

import ast
import hashlib
import json
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from agents.rl.checkpoint import Checkpoint
from bandit_gym.core.user_modules import sources_of

_FIRST_RELEASE = "0.1.0"  # whose keys every later one keeps


def key_of(*parts: Any) -> str:
    text = json.dumps([_FIRST_RELEASE, *parts], sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def file_key(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checkpoint_key(checkpoint: Checkpoint) -> str:
    weights = {
        name: hashlib.sha256(each.tobytes()).hexdigest()
        for name, each in checkpoint.weights.items()
    }
    strides = [] if checkpoint.stride is None else [checkpoint.stride]
    return key_of(checkpoint.network, checkpoint.features, checkpoint.trained_on, weights, *strides)


@cache
def code_key(name: str) -> str:
    """A built-in agent keeps the key that the first release made of its file, if it was there."""
    first: dict[str, str] = json.loads(Path(__file__).with_name("first_keys.json").read_bytes())
    return first.get(name, name)


def built_in_key(name: str, arguments: Mapping[str, Any]) -> str:
    return key_of(name, arguments, code_key(name))


class Aliases:
    """The key under which a store first knew a thing, by each description that it has had since.

    `stored` is called once one is needed.
    """

    def __init__(self, stored: Callable[[], Mapping[str, str]]) -> None:
        self._stored, self.met = stored, dict[str, str]()

    @cached_property
    def _known(self) -> Mapping[str, str]:
        return self._stored()

    def get(self, description: str) -> str | None:
        return self.met.get(description) or self._known.get(description)

    def source_key(self, path: Path) -> str:
        """Cover a file and those beside it that it imports, but not comments, docs or layout."""
        whole = path.resolve()
        sources = {
            file.relative_to(whole.parent).as_posix(): source
            for file, source in sources_of(whole).items()
        }
        exact = key_of({name: hashlib.sha256(each).hexdigest() for name, each in sources.items()})
        meaning = key_of({name: _code_alone(each) for name, each in sources.items()})
        key = self.met[exact] = self.met[meaning] = self.get(exact) or self.get(meaning) or exact
        return key


def _code_alone(source: bytes) -> str:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # then importing it fails too
        return source.hex()
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [each for each in body if not _does_nothing(each)]
    return ast.dump(tree)


def _does_nothing(statement: ast.stmt) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_text or isinstance(statement, ast.Pass)
