"""Seeded results that every release must repeat, and the file that holds their values.

`python tests/golden.py` adds the values of new cases. It never changes one that is there: a case
that a correction applies to gets a new entry, and the correction gives its stored cells new keys.
"""

import json
import warnings
from functools import partial
from pathlib import Path
from unittest.mock import patch

import gymnasium as gym
import numpy as np
from scipy import stats

import agents
from agents.engine.tuning.tuned import deviation_of
from agents.rl import inference as strides
from agents.rl import networks
from agents.studies.corrections import corrections_of
from agents.studies.identity import key_of
from agents.studies.runner import StudyRun
from bandit_gym import arms, wrappers

FIXTURES = Path(__file__).parent / "fixtures"
VALUES = FIXTURES / "golden.json"

MIXED = [
    arms.Gaussian(0.5, variance=2),
    arms.Bernoulli(0.6),
    arms.Exponential(0.4),
    arms.Gamma(0.7, shape=0.5),
    arms.Laplace(0.3),
    arms.Poisson(0.65),
    arms.Uniform(0.55),
    arms.StudentT(0.5),
    arms.Pareto(0.6),
]
DATA = [FIXTURES / "format1" / "pulls.csv"]
# The names that hold "binomial" draw from the one sampler that NumPy has changed.
PROBLEMS = {
    "gaussian": ("Gaussian", {"horizon": 150}),
    "gaussian, 20 arms": ("Gaussian", {"n_arms": 20, "horizon": 80}),
    "gaussian, fixed": (
        "Gaussian",
        {"means": [0, 0.3, 0.7], "variance": [1, 2, 3], "shuffle": True, "horizon": 90},
    ),
    "gaussian, batches": ("Gaussian", {"n_arms": 3, "horizon": 505, "batch_size": 10}),
    "close": ("CloseGaussian", {"horizon": 2000}),
    "coins": ("Bernoulli", {}),
    "two coins": ("Bernoulli", {"n_arms": 2, "horizon": 40}),
    "coins, binomial": ("Bernoulli", {"horizon": 2800, "batch_size": 70}),
    "exponential": ("LightTailed", {"horizon": 120}),
    "gamma": ("LightTailed", {"family": "gamma", "horizon": 120, "batch_size": 3}),
    "laplace": ("LightTailed", {"family": "laplace", "horizon": 120, "batch_size": 2}),
    "poisson": ("LightTailed", {"family": "poisson", "horizon": 120}),
    "uniform": ("LightTailed", {"family": "uniform", "horizon": 120, "batch_size": 4}),
    "mixed": ("LightTailed", {"arms": MIXED, "shuffle": True, "horizon": 100}),
    "mixed, binomial": ("LightTailed", {"arms": MIXED, "horizon": 900, "batch_size": 30}),
    "scipy": ("LightTailed", {"arms": [stats.norm(0.3), stats.expon(0, 0.7)], "horizon": 40}),
    "student": ("HeavyTailed", {"horizon": 120}),
    "pareto": ("HeavyTailed", {"family": "pareto", "horizon": 120, "batch_size": 3}),
    "walk": ("Drifting", {"horizon": 120}),
    "switches": ("Drifting", {"batch_size": 20, "change_points": [100, 110, 700]}),
    "rotations": ("Drifting", {"means": [0, 1, 0.3], "horizon": 90, "change_points": [30, 60]}),
    "beta prior": ("Bernoulli", {"prior": {"alpha": 2, "beta": 8}}),
    "scipy prior": ("Gaussian", {"prior": stats.norm(1, 2), "horizon": 40}),
    "prior function": ("Gaussian", {"prior": lambda rng, n: rng.random(n), "horizon": 40}),
    "instances": ("Bernoulli", {"instances": [[0.1, 0.9], [0.3, 0.6]], "shuffle": True}),
    "empirical": ("Empirical", {"data": DATA, "horizon": 90, "batch_size": 3}),
}
_USUAL = ["coins", "coins, binomial", "gaussian"]
_FAMILIES = [*_USUAL, "exponential", "poisson"]
POLICIES = [
    (agents.AdaUCB(), _USUAL),
    (agents.BatchUCB(), [*_USUAL, "close"]),
    (agents.BatchUCB(variance="estimate"), ["gaussian, batches"]),
    (agents.Bather(), _USUAL[:2]),
    (agents.BayesOptimal(), ["two coins"]),
    (agents.DSEE(), _USUAL),
    (agents.DSEE(gap=2), ["coins"]),
    (agents.DiscountedUCB(discount=0.999, xi=0.1), _USUAL),
    (agents.DiscountedUCB(), ["walk", "close"]),
    (agents.EpsilonGreedy(), _USUAL),
    (agents.EpsilonGreedy(initial=2, step_size=0.1), _USUAL),
    (agents.Exp3(), _USUAL[:2]),
    (agents.Exp3(low=-2, high=2), ["gaussian"]),
    (agents.ExploreThenCommit(), _USUAL),
    (agents.Gittins(), [*_USUAL, "close", "beta prior"]),
    (agents.GradientBandit(), _USUAL),
    (agents.GradientBandit(baseline=False), ["coins"]),
    (agents.HeavyDSEE(), _USUAL),
    (agents.IMED(), _FAMILIES),
    (agents.KLUCB(), _FAMILIES),
    (agents.MOSS(), _USUAL),
    (agents.Minimax(), ["close"]),
    (agents.Random(), _USUAL),
    (agents.RobustUCB(c=0.01), _USUAL),
    (agents.SlidingWindowUCB(), ["coins", "walk", "close"]),
    (agents.SlidingWindowUCB(window=700), ["coins, binomial"]),
    (agents.Softmax(), _USUAL),
    (agents.Thompson(), list(PROBLEMS)),
    (agents.UCB1(), [*_USUAL, "gaussian, 20 arms"]),
    (agents.UCB1LT(), [*_USUAL, "exponential"]),
    (agents.UCB1Tuned(), _USUAL),
]
_TOGETHER = 31  # the first so many share one entry for their default grids: add others at the end
IN_PARTS = {
    "split": ("Gaussian", {"n_arms": 3, "horizon": 100, "batches": 6, "split": True}),
    "split, late": (
        "Gaussian",
        {"means": [0, 0.1, 0.3], "batches": 5, "grid": "geometric", "split": True, "delay": 1},
    ),
    "split coins, binomial": ("Bernoulli", {"batches": 3, "grid": "minimax", "split": True}),
    "late": ("Gaussian", {"n_arms": 3, "horizon": 60, "batch_size": 2, "delay": 4}),
}
_SPLITS = ["split", "split, late"]
IN_PARTS_POLICIES = [
    (agents.BaSE(gamma=0.1), _SPLITS),
    (agents.EqualSplit(), ["split coins, binomial"]),
    (agents.RHO(), ["split coins, binomial"]),
    (agents.SplitThompson(), [*_SPLITS, "split coins, binomial"]),
    (agents.SplitThompson(power=5), _SPLITS),
    (agents.Thompson(), ["late", "split, late"]),
    (agents.TopTwoThompson(), _SPLITS),
]


def env_of(problem):
    name, arguments = (PROBLEMS | IN_PARTS)[problem]
    return gym.make(f"{name}Bandit-v0", **arguments)


def regrets(agent, problem, *, wrapped=False, runs=5, **options):
    """Return the last five runs' regrets."""
    env = gym.Wrapper(env_of(problem)) if wrapped else env_of(problem)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*outside its training range")
        return agents.evaluate(agent, env, runs=runs, seed=11, **options).regrets[-5:]


def both_regrets(agent, problem, **options):
    result = agents.evaluate(
        agent, env_of(problem), runs=5, seed=11, record="simple_regret", **options
    )
    return np.concatenate([result.regrets, result.records["simple_regret"]])


class Dice:
    """A user's agent, whose play follows its generator and the whole observation."""

    def reset(self, problem, rng):
        self.rng, self.n_arms = rng, problem.n_arms

    def act(self, observation):
        shares, means = np.split(observation[:-1], 2)
        return int(np.argmax(means - shares + observation[-1] * self.rng.random(self.n_arms)))

    def update(self, arm, reward, pulls):
        pass


class Predictor:
    """It stands for a Stable-Baselines3 model, and plays in step with the other runs."""

    def predict(self, observations, **_):
        shares, means = np.split(observations[:, :-1], 2, axis=1)
        return (means - 3 * shares).argmax(axis=1), None


def stepped(problem):
    env = env_of(problem)
    env.reset(seed=5)
    env.reset()
    steps = [env.step(step % env.action_space.n) for step in range(7)]
    return [*steps[-1][0], *(step[1] for step in steps), steps[-1][4]["regret"]]


def stepped_as_a_vector(problem):
    name, arguments = PROBLEMS[problem]
    envs = gym.make_vec(f"{name}Bandit-v0", 2, **arguments)
    envs.reset(seed=5)
    for step in range(len(envs.problem.batch_sizes) + 4):  # on into a second run
        observations, rewards, *_, info = envs.step(np.array([step % 2, 1]))
    return [*observations[0], *rewards, *info["regret"]]


def stepped_in_parts(problem):
    name, arguments = IN_PARTS[problem]
    env, envs = env_of(problem), gym.make_vec(f"{name}Bandit-v0", 2, **arguments)
    action = np.ones(env.unwrapped.problem.n_arms) if "split" in arguments else 1
    env.reset(seed=5), envs.reset(seed=5)
    for _ in env.unwrapped.problem.batch_sizes:
        one, many = env.step(action), envs.step(np.array([action, action]))
    return [*one[0], one[1], *many[0][1], *many[1]]


def wrapped_features(wrap):
    env = wrap(wrappers.RegretReward(env_of("gaussian, batches")))
    env.reset(seed=5)
    for arm in (0, 1, 1, 0, 1):
        observation, reward, *_ = env.step(arm)
    return [*observation.ravel(), reward]


def saved_features(name, problem):
    from agents.rl.features import FEATURES

    env = env_of(problem)
    env.reset(seed=5)
    for arm in (0, 1, 1, 0, 1):
        observation, *_ = env.step(arm)
    return FEATURES[name](env.unwrapped.problem, observation, 1, 0.25).ravel()


def general_features(problem):
    from agents.rl.general_features import Arms, general
    from agents.rl.reward_scales import Facts, facts_of

    facts = Facts._make(np.array([each]) for each in facts_of(env_of(problem).unwrapped.problem))
    pulls, totals = np.zeros((2, facts.n_arms[0]))
    pulls[:3], totals[:3] = (9, 4, 1), (6, 2, 0.5)
    return general(facts, Arms(facts.n_arms), pulls, totals, np.array([60]), np.array([2]))[
        :4
    ].ravel()


def indices(agent, problem):
    env = env_of(problem)
    observation, _ = env.reset(seed=5)
    agent.reset(env.unwrapped.problem, np.random.default_rng(5))
    for _ in range(15):
        arm = agent.act(observation)
        observation, reward, *_, info = env.step(arm)
        agent.update(arm, reward, info["pulls"])
    return agent.indices


def differences():
    players = {"ucb": agents.UCB1(), "seeds": [agents.Thompson(), agents.BatchUCB()]}
    frame = agents.compare(players | {"random": agents.Random()}, env_of("coins"), runs=40)
    columns = ["mean", "low", "high", "behind_leader", "behind_low", "behind_high", "within_noise"]
    return frame.to_frame()[columns].to_numpy(float).ravel()


def curves():
    result = agents.evaluate(agents.UCB1(), env_of("gaussian"), runs=30)
    return np.array([result.regret_curve, result.optimal_curve])[..., ::40].ravel()


def confirmed_worst_case():
    result = agents.sweep({"ucb": agents.BatchUCB()}, env_of("close"), "gap", [1, 4], runs=20)
    return [result.worst["ucb"].value, *result.worst["ucb"].regret.interval]


def tuned(kind, problem):
    with warnings.catch_warnings(action="ignore"):
        result = agents.evaluate(agents.Tuned(kind), env_of(problem), runs=4, seed=1)
    return [*result.preparation.values.values(), result.preparation.steps, *result.regrets]


def default_grids(problem, policies):
    setting = env_of(problem).unwrapped.setting
    kinds = {type(agent) for agent, _ in policies if hasattr(agent, "default_grid")}
    grids = [
        kind.default_grid(setting.problem, deviation_of(setting))
        for kind in sorted(kinds, key=lambda kind: kind.__name__)
    ]
    return [sum(filter(None, values)) for grid in grids for values in grid.values()]


def scorecard():
    (score,) = agents.benchmark([agents.BatchUCB()], quick=True, seed=1).values()
    return [score.score, *score.interval, *score.tail]


def stored_names():
    """Return the keys of the cells of `keys.toml`, and the files of the agents that it trains."""
    with warnings.catch_warnings(action="ignore"):
        cells = StudyRun(FIXTURES / "keys.toml", FIXTURES / "nothing", False).cells
    names = {trainee.label: path.name for path, trainee in cells.trainees.items()}
    for point in cells.points:
        for name in point.players:
            for cell in filter(None, cells.of(point, name)):
                names[f"{name} on {point.label}"] = key_of(*cell.parts.values())
    return names


def _saved(name):
    return agents.load(FIXTURES / "format1" / f"{name}.npz")


_NETWORKS = {
    **{
        f"ppo on {problem}": (agents.Pretrained(weights=weights), problem)
        for problem, weights in {
            "coins": None,
            "gaussian": "gaussian",
            "close": "close-gaussian",
            "exponential": "light-tailed",
            "mixed": "gaussian",
            "walk": "gaussian",
        }.items()
    },
    **{
        f"the generalist on {problem}": (agents.Pretrained("generalist"), problem)
        for problem in ("coins", "gaussian", "close", "gamma", "poisson", "mixed", "student")
    },
    **{f"saved {name}": (_saved(name), "two coins") for name in ("symmetric", "recurrent")},
    "ppo away from home": (agents.Pretrained(), "two coins"),
    "saved general": (agents.load(FIXTURES / "format2" / "general.npz"), "gaussian"),
    "saved splitting": (agents.load(FIXTURES / "format3" / "splitting.npz"), "split"),
    "the generalist under a delay": (agents.Pretrained("generalist"), "late"),
}
# Each of these takes `compiled`, and must give the same either way.
ON_BOTH_PATHS = {
    f"regrets of {agent!r} on {problem}": partial(regrets, agent, problem)
    for agent, problems in POLICIES
    for problem in problems
} | {"regrets across two blocks": partial(regrets, agents.Thompson(), "two coins", runs=1002)}
ON_BOTH_PATHS |= {
    f"regrets of {agent!r} on {problem}": partial(both_regrets, agent, problem)
    for agent, problems in IN_PARTS_POLICIES
    for problem in problems
}
EXACT = {
    **{f"steps of {each}": partial(stepped_in_parts, each) for each in IN_PARTS},
    **{f"regrets of one's own on {each}": partial(regrets, Dice(), each) for each in PROBLEMS},
    **{f"regrets in step on {each}": partial(regrets, Predictor(), each) for each in PROBLEMS},
    **{f"regrets of {name}": partial(regrets, *pair) for name, pair in _NETWORKS.items()},
    "regrets in step, wrapped": partial(regrets, Predictor(), "two coins", wrapped=True),
    "regrets of one's own, wrapped": partial(regrets, Dice(), "two coins", wrapped=True),
    **{f"steps of {each}": partial(stepped, each) for each in PROBLEMS},
    **{f"vector steps of {each}": partial(stepped_as_a_vector, each) for each in PROBLEMS},
}
# These pass through logarithms or float32 sums, whose last bits differ between processors.
TO_ROUNDING = {
    **{
        f"features {name} on {problem}": partial(saved_features, name, problem)
        for name, problem in (
            ("invariant", "close"),
            ("invariant", "coins"),
            ("prior", "gaussian, batches"),
            ("prior", "coins"),
            ("prior", "beta prior"),
            ("log-prior", "exponential"),
            ("last-step", "coins"),
        )
    },
    **{
        f"features general on {problem}": partial(general_features, problem)
        for problem in ("gaussian, fixed", "beta prior", "gamma", "poisson", "student")
    },
    "InvariantFeatures": partial(wrapped_features, wrappers.InvariantFeatures),
    "LastStep": partial(wrapped_features, partial(wrappers.LastStep, keep_observation=True)),
    **{
        f"indices of {agent!r} on {problems[0]}": partial(indices, agent, problems[0])
        for agent, problems in POLICIES
    },
    "tuned UCB": partial(tuned, None, "two coins"),
    "tuned UCB1": partial(tuned, agents.UCB1, "gaussian"),
    "default grids": partial(default_grids, "coins", POLICIES[:_TOGETHER]),
    **{
        f"default grid of {row[0]!r}": partial(default_grids, "coins", [row])
        for row in POLICIES[_TOGETHER:]
    },
    "default grids of splits": partial(default_grids, "split", IN_PARTS_POLICIES),
    "scorecard, binomial": scorecard,
    "differences": differences,
    "curves": curves,
    "confirmed worst case": confirmed_worst_case,
}


CASES = ON_BOTH_PATHS | EXACT | TO_ROUNDING


def entries_of(name):
    """Return a case's entries in the file: its first, and one after each correction to it."""
    case, corrections = CASES[name], []
    if getattr(case, "func", None) in (
        regrets,
        both_regrets,
        indices,
        stepped,
        stepped_as_a_vector,
    ):
        *agent, problem = case.args
        corrections = corrections_of(*agent or [None], env_of(problem).unwrapped.setting)
    return [name, *(f"{name}, after {each}" for each in corrections)]


def with_exact_ties(case):
    """Play with equal scores for equal arms. A processor's rounding can tip their ties."""

    def evened(weights, features, memory):
        scores, memory = networks.symmetric(weights, features, memory)
        twins = (features[:, :, None] == features[:, None]).all(axis=-1)
        return np.take_along_axis(scores, twins.argmax(axis=2), axis=1), memory

    per_arm = (name for name, each in networks.NETWORKS.items() if each.per_arm)
    even = {name: networks.NETWORKS[name]._replace(forward=evened) for name in per_arm}
    with (
        patch.dict(networks.NETWORKS, even),
        patch.object(strides, "symmetric", evened),
    ):
        return case()


ON_ANY_PROCESSOR = {
    name: (f"{entries_of(name)[-1]}; exact ties", partial(with_exact_ties, CASES[name]))
    for name in (f"regrets of {each}" for each in _NETWORKS)
}


def binomial_stream():
    return np.random.default_rng(0).binomial(70, np.linspace(0.1, 0.9, 2000)).sum(keepdims=True)


def add_new_cases():
    values = json.loads(VALUES.read_text()) if VALUES.exists() else {}
    latest = {entries_of(name)[-1]: case for name, case in CASES.items()}
    for name, case in (
        latest | dict(ON_ANY_PROCESSOR.values()) | {"NumPy": binomial_stream}
    ).items():
        if name not in values:
            values[name] = np.asarray(case(), float).tolist()
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in values.items())
    VALUES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    add_new_cases()
