/* All that the arena asks of the operating system. A port replaces system.c and nothing else. */
#ifndef SCOPEGUARD_SYSTEM_H
#define SCOPEGUARD_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>

size_t system_page_size(void);

/* The most memory that this process can hope to use: the machine's, or `ulimit -v`. */
size_t system_memory_limit(void);

/* Address space only, which costs no memory until it is committed. NULL if refused. */
void *system_reserve(size_t size, size_t alignment);
void system_unreserve(void *start, size_t size);

/* Makes reserved pages usable. They read as zero. */
bool system_commit(void *start, size_t size);

/* Hands the memory of committed pages back. They stay usable, and read as zero. */
void system_discard(void *start, size_t size);

/* Lets the system take pages whenever it is short. Until one is written again, it may read as
 * zero or as before. */
void system_offer(void *start, size_t size);

/* Zeroes any range of committed memory. Pages that cost no memory so far still cost none. */
void system_clear(void *start, size_t size);

void system_use_huge_pages(void *start, size_t size, bool huge);

/* The arena's one lock. After system_guard_fork, a child never inherits it held. */
void system_lock(void);
void system_unlock(void);
bool system_guard_fork(void);

#endif
