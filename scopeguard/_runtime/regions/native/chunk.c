#include "chunk.h"

#include <stdlib.h>
#include <string.h>

#include "system.h"

#define WORD_BITS 64
#define ALL_BITS (~(uint64_t)0)

typedef struct {
    size_t first, end;
} Pages;

static Chunk *describe(char *start, size_t size)
{
    size_t page_size = system_page_size();
    size_t words = size / page_size / WORD_BITS + 1;
    Chunk *chunk = calloc(1, sizeof(Chunk) + words * sizeof(uint64_t) + size / HUGE_PAGE);
    if (chunk) {
        chunk->start = chunk->committed = start;
        chunk->end = start + size;
        chunk->page_shift = (unsigned)__builtin_ctzll(page_size);
        chunk->huge = (bool *)&chunk->idle[words];
    }
    return chunk;
}

Chunk *chunk_create(size_t size, size_t needed)
{
    size = round_up(size, HUGE_PAGE);
    char *start = system_reserve(size, HUGE_PAGE);
    if (!start) {
        return NULL;
    }
    Chunk *chunk = describe(start, size);
    if (!chunk) {
        system_unreserve(start, size);
        return NULL;
    }
    if (!chunk_commit(chunk, start + needed)) {
        chunk_destroy(chunk);
        return NULL;
    }
    return chunk;
}

void chunk_destroy(Chunk *chunk)
{
    system_unreserve(chunk->start, (size_t)(chunk->end - chunk->start));
    free(chunk);
}

static size_t huge_page_at(const Chunk *chunk, const char *address)
{
    return (size_t)(address - chunk->start) / HUGE_PAGE;
}

static void end_at(Chunk *chunk, char *at)
{
    chunk->end = at;
    chunk->committed = chunk->committed < at ? chunk->committed : at;
    chunk->hand = 0;
}

Chunk *chunk_split(Chunk *chunk, char *at)
{
    size_t size = (size_t)(chunk->end - at);
    Chunk *upper = describe(at, size);
    if (upper) {
        upper->committed = chunk->committed > at ? chunk->committed : at;
        memcpy(upper->huge, chunk->huge + huge_page_at(chunk, at), size / HUGE_PAGE);
        end_at(chunk, at);
    }
    return upper;
}

void chunk_truncate(Chunk *chunk, char *at)
{
    system_unreserve(at, (size_t)(chunk->end - at));
    end_at(chunk, at);
}

static void set_huge(Chunk *chunk, size_t first, size_t end, bool huge)
{
    if (first < end && memchr(chunk->huge + first, !huge, end - first)) {
        memset(chunk->huge + first, huge, end - first);
        system_use_huge_pages(chunk->start + first * HUGE_PAGE, (end - first) * HUGE_PAGE, huge);
    }
}

void chunk_choose_pages(Chunk *chunk, const char *from, const char *to, bool wanted)
{
    size_t first = huge_page_at(chunk, from), last = huge_page_at(chunk, to - 1);
    set_huge(chunk, first, first + 1, false);
    set_huge(chunk, last, last + 1, false);
    if (wanted) {
        set_huge(chunk, first + 1, last, true);
    }
}

void chunk_use_huge_pages(Chunk *chunk, const char *from, const char *to)
{
    set_huge(chunk, huge_page_at(chunk, from), huge_page_at(chunk, to - 1) + 1, true);
}

bool chunk_commit(Chunk *chunk, const char *until)
{
    if (until <= chunk->committed) {
        return true;
    }
    size_t more = round_up((size_t)(until - chunk->committed), HUGE_PAGE);
    if (!system_commit(chunk->committed, more)) {
        return false;
    }
    chunk->committed += more;
    return true;
}

static size_t page_at(const Chunk *chunk, const char *address)
{
    return (size_t)(address - chunk->start) >> chunk->page_shift;
}

static char *address_of(const Chunk *chunk, size_t page)
{
    return chunk->start + (page << chunk->page_shift);
}

static Pages pages_of(const Chunk *chunk, HolePart part)
{
    size_t first_whole = page_at(chunk, part.low - 1) + 1;
    size_t end_of_whole = page_at(chunk, part.high);
    size_t first = page_at(chunk, part.from);
    size_t end = page_at(chunk, part.to - 1) + 1;
    return (Pages){first > first_whole ? first : first_whole,
                   end < end_of_whole ? end : end_of_whole};
}

/* The bits of `pages` in the word that holds its first page. Moves `pages` past that word. */
static uint64_t take_word(Pages *pages)
{
    size_t word_end = (pages->first | (WORD_BITS - 1)) + 1;
    uint64_t mask = ALL_BITS << pages->first % WORD_BITS;
    pages->first = word_end;
    return pages->end < word_end ? mask & ALL_BITS >> (word_end - pages->end) : mask;
}

static size_t count_bits(uint64_t bits)
{
    return bits == ALL_BITS ? WORD_BITS : (size_t)__builtin_popcountll(bits);
}

/* One past the highest page among `bits`, which belong to the word with this index. */
static size_t past_highest(size_t word, uint64_t bits)
{
    return (word + 1) * WORD_BITS - (size_t)__builtin_clzll(bits);
}

void chunk_mark_idle(Chunk *chunk, HolePart part)
{
    Pages pages = pages_of(chunk, part);
    if (pages.first < pages.end) {
        chunk->idle_bytes += (pages.end - pages.first) << chunk->page_shift;
    }
    while (pages.first < pages.end) {
        size_t word = pages.first / WORD_BITS;
        chunk->idle[word] |= take_word(&pages);
    }
}

/* Returns one past the last page that was idle, or the first page if none was. */
static size_t clear_idle(Chunk *chunk, Pages pages)
{
    size_t past_idle = pages.first;
    while (pages.first < pages.end) {
        size_t word = pages.first / WORD_BITS;
        uint64_t idle = chunk->idle[word] & take_word(&pages);
        if (idle) {
            chunk->idle[word] ^= idle;
            chunk->idle_bytes -= count_bits(idle) << chunk->page_shift;
            past_idle = past_highest(word, idle);
        }
    }
    return past_idle;
}

const char *chunk_mark_used(Chunk *chunk, HolePart part)
{
    Pages pages = pages_of(chunk, part);
    const char *zero_from = address_of(chunk, clear_idle(chunk, pages));
    bool ends_in_shared_page = address_of(chunk, pages.end) < part.to;
    return ends_in_shared_page ? part.to : zero_from;
}

/* One past the highest page below `page` that is idle, or that is not; 0 if there is none. */
static size_t search_down(const Chunk *chunk, size_t page, bool idle)
{
    while (page > 0) {
        size_t word = (page - 1) / WORD_BITS;
        uint64_t bits = idle ? chunk->idle[word] : ~chunk->idle[word];
        bits &= ALL_BITS >> ((word + 1) * WORD_BITS - page);
        if (bits) {
            return past_highest(word, bits);
        }
        page = word * WORD_BITS;
    }
    return 0;
}

bool chunk_discard(Chunk *chunk, size_t keep)
{
    while (chunk->idle_bytes > keep) {
        size_t end = search_down(chunk, chunk->hand, true);
        if (end == 0) {
            chunk->hand = page_at(chunk, chunk->committed);
            return true;
        }
        size_t first = search_down(chunk, end, false);
        size_t excess = chunk->idle_bytes - keep;
        if ((end - first) << chunk->page_shift > excess) {
            /* Cutting a huge page in two would cost it for good. */
            size_t cut = ((end << chunk->page_shift) - excess) / HUGE_PAGE * HUGE_PAGE;
            first = cut >> chunk->page_shift > first ? cut >> chunk->page_shift : first;
        }
        system_discard(address_of(chunk, first), (end - first) << chunk->page_shift);
        clear_idle(chunk, (Pages){first, end});
        chunk->hand = first;
    }
    return false;
}

void chunk_offer(const Chunk *chunk)
{
    size_t first = page_at(chunk, chunk->committed), end;
    while ((end = search_down(chunk, first, true))) {
        first = search_down(chunk, end, false);
        system_offer(address_of(chunk, first), (end - first) << chunk->page_shift);
    }
}
