.PHONY: fusion-differential fusion-suites sanitize-fusion

EVALUATOR := scopeguard/_runtime/fusion/native
OLDEST_NUMPY := build/numpy-1.26
SUITES := build/suites

# NumPy 1.26 has wheels up to Python 3.12.
fusion-differential: $(VENV)/with-test native $(OLDEST_NUMPY)
	$(BIN)/python -m tests.evidence.fusion_differential $(ARGS)
	PYTHONPATH=$(OLDEST_NUMPY) $(BIN)/python -m tests.evidence.fusion_differential $(ARGS)

$(OLDEST_NUMPY): | $(VENV)/installed
	$(BIN)/python -m pip install --quiet --only-binary numpy --target $@ 'numpy==1.26.*'

fusion-suites: $(VENV)/with-test $(VENV)/with-bench native $(SUITES)/plugins
	$(BIN)/python -m tests.evidence.fusion_suites $(SUITES) $(ARGS)

# pvlib's wheel has no tests.
$(SUITES)/plugins: $(VENV)/with-bench
	version=$$($(BIN)/python -c 'import pvlib; print(pvlib.__version__)') && \
	$(BIN)/python -m pip download --quiet --no-deps --no-binary pvlib --dest $(SUITES) \
		pvlib==$$version && \
	tar xf $(SUITES)/pvlib-$$version.tar.gz -C $(SUITES) pvlib-$$version/tests
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target $@ pytest-mock
	touch $@

# Python itself is not instrumented, so each sanitizer's library has to be loaded ahead of it.
sanitized = LD_PRELOAD=$$($(CC) -print-file-name=$(1).so) PYTHONMALLOC=malloc \
	ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=halt_on_error=1 \
	$(BIN)/python -m tests.evidence.fusion_sanitized

sanitize-fusion: native build/sanitize/fusion-address.so build/sanitize/fusion-thread.so \
		build/sanitize/empty
	$(call sanitized,libasan) build/sanitize/fusion-address.so 0.1
	@if build/sanitize/empty; then $(call sanitized,libtsan) build/sanitize/fusion-thread.so 1; \
	else echo "skipped: ThreadSanitizer does not start on this machine"; fi

build/sanitize/fusion-address.so: SANITIZERS := address,undefined
build/sanitize/fusion-thread.so: SANITIZERS := thread
build/sanitize/fusion-%.so: $(wildcard $(EVALUATOR)/*.[ch]) | $(VENV)/installed
	@mkdir -p $(@D)
	$(SANITIZING_CC) -Wno-unused-parameter -fsanitize=$(SANITIZERS) -shared -fPIC -ffp-contract=off \
		-isystem $$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))') \
		-isystem $$($(BIN)/python -c 'import numpy; print(numpy.get_include())') \
		$(filter %.c,$^) -lm -o $@
