"""One copy of a mixture's vector environment: a drawn problem, and the runs that it plays of it."""

import math

from numpy.random import Generator

from agents.rl.reward_scales import facts_of
from agents.training.bad_luck import draw_opening
from agents.training.usual_regret import usual_regret
from bandit_gym.problems.setting import Setting
from bandit_gym.wrappers.features import regret_unit

_RUNS = 12  # of one problem, since drawing it costs about as much as a run
_MOST_BATCHES, _MOST_PULLS = 48, 20  # of an opening; and of a batch that is drawn pull by pull


class Seat:
    """Plain Python, so that any problem's samplers and batches will do.

    Attributes:
        unit: What the problem's rewards are divided by.
        means, weight: The run's true means, and how much it counts.
        level: With `observed`, a reward per pull that no choice in the run can change.
    """

    def __init__(self, setting: Setting, rng: Generator, *, observed: bool) -> None:
        instances, first = setting.draw(rng, _RUNS), setting.sizes[0]
        self.waiting = list(zip(instances.means[:, 0], instances.sources.tolist(), strict=True))
        self.rng, self.facts = rng, facts_of(setting.problem)
        self.samplers, self.before = setting.samplers, setting.pulls_before
        self.unit = regret_unit(setting.problem) if observed else usual_regret(setting, instances)
        quick = all(each.compiles and (each.sum or first <= _MOST_PULLS) for each in self.samplers)
        self.tilts = quick and not observed and (setting.sizes == first).all()
        self.paid = self.pulled = 0.0
        self.opening, self.used = [0.0], 0

    def begin(self) -> None:
        self.means, self.sources = self.waiting.pop()
        self.step, self.weight, self.opened_arm = 0, 1.0, -1
        self.level = self.paid / self.pulled if self.pulled else math.nan
        if self.tilts:
            self._open()

    def play(self, arm: int, mean: float, reach: float) -> tuple[int, float, int]:
        """Play a stride, as `stride_end` does. Return its pulls and reward, and the next batch."""
        before, step = self.before, self.step
        start, end = before.item(step), step + 1
        if reach >= 2:
            end = max(end, int(before.searchsorted(start + int(reach), "right")) - 1)
        self.step, stop = end, before.item(end)
        reward, undrawn = 0.0, stop - start
        if arm == self.opened_arm:
            used, self.used = self.used, min(self.used + end - step, len(self.opening) - 1)
            reward = self.opening[self.used] - self.opening[used]
            undrawn -= (self.used - used) * before.item(1)
        if undrawn:
            reward += self.samplers[self.sources[arm]].draw(self.rng, mean, undrawn)
        return stop - start, reward, before.item(end + 1) - stop if end + 1 < len(before) else 0

    def _open(self) -> None:
        """Tilt the best arm's opening, as far as losing that arm would cost several units."""
        second, best = self.means.argsort()[-2:].tolist()
        gap, batch, rivals = (
            self.means[best] - self.means[second],
            self.before.item(1),
            len(self.means) - 1,
        )
        share = min((gap * self.facts.horizon / self.unit - 2) / 12, 0.5)
        if share > 0:
            telling = 1 + 1.5 * self.unit / (gap * batch * math.sqrt(rivals))  # batches, roughly
            batches = max(
                1, int(min(_MOST_BATCHES, (len(self.before) - 1) / (rivals + 1), telling))
            )
            sampler, self.opened_arm, self.used = self.samplers[self.sources[best]], best, 0
            self.opening, self.weight = draw_opening(
                self.rng, sampler, self.means[best], batch, batches, share
            )
