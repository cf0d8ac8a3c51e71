"""Each arm of each run has a stream of its own, on every runner."""

import ctypes

import gymnasium as gym
import numpy as np
import pytest
from helpers import FixedArm, assert_near, make
from hypothesis import given
from hypothesis import strategies as st
from problem_cases import IN_PARTS, PROBLEMS, env_of
from scipy import stats

from agents import MOSS, UCB1, IndexPolicy, Pretrained, Thompson, compare, evaluate
from agents.engine.compiler.sampling import exact_poisson_sum
from agents.engine.job import Job
from agents.engine.seeding import Purpose, Stream, Streams, switchable_rng

STREAMS = Streams(3, Purpose.EVALUATION)


class Dice(FixedArm):
    def reset(self, problem, rng):
        self.rng, self.n_arms = rng, problem.n_arms

    def act(self, observation):
        return int(self.rng.integers(self.n_arms))


class ManyDice:
    asked = []  # noqa: RUF012

    def reset_many(self, problem, runs, rng):
        self.rng, self.n_arms = rng, problem.n_arms
        self.asked.append(runs)

    def act_many(self, observations):
        return self.rng.integers(self.n_arms, size=len(observations))

    def update_many(self, arms, rewards, pulls):
        pass


def rewards_by_arm(agent, env):
    records = evaluate(agent, env, runs=3, seed=2, record=["actions", "rewards"]).records
    return {
        (run, arm): rewards[actions == arm].tolist()
        for run, (actions, rewards) in enumerate(zip(*records.values(), strict=True))
        for arm in range(env.unwrapped.problem.n_arms)
    }


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*outside its training range")
@pytest.mark.parametrize(
    "problem",
    ["gaussian", "coins", "coins, binomial", "laplace", "mixed", "scipy", "empirical", "late"],
)
def test_every_agent_gets_the_same_reward_from_an_arm_s_nth_step(problem):
    env = env_of(problem)
    expected = rewards_by_arm(Dice(), env)
    others = [(UCB1(), env), (ManyDice(), env), (Pretrained("generalist"), env)]
    for agent, own in [*others, (Dice(), gym.Wrapper(env)), (ManyDice(), gym.Wrapper(env))]:
        found = rewards_by_arm(agent, own)
        shared = {cell: min(len(found[cell]), len(expected[cell])) for cell in expected}
        assert sum(shared.values()) > 15
        assert all(found[cell][:count] == expected[cell][:count] for cell, count in shared.items())


@pytest.mark.slow
@pytest.mark.parametrize("problem", [name for name in PROBLEMS | IN_PARTS if name != "scipy"])
def test_compiled_draws_are_python_s(problem):
    class InTurn(ManyDice):
        def act_many(self, observations):
            self.step = getattr(self, "step", -1) + 1
            return np.full(len(observations), self.step // 3 % self.n_arms)

    env, options = env_of(problem), {"runs": 2, "record": "rewards"}
    plain, wrapped = (evaluate(InTurn(), each, **options) for each in (env, gym.Wrapper(env)))
    assert plain.records["rewards"].tolist() == wrapped.records["rewards"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("agent", [Thompson(), Dice(), Pretrained("generalist")], ids=type)
def test_any_run_can_be_played_alone(agent):
    env = make("GaussianBandit-v0", n_arms=3, horizon=20)
    job = Job(agent, env, runs=1003, seed=5, record=["simple_regret", "means"])
    whole = evaluate(agent, env, runs=1003, seed=5, record=job.record)
    for runs in (range(1), range(617, 618), range(998, 1003)):
        block = job.play(runs)
        assert block.regrets.tolist() == whole.regrets[runs].tolist()
        assert all(
            np.array_equal(block.records[each], whole.records[each][runs]) for each in job.record
        )


@pytest.mark.slow
def test_a_many_agent_plays_the_runs_that_were_asked_for():
    ManyDice.asked.clear()
    evaluate(ManyDice(), "BernoulliBandit-v0", runs=10)
    assert ManyDice.asked == [10]


def test_a_costly_job_goes_run_by_run():
    heavy = make("HeavyTailedBandit-v0", horizon=10**7, batch_size=10**5)
    for agent, env in [(UCB1(), heavy), (ManyDice(), heavy), (Dice(), make("GaussianBandit-v0"))]:
        assert list(Job(agent, env, runs=60, seed=0).blocks()) == [
            range(i, i + 1) for i in range(60)
        ]


@given(st.integers(1, 3000), st.integers(1, 3000))
def test_more_runs_move_no_edge_of_a_block(runs, more):
    env = make("BernoulliBandit-v0")
    for agent in (UCB1(), FixedArm()):
        few, many = (list(Job(agent, env, runs=n, seed=0).blocks()) for n in (runs, runs + more))
        assert [run for block in few for run in block] == list(range(runs))
        assert few[:-1] == many[: len(few) - 1]


def test_streams_of_neighbouring_runs_and_arms_are_independent():
    rng, state = switchable_rng()
    draws = np.empty((400, 10, 3))
    for place, first in zip(
        np.ndindex(400, 10),
        STREAMS.states(Stream.REWARDS, range(400), 10).reshape(4000, -1),
        strict=True,
    ):
        state[:] = first
        draws[place] = rng.standard_normal(3)
    assert len(np.unique(draws)) == draws.size
    assert stats.kstest(draws[..., 0].ravel(), "norm").pvalue > 1e-4
    for axis in range(3):
        along = np.moveaxis(draws, axis, 0)
        products = along[1:] * along[:-1]
        assert_near(products.mean(), products.size**-0.5, 0)


def test_each_seed_purpose_and_use_has_other_streams():
    others = [STREAMS, STREAMS._replace(seed=4), STREAMS._replace(purpose=Purpose.TUNING)]
    words = [each.hashed_words(stream, range(50), 5) for each in others for stream in Stream]
    assert len(np.unique(words)) == np.size(words)


def test_the_state_array_is_all_of_the_generator_s_state():
    rng, state = switchable_rng()
    assert state.ctypes.data == ctypes.c_void_p(rng.bit_generator.ctypes.state_address).value
    (first,) = STREAMS.states(Stream.AGENT, range(7, 8))[0]
    rng.integers(10, dtype=np.int32)  # which leaves half of a word for the next draw
    state[:] = first
    expected = next(STREAMS.agent_rngs(range(7, 8))).integers(1000, size=5, dtype=np.int32)
    assert rng.integers(1000, size=5, dtype=np.int32).tolist() == expected.tolist()


def test_a_run_s_rng_spawns_children_of_its_own():
    draws = [
        [each.random() for each in next(STREAMS.agent_rngs(range(run, run + 1))).spawn(2)]
        for run in (0, 1, 0)
    ]
    assert draws[0] == draws[2]
    assert len({*draws[0], *draws[1]}) == 4


@pytest.mark.parametrize("rate", [0, 0.3, 9.99, 10, 10.5, 37, 999, 1e5, 1e12, 1e17])
def test_our_poisson_sampler_is_numpy_s(rate):
    ours, numpys = np.random.default_rng(1), np.random.default_rng(1)
    with np.errstate(all="raise"):
        drawn = [exact_poisson_sum(ours, rate, (), 1, None) for _ in range(5000)]
    assert drawn == numpys.poisson(rate, 5000).astype(float).tolist()


@pytest.mark.slow
def test_poisson_arms_agree_between_the_runners():
    env = make("LightTailedBandit-v0", family="poisson", means=[10, 10.5, 11])
    fast, slow = (evaluate(UCB1(), env, runs=60, compiled=each) for each in (True, False))
    assert fast.regrets.tolist() == slow.regrets.tolist()


@pytest.mark.slow
def test_pairing_narrows_a_difference_even_with_fixed_means():
    """With one instance, only shared rewards can make two agents' regrets go together."""
    env = make("GaussianBandit-v0", means=[0, 0.5, 1])
    first, second = compare([UCB1(c=1.2), MOSS(variance=0.5)], env, runs=4000).values()
    assert stats.spearmanr(first.regrets, second.regrets).statistic > 0.3 + 4 / 4000**0.5


@pytest.mark.slow
def test_a_policy_that_draws_integers_starts_each_run_afresh():
    class Odd(IndexPolicy):
        def index(self, arm, t, rng):
            return float(rng.integers(0, 100, dtype=np.int32))

    env = make("GaussianBandit-v0", n_arms=3, horizon=10)
    fast, slow = (evaluate(Odd(), env, runs=30, compiled=each) for each in (True, False))
    assert (fast.compiled, fast.regrets.tolist()) == (True, slow.regrets.tolist())
