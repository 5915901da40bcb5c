/* Drives the allocator at random, without Python, for the sanitizers to watch.
 *
 * usage: regions_heap THREADS STEPS
 * Every block holds a pattern of its own, so overlap, a lost copy or a false "zero" shows.
 * Threads swap blocks through shared slots, so most are freed by a thread that did not make them.
 */
#define _DEFAULT_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heap.h"
#include "system.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#define SLOTS 96
#define MOST_THREADS 8
#define MB ((size_t)1 << 20)
/* Long blocks are written and read in their last byte and at this step, which visits each page. */
#define STRIDE 509

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                        \
        }                                                                   \
    } while (0)

typedef struct {
    unsigned char *data;
    size_t size;
    uint64_t tag;
} Item;

static Item *_Atomic slots[SLOTS];
static long steps;

static uint64_t draw(uint64_t *state, uint64_t below)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (*state >> 24) % below;
}

/* Mostly small, and often within a header's length of a page boundary. */
static size_t draw_size(uint64_t *state)
{
    size_t size = 1 + draw(state, (size_t)64 << draw(state, draw(state, 50) ? 12 : 20));
    return draw(state, 4) ? size : (size / 4096 + 1) * 4096 - 64 * draw(state, 4);
}

static unsigned char pattern_of(const Item *item)
{
    return (unsigned char)(1 + item->tag % 254);
}

static void fill(const Item *item)
{
    memset(item->data, pattern_of(item), item->size < 8192 ? item->size : 8192);
    for (size_t at = 0; at < item->size; at += STRIDE) {
        item->data[at] = pattern_of(item);
    }
    item->data[item->size - 1] = pattern_of(item);
}

static void check_pattern(const Item *item, size_t until)
{
    for (size_t at = 0; at < until; at += STRIDE) {
        CHECK(item->data[at] == pattern_of(item));
    }
    CHECK(until < item->size || item->data[until - 1] == pattern_of(item));
}

static void check_zero(const unsigned char *data, size_t size)
{
    static const unsigned char zeros[4096];
    for (size_t at = 0; at < size; at += sizeof zeros) {
        CHECK(!memcmp(data + at, zeros, size - at < sizeof zeros ? size - at : sizeof zeros));
    }
}

static Item *make(size_t size, uint64_t tag)
{
    size_t dirty;
    Item *item = malloc(sizeof(Item));
    *item = (Item){heap_allocate(size, tag, &dirty), size, tag};
    CHECK(item->data && (uintptr_t)item->data % 64 == 0 && dirty <= size);
    CHECK(heap_may_own(item->data) && heap_owns(item->data) && !heap_owns(item));
    if (tag % 4 == 0) {
        system_clear(item->data, dirty);
        dirty = 0;
    }
    check_zero(item->data + dirty, size - dirty);
    fill(item);
    return item;
}

static void discard(Item *item)
{
    if (item) {
        uint64_t tag;
        check_pattern(item, item->size);
        CHECK(heap_size_of(item->data) == item->size);
        CHECK(heap_free(item->data, &tag) && tag == item->tag);
        CHECK(!heap_free(item, &tag));
        free(item);
    }
}

static void resize(Item *item, size_t size)
{
    CHECK((item->data = heap_resize(item->data, size)));
    check_pattern(item, size < item->size ? size : item->size);
    item->size = size;
    fill(item);
}

static void change_settings(uint64_t *state)
{
    switch (draw(state, 6)) {
    case 4:
        heap_make_room();
        break;
    case 5:
        heap_offer_idle();
        break;
    case 0:
        heap_trim();
        break;
    case 1:
        heap_set_poison(draw(state, 2));
        break;
    default:
        heap_set_cap(draw(state, 4) ? (size_t)4096 << draw(state, 15) : 0);
    }
}

static void *work(void *seed)
{
    uint64_t state = (uintptr_t)seed;
    for (long step = 0; step < steps; step++) {
        Item *_Atomic *slot = &slots[draw(&state, SLOTS)];
        Item *item = atomic_exchange(slot, NULL);
        if (!item) {
            item = make(draw_size(&state), draw(&state, 1 << 30));
        } else if (draw(&state, 3) == 0) {
            resize(item, draw_size(&state));
        } else {
            discard(item);
            item = NULL;
        }
        discard(atomic_exchange(slot, item));
        if (draw(&state, 300) == 0) {
            change_settings(&state);
        }
        HeapStats stats = heap_stats();
        CHECK(stats.idle_bytes <= stats.cap_bytes);
    }
    return NULL;
}

static void check_all_is_given_back(void)
{
    size_t live_bytes = 0;
    for (int slot = 0; slot < SLOTS; slot++) {
        live_bytes += slots[slot] ? slots[slot]->size : 0;
    }
    CHECK(heap_stats().live_bytes == live_bytes);
    for (int slot = 0; slot < SLOTS; slot++) {
        discard(atomic_exchange(&slots[slot], NULL));
    }
    heap_trim();
    CHECK(heap_stats().live_bytes == 0 && heap_stats().idle_bytes == 0);
    CHECK(heap_lowest > heap_highest); /* no chunk is left, so every hole was joined */
}

static void check_impossible_sizes(void)
{
    Item *item = make(5000, 7);
    size_t dirty, sizes[] = {SIZE_MAX, SIZE_MAX - 64, SIZE_MAX / 4, (size_t)1 << 50};
    for (size_t index = 0; index < sizeof sizes / sizeof *sizes; index++) {
        CHECK(!heap_allocate(sizes[index], 0, &dirty) && !heap_resize(item->data, sizes[index]));
    }
    discard(item);
}

/* Or else AddressSanitizer would see a chunk as one object, and report nothing inside it. */
static void check_sanitizer_sees_blocks(void)
{
#ifdef __SANITIZE_ADDRESS__
    Item *item = make(5000, 7);
    unsigned char *data = item->data;
    CHECK(!__asan_region_is_poisoned(data, 5000) && __asan_address_is_poisoned(data + 5000));
    heap_set_cap(MB);
    discard(item);
    CHECK(__asan_address_is_poisoned(data));
#endif
}

/* A child must not inherit the lock from a thread that it does not have. */
static void check_fork(void)
{
    pid_t child = fork();
    if (child == 0) {
        size_t dirty;
        alarm(20);
        _exit(!heap_allocate(5000, 7, &dirty));
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Chunks of 8 MB, in place of the system's answer, so that the run makes and drops many. */
size_t __wrap_system_memory_limit(void)
{
    return 16 * 8 * MB;
}

int main(int count, char **arguments)
{
    CHECK(count == 3 && heap_start());
    uintptr_t threads = strtoul(arguments[1], NULL, 10);
    steps = atol(arguments[2]);
    CHECK(threads <= MOST_THREADS);
    check_sanitizer_sees_blocks();
    check_impossible_sizes();

    pthread_t workers[MOST_THREADS];
    for (uintptr_t index = 0; index < threads; index++) {
        CHECK(pthread_create(&workers[index], NULL, work, (void *)(index + 1)) == 0);
    }
    for (int forks = 0; forks < 10; forks++) {
        check_fork();
    }
    for (uintptr_t index = 0; index < threads; index++) {
        pthread_join(workers[index], NULL);
    }
    check_all_is_given_back();
    printf("%s: %s x %ld steps, %llu allocations, no fault\n", arguments[0], arguments[1], steps,
           (unsigned long long)heap_stats().allocations);
    return 0;
}
