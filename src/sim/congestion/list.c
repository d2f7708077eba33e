/* Flows that share no link run apart. Under `auto`, a part keeps its max-min times unless one of
 * its switches' ports can be offered more than it carries. */
#include "sim/congestion/list.h"

#include "base/util/context.h"
#include "base/util/partition.h"
#include "sim/collective/runner.h"
#include "sim/congestion/describe.h"
#include "sim/congestion/episode.h"

#include <math.h>

#define ROUNDING 1.001

/* A spray is random, so it queues before the links are full. */
#define SPRAYED_LOAD 0.9

/* An Ethernet switch stores a packet before it forwards it, which a flow this short feels. */
enum { SHORT_PACKETS = 64 };

/* A long flow sends for about so many settling times before the engine can jump. */
enum { UNSTEADY_PERIODS = 8 };

/* Past this, `auto` samples. */
#define MOST_PACKETS 5e7

typedef struct {
    rspn_arena *arena;
    const rspn_resource_table *table;
    rspn_packet_fabric fabric;
    rspn_listed_stream *list;
    int count;
    int *parts, *next; /* by flow: its part's first flow, and the next one in its part */
    bool *needed;      /* by a part's first flow */
    double *finishes_s;
} packet_list;

static double moving_s(const rspn_listed_stream *flow, double finish_s)
{
    return finish_s - flow->start_s - flow->stream.latency_s;
}

static bool is_slowed(const packet_list *work, const rspn_listed_stream *flow)
{
    double rate = rspn_shape_top_rate(flow->stream.shape, &work->table->capacities, NULL);
    return moving_s(flow, flow->finish_s) > ROUNDING * flow->stream.amount / rate;
}

static void find_parts(packet_list *work, bool joined)
{
    int *users = rspn_arena_unset(work->arena, work->table->capacities.count);
    work->parts = rspn_partition_new(work->arena, work->count);
    for (int i = 0; i < work->count; i++) {
        rspn_shape shape = work->list[i].stream.shape;
        for (int use = 0; use < shape.count; use++) {
            int *user = &users[shape.uses[use].resource];
            *user = *user == RSPN_NONE ? i : *user;
            rspn_unite(work->parts, i, joined ? 0 : *user);
        }
    }
    work->next = rspn_arena_unset(work->arena, work->count);
    for (int i = work->count - 1; i > 0; i--) {
        int first = work->parts[i] = rspn_set_of(work->parts, i);
        if (first == i)
            continue;
        work->next[i] = work->next[first];
        work->next[first] = i;
    }
}

/* Each NIC offers a port all that it can send, whenever its flows run. */
static void find_congested(const packet_list *work)
{
    const rspn_resource_table *table = work->table;
    const double *capacities = table->capacities.items;
    double *offered = RSPN_NEW(work->arena, double, table->capacities.count);
    bool *slowed = RSPN_NEW(work->arena, bool, work->count);
    bool *overloaded = RSPN_NEW(work->arena, bool, work->count);
    bool ethernet = work->fabric.transport->kind != RSPN_CREDITS;
    bool sprayed = ethernet && work->fabric.router->options.routing == RSPN_ADAPTIVE;
    rspn_map offers = {0};
    for (int i = 0; i < work->count; i++) {
        int part = work->parts[i];
        rspn_span paths = rspn_paths_of(table->paths, work->list[i].stream.shape);
        slowed[part] = slowed[part] || is_slowed(work, &work->list[i]);
        double packets = work->list[i].stream.amount / work->fabric.payload_bytes;
        work->needed[part] |= ethernet && paths.count > 0 && packets > 0 && packets < SHORT_PACKETS;
        for (int path = 0; path < paths.count && !work->needed[part]; path++) {
            rspn_shape shape = rspn_uses_of(table->paths, paths.items[path]);
            const rspn_use *nic = shape.uses;
            for (const rspn_use *use = nic + 1; use < nic + shape.count; use++) {
                int fresh = offers.count;
                if (rspn_map_intern(work->arena, &offers, rspn_key_of(nic->resource, use->resource),
                                    fresh) != fresh)
                    continue;
                double own = capacities[nic->resource] * use->weight / nic->weight;
                double load = (offered[use->resource] += own) / capacities[use->resource];
                bool shared = offered[use->resource] > own;
                overloaded[part] |= load > ROUNDING;
                /* One flow alone still fills the buffer before a slower link. */
                work->needed[part] |= (!shared && load > ROUNDING) ||
                                      (sprayed && load > SPRAYED_LOAD &&
                                       rspn_resource_level(table, use->resource) > RSPN_ON_NIC);
            }
        }
        work->needed[part] |= slowed[part] && overloaded[part];
    }
}

/* What must be sent before any rate can be known to be steady. */
static double least_packets(const packet_list *work)
{
    double packets = 0;
    for (int i = 0; i < work->count; i++) {
        const rspn_listed_stream *flow = &work->list[i];
        double share = fmax(UNSTEADY_PERIODS * work->fabric.settling_s, 2 * work->fabric.memory_s) /
                       moving_s(flow, flow->finish_s);
        if (work->needed[work->parts[i]] && flow->stream.shape.path_set > 0)
            packets += ceil(flow->stream.amount * fmin(1, share) / work->fabric.payload_bytes);
    }
    return packets;
}

/* False if it takes more packets than that. */
static bool run_part(const packet_list *work, int first, double most_packets, rspn_congestion *seen)
{
    rspn_arena *scratch = rspn_arena_child(work->arena);
    rspn_runner *runner = rspn_runner_new(scratch, &work->table->capacities);
    rspn_packet_engine *packets = rspn_runner_use_packets(runner, &work->fabric);
    rspn_packets_limit(packets, most_packets);
    for (int i = first; i != RSPN_NONE; i = work->next[i]) {
        rspn_runner_start(runner, &work->list[i].stream, 1, work->list[i].start_s, i);
        work->finishes_s[i] = INFINITY;
    }
    for (rspn_completion done; rspn_runner_next(runner, &done);)
        work->finishes_s[done.tag] = done.at_s;
    for (int i = first; i != RSPN_NONE; i = work->next[i]) {
        const rspn_listed_stream *flow = &work->list[i];
        if (isinf(work->finishes_s[i]) && rspn_avoids_deadlock(work->table->graph))
            work->finishes_s[i] = flow->finish_s;
        rspn_victim victim =
            rspn_packets_victim(packets, flow->stream.shape, work->finishes_s[i] - flow->finish_s);
        victim.who = i;
        victim.slowdown = (work->finishes_s[i] - flow->start_s) / (flow->finish_s - flow->start_s);
        if (victim.root != RSPN_NONE && victim.slowdown >= RSPN_VICTIM_SLOWDOWN &&
            isfinite(victim.slowdown))
            RSPN_PUSH(seen->arena, seen->victims, victim);
    }
    rspn_packets_report(packets, seen);
    bool done = rspn_packets_sent(packets) <= most_packets;
    rspn_arena_free(scratch);
    return done;
}

static bool run_parts(const packet_list *work, double most_packets, rspn_congestion *seen)
{
    for (int i = 0; i < work->count; i++)
        work->finishes_s[i] = work->list[i].finish_s;
    for (int i = 0; i < work->count; i++)
        if (work->needed[i] && !run_part(work, i, most_packets - seen->packets, seen))
            return false;
    for (int i = 0; i < work->count; i++)
        work->list[i].finish_s = work->finishes_s[i];
    return true;
}

/* For sampling, flows are told apart by whether they are long, and whether max-min slows them. */
enum { KINDS = 4 };

static int kind_of(const packet_list *work, const rspn_listed_stream *flow)
{
    return 2 * (moving_s(flow, flow->finish_s) > work->fabric.settling_s) + is_slowed(work, flow);
}

static bool log_flows(rspn_arena *arena, int draw, const void *context, rspn_traffic_log *out,
                      rspn_error *err)
{
    (void)draw, (void)err;
    const packet_list *work = context;
    rspn_stream_list *transfers = RSPN_NEW(arena, rspn_stream_list, work->count);
    rspn_interval *intervals = RSPN_NEW(arena, rspn_interval, work->count);
    out->router = work->fabric.router;
    for (int i = 0; i < work->count; i++) {
        const rspn_listed_stream *flow = &work->list[i];
        transfers[i] = (rspn_stream_list){&flow->stream, 1};
        intervals[i] = (rspn_interval){0, flow->start_s, flow->finish_s - flow->stream.latency_s};
        if (work->needed[work->parts[i]] && flow->stream.shape.path_set > 0 &&
            intervals[i].end_s > flow->start_s)
            RSPN_PUSH(
                arena, out->queues,
                (rspn_logged_queue){kind_of(work, flow), true, &transfers[i], &intervals[i], 1, 0});
    }
    return true;
}

static void sample_flows(const packet_list *work, rspn_congestion *seen)
{
    double weights[KINDS] = {0};
    double stretches[KINDS];
    for (int i = 0; i < work->count; i++)
        weights[kind_of(work, &work->list[i])] += 1.0 / work->count;
    rspn_sampling sampling = {log_flows, work, 1, KINDS, weights, RSPN_AUTO_ENGINE, .share = KINDS};
    *seen = (rspn_congestion){.arena = seen->arena};
    rspn_sample_stretches(work->arena, &sampling, stretches, seen, NULL);
    seen->victims.count = 0; /* a kind is no one flow */
    for (int i = 0; i < work->count; i++) {
        rspn_listed_stream *flow = &work->list[i];
        if (work->needed[work->parts[i]] && flow->stream.shape.path_set > 0)
            flow->finish_s += (stretches[kind_of(work, flow)] - 1) * moving_s(flow, flow->finish_s);
    }
}

void rspn_list_run_packets(rspn_router *router, rspn_listed_stream *list, int count,
                           rspn_engine_choice engine, bool exact, rspn_congestion *seen)
{
    if (router->resources.paths->sets.count == 0)
        return;
    rspn_arena *scratch = rspn_arena_child(router->arena);
    packet_list work = {.arena = scratch,
                        .table = &router->resources,
                        .fabric = rspn_packet_fabric_of(router),
                        .list = list,
                        .count = count,
                        .needed = RSPN_NEW(scratch, bool, count),
                        .finishes_s = RSPN_NEW(scratch, double, count)};
    work.fabric.every_packet = exact;
    find_parts(&work, exact && engine == RSPN_PACKET_ENGINE);
    for (int i = 0; engine == RSPN_PACKET_ENGINE && i < count; i++)
        work.needed[work.parts[i]] |= list[i].stream.shape.path_set > 0;
    if (engine == RSPN_AUTO_ENGINE)
        find_congested(&work);
    double budget = engine == RSPN_AUTO_ENGINE && !exact ? MOST_PACKETS : INFINITY;
    if (least_packets(&work) > budget || !run_parts(&work, budget, seen))
        sample_flows(&work, seen);
    rspn_arena_free(scratch);
}
