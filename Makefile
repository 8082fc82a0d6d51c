# Needs only Python 3.11 or later. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: app test test-fast lint

app: .venv/has-app
	$(BIN)/streamlit run app

test: .venv/has-tests
	$(BIN)/pytest -n auto --maxprocesses 4

test-fast: .venv/has-tests
	$(BIN)/pytest -n auto --maxprocesses 4 -q -m 'not slow' --ignore tests/browser --ignore tests/corpus

lint: .venv/has-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-app: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-tests: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/has-app
