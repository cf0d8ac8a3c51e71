"""`python -m benchmarks.joint` prints the regrets of the joint agents and of Kalman UCB."""

from agents import JointIDS, JointThompson, JointUCB, KalmanUCB, Tuned, evaluate
from agents.scoring.suite import suite

SEED = 1
RUNS = 20_000
AGENTS = {
    "linked": [JointUCB(), JointThompson(), JointIDS()],
    "drift": [KalmanUCB(), Tuned(KalmanUCB, runs=4000)],
}


def main():
    print("| Problem | Agent | Regret |\n|---|---|---|")
    for name, problem in suite(2).items():
        for agent in AGENTS.get(problem.group, ()):
            result = evaluate(agent, problem.make(), runs=RUNS, seed=SEED)
            chosen = result.preparation.outcome if result.preparation else agent
            regret = f"{result.mean:.2f} ± {1.96 * result.stderr:.2f}"
            print(f"| {name} | `{chosen}` | {regret} |", flush=True)


if __name__ == "__main__":
    main()
