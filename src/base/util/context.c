#include "base/util/context.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <railspine/version.h>

enum { MOST_CACHED = 256, MOST_CACHED_BYTES = 64 << 20 };
enum { MEMO_SLOTS = 4096 };

typedef struct cache_entry {
    const struct cache_entry *next;
    const char *key;
    const void *value;
    rspn_arena *arena; /* that holds all of this */
} cache_entry;

typedef struct {
    uint64_t key;
    int count;
    double numbers[];
} memo;

struct rspn_cache {
    pthread_mutex_t lock;
    const cache_entry *first;
    int count;
    size_t bytes;
    memo **memos; /* a key has one slot, and the latest takes it; NULL until there is one */
};

static _Thread_local rspn_conduct thread_conduct = RSPN_CONDUCT_INIT;
static rspn_cache built_in = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool attempt(rspn_work *work, void *request, rspn_arena *arena)
{
    rspn_context *context = rspn_context_of(arena);
    if (setjmp(context->landing) != 0)
        return false;
    return work(arena, request, context->err);
}

rspn_status rspn_guard_within(const rspn_context *outer, rspn_work *work, void *request,
                              rspn_arena **kept, rspn_error *err)
{
    rspn_error unread = {.status = RSPN_E_INPUT};
    rspn_error *fault = err != NULL ? err : &unread;
    rspn_arena *arena = rspn_arena_root(outer);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    bool done = false;
    if (arena == NULL || plain == (locale_t)0) {
        rspn_out_of_memory(fault);
    } else {
        locale_t callers = uselocale(plain);
        rspn_context_of(arena)->err = fault;
        done = attempt(work, request, arena);
        uselocale(callers);
    }
    if (plain != (locale_t)0)
        freelocale(plain);
    if (done && kept != NULL)
        *kept = arena;
    else
        rspn_arena_free(arena);
    return done ? RSPN_OK : fault->status;
}

rspn_status rspn_guard(rspn_work *work, void *request, rspn_arena **kept, rspn_error *err)
{
    rspn_cache cache = {.lock = PTHREAD_MUTEX_INITIALIZER};
    rspn_context context = {thread_conduct, &built_in, .cache = &cache};
    rspn_status status = rspn_guard_within(&context, work, request, kept, err);
    for (const cache_entry *entry = cache.first, *next = NULL; entry != NULL; entry = next) {
        next = entry->next;
        rspn_arena_free(entry->arena);
    }
    for (int i = 0; cache.memos != NULL && i < MEMO_SLOTS; i++)
        free(cache.memos[i]);
    free((void *)cache.memos);
    pthread_mutex_destroy(&cache.lock);
    return status;
}

bool rspn_options_take(void *defaults, size_t size, const void *given, rspn_error *err)
{
    rspn_error unheard;
    if (given == NULL)
        return true;
    size_t has = *(const size_t *)given;
    if (has > size || has <= sizeof has || has % sizeof has != 0)
        return rspn_fail(
            err != NULL ? err : &unheard, "bad-options", RSPN_NOWHERE,
            "the options' `size` is %zu, where this library's struct has %zu bytes" RSPN_HELP
            "start them from their _INIT, and build against the headers of version %s",
            has, size, RSPN_VERSION);
    memcpy(defaults, given, has);
    *(size_t *)defaults = size;
    return true;
}

typedef struct {
    const char *key;
    rspn_maker *make;
    const void *request;
    cache_entry *made;
} cache_miss;

static bool make_entry(rspn_arena *arena, void *request, rspn_error *err)
{
    cache_miss *miss = request;
    miss->made = RSPN_NEW(arena, cache_entry, 1);
    *miss->made = (cache_entry){NULL, rspn_arena_string(arena, miss->key),
                                miss->make(arena, miss->request, err), arena};
    return miss->made->value != NULL;
}

/* If the key is missing and `made` is given, adds that, room permitting. */
static const cache_entry *find_or_add(rspn_cache *cache, const char *key, cache_entry *made)
{
    pthread_mutex_lock(&cache->lock);
    const cache_entry *entry = cache->first;
    while (entry != NULL && strcmp(entry->key, key) != 0)
        entry = entry->next;
    size_t bytes = cache->bytes + (made != NULL ? rspn_arena_bytes(made->arena) : 0);
    if (entry == NULL && made != NULL && cache->count < MOST_CACHED && bytes <= MOST_CACHED_BYTES) {
        made->next = cache->first;
        entry = cache->first = made;
        cache->count++;
        cache->bytes = bytes;
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

static void release_arena(void *slot)
{
    rspn_arena_free(*(rspn_arena **)slot);
}

const void *rspn_cached(rspn_arena *arena, rspn_cache *cache, const char *key, rspn_maker *make,
                        const void *request, rspn_error *err)
{
    const cache_entry *entry = find_or_add(cache, key, NULL);
    if (entry != NULL)
        return entry->value;
    rspn_arena **own = RSPN_NEW(arena, rspn_arena *, 1);
    rspn_arena_defer(arena, release_arena, (void *)own);
    cache_miss miss = {key, make, request, NULL};
    rspn_status status = rspn_guard_within(rspn_context_of(arena), make_entry, &miss, own, err);
    if (status == RSPN_E_MEMORY || status == RSPN_E_STOPPED)
        rspn_unwind(arena, status);
    if (miss.made == NULL || status != RSPN_OK)
        return NULL;
    entry = find_or_add(cache, key, miss.made);
    if (entry == miss.made)
        *own = NULL;
    return (entry != NULL ? entry : miss.made)->value;
}

bool rspn_recall(const rspn_arena *arena, uint64_t key, double *numbers, int count)
{
    rspn_cache *cache = rspn_context_of(arena)->cache;
    pthread_mutex_lock(&cache->lock);
    const memo *known = cache->memos != NULL ? cache->memos[key % MEMO_SLOTS] : NULL;
    bool found = known != NULL && known->key == key && known->count == count;
    if (found)
        memcpy(numbers, known->numbers, (size_t)count * sizeof *numbers);
    pthread_mutex_unlock(&cache->lock);
    return found;
}

void rspn_remember(const rspn_arena *arena, uint64_t key, const double *numbers, int count)
{
    rspn_cache *cache = rspn_context_of(arena)->cache;
    size_t bytes = (size_t)count * sizeof *numbers;
    memo *spare = malloc(sizeof *spare + bytes);
    if (spare == NULL)
        rspn_unwind(arena, RSPN_E_MEMORY);
    *spare = (memo){key, count};
    memcpy(spare->numbers, numbers, bytes);
    pthread_mutex_lock(&cache->lock);
    if (cache->memos == NULL)
        cache->memos = (memo **)calloc(MEMO_SLOTS, sizeof(memo *));
    bool kept = cache->memos != NULL;
    if (kept) {
        memo *former = cache->memos[key % MEMO_SLOTS];
        cache->memos[key % MEMO_SLOTS] = spare;
        spare = former;
    }
    pthread_mutex_unlock(&cache->lock);
    free(spare);
    if (!kept)
        rspn_unwind(arena, RSPN_E_MEMORY);
}

static bool set_conduct(rspn_arena *arena, void *context, rspn_error *err)
{
    (void)arena;
    const rspn_conduct *wanted = context;
    if (wanted->threads < 0 || wanted->threads > RSPN_MOST_THREADS)
        return rspn_fail(err, "out-of-range", RSPN_NOWHERE, "threads must be from 1 to %d",
                         RSPN_MOST_THREADS);
    thread_conduct = *wanted;
    return true;
}

rspn_status rspn_conduct_set(const rspn_conduct *conduct, rspn_error *err)
{
    rspn_conduct wanted = RSPN_CONDUCT_INIT;
    if (!rspn_options_take(&wanted, sizeof wanted, conduct, err))
        return RSPN_E_INPUT;
    return rspn_guard(set_conduct, &wanted, NULL, err);
}

void rspn_watch(rspn_arena *arena, const char *things, double done, double total)
{
    const rspn_conduct *conduct = &rspn_context_of(arena)->conduct;
    if (conduct->watcher != NULL && !conduct->watcher(things, done, total, conduct->context))
        rspn_unwind(arena, RSPN_E_STOPPED);
}

static bool report_for_loop(const char *things, double done, double total, void *context)
{
    (void)things, (void)done, (void)total;
    const rspn_watched_loop *loop = context;
    return loop->outer.watcher == NULL ||
           loop->outer.watcher(loop->things, loop->done, loop->total, loop->outer.context);
}

static void end_loop(void *context)
{
    const rspn_watched_loop *loop = context;
    *loop->conduct = loop->outer;
}

rspn_watched_loop *rspn_watch_loop(rspn_arena *arena, const char *things, double total)
{
    rspn_conduct *conduct = &rspn_context_of(arena)->conduct;
    rspn_watched_loop *loop = RSPN_NEW(arena, rspn_watched_loop, 1);
    *loop = (rspn_watched_loop){*conduct, conduct, things, 0, total};
    rspn_arena_defer(arena, end_loop, loop);
    conduct->watcher = report_for_loop;
    conduct->context = loop;
    return loop;
}

const char *rspn_version(void)
{
    return RSPN_VERSION;
}
