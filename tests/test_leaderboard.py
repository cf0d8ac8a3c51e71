from pathlib import Path

from agents.reproduce import rl2
from agents.scoring import leaderboard


def test_the_leaderboard_holds_each_suitable_agent_and_the_floors(cli, monkeypatch):
    everyone = leaderboard.suitable

    def a_few(problem):  # compiling them all takes minutes
        return {k: v for k, v in everyone(problem).items() if k in ("bayes-optimal", "thompson")}

    monkeypatch.setattr(leaderboard, "suitable", a_few)
    assert cli("leaderboard --runs 20 --workers 1").status == 0
    page = Path("leaderboard.md").read_text()
    assert page.count("| thompson |") == 2 + len(leaderboard.DEFAULT_IDS)
    assert (page.count("| bayes-optimal |"), page.count("above the floor")) == (1, 2)


def test_reproduce_rl2(cli, monkeypatch):
    monkeypatch.setattr(rl2, "PUBLISHED", {k: v for k, v in rl2.PUBLISHED.items() if k[0] < 500})
    monkeypatch.setattr(rl2, "STDERR", {pulls: rl2.STDERR[pulls] for pulls in (10, 100)})
    status, out, err = cli("reproduce rl2 --runs 50 --workers 1")
    assert (status, err, "78.7" in out, Path("rl2.png").exists()) == (0, "", True, True)
