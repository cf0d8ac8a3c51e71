"""Published results, simulated afresh. Each module has `reproduce(effort)`."""

from agents.reproduce import (
    batch_ucb,
    bonus,
    drifting,
    dsee,
    few_batches,
    minimax,
    rho,
    rl2,
    testbed,
    ucb1_lt,
)

REPRODUCTIONS = {
    "batch-ucb": batch_ucb,
    "ucb1-lt": ucb1_lt,
    "testbed": testbed,
    "minimax": minimax,
    "rl2": rl2,
    "dsee": dsee,
    "drifting": drifting,
    "bonus": bonus,
    "few-batches": few_batches,
    "rho": rho,
}
