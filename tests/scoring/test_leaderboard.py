import re
from pathlib import Path

import pytest
from helpers import ROOT

from agents import BayesOptimal, Thompson, Tuned
from agents.reproduce import pretrained
from agents.scoring import leaderboard


@pytest.mark.slow
def test_the_leaderboard_holds_each_suitable_agent_and_the_floors(cli, monkeypatch):
    a_few = {"bayes-optimal": BayesOptimal, "thompson": Thompson}  # compiling all takes minutes
    monkeypatch.setattr(leaderboard, "BUILT_IN", a_few)
    monkeypatch.setattr(leaderboard, "Tuned", lambda _, runs: Tuned(Thompson, runs=runs))
    assert cli("leaderboard --runs 20 --workers 1 --plot img/card.png").status == 0
    page = Path("leaderboard.md").read_text()
    assert (page.split("## ")[1].startswith("Scorecard"), "(img/card.png)" in page) == (True, True)
    assert page.count("| untuned |") == 3 + len(leaderboard.DEFAULT_IDS)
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
