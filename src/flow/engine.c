#include "flow/engine.h"

#include "flow/heap.h"
#include "flow/share.h"

/* Times this close, relatively, are one instant that rounding has split. */
#define INSTANT 1e-14

typedef struct {
    int64_t tag;
    double left, rate, since_s; /* the amount left at since_s, and its rate from then */
    double latency_s;
    double held_lead_s; /* time spent held, less time spent at the cap */
    int holder;
    bool held;
} running;

struct rspn_engine {
    rspn_arena *arena;
    rspn_share *share;
    double now_s;
    bool stale;
    RSPN_VEC(running) streams; /* by the share's ids */
    rspn_heap finishes;
    RSPN_VEC(rspn_event) timer_events;
    rspn_ints spare_timers;
    rspn_heap timers;
};

rspn_engine *rspn_engine_new(rspn_arena *arena, const rspn_doubles *capacities)
{
    rspn_engine *engine = RSPN_NEW(arena, rspn_engine, 1);
    engine->arena = arena;
    engine->share = rspn_share_new(arena, capacities);
    return engine;
}

double rspn_engine_now_s(const rspn_engine *engine)
{
    return engine->now_s;
}

static void set_timer(rspn_engine *engine, double at_s, rspn_event event)
{
    int id = engine->timer_events.count;
    if (engine->spare_timers.count > 0)
        id = engine->spare_timers.items[--engine->spare_timers.count];
    else
        RSPN_PUSH(engine->arena, engine->timer_events, event);
    engine->timer_events.items[id] = event;
    rspn_heap_set(engine->arena, &engine->timers, id, at_s);
}

void rspn_engine_wake(rspn_engine *engine, double at_s, int64_t tag)
{
    set_timer(engine, at_s, (rspn_event){tag, RSPN_NONE});
}

void rspn_engine_start(rspn_engine *engine, const rspn_stream *stream, int64_t tag)
{
    if (stream->shape.count == 0 || stream->amount == 0) {
        double moving_s = stream->amount > 0 ? stream->amount / stream->cap : 0;
        rspn_engine_wake(engine, engine->now_s + moving_s + stream->latency_s, tag);
        return;
    }
    int id = rspn_share_add(engine->share, stream->shape, stream->cap);
    running started = {.tag = tag,
                       .left = stream->amount,
                       .since_s = engine->now_s,
                       .latency_s = stream->latency_s,
                       .holder = RSPN_NONE};
    if (id == engine->streams.count)
        RSPN_PUSH(engine->arena, engine->streams, started);
    engine->streams.items[id] = started;
    engine->stale = true;
}

static void catch_up(running *stream, double now_s)
{
    double passed_s = now_s - stream->since_s;
    stream->left = fmax(0, stream->left - stream->rate * passed_s);
    stream->held_lead_s += stream->held ? passed_s : -passed_s;
    stream->since_s = now_s;
}

static void solve(rspn_engine *engine)
{
    const rspn_ints *changed = rspn_share_solve(engine->share);
    for (int i = 0; i < changed->count; i++) {
        int id = changed->items[i];
        running *stream = &engine->streams.items[id];
        double rate = rspn_share_rate(engine->share, id);
        if (rate == stream->rate)
            continue;
        catch_up(stream, engine->now_s);
        stream->rate = rate;
        stream->held = rspn_share_holder(engine->share, id) != RSPN_NONE;
        if (stream->held)
            stream->holder = rspn_share_holder(engine->share, id);
        rspn_heap_set(engine->arena, &engine->finishes, id, engine->now_s + stream->left / rate);
    }
    engine->stale = false;
}

/* True if the finish is the event; false if its latency has yet to pass. */
static bool finish(rspn_engine *engine, rspn_event *event)
{
    int id = rspn_heap_pop(&engine->finishes);
    running *stream = &engine->streams.items[id];
    catch_up(stream, engine->now_s);
    rspn_share_remove(engine->share, id);
    engine->stale = true;
    *event = (rspn_event){stream->tag, stream->held_lead_s > 0 ? stream->holder : RSPN_NONE};
    if (stream->latency_s > 0)
        set_timer(engine, engine->now_s + stream->latency_s, *event);
    return stream->latency_s <= 0;
}

bool rspn_engine_next(rspn_engine *engine, rspn_event *event)
{
    for (;;) {
        double instant_s = engine->now_s * (1 + INSTANT);
        double finish_s = rspn_heap_least(&engine->finishes);
        double timer_s = rspn_heap_least(&engine->timers);
        if (finish_s <= instant_s) {
            if (finish(engine, event))
                return true;
        } else if (timer_s <= instant_s) {
            int id = rspn_heap_pop(&engine->timers);
            *event = engine->timer_events.items[id];
            RSPN_PUSH(engine->arena, engine->spare_timers, id);
            return true;
        } else if (engine->stale) {
            solve(engine);
        } else if (isinf(finish_s) && isinf(timer_s)) {
            return false;
        } else {
            engine->now_s = fmin(finish_s, timer_s);
        }
    }
}
