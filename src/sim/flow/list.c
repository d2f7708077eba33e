/* After pruning, the streams fall into components with no resource in common. Each runs by itself,
 * so the engine's state stays in the processor's cache. It starts in the sparse engine, and goes on
 * in the general one if that gives up. */
#include "sim/flow/list.h"

#include <math.h>

#include "base/util/context.h"
#include "base/util/numeric.h"
#include "base/util/partition.h"
#include "sim/flow/prune.h"
#include "sim/flow/sparse.h"

/* A component's streams lie anywhere in the list, so they are fetched in two steps of so many. */
enum { AHEAD = 8, FURTHEST = 2 * AHEAD };

enum { FLOWS_PER_REPORT = 128 };

typedef struct {
    rspn_arena *arena;
    rspn_listed_stream *list;
    int count, finished;
    double *caps;            /* by stream: the limit that pruning sets */
    int *first_uses;         /* by stream, and one more */
    RSPN_VEC(rspn_use) uses; /* that pruning has left */
    rspn_doubles capacities; /* likewise */
    rspn_sparse *sparse;
    rspn_engine *engine; /* NULL until it is needed */
    int *crowds;         /* for the engine, by resource */
    rspn_watched_loop *loop;
} list_run;

static void prune(list_run *run, const rspn_doubles *capacities)
{
    rspn_arena *scratch = rspn_arena_child(run->arena);
    rspn_pruner *pruner = rspn_pruner_new(run->arena, scratch, capacities);
    for (int i = 0; i < run->count; i++)
        rspn_pruner_count(pruner, run->list[i].stream.shape);
    size_t most_uses = rspn_pruner_end_count(pruner);
    run->caps = RSPN_NEW(run->arena, double, run->count);
    for (int i = 0; i < run->count; i++)
        run->caps[i] = rspn_pruner_weigh(pruner, run->list[i].stream.shape);
    RSPN_RESERVE(run->arena, run->uses, most_uses + 1);
    run->first_uses = RSPN_NEW(run->arena, int, (size_t)run->count + 1);
    for (int i = 0; i < run->count; i++) {
        run->uses.count += rspn_pruner_filter(pruner, run->list[i].stream.shape,
                                              run->uses.items + run->uses.count);
        run->first_uses[i + 1] = run->uses.count;
    }
    run->capacities = rspn_pruner_kept(pruner).capacities;
    rspn_arena_free(scratch);
}

static inline rspn_stream pruned_stream(const list_run *run, int index)
{
    rspn_stream stream = run->list[index].stream;
    const int *first = &run->first_uses[index];
    stream.shape = (rspn_shape){run->uses.items + first[0], first[1] - first[0], 0};
    stream.cap = rspn_lesser(stream.cap, run->caps[index]);
    return stream;
}

/* Returns each stream's component, which is named by its first stream. */
static const int *find_components(const list_run *run)
{
    int *users = rspn_arena_unset(run->arena, run->capacities.count); /* any one stream of each */
    int *components = rspn_partition_new(run->arena, run->count);
    for (int i = 0; i < run->count; i++) {
        int own = i;
        for (int use = run->first_uses[i]; use < run->first_uses[i + 1]; use++) {
            int *user = &users[run->uses.items[use].resource];
            if (*user != RSPN_NONE && *user != own) {
                int other = rspn_set_of(components, *user);
                components[rspn_max(own, other)] = rspn_min(own, other);
                own = rspn_min(own, other);
            }
            *user = own;
        }
    }
    for (int i = 0; i < run->count; i++)
        components[i] = components[components[i]];
    return components;
}

/* Lists the streams by component, with FURTHEST more to spare. ends[component] is the end of its
 * part. */
static int *group(const list_run *run, const int *components, int *ends)
{
    for (int i = 0; i < run->count; i++)
        ends[components[i]]++;
    for (int i = 0, start = 0; i < run->count; i++) {
        start += ends[i];
        ends[i] = start - ends[i];
    }
    int *order = RSPN_NEW(run->arena, int, (size_t)run->count + FURTHEST);
    for (int i = 0; i < run->count; i++)
        order[ends[components[i]]++] = i;
    return order;
}

typedef struct {
    double start_s;
    int stream;
} stream_start;

static int by_start(const void *left, const void *right)
{
    const stream_start *a = left;
    const stream_start *b = right;
    return a->start_s != b->start_s ? rspn_order(a->start_s, b->start_s) : a->stream - b->stream;
}

static void sort_by_start(const list_run *run, int *streams, int count)
{
    int sorted = 1;
    while (sorted < count &&
           run->list[streams[sorted - 1]].start_s <= run->list[streams[sorted]].start_s)
        sorted++;
    if (sorted >= count)
        return;
    rspn_arena *scratch = rspn_arena_child(run->arena);
    stream_start *starts = RSPN_NEW(scratch, stream_start, count);
    for (int i = 0; i < count; i++)
        starts[i] = (stream_start){run->list[streams[i]].start_s, streams[i]};
    qsort(starts, (size_t)count, sizeof *starts, by_start);
    for (int i = 0; i < count; i++)
        streams[i] = starts[i].stream;
    rspn_arena_free(scratch);
}

static inline void finish(list_run *run, rspn_event event)
{
    run->list[event.tag].finish_s = event.at_s;
    run->loop->done = ++run->finished;
    if (run->finished % FLOWS_PER_REPORT == 0)
        rspn_watch(run->arena, "flows", run->finished, run->count);
}

/* Returns the first stream that it has not started. */
static const int *run_sparse(list_run *run, const int *next, const int *end)
{
    rspn_sparse_reset(run->sparse);
    for (;; next++) {
        double start_s = next < end ? run->list[*next].start_s : INFINITY;
        for (rspn_event event; rspn_sparse_next(run->sparse, start_s, &event);)
            finish(run, event);
        if (next == end)
            return next;
        __builtin_prefetch(&run->list[next[FURTHEST]].stream.amount);
        __builtin_prefetch(&run->list[next[FURTHEST]].finish_s);
        __builtin_prefetch(&run->caps[next[FURTHEST]]);
        __builtin_prefetch(&run->first_uses[next[FURTHEST]]);
        __builtin_prefetch(&run->uses.items[run->first_uses[next[AHEAD]]]);
        rspn_stream stream = pruned_stream(run, *next);
        if (!rspn_sparse_start(run->sparse, &stream, *next))
            return next;
    }
}

/* Expects the streams that start with the component's first to be the most that meet. */
static void prepare_general(list_run *run, const int *streams, int count)
{
    bool first = run->engine == NULL;
    if (first)
        run->crowds = RSPN_NEW(run->arena, int, run->capacities.count);
    int together = 0;
    for (; together < count && run->list[streams[together]].start_s == run->list[*streams].start_s;
         together++) {
        rspn_shape shape = pruned_stream(run, streams[together]).shape;
        for (int i = 0; i < shape.count; i++)
            run->crowds[shape.uses[i].resource]++;
    }
    if (first) {
        run->engine = rspn_engine_new(run->arena, &run->capacities);
        rspn_engine_expect(run->engine, together, run->crowds);
    }
}

/* Takes over from the sparse engine. One timer at a time stands for the streams that have yet to
 * start. */
static void run_general(list_run *run, const int *next, const int *end)
{
    double due_s = rspn_sparse_now_s(run->sparse);
    rspn_engine_rewind(run->engine);
    rspn_engine_wake(run->engine, due_s, RSPN_NONE);
    for (rspn_event event; rspn_engine_next(run->engine, &event);) {
        if (event.tag != RSPN_NONE) {
            finish(run, event);
            continue;
        }
        double left = 0;
        for (int taken; (taken = rspn_sparse_take(run->sparse, &left)) != RSPN_NONE;) {
            rspn_stream rest = pruned_stream(run, taken);
            rest.amount = left;
            rspn_engine_start(run->engine, &rest, taken);
        }
        for (; next < end && run->list[*next].start_s <= due_s; next++) {
            rspn_stream stream = pruned_stream(run, *next);
            rspn_engine_start(run->engine, &stream, *next);
        }
        if (next < end) {
            due_s = run->list[*next].start_s;
            rspn_engine_wake(run->engine, due_s, RSPN_NONE);
        }
    }
}

static void run_component(list_run *run, int *streams, int count)
{
    int finished = run->finished;
    sort_by_start(run, streams, count);
    const int *next = run_sparse(run, streams, streams + count);
    if (run->finished - finished == count)
        return;
    prepare_general(run, streams, count);
    run_general(run, next, streams + count);
}

double rspn_list_run(rspn_arena *arena, const rspn_doubles *capacities, rspn_listed_stream *list,
                     int count)
{
    list_run run = {.arena = rspn_arena_child(arena), .list = list, .count = count};
    prune(&run, capacities);
    int *ends = RSPN_NEW(run.arena, int, count);
    int *order = group(&run, find_components(&run), ends);
    run.sparse = rspn_sparse_new(run.arena, &run.capacities);
    run.loop = rspn_watch_loop(run.arena, "flows", count);
    for (int i = 0, start = 0; i < count; start = ends[i++])
        if (ends[i] > start)
            run_component(&run, order + start, ends[i] - start);
    double work =
        rspn_sparse_work(run.sparse) + (run.engine != NULL ? rspn_engine_work(run.engine) : 0);
    rspn_arena_free(run.arena);
    return work;
}
