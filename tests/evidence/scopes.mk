.PHONY: scopes-long

# The model, the proof's soundness and the timer interrupts, with many more cases.
scopes-long: $(VENV)/with-test native
	SCOPEGUARD_EXAMPLES=5000 $(BIN)/python -m pytest -s tests/scopes -k "model or soundness or timer"
