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

void system_prefer_huge_pages(void *start, size_t size)
{
#ifdef MADV_HUGEPAGE
    madvise(start, size, MADV_HUGEPAGE);
#else
    (void)start;
    (void)size;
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
