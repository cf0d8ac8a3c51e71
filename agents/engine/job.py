"""A rough guess at the time that runs take on one core, made before any is played.

It errs on the short side, since it can't know what a user's own code costs.

One agent on one environment, cut into blocks that can be played anywhere and in any order.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from agents.engine.environment import Env, core, is_plain, wrapper_names
from agents.engine.metrics import records_of
from agents.engine.reward_changes import reward_caveat
from agents.engine.rng_monitor import randomness_caveat
from agents.engine.runners.compiled import (
    CompiledPath,
    can_compile,
    indices_per_arm,
    obstacle_to_compiling,
)
from agents.engine.runners.python import GymnasiumPath
from agents.engine.runners.vector import LockstepPath, StridingPath
from agents.engine.seeding import Purpose, Stream, Streams, block_size, curve_grid, split_runs
from agents.policies.base import (
    Caveat,
    can_step,
    can_step_many,
    code_of,
    is_stock,
    needs_a_split,
    not_an_agent,
    warn_caller,
)
from agents.policies.index_policy import IndexPolicy, overrides, prepared, take_caveat
from agents.policies.split_policy import SplitPolicy
from agents.results.floors import guarantee
from agents.results.preparation import Preparation, from_recipe
from agents.results.records import Block, check_size, record_names, values_per_run
from agents.rl.sb3_model import adapt
from agents.rl.trained import OUTSIDE_TRAINING, TrainedAgent, checkpoint_of, fitted, takes_strides
from bandit_gym.arms.base import Sampler
from bandit_gym.core import checks as check
from bandit_gym.problems.setting import Instances, Setting

_COMPILED_INDEX = 2e-9  # seconds, as are the others
_STEP_OF_MANY = 1e-7
_PYTHON_STEP = 4e-6
_DRAW = 2e-8
_OWN_DRAW = 1e-6


def stepping_seconds(agent: object, setting: Setting, *, compiled: bool, one_by_one: bool) -> float:
    """Return the time of one run's steps. `one_by_one` is for an agent that plays single runs."""
    step = 0 if compiled else _PYTHON_STEP if one_by_one else _STEP_OF_MANY
    indices = setting.problem.n_arms * indices_per_arm(agent)
    return len(setting.sizes) * (step + indices * _COMPILED_INDEX)


def drawing_seconds(setting: Setting) -> float:
    """Return the time of one run's pulls, where a batch's sum has no closed form."""
    each_pull = sum(map(_pull_seconds, setting.samplers)) / len(setting.samplers)
    return setting.problem.horizon * each_pull


def _pull_seconds(sampler: Sampler) -> float:
    if sampler.sum is None:
        return _DRAW
    own = sampler.one is None and not sampler.compiles
    return _OWN_DRAW if own and not sampler.parameters[0].sums else 0.0


MAX_RUNS = 10**8
_STILL = f"{OUTSIDE_TRAINING}: the means drift (trained where they stand still)"
_DRIFT = Caveat(_STILL, f"a network that was trained on a mixture is {_STILL}")

BlockPath = CompiledPath | GymnasiumPath | LockstepPath | StridingPath


@dataclass(frozen=True)
class Chosen:
    """A tuned agent, with what its results should say."""

    agent: Any
    preparation: Preparation
    caveats: Sequence[Caveat]


class Job:
    """Making a job checks that the agent suits the problem, before any work starts.

    Args:
        largest_block: For few runs, which a `ManyAgent` would round up to a whole block. It changes
            the seeded result.
        place: Says where an error in the runs arose, as in "on the problem coins".
    """

    def __init__(
        self,
        agent: Any,
        env: Env,
        *,
        runs: int,
        seed: int,
        compiled: bool = True,
        record: Any = (),
        purpose: Purpose = Purpose.EVALUATION,
        largest_block: int = MAX_RUNS,
        place: str | None = None,
    ) -> None:
        self.runs = check.integer("runs", runs, low=1, high=MAX_RUNS)
        self.seed = check.integer("seed", seed, low=0, high=check.MAX_SEED)
        self.purpose, self.setting, self.place = purpose, core(env).setting, place
        self.drawn = min(block_size(self.setting), largest_block)  # instances from one stream
        self.grid = curve_grid(len(self.setting.sizes))
        self.record = record_names(record)
        self.recorded_values = self.runs * values_per_run(self.record, self.setting.problem)
        check_size(self.recorded_values)
        self.slowness: str | None = None  # why a policy that might have been compiled is not
        self.preparation: Preparation | None = None
        self.caveats: list[Caveat | None] = []
        if isinstance(agent, Chosen):
            agent, self.preparation, self.caveats = agent.agent, agent.preparation, [*agent.caveats]
        self.path = self._path(agent, env, check.flag("compiled", compiled))
        alone = getattr(agent, "one_run_per_block", False)
        self._alone = alone and isinstance(self.path, GymnasiumPath)
        self.compiled = isinstance(self.path, CompiledPath)
        self.bound = guarantee(agent, self.setting) if is_plain(env) else None
        self.wrappers = wrapper_names(env)
        if purpose is not Purpose.TUNING:
            self.caveats.append(reward_caveat(env))
            if isinstance(self.path, GymnasiumPath | LockstepPath):
                blocks = -(-self.runs // self.size)
                self.caveats.append(randomness_caveat(self.path.agent, env, self.runs, blocks))
        self.drawing_seconds = drawing_seconds(self.setting)  # of one run, as is the next
        self.seconds = self.drawing_seconds + stepping_seconds(
            agent,
            self.setting,
            compiled=self.compiled,
            one_by_one=isinstance(self.path, GymnasiumPath),
        )

    def _path(self, agent: Any, env: Env, compiled: bool) -> BlockPath:
        if isinstance(agent, type):
            raise TypeError(f"an agent must be an instance, not a class: write {agent.__name__}()")
        if isinstance(agent, TrainedAgent):
            checkpoint = checkpoint_of(agent, self.setting.problem)
            agent, caveat = fitted(agent, self.setting.problem)
            self.preparation = from_recipe(checkpoint.recipe)
            self.caveats.append(caveat)
            if checkpoint.stride is not None and self.setting.drift is not None:
                self.caveats.append(_DRIFT)
            if (
                takes_strides(checkpoint, self.setting.problem)
                and is_stock(agent)
                and is_plain(env)
            ):
                return StridingPath(checkpoint, self.setting, self.grid, self.record)
        if isinstance(agent, SplitPolicy) and not self.setting.problem.split:
            raise needs_a_split(agent)
        if can_step_many(agent, self.setting.problem):
            return LockstepPath(agent, env, self.grid, self.record)
        if isinstance(agent, IndexPolicy) and not overrides(agent, "reset"):
            return self._policy_path(agent, env, compiled)
        if can_step(agent, self.setting.problem):
            return GymnasiumPath(agent, env, self.grid, self.record)
        if hasattr(agent, "predict"):
            return self._path(adapt(agent, env), env, compiled)
        raise not_an_agent(agent)

    def _policy_path(self, policy: IndexPolicy, env: Env, compiled: bool) -> BlockPath:
        with code_of(policy):
            policy = prepared(policy, self.setting.problem)
        self.caveats.append(take_caveat(policy))
        if compiled and can_compile(policy, env):
            if is_stock(policy) or not (
                obstacle := obstacle_to_compiling(policy, env, self.record)
            ):
                return CompiledPath(policy, env, self.grid, self.record)
            self.slowness = f"{type(policy).__name__} plays in Python, far slower: {obstacle}"
        return GymnasiumPath(policy, env, self.grid, self.record)

    @property
    def facts(self) -> dict[str, Any]:
        """The fields of its `Result` that no run tells."""
        return {
            "compiled": self.compiled,
            "bound": self.bound,
            "preparation": self.preparation,
            "wrappers": self.wrappers,
            "notes": tuple(dict.fromkeys(each.note for each in self.caveats if each)),
        }

    @property
    def size(self) -> int:
        """The runs in a block. They must lie within one draw of instances."""
        return 1 if self._alone else self.drawn

    def blocks(self) -> Iterator[range]:
        """Yield the runs of each block, in order."""
        for number, runs in split_runs(self.runs, self.size):
            yield range(number * self.size, number * self.size + runs)

    def instances(self, runs: range) -> Instances:
        """Return the arms that the runs of one block meet."""
        batch, first = divmod(runs.start, self.drawn)
        rng = Streams(self.seed, self.purpose, batch).rng(Stream.INSTANCES)
        return self.setting.draw(rng, self.drawn).take(slice(first, first + len(runs)))

    def play(self, numbers: range) -> Block:
        number, runs = numbers.start // self.size, len(numbers)
        streams = Streams(self.seed, self.purpose, number)
        batch, first = divmod(number * self.size, self.drawn)
        drawn = self.setting.draw(streams._replace(block=batch).rng(Stream.INSTANCES), self.drawn)
        instances = drawn.take(slice(first, first + self.size))
        with errors_at(self.place):
            block, trace = self.path.play(instances, streams, runs)
        if not self.record:
            return block
        played, ties = instances.take(slice(runs)), streams.rng(Stream.RECORDS)
        return block._replace(records=records_of(trace, self.record, self.setting, played, ties))


@contextmanager
def errors_at(place: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if place is not None:
            error.add_note(f"That was {place}.")
        raise


def warn_of_slowness(jobs: Iterable[Job]) -> None:
    for reason in dict.fromkeys(job.slowness for job in jobs if job.slowness):
        warn_caller(reason)


def check_together(jobs: Iterable[Job], said: Container[str] = ()) -> list[str]:
    """Refuse more records than memory should hold. Give and return each new warning, once."""
    values, warnings = 0, dict[str | None, None]()
    for job in jobs:
        check_size(values := values + job.recorded_values)
        warnings |= dict.fromkeys([job.slowness, *(each.warning for each in job.caveats if each)])
    new = [warning for warning in warnings if warning and warning not in said]
    for warning in new:
        warn_caller(warning)
    return new
