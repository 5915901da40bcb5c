/* How blocks lie side by side in a chunk. */
#ifndef SCOPEGUARD_BLOCKS_H
#define SCOPEGUARD_BLOCKS_H

#include "holes.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

#define SMALLEST_HOLE (2 * LINE)
#define STEP ((size_t)4096)
#define SMALLEST_IN_STEP (8 * STEP)

static inline char *data_of(Block *block)
{
    return (char *)block + LINE;
}

static inline char *end_of(Block *block)
{
    return (char *)block + block->size;
}

static inline Block *block_of(const void *data)
{
    return (Block *)((char *)data - LINE);
}

/* A processor can mistake a load for one from a recent store at the same offset in another page.
 * Neighbours that are a whole number of pages apart never stream through such a pair. */
static inline size_t block_size_for(size_t requested)
{
    return round_up(requested + LINE, requested < SMALLEST_IN_STEP ? LINE : STEP);
}

static inline Block *block_after(Block *block)
{
    return end_of(block) < block->chunk->end ? (Block *)end_of(block) : NULL;
}

static inline Block *hole_after(Block *block)
{
    Block *after = block_after(block);
    return after && after->is_hole ? after : NULL;
}

static inline Block *hole_before(Block *block)
{
    Block *before = (Block *)((char *)block - block->size_before);
    return block->size_before && before->is_hole ? before : NULL;
}

static inline void set_size(Block *block, size_t size)
{
    block->size = size;
    Block *after = block_after(block);
    if (after) {
        after->size_before = size;
    }
}

/* Cuts `block` down to `size`, and returns the rest as a block in use. */
static inline Block *split(Block *block, size_t size)
{
    Block *rest = (Block *)((char *)block + size);
    ASAN_UNPOISON_MEMORY_REGION(rest, LINE);
    *rest = (Block){.chunk = block->chunk, .size_before = size};
    set_size(rest, block->size - size);
    block->size = size;
    return rest;
}

#endif
