"""What a network sees of many runs of one problem. Training and play both read it here."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agents.rl.contest_features import CONTEST, contest
from agents.rl.features import extractor
from agents.rl.general_features import GENERAL, general_by_run
from agents.rl.reward_scales import Facts, facts_of
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.core.tally import Tally
from bandit_gym.wrappers.features import Features


class Known(NamedTuple):
    """All that a player knows of its runs.

    Attributes:
        tally: The rewards that have arrived, and the time left.
        chosen: Under a delay, the pulls given to each arm, whether they have arrived or not.
        last: The arm and the reward per pull of the last step to arrive.
        batch: The pulls of each run's next step.
    """

    tally: Tally
    chosen: Ints | None
    last: tuple[Ints, Floats]
    batch: Ints


class Sight:
    def __init__(self, names: Sequence[str], problem: Problem, *, flat: bool) -> None:
        self.name, self.problem = names[0], problem
        self.extract = None if self.name in (CONTEST, GENERAL) else extractor(names, flat=flat)

    @cached_property
    def facts(self) -> Facts:
        return facts_of(self.problem)

    def features(self, known: Known, runs: slice) -> Features:
        tally, (arms, rewards) = known.tally, known.last
        if self.extract is not None:
            return self.extract(self.problem, tally.observation_of(runs), arms[runs], rewards[runs])
        pulls, totals = tally.pulls[runs], tally.totals[runs]
        left, batch = tally.left[runs], known.batch[runs]
        if self.name == GENERAL:
            return general_by_run(self.facts, pulls, totals, np.maximum(left, batch), batch)
        chosen = pulls if known.chosen is None else known.chosen[runs]
        return contest(self.facts, pulls, totals, np.maximum(chosen - pulls, 0), left, batch)
