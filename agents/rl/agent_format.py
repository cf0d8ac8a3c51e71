"""The saved-agent file: a NumPy `.npz` of float32 weights, and one JSON text named `about`."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from agents.files.writing import PathLike, atomic
from agents.rl.contest_features import CONTEST

FORMAT = "bandit-gym agent"
VERSION = 3  # an agent is written in the lowest format that holds it
MAX_BYTES = 64 * 2**20  # unpacked; a default agent has about 20 kB


def write(path: PathLike, content: Mapping[str, Any]) -> None:
    about = {key: each for key, each in content.items() if key != "weights" and each is not None}
    text = json.dumps({"format": FORMAT, "version": _version_for(about), **about})
    with atomic(path) as file:
        np.savez_compressed(file, about=np.array(text), **content["weights"])


def _version_for(about: Mapping[str, Any]) -> int:
    if about["network"] == "splitting" or CONTEST in about["features"]:
        return 3
    return 2 if "stride" in about else 1


def read(path: Path) -> dict[str, Any]:
    """Return what `write` was given. The zip's checksums catch damage."""
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES // 2**20} MB")
        if "about.npy" not in archive.namelist():
            raise ValueError("it is a zip file of something else")
    with np.load(path, allow_pickle=False) as arrays:
        content: dict[str, Any] = json.loads(str(arrays["about"]))
        if content.pop("format") != FORMAT:
            raise ValueError("it is a zip file of something else")
        if (version := content.pop("version")) not in range(1, VERSION + 1):
            raise ValueError(
                f"it has format {version}, and this release reads up to {VERSION}; upgrade"
            )
        return content | {"weights": {name: arrays[name] for name in arrays if name != "about"}}
