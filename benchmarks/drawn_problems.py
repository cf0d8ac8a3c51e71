"""Draws problems on which to search for an agent's failures.

They reach far past the generalist's training problems, and share no code with them. Half tell a
prior. The others have fixed means, or hide their prior.
"""

import gymnasium as gym
import numpy as np

import bandit_gym  # noqa: F401

FAMILIES = {
    "gaussian": 0.35,
    "bernoulli": 0.25,
    "exponential": 0.08,
    "poisson": 0.1,
    "gamma": 0.06,
    "laplace": 0.04,
    "uniform": 0.03,
    "student-t": 0.05,
    "pareto": 0.04,
}
SHAPES = {"gamma": (0.2, 30), "student-t": (2.1, 20), "pareto": (2.1, 10)}


def drawn_problem(rng, with_prior):
    """Return a problem of 2 to 200 arms and 3 to 20,000 steps, on any scale."""
    family = str(rng.choice(list(FAMILIES), p=list(FAMILIES.values())))
    n_arms = int(log_uniform(rng, 2, 21 if rng.random() < 0.9 else 201))
    arguments = schedule(rng, slow=family in ("uniform", "student-t", "pareto"))
    if family in SHAPES:
        arguments["shape"] = log_uniform(rng, *SHAPES[family])
    prior, noise = scale(rng, family, n_arms)
    if with_prior or rng.random() < 0.4:
        arguments |= {"n_arms": n_arms, "prior": prior}
        arguments |= {} if with_prior else {"told": {"prior": None}}
    else:
        shuffle = not isinstance(noise.get("variance"), list)  # that would hide whose is which
        arguments |= {"means": fixed_means(rng, prior, n_arms).tolist(), "shuffle": shuffle}
    if family in ("gaussian", "bernoulli"):
        return gym.make(f"{family.title()}Bandit-v0", **arguments, **noise)
    name = "HeavyTailed" if family in ("student-t", "pareto") else "LightTailed"
    return gym.make(f"{name}Bandit-v0", family=family, **arguments, **noise)


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def schedule(rng, slow):
    """Return the horizon and the batches. A `slow` family draws each pull of a batch by itself."""
    steps, kind = round(log_uniform(rng, 3, 20_000)), rng.random()
    if kind < 0.6:
        return {"horizon": steps}
    size = round(log_uniform(rng, 2, max(2, min(1000, 20_000 / steps)) if slow else 10_000))
    if kind < 0.9 or steps > 12 or size < 50:
        return {"horizon": steps * size, "batch_size": size}
    return {"horizon": steps * size, "batches": steps, "grid": "geometric"}


def scale(rng, family, n_arms):
    """Return a prior, and the arguments that set the noise."""
    if family == "bernoulli":
        if rng.random() < 0.5:
            return {"alpha": log_uniform(rng, 0.2, 50), "beta": log_uniform(rng, 0.2, 200)}, {}
        high = log_uniform(rng, 0.002, 1) if rng.random() < 0.4 else rng.uniform(0.3, 1)
        return {"low": high * (1 - log_uniform(rng, 0.05, 1)), "high": high}, {}
    if family in ("exponential", "gamma", "pareto", "poisson"):
        high = log_uniform(rng, *((0.02, 1e5) if family == "poisson" else (1e-6, 1e6)))
        return {"low": high * (1 - min(log_uniform(rng, 0.05, 2), 0.99)), "high": high}, {}
    deviation = log_uniform(rng, 1e-6, 1e6)
    spread = deviation * log_uniform(rng, *((0.02, 10) if rng.random() < 0.85 else (10, 1e8)))
    level = spread * rng.normal(0, 30)
    if family != "gaussian":
        return {"low": level, "high": level + 3.5 * spread}, {"scale": deviation}
    variance = deviation**2
    if rng.random() < 0.2:
        variance = (variance * 10 ** rng.uniform(-2, 2, n_arms)).tolist()
    return {"mean": level, "std": spread}, {"variance": variance}


def fixed_means(rng, prior, n_arms):
    """Return a draw from the prior, or means that are evenly spaced, or one arm ahead."""
    if "std" in prior:
        means = rng.normal(prior["mean"], prior["std"], n_arms)
    elif "alpha" in prior:
        means = rng.beta(prior["alpha"], prior["beta"], n_arms)
    else:
        means = rng.uniform(prior["low"], prior["high"], n_arms)
    pattern = rng.random()
    if pattern < 0.25:
        return rng.permuted(np.linspace(means.min(), means.max(), n_arms))
    return np.where(means == means.max(), means, means.mean()) if pattern < 0.45 else means
