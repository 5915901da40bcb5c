/* The allocator: a coalescing heap that keeps freed pages mapped, up to a cap.
 *
 * It knows nothing of Python or NumPy, and any thread may call it at any time. Data is aligned to
 * 64 bytes and never moves unless it is resized. Only heap_free reclaims it, which is why leaving
 * a region can never invalidate an array.
 */
#ifndef SCOPEGUARD_HEAP_H
#define SCOPEGUARD_HEAP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NaN in every float type, so it spreads through whatever reads it. */
#define HEAP_POISON 0xFF

typedef struct {
    size_t live_bytes;
    size_t idle_bytes;
    size_t cap_bytes;
    uint64_t allocations;
} HeapStats;

/* Call once, before anything else. */
bool heap_start(void);

void heap_set_poison(bool poison);
void heap_set_huge_pages(bool huge_pages);

/* NULL if the system refuses. Only the first `*dirty` bytes may be other than zero. */
void *heap_allocate(size_t size, uint64_t tag, size_t *dirty);

/* Whether a live pointer, from any allocator, is from this one. */
bool heap_owns(const void *data);

/* All of the heap lies between these, so most other pointers are told apart without the lock. */
extern _Atomic uintptr_t heap_lowest, heap_highest;

static inline bool heap_may_own(const void *data)
{
    return (uintptr_t)data >= heap_lowest && (uintptr_t)data < heap_highest;
}

/* Returns false for another allocator's data, and otherwise gives the tag that it had. */
bool heap_free(void *data, uint64_t *tag);

/* NULL, with nothing changed, if there is no room or it would mean copying a great deal. */
void *heap_resize(void *data, size_t size);

size_t heap_size_of(const void *data);

/* Returns the cap that it replaces. */
size_t heap_set_cap(size_t cap_bytes);

/* Gives all idle memory back, and returns how much that was. */
size_t heap_trim(void);

/* The same, and the address space around live blocks too: for when an allocation has failed. */
void heap_make_room(void);

/* Lets the system take idle memory if it runs short. Worth a call once the flag is set. */
void heap_offer_idle(void);
extern _Atomic bool heap_has_much_idle;

HeapStats heap_stats(void);

#endif
