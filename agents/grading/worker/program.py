"""Runs a submission's file as its author did: a script whole, and a notebook cell by cell."""

import ast
import importlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType

from agents.grading.request import AGENT, PICKLED_AGENT, AgentRequest
from agents.grading.worker.bindings import BindingLog
from agents.grading.worker.cells import cells_of

_SCRIPT = "_submission"  # not "__main__", so that a script's guarded experiments stay out


class Program:
    """A submission's file, and the global names that running it defines.

    Attributes:
        cells: The cells to run with `run_cell`. A script has none, and is run by `run_script`.
    """

    def __init__(self, request: AgentRequest) -> None:
        self._request = request
        self._roots = [request.folder / each for each in request.file.parents]
        self._handed_in = set(request.path.parent.glob("*.py"))
        self._has_own_agents = False
        self.cells = None if request.file == PICKLED_AGENT else cells_of(request.path)
        self.module = ModuleType(_SCRIPT)
        if self.cells is not None:
            from agents.grading.worker.shell import NotebookShell

            self._shell = NotebookShell.start(request.folder.parent)
            self.module = self._shell.user_module
        self.names = vars(self.module)
        self.bindings = BindingLog(self.names)
        if self.cells is not None:
            self._shell.ast_transformers.append(self.bindings)
        if request.file.suffix.lower() == ".py":
            package = ".".join(request.file.parts[:-1])  # for relative imports
            self.names.update(__name__=_SCRIPT, __file__=str(request.path), __package__=package)
            sys.modules[_SCRIPT] = self.module
        sys.path[:0] = map(str, self._roots)

    def run_script(self) -> None:
        path = self._request.path
        if self._request.file == PICKLED_AGENT:
            import_path, content = pickle.loads(path.read_bytes())
            sys.path += import_path
            given = pickle.loads(content)
            kind = given if isinstance(given, type) else type(given)
            self.names.update({kind.__name__: kind} | ({} if given is kind else {AGENT: given}))
            return
        self._prefer_own_agents()
        tree = self.bindings.visit(ast.parse(path.read_bytes(), str(path)))
        exec(compile(tree, str(path), "exec", dont_inherit=True), self.names)

    def run_cell(self, number: int) -> list[BaseException]:
        """Run a cell, counted from 0, and return its errors. What it prints is dropped."""
        assert self.cells is not None
        place, source = self.cells[number]
        importlib.invalidate_caches()  # an earlier cell may have written a module
        self._prefer_own_agents()
        with _printing_dropped():
            return self._shell.errors_in(source, f"{self._request.path}, {place}")

    def imported_modules(self) -> list[ModuleType]:
        """Return the student's other modules that have been imported, without the teacher's."""
        beside = self._request.path.parent
        provided = [beside / each.name for each in self._request.provided]
        found = []
        for module in list(sys.modules.values()):
            file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
            is_own = file.is_relative_to(self._request.folder) and file != self._request.path
            if is_own and not any(map(file.is_relative_to, provided)):
                found.append(module)
        return found

    def written_modules(self) -> list[ModuleType]:
        """Import and return the modules with classes that the cells wrote, as by `%%writefile`."""
        modules = []
        for path in sorted(set(self._request.path.parent.glob("*.py")) - self._handed_in):
            try:
                if b"class " in path.read_bytes():
                    modules.append(importlib.import_module(path.stem))
            except (Exception, SystemExit):
                if path.stem == AGENT:  # any other may be an experiment
                    raise
        return modules

    def _prefer_own_agents(self) -> None:
        """Make `import agents` find the student's module or package of that name, if there is one.

        Python would pass over a folder with no `__init__.py`, so its modules join our package.
        """
        if self._has_own_agents:
            return
        ours = sys.modules["agents"]
        for root in self._roots:
            module = root / "agents.py"
            folder = root / "agents"
            if str(folder.resolve()) in ours.__path__:  # `check` was run in a clone
                return
            is_module = module.is_file() and module != self._request.path
            if is_module or (folder / "__init__.py").is_file():
                _forget("agents")
            elif any(folder.rglob("*.py")):
                ours.__path__.insert(0, str(folder))
                for each in folder.iterdir():
                    _forget(f"agents.{each.stem}")
                    vars(ours).pop(each.stem, None)
            else:
                continue
            self._has_own_agents = True
            return


def _forget(package: str) -> None:
    for name in [each for each in sys.modules if f"{each}.".startswith(f"{package}.")]:
        del sys.modules[name]


def flush_printing() -> None:
    with suppress(ValueError, OSError, RuntimeError):  # closed, or stopped in mid-write
        for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
            stream.flush()


@contextmanager
def _printing_dropped() -> Iterator[None]:
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with open(os.devnull, "wb") as nowhere:
        for descriptor in saved:
            os.dup2(nowhere.fileno(), descriptor)
    try:
        yield
    finally:
        flush_printing()
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)
