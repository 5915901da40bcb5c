.PHONY: leaks-precision leaks-bugs leaks-suites leaks-libraries

# Each but the last keeps the packages that it downloads in LEAKS_CACHE, or else a temporary folder.
leaks-precision: $(VENV)/with-test $(VENV)/leaks-pylint/installed native
	PYTHONPATH=$(abspath $(VENV)/leaks-pylint) $(BIN)/python -m tests.evidence.leaks_precision $(ARGS)

leaks-bugs: $(VENV)/with-test native
	$(BIN)/python -m tests.evidence.leaks_bugs

leaks-suites: $(VENV)/with-test native
	$(BIN)/python -m tests.evidence.leaks_suites $(ARGS)

# Needs redis-server and PostgreSQL's pg_config on the PATH.
leaks-libraries: $(VENV)/leaks-libraries/installed native
	PYTHONPATH=$(abspath $(VENV)/leaks-libraries) $(BIN)/python -m tests.evidence.leaks_libraries $(ARGS)

$(VENV)/leaks-%/installed: tests/evidence/leaks_data/%.txt | $(VENV)/installed
	$(BIN)/python -m pip install --quiet --upgrade --target $(@D) --requirement $<
	touch $@
