"""An IPython shell that runs a notebook's cells as Jupyter would, but with no shell or window."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.error import UsageError
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell
from IPython.utils.text import SList
from traitlets.config import Config

_SKIPPED_LINE_MAGICS = ("pip", "conda", "mamba", "micromamba", "uv", "matplotlib", "gui", "pdb")
_MISSING = (ImportError, OSError, EOFError, UsageError)  # the last is for an unknown magic


class _Compiler(CachingCompiler):
    """Gives a cell's code the file name by which tracebacks should show it."""

    cell_name = ""

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        return self.cell_name


class NotebookShell(InteractiveShell):
    """Runs cells, and collects their errors where IPython would print them."""

    errors: list[BaseException]

    @classmethod
    def start(cls, settings_folder: Path) -> "NotebookShell":
        config = Config({"HistoryManager": {"enabled": False}})
        shell: Any = cls.instance(
            config=config, ipython_dir=str(settings_folder), compiler_class=_Compiler
        )
        magics = shell.magics_manager
        for name in _SKIPPED_LINE_MAGICS:
            magics.register_function(_skip, "line", name)
        for name in ["script", *shell.find_cell_magic("script").__self__.script_magics]:
            magics.register_function(_skip, "cell", name)
        return cls.instance()

    def errors_in(self, source: str, name: str) -> list[BaseException]:
        """Run a cell under this file name, and return its errors."""
        self.errors = []
        assert isinstance(self.compile, _Compiler)
        self.compile.cell_name = name
        InteractiveShell.run_cell(self, source, store_history=True)
        return self.errors

    async def run_code(
        self, code_obj: CodeType, result: ExecutionResult | None = None, *, async_: bool = False
    ) -> bool:
        """Run one statement of a cell, and return whether an error ends the cell there.

        A cell goes on if it first failed for want of a package, a file or input: its author had it.
        """
        run: Any = super().run_code
        failed = await run(code_obj, result, async_=async_)
        if failed and self.errors and isinstance(self.errors[0], _MISSING):
            return not isinstance(self.errors[-1], Exception)
        return bool(failed)

    def showtraceback(self, *details: Any, **options: Any) -> None:
        if (error := sys.exception()) is not None:
            self.errors.append(error)

    showsyntaxerror = showindentationerror = showtraceback

    def system(self, cmd: str) -> None:
        """Skip a shell line. Only `mkdir` is obeyed, as a later cell may write a module there."""
        with suppress(ValueError, OSError):
            program, *words = shlex.split(cmd)
            for path in map(Path, words if program == "mkdir" else ()):
                if path.name[:1] != "-" and path.resolve().is_relative_to(Path.cwd()):
                    path.mkdir(parents=True, exist_ok=True)

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
        return SList() if split else ""

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"

    def ask_exit(self) -> None:
        raise SystemExit


def _skip(line: str, cell: str | None = None) -> None:
    pass
