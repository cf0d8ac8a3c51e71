PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench leaderboard tuned-ucb

demo: .venv/.core
	$(BIN)/python examples/demo.py

test: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2

bench: .venv/.all
	$(BIN)/pip install -q -c constraints.txt -e ".[bench]"
	$(BIN)/python -m benchmarks

leaderboard: .venv/.core
	$(BIN)/bandit-gym leaderboard --out docs/leaderboard.md --plot docs/img/scorecard.png

tuned-ucb: .venv/.core
	$(BIN)/python -m agents.scoring.retune

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/.all: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e ".[rl,cluster,dev]"
	touch $@ .venv/.core
