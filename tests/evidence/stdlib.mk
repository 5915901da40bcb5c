.PHONY: stdlib stdlib-sample

stdlib: native
	$(BIN)/python -m tests.evidence.stdlib $(ARGS)

stdlib-sample: native
	$(BIN)/python -m tests.evidence.stdlib --sample
