"""Every way to a prior's values is noted, and nothing else is."""

import copy
import dataclasses
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import problem

from bandit_gym.core.prior_reads import prior_reads

VALUES = {"mean": 0.0, "std": 1.0}
PROBLEM = problem(horizon=2, prior=VALUES)
READS = {
    "item": lambda prior: prior["std"],
    "get": lambda prior: prior.get("std"),
    "items": lambda prior: prior.items(),
    "values": lambda prior: prior.values(),
    "dict": dict,
    "unpacking": lambda prior: {**prior},
    "copy": lambda prior: prior.copy(),
    "union": lambda prior: {} | prior,
    "equal": lambda prior: prior == VALUES,
    "unequal": lambda prior: prior != VALUES,
    "hash": hash,
    "json": json.dumps,
    "pickle": pickle.dumps,
}
OTHERS = {
    "truth": bool,
    "keys": lambda prior: ("std" in prior, list(prior), len(prior)),
    "absent key": lambda prior: prior.get("alpha", 1),
    "deep copy": copy.deepcopy,
    "replace": lambda _: dataclasses.replace(PROBLEM, delay=1),
    "another thread": lambda prior: ThreadPoolExecutor(1).submit(dict, prior).result(),
}


@pytest.mark.parametrize("name", [*READS, *OTHERS])
def test_what_counts_as_a_read(name):
    with prior_reads() as reads:
        (READS | OTHERS)[name](PROBLEM.prior)
    assert reads.happened == (name in READS)
