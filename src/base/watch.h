/* Tells the caller's watcher how far a call has come. Any report may unwind the call, as running
 * out of memory does. */
#ifndef RSPN_BASE_WATCH_H
#define RSPN_BASE_WATCH_H

#include <railspine/conduct.h>

#include "base/arena.h"

enum { RSPN_MOST_THREADS = 1024 };

/* The calling thread's. */
rspn_conduct *rspn_conduct_now(void);

void rspn_watch(rspn_arena *arena, const char *things, double done, double total);

/* A loop whose turns report too. Until it ends, the watcher hears of the loop in their place. */
typedef struct {
    rspn_conduct outer;
    const char *things;
    double done, total;
} rspn_watched_loop;

/* The loop ends when its arena is freed; loops end in the reverse of the order that they began. */
rspn_watched_loop *rspn_watch_loop(rspn_arena *arena, const char *things, double total);

#endif
