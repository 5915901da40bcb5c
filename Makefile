PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export SCOPEGUARD_REQUIRE_NATIVE := 1

.PHONY: demo test lint bench native

demo: native
	$(BIN)/scopeguard run examples/tour.py
	$(BIN)/scopeguard diff examples/tour.py

test: $(VENV)/with-test native
	$(BIN)/python -m pytest -n auto $(ARGS)

lint: $(VENV)/with-test $(VENV)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict scopeguard
	$(BIN)/lint-imports

bench: $(VENV)/with-test $(VENV)/with-bench native
	$(BIN)/python -m benchmarks $(ARGS)

# A stale extension shadows an edited .py, so everything that runs the package rebuilds first.
native: $(VENV)/installed
	$(BIN)/python setup.py --quiet build_ext --inplace

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "setuptools>=77" "Cython>=3.1"
	$(BIN)/python setup.py --quiet build_ext --inplace --parallel 2
	$(BIN)/python -m pip install --quiet --no-build-isolation --editable .
	touch $@

$(VENV)/with-%: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --no-build-isolation --editable ".[$*]"
	touch $@

# Long checks against other projects' code, one file each.
include $(wildcard tests/evidence/*.mk)
