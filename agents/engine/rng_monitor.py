"""Finds randomness that does not come from the `rng` of `reset`, by watching generators' states.

A generator's state must follow from that `rng`: the same for the same `rng`, and not for another.
One that is seeded alike in every run makes runs depend on each other, and intervals too narrow.
"""

import pickle
import random
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from numpy.random import BitGenerator

from agents.engine.copying import Copies, own_env
from agents.engine.environment import Env, core
from agents.engine.generators import (
    bits_of,
    generators_in,
    global_generators,
    reseed,
    users_objects,
)
from agents.engine.seeding import Streams
from agents.policies.base import Caveat, for_one_run, is_ours

_ADVICE = (
    "Draw only from the generator that you are given: the rng of reset or of sample, or a "
    "wrapper's np_random"
)


class _Use(NamedTuple):
    """A generator that was made or moved in a run, with its states after `reset` and at the end."""

    name: str
    start: bytes | None
    end: bytes


class RngMonitor:
    """Watches the global generators, and those that some objects can reach, over several runs.

    For each run, call `before_reset`, `after_reset` and `after_run`. Runs are numbered from 0.
    """

    def __init__(self) -> None:
        self._runs: list[list[_Use]] = []

    def before_reset(self, objects: Mapping[str, Any]) -> None:
        """Start a run of these named objects. It reseeds their generators, each run differently."""
        self._objects = objects
        self._known = self._generators(())  # held, so that no new one takes an old one's id
        reseed(self._known.values(), len(self._runs))
        self._before = _states(self._known.values())

    def after_reset(self, *given: Any) -> None:
        """Note the states. `given` are the generators that the objects are meant to use."""
        self._given = given
        self._starts = _states(self._generators(given).values())

    def after_run(self) -> None:
        uses = [
            _Use(name, self._starts.get(id(generator)), end)
            for name, generator in self._generators(self._given).items()
            if (end := _frozen_state(generator)) != self._before.get(id(generator))
        ]
        self._runs.append(uses)

    def seeded_alike(self, run: int, other: int) -> list[str]:
        """Return the generators that repeated themselves in two runs with different `rng`s."""
        return [use.name for use in self._runs[run] if _is_among(use, self._runs[other])]

    def not_from_rng(self, run: int, again: int) -> list[str]:
        """Return the generators that did not repeat themselves in two runs with the same `rng`."""
        return [use.name for use in self._runs[again] if not _is_among(use, self._runs[run])]

    def _generators(self, given: Iterable[Any]) -> dict[str, Any]:
        libraries = global_generators()
        known = [*map(bits_of, given), *libraries.values()]
        found = {name: bits_of(each) for name, each in generators_in(self._objects).items()}
        return {name: each for name, each in found.items() if each not in known} | libraries


def _is_among(use: _Use, run: list[_Use]) -> bool:
    return any(use.end == each.end or (use.start and use.start == each.start) for each in run)


def _states(generators: Iterable[Any]) -> dict[int, bytes]:
    return {id(each): _frozen_state(each) for each in generators}


def _frozen_state(generator: Any) -> bytes:
    state = _state(generator)
    return pickle.dumps(state.tolist() if hasattr(state, "tolist") else state)


def _state(generator: Any) -> Any:
    if isinstance(generator, BitGenerator):
        return generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


@contextmanager
def _preserved(generators: Iterable[Any]) -> Iterator[None]:
    states = [(each, _state(each)) for each in map(bits_of, generators)]
    try:
        yield
    finally:
        for each, state in states:
            if isinstance(each, BitGenerator):
                each.state = state
            else:
                (each.setstate if isinstance(each, random.Random) else each.set_state)(state)


def randomness_caveat(agent: Any, env: Env, streams: Streams) -> Caveat | None:
    """Return a warning if a user's agent or wrapper seeds a generator alike at each reset."""
    if not (objects := users_objects(agent, env)):
        return None
    monitor = RngMonitor()
    with (
        suppress(Exception),  # a real fault shows in the runs, with the user's line
        warnings.catch_warnings(action="ignore"),
        _preserved([*global_generators().values(), *generators_in(objects).values()]),
    ):
        envs = Copies(env, "environment")
        agents = Copies(None if is_ours(type(agent)) else agent, "agent")
        for run, rng in enumerate(streams.agent_rngs(range(2))):
            with own_env(envs, None) as own:
                player = agents.copy()
                monitor.before_reset(users_objects(player, own))
                own.reset(seed=run)
                if player is not None:
                    for_one_run(player).reset(core(own).problem, rng)
                monitor.after_reset(rng, core(own).np_random)
                monitor.after_run()
        for name in monitor.seeded_alike(0, 1):
            note = (
                f"{name} is seeded alike at each reset, so runs repeat each other's draws, and the "
                "interval may be too narrow"
            )
            return Caveat(note, f"{note}. {_ADVICE}")
    return None
