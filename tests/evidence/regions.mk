.PHONY: sanitize numpy-in-regions

ARENA := scopeguard/_runtime/regions/native
HEAP_SOURCES := tests/evidence/regions_heap.c $(addprefix $(ARENA)/,heap.c holes.c chunk.c system.c)
SANITIZED := build/sanitize
SANITIZING_CC = $(CC) -std=c11 -O1 -g -Wall -Wextra -Werror -pthread -fno-sanitize-recover=all

# ThreadSanitizer cannot start under some kernels' address layouts, so an empty program goes first.
sanitize: $(SANITIZED)/address $(SANITIZED)/thread $(SANITIZED)/empty
	$(SANITIZED)/address 1 100000
	$(SANITIZED)/address 4 15000
	@if $(SANITIZED)/empty; then $(SANITIZED)/thread 4 10000; \
	else echo "skipped: ThreadSanitizer does not start on this machine"; fi

$(SANITIZED)/address: SANITIZERS := address,undefined
$(SANITIZED)/thread: SANITIZERS := thread
$(SANITIZED)/address $(SANITIZED)/thread: $(HEAP_SOURCES) $(wildcard $(ARENA)/*.h)
	@mkdir -p $(@D)
	$(SANITIZING_CC) -fsanitize=$(SANITIZERS) -I$(ARENA) -Wl,--wrap=system_memory_limit \
		$(HEAP_SOURCES) -o $@

$(SANITIZED)/empty:
	@mkdir -p $(@D)
	echo 'int main(void) { return 0; }' | $(SANITIZING_CC) -fsanitize=thread -x c - -o $@

numpy-in-regions: $(VENV)/with-test native
	$(BIN)/python -m tests.evidence.regions_numpy $(ARGS)
