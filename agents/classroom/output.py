"""The folder of results. Only files that an earlier grading wrote, unchanged, are replaced."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from agents.files.writing import atomic, check_writable

_RECORD = ".bandit-gym-grades"  # a checksum of each file written


def check_output(out: Path) -> list[Path]:
    """Return the files of the last grading, or refuse a folder that holds anything else."""
    check_writable(out / _RECORD)
    known = (out / _RECORD).read_text("ascii").split() if (out / _RECORD).is_file() else []
    files = [
        path
        for path in out.rglob("*")
        if (path.is_symlink() or not path.is_dir()) and path.name not in (_RECORD, ".DS_Store")
    ]
    for path in files:
        name = path.relative_to(out).as_posix()
        if not (known and path.is_file() and _checksum(name, path.read_bytes()) in known):
            raise ValueError(
                f"{out} holds {name!r}, which grade did not write or which has been changed "
                "since; move it, or give another --out"
            )
    return files


def write_output(out: Path, files: Mapping[str, bytes]) -> None:
    for path in check_output(out):
        path.unlink()
    record = "".join(f"{_checksum(name, content)}\n" for name, content in files.items())
    for name, content in {_RECORD: record.encode(), **files}.items():
        with atomic(out / name) as file:
            file.write(content)


def _checksum(name: str, content: bytes) -> str:
    return hashlib.sha256(ascii(name).encode() + content).hexdigest()
