/* The streams of a bottleneck all go at one rate, so they share a virtual clock that counts what
 * each has been served, and each ends at a fixed count (the virtual time of fair queueing: Demers,
 * Keshav and Shenker, 1989). A new level then changes one clock, and none of its streams. */
#include "sim/flow/engine.h"

#include "base/util/context.h"
#include "base/util/numeric.h"
#include "sim/flow/heap.h"
#include "sim/flow/share.h"
#include "sim/flow/tolerance.h"
#include "sim/flow/tournament.h"

enum { EVENTS_PER_REPORT = 256 };

/* So many streams that end together are removed together, and their waits for memory overlap. */
enum { MOST_FINISHED = 16 };

typedef struct {
    double served, rate, since_s; /* `served` as of since_s, and its rate from then */
    rspn_min_heap streams;        /* by the count at which they end */
} virtual_clock;

typedef struct {
    int64_t tag;
    double left, rate, since_s; /* as of since_s; `rate` is used only at the cap */
    double latency_s;
    double held_lead_s; /* time spent held, less time spent at the cap */
    int holder;
    int clock;
} running_stream;

struct rspn_engine {
    rspn_arena *arena;
    rspn_share *share;
    double now_s;
    bool stale;
    bool woke; /* the last event was a timer */
    unsigned events;
    int64_t uses;                     /* of the streams that have been started */
    RSPN_VEC(running_stream) streams; /* by the share's ids */
    rspn_ints positions;              /* by stream: in its clock's heap, or in `free` */
    rspn_min_heap free;               /* streams at their caps, by when they end */
    RSPN_VEC(virtual_clock) clocks;   /* by bottleneck */
    rspn_tournament due;              /* clocks, by when their first stream ends */
    rspn_min_heap timers;             /* tags */
    rspn_event finished[MOST_FINISHED];
    int finished_count, told; /* the caller has had the first `told` */
};

rspn_engine *rspn_engine_new(rspn_arena *arena, const rspn_doubles *capacities)
{
    rspn_engine *engine = RSPN_NEW(arena, rspn_engine, 1);
    engine->arena = arena;
    engine->share = rspn_share_new(arena, capacities);
    rspn_tournament_grow(arena, &engine->due);
    return engine;
}

void rspn_engine_expect(rspn_engine *engine, int streams, const int *crowds)
{
    RSPN_RESERVE(engine->arena, engine->streams, streams);
    RSPN_RESERVE(engine->arena, engine->positions, streams);
    rspn_share_expect(engine->share, streams, crowds);
}

double rspn_engine_now_s(const rspn_engine *engine)
{
    return engine->now_s;
}

void rspn_engine_rewind(rspn_engine *engine)
{
    engine->now_s = 0;
}

void rspn_engine_wake(rspn_engine *engine, double at_s, int64_t tag)
{
    rspn_min_heap_push(engine->arena, &engine->timers, tag, at_s);
}

void rspn_engine_start(rspn_engine *engine, const rspn_stream *stream, int64_t tag)
{
    if (stream->shape.count == 0 || stream->amount == 0) {
        double moving_s = stream->amount > 0 ? stream->amount / stream->cap : 0;
        rspn_engine_wake(engine, engine->now_s + moving_s + stream->latency_s, tag);
        return;
    }
    engine->uses += stream->shape.count;
    int id = rspn_share_add(engine->share, stream->shape, stream->cap);
    running_stream started = {.tag = tag,
                              .left = stream->amount,
                              .since_s = engine->now_s,
                              .latency_s = stream->latency_s,
                              .holder = RSPN_NONE,
                              .clock = RSPN_UNHELD};
    if (id == engine->streams.count) {
        RSPN_PUSH(engine->arena, engine->streams, started);
        RSPN_PUSH(engine->arena, engine->positions, RSPN_NONE);
    }
    engine->streams.items[id] = started;
    engine->stale = true;
}

static double served_at(const virtual_clock *each, double now_s)
{
    return each->served + each->rate * (now_s - each->since_s);
}

/* Takes the stream out of its heap, if it is in one, and brings it up to date. */
static void take_out(rspn_engine *engine, int id)
{
    running_stream *stream = &engine->streams.items[id];
    int *positions = engine->positions.items;
    if (positions[id] == RSPN_NONE)
        return;
    double passed_s = engine->now_s - stream->since_s;
    stream->since_s = engine->now_s;
    if (stream->clock == RSPN_UNHELD) {
        stream->left -= stream->rate * passed_s;
        stream->held_lead_s -= passed_s;
        rspn_min_heap_remove(&engine->free, positions, id);
        return;
    }
    virtual_clock *shared = &engine->clocks.items[stream->clock];
    stream->left = shared->streams.items[positions[id]].key - served_at(shared, engine->now_s);
    stream->held_lead_s += passed_s;
    rspn_min_heap_remove(&shared->streams, positions, id);
}

static void put_back(rspn_engine *engine, const rspn_incidence *graph, int id)
{
    running_stream *stream = &engine->streams.items[id];
    stream->clock = graph->streams.items[id].bottleneck;
    stream->left = rspn_larger(stream->left, 0);
    if (stream->clock == RSPN_UNHELD) {
        stream->rate = graph->streams.items[id].cap;
        rspn_min_heap_set(engine->arena, &engine->free, engine->positions.items, id,
                          engine->now_s + stream->left / stream->rate);
        return;
    }
    virtual_clock *shared = &engine->clocks.items[stream->clock];
    stream->holder = rspn_share_holder(engine->share, id);
    rspn_min_heap_set(engine->arena, &shared->streams, engine->positions.items, id,
                      shared->served + stream->left);
}

static inline void schedule(rspn_engine *engine, int id)
{
    const virtual_clock *each = &engine->clocks.items[id];
    rspn_tournament_set(&engine->due, id,
                        each->since_s +
                            (rspn_min_heap_least(&each->streams) - each->served) / each->rate);
}

static void solve(rspn_engine *engine)
{
    rspn_share_changes changes = rspn_share_solve(engine->share);
    while (engine->clocks.count < changes.graph->bottlenecks.count)
        RSPN_PUSH(engine->arena, engine->clocks, (virtual_clock){0});
    while (engine->due.slots < engine->clocks.count)
        rspn_tournament_grow(engine->arena, &engine->due);
    for (int i = 0; i < changes.streams.count; i++)
        take_out(engine, changes.streams.items[i]);
    for (int i = 0; i < changes.bottlenecks.count; i++) {
        virtual_clock *each = &engine->clocks.items[changes.bottlenecks.items[i]];
        each->served = each->streams.count > 0 ? served_at(each, engine->now_s) : 0;
        each->since_s = engine->now_s;
        each->rate = changes.graph->bottlenecks.items[changes.bottlenecks.items[i]].level;
    }
    for (int i = 0; i < changes.streams.count; i++)
        put_back(engine, changes.graph, changes.streams.items[i]);
    for (int i = 0; i < changes.bottlenecks.count; i++)
        schedule(engine, changes.bottlenecks.items[i]);
    engine->stale = false;
}

/* Removes the stream that ends first, and those that tie with it in its heap. */
static void finish_first(rspn_engine *engine)
{
    bool held = rspn_tournament_least(&engine->due) < rspn_min_heap_least(&engine->free);
    int clock = held ? rspn_tournament_winner(&engine->due) : RSPN_UNHELD;
    rspn_min_heap *heap = held ? &engine->clocks.items[clock].streams : &engine->free;
    int ids[MOST_FINISHED];
    int count = 0;
    for (double key = heap->items[0].key; count < MOST_FINISHED && rspn_min_heap_least(heap) == key;
         count++) {
        ids[count] = (int)heap->items[0].id;
        rspn_min_heap_remove(heap, engine->positions.items, ids[count]);
    }
    for (int i = 0; i < count; i++) {
        const running_stream *stream = &engine->streams.items[ids[i]];
        double passed_s = engine->now_s - stream->since_s;
        double held_lead_s = stream->held_lead_s + (held ? passed_s : -passed_s);
        engine->finished[i] = (rspn_event){stream->tag, engine->now_s + stream->latency_s,
                                           held_lead_s > 0 ? stream->holder : RSPN_NONE};
    }
    if (held)
        schedule(engine, clock);
    rspn_share_remove(engine->share, ids, count);
    engine->told = 0;
    engine->finished_count = count;
    engine->stale = true;
}

double rspn_engine_due_s(rspn_engine *engine)
{
    if (engine->told < engine->finished_count)
        return engine->now_s;
    double timer_s = rspn_min_heap_least(&engine->timers);
    if (engine->stale && timer_s > engine->now_s)
        solve(engine);
    return fmin(timer_s,
                fmin(rspn_min_heap_least(&engine->free), rspn_tournament_least(&engine->due)));
}

bool rspn_engine_next(rspn_engine *engine, rspn_event *event)
{
    if (++engine->events % EVENTS_PER_REPORT == 0)
        rspn_watch(engine->arena, "events", engine->events, 0);
    for (;;) {
        if (engine->told < engine->finished_count) {
            *event = engine->finished[engine->told++];
            return true;
        }
        double instant_s = engine->now_s * (1 + RSPN_INSTANT);
        double finish_s =
            rspn_lesser(rspn_min_heap_least(&engine->free), rspn_tournament_least(&engine->due));
        double timer_s = rspn_min_heap_least(&engine->timers);
        engine->woke = finish_s > instant_s;
        if (finish_s <= instant_s) {
            finish_first(engine);
            continue;
        }
        if (timer_s <= instant_s) {
            *event = (rspn_event){rspn_min_heap_pop(&engine->timers), engine->now_s, RSPN_NONE};
            return true;
        }
        if (engine->stale)
            solve(engine);
        else if (isinf(finish_s) && isinf(timer_s))
            return false;
        else
            engine->now_s = rspn_lesser(finish_s, timer_s);
    }
}

int64_t rspn_engine_peek(const rspn_engine *engine, int skipped)
{
    int waiting = engine->finished_count - engine->told;
    if (skipped < waiting)
        return engine->finished[engine->told + skipped].tag;
    skipped -= waiting;
    if (engine->woke)
        return rspn_min_heap_peek(&engine->timers, skipped);
    int64_t id = rspn_min_heap_peek(&engine->free, skipped);
    return id != RSPN_NONE ? engine->streams.items[id].tag : RSPN_NONE;
}

double rspn_engine_work(const rspn_engine *engine)
{
    return RSPN_UPDATES_PER_EVENT * (double)engine->events + (double)engine->uses +
           rspn_share_updates(engine->share);
}
