"""Seeded results are a promise: a failure here is a break, so mend the code and not the values.

If a result was wrong, list the correction in `agents/studies/corrections.py`, so that studies play
its cells again. Then `python tests/golden.py` adds the corrected values beside the old.
"""

import json
from itertools import pairwise

import golden
import numpy as np
import pytest

from agents.policies.base import BUILT_IN
from agents.studies.corrections import CORRECTIONS
from bandit_gym.envs import ENVIRONMENTS

VALUES = json.loads(golden.VALUES.read_text())


def expected(name):
    if "binomial" in name and golden.binomial_stream().tolist() != VALUES["NumPy"]:
        pytest.skip("this NumPy has another binomial stream")
    return VALUES[golden.entries_of(name)[-1]]


@pytest.mark.parametrize("compiled", [True, False], ids=["compiled", "python"])
@pytest.mark.parametrize("name", golden.ON_BOTH_PATHS)
def test_on_both_paths(name, compiled):
    assert golden.ON_BOTH_PATHS[name](compiled=compiled).tolist() == expected(name)


@pytest.mark.parametrize("name", golden.EXACT)
def test_exactly(name):
    found, wanted = list(golden.EXACT[name]()), expected(name)
    if found != wanted and name in golden.ON_ANY_PROCESSOR:
        entry, case = golden.ON_ANY_PROCESSOR[name]
        found, wanted = case().tolist(), VALUES[entry]
    assert found == wanted


@pytest.mark.parametrize("name", golden.TO_ROUNDING)
def test_to_rounding(name):
    margin = 2e-6 * name.startswith("features general")  # float32 differences, some near 0
    np.testing.assert_allclose(golden.TO_ROUNDING[name](), expected(name), rtol=1e-6, atol=margin)


def test_every_policy_and_environment_is_pinned():
    pinned = {type(agent) for agent, _ in golden.POLICIES + golden.IN_PARTS_POLICIES}
    networks = {BUILT_IN[name] for name in ("ppo", "generalist", "online")}
    assert pinned | networks == set(BUILT_IN.values())
    assert {f"{name}Bandit-v0" for name, _ in golden.PROBLEMS.values()} == set(ENVIRONMENTS)


def test_a_correction_applies_where_results_changed_and_nowhere_else():
    steps = [pair for name in golden.CASES for pair in pairwise(golden.entries_of(name))]
    assert [after for before, after in steps if VALUES[before] == VALUES[after]] == []
    assert {after.rpartition(", after ")[2] for _, after in steps} == {
        each.name for each in CORRECTIONS
    }
    corrected = {name for name in VALUES if ", after " in name and ";" not in name}
    assert corrected == {after for _, after in steps}  # none has been dropped or narrowed


def test_stored_work_keeps_the_keys_of_the_first_release():
    assert golden.stored_names() == json.loads((golden.FIXTURES / "keys.json").read_text())
