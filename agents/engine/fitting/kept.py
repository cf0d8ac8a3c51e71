"""Keeps fitted agents on disk, so that work that was stopped need not fit them again.

A file is named by a digest of the agent, the environment, the seed and the software. It also lists
the other files that the fit read, and serves only while those are unchanged. It holds a line with
its format and checksum, a line of JSON with that list, and a pickle.
"""

import hashlib
import io
import json
import os
import pickle
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from agents.engine.copying import ViewPickler
from agents.engine.environment import describe, plain_setting
from agents.engine.fitting.fit import Fit
from agents.engine.job import Chosen
from agents.files import fingerprint
from agents.files.object_digest import ObjectDigest
from agents.files.reads import Reads, are_unchanged, files_read
from agents.files.writing import CacheFolder
from agents.optimal import cache
from agents.policies.base import Caveat, is_stock

_FORMAT = "bandit-gym fitted agent 1"
_LIMIT = 2 * 10**9
_RL_LIBRARIES = ("torch-", "stable_baselines3-", "sb3_contrib-")
# By class of agent: its later fits may remember what an earlier one read.
_READ: dict[type, Reads] = {}


def folder() -> CacheFolder:
    """Return the folder in which fitted agents are kept."""
    tables = cache.folder()
    names = r"[0-9a-f]{32}\.pickle"
    return CacheFolder("fitted agents", tables.path / "fitted", names, _LIMIT, tables.variable)


class Fitted(NamedTuple):
    """The training seeds that a fit gave, and the state of each file that it read."""

    seeds: list[Chosen]
    reads: Reads


class KeptFit:
    """A fit as it is defined now, which can be run, sent to a worker, saved and loaded.

    Attributes:
        keep: Whether it is saved and loaded at all.
        shared: What the fits that are made together have read so far. A later one may use that
            unseen, through a cached function or a module that is already imported.
    """

    def __init__(self, fit: Fit, keep: bool, shared: Reads) -> None:
        self.fit, self.keep, self.shared = fit, keep, shared

    @cached_property
    def _digest(self) -> ObjectDigest:
        fit = self.fit
        env = describe(fit.env), plain_setting(fit.env) or fit.env
        return ObjectDigest((fit.agent, env, fit.seed, fit.takes("rank_by") and fit.rank_by))

    @property
    def definitions(self) -> list[Any]:
        return self._digest.definitions

    @property
    def _has_own_code(self) -> bool:
        return bool(self.definitions) or not is_stock(self.fit.agent)

    @cached_property
    def _name(self) -> str:
        installed = fingerprint.installed()
        if not self._has_own_code:  # then no other library takes part
            installed = [each for each in installed if each.startswith(_RL_LIBRARIES)]
        software = fingerprint.versions(), fingerprint.package_digest(), installed
        return f"{fingerprint.digest(self._digest.key, software)}.pickle"

    def load(self) -> list[Chosen] | None:
        """Return the kept training seeds, if there are any that a new fit would give too."""
        if not self.keep or self._digest.obstacle:
            return None
        return folder().load(self._name, self._read)

    def _read(self, file: BinaryIO) -> list[Chosen] | None:
        heading, _, body = file.read().partition(b"\n")
        if heading != _heading(body):
            raise ValueError("the checksum is wrong")
        listed, _, payload = body.partition(b"\n")
        started_in, reads = json.loads(listed)
        if reads and not (started_in == os.getcwd() and are_unchanged(reads)):
            return None
        seeds: list[Chosen] = unpickled(payload, self.definitions)
        return seeds

    def runner(self) -> "partial[Fitted]":
        """Return a function of `workers` and `progress` that makes the fit, in any process."""
        return partial(_run, self.fit, watched=self.keep and self._has_own_code)

    def save(self, fitted: Fitted) -> list[Chosen]:
        """Keep the training seeds and return them, with a note if they can't be kept."""
        if self.keep and self._has_own_code:
            self.shared |= {path: state for path, state in fitted.reads.items() if path}
            fitted = fitted._replace(reads=self.shared | fitted.reads)
        if not (self.keep and (obstacle := self._digest.obstacle or self._write(fitted))):
            return fitted.seeds
        note = Caveat(f"the fitted agent was not kept for next time, as {obstacle}")
        return [replace(each, caveats=[*each.caveats, note]) for each in fitted.seeds]

    def _write(self, fitted: Fitted) -> str | None:
        """Write the file, or return why that can't be done."""
        if "" in fitted.reads:
            return "its fit_to ran another program or used the network, whose answers may change"
        try:
            payload = pickled(fitted.seeds, self.definitions)
            unpickled(payload, self.definitions)
        except Exception as error:  # an object's own `__reduce__` may raise anything
            return f"it can't be pickled ({error})"
        body = json.dumps([os.getcwd(), fitted.reads]).encode() + b"\n" + payload
        folder().save(self._name, lambda file: file.write(_heading(body) + b"\n" + body))
        return None


def _run(fit: Fit, workers: int = 1, progress: bool = False, *, watched: bool) -> Fitted:
    """Make the fit. If it is `watched`, note the files that it reads, apart from our caches."""
    if not watched:
        return Fitted(fit.run(workers, progress), {})
    from agents.engine.compiler import disk_cache

    caches = [str(each.path) for each in (folder(), disk_cache.folder()) if each]
    with files_read(*caches, inputs_only=True) as reads:
        seeds = fit.run(workers, progress)
    known = _READ.setdefault(type(fit.agent), {})
    known |= {path: state for path, state in reads.items() if not _is_table(Path(path))}
    return Fitted(seeds, dict(known))


def _is_table(path: Path) -> bool:
    tables = cache.folder()
    return path.parent == tables.path.absolute() and bool(re.fullmatch(tables.pattern, path.name))


def _heading(body: bytes) -> bytes:
    return f"{_FORMAT} {hashlib.sha256(body).hexdigest()}".encode()


def pickled(thing: object, definitions: Sequence[Any] = ()) -> bytes:
    """Return a pickle that refers to the user's classes and functions by their place in a list.

    To load one that held their code would overwrite the user's classes with copies.
    """
    places = {id(each): at for at, each in enumerate(definitions)}

    class Pickler(ViewPickler):
        def persistent_id(self, thing: Any) -> int | None:
            return places.get(id(thing))

    return Pickler.of(thing).file.getvalue()


def unpickled(payload: bytes, definitions: Sequence[Any] = ()) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: Any) -> Any:
            return definitions[place]

    return Unpickler(io.BytesIO(payload)).load()
