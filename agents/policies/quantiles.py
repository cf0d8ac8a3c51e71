"""Upper quantiles of the normal and Beta distributions, which run in Python and compiled.

Both have concave log tails, the Beta in log odds, so Newton's method converges from anywhere.
"""

import math

from agents.policies.chances import log_beta_peak

_MOST_ITERATIONS = 100
_MOST_TERMS = 2000
_NEARLY_NORMAL = 1e5  # with both counts over this, the first guess is right to 1e-4 deviations


def normal_density(z: float) -> float:
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)


def normal_tail(z: float) -> float:
    """Return the chance that a standard normal variable exceeds z."""
    return math.erfc(z / math.sqrt(2)) / 2


def normal_quantile(tail: float) -> float:
    """Return the value that a standard normal variable exceeds with a chance of `tail`.

    >>> round(normal_quantile(0.025), 6)
    1.959964
    """
    if tail >= 1:
        return -math.inf
    z = math.sqrt(-2 * math.log(tail))
    for _ in range(_MOST_ITERATIONS):
        above = normal_tail(z)
        step = math.log(above / tail) * above / normal_density(z)
        z += step
        if abs(step) < 1e-8:
            break
    return z


def beta_quantile(alpha: float, beta: float, tail: float, z: float) -> float:
    """Return the value that Beta(alpha, beta) exceeds with a chance of `tail`.

    z is `normal_quantile(tail)`, which a caller with many arms computes once.
    """
    if tail >= 1:
        return 0.0
    if beta == 1:
        return math.exp(math.log1p(-tail) / alpha)
    if alpha == 1:
        return -math.expm1(math.log(tail) / beta)
    width = math.sqrt(1 / alpha + 1 / beta)
    # The search is in log odds, less their mode. It starts from the normal, corrected for skew.
    offset = z * width + (z * z + 2) * (1 / beta - 1 / alpha) / 6
    if min(alpha, beta) < _NEARLY_NORMAL:
        offset = _refined(alpha, beta, tail, max(offset, min(z, 1.0) * width / 2), width)
    return alpha / (alpha + beta * math.exp(-offset))


def _refined(alpha: float, beta: float, tail: float, offset: float, width: float) -> float:
    """Return the quantile's offset by Halley's method, or by Newton's while it is far."""
    count, log_peak, log_tail = alpha + beta, log_beta_peak(alpha, beta), math.log(tail)
    for _ in range(_MOST_ITERATIONS):
        offset = min(offset, 600.0)  # the quantile rounds to 1 long before
        odds = alpha * math.exp(offset)
        x, rest = odds / (odds + beta), beta / (odds + beta)
        log_density = log_peak + alpha * offset - count * _log_mean(alpha, beta, offset)
        if rest < (beta + 1) / (count + 2):
            hazard = beta / _continued_fraction(beta, alpha, rest)
        else:
            density = math.exp(log_density)
            hazard = density / (1 - density * _continued_fraction(alpha, beta, x) / alpha)
        step = (log_density - math.log(hazard) - log_tail) / hazard
        bend = step * (hazard + alpha * rest - beta * x) / 2
        offset += step / (1 + bend) if abs(bend) < 0.5 else step
        if abs(step) < 0.003 * min(width, 1.0) or offset > 600:
            break
    return offset


def _log_mean(alpha: float, beta: float, offset: float) -> float:
    """Return log((alpha exp(offset) + beta) / (alpha + beta)), with no digits lost near 0."""
    return math.log1p(alpha / (alpha + beta) * math.expm1(offset))


def _continued_fraction(a: float, b: float, x: float) -> float:
    """Return Beta(a, b)'s chance below x, times a, over the density of its log odds there.

    It converges fast for x under the mean. This is 8.17.22 of the NIST Digital Library of
    Mathematical Functions, summed forward with the last denominator kept at 1.
    """
    value, earlier, earlier_scale = 1.0, 0.0, 1.0
    for m in range(_MOST_TERMS):
        middle = a + 2 * m + 1
        odd = -(a + m) * (a + b + m) * x / ((middle - 1) * middle)
        even = (m + 1) * (b - m - 1) * x / (middle * (middle + 1))
        top, bottom = value + odd * earlier, 1 + odd * earlier_scale
        scale = 1 / (bottom + even)
        before, value = value, (top + even * value) * scale
        earlier, earlier_scale = top * scale, bottom * scale
        if abs(value - before) < 1e-9 * value:
            break
    return value
