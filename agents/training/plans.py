"""What differs between training on one problem and on a mixture."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gymnasium.vector import VectorEnv

from agents.engine.environment import Env, core, describe
from agents.engine.seeding import Stream, Streams
from agents.rl.checkpoint import outline
from agents.rl.general_features import GENERAL
from agents.rl.networks import NETWORKS
from agents.training.config import (
    Start,
    check_held,
    is_observed,
    is_simple,
    mixed_settings,
    network_of,
    settings_for,
    start_from,
)
from agents.training.ground import training_ground
from agents.training.mixed_ground import MixedGround
from agents.training.mixture import Mixture, is_mixture, trainable
from agents.training.selection import MixedSelection, Selection


class Plan(NamedTuple):
    problems: Env | Mixture
    name: str
    network: str
    settings: dict[str, Any]
    ground: VectorEnv[Any, Any, Any]
    selection: Selection
    start: Start | None
    trained_on: dict[str, Any]
    playing_stride: float | None


def plan_for(
    env: Any, algo: str, objective: str, changes: Mapping[str, Any], given: Any, streams: Streams
) -> Plan:
    """The `general` features make one problem a mixture of one."""
    made = None if is_mixture(env) else trainable(env)
    problem = None if made is None else core(made).problem
    network, simple = network_of(algo, problem), is_simple(objective, problem, changes)
    start = None if given is None else start_from(given, problem)
    if start is not None:
        if start.checkpoint.network != network:
            raise ValueError(
                f"{algo} can't go on from {start.name}, a {start.checkpoint.network} network"
                f": here it trains a {network} one"
            )
        changes = start.settings(changes)
    if made is None or changes.get("features") == GENERAL:
        return _mixed(Mixture(env if made is None else [made]), algo, changes, start, streams)
    return _single(made, algo, changes, start, streams, simple=simple)


def _single(
    env: Env,
    algo: str,
    changes: Mapping[str, Any],
    start: Start | None,
    streams: Streams,
    *,
    simple: bool,
) -> Plan:
    bandit = core(env)
    network = network_of(algo, bandit.problem)
    flat = not NETWORKS[network].per_arm
    settings = settings_for(algo, bandit.problem, changes, going_on=start is not None)
    if bandit.setting.drift is not None and "stride" in settings.keys() - changes.keys():
        settings["stride"] = 0.0  # a stride would hold the means still
    if start and flat and (arms := start.checkpoint.trained_on["n_arms"]) != bandit.problem.n_arms:
        raise ValueError(f"{start.name} can only play {arms} arms")
    ground = training_ground(
        bandit, settings, streams.rng(Stream.REWARDS), flat=flat, simple=simple
    )
    runs, observed = settings["selection_runs"], is_observed(settings)
    selection = Selection(bandit, runs, streams.seed, observed=observed, simple=simple)
    trained_on = outline(bandit.problem)
    return Plan(env, describe(env), network, settings, ground, selection, start, trained_on, None)


def _mixed(
    mixture: Mixture, algo: str, changes: Mapping[str, Any], start: Start | None, streams: Streams
) -> Plan:
    if start is not None and start.checkpoint.stride is None:
        raise ValueError(f"{start.name} was trained on one problem, so it can't go on to a mixture")
    settings = mixed_settings(algo, changes, going_on=start is not None)
    runs, observed = settings["selection_runs"], is_observed(settings)
    selection = MixedSelection(
        mixture, runs, streams.seed, caution=settings["caution"], observed=observed
    )
    ground = MixedGround(mixture, settings, streams.rng(Stream.REWARDS))
    for env in selection.envs:
        check_held(settings, core(env).problem.n_arms)
    stride = settings["playing_stride"]
    return Plan(mixture, mixture.name, "symmetric", settings, ground, selection, start, {}, stride)
