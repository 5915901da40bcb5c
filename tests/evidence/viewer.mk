.PHONY: viewer-picture viewer-speed

viewer-picture: $(VENV)/with-test native
	$(BIN)/python -m tests.evidence.viewer_picture

viewer-speed: $(VENV)/with-test native
	$(BIN)/python -m tests.evidence.viewer_speed
