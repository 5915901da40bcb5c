PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE_SOURCES := setup.py $(shell find scopeguard/_runtime -name '*.py' -o -name '*.pxd' -o -name '*.[ch]')
export SCOPEGUARD_REQUIRE_NATIVE := 1
# Without bytecode, each of the tests' many child processes would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all floors lint bench native

demo: $(VENV)/with-jit native
	$(BIN)/scopeguard run examples/tour.py
	$(BIN)/scopeguard diff examples/tour.py
	$(BIN)/scopeguard run --region __main__ examples/heat.py

test: $(VENV)/with-test native
	$(BIN)/python -m pytest -n auto -m "not slow" $(ARGS)

test-all: $(VENV)/with-test native
	$(BIN)/python -m pytest -n auto $(ARGS)

# Builds and tests with the oldest releases that pyproject.toml allows.
floors: native
	.ci/check-floors build/floors -m "not slow" $(ARGS)

lint: $(VENV)/with-test $(VENV)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict scopeguard
	$(BIN)/lint-imports

bench: $(VENV)/with-test $(VENV)/with-bench native
	$(BIN)/python -m benchmarks $(ARGS)

# A stale extension shadows an edited .py, so everything that runs the package rebuilds first.
native: $(VENV)/built

$(VENV)/built: $(NATIVE_SOURCES) | $(VENV)/installed
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(call install,["build-system"]["requires"])
	$(BIN)/python -m pip install --quiet --no-build-isolation --editable .
	touch $@ $(VENV)/built

$(VENV)/with-%: $(VENV)/installed
	$(call install,["project"]["optional-dependencies"]["$*"])
	touch $@

# Installs one list from pyproject.toml. `pip install .[extra]` would compile everything again.
install = @$(BIN)/python -c 'import subprocess, sys, tomllib; \
	names = tomllib.load(open("pyproject.toml", "rb"))$(1); print("installing", *names, flush=True); \
	sys.exit(subprocess.call([sys.executable, "-m", "pip", "install", "--quiet", *names]))'

# Long checks against other projects' code, one file each.
include $(wildcard tests/evidence/*.mk)
