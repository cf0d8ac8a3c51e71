"""Randomness that repeats makes intervals too narrow, so it is reseeded, or gets a warning."""

import random

import gymnasium as gym
import numpy as np
import pytest
from helpers import FixedArm, make
from numpy.random import default_rng
from scipy import stats

from agents import UCB1, IndexPolicy, evaluate
from bandit_gym.arms import Arm, Gaussian

SHARED = default_rng(0)
TWO_BLOCKS = 1001


def env(horizon=6):
    return make("GaussianBandit-v0", means=[0, 1], horizon=horizon)


class Dice(FixedArm):
    def act(self, observation):
        return int(self.rng.random() < 0.5)


class Given(Dice):
    def reset(self, problem, rng):
        self.rng = rng


class Held(Dice):
    def __init__(self, make_rng=default_rng):
        self.rng = make_rng()


class HeldDeeper(FixedArm):
    def __init__(self):
        self.parts = {"coin": [stats.bernoulli(0.5)]}

    def act(self, observation):
        return int(self.parts["coin"][0].rvs())


class OfTheModule(FixedArm):
    def act(self, observation):
        return int(SHARED.integers(2))


class Seeded(Dice):
    def reset(self, problem, rng):
        self.rng = default_rng(3)


class SeededAgain(Held):
    def reset(self, problem, rng):
        self.rng.seed(3)


class SeedsNumPy(FixedArm):
    def reset(self, problem, rng):
        np.random.seed(3)

    def act(self, observation):
        return np.random.randint(2)


class SeedsPython(FixedArm):
    def reset(self, problem, rng):
        random.seed(3)

    def act(self, observation):
        return random.randrange(2)


class SeedsTorch(FixedArm):
    def reset(self, problem, rng):
        self.torch().manual_seed(3)

    @staticmethod
    def torch():
        import torch

        return torch

    def act(self, observation):
        return self.torch().randint(2, ())


class Planned(FixedArm):
    def reset(self, problem, rng):
        self.plan = list(default_rng(3).integers(2, size=problem.horizon))

    def act(self, observation):
        return self.plan.pop()


class ManySeeded:
    def reset_many(self, problem, runs, rng):
        self.rng = default_rng(3)

    def act_many(self, observations):
        return self.rng.integers(2, size=len(observations))

    def update_many(self, arms, rewards, pulls):
        pass


class Noisy(IndexPolicy):
    def start_run(self):
        self.noise = default_rng(3)

    def index(self, arm, t, rng):
        return self.noise.random()


class Derived(Dice):
    def reset(self, problem, rng):
        self.rng = default_rng(rng.integers(2**32))


class DerivedForNumPy(SeedsNumPy):
    def reset(self, problem, rng):
        np.random.seed(rng.integers(2**32))


class HeldButSeededFromRng(Held):
    def reset(self, problem, rng):
        self.rng.seed(int(rng.integers(2**32)))


class Fresh(Dice):
    def reset(self, problem, rng):
        self.rng = default_rng()


class FreshPlan(Planned):
    def reset(self, problem, rng):
        self.plan = list(default_rng().integers(2, size=problem.horizon))


class Replaced(Given, Held):
    pass


class Idle(Held):
    def act(self, observation):
        return 0


def warning_of(agent, env, runs, **options):
    with pytest.warns(UserWarning, match="interval may be too narrow. Draw only") as caught:
        result = evaluate(agent, env, runs=runs, **options)
    (warning,) = (str(each.message) for each in caught)
    assert warning.startswith(result.notes[0])
    return warning


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (Seeded(), "Seeded.rng is seeded"),
        (SeededAgain(random.Random), "SeededAgain.rng is seeded"),
        (SeedsNumPy(), "NumPy's global generator is seeded"),
        (SeedsPython(), "the random module is seeded"),
        (Noisy(), "Noisy.noise is seeded"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_seeding_in_reset_is_named(agent, cause):
    warning = warning_of(agent, env(), 5, compiled=False)
    assert cause in warning
    assert "runs repeat each other's draws" in warning


def test_seeding_torch_is_named():
    SeedsTorch.torch()
    assert "torch's global generator is seeded" in warning_of(SeedsTorch(), env(), 3)


def assert_runs_differ(agent, env, **options):
    result = evaluate(agent, env, runs=12, record="actions", **options)
    assert not result.notes
    assert len(np.unique(result.records["actions"], axis=0)) == 12
    return result.regrets.tolist()


@pytest.mark.parametrize(
    "agent", [Held(), Held(random.Random), Held(np.random.RandomState), HeldDeeper()], ids=type
)
def test_a_generator_that_an_agent_holds_gets_a_stream_for_each_run(agent):
    assert assert_runs_differ(agent, env(40)) == assert_runs_differ(agent, env(40))


@pytest.mark.slow
def test_so_it_does_on_workers_as_do_those_of_a_module():
    agent = Held()
    assert assert_runs_differ(agent, env(40), workers=2) == assert_runs_differ(agent, env(40))
    assert_runs_differ(OfTheModule(), env(40), workers=2)
    own = make("LightTailedBandit-v0", arms=[OwnNoise(), Gaussian(0.5)], horizon=1)
    rewards = evaluate(FixedArm(), own, runs=12, workers=2, record="reward").records["reward"]
    assert len(set(rewards)) == 12


@pytest.mark.slow
def test_a_many_agent_s_seeding_is_named_once_there_are_two_blocks():
    assert "ManySeeded.rng is seeded" in warning_of(ManySeeded(), env(), TWO_BLOCKS)
    assert not evaluate(ManySeeded(), env(), runs=10).notes


@pytest.mark.parametrize(
    "agent",
    [
        Given(),
        Derived(),
        DerivedForNumPy(),
        HeldButSeededFromRng(random.Random),
        Fresh(),
        FreshPlan(),
        Replaced(),
        Idle(),
    ],
    ids=lambda agent: type(agent).__name__,
)
def test_independent_runs_get_no_warning(agent):
    assert not evaluate(agent, env(30), runs=3).notes


class Slips(gym.ActionWrapper):
    def __init__(self, env, own):
        super().__init__(env)
        self.rng = default_rng() if own else None

    def action(self, action):
        return int((self.rng or self.np_random).integers(2))


class OwnNoise(Arm):
    mean = 0.0

    def sample(self, rng):
        return SHARED.normal()


class SeedsItself(Slips):
    def reset(self, **options):
        self.rng = default_rng(3)
        return super().reset(**options)


def test_wrappers_are_treated_alike():
    assert_runs_differ(UCB1(), Slips(env(40), True))
    assert_runs_differ(UCB1(), Slips(env(40), False))
    assert "SeedsItself.rng is seeded" in warning_of(UCB1(), SeedsItself(env(), True), 2)


def test_looking_leaves_every_generator_where_it_was():
    SHARED.bit_generator.state = default_rng(0).bit_generator.state
    np.random.seed(1)
    expected = (default_rng(0).integers(2, size=(4, 6)) == 0).sum(axis=1)
    assert evaluate(OfTheModule(), env(), runs=4).regrets.tolist() == expected.tolist()
    assert np.random.random() == np.random.RandomState(1).random()
