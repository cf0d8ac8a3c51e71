"""A rough guess at the time that runs take on one core, made before any is played.

It errs on the short side, since it can't know what a user's own code costs.
"""

from agents.policies.posterior_split import PosteriorSplit
from agents.policies.rho import RHO
from bandit_gym.arms.sampler import Sampler
from bandit_gym.problems.setting import Setting

_COMPILED_INDEX = 2e-9  # seconds, as are the others
_STEP_OF_MANY = 1e-7
_PYTHON_STEP = 4e-6
_DRAW = 2e-8
_OWN_DRAW = 1e-6


def indices_per_arm(agent: object) -> int:
    """Return the agent's work on one arm in one step, in plain indices."""
    return 1500 if isinstance(agent, RHO) else 300 if isinstance(agent, PosteriorSplit) else 1


def stepping_seconds(agent: object, setting: Setting, *, compiled: bool, one_by_one: bool) -> float:
    """Return the time of one run's steps. `one_by_one` is for an agent that plays single runs."""
    step = 0 if compiled else _PYTHON_STEP if one_by_one else _STEP_OF_MANY
    indices = setting.problem.n_arms * indices_per_arm(agent)
    return len(setting.sizes) * (step + indices * _COMPILED_INDEX)


def drawing_seconds(setting: Setting) -> float:
    """Return the time of one run's pulls, where a batch's sum has no closed form."""
    each_pull = sum(map(_pull_seconds, setting.samplers)) / len(setting.samplers)
    return setting.problem.horizon * each_pull


def _pull_seconds(sampler: Sampler) -> float:
    if sampler.sum is None:
        return _DRAW
    own = sampler.one is None and not sampler.compiles
    return _OWN_DRAW if own and not sampler.parameters[0].sums else 0.0
