"""Finds a wrapper that shows agents other rewards than the arms paid."""

import math
from contextlib import suppress

import gymnasium as gym

from agents.engine.blocks import Purpose, Stream, Streams
from agents.engine.copying import own_env
from agents.engine.environment import Env, additions, core
from agents.policies.base import Caveat

_STEPS = 500


def reward_caveat(env: Env) -> Caveat | None:
    for layer in reversed(additions(env)):
        if isinstance(layer, gym.RewardWrapper) or _changes_rewards(layer):
            note = (
                f"{type(layer).__name__} changes the rewards that agents see, but not the "
                "problem's variance or the regret, so a policy's constants may no longer fit"
            )
            return Caveat(note, f"{note}. Compare with Tuned(), or wrap inside your own agent")
    return None


def _changes_rewards(env: Env) -> bool:
    """Play a copy at random, and hold what it shows against what its arms paid."""
    streams, paid = Streams(0, Purpose.TRIAL, 0), list[float]()
    instances = core(env).setting.draw(streams.rng(Stream.INSTANCES), 1)
    # A wrapper may forbid random play; its real faults show in the runs.
    with suppress(Exception), own_env(env, None) as env:
        core(env).stage(
            instances, streams.rng(Stream.REWARDS), lambda _, parts: paid.append(parts[0][1])
        )
        env.reset(seed=0)
        env.action_space.seed(0)
        for _ in range(_STEPS):
            paid.clear()
            _, shown, terminated, truncated, _ = env.step(env.action_space.sample())
            if not math.isclose(shown, sum(paid), rel_tol=1e-6, abs_tol=1e-30):
                return True
            if terminated or truncated:
                break
    return False
