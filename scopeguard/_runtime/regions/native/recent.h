/* The last few small blocks that were freed, kept whole.
 *
 * Array code asks again at once for a size that it just freed, and for a small array, joining
 * holes and splitting them again costs about as much as the arithmetic.
 */
#ifndef SCOPEGUARD_RECENT_H
#define SCOPEGUARD_RECENT_H

#include "holes.h"

#define LARGEST_RECENT ((size_t)32 << 10)
#define MOST_RECENT 16

typedef struct {
    Block *blocks[MOST_RECENT];
    size_t count;
    size_t bytes;
} Recent;

static inline void recent_add(Recent *recent, Block *block)
{
    recent->blocks[recent->count++] = block;
    recent->bytes += block->size;
}

static inline Block *recent_take_at(Recent *recent, size_t index)
{
    Block *block = recent->blocks[index];
    recent->blocks[index] = recent->blocks[--recent->count];
    recent->bytes -= block->size;
    return block;
}

/* A block of exactly this size, or NULL. */
static inline Block *recent_take(Recent *recent, size_t size)
{
    for (size_t index = recent->count; index-- > 0;) {
        if (recent->blocks[index]->size == size) {
            return recent_take_at(recent, index);
        }
    }
    return NULL;
}

#endif
