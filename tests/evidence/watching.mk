.PHONY: watch-suites

watch-suites: $(VENV)/with-test native
	$(BIN)/python -m tests.evidence.watching_suites $(ARGS)
