"""Runs a user's Python file so that it imports the modules beside it, and no other user's.

Two agents' folders may each hold a `helpers.py`. So a file's modules are in `sys.modules` only
while that file's code imports. It follows that their classes are pickled by value, and reach
workers that can't see the files.

An import inside a function runs after the file has been loaded, and perhaps on a worker. It is
compiled into a call on the file's `Importer`, which is pickled with the function as one of its
globals. An `__import__` in the module's builtins would not do: cloudpickle drops it, and
`importlib.import_module` and `pickle.load` bypass it.
"""

import ast
import site
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

OURS = frozenset({"agents", "bandit_gym", "__main__"})
_IMPORTER = "__importer__"  # the global that holds a user's file's `Importer`
_IMPORTING = ("import_module", "__import__")
_UNPICKLING = ("load", "loads")  # a pickle imports the modules of its classes
_INITIAL_PATH = frozenset(sys.path)


def _import_roots(folder: Path) -> list[Path]:
    """Return the folder, and those inside it that its code has put on the path."""
    added = (Path(entry).resolve() for entry in sys.path if entry not in _INITIAL_PATH)
    return list(dict.fromkeys([folder, *(each for each in added if each.is_relative_to(folder))]))


def sources_of(path: Path) -> dict[Path, bytes]:
    """Return the file's content, and that of each file beside it that it imports, however late."""
    found = {}
    waiting = [path]
    roots = _import_roots(path.parent)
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


def _compile(source: bytes, path: str) -> CodeType:
    """Compile a file so that the imports inside its functions go through its `Importer`."""
    tree = _LateImports().visit(ast.parse(source, path))
    code: CodeType = compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)
    return code


class _LateImports(ast.NodeTransformer):
    """Hands the imports in functions, and the calls that may import, to the `Importer`."""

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
        guard = _importer_call("importing", [ast.Constant(name) for name in names], [])
        return ast.copy_location(ast.With([ast.withitem(guard)], [node]), node)

    visit_ImportFrom = visit_Import

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        owner = getattr(getattr(node.func, "value", None), "id", "self")
        imports = _called(node) in _IMPORTING + _UNPICKLING * (owner != "self")
        if not (self.in_function and imports):
            return node
        return ast.copy_location(
            _importer_call("call", [node.func, *node.args], node.keywords), node
        )


def _importer_call(name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> ast.Call:
    return ast.Call(
        ast.Attribute(ast.Name(_IMPORTER, ast.Load()), name, ast.Load()), arguments, keywords
    )


_LOCK = threading.RLock()
_RECEIVED: dict[str, "Importer"] = {}  # on a worker, so that each module is imported once
_MOST_RECEIVED = 32


class Importer:
    """One loading of a user's file, with the modules that it has imported from its folder.

    Their sources are read beforehand, so that a later edit changes no run.
    """

    def __init__(self, path: Path, sources: dict[Path, bytes], shown: str) -> None:
        self.path = path
        self.sources = sources
        self.shown = shown  # the path as the user wrote it
        self.roots = [path.parent]
        self.identity = uuid.uuid4().hex
        self.must_run = False  # true on a worker, if the file may have set up its modules
        self._modules: dict[str, ModuleType] = {}
        self._names: set[str] = set()
        self._searched: list[str] | None = None
        self._is_installed = False
        self._imported_on_load = False

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"roots": self.roots, "must_run": self._imported_on_load}
        return _received, (self.identity, self.path, self.sources, self.shown, state)

    def run(self) -> ModuleType:
        module = ModuleType("_users_file")
        vars(module).update({"__file__": self.shown, _IMPORTER: self})
        with self._installed():
            sys.modules[module.__name__] = module  # dataclasses look for it there
            try:
                exec(_compile(self.sources[self.path], self.shown), vars(module))
            finally:
                sys.modules.pop(module.__name__, None)
            self._imported_on_load = bool(self._modules)
        return module

    def importing(self, *names: str) -> AbstractContextManager[None]:
        """Return a context in which to import these modules or, with none named, any."""
        if self.names.isdisjoint(names) and (names or not self.names):
            return nullcontext()
        if self.must_run:
            self.must_run = False
            self.run()
        return self._installed()

    def call(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        with self.importing():
            return function(*arguments, **keywords)

    @property
    def names(self) -> set[str]:
        """The names of the top-level modules that might lie beside the file."""
        if sys.path != self._searched:
            self._searched = list(sys.path)
            self.roots = list(dict.fromkeys([*self.roots, *_import_roots(self.path.parent)]))
            entries = (each for root in self.roots for each in root.glob("*"))
            found = {each.stem for each in entries if each.suffix == ".py" or each.is_dir()}
            self._names = found - OURS - set(sys.builtin_module_names)
        return self._names

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Find a module beside the file. Python calls this while it is on `sys.meta_path`."""
        if path is not None and name.partition(".")[0] not in self._modules:
            return None
        spec = PathFinder.find_spec(name, path) if path is not None else self._top_level(name)
        if spec is None:
            return None
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, self)
        elif spec.loader is not None:  # compiled code can be loaded only once
            return spec
        self._modules[name] = ModuleType(name)  # a placeholder, until `_installed` ends
        return spec

    def _top_level(self, name: str) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, [*map(str, self.roots), *sys.path])
        if spec is None:
            return None
        places = list(spec.submodule_search_locations or ())
        if Path(places[0] if places else str(spec.origin)).parent not in self.roots:
            return None
        spec.submodule_search_locations = places or None  # or it would follow sys.path
        return spec

    @contextmanager
    def _installed(self) -> Iterator[None]:
        """Put this file's modules in `sys.modules` meanwhile, hiding any of the same names."""
        with _LOCK:
            if self._is_installed:
                yield
                return
            hidden = {name: sys.modules.pop(name) for name in self._shadowed()}
            sys.modules.update(self._modules)
            sys.meta_path.insert(0, self)
            self._is_installed = True
            try:
                yield
            finally:
                self._is_installed = False
                sys.meta_path.remove(self)
                loaded = self._modules.keys() & sys.modules.keys()
                self._modules = {name: sys.modules.pop(name) for name in loaded}
                sys.modules.update(hidden)

    def _shadowed(self) -> list[str]:
        """Return the modules that the program has imported under the names of this file's."""
        taken = {
            name
            for name in self.names & sys.modules.keys()
            if name in self._modules or (not is_library(name) and self._top_level(name))
        }
        return [name for name in sys.modules if name.partition(".")[0] in taken] if taken else []


class _Loader(SourceFileLoader):
    """Loads a user's module from source, as bytecode would hide two edits within a second."""

    def __init__(self, name: str, path: str, importer: Importer) -> None:
        super().__init__(name, path)
        self.importer = importer

    def exec_module(self, module: ModuleType) -> None:
        vars(module)[_IMPORTER] = self.importer
        super().exec_module(module)

    def get_code(self, fullname: str | None) -> CodeType:
        source = self.importer.sources.get(Path(self.path))
        return _compile(self.get_data(self.path) if source is None else source, self.path)


def run_module(path: Path) -> ModuleType:
    """Run the file, and return it as a module."""
    whole = path.resolve()
    return Importer(whole, sources_of(whole), str(path)).run()


def is_library(name: str) -> bool:
    """Return whether a top-level module, as it is loaded now, is installed or comes with Python."""
    installed = (*site.getsitepackages(), site.getusersitepackages())
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name in sys.stdlib_module_names or file.startswith(installed)


def _received(
    identity: str, path: Path, sources: dict[Path, bytes], shown: str, state: dict[str, Any]
) -> Importer:
    """Return this process's copy of an unpickled `Importer`."""
    if identity not in _RECEIVED:
        if len(_RECEIVED) == _MOST_RECEIVED:
            del _RECEIVED[next(iter(_RECEIVED))]
        _RECEIVED[identity] = Importer(path, sources, shown)
        vars(_RECEIVED[identity]).update(state)
    return _RECEIVED[identity]
