/* What one public call has beside its arguments: threads, progress reports, and caches. Every arena
 * of the call leads to its context. */
#ifndef RSPN_UTIL_CONTEXT_H
#define RSPN_UTIL_CONTEXT_H

#include <setjmp.h>
#include <stdint.h>

#include <railspine/conduct.h>

#include "base/util/arena.h"

enum { RSPN_MOST_THREADS = 1024 };

typedef struct rspn_cache rspn_cache;

/* Each task of a call has a copy. */
struct rspn_context {
    rspn_conduct conduct; /* copied from the calling thread */
    rspn_cache *built_in; /* the parsed catalog, which all calls share and none changes */
    rspn_cache *cache;    /* what the call's evaluations share; it ends with the call */
    jmp_buf landing;      /* for rspn_unwind */
    rspn_error *err;
};

typedef bool rspn_work(rspn_arena *arena, void *request, rspn_error *err);

/* Runs a public call's work in a new arena and context, and in the C locale. On success the arena
 * goes to *kept, after which it may be read and freed but not allocated from; otherwise, or if kept
 * is NULL, it is freed. err may be NULL. */
rspn_status rspn_guard(rspn_work *work, void *request, rspn_arena **kept, rspn_error *err);

/* rspn_guard for a part of a call, in a copy of the outer context. */
rspn_status rspn_guard_within(const rspn_context *outer, rspn_work *work, void *request,
                              rspn_arena **kept, rspn_error *err);

/* Takes a caller's options, which start with their size, in place of the defaults. New options go
 * at the end, so a smaller size leaves those as they are. A larger one is an error. given and err
 * may be NULL. */
bool rspn_options_take(void *defaults, size_t size, const void *given, rspn_error *err);

/* Returns NULL for bad input. */
typedef const void *rspn_maker(rspn_arena *arena, const void *request, rspn_error *err);

/* What `make` gave for this key before, or gives now. Threads share it, so it must not change. If
 * the cache is full, it lasts only as long as the arena. */
const void *rspn_cached(rspn_arena *arena, rspn_cache *cache, const char *key, rspn_maker *make,
                        const void *request, rspn_error *err);

/* The call remembers some numbers under a hash of all that they depend on, and may forget any. The
 * first copies them out, and is false if it has none. */
enum { RSPN_MOST_REMEMBERED = 2048 };
bool rspn_recall(const rspn_arena *arena, uint64_t key, double *numbers, int count);
void rspn_remember(const rspn_arena *arena, uint64_t key, const double *numbers, int count);

/* Tells the caller's watcher how far the call has come. The watcher may stop the call, which then
 * unwinds as it does when memory runs out. */
void rspn_watch(rspn_arena *arena, const char *things, double done, double total);

/* A loop around work that reports its own progress. The watcher is told the loop's instead. */
typedef struct {
    rspn_conduct outer, *conduct;
    const char *things;
    double done, total;
} rspn_watched_loop;

/* The loop ends when its arena is freed; loops end in the reverse of the order that they began. */
rspn_watched_loop *rspn_watch_loop(rspn_arena *arena, const char *things, double total);

#endif
