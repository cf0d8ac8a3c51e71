"""What an experiment's rows show, whichever agent allocates the next batch."""

import math
from dataclasses import dataclass, replace

import numpy as np

from agents.advice.cells import ROUNDING, cells_of, comparable, ratio
from agents.advice.gaps import Pairs
from agents.advice.model import MeansFit, fit_means, is_excess, pooled_dispersion
from agents.advice.verdict import Rule, Verdict
from bandit_gym.core.arrays import Floats
from bandit_gym.data import Rewards

LIFTS = [f"lift{unit}{end}" for unit in ("", "_percent") for end in ("", "_low", "_high")]


@dataclass(frozen=True)
class Analysis:
    """The fitted means and the verdict.

    Attributes:
        history: The rows that count.
        variance: The given variance, unless the rows vary too much for it.
        leaders: The arms that share the best mean. The verdict measures from the first.
    """

    history: Rewards
    binomial: bool
    variance: float | None
    fit: MeansFit
    leaders: list[int]
    verdict: Verdict

    @property
    def choice(self) -> int | None:
        """The arm that the verdict names, or None to go on."""
        return self.verdict.leader if self.verdict.stops else None

    def beside(self, arm: int, power: float = 1) -> Pairs:
        return Pairs(self.fit.cells, arm, self.binomial, self.variance, power)

    def contradicts(self, other: "Analysis") -> bool:
        """Return whether another reading has a verdict that this one does not bear out.

        Two readings of sound data cross their boundaries at slightly different times, so this one
        is allowed twice the chance of error.
        """
        if other.choice is None:
            return False
        rule = other.verdict.rule
        tolerance = 0.0 if other.verdict.has_winner else rule.tolerance
        rule = replace(rule, alpha=min(2 * rule.alpha, 0.5), tolerance=tolerance)
        return not Verdict(rule, other.choice, self.beside(other.choice)).stops


def analyse(history: Rewards, binomial: bool, variance: float | None, rule: Rule) -> Analysis:
    """Return the analysis, within periods if the history has any."""
    history = comparable(history)
    cells = cells_of(history)
    fit = fit_means(cells)
    if variance is not None:
        within = pooled_dispersion(cells, np.full_like(fit.means, variance), counts=False)
        variance = None if is_excess(*within) else variance
    leaders = _leaders(rule.sign * fit.means, cells.pulls.sum(0), history.names)
    first = leaders[0] if leaders else 0
    verdict = Verdict(rule, first, Pairs(cells, first, binomial, variance))
    return Analysis(history, binomial, variance, fit, leaders, verdict)


def _leaders(means: Floats, pulls: Floats, names: tuple[str, ...]) -> list[int]:
    """Return the arms with the best mean, in an order that the rows' order does not change."""
    if np.isnan(means).all():
        return []
    tied = np.flatnonzero(means >= np.nanmax(means) - ROUNDING * np.nanmax(abs(means)))
    return sorted(tied.tolist(), key=lambda arm: (-pulls[arm], names[arm]))


def lifts(analysis: Analysis, control: int, confidence: float) -> dict[str, Floats]:
    """Return each arm's mean less the control's, with its interval, and the same in percent.

    Periods are weighed by the root of their information. Each then adds the same variance, whatever
    shares the earlier ones led to, as in Zhang, Janson and Murphy's batched least squares.
    """
    from scipy.special import stdtrit

    def critical(degrees: Floats) -> Floats:
        return np.where(degrees > 0, stdtrit(degrees, (1 + confidence) / 2) ** 2, math.inf)

    pairs = analysis.beside(control, power=0.5)
    base, means = pairs.means
    columns = {"lift": means - base, "lift_percent": 100 * ratio(means - base, base, math.nan)}
    for end, sign in (("low", -1), ("high", 1)):
        of_base, of_arm = margins = pairs.margins(sign, critical)
        columns[f"lift_{end}"] = means - base + sign * np.hypot(*margins)
        # Fieller's: the ratio q at which q times the control is just told from the arm.
        with np.errstate(invalid="ignore", divide="ignore"):
            top, bottom = means**2 - of_arm**2, base**2 - of_base**2
            root = np.sqrt((base * means) ** 2 - top * bottom)
            quotient = np.where(base > of_base, (base * means + sign * root) / bottom, math.nan)
        columns[f"lift_percent_{end}"] = 100 * (quotient - 1)
    known = (pairs.information > 0) & (np.arange(len(base)) != control)
    return {key: np.where(known, values, math.nan) for key, values in columns.items()}
