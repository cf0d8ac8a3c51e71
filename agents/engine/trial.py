"""Decides whether a user's policy can be trusted to the compiled loop."""

import warnings
from collections.abc import Sequence

import numpy as np

from agents.engine.blocks import Purpose, Stream, Streams
from agents.engine.compiled_path import CompiledPath, layout_of
from agents.engine.compiler.obstacles import explain
from agents.engine.environment import Env, core
from agents.policies.index_policy import IndexPolicy

_RUNS = 2  # the second shows what carries over from the first
_STEPS = 200  # past the opening rounds
_MOST_INDICES = 20_000


def obstacle_to_compiling(policy: IndexPolicy, env: Env, record: Sequence[str]) -> str | None:
    """Play the start of two runs both ways, and say why the policy must stay in Python, if it must.

    An error that Python raises is raised here: Numba would let some pass, such as log(0).
    """
    setting, streams = core(env).setting, Streams(0, Purpose.TRIAL, 0)
    n_arms = setting.problem.n_arms
    opening = policy.opening_rounds * n_arms + setting.problem.delay
    steps = min(len(setting.sizes), opening + _STEPS, _MOST_INDICES // n_arms)
    path = CompiledPath(policy, env, np.arange(1, steps + 1), record)
    instances = setting.draw(streams.rng(Stream.INSTANCES), _RUNS)
    expected, expected_trace = path.in_python.play(instances, streams, _RUNS)
    functions = layout_of(path).snapshot.functions
    try:
        with warnings.catch_warnings(action="ignore"):  # Numba's are about its own workings
            found, trace = path.play_compiled(instances, streams, _RUNS)
    except Exception as error:  # Numba has many kinds, and lets others through
        return explain(error, functions)
    if (found.sums != expected.sums).any() or (
        trace.recommended != expected_trace.recommended
    ).any():
        return (
            "compiled, it chooses other arms. Look for integers that pass 2**63 or take a "
            "negative power, for randomness that is not from rng, and for state that outlives a run"
        )
    return None
