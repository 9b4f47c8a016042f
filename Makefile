PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The newest Python for which every dependency has a wheel. With `make test-newest NEWEST=3.15`,
# pip builds orjson and ada-url, which takes compilers for Rust and C++.
NEWEST ?= 3.14
NEWEST_PYTHON := .pythons/$(NEWEST)/base/bin/python
ON_NEWEST := PYTHON=$(NEWEST_PYTHON) VENV=.pythons/$(NEWEST)/venv

.PHONY: demo install test install-newest test-newest lint bench

demo: $(VENV)/.base
	$(BIN)/scraper demo

install: $(VENV)/.test

test: $(VENV)/.test
	$(BIN)/pytest --numprocesses auto --dist loadfile

install-newest test-newest: $(NEWEST_PYTHON)
	$(MAKE) $(@:-newest=) $(ON_NEWEST)

lint: $(VENV)/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/import_cycles.py scraper

bench: $(VENV)/.test
	$(BIN)/python -m benchmarks

$(NEWEST_PYTHON):
	micromamba create --quiet --yes --prefix $(CURDIR)/.pythons/$(NEWEST)/base \
		--override-channels --channel conda-forge python=$(NEWEST)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# The source is type-checked against the extras too, so both take the `test` extra.
$(VENV)/.test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

$(VENV)/.lint: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@
