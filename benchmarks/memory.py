"""The peak memory of jobs at the stated limits, each in a process of its own."""

from benchmarks.timing import Row, peak_megabytes

START = "import agents, gymnasium as gym, numpy as np\n"
WIDE = """
import warnings
warnings.filterwarnings("ignore", ".*outside its training range")
env = gym.make("GaussianBandit-v0", n_arms=10_000, horizon=1)
agents.evaluate(agents.Pretrained({}), env)
"""
COPIES = """
envs = gym.make_vec("GaussianBandit-v0", 10**8 // {0}, n_arms={0}, horizon=2)
observations, _ = envs.reset(seed=0)
for _ in range(3):  # the last call starts the next run
    observations, *_ = envs.step(np.zeros(envs.num_envs, dtype=int))
"""
SWEEP = """
env = gym.make("CloseGaussianBandit-v0", horizon=10**6, batch_size=1)
agents.sweep([agents.UCB1()], env, "gap", np.linspace(0, 10, 200), runs=2)
"""
CASES = [
    ("PPO's own weights, 10,000 arms, horizon 1", WIDE.format('"ppo", weights="gaussian"'), 500),
    ("the generalist, the same", WIDE.format('"generalist"'), 500),
    ("make_vec, 10,000 copies of 10,000 arms", COPIES.format(10_000), 6000),
    ("make_vec, 10,000,000 copies of 10 arms", COPIES.format(10), 7500),
    ("sweep, 200 points, horizon 1,000,000", SWEEP, 500),
]


def rows():
    for name, code, target in CASES:
        yield Row(f"peak MB, {name}", peak_megabytes(START + code), at_most=target)
