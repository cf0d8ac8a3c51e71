"""A leading underscore means that nothing outside the name's own folder uses it."""

import ast
import re
from collections import defaultdict

import pytest
from helpers import ROOT

PACKAGES = ("agents", "bandit_gym")
is_private = re.compile(r"_(?!_)\w+(?<!_)").fullmatch


def bound_names(tree):
    """Yield the functions, classes, variables and attributes that a file defines."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.attr if getattr(node.value, "id", None) == "self" else ""


def imported_paths(node):
    if isinstance(node, ast.Import):
        return [alias.name.split(".") for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [[*node.module.split("."), alias.name] for alias in node.names]
    return []


def trespasses(root):
    paths = [path for package in PACKAGES for path in (root / package).rglob("*.py")]
    trees = {path: ast.parse(path.read_bytes()) for path in paths}
    owners = defaultdict(set)
    for path, tree in trees.items():
        for name in filter(is_private, bound_names(tree)):
            owners[name].add(path.parent)
    for path, tree in trees.items():
        for node in ast.walk(tree):
            uses = [(node.attr, owners[node.attr])] if isinstance(node, ast.Attribute) else []
            for parts in imported_paths(node):
                for at, part in enumerate(parts):
                    if parts[0] in PACKAGES and is_private(part):
                        owner = root.joinpath(*parts[:at])
                        uses.append((part, {owner if owner.is_dir() else owner.parent}))
            for name, folders in uses:
                if folders and path.parent not in folders:
                    yield f"{path.relative_to(root).as_posix()}:{node.lineno} {name}"


@pytest.mark.slow
def test_no_private_name_leaves_its_folder():
    assert list(trespasses(ROOT)) == []


@pytest.mark.parametrize(
    "line",
    [
        "from bandit_gym.low._hidden import Thing",
        "from bandit_gym.low import _hidden",
        "from bandit_gym.low.open import _helper",
        "import bandit_gym.low._hidden",
        "thing._count += 1",
        "module._helper()",
    ],
)
def test_each_kind_of_trespass_is_found(tmp_path, line):
    files = {
        "bandit_gym/low/_hidden.py": "class Thing:\n    def f(self): self._count = 0",
        "bandit_gym/low/open.py": "def _helper(): pass",
        "bandit_gym/low/neighbour.py": line,
        "agents/high.py": line,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert [each.split()[0] for each in trespasses(tmp_path)] == ["agents/high.py:1"]
