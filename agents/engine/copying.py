"""Copies agents and environments for the runs that they play, here and on other processes.

A copy must behave as its original would. `copy.deepcopy` falls short of that: it shares closures
and built-in bound methods with the original, and parts an array from its views. So copies are made
by pickling. A generator in a copy gets a stream of its own, or every copy would repeat its draws.
"""

import copy
import io
import pickle
import random
import weakref
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, Generic, Self, TypeVar

import cloudpickle
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import RecordVideo
from numpy.random import Generator, RandomState

from agents.engine.environment import Env, core, layers
from agents.engine.generators import (
    bits_of,
    generators_in,
    global_generators,
    is_generator,
    joined,
    parts,
    reseed,
    users_objects,
)

Thing = TypeVar("Thing")

_ADVICE = {
    "agent": "Make that in reset, or give the agent a __getstate__ that leaves it out",
    "environment": "Leave out what holds it; record= keeps each run's rewards and actions",
}
_SHARED = (type, ModuleType, CodeType, property, weakref.ref, EnvSpec, random.SystemRandom)


class ViewPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles arrays that share their memory as views of one array.

    Args:
        shared: The ids of the arrays whose views stay views. A lone view leaves its base behind.
    """

    def __init__(self, shared: Container[int]) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file, protocol=4)
        self._shared, self._users = shared, Counter[int]()

    @classmethod
    def of(cls, thing: Any) -> Self:
        """Return a pickler that has dumped `thing`. A first try finds which arrays share memory."""
        (pickler := cls(())).dump(thing)
        if shared := {owner for owner, users in pickler._users.items() if users > 1}:
            (pickler := cls(shared)).dump(thing)
        return pickler

    def reducer_override(self, thing: Any) -> Any:
        if type(thing) is np.ndarray and thing.size and not thing.dtype.hasobject:
            base = thing.base if type(thing.base) is np.ndarray else thing
            self._users[id(base)] += 1
            if base is not thing and id(base) in self._shared and base.flags.forc:
                offset = thing.ctypes.data - base.ctypes.data
                layout = thing.shape, thing.dtype, offset, thing.strides, thing.flags.writeable
                return _view_of, (base, *layout)
        return super().reducer_override(thing)


def _view_of(base: Any, shape: Any, dtype: Any, offset: int, strides: Any, writeable: bool) -> Any:
    view: Any = np.ndarray(shape, dtype, base, offset, strides)
    view.flags.writeable = writeable and base.flags.writeable
    return view


class _LocalPickler(ViewPickler):
    """Pickles for this process, where code is shared and `__deepcopy__` is obeyed."""

    def __init__(self, shared: Container[int]) -> None:
        super().__init__(shared)
        self.outside: list[tuple[Any, bool]] = []  # each object, and whether it copies itself
        self.generators: list[Any] = []

    def persistent_id(self, thing: Any) -> int | None:
        if isinstance(thing, _Shared):
            self.outside.append((thing.value, False))
        elif isinstance(thing, _SHARED) or _is_stateless(thing):
            self.outside.append((thing, False))
        elif hasattr(type(thing), "__deepcopy__") and not isinstance(
            thing, np.ndarray | np.generic
        ):
            self.outside.append((thing, True))
        else:
            return None
        return len(self.outside) - 1

    def reducer_override(self, thing: Any) -> Any:
        if is_generator(thing) and not isinstance(thing, Generator | RandomState):
            self.generators.append(thing)  # those two are pickled with their `BitGenerator`
        if type(thing) is MethodType:
            return MethodType, (thing.__func__, thing.__self__)
        if type(thing) is FunctionType:
            state = {"__defaults__": thing.__defaults__, "__kwdefaults__": thing.__kwdefaults__}
            return _function_like, (_Shared(thing), thing.__closure__), (vars(thing), state)
        if type(thing) is CellType:
            with suppress(ValueError):  # it is empty
                return CellType, (), (None, {"cell_contents": thing.cell_contents})
            return CellType, ()
        return super().reducer_override(thing)


class _Shared:
    """Marks a value that copies share, though they would copy others of its type."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _is_stateless(thing: Any) -> bool:
    """Return whether it is a bare sentinel, or a function that holds nothing of an instance's."""
    if type(thing) is not FunctionType:
        return type(thing) is object
    holds = thing.__closure__ or thing.__defaults__ or thing.__kwdefaults__
    return not (holds and "<locals>" in thing.__code__.co_qualname)


def _function_like(original: FunctionType, closure: Any) -> FunctionType:
    return FunctionType(original.__code__, original.__globals__, original.__name__, None, closure)


class Copies(Generic[Thing]):
    """Makes copies of an agent or an environment, as it is now. `role` says which it is."""

    def __init__(self, thing: Thing, role: str) -> None:
        self._original, self._role = thing, role
        try:
            self._pickle(thing)
        except Exception as error:
            raise self._refusal(error) from None

    def _pickle(self, thing: Any) -> None:
        pickler = _LocalPickler.of(thing)
        self.generators = list(pickler.generators)
        pickler.dump(self.generators)
        self._bytes, self._outside = pickler.file.getvalue(), pickler.outside

    def copy(self, *run_key: int) -> Thing:
        """Return a copy. With a key, each generator in it gets a stream for that key."""
        unpickler = _Unpickler(self._bytes, self._outside)
        try:
            copied: Thing = unpickler.load()
        except Exception as error:
            raise self._refusal(error) from None
        if run_key and self.generators:
            reseed(unpickler.load(), *run_key)
        return copied

    def _refusal(self, error: Exception) -> TypeError:
        def attempt(part: Any) -> None:
            self._pickle(part)
            _Unpickler(self._bytes, self._outside).load()

        return TypeError(
            f"each run plays its own copy of the {self._role}, but "
            f"{culprit(self._original, attempt)}, which can't be copied ({error}). "
            + _ADVICE[self._role]
        )


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, outside: list[tuple[Any, bool]]) -> None:
        super().__init__(io.BytesIO(content))
        self._outside, self._copied = outside, dict[int, Any]()

    def persistent_load(self, position: Any) -> Any:
        thing, copies_itself = self._outside[position]
        return copy.deepcopy(thing, self._copied) if copies_itself else thing


def copy_of(thing: Thing, role: str) -> Thing:
    """Return one copy of an "agent" or an "environment"."""
    return Copies(thing, role).copy()


@contextmanager
def own_env(copies: Copies[Env], run: int | None, *run_key: int) -> Iterator[Env]:
    """Yield a run's copy of the environment, and close it. No copy draws for a person.

    Videos are numbered by run, so that none replaces another. With no run, none is recorded.
    """
    with closing(copies.copy(*run_key)) as env:
        if core(env).render_mode == "human":
            core(env).render_mode = None
        for layer in layers(env):
            if isinstance(layer, RecordVideo) and run is None:
                layer.episode_trigger = layer.step_trigger = None
            elif isinstance(layer, RecordVideo) and run is not None:
                layer.episode_id += run
                layer.step_id += run * len(core(env).setting.sizes)
        yield env


def packed(job: Any) -> bytes:
    """Return a job as it travels to another process, or say which part of it can't."""
    _generators_of_copies(job)  # which refuses what no worker could copy either
    try:
        return ViewPickler.of(job).file.getvalue()
    except Exception as error:
        players = [job.runner.agent, job.runner.env]
        _, thing = next(_failing(players, cloudpickle.dumps, set()), ("", job))
        raise TypeError(
            f"the work is sent to other processes, but {culprit(thing, cloudpickle.dumps)}, which "
            f"can't be pickled ({error}). Make it where it is used, as in reset"
        ) from None


def unpacked(payload: bytes, first_run: int) -> Any:
    """Return a packed job, for the block that starts at `first_run`.

    Every worker finds the generators of the user's modules in the same state, so they are reseeded.
    """
    job, generators = _unpacked(payload)
    reseed(generators, first_run)
    return job


@lru_cache(maxsize=1)
def _unpacked(payload: bytes) -> tuple[Any, list[Any]]:
    job = pickle.loads(payload)
    found = generators_in(users_objects(job.runner.agent, job.runner.env)) | global_generators()
    copied = _generators_of_copies(job)
    return job, [each for each in map(bits_of, found.values()) if each not in copied]


def _generators_of_copies(job: Any) -> list[Any]:
    agents, envs = Copies(job.runner.agent, "agent"), Copies(job.runner.env, "environment")
    return [*agents.generators, *envs.generators]


def culprit(thing: Any, attempt: Callable[[Any], Any]) -> str:
    """Name the innermost part of `thing` on which `attempt` fails, and say what that is."""
    path, seen = type(thing).__name__, {id(thing)}
    while found := next(_failing(thing, attempt, seen), None):
        step, thing = found
        path = joined(path, step)
    kind = "an open file" if isinstance(thing, io.IOBase) else f"a {type(thing).__name__}"
    return f"{path} is {kind}"


def _failing(
    thing: Any, attempt: Callable[[Any], Any], seen: set[int]
) -> Iterator[tuple[str, Any]]:
    for step, part in parts(thing):
        if id(part) not in seen:
            seen.add(id(part))
            try:
                attempt(part)
            except Exception:
                yield step, part
