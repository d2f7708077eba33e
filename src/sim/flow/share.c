/* Rates are max-min fair exactly when every stream is at its cap or is held by a full link on which
 * no stream is faster.
 *
 * A link whose load has changed restores that for itself, leaving all other rates as they are: it
 * moves its level until it is full, holds the streams that are then too fast, and releases those
 * that reach their caps. That changes the load of other links, which are visited in turn. The
 * lowest level is right once its link has been visited, and then the next lowest, so this ends in
 * any order, as explicit-rate congestion control does. Taking the lowest first, as progressive
 * filling does, visits most links once. */
#include "sim/flow/share.h"

#include <float.h>
#include <math.h>

#include "base/util/context.h"
#include "base/util/numeric.h"
#include "sim/flow/fill.h"
#include "sim/flow/tolerance.h"
#include "sim/flow/tournament.h"

/* How many streams ahead a loop asks for their edges. */
enum { AHEAD = 8 };

/* GCC drops a call that only prefetches, unless it is inlined. */
__attribute__((always_inline)) static inline void prefetch_edges(const rspn_incidence *graph,
                                                                 int id)
{
    const rspn_stream_state *stream = &graph->streams.items[id];
    if (stream->edge_count > 0) {
        __builtin_prefetch(rspn_edges_of(stream));
        __builtin_prefetch(rspn_edges_of(stream) + stream->edge_count - 1);
    }
}

/* A solve that takes so many visits for each link is chasing rounding, and doubles its slack. */
enum { VISITS_PER_LINK = 64 };

struct rspn_share {
    rspn_incidence graph;
    rspn_tournament queue; /* links to visit, by level */
    rspn_ints queued;      /* by slot: the link, or the next free slot */
    int free_slot;
    rspn_ints dirty; /* links whose load has changed, not yet in the queue */
    double slack;
    int64_t updates;
    rspn_share_changes changes;
    rspn_doubles rates, weights; /* the demands on the link being visited */
    rspn_ints positions;         /* of the members that make them, if it does not hold them */
    rspn_filler *fill;
};

rspn_share *rspn_share_new(rspn_arena *arena, const rspn_doubles *capacities)
{
    rspn_share *share = RSPN_NEW(arena, rspn_share, 1);
    share->graph = (rspn_incidence){.arena = arena, .capacities = capacities};
    RSPN_PUSH(arena, share->graph.bottlenecks, (rspn_bottleneck){.level = INFINITY});
    share->changes.graph = &share->graph;
    share->fill = rspn_filler_choose(rspn_context_of(arena)->conduct.scalar);
    rspn_tournament_grow(arena, &share->queue);
    share->free_slot = RSPN_NONE;
    return share;
}

void rspn_share_expect(rspn_share *share, int streams, const int *crowds)
{
    rspn_incidence *graph = &share->graph;
    graph->crowds = crowds;
    graph->links.items = RSPN_NEW(graph->arena, rspn_link, graph->capacities->count);
    graph->links.count = graph->capacities->count;
    RSPN_RESERVE(graph->arena, graph->streams, streams);
    RSPN_RESERVE(graph->arena, graph->spare_streams, streams);
    RSPN_RESERVE(graph->arena, share->changes.streams, streams);
}

static rspn_bottleneck *bottleneck_of(const rspn_share *share, const rspn_link *link)
{
    return &share->graph.bottlenecks.items[link->bottleneck];
}

/* The streams with these edges change rate. Which links pass their alarms is as good as random, so
 * they are noted in the bits of a word, without a branch. */
static inline void shift_load(rspn_share *share, const rspn_flow_edge *edges, int count,
                              double from, double to)
{
    rspn_link *links = share->graph.links.items;
    int *dirty = share->dirty.items + share->dirty.count;
    double change = to - from;
    share->updates += 1 + count;
    for (int i = 0; i < count;) {
        uint64_t alarms = 0;
        int last = rspn_min(count - 1, i + 63);
        for (; i <= last; i++) {
            rspn_link *link = &links[edges[i].resource];
            link->load += edges[i].weight * change;
            link->fastest_other = rspn_larger(link->fastest_other, to);
            alarms = 2 * alarms + (link->load > link->alarm);
        }
        for (; alarms != 0; alarms &= alarms - 1) {
            int index = edges[last - __builtin_ctzll(alarms)].resource;
            *dirty++ = index;
            links[index].alarm = INFINITY;
        }
    }
    share->dirty.count = (int)(dirty - share->dirty.items);
}

enum { SLOT_BITS = 30 };

/* The queue's order only saves work, so a key can give its last bits to the number of its slot. */
static inline double key_of(double level, int slot)
{
    uint64_t bits = 0;
    level = rspn_larger(rspn_lesser(level, DBL_MAX), DBL_MIN);
    memcpy(&bits, &level, sizeof bits);
    bits = bits >> SLOT_BITS << SLOT_BITS | (uint64_t)slot;
    memcpy(&level, &bits, sizeof bits);
    return level;
}

static inline void enqueue(rspn_share *share, int link, double level)
{
    int slot = share->free_slot;
    if (slot == RSPN_NONE) {
        slot = share->queued.count;
        RSPN_PUSH(share->graph.arena, share->queued, RSPN_NONE);
        if (slot == share->queue.slots)
            rspn_tournament_grow(share->graph.arena, &share->queue);
    }
    share->free_slot = share->queued.items[slot];
    share->queued.items[slot] = link;
    rspn_tournament_set(&share->queue, slot, key_of(level, slot));
}

static inline int dequeue(rspn_share *share)
{
    uint64_t bits = 0;
    double key = rspn_tournament_least(&share->queue);
    memcpy(&bits, &key, sizeof bits);
    int slot = (int)(bits & ((1 << SLOT_BITS) - 1));
    int link = share->queued.items[slot];
    share->queued.items[slot] = share->free_slot;
    share->free_slot = slot;
    rspn_tournament_set(&share->queue, slot, INFINITY);
    return link;
}

/* Any change to a bottleneck moves its level. */
static void set_alarm(rspn_link *link)
{
    link->alarm =
        link->bottleneck != RSPN_UNHELD ? -INFINITY : link->capacity * (1 + RSPN_RATE_SLACK);
}

/* The level at which the link is full if only the streams that it holds change. */
static double own_level(const rspn_link *link, const rspn_bottleneck *own)
{
    return own->level + (link->capacity - link->load) / own->weight;
}

/* No level is lower than an equal share. */
static inline void queue_dirty(rspn_share *share)
{
    for (int i = 0; i < share->dirty.count; i++) {
        rspn_link *link = &share->graph.links.items[share->dirty.items[i]];
        const rspn_bottleneck *own = bottleneck_of(share, link);
        double level = 0;
        if (link->bottleneck != RSPN_UNHELD) {
            level = rspn_lesser(own->level, own_level(link, own));
        } else if (link->load > link->capacity * (1 + RSPN_RATE_SLACK)) {
            level = link->capacity / link->weight;
        } else {
            set_alarm(link);
            continue;
        }
        enqueue(share, share->dirty.items[i], level);
    }
    share->dirty.count = 0;
}

static inline void report_bottleneck(rspn_share *share, int id)
{
    rspn_bottleneck *bottleneck = &share->graph.bottlenecks.items[id];
    if (!bottleneck->listed)
        RSPN_PUSH(share->graph.arena, share->changes.bottlenecks, id);
    bottleneck->listed = true;
}

static inline void report_stream(rspn_share *share, int id)
{
    rspn_stream_state *stream = &share->graph.streams.items[id];
    if (!stream->listed)
        RSPN_PUSH(share->graph.arena, share->changes.streams, id);
    stream->listed = true;
}

/* Leaves the stream at another rate, and not held. */
static void release(rspn_share *share, int id, double rate)
{
    rspn_stream_state *stream = &share->graph.streams.items[id];
    shift_load(share, rspn_edges_of(stream), stream->edge_count,
               rspn_stream_rate(&share->graph, stream), rate);
    if (stream->bottleneck == RSPN_UNHELD)
        return;
    report_bottleneck(share, stream->bottleneck);
    rspn_release_stream(&share->graph, stream);
}

/* The member is not held, and goes at the level of the link's bottleneck already. */
static void hold(rspn_share *share, const rspn_link *link, int position)
{
    report_bottleneck(share, link->bottleneck);
    report_stream(share, link->members.items[position].stream);
    rspn_hold_member(&share->graph, link, position);
}

/* A new stream starts in the lowest bottleneck on its path, where it is most likely to stay. */
int rspn_share_add(rspn_share *share, rspn_shape shape, double cap)
{
    rspn_incidence *graph = &share->graph;
    int id = rspn_incidence_add(graph, shape, cap);
    RSPN_RESERVE(graph->arena, share->dirty, graph->links.count + 1);
    const rspn_stream_state *stream = &graph->streams.items[id];
    const rspn_flow_edge *edges = rspn_edges_of(stream);
    double rate = stream->cap;
    int lowest = RSPN_NONE;
    for (int i = 0; i < stream->edge_count; i++) {
        double level = bottleneck_of(share, &graph->links.items[edges[i].resource])->level;
        lowest = level < rate ? i : lowest;
        rate = rspn_lesser(level, rate);
    }
    report_stream(share, id);
    if (lowest == RSPN_NONE) {
        shift_load(share, edges, stream->edge_count, 0, rate);
        return id;
    }
    rspn_link *holder = &graph->links.items[edges[lowest].resource];
    double fastest_other = holder->fastest_other;
    shift_load(share, edges, stream->edge_count, 0, rate);
    holder->fastest_other = fastest_other;
    hold(share, holder, holder->members.count - 1);
    return id;
}

void rspn_share_remove(rspn_share *share, const int *ids, int count)
{
    for (int i = 1; i < count; i++)
        prefetch_edges(&share->graph, ids[i]);
    for (int i = 0; i < count; i++) {
        release(share, ids[i], 0);
        rspn_incidence_remove(&share->graph, ids[i]);
    }
}

static inline void set_level(rspn_share *share, rspn_link *link, double level)
{
    rspn_bottleneck *own = bottleneck_of(share, link);
    double fastest_other = link->fastest_other;
    if (rspn_has_sums(&share->graph, link, own)) {
        shift_load(share, own->sums.items, own->sums.count, own->level, level);
    } else {
        for (int i = 0; i < own->held; i++) {
            const rspn_stream_state *stream =
                &share->graph.streams.items[link->members.items[i].stream];
            shift_load(share, rspn_edges_of(stream), stream->edge_count, own->level, level);
        }
    }
    link->fastest_other = fastest_other;
    own->level = level;
    report_bottleneck(share, link->bottleneck);
}

/* Far more than the rounding that a link's load usually gathers. */
#define FLOOR_MARGIN 1e-6

/* What the members that a link does not hold ask of it. */
typedef struct {
    double load, weight;
    double slow_load, fastest_slow; /* of those that are too slow to be listed */
    double slowest, fastest;        /* of the listed */
} other_members;

/* Lists the rates above the floor as demands, and drops the members that have gone. */
static other_members list_others(rspn_share *share, rspn_link *link, double floor)
{
    const rspn_incidence *graph = &share->graph;
    rspn_link_member *members = link->members.items;
    other_members others = {.slowest = INFINITY};
    int listed = 0;
    int end = link->members.count;
    for (int i = bottleneck_of(share, link)->held; i < end; i++) {
        rspn_link_member member = members[i];
        if (!rspn_is_present(graph, member)) {
            members[i--] = members[--end];
            continue;
        }
        double rate = rspn_stream_rate(graph, &graph->streams.items[member.stream]);
        others.weight += member.weight;
        if (rate <= floor) {
            others.slow_load += member.weight * rate;
            others.fastest_slow = rspn_larger(others.fastest_slow, rate);
            continue;
        }
        others.load += member.weight * rate;
        others.slowest = rspn_lesser(others.slowest, rate);
        others.fastest = rspn_larger(others.fastest, rate);
        share->rates.items[listed] = rate;
        share->weights.items[listed] = member.weight;
        share->positions.items[listed++] = i;
    }
    link->members.count = end;
    share->positions.count = listed;
    others.load += others.slow_load;
    return others;
}

/* Adds the held streams' caps to the demands, and returns the load that they would make. */
static double list_held(const rspn_share *share, const rspn_link *link, rspn_bottleneck *own)
{
    double load = 0;
    own->weight = 0;
    own->least_cap = INFINITY;
    for (int i = 0; i < own->held; i++) {
        rspn_link_member member = link->members.items[i];
        double cap = share->graph.streams.items[member.stream].cap;
        share->rates.items[share->positions.count + i] = cap;
        share->weights.items[share->positions.count + i] = member.weight;
        load += member.weight * cap;
        own->weight += member.weight;
        own->least_cap = rspn_lesser(own->least_cap, cap);
    }
    return load;
}

/* The level at which the link is full if the streams that it holds are free to grow and the rest
 * stay as they are; infinite if it never is. Rates up to the floor are taken to lie below it. The
 * link's load and weight are counted afresh, and its fastest_other covers only those rates. */
static double filling_level(rspn_share *share, rspn_link *link, double floor)
{
    rspn_bottleneck *own = bottleneck_of(share, link);
    other_members others = list_others(share, link, floor);
    rspn_demands demands = {share->rates.items, share->weights.items, share->positions.count};
    double spare = link->capacity - others.load;
    double wanted = others.load;
    if (own->held > 0 && rspn_larger(others.fastest, others.fastest_slow) < own->least_cap &&
        spare < own->least_cap * own->weight) {
        /* No cap is reached, so one demand stands for all the held streams. */
        demands.rates[demands.count] = own->least_cap;
        demands.weights[demands.count++] = own->weight;
        wanted = INFINITY;
    } else if (own->held > 0) {
        wanted += list_held(share, link, own);
        demands.count += own->held;
    }
    link->load = others.load + (own->held > 0 ? own->weight * own->level : 0);
    link->weight = (float)(others.weight + own->weight);
    link->fastest_other = others.fastest_slow;
    if (wanted <= link->capacity * (1 + share->slack))
        return INFINITY;
    double level = link->capacity / (others.weight + own->weight);
    if (own->held == 0 && level <= others.slowest)
        return level;
    if (own->held > 0)
        level = rspn_larger(level, spare / own->weight);
    return share->fill(demands, link->capacity - others.slow_load, level);
}

/* Follows find_level. Each move swaps a member with one that has been looked at already. */
static void apply_level(rspn_share *share, int index, double level)
{
    rspn_link *link = &share->graph.links.items[index];
    const rspn_bottleneck *own = bottleneck_of(share, link);
    double fastest_other = link->fastest_other;
    for (int i = own->least_cap <= level ? own->held - 1 : -1; i >= 0; i--) {
        int id = link->members.items[i].stream;
        double cap = share->graph.streams.items[id].cap;
        if (cap <= level) {
            release(share, id, cap);
            report_stream(share, id);
            fastest_other = rspn_larger(fastest_other, cap);
        }
    }
    if (own->held > 0 && fabs(level - own->level) <= share->slack * level)
        level = own->level;
    else if (own->held > 0)
        set_level(share, link, level);
    int *faster = share->positions.items;
    int count = 0;
    for (int i = 0; i < share->positions.count; i++) {
        if (share->rates.items[i] > level * (1 + share->slack))
            faster[count++] = faster[i];
        else
            fastest_other = rspn_larger(fastest_other, share->rates.items[i]);
    }
    if (count > 0 && link->bottleneck == RSPN_UNHELD)
        link->bottleneck = rspn_open_bottleneck(&share->graph, index, level);
    for (int i = 0; i < count; i++) {
        if (i + AHEAD < count)
            prefetch_edges(&share->graph, link->members.items[faster[i + AHEAD]].stream);
        release(share, link->members.items[faster[i]].stream, level);
        hold(share, link, faster[i]);
    }
    link->fastest_other = fastest_other;
    if (link->bottleneck != RSPN_UNHELD) /* exactly, so that rounding does not pile up */
        link->load = link->capacity;
}

/* The level is no lower than own_level, so the members that are slower need not be listed. If
 * rounding has made that untrue, all are. */
static double find_level(rspn_share *share, rspn_link *link)
{
    RSPN_RESERVE(share->graph.arena, share->rates, link->members.count + RSPN_FILL_LANES);
    RSPN_RESERVE(share->graph.arena, share->weights, link->members.count + RSPN_FILL_LANES);
    RSPN_RESERVE(share->graph.arena, share->positions, link->members.count);
    double floor = link->bottleneck != RSPN_UNHELD
                       ? own_level(link, bottleneck_of(share, link)) * (1 - FLOOR_MARGIN)
                       : 0;
    for (;;) {
        double level = filling_level(share, link, floor);
        if (link->fastest_other <= level)
            return level;
        floor = 0;
    }
}

/* Most visits to a bottleneck only move its level, and need not look at its streams. */
static inline bool move_level(rspn_share *share, rspn_link *link)
{
    if (link->bottleneck == RSPN_UNHELD)
        return link->load <= link->capacity * (1 + share->slack);
    const rspn_bottleneck *own = bottleneck_of(share, link);
    double level = own_level(link, own);
    if (!(level > 0 && level < own->least_cap && link->fastest_other <= level * (1 + share->slack)))
        return false;
    if (fabs(level - own->level) > share->slack * level)
        set_level(share, link, level);
    return true;
}

static inline void visit(rspn_share *share, int index, double reached)
{
    rspn_link *link = &share->graph.links.items[index];
    if (!move_level(share, link)) {
        double level = find_level(share, link);
        if (link->bottleneck == RSPN_UNHELD && level < INFINITY &&
            key_of(level, 0) > rspn_larger(reached, rspn_tournament_least(&share->queue))) {
            enqueue(share, index, level);
            return;
        }
        apply_level(share, index, level);
    }
    set_alarm(link);
}

rspn_share_changes rspn_share_solve(rspn_share *share)
{
    share->slack = RSPN_RATE_SLACK;
    long long limit = (long long)VISITS_PER_LINK * share->graph.links.count;
    for (long long visits = 1;; visits++) {
        queue_dirty(share);
        double reached = rspn_tournament_least(&share->queue);
        if (reached == INFINITY)
            break;
        visit(share, dequeue(share), reached);
        if (visits == limit) {
            share->slack *= 2;
            visits = 0;
        }
    }
    rspn_share_changes changes = share->changes;
    for (int i = 0; i < changes.streams.count; i++)
        share->graph.streams.items[changes.streams.items[i]].listed = false;
    for (int i = 0; i < changes.bottlenecks.count; i++)
        share->graph.bottlenecks.items[changes.bottlenecks.items[i]].listed = false;
    share->changes.streams.count = share->changes.bottlenecks.count = 0;
    return changes;
}

double rspn_share_rate(const rspn_share *share, int id)
{
    return rspn_stream_rate(&share->graph, &share->graph.streams.items[id]);
}

int rspn_share_holder(const rspn_share *share, int id)
{
    int bottleneck = share->graph.streams.items[id].bottleneck;
    return bottleneck == RSPN_UNHELD
               ? RSPN_NONE
               : share->graph.links.items[share->graph.bottlenecks.items[bottleneck].link].resource;
}

double rspn_share_updates(const rspn_share *share)
{
    return (double)share->updates;
}
