/* The POSIX port. */
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE
#include "system.h"

#if !defined(__unix__) && !defined(__APPLE__)
#error "The arena has no port to this system. The package works without it; regions are inert."
#endif

#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Below this, clearing costs less than asking which pages need it. */
#define SMALLEST_CLEARED_BY_PAGE ((size_t)512 << 10)
#define MOST_PAGES_ASKED 4096

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

size_t system_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

size_t system_memory_limit(void)
{
    uint64_t limit = (uint64_t)sysconf(_SC_PHYS_PAGES) * system_page_size();
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur < limit) {
        limit = address_space.rlim_cur;
    }
    return limit < SIZE_MAX ? (size_t)limit : SIZE_MAX;
}

void *system_reserve(size_t size, size_t alignment)
{
    /* No MAP_NORESERVE: system_commit must refuse an absurd size, as malloc does. */
    char *mapped = mmap(NULL, size + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (mapped == MAP_FAILED) {
        return NULL;
    }
    size_t lead = -(uintptr_t)mapped & (alignment - 1);
    if (lead) {
        munmap(mapped, lead);
    }
    munmap(mapped + lead + size, alignment - lead);
    return mapped + lead;
}

void system_unreserve(void *start, size_t size)
{
    munmap(start, size);
}

bool system_commit(void *start, size_t size)
{
    return mprotect(start, size, PROT_READ | PROT_WRITE) == 0;
}

void system_discard(void *start, size_t size)
{
#ifdef __linux__
    bool discarded = madvise(start, size, MADV_DONTNEED) == 0;
#else
    /* Elsewhere MADV_DONTNEED may keep the contents. */
    int flags = MAP_PRIVATE | MAP_ANON | MAP_FIXED;
    bool discarded = mmap(start, size, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED;
#endif
    if (!discarded) { /* pages under mlock, for one */
        memset(start, 0, size);
    }
}

void system_offer(void *start, size_t size)
{
#ifdef MADV_FREE
    madvise(start, size, MADV_FREE);
#else
    (void)start, (void)size;
#endif
}

/* A page that is not resident may still have contents, in swap. */
static void clear_pages(char *start, size_t count, size_t page_size)
{
    unsigned char flags[MOST_PAGES_ASKED];
    if (mincore(start, count * page_size, (void *)flags) != 0) {
        memset(flags, 1, count);
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool is_resident = flags[first] & 1;
        while (end < count && (flags[end] & 1) == is_resident) {
            end++;
        }
        if (is_resident) {
            memset(start + first * page_size, 0, (end - first) * page_size);
        } else {
            system_discard(start + first * page_size, (end - first) * page_size);
        }
    }
}

void system_clear(void *start, size_t size)
{
    char *at = start, *end = at + size;
    if (size >= SMALLEST_CLEARED_BY_PAGE) {
        size_t page_size = system_page_size(), lead = -(uintptr_t)at & (page_size - 1);
        memset(at, 0, lead);
        at += lead;
        for (size_t count; (count = (size_t)(end - at) / page_size); at += count * page_size) {
            count = count < MOST_PAGES_ASKED ? count : MOST_PAGES_ASKED;
            clear_pages(at, count, page_size);
        }
    }
    memset(at, 0, (size_t)(end - at));
}

void system_use_huge_pages(void *start, size_t size, bool huge)
{
#ifdef MADV_HUGEPAGE
    madvise(start, size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#else
    (void)start, (void)size, (void)huge;
#endif
}

void system_lock(void)
{
    pthread_mutex_lock(&lock);
}

void system_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool system_guard_fork(void)
{
    return pthread_atfork(system_lock, system_unlock, system_unlock) == 0;
}
