# Each target sets up what it needs in .venv. Only Python 3.11 or later is required.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint docs

demo: .venv/has-product
	$(BIN)/featsmith demo

test: .venv/has-tests
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-tools
	$(BIN)/mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/has-tests: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[test]"
	@touch $@

.venv/has-tools: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[test,spark,dev]"
	@touch $@
