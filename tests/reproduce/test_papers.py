"""The reproductions of papers run, and agree with what was published."""

import math
from pathlib import Path

import pytest
from helpers import assert_near

from agents import Gittins, IndexPolicy, Random, Thompson, Tuned
from agents.reproduce import pretrained, split_batches
from agents.reproduce.common import Effort


def test_the_best_share_for_the_first_of_two_batches():
    assert split_batches.best_first_share() == pytest.approx((0.1813, 1.0428), abs=5e-5)


@pytest.mark.parametrize(
    ("name", "words"), [("few-batches", ["5.000", "1.0428", "geometric"]), ("rho", ["0.01663"])]
)
@pytest.mark.slow
def test_reproduce(cli, monkeypatch, name, words):
    monkeypatch.setattr(split_batches, "BATCHES", (2, 20))
    status, out, err = cli(f"reproduce {name} --runs 20 --workers 1")
    assert (status, err, Path(f"{name}.png").exists()) == (0, "", True)
    assert [word for word in words if word not in out] == []


class UCB1FromPrior(IndexPolicy):
    """Each arm starts with one success and one failure, in place of a first pull."""

    opening_rounds = 0
    c: float = 1.0

    def index(self, arm, t, rng):
        pulls = arm.pulls + 2
        return (arm.total + 1) / pulls + self.c * math.sqrt(2 * math.log(t) / pulls)


@pytest.mark.parametrize("case", pretrained.PUBLISHED)
@pytest.mark.slow
def test_policies_match_the_rl2_table(case):
    """The paper tuned a discounted Gittins index for each row, where ours needs no tuning."""
    ucb1 = Tuned(UCB1FromPrior, grid={"c": [0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5]}, runs=1000)
    agents = {"Random": Random(), "Thompson": Thompson(), "UCB1": ucb1, "Gittins": Gittins()}
    for name, ours in pretrained.rewards(agents, *case, Effort(runs=1000)).items():
        published = pretrained.PUBLISHED[case][pretrained.COLUMNS.index(name)]
        assert_near(ours.mean, ours.stderr, published, pretrained.STDERR[case[0]])
