"""Finds the random generators that a user's object can reach, and the names in its code."""

import random
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from agents.engine.copying import parts
from agents.policies.base import is_ours
from bandit_gym.core.imports import NEIGHBOURS
from bandit_gym.core.neighbours import is_library
from bandit_gym.envs.single import BanditEnv

_MOST_OBJECTS = 5000
_MOST_PARTS = 200  # of one object


def reachable(roots: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the objects within reach by their paths, nearest first, but not libraries' code."""
    waiting, seen = deque(roots.items()), dict[int, Any]()
    while waiting and len(seen) < _MOST_OBJECTS:
        path, thing = waiting.popleft()
        if id(thing) in seen or _is_out_of_bounds(thing):
            continue
        seen[id(thing)] = thing
        yield path, thing
        for step, part in islice(parts(thing), _MOST_PARTS):
            if not (step.endswith(NEIGHBOURS) or isinstance(part, int | float | str)):
                waiting.append((path + step if step[0] in ".[" else step, part))


def _is_out_of_bounds(thing: Any) -> bool:
    if isinstance(thing, type | FunctionType):
        return is_ours(thing) or is_library(str(thing.__module__).partition(".")[0])
    return isinstance(thing, BanditEnv)


def generators_in(roots: Mapping[str, Any]) -> dict[str, Any]:
    kinds: list[type] = [np.random.Generator, np.random.RandomState, random.Random]
    kinds += [torch.Generator] if (torch := sys.modules.get("torch")) else []
    return {
        path: each
        for path, each in reachable(roots)
        if isinstance(each, tuple(kinds)) and not isinstance(each, random.SystemRandom)
    }


def names_in(roots: Mapping[str, Any]) -> dict[str, set[str]]:
    """Return the names that each of the user's functions mentions."""
    functions = (each for _, each in reachable(roots) if isinstance(each, FunctionType))
    return {each.__qualname__: set(_names(each.__code__)) for each in functions}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def global_generators() -> dict[str, Any]:
    numpy: Any = np.random
    python: Any = random.seed
    found = {"NumPy's global generator": numpy.mtrand._rand, "the random module": python.__self__}
    if torch := sys.modules.get("torch"):
        found["torch's global generator"] = torch.default_generator
    return found


@contextmanager
def preserved(found: Iterable[Any]) -> Iterator[None]:
    states = [(each, _state(each)) for each in found]
    try:
        yield
    finally:
        for each, state in states:
            if isinstance(each, np.random.Generator):
                each.bit_generator.state = state
            else:
                (each.setstate if isinstance(each, random.Random) else each.set_state)(state)


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def position(generator: Any) -> str:
    """Return a text that is the same for two generators only if their next draws are."""
    state = _state(generator)
    with np.printoptions(threshold=sys.maxsize):
        return repr(state.tolist() if hasattr(state, "tolist") else state)


def move_on(generator: Any) -> None:
    if hasattr(generator, "random"):
        generator.random()
    else:
        sys.modules["torch"].rand(1, generator=generator, device=generator.device)
