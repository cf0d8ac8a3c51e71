"""The scorecard's figures, on suite 1, where separate programs gave values to compare with."""

import csv
import io
import json
import math
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from helpers import GREEDY_FILE, FixedArm, assert_near
from hypothesis import given
from hypothesis import strategies as st

import agents
from agents import MOSS, UCB1, UCB1LT, BatchUCB, Pretrained, Thompson, Tuned, load
from agents.results.score import geometric_ratio
from agents.results.statistics import tail_terms

benchmark = partial(agents.benchmark, suite=1)
on_three = partial(benchmark, problems=["coins", "close", "short"])  # short ones, in two groups

# Tuned UCB's regret with its standard error, and Thompson's, from separate programs.
REFERENCE = {
    "testbed": (49.65, 0.42, 69.24),
    "coins": (5.514, 0.01, 8.289),
    "exponential": (26.47, 0.23, 38.95),
    "close": (48.09, 0.13, 58.74),
    "far-level": (15.89, 0.18, 24.51),
    "narrow": (70.44, 0.56, 108.6),
    "wide": (83.31, 0.30, 97.21),
    "rare": (11.38, 0.12, 15.36),
    "short": (6.933, 0.01, 7.717),
    "many": (141.9, 0.37, 168.6),
    "long": (39.48, 0.44, 50.55),
    "five-close": (130, 0.27, 185.5),
    "few-batches": (295, 0.31, 296.5),
    "clicks": (40.97, 0.07, 54.9),
    "growing": (36.33, 0.15, 47.41),
    "laplace-batches": (88.3, 0.22, 130.1),
    "waiting": (139.2, 1.26, 263.8),
    "counts": (75.39, 0.69, 113),
    "skewed": (38.38, 0.28, 82.74),
    "student": (72.95, 0.50, 106.9),
}


@pytest.fixture(scope="module")
def card():
    return benchmark({"thompson": Thompson(), "batch": BatchUCB()})


@pytest.mark.slow
def test_the_problems_and_their_tuned_ucb_meet_the_reference(card):
    assert list(card.reference) == list(REFERENCE)
    for name, (tuned, stderr, thompson) in REFERENCE.items():
        own, played = card.reference[name].result, card["thompson"].results[name]
        assert own.mean <= tuned + 4 * math.hypot(own.stderr, stderr), name
        assert_near(played.mean, played.stderr, thompson, stderr)


@pytest.mark.parametrize(("name", "expected"), [("thompson", 1.40), ("batch", 1.34)])
@pytest.mark.slow
def test_default_scores(card, name, expected):
    score, (low, high) = card[name].score, card[name].interval
    assert_near(score, (high - low) / 3.92, expected, 0.005)
    assert card[name].tail.low < card[name].tail.high
    assert 0.97 * score < low < score < high < 1.03 * score


@pytest.mark.slow
def test_every_figure_follows_from_the_runs(card):
    score, frame = card["batch"], card.to_frame().query("agent == 'batch'").set_index("problem")
    ratios = frame["mean"] / frame.tuned_ucb_mean
    assert score.score == pytest.approx(ratios.prod() ** (1 / 20))
    groups = ratios.groupby(frame.group).prod() ** (1 / 4)
    assert {name: each.value for name, each in score.groups.items()} == pytest.approx(dict(groups))
    assert (score.worst, len(groups)) == (ratios.idxmax(), 5)

    def worst(result):
        return np.sort(result.regrets)[-math.ceil(len(result.regrets) / 20) :].mean()

    tails = [worst(score.results[n]) / worst(each.result) for n, each in card.reference.items()]
    assert score.tail.value == pytest.approx(np.prod(tails) ** (1 / 20))
    assert card.to_frame(per_run=True).groupby("agent").size().tolist() == [frame.runs.sum()] * 2


def covers(ratios, truth):
    """Whether 95% of the intervals hold the truth, within three standard errors."""
    share = np.mean([low <= truth <= high for _, low, high in ratios])
    return abs(share - 0.95) < 3 * math.sqrt(0.95 * 0.05 / len(ratios))


@pytest.mark.slow
def test_the_interval_covers_in_real_play():
    problems = ["short", "clicks", "close", "coins", "narrow", "rare", "few-batches", "counts"]
    cards = [benchmark([BatchUCB()], problems=problems, quick=True, seed=s) for s in range(80)]
    frames = [each.to_frame() for each in cards]
    own, reference = (sum(frame[key] for frame in frames) for key in ("mean", "tuned_ucb_mean"))
    scores = [each["BatchUCB()"] for each in cards]
    truth = (own / reference).prod() ** (1 / len(problems))
    assert covers([(each.score, *each.interval) for each in scores], truth)
    spread = np.std([math.log(each.score) for each in scores], ddof=1)
    stated = np.mean([math.log(each.interval[1] / each.score) / 1.96 for each in scores])
    assert_near(spread, spread / math.sqrt(2 * 79), stated)


@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.parametrize("terms", [np.asarray, tail_terms], ids=["mean", "tail"])
@pytest.mark.slow
def test_the_interval_covers_with_pairing_and_with_training_seeds(seeds, terms):
    rng, ratios = np.random.default_rng(0), []
    for _ in range(500):
        skill = 1 + 0.1 * rng.standard_normal((seeds, 1)) * (seeds > 1)
        shared = rng.exponential(size=(5, 1000))
        own = 2 * skill[None] * (shared[:, None] + rng.exponential(size=(5, seeds, 1000)))
        reference = shared + rng.exponential(size=(5, 1000))
        pairs = zip(map(terms, own), map(terms, reference), strict=True)
        ratios.append(geometric_ratio(list(pairs)))
    assert covers(ratios, 2)


@given(st.lists(st.floats(0.01, 100), min_size=2, max_size=9), st.floats(0.01, 100))
def test_a_multiple_of_the_reference_scores_that_multiple_exactly(regrets, factor):
    reference = np.array(regrets)
    ratio = geometric_ratio([(factor * reference[None], reference)])
    assert ratio == pytest.approx((factor, math.nan, math.nan), nan_ok=True)


def test_one_problem_with_too_few_runs_leaves_the_tail_without_an_interval():
    rng = np.random.default_rng(0)
    many, few = (
        (tail_terms(rng.exponential(size=(1, runs))), tail_terms(rng.exponential(size=runs)))
        for runs in (1000, 40)
    )
    assert geometric_ratio([many]).low > 0
    assert math.isnan(geometric_ratio([many, few]).low)


def test_seeds_that_are_fitted_to_each_problem_are_independent_between_them():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(200):
        skill = 1 + 0.1 * rng.standard_normal((6, 3, 1))
        reference = rng.exponential(size=(6, 50))
        own = 2 * skill * (reference[:, None] + rng.uniform(4.9, 5.1, (6, 3, 50)))
        problems = list(zip(own, reference + 5, strict=True))
        ratios.append(geometric_ratio(problems, fitted=(True, False)))
    widths = [math.log(each.high / each.value) for each in ratios]
    assert np.mean([low <= 2 <= high for _, low, high in ratios]) > 0.95 - 3 * 0.0154
    assert np.mean(widths) < 2.5 * 0.1 / math.sqrt(18)  # with two degrees of freedom, t is 4.3


def test_no_regret_at_all_is_a_ratio_of_0():
    assert str(geometric_ratio([(np.zeros((1, 3)), np.ones(3))])) == "0.00"


@pytest.mark.slow
def test_tuned_ucb_meets_the_same_instances_and_no_agent_moves_another(card):
    alone = benchmark({"testbed's own": MOSS(variance=0.2), "batch": BatchUCB()}, workers=2)
    assert alone["testbed's own"].ratios["testbed"].value == 1
    assert alone["testbed's own"].interval[0] < alone["testbed's own"].score
    assert alone["batch"].score == card["batch"].score


@pytest.mark.slow
def test_hiding_the_prior_moves_only_the_agents_that_use_it(tmp_path):
    players = {"rl": Pretrained("generalist"), "batch": BatchUCB()}
    told, hidden = (on_three(players, runs=50, told=each) for each in (None, {"prior": None}))
    assert told["batch"].score == hidden["batch"].score
    assert [each["rl"].used_prior for each in (told, hidden)] == [True, False]
    assert hidden["rl"].results["coins"].problem.prior is None
    assert "Used the prior: rl." in str(told)
    assert ("told prior=None" in str(hidden), "Used the prior" in str(hidden)) == (True, False)
    assert str(told).count("tuned UCB, is not told the prior") == 2
    axes, bar = told.plot(tmp_path / "card.png").axes
    assert {each.get_text() for each in axes.get_yticklabels()} == {"rl †", "batch"}
    assert "not told the prior" in bar.get_xlabel()


@pytest.mark.slow
def test_the_reference_plays_the_same_whatever_the_agents_are_told():
    plain, misled = (on_three([UCB1()], runs=50, told=each) for each in (None, {"variance": 99}))
    for name, each in plain.reference.items():
        assert np.array_equal(each.result.regrets, misled.reference[name].result.regrets)
        assert each.result.used_prior is False
        assert misled["UCB1()"].results[name].problem.variance == 99


@pytest.mark.slow
def test_the_ratio_of_two_agents_is_paired(card):
    ratio = card.ratio("thompson", "batch")
    assert ratio.value == pytest.approx(card["thompson"].score / card["batch"].score)
    assert card.ratio("batch", "thompson") == pytest.approx(1 / np.array(ratio)[[0, 2, 1]])
    assert str(ratio) in str(card)


def test_training_seeds_widen_a_ratio_on_either_side():
    rng = np.random.default_rng(0)
    seeds = rng.exponential(size=(3, 200)) * [[1], [2], [3]]
    other = rng.exponential(size=(1, 200))
    over, under = geometric_ratio([(seeds, other)]), geometric_ratio([(other, seeds)])
    assert under == pytest.approx((1 / over.value, 1 / over.high, 1 / over.low))
    assert under.high > geometric_ratio([(other, seeds.mean(axis=0))]).high


class TwoArms(FixedArm):
    def reset(self, problem, rng):
        if problem.n_arms != 2:
            raise ValueError("two arms only")


class Never:
    def reset_many(self, problem, runs, rng):
        raise ValueError

    act_many = update_many = reset_many


@pytest.mark.slow
def test_a_refusal_makes_the_score_partial_and_unranked(tmp_path):
    players = {"$two$": TwoArms(), "lt": UCB1LT(), "never": Never(), "batch": BatchUCB()}
    card = benchmark(players, runs=2)
    lt, text = card["lt"], str(card)
    assert (lt.score, lt.interval, lt.tail, list(lt.refused)) == (None, None, None, ["student"])
    assert (lt.groups["tails"], lt.groups["size"].value > 1, lt.partial.value > 1) == (
        None,
        True,
        True,
    )
    assert (list(card["$two$"].results), card["never"].partial) == (["close", "long"], None)
    assert "on 19 of 20" in text
    with pytest.raises(ValueError, match="lt has no score, as it refused student"):
        card.ratio("batch", "lt")
    assert "$two$ refused 18 problems. On testbed: two arms only." in text
    ranks = card.to_frame().groupby("agent")["rank"].first().dropna().to_dict()
    assert ranks == {"batch": 1}
    labels = [each.get_text() for each in card.plot(tmp_path / "card.pdf").axes[0].texts]
    assert (labels.count("refused"), labels.count("partial")) == (18 + 1 + 20, 6)


@pytest.mark.slow
def test_a_crash_is_no_refusal_and_names_its_problem():
    with pytest.raises(ValueError, match="mine on the problem close"):
        on_three({"mine": FixedArm(3)}, runs=2)


@pytest.mark.slow
def test_trained_saved_and_tuned_agents():
    saved = load(Path(__file__).parents[1] / "fixtures" / "format1" / "symmetric.npz")
    players = {"ppo": Pretrained(), "seeds": [saved, Pretrained()], "tuned": Tuned(UCB1, runs=200)}
    card = on_three(players, runs=300)
    widths = {name: math.log(each.interval[1] / each.score) for name, each in card.items()}
    assert widths["seeds"] > 3 * widths["ppo"]
    for part in (
        "seeds (2 seeds)",
        "ppo, on short: played by the generalist",
        "anew for each problem",
    ):
        assert part in str(card)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": 10, "quick": True}, "in quick mode"),
        ({"runs": 10**9}, "runs"),
        ({"seed": -1}, "seed"),
        ({"suite": 3}, "version must be an integer from 1 to 2"),
        ({"problems": ["coin"]}, "Did you mean 'coins'"),
        ({"problems": []}, "problems must be a list of 1 to"),
        ({"reference": {"a": UCB1(), "b": UCB1()}}, "one agent, or a dict of one"),
        ({"told": {"priors": None}}, "Did you mean 'prior'"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        benchmark([UCB1()], **options)


@pytest.mark.slow
def test_a_tail_of_one_run_has_no_interval():
    card = on_three({"mine": BatchUCB()}, runs=20)
    score = card["mine"]
    assert score.interval[0] < score.score < score.interval[1]
    assert np.isnan([each[1:] for each in (score.tail, *score.tail_ratios.values())]).all()
    assert card.to_frame()["tail_score_low"].isna().all()
    assert "A ratio without brackets has no interval" in str(card)


@pytest.mark.slow
def test_the_command_line(cli):
    Path("=mine.py").write_text(GREEDY_FILE)
    line = "benchmark -a =mine.py -a ppo -a bather --quick --workers 1"
    line += " --suite 1 --problems coins,close --problems short"
    status, out, err = cli(line)
    assert (status, err, out.splitlines()[-1]) == (0, "", "Saved scorecard.png")
    assert Path("scorecard.png").read_bytes().startswith(b"\x89PNG")
    content = json.loads(cli(f"{line} --json --plot card.svg --figure agents=ppo").out)
    assert (content["format_version"], content["suite"], len(content["results"])) == (1, 1, 9)
    scores = {row["agent"]: row for row in content["scores"]}
    assert f"{scores['ppo']['score']:.2f} ({scores['ppo']['score_low']:.2f} to" in out
    assert (scores["bather"]["score"], scores["bather"]["partial"]) == (None, True)
    hidden = json.loads(cli(f"{line} --json --told prior=none").out)
    assert (content["told"], hidden["told"]) == (None, {"prior": None})
    assert hidden["results"] != content["results"]
    rows = list(csv.DictReader(io.StringIO(cli(f"{line} --csv").out)))
    assert [row["agent"] for row in rows[::3]] == ["ppo", "'=mine.py", "bather"]
