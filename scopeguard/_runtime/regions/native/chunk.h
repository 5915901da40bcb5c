/* A chunk is one reservation of address space, and knows which of its pages are idle.
 *
 * A page is idle when it holds nothing but has been used, and so still costs memory. A page that
 * holds nothing and is not idle reads as zero. The caller holds the lock throughout.
 */
#ifndef SCOPEGUARD_CHUNK_H
#define SCOPEGUARD_CHUNK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HUGE_PAGE ((size_t)2 << 20)

typedef struct Chunk {
    struct Chunk *next;
    char *start;
    char *committed; /* the end of the usable part */
    char *end;
    unsigned page_shift;
    size_t idle_bytes;
    size_t hand;     /* chunk_discard goes on downwards from this page */
    bool *huge;      /* for each HUGE_PAGE of the chunk, whether we asked for one */
    uint64_t idle[]; /* a bit for each page */
} Chunk;

static inline size_t round_up(size_t size, size_t power_of_two)
{
    return (size + power_of_two - 1) & ~(power_of_two - 1);
}

/* NULL if the system refuses. The first `needed` bytes are committed. */
Chunk *chunk_create(size_t size, size_t needed);
void chunk_destroy(Chunk *chunk);

/* These two take a chunk with no idle page, and a multiple of HUGE_PAGE inside it. The first makes
 * a chunk of all from there on, or returns NULL with nothing changed. The second unmaps that. */
Chunk *chunk_split(Chunk *chunk, char *at);
void chunk_truncate(Chunk *chunk, char *at);

/* One write to a huge page costs all of it. So an array gets only those that lie wholly inside it,
 * and the ones that it shares are small. `wanted` is false to ask for no new ones. */
void chunk_choose_pages(Chunk *chunk, const char *from, const char *to, bool wanted);

/* Asks for every huge page that touches the range. */
void chunk_use_huge_pages(Chunk *chunk, const char *from, const char *to);

bool chunk_commit(Chunk *chunk, const char *until);

/* These two take a range [from, to) of a hole [low, high), and act on the pages that touch the
 * range and lie wholly in the hole. */
typedef struct {
    const char *low, *from, *to, *high;
} HolePart;

void chunk_mark_idle(Chunk *chunk, HolePart part);

/* Returns the address from which the range is known to read as zero. */
const char *chunk_mark_used(Chunk *chunk, HolePart part);

/* Gives idle pages back until `keep` bytes of them are left, or the hand reaches the chunk's
 * start. It returns true in that case, and starts again from the end next time. */
bool chunk_discard(Chunk *chunk, size_t keep);

/* Lets the system take the idle pages if it needs them. They still count as idle. */
void chunk_offer(const Chunk *chunk);

#endif
