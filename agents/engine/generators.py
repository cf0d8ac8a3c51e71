"""Finds and reseeds the random generators of a user's own, beside those that the engine gives."""

import io
import random
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.random import BitGenerator, Generator, RandomState, SeedSequence

from agents.engine.environment import Env, additions, core
from agents.policies.base import is_ours
from bandit_gym.arms.custom import has_own_sample
from bandit_gym.core.user_modules import is_library
from bandit_gym.envs.single import BanditEnv

_MOST_OBJECTS = 5000  # that a search for generators looks at
_MOST_PARTS = 200  # of one object


def reseed(generators: Iterable[Any], *key: int) -> None:
    """Move each generator to a stream that follows from its state and the key."""
    for generator in map(bits_of, generators):
        if isinstance(generator, BitGenerator):
            seed = SeedSequence([*key, generator.random_raw()])
            generator.state = type(generator)(seed).state
        elif isinstance(generator, random.Random):
            generator.seed(f"{key} {generator.getrandbits(64)}")
        else:
            own = sys.modules["torch"].randint(
                2**62, (), generator=generator, device=generator.device
            )
            generator.manual_seed(int(SeedSequence([*key, int(own)]).generate_state(1)[0]))


def bits_of(generator: Any) -> Any:
    """Return the object that holds a generator's state."""
    if isinstance(generator, RandomState):
        return generator._bit_generator
    return getattr(generator, "bit_generator", generator)


def is_generator(thing: Any) -> bool:
    if isinstance(thing, Generator | BitGenerator | RandomState | random.Random):
        return not isinstance(thing, random.SystemRandom)
    return isinstance(thing, getattr(sys.modules.get("torch"), "Generator", ()))


def global_generators() -> dict[str, Any]:
    """Return the generators behind `np.random`, `random` and torch, by name."""
    numpy: Any = np.random
    seed: Any = random.seed
    found = {
        "NumPy's global generator": numpy.get_bit_generator(),
        "the random module": seed.__self__,
    }
    if torch := sys.modules.get("torch"):
        found["torch's global generator"] = torch.default_generator
    return found


def users_objects(agent: Any, env: Env) -> dict[str, Any]:
    """Return the arms, wrappers and agent that bring a user's code into a run, by name."""
    own_arms = filter(has_own_sample, core(env).setting.arms)
    own_agent = [] if is_ours(type(agent)) else [agent]
    return {type(each).__name__: each for each in (*own_arms, *additions(env), *own_agent)}


def generators_in(roots: Mapping[str, Any]) -> dict[str, Any]:
    """Return the generators that these objects hold or their code names, by the path to each."""
    waiting, seen, found = deque(roots.items()), dict[int, Any](), {}
    while waiting and len(seen) < _MOST_OBJECTS:
        path, thing = waiting.popleft()
        if id(thing) in seen or _is_not_the_users(thing):
            continue
        seen[id(thing)] = thing
        if is_generator(thing):
            found[path] = thing
        for step, part in islice(parts(thing), _MOST_PARTS):
            if not isinstance(part, int | float | str):
                waiting.append((joined(path, step), part))
    return found


def _is_not_the_users(thing: Any) -> bool:
    if isinstance(thing, type | FunctionType):
        return is_ours(thing) or is_library(str(thing.__module__).partition(".")[0])
    return isinstance(thing, BanditEnv)


def joined(path: str, step: str) -> str:
    """Return the path to a part. An attribute or an item extends it, and a name replaces it."""
    return path + step if step[0] in ".[" else step


def parts(thing: Any) -> Iterator[tuple[str, Any]]:
    """Yield what `thing` holds or its code names, each with the step or the name that finds it."""
    if isinstance(thing, dict):
        yield from ((f"[{key!r}]", each) for key, each in thing.items())
    elif isinstance(thing, list | tuple):
        yield from ((f"[{at}]", each) for at, each in enumerate(thing))
    elif isinstance(thing, FunctionType):
        used = thing.__globals__.keys() & thing.__code__.co_names
        for name in sorted(used):
            yield f"the global {name}", (value := thing.__globals__[name])
            if isinstance(value, ModuleType) and not is_library(value.__name__.partition(".")[0]):
                members = sorted(vars(value).keys() & thing.__code__.co_names)
                yield from ((f"the global {name}.{each}", vars(value)[each]) for each in members)
        for name, cell in zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True):
            with suppress(ValueError):  # it is empty
                yield f"the variable {name}", cell.cell_contents
    elif not isinstance(thing, io.IOBase | ModuleType):
        attributes = getattr(thing, "__dict__", None)  # a `__getattr__` may return anything
        held = attributes.items() if isinstance(attributes, Mapping) else ()
        yield from ((f".{name}", each) for name, each in held if name != "__dict__")
        kinds = thing.__bases__ if isinstance(thing, type) else [type(thing)]
        yield from ((kind.__name__, kind) for kind in kinds)
