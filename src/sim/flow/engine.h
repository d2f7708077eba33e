/* Streams in time. Callers start streams and timers, and receive their finishes in order.
 * There are no packets, buffers or congestion-control transients: rates are max-min fair at once.
 */
#ifndef RSPN_FLOW_ENGINE_H
#define RSPN_FLOW_ENGINE_H

#include <stdint.h>

#include "sim/flow/shape.h"

typedef struct rspn_engine rspn_engine;

/* NCCL's buffer for a connection has so many slots. */
enum { RSPN_BUFFER_SLOTS = 8 };

/* What an event counts for in rspn_engine_work. */
enum { RSPN_UPDATES_PER_EVENT = 10 };

typedef struct {
    rspn_shape shape; /* borrowed until the finish */
    double amount;
    double cap;        /* on the rate; INFINITY for none */
    double latency_s;  /* follows the last of the amount, and holds no bandwidth */
    double slot_bytes; /* for the packet engine: of NCCL's buffers; 0 if all is sent at once */
} rspn_stream;

typedef struct {
    int64_t tag;
    double at_s; /* now; or later, by the latency of a stream */
    int holder;  /* the contended resource that slowed the stream most of the time, if any */
} rspn_event;

/* capacities is borrowed, and may gain resources between calls. */
rspn_engine *rspn_engine_new(rspn_arena *arena, const rspn_doubles *capacities);

/* Saves memory and copying, for a caller who knows that every resource is shared and that no more
 * will come. `streams` guesses how many run at once, and `crowds`, which is borrowed, how many of
 * them on each resource. Call it before the first start. */
void rspn_engine_expect(rspn_engine *engine, int streams, const int *crowds);

double rspn_engine_now_s(const rspn_engine *engine);

/* The work so far, in updates of a link's load, for budgets that must not depend on a clock. */
double rspn_engine_work(const rspn_engine *engine);

/* Goes back to time 0. Nothing may be under way. */
void rspn_engine_rewind(rspn_engine *engine);

void rspn_engine_start(rspn_engine *engine, const rspn_stream *stream, int64_t tag);

/* A time that has passed means now. */
void rspn_engine_wake(rspn_engine *engine, double at_s, int64_t tag);

/* When the next event is due; infinite if there is none. */
double rspn_engine_due_s(rspn_engine *engine);

/* Moves time to the next timer, or to where a stream has moved its amount; false if there is
 * neither. Everything that happens at one instant, the streams that the caller starts in reply
 * included, is solved as one batch. */
bool rspn_engine_next(rspn_engine *engine, rspn_event *event);

/* A guess at the tag of the next event, or of the one after that, for fetching what it will need;
 * negative if there is none. Events come in runs, so it is of the same kind as the last. */
int64_t rspn_engine_peek(const rspn_engine *engine, int skipped);

#endif
