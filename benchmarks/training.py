"""The speed of training, and of trained agents."""

from functools import partial

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

from agents import Pretrained, evaluate
from agents.rl.sb3 import BanditVecEnv, SymmetricPolicy
from bandit_gym import wrappers
from benchmarks.timing import rate_ratio, time_ratio

ENV, COPIES, STEPS = "CloseGaussianBandit-v0", 256, 50
TESTBED = "GaussianBandit-v0"


def learning(envs):
    model = PPO(SymmetricPolicy, envs, n_steps=STEPS, batch_size=2560, n_epochs=2, gamma=1, seed=0)
    return lambda: model.learn(COPIES * STEPS, reset_num_timesteps=False), COPIES * STEPS


def alone(agent, env):
    """Play one run by hand, which is what `runs=1` should cost."""
    observation, _ = env.reset(seed=0)
    agent.reset(env.unwrapped.problem, np.random.default_rng(0))
    for _ in env.unwrapped.problem.batch_sizes:
        arm = agent.act(observation)
        observation, reward, *_ = env.step(arm)
        agent.update(arm, reward, 1)


def playing():
    generalist, ppo = Pretrained("generalist"), Pretrained("ppo")
    ours, theirs = (partial(evaluate, each, TESTBED, runs=1000) for each in (generalist, ppo))
    measure = "the generalist's steps over PPO's, on the testbed"
    yield rate_ratio(measure, (ours, 10**6), (theirs, 10**6), at_least=2)
    for agent, env in [(generalist, gym.make(TESTBED, horizon=100_000)), (ppo, gym.make(TESTBED))]:
        measure = f"time of runs=1 over one run by hand, {agent.algo}"
        once = partial(evaluate, agent, env, runs=1)
        yield time_ratio(measure, once, partial(alone, agent, env), at_most=2)


def rows():
    yield from playing()
    torch.set_num_threads(1)
    many = wrappers.vector.InvariantFeatures(
        wrappers.vector.RegretReward(gym.make_vec(ENV, COPIES))
    )
    dummy = DummyVecEnv(
        [lambda: wrappers.InvariantFeatures(wrappers.RegretReward(gym.make(ENV)))] * COPIES
    )
    measure = "PPO, native VecEnv over DummyVecEnv, 256 copies"
    yield rate_ratio(measure, learning(BanditVecEnv(many)), learning(dummy), at_least=3)
