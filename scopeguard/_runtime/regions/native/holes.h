/* The blocks that tile a chunk, and an index by size of the free ones, the holes. */
#ifndef SCOPEGUARD_HOLES_H
#define SCOPEGUARD_HOLES_H

#include "chunk.h"

/* The alignment of data, and the room for a header: one cache line. */
#define LINE ((size_t)64)

typedef struct Block {
    Chunk *chunk;
    size_t size;        /* header included */
    size_t size_before; /* of the block that ends here; 0 for a chunk's first */
    bool is_hole;
    size_t requested; /* while in use */
    uint64_t tag;
    struct Block *next, *previous; /* while a hole: the others in its bin */
} Block;

_Static_assert(sizeof(Block) <= LINE, "a header must fit before the data");

/* Eight bins for each power of two. */
#define BIN_BITS 3
#define BIN_COUNT (64 << BIN_BITS)

typedef struct {
    uint64_t filled[BIN_COUNT / 64];
    Block *bins[BIN_COUNT];
} Holes;

void holes_add(Holes *holes, Block *hole);
void holes_remove(Holes *holes, Block *hole);

/* Close to the smallest hole of at least `size`, or NULL, in constant time. */
Block *holes_find(const Holes *holes, size_t size);

#endif
