#include "heap.h"

#include <string.h>

#include "chunk.h"
#include "holes.h"
#include "recent.h"
#include "system.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

#define LARGEST_SHARE ((size_t)1 << 30)
#define LARGEST_REQUEST (SIZE_MAX / 4)
#define LARGEST_COPY ((size_t)64 << 20)
#define SMALLEST_HOLE (2 * LINE)
#define STEP ((size_t)4096)
#define SMALLEST_IN_STEP (8 * STEP)
/* The size from which NumPy itself asks for huge pages. */
#define LARGE_ARRAY ((size_t)4 << 20)

static struct {
    Holes holes;
    Chunk *chunks;
    Recent recent;
    HeapStats stats; /* its idle bytes leave out the recent blocks */
    bool poison;
    bool huge_pages;
} heap;

_Atomic uintptr_t heap_lowest, heap_highest;

/* Both the default cap and the size of a chunk. */
static size_t fair_share(void)
{
    size_t share = system_memory_limit() / 16;
    return share < LARGEST_SHARE ? share : LARGEST_SHARE;
}

/* Blocks */

static char *data_of(Block *block)
{
    return (char *)block + LINE;
}

static char *end_of(Block *block)
{
    return (char *)block + block->size;
}

static Block *block_of(const void *data)
{
    return (Block *)((char *)data - LINE);
}

/* A processor can mistake a load for one from a recent store at the same offset in another page.
 * Neighbours that are a whole number of pages apart never stream through such a pair. */
static size_t block_size_for(size_t requested)
{
    return round_up(requested + LINE, requested < SMALLEST_IN_STEP ? LINE : STEP);
}

static Block *block_after(Block *block)
{
    return end_of(block) < block->chunk->end ? (Block *)end_of(block) : NULL;
}

static Block *hole_after(Block *block)
{
    Block *after = block_after(block);
    return after && after->is_hole ? after : NULL;
}

static Block *hole_before(Block *block)
{
    Block *before = (Block *)((char *)block - block->size_before);
    return block->size_before && before->is_hole ? before : NULL;
}

static void set_size(Block *block, size_t size)
{
    block->size = size;
    Block *after = block_after(block);
    if (after) {
        after->size_before = size;
    }
}

/* Cuts `block` down to `size`, and returns the rest as a block in use. */
static Block *split(Block *block, size_t size)
{
    Block *rest = (Block *)((char *)block + size);
    ASAN_UNPOISON_MEMORY_REGION(rest, LINE);
    *rest = (Block){.chunk = block->chunk, .size_before = size};
    set_size(rest, block->size - size);
    block->size = size;
    return rest;
}

static void join(Block *block, Block *after)
{
    set_size(block, block->size + after->size);
    if (heap.poison) {
        memset(after, HEAP_POISON, LINE);
    }
    ASAN_POISON_MEMORY_REGION(after, LINE);
}

static void set_requested(Block *block, size_t requested)
{
    heap.stats.live_bytes += requested - block->requested;
    block->requested = requested;
    ASAN_POISON_MEMORY_REGION(data_of(block), block->size - LINE);
    ASAN_UNPOISON_MEMORY_REGION(data_of(block), requested);
}

/* Turns the first `size` bytes of a hole into a block in use. Returns the address from which
 * that block reads as zero, or NULL if the system has no memory for it. */
static const char *occupy(Block *hole, size_t size)
{
    Chunk *chunk = hole->chunk;
    bool leaves_hole = hole->size - size >= SMALLEST_HOLE;
    char *used_end = leaves_hole ? data_of(hole) + size : end_of(hole);
    if (!chunk_commit(chunk, used_end)) {
        return NULL;
    }
    size_t idle_before = chunk->idle_bytes;
    HolePart used = {data_of(hole), data_of(hole), used_end, end_of(hole)};
    const char *zero_from = chunk_mark_used(chunk, used);
    heap.stats.idle_bytes -= idle_before - chunk->idle_bytes;
    holes_remove(&heap.holes, hole);
    if (leaves_hole) {
        holes_add(&heap.holes, split(hole, size));
    }
    hole->requested = 0;
    return zero_from;
}

/* Turns a block in use into a hole, joined with the holes on either side. */
static void vacate(Block *block)
{
    Chunk *chunk = block->chunk;
    Block *before = hole_before(block), *after = hole_after(block);
    HolePart freed = {.from = (char *)block, .to = after ? data_of(after) : end_of(block)};
    if (after) {
        holes_remove(&heap.holes, after);
        join(block, after);
    }
    if (before) {
        holes_remove(&heap.holes, before);
        join(before, block);
        block = before;
    }
    holes_add(&heap.holes, block);
    freed.low = data_of(block);
    freed.high = end_of(block);
    size_t idle_before = chunk->idle_bytes;
    chunk_mark_idle(chunk, freed);
    heap.stats.idle_bytes += chunk->idle_bytes - idle_before;
}

/* Chunks */

static void update_bounds(void)
{
    uintptr_t low = UINTPTR_MAX, high = 0;
    for (Chunk *chunk = heap.chunks; chunk; chunk = chunk->next) {
        low = (uintptr_t)chunk->start < low ? (uintptr_t)chunk->start : low;
        high = (uintptr_t)chunk->end > high ? (uintptr_t)chunk->end : high;
    }
    heap_lowest = low;
    heap_highest = high;
}

static void append_chunk(Chunk *chunk)
{
    Chunk **link = &heap.chunks;
    while (*link) {
        link = &(*link)->next;
    }
    chunk->next = NULL;
    *link = chunk;
}

static void drop_empty_chunks(size_t with_idle_up_to)
{
    for (Chunk **link = &heap.chunks; *link;) {
        Chunk *chunk = *link;
        Block *first = (Block *)chunk->start;
        if (!first->is_hole || block_after(first) || chunk->idle_bytes > with_idle_up_to) {
            link = &chunk->next;
            continue;
        }
        *link = chunk->next;
        holes_remove(&heap.holes, first);
        heap.stats.idle_bytes -= chunk->idle_bytes;
        ASAN_UNPOISON_MEMORY_REGION(chunk->start, (size_t)(chunk->committed - chunk->start));
        chunk_destroy(chunk);
    }
    update_bounds();
}

/* Returns the new chunk's one hole, or NULL. */
static Block *add_chunk(size_t needed)
{
    drop_empty_chunks(SIZE_MAX); /* they are too small, and the new one can do their work */
    size_t share = fair_share();
    /* In huge pages, a small array costs memory even if it is never touched. One chunk bounds it. */
    bool huge_pages = heap.huge_pages && (!heap.chunks || needed >= LARGE_ARRAY);
    Chunk *chunk = needed < share ? chunk_create(share, needed, huge_pages) : NULL;
    if (!chunk && !(chunk = chunk_create(needed, needed, huge_pages))) {
        return NULL;
    }
    append_chunk(chunk);
    update_bounds();
    Block *hole = (Block *)chunk->start;
    *hole = (Block){.chunk = chunk, .size = (size_t)(chunk->end - chunk->start)};
    holes_add(&heap.holes, hole);
    return hole;
}

/* The chunks take turns like the hand of a clock, so pages that nothing reuses go in the end. */
static void discard_down_to(size_t idle_bytes)
{
    while (heap.stats.idle_bytes > idle_bytes) {
        Chunk *chunk = heap.chunks;
        size_t elsewhere = heap.stats.idle_bytes - chunk->idle_bytes;
        size_t keep = idle_bytes > elsewhere ? idle_bytes - elsewhere : 0;
        bool turn_is_over = chunk_discard(chunk, keep) || chunk->idle_bytes == 0;
        heap.stats.idle_bytes = elsewhere + chunk->idle_bytes;
        if (turn_is_over) {
            heap.chunks = chunk->next;
            append_chunk(chunk);
        }
    }
    drop_empty_chunks(0);
}

static void vacate_recent(void)
{
    while (heap.recent.count) {
        vacate(recent_take_at(&heap.recent, 0));
    }
}

static size_t all_idle_bytes(void)
{
    return heap.stats.idle_bytes + heap.recent.bytes;
}

static void enforce_cap(void)
{
    if (all_idle_bytes() > heap.stats.cap_bytes) {
        vacate_recent();
        discard_down_to(heap.stats.cap_bytes);
    }
}

/* The interface */

bool heap_start(void)
{
    heap.stats.cap_bytes = fair_share();
    return system_guard_fork();
}

void heap_set_poison(bool poison)
{
    system_lock();
    heap.poison = poison;
    system_unlock();
}

void heap_set_huge_pages(bool huge_pages)
{
    system_lock();
    heap.huge_pages = huge_pages;
    system_unlock();
}

static Block *occupy_a_hole(size_t size, const char **zero_from)
{
    if (size > LARGEST_RECENT) {
        vacate_recent(); /* they may be all that divides a hole */
        enforce_cap();
    }
    Block *block = holes_find(&heap.holes, size);
    block = block ? block : add_chunk(size + SMALLEST_HOLE);
    return block && (*zero_from = occupy(block, size)) ? block : NULL;
}

static void *allocate(size_t requested, size_t room, uint64_t tag, size_t *dirty)
{
    size_t size = block_size_for(room);
    system_lock();
    Block *block = recent_take(&heap.recent, size);
    const char *zero_from = block ? end_of(block) : NULL;
    block = block ? block : occupy_a_hole(size, &zero_from);
    if (block) {
        block->tag = tag;
        set_requested(block, requested);
        heap.stats.allocations++;
        size_t used_before = (size_t)(zero_from - data_of(block));
        *dirty = used_before < requested ? used_before : requested;
    }
    system_unlock();
    return block ? data_of(block) : NULL;
}

void *heap_allocate(size_t size, uint64_t tag, size_t *dirty)
{
    return size <= LARGEST_REQUEST ? allocate(size, size, tag, dirty) : NULL;
}

static bool is_in_a_chunk(const void *data)
{
    uintptr_t address = (uintptr_t)data;
    Chunk *chunk = heap.chunks;
    while (chunk && (address < (uintptr_t)chunk->start || address >= (uintptr_t)chunk->end)) {
        chunk = chunk->next;
    }
    return chunk != NULL;
}

bool heap_owns(const void *data)
{
    system_lock();
    bool owns = is_in_a_chunk(data);
    system_unlock();
    return owns;
}

/* Poisons what a block gives up by shrinking to `requested`. */
static void poison_beyond(Block *block, size_t requested)
{
    if (heap.poison && requested < block->requested) {
        memset(data_of(block) + requested, HEAP_POISON, block->requested - requested);
    }
}

bool heap_free(void *data, uint64_t *tag)
{
    system_lock();
    bool owns = is_in_a_chunk(data);
    if (owns) {
        Block *block = block_of(data);
        *tag = block->tag;
        poison_beyond(block, 0);
        set_requested(block, 0);
        if (block->size > LARGEST_RECENT) {
            vacate(block);
        } else {
            if (heap.recent.count == MOST_RECENT) {
                vacate_recent();
            }
            recent_add(&heap.recent, block);
        }
        enforce_cap();
    }
    system_unlock();
    return owns;
}

static bool resize_in_place(Block *block, size_t requested)
{
    size_t size = block_size_for(requested);
    poison_beyond(block, requested);
    if (size > block->size) {
        vacate_recent();
        enforce_cap();
        Block *after = hole_after(block);
        size_t more = size - block->size;
        if (!after || after->size < more || !occupy(after, more)) {
            return false;
        }
        join(block, after);
    }
    bool shrinks = requested < block->requested;
    set_requested(block, requested);
    if (shrinks && block->size - size >= SMALLEST_HOLE) {
        vacate(split(block, size));
        enforce_cap();
    }
    return true;
}

void *heap_resize(void *data, size_t size)
{
    if (size > LARGEST_REQUEST) {
        return NULL;
    }
    Block *block = block_of(data);
    system_lock();
    bool resized = resize_in_place(block, size);
    system_unlock();
    if (resized) {
        return data;
    }
    if (block->requested > LARGEST_COPY) {
        return NULL;
    }
    /* With room to spare, arrays that grow by turns are not copied at every step. */
    size_t dirty;
    uint64_t tag = block->tag;
    void *moved = allocate(size, size + block->requested / 2, tag, &dirty);
    if (moved) {
        memcpy(moved, data, block->requested);
        heap_free(data, &tag);
    }
    return moved;
}

size_t heap_size_of(const void *data)
{
    return block_of(data)->requested;
}

size_t heap_set_cap(size_t cap_bytes)
{
    system_lock();
    size_t replaced = heap.stats.cap_bytes;
    heap.stats.cap_bytes = cap_bytes;
    enforce_cap();
    system_unlock();
    return replaced;
}

size_t heap_trim(void)
{
    system_lock();
    size_t idle_bytes = all_idle_bytes();
    vacate_recent();
    discard_down_to(0);
    system_unlock();
    return idle_bytes;
}

HeapStats heap_stats(void)
{
    system_lock();
    HeapStats stats = heap.stats;
    stats.idle_bytes = all_idle_bytes();
    system_unlock();
    return stats;
}
