.PHONY: checker-alarms checker-detection

checker-alarms: $(VENV)/with-test native
	$(BIN)/python -m tests.evidence.checker_alarms $(ARGS)

checker-detection: $(VENV)/with-test native
	$(BIN)/python -m tests.evidence.checker_detection $(ARGS)
