.PHONY: watch-networkx

watch-networkx: $(VENV)/with-test native
	$(BIN)/python -m tests.evidence.watching_networkx $(ARGS)
