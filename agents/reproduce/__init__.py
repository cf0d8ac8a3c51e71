"""Reproductions of published results, which `bandit-gym reproduce` simulates afresh."""

from collections.abc import Callable
from typing import NamedTuple

from agents.reproduce import batch_ucb, light_tails, pretrained, split_batches, textbook
from agents.reproduce.common import Effort, Output


class Reproduction(NamedTuple):
    """The function that simulates a published result, and a line that says which result."""

    reproduce: Callable[[Effort], Output]
    description: str


REPRODUCTIONS = {
    "batch-ucb": Reproduction(
        batch_ucb.batch_ucb_paper,
        "Kolnogorov and Garbar: figure 1, the choice of a, Bather's rule and Theorem 2.1.",
    ),
    "ucb1-lt": Reproduction(
        light_tails.ucb1_lt_paper,
        "Liu and Zhao: regret under their bound, and tail frequencies under their tail bound.",
    ),
    "testbed": Reproduction(
        textbook.testbed, "Sutton and Barto, chapter 2: the ten-armed testbed."
    ),
    "minimax": Reproduction(
        batch_ucb.minimax_comparison,
        "Kolnogorov's minimax risk for two Gaussian arms, beside PPO and UCB.",
    ),
    "rl2": Reproduction(
        pretrained.rl2_table, 'Duan et al., "RL²", table 1: mean total reward on Bernoulli arms.'
    ),
    "dsee": Reproduction(
        light_tails.dsee_comparison,
        "Liu and Zhao's remark that UCB1-LT can have a better constant than DSEE.",
    ),
    "drifting": Reproduction(
        textbook.exercise_2_5,
        "Sutton and Barto, exercise 2.5: sample averages against a constant step size.",
    ),
    "bonus": Reproduction(
        pretrained.learnt_bonus,
        "What the generalist learnt: its exploration bonus, beside batch UCB's and Gittins'.",
    ),
    "few-batches": Reproduction(
        split_batches.few_batches,
        "The price of few batches on two close arms, and BaSE on the three grids of Gao et al.",
    ),
    "rho": Reproduction(
        split_batches.rho_comparison,
        "Che and Namkoong: simple regret on ten Bernoulli arms from Beta(100, 100).",
    ),
    "figure-2.2": Reproduction(
        textbook.figure_2_2,
        "Sutton and Barto, figure 2.2: ε-greedy's average reward and optimal action.",
    ),
    "figure-2.3": Reproduction(
        textbook.figure_2_3, "Sutton and Barto, figure 2.3: optimistic starting values."
    ),
    "figure-2.4": Reproduction(
        textbook.figure_2_4,
        "Sutton and Barto, figure 2.4: UCB against ε-greedy, with the spike at step 11.",
    ),
    "figure-2.5": Reproduction(
        textbook.figure_2_5,
        "Sutton and Barto, figure 2.5: the gradient bandit, with and without its baseline.",
    ),
    "figure-2.6": Reproduction(
        textbook.figure_2_6, "Sutton and Barto, figure 2.6: the parameter study."
    ),
}
