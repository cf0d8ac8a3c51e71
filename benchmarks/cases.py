"""The work that is measured under today's code and under an earlier release, in public names alone.

Run as a script, it answers each line `[function, argument, ...]` with that call's value, as JSON.
"""

import json
import math
import sys
import time
import warnings

import gymnasium as gym
import numpy as np

import agents


class OwnUCB1(agents.IndexPolicy):
    def index(self, arm, t, rng):
        return arm.mean + math.sqrt(2 * math.log(t) / arm.pulls)


class Optimist:
    """The README's agent."""

    def reset(self, problem, rng):
        self.total, self.pulls = np.full(problem.n_arms, 5.0), np.ones(problem.n_arms)

    def act(self, observation):
        return int(np.argmax(self.total / self.pulls))

    def update(self, arm, reward, pulls):
        self.total[arm] += reward
        self.pulls[arm] += pulls


_POLICIES = [getattr(agents, name) for name in agents.__all__ if name[0].isupper()]
AGENTS = {
    **{
        kind.__name__: kind
        for kind in _POLICIES
        if issubclass(kind, agents.IndexPolicy) and not kind.__name__.endswith("Policy")
    },
    "a user's IndexPolicy": OwnUCB1,
    "PPO": lambda: agents.Pretrained(weights="gaussian"),
    "the generalist": lambda: agents.Pretrained("generalist"),
    "plain Python agent": Optimist,
}
PAIRING_PROBLEMS = {
    "testbed": ("GaussianBandit-v0", {}),
    "coins": ("BernoulliBandit-v0", {}),
    "close": ("CloseGaussianBandit-v0", {"gap": 3.5}),
    "three means": ("GaussianBandit-v0", {"means": [0, 0.5, 1]}),
}
_LONGEST = {"BayesOptimal": 100, "Minimax": 50}  # steps, for those whose tables grow fast


def agent_names():
    return list(AGENTS)


def steps_of(name, horizon):
    if isinstance(kind := AGENTS[name], type) and issubclass(kind, agents.SplitPolicy):
        return 10 if horizon > 100 else 3
    return min(horizon, _LONGEST.get(name, horizon))


def _environment(name, horizon):
    """Return the testbed, or the nearest problem that the agent can play."""
    steps = steps_of(name, horizon)
    if name == "BayesOptimal":
        return gym.make("BernoulliBandit-v0", n_arms=2, horizon=steps)
    if name == "Minimax":
        return gym.make("CloseGaussianBandit-v0", horizon=steps, batch_size=1)
    if steps < horizon:
        return gym.make("GaussianBandit-v0", horizon=horizon, batches=steps, split=True)
    coins = name in ("Bather", "Exp3")
    return gym.make(f"{'Bernoulli' if coins else 'Gaussian'}Bandit-v0", n_arms=10, horizon=horizon)


def seconds(name, horizon, runs):
    agent, env = AGENTS[name](), _environment(name, horizon)
    start = time.process_time()
    agents.evaluate(agent, env, runs=runs)
    return time.process_time() - start


def runs_to_time(name, horizon):
    """Return the first of 100, 200, 500, 1,000 and so on that takes a fifth of a second."""
    seconds(name, horizon, 1)  # compiles
    counts = (lead * 10**power for power in range(2, 8) for lead in (1, 2, 5))
    least = 1000 if name == "PPO" else 0  # the release plays it in whole blocks
    return next(runs for runs in counts if runs >= least and seconds(name, horizon, runs) > 0.2)


def paired_variance(problem):
    id, arguments = PAIRING_PROBLEMS[problem]
    tuned = [agents.Tuned(agents.UCB1), agents.Tuned(agents.MOSS)]
    first, second = agents.compare(tuned, gym.make(id, **arguments), runs=100_000).values()
    return float(np.var(first.regrets - second.regrets))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        function, *arguments = json.loads(line)
        print(json.dumps(globals()[function](*arguments)), flush=True)
