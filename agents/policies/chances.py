"""Each arm's chance of being best.

The posteriors are independent, and normal or Beta. An arm's chance is the integral of its density
times the others' distribution functions. One pass from the highest plausible mean downward computes
all of those integrals, by the trapezoid rule with its slope correction, in steps that suit the
narrowest posterior nearby. Beta posteriors are taken in log odds, where they are smooth. The
functions run both in Python and compiled.
"""

import math
from collections.abc import Sequence

import numpy as np

from agents.policies.arm_state import ArmState
from bandit_gym.core.arrays import Floats

STEP_SIZE = 0.2  # in standard deviations; it leaves errors of about a millionth
_REACH = 6.0  # standard deviations
_FALL = _REACH**2 / 2  # of the log density, that far out
NEGLIGIBLE = 1e-9
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def chances_of_best(first: Floats, second: Floats, *, beta: bool = False) -> Floats:
    """Return the chances, from normal means and deviations or from Beta alphas and betas.

    >>> chances_of_best([0.5, 0.4, 0], [0.1, 0.2, 0.3]).round(4).tolist()
    [0.6405, 0.3165, 0.043]
    """
    arms, level = [ArmState(number) for number in range(len(first))], max(first)
    start_posteriors(arms)
    for arm, one, other in zip(arms, map(float, first), map(float, second), strict=True):
        if beta:
            set_beta(arm, one, other)
        else:
            set_normal(arm, one - float(level), other)
    find_chances(arms, STEP_SIZE)
    return np.array([arm.chance for arm in arms])


def start_posteriors(arms: Sequence[ArmState]) -> None:
    """Give each arm the attributes that `find_chances` works on."""
    for arm in arms:
        arm.alpha = arm.beta = arm.mode = arm.width = arm.top = arm.bottom = arm.log_peak = 0.0
        arm.density = arm.slope = arm.below = arm.joint = arm.joint_slope = arm.joint_rivals = 0.0
        arm.chance = arm.tie_density = 0.0


def set_normal(arm: ArmState, mean: float, deviation: float) -> None:
    """Give the arm a normal posterior.

    Subtract the leader's mean first, or a step could be lost in the rounding of large means.
    """
    arm.alpha, arm.mode, arm.width = 0.0, mean, deviation
    arm.top, arm.bottom = mean + _REACH * deviation, mean - _REACH * deviation
    arm.log_peak = -math.log(deviation) - _LOG_ROOT_TWO_PI


def set_beta(arm: ArmState, alpha: float, beta: float) -> None:
    """Give the arm a Beta posterior, in log odds."""
    arm.alpha, arm.beta = alpha, beta
    arm.mode, arm.width = math.log(alpha / beta), math.sqrt(1 / alpha + 1 / beta)
    arm.log_peak = log_beta_peak(alpha, beta)
    reach = 2 * arm.width
    while _log_density(arm, reach)[0] > -_FALL:
        reach *= 1.2
    arm.top, arm.bottom = arm.mode + reach, arm.mode - _REACH * arm.width - _FALL / alpha


def log_beta_peak(alpha: float, beta: float) -> float:
    """Return the log of the highest density of a Beta distribution's log odds."""
    excess = _stirling_error(alpha) + _stirling_error(beta) - _stirling_error(alpha + beta)
    return -math.log(math.sqrt(1 / alpha + 1 / beta)) - _LOG_ROOT_TWO_PI - excess


def _stirling_error(x: float) -> float:
    """Return log Gamma(x) less Stirling's formula. Differences of `lgamma` would lose digits."""
    total = 0.0
    while x < 10:
        total += (x + 0.5) * math.log1p(1 / x) - 1
        x += 1
    return total + (1 - 1 / (30 * x * x)) / (12 * x)


def _log_density(arm: ArmState, offset: float) -> tuple[float, float, float]:
    """Return the log density less its peak, its slope, and the length over which it bends."""
    if not arm.alpha:
        z = offset / arm.width
        return -z * z / 2, -z / arm.width, arm.width
    count, growth = arm.alpha + arm.beta, math.expm1(offset)
    excess = arm.alpha / count * growth
    successes = arm.alpha * (1 + growth) / (1 + excess)
    bend = max(successes * (1 - successes / count), 1 / (arm.width * arm.width), 0.5)
    fall = arm.alpha * offset - count * math.log1p(excess)
    return fall, arm.alpha - successes, 1 / math.sqrt(bend)


def start_pass(arms: Sequence[ArmState]) -> tuple[float, float]:
    """Return the highest and the lowest value that the best mean may have, and clear the sums."""
    top = bottom = -math.inf
    for arm in arms:
        top, bottom = max(top, arm.top), max(bottom, arm.bottom)
        arm.below, arm.density, arm.joint, arm.chance, arm.tie_density = 1.0, 0.0, 0.0, 0.0, 0.0
    return top, bottom


def step_down_to(
    arms: Sequence[ArmState], x: float, step: float, step_size: float
) -> tuple[float, float]:
    """Set each arm's `density`, log `slope` and chance of lying `below` x, after a step down to it.

    Return the chance that all lie below x, and the length of the next step.
    """
    all_below, next_step = 1.0, math.inf
    for arm in arms:
        if x > arm.top:
            next_step = min(next_step, max(x - arm.top, step_size * arm.width))
            continue
        fall, slope, length = _log_density(arm, x - arm.mode)
        density = math.exp(arm.log_peak + fall)
        if arm.density:
            mass = _area(step, density, slope, arm.density, arm.slope)
            arm.below = max(arm.below - mass, NEGLIGIBLE)
        arm.density, arm.slope = density, slope
        all_below *= arm.below
        next_step = min(next_step, step_size * length)
    return all_below, next_step


def find_chances(arms: Sequence[ArmState], step_size: float) -> None:
    """Set each arm's `chance`, and its `tie_density`: that of a tie with the best other arm."""
    x, bottom = start_pass(arms)
    step, all_below, total = 0.0, 1.0, 0.0
    while x > bottom and all_below > NEGLIGIBLE:
        all_below, next_step = step_down_to(arms, x, step, step_size)
        hazard = 0.0
        for arm in arms:
            hazard += arm.density / arm.below
        for arm in arms:
            if arm.density:
                _add_wins(arm, step, all_below, hazard)
        step, x = next_step, x - next_step
    for arm in arms:
        arm.chance = max(arm.chance, 0.0)
        total += arm.chance
    for arm in arms:
        arm.chance /= total


def _add_wins(arm: ArmState, step: float, all_below: float, hazard: float) -> None:
    """Add one step to the arm's integrals. `joint` is the density of its being here and best."""
    own = arm.density / arm.below
    joint, rivals = own * all_below, max(hazard - own, 0.0)
    if arm.joint:
        arm.chance += _area(step, joint, arm.slope + rivals, arm.joint, arm.joint_slope)
        arm.tie_density += step * (joint * rivals + arm.joint * arm.joint_rivals) / 2
    arm.joint, arm.joint_slope, arm.joint_rivals = joint, arm.slope + rivals, rivals


def _area(step: float, low: float, low_slope: float, high: float, high_slope: float) -> float:
    """Return the integral over a step, from the values at its ends and their log slopes."""
    return step * ((low + high) / 2 + step * (low * low_slope - high * high_slope) / 12)
