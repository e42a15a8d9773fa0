PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs samples screenshots benchmark

demo: .venv/ready
	$(BIN)/evtui sample-bundles/session-mismatch

test: .venv/ready
	$(BIN)/pytest --quiet --numprocesses auto

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/ready
	$(BIN)/python -m scripts.references

samples: .venv/ready
	$(BIN)/python -m builder

screenshots: .venv/ready
	$(BIN)/python -m screenshots

benchmark: .venv/ready
	$(BIN)/python -m benchmarks

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@
