/* Folding, by colour refinement. Lanes, queues, streams and resources start with a colour for what
 * they are, and each hashes in its neighbours' colours until no colour splits. Things of one colour
 * cannot be told apart, and max-min rates are unique, so they behave alike: one of each is run, and
 * its streams carry the weight of all. */
#include <assert.h>

#include "base/util/numeric.h"
#include "sim/exec/state.h"

typedef struct {
    int count;
    uint64_t *colours, *neighbours; /* `neighbours` sums their hashes in this round */
    int *firsts, *sizes;            /* the first item of each item's colour; that colour's size */
} colouring;

typedef struct {
    rspn_plan_stream *stream;
    int queue;
} owned_stream;

typedef struct {
    rspn_sim_state *sim;
    rspn_arena *scratch;
    RSPN_VEC(owned_stream) owned;
    colouring lanes, queues, streams, resources;
} folding;

static uint64_t rough_bits(double number)
{
    enum { IGNORED_BITS = 16 };
    uint64_t bits = 0;
    memcpy(&bits, &(double){rspn_without_last_bits(number, IGNORED_BITS)}, sizeof bits);
    return bits;
}

static uint64_t hash_roughly(uint64_t hash, double number)
{
    return rspn_hash(hash, rough_bits(number));
}

static colouring colouring_make(rspn_arena *arena, int count)
{
    return (colouring){count, RSPN_NEW(arena, uint64_t, count), RSPN_NEW(arena, uint64_t, count),
                       RSPN_NEW(arena, int, count), RSPN_NEW(arena, int, count)};
}

static rspn_plan *contended_plan(const rspn_queue *queue, int message)
{
    return queue->prepared[message].fixed ? NULL : rspn_distinct_plan(queue, message);
}

static uint64_t queue_colour(const rspn_queue *queue)
{
    uint64_t colour = rspn_hash((uint64_t)queue->job, 4 * (uint64_t)queue->cause +
                                                          (queue->spans_sites ? 2 : queue->local));
    colour = hash_roughly(colour, queue->overlap_cost);
    for (int i = 0; i < queue->group->messages->count; i++) {
        const rspn_transfer *transfer = &queue->prepared[i].transfer;
        const double traits[] = {queue->prepared[i].alone_s, transfer->wire_bytes,
                                 transfer->least_s, transfer->paced_s, transfer->latency_s};
        for (int trait = 0; trait < (queue->prepared[i].fixed ? 1 : RSPN_COUNT(traits)); trait++)
            colour = hash_roughly(colour, traits[trait]);
        colour = rspn_hash(colour, (uint64_t)(uintptr_t)transfer->plan->pattern);
    }
    return colour;
}

static void colour_streams(folding *work)
{
    RSPN_VEC(uint64_t) colours = {0};
    for (int index = 0; index < work->sim->queues.count; index++) {
        const rspn_queue *queue = &work->sim->queues.items[index];
        for (int message = 0; message < queue->group->messages->count; message++) {
            rspn_plan *plan = contended_plan(queue, message);
            for (int i = 0; plan != NULL && i < plan->streams.count; i++) {
                rspn_plan_stream *stream = &plan->streams.items[i];
                RSPN_PUSH(work->scratch, work->owned, (owned_stream){stream, index});
                RSPN_PUSH(work->scratch, colours,
                          hash_roughly(hash_roughly((uint64_t)message, stream->cap),
                                       stream->hop_fraction));
            }
        }
    }
    work->streams = colouring_make(work->scratch, colours.count);
    work->streams.colours = colours.items;
}

static void colour_all(folding *work)
{
    const rspn_sim_state *sim = work->sim;
    const rspn_doubles *capacities = &sim->pruned.capacities;
    work->lanes = colouring_make(work->scratch, sim->lanes.count);
    for (int i = 0; i < sim->lanes.count; i++) {
        const rspn_lane_state *state = &sim->lanes.items[i];
        work->lanes.colours[i] = rspn_hash_double(
            rspn_hash((uint64_t)(uintptr_t)state->lane->program, (uint64_t)state->job),
            state->lane->slowdown);
    }
    work->queues = colouring_make(work->scratch, sim->queues.count);
    for (int i = 0; i < sim->queues.count; i++)
        work->queues.colours[i] = queue_colour(&sim->queues.items[i]);
    work->resources = colouring_make(work->scratch, capacities->count);
    for (int i = 0; i < capacities->count; i++)
        work->resources.colours[i] = hash_roughly(0, capacities->items[i]);
    colour_streams(work);
}

/* One end of an edge hashes in the other's colour: the first if `up`, else the second. */
static inline void add_edge(bool up, const colouring *a, int i, const colouring *b, int k,
                            uint64_t label)
{
    if (up)
        a->neighbours[i] += rspn_hash(b->colours[k], label);
    else
        b->neighbours[k] += rspn_hash(a->colours[i], label);
}

/* Returns how many colours there now are. */
static int recolour(rspn_arena *arena, const colouring *things)
{
    rspn_arena *scratch = rspn_arena_child(arena);
    rspn_map firsts = {0};
    for (int i = 0; i < things->count; i++) {
        things->colours[i] = rspn_hash(things->colours[i], things->neighbours[i]);
        things->neighbours[i] = 0;
        things->sizes[i] = 0;
        things->firsts[i] = i > 0 && things->colours[i] == things->colours[i - 1]
                                ? things->firsts[i - 1]
                                : rspn_map_intern(scratch, &firsts, things->colours[i], i);
        things->sizes[things->firsts[i]]++;
    }
    rspn_arena_free(scratch);
    return firsts.count;
}

static void hash_ports(const folding *work, bool up)
{
    for (int i = 0; i < work->lanes.count; i++) {
        const rspn_lane_state *state = &work->sim->lanes.items[i];
        for (int port = 0; port < state->lane->program->ports.count; port++)
            if (state->ports[port].queue != RSPN_NONE)
                add_edge(up, &work->lanes, i, &work->queues, state->ports[port].queue,
                         (uint64_t)port);
    }
}

static void hash_owners(const folding *work, bool up)
{
    for (int i = 0; i < work->streams.count; i++)
        add_edge(up, &work->queues, work->owned.items[i].queue, &work->streams, i, UINT64_MAX);
}

static void hash_uses(const folding *work, bool up)
{
    for (int i = 0; i < work->streams.count; i++) {
        rspn_shape shape = work->owned.items[i].stream->shape;
        for (int use = 0; use < shape.count; use++)
            add_edge(up, &work->streams, i, &work->resources, shape.uses[use].resource,
                     rough_bits(shape.uses[use].weight));
    }
}

/* A round sweeps from the resources up to the lanes and down again, so a difference travels all
 * that way in one. False as soon as no two of several lanes are alike, and few streams, as under
 * ECMP: there is little to gain. */
static bool refine(const folding *work)
{
    for (long long before = 0;;) {
        hash_uses(work, true);
        int streams = recolour(work->scratch, &work->streams);
        hash_owners(work, true);
        recolour(work->scratch, &work->queues);
        hash_ports(work, true);
        long long colours = recolour(work->scratch, &work->lanes);
        if (colours > 1 && colours == work->lanes.count && streams >= 0.75 * work->streams.count)
            return false;
        hash_ports(work, false);
        colours += recolour(work->scratch, &work->queues);
        hash_owners(work, false);
        colours += recolour(work->scratch, &work->streams);
        hash_uses(work, false);
        colours += recolour(work->scratch, &work->resources);
        if (colours == before)
            return true;
        before = colours;
    }
}

/* The load that all streams of this one's colour put on one resource of each colour. */
static rspn_shape merged_shape(const folding *work, int stream, double *weights)
{
    assert(work->owned.items != NULL);
    rspn_shape shape = work->owned.items[stream].stream->shape;
    const colouring *resources = &work->resources;
    rspn_use *uses = RSPN_NEW(work->sim->arena, rspn_use, shape.count);
    int count = 0;
    for (int i = 0; i < shape.count; i++) {
        int first = resources->firsts[shape.uses[i].resource];
        if (weights[first] == 0)
            uses[count++].resource = first;
        weights[first] += shape.uses[i].weight;
    }
    for (int i = 0; i < count; i++) {
        int first = uses[i].resource;
        uses[i].weight = weights[first] * work->streams.sizes[stream] / resources->sizes[first];
        weights[first] = 0;
    }
    return (rspn_shape){uses, count, 0};
}

/* A colour's first stream lies in the first queue of that queue's colour. Streams are visited in
 * the order of colour_streams. */
static void merge_streams(const folding *work)
{
    double *weights = RSPN_NEW(work->scratch, double, work->resources.count);
    int number = 0;
    for (int index = 0; index < work->queues.count; index++) {
        const rspn_queue *queue = &work->sim->queues.items[index];
        for (int message = 0; message < queue->group->messages->count; message++) {
            rspn_plan *plan = contended_plan(queue, message);
            int kept = 0;
            for (int i = 0; plan != NULL && i < plan->streams.count; i++, number++) {
                if (work->streams.firsts[number] != number)
                    continue;
                plan->streams.items[i].shape = merged_shape(work, number, weights);
                plan->streams.items[kept++] = plan->streams.items[i];
            }
            if (plan != NULL)
                plan->streams.count = kept;
        }
    }
}

static void merge_lanes(const folding *work)
{
    rspn_sim_state *sim = work->sim;
    sim->lanes.count = 0;
    for (int i = 0; i < work->lanes.count; i++) {
        rspn_lane_state state = sim->lanes.items[i];
        if (work->lanes.firsts[i] != i)
            continue;
        for (int port = 0; port < state.lane->program->ports.count; port++)
            if (state.ports[port].queue != RSPN_NONE)
                state.ports[port].queue = work->queues.firsts[state.ports[port].queue];
        sim->lanes.items[sim->lanes.count++] = state;
    }
}

void rspn_sim_fold(rspn_sim_state *sim)
{
    folding work = {.sim = sim, .scratch = rspn_arena_child(sim->arena)};
    colour_all(&work);
    if (refine(&work)) {
        merge_streams(&work);
        merge_lanes(&work);
        for (int i = 0; i < sim->queues.count; i++)
            if (sim->queues.items[i].log != NULL)
                sim->queues.items[i].log->twin = work.queues.firsts[i];
    }
    rspn_arena_free(work.scratch);
}
