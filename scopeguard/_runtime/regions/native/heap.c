#include "heap.h"

#include <string.h>

#include "blocks.h"
#include "recent.h"
#include "system.h"

#define LARGEST_SHARE ((size_t)1 << 30)
#define LARGEST_REQUEST (SIZE_MAX / 4)
#define LARGEST_COPY ((size_t)64 << 20)
/* The size from which NumPy itself asks for huge pages. */
#define LARGE_ARRAY ((size_t)4 << 20)
/* glibc keeps up to this much for itself, so less is not worth the system calls. */
#define SMALLEST_OFFER ((size_t)64 << 20)
/* Cutting this out of a chunk is sure to unmap something. */
#define SMALLEST_CUT (3 * HUGE_PAGE)

static struct {
    Holes holes;
    Chunk *chunks;
    Recent recent;
    HeapStats stats; /* its idle bytes leave out the recent blocks */
    size_t offered;  /* the least that has been idle since the last offer */
    bool poison;
    bool huge_pages;
} heap;

_Atomic uintptr_t heap_lowest, heap_highest;
_Atomic bool heap_has_much_idle;

/* Both the default cap and the size of a chunk. */
static size_t fair_share(void)
{
    size_t share = system_memory_limit() / 16;
    return share < LARGEST_SHARE ? share : LARGEST_SHARE;
}

static void set_idle_bytes(size_t idle_bytes)
{
    heap.stats.idle_bytes = idle_bytes;
    heap.offered = idle_bytes < heap.offered ? idle_bytes : heap.offered;
    bool much = idle_bytes - heap.offered >= SMALLEST_OFFER;
    atomic_store_explicit(&heap_has_much_idle, much, memory_order_relaxed);
}

/* Blocks */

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
 * that block reads as zero, or NULL if the system has no memory for it. `grown_from` is the size of
 * the block before, if that will be joined to it. */
static const char *occupy(Block *hole, size_t size, size_t grown_from)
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
    size_t reused = idle_before - chunk->idle_bytes;
    set_idle_bytes(heap.stats.idle_bytes - reused);
    if (heap.huge_pages && grown_from >= LARGE_ARRAY) { /* NumPy fills what an array grows by */
        chunk_use_huge_pages(chunk, (char *)hole, used_end);
    } else {
        bool has_new_pages = size - reused >= HUGE_PAGE; /* the others have their size already */
        bool wants_huge = heap.huge_pages && size >= LARGE_ARRAY && has_new_pages;
        chunk_choose_pages(chunk, (char *)hole, used_end, wants_huge);
    }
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
    set_idle_bytes(heap.stats.idle_bytes + chunk->idle_bytes - idle_before);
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
        set_idle_bytes(heap.stats.idle_bytes - chunk->idle_bytes);
        ASAN_UNPOISON_MEMORY_REGION(chunk->start, (size_t)(chunk->committed - chunk->start));
        chunk_destroy(chunk);
    }
    update_bounds();
}

/* Takes a chunk into the heap, and returns the hole that it makes at its start. */
static Block *adopt(Chunk *chunk, const char *hole_end)
{
    append_chunk(chunk);
    update_bounds();
    Block *hole = (Block *)chunk->start;
    ASAN_UNPOISON_MEMORY_REGION(hole, LINE);
    *hole = (Block){.chunk = chunk};
    set_size(hole, (size_t)(hole_end - chunk->start));
    holes_add(&heap.holes, hole);
    return hole;
}

/* Returns the new chunk's one hole, or NULL. */
static Block *add_chunk(size_t needed)
{
    drop_empty_chunks(SIZE_MAX); /* they are too small, and the new one can do their work */
    size_t share = fair_share();
    Chunk *chunk = needed < share ? chunk_create(share, needed) : NULL;
    chunk = chunk ? chunk : chunk_create(needed, needed);
    return chunk ? adopt(chunk, chunk->end) : NULL;
}

/* Unmaps all but the ends of a hole, and makes a chunk of the blocks after it. */
static bool cut_out(Block *hole)
{
    Chunk *chunk = hole->chunk;
    set_idle_bytes(heap.stats.idle_bytes - chunk->idle_bytes);
    while (chunk->idle_bytes) {
        chunk_discard(chunk, 0);
    }
    if (block_after(hole)) {
        uintptr_t high = (uintptr_t)(end_of(hole) - SMALLEST_HOLE) / HUGE_PAGE * HUGE_PAGE;
        Chunk *upper = chunk_split(chunk, (char *)high);
        if (!upper) {
            return false;
        }
        for (Block *each = adopt(upper, end_of(hole)); (each = block_after(each));) {
            each->chunk = upper;
        }
    }
    char *low = (char *)round_up((uintptr_t)hole + SMALLEST_HOLE, HUGE_PAGE);
    if (chunk->committed > low) {
        ASAN_UNPOISON_MEMORY_REGION(low, (size_t)(chunk->committed - low));
    }
    chunk_truncate(chunk, low);
    holes_remove(&heap.holes, hole);
    hole->size = (size_t)(low - (char *)hole);
    holes_add(&heap.holes, hole);
    return true;
}

/* Address space is scarce under `ulimit -v`, and one small survivor would hold a whole chunk. */
static void cut_out_holes(size_t smallest)
{
    for (Block *hole; (hole = holes_find(&heap.holes, smallest)) && cut_out(hole);) {
    }
    drop_empty_chunks(0);
}

/* The chunks take turns like the hand of a clock, so pages that nothing reuses go in the end. */
static void discard_down_to(size_t idle_bytes)
{
    while (heap.stats.idle_bytes > idle_bytes) {
        Chunk *chunk = heap.chunks;
        size_t elsewhere = heap.stats.idle_bytes - chunk->idle_bytes;
        size_t keep = idle_bytes > elsewhere ? idle_bytes - elsewhere : 0;
        bool turn_is_over = chunk_discard(chunk, keep) || chunk->idle_bytes == 0;
        set_idle_bytes(elsewhere + chunk->idle_bytes);
        if (turn_is_over) {
            heap.chunks = chunk->next;
            append_chunk(chunk);
        }
    }
    /* A hole beyond both a chunk's usual size and the cap can never be kept whole. */
    size_t share = fair_share();
    cut_out_holes((idle_bytes > share ? idle_bytes : share) + SMALLEST_CUT);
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
    return block && (*zero_from = occupy(block, size, 0)) ? block : NULL;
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
        if (!after || after->size < more || !occupy(after, more, block->size)) {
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

void heap_make_room(void)
{
    heap_trim();
    system_lock();
    cut_out_holes(SMALLEST_CUT);
    system_unlock();
}

void heap_offer_idle(void)
{
    system_lock();
    for (Chunk *chunk = heap.chunks; chunk && !heap.poison; chunk = chunk->next) {
        chunk_offer(chunk);
    }
    heap.offered = heap.stats.idle_bytes;
    set_idle_bytes(heap.stats.idle_bytes);
    system_unlock();
}

HeapStats heap_stats(void)
{
    system_lock();
    HeapStats stats = heap.stats;
    stats.idle_bytes = all_idle_bytes();
    system_unlock();
    return stats;
}
