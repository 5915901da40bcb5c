#include "holes.h"

/* Bounds the search, so that thousands of survivors, with holes between, slow nothing. */
#define MOST_TRIES 8

static size_t bin_of(size_t size)
{
    unsigned magnitude = 63 - (unsigned)__builtin_clzll(size);
    size_t step = size >> (magnitude - BIN_BITS) & ((1 << BIN_BITS) - 1);
    return magnitude << BIN_BITS | step;
}

void holes_add(Holes *holes, Block *hole)
{
    size_t bin = bin_of(hole->size);
    hole->is_hole = true;
    hole->previous = NULL;
    hole->next = holes->bins[bin];
    if (hole->next) {
        hole->next->previous = hole;
    }
    holes->bins[bin] = hole;
    holes->filled[bin / 64] |= (uint64_t)1 << bin % 64;
}

void holes_remove(Holes *holes, Block *hole)
{
    hole->is_hole = false;
    if (hole->next) {
        hole->next->previous = hole->previous;
    }
    if (hole->previous) {
        hole->previous->next = hole->next;
        return;
    }
    size_t bin = bin_of(hole->size);
    holes->bins[bin] = hole->next;
    if (!hole->next) {
        holes->filled[bin / 64] &= ~((uint64_t)1 << bin % 64);
    }
}

static Block *first_from_bin(const Holes *holes, size_t bin)
{
    uint64_t wanted = ~(uint64_t)0 << bin % 64;
    for (size_t word = bin / 64; word < BIN_COUNT / 64; word++) {
        uint64_t filled = holes->filled[word] & wanted;
        if (filled) {
            return holes->bins[word * 64 + (size_t)__builtin_ctzll(filled)];
        }
        wanted = ~(uint64_t)0;
    }
    return NULL;
}

Block *holes_find(const Holes *holes, size_t size)
{
    /* Its own bin comes first: array code asks again and again for a size that it just freed. */
    size_t bin = bin_of(size);
    Block *hole = holes->bins[bin];
    for (int tries = 0; hole && tries < MOST_TRIES; tries++, hole = hole->next) {
        if (hole->size >= size) {
            return hole;
        }
    }
    return first_from_bin(holes, bin + 1);
}
