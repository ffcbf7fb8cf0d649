PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint trials bench starters

demo: .venv/.serve
	$(BIN)/rffi demo

test: .venv/.dev
	$(BIN)/pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

trials: .venv/.serve
	$(BIN)/python -m benchmarks.trials

bench: .venv/.dev
	$(BIN)/pip install --quiet mosec
	$(BIN)/python -m benchmarks.speed

starters: .venv/.dev
	$(BIN)/python -m rffi_training.starters

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.serve: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[train,postgres,chirpstack,dev]'
	touch $@ .venv/.serve
