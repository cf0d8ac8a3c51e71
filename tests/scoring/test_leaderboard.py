import re
from pathlib import Path

import pytest
from helpers import ROOT

from agents import UCB1, BayesOptimal, Thompson, Tuned, benchmark
from agents.reproduce import pretrained
from agents.scoring import api, leaderboard, suite


@pytest.mark.slow
def test_the_leaderboard_holds_each_suitable_agent_and_the_floors(cli, monkeypatch):
    # Compiling every agent takes minutes.
    a_few = {"bayes-optimal": BayesOptimal, "thompson": Thompson, "ucb1": UCB1}
    monkeypatch.setattr(leaderboard, "BUILT_IN", a_few)
    monkeypatch.setattr(api, "suite", lambda: suite.suite()[:2])
    monkeypatch.setattr(leaderboard, "_NETWORK", "thompson")
    monkeypatch.setattr(leaderboard, "_INDEX", "ucb1")
    monkeypatch.setattr(leaderboard, "Tuned", lambda _, runs: Tuned(Thompson, runs=runs))
    assert cli("leaderboard --runs 20 --workers 1 --plot img/card.png").status == 0
    page = Path("leaderboard.md").read_text()
    _, first, second, *_ = page.split("## ")
    assert (second.startswith("Scorecard"), "(img/card.png)" in page) == (True, True)
    for label, told in {"told": None, "hidden": {"prior": None}}.items():
        card = benchmark({"a": Thompson(), "b": UCB1()}, runs=20, told=told)
        ratio = card["a"].score / card["b"].score
        assert f"| {label} | {card['a']} | {card['b']} | {ratio:.3f} (" in first
    assert page.count("| untuned |") == 2 * (3 + len(leaderboard.DEFAULT_IDS))
    assert page.count("| tuned-ucb |") == 2 + len(leaderboard.DEFAULT_IDS)
    assert (page.count("| bayes-optimal |"), page.count("above the floor")) == (2, 2)


def test_the_readme_repeats_the_leaderboards_figures_and_no_other_page_does():
    figures = re.compile(r"\d[\d.]* ± [\d.]*\d|\d[\d.]* \([\d.]+ to [\d.]+\)").findall
    pages = {page.name: set(figures(page.read_text())) for page in ROOT.glob("docs/*.md")}
    board, readme = pages.pop("leaderboard.md"), set(figures((ROOT / "README.md").read_text()))
    assert set() < readme <= board
    assert readme.isdisjoint(set().union(*pages.values()))


@pytest.mark.slow
def test_reproduce_rl2(cli, monkeypatch):
    monkeypatch.setattr(
        pretrained, "PUBLISHED", {k: v for k, v in pretrained.PUBLISHED.items() if k[0] < 500}
    )
    monkeypatch.setattr(
        pretrained, "STDERR", {pulls: pretrained.STDERR[pulls] for pulls in (10, 100)}
    )
    status, out, err = cli("reproduce rl2 --runs 50 --workers 1")
    assert (status, err, "78.7" in out, Path("rl2.png").exists()) == (0, "", True, True)
