PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
export WANDB_ERROR_REPORTING := false

.PHONY: study test test-cuda benchmark results

study: .venv/installed
	$(BIN)/python -m ablate study=quick report=report

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

benchmark: .venv/installed-benchmark
	$(BIN)/python benchmarks/speed.py

results: .venv/installed
	$(BIN)/python -m results.rebuild

test-cuda: .venv/installed-test .venv/installed-benchmark
	$(BIN)/python benchmarks/gpu.py

.venv/installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(INSTALL) .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) '.[$*]'
	touch $@
