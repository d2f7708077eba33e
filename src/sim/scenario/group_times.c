#include "sim/scenario/group_times.h"

#include <math.h>

#include "base/util/map.h"
#include "base/util/numeric.h"
#include "model/cluster/cluster.h"
#include "sim/collective/communicator.h"
#include "sim/collective/dispatch.h"
#include "sim/scenario/segments.h"
#include "sim/training/sample.h"
#include "sim/training/stage.h"

struct rspn_group_timer {
    rspn_arena *arena;
    const rspn_graph *graph;
    rspn_router *router; /* made when first needed */
    bool *sampled_nodes; /* with the router, if the cluster is uniform */
    rspn_map by_shape, by_message;
    RSPN_VEC(rspn_communicator *) communicators;
    RSPN_VEC(rspn_message_time) times;
};

rspn_group_timer *rspn_group_timer_new(rspn_arena *arena, const rspn_graph *graph)
{
    return RSPN_COPY(arena, rspn_group_timer, &((rspn_group_timer){arena, .graph = graph}), 1);
}

static rspn_router *router_of(rspn_group_timer *timer)
{
    const rspn_graph *healthy = timer->graph;
    rspn_error unused;
    if (timer->router != NULL)
        return timer->router;
    if (healthy->spec->faults.count > 0)
        rspn_graph_vary(timer->arena, (const char *[]){"cluster.faults=[]"}, 1, &healthy, &unused);
    if (rspn_is_uniform(healthy))
        timer->sampled_nodes = RSPN_NEW(timer->arena, bool, rspn_node_count(healthy));
    return timer->router = rspn_router_new(
               timer->arena, healthy, (rspn_router_options){RSPN_ADAPTIVE, RSPN_NO_SEED, false});
}

/* The GPUs of the stage's first group on the port, as training/lanes.c lists them. */
static rspn_ranks ranks_of(const rspn_group_timer *timer, rspn_placed_job job, int stage, int port)
{
    const rspn_job_spec *spec = &job.spec;
    rspn_lay_ranks(timer->arena, timer->graph, &job);
    if (port > RSPN_TIED_PORT) {
        int *gpus = RSPN_NEW(timer->arena, int, 2 * spec->tp);
        for (int i = 0; i < 2 * spec->tp; i++)
            gpus[i] = job.gpus[rspn_rank_of(
                spec, i < spec->tp ? stage : rspn_peer_stage(spec, stage, port), i % spec->tp)];
        return (rspn_ranks){gpus, 1, 2 * spec->tp};
    }
    return rspn_ranks_along(timer->arena, spec, job.gpus, 0, rspn_axis_of_port(spec, port), 0);
}

/* The replicas of a parameter all send alike, so the nodes of the middle ones stand for the rest.
 */
static rspn_communicator *communicator_of(rspn_group_timer *timer, const rspn_placed_job *job,
                                          int stage, int port)
{
    rspn_ranks ranks = ranks_of(timer, *job, stage, port);
    rspn_communicator made = rspn_communicator_make(router_of(timer), ranks, false);
    if (timer->sampled_nodes != NULL && port >= RSPN_SHARD_PORT && port < RSPN_TIED_PORT) {
        int *copies = RSPN_NEW(timer->arena, int, ranks.group_count);
        for (int i = 0; i < ranks.group_count; i++) {
            int middle = ranks.gpus[i * ranks.group_size + ranks.group_size / 2];
            timer->sampled_nodes[timer->graph->devices.items[middle].node] = true;
            copies[i] = 1;
        }
        made.info.sample = RSPN_COPY(timer->arena, rspn_rank_sample,
                                     &((rspn_rank_sample){timer->sampled_nodes, copies}), 1);
    }
    return RSPN_COPY(timer->arena, rspn_communicator, &made, 1);
}

/* Groups of one shape have the same steps between their ranks. */
static uint64_t shape_of(const rspn_graph *graph, const rspn_placed_job *job, int stage, int port)
{
    const rspn_job_spec *spec = &job->spec;
    if (port > RSPN_TIED_PORT) {
        int from = job->gpus[rspn_rank_of(spec, stage, 0)];
        int to = job->gpus[rspn_rank_of(spec, rspn_peer_stage(spec, stage, port), 0)];
        if (rspn_same_island(graph, from, to))
            return rspn_hash((uint64_t)spec->tp, 0);
        /* Between islands, the way depends on where in their nodes the two are. */
        uint64_t way =
            rspn_hash((uint64_t)(from % spec->node_gpus), (uint64_t)(to % spec->node_gpus));
        return rspn_hash(rspn_hash(way, (uint64_t)spec->tp),
                         rspn_node_of(graph, from) == rspn_node_of(graph, to));
    }
    rspn_port_axis along = rspn_axis_of_port(spec, port);
    int span = along.stride * along.size;
    const int traits[] = {along.size,
                          along.stride,
                          spec->tp / rspn_common_divisor(spec->tp, span),
                          rspn_rank_of(spec, 0, along.stride),
                          rspn_rank_of(spec, 0, span - 1),
                          job->pool != NULL && span > spec->domain_gpus ? rspn_segment_nodes(spec)
                                                                        : 0};
    return rspn_hash_ints(traits, RSPN_COUNT(traits));
}

rspn_message_time rspn_time_message(rspn_group_timer *timer, const rspn_placed_job *job, int stage,
                                    int port, const rspn_message *message)
{
    if (port == RSPN_TIED_PORT)
        return (rspn_message_time){0};
    rspn_arena *arena = timer->arena;
    double bytes = message->bytes * message->skew;
    uint64_t shape = shape_of(timer->graph, job, stage, port);
    int known =
        rspn_map_intern(arena, &timer->by_message,
                        rspn_hash_double(rspn_hash(shape, message->op), bytes), timer->times.count);
    if (known == timer->times.count) {
        int group = rspn_map_intern(arena, &timer->by_shape, shape, timer->communicators.count);
        if (group == timer->communicators.count)
            RSPN_PUSH(arena, timer->communicators, communicator_of(timer, job, stage, port));
        rspn_communicator *communicator = timer->communicators.items[group];
        rspn_transfer transfer;
        rspn_error cannot;
        rspn_message_time time = {INFINITY, 0};
        communicator->info.traffic = message->traffic;
        if (rspn_communicator_prepare(communicator, message->op, bytes, RSPN_AS_NCCL_WOULD,
                                      &transfer, &cannot))
            time = (rspn_message_time){
                transfer.alone_s, port > RSPN_TIED_PORT
                                      ? 0
                                      : transfer.alone_s * rspn_overlap_cost(&communicator->info)};
        RSPN_PUSH(arena, timer->times, time);
    }
    rspn_message_time once = timer->times.items[known];
    return (rspn_message_time){once.duration_s * message->repeat,
                               once.from_compute_s * message->repeat};
}

/* What some of the less busy ranks get in a dispatch, over what an even all-to-all gives them. */
static double dispatch_share(const rspn_token_traffic *traffic, int count, int ranks)
{
    return traffic != NULL
               ? rspn_copies_to(traffic, 1, count, ranks) * ranks / traffic->top_k / count
               : 1;
}

/* A GPU must take in the other ranks' shares through its own links, and those of the group that
 * share a domain must take in the rest through their NICs. */
double rspn_line_rate_s(const rspn_node_group *kind, const rspn_job_spec *job, int port,
                        const rspn_message *message)
{
    rspn_port_axis along = rspn_axis_of_port(job, port);
    bool exchanges = message->op == RSPN_ALL_TO_ALL || message->op == RSPN_DISPATCH;
    double bytes = message->op == RSPN_SEND_RECEIVE ? 0 : message->bytes * message->repeat;
    double own_s = bytes * (1 - 1.0 / along.size) *
                   dispatch_share(message->traffic, 1, along.size) /
                   (kind->nvlink_bytes_per_s + kind->pcie_bytes_per_s);
    /* Domains within one node also reach each other over PCIe. */
    int inside = rspn_divide_up(rspn_max(job->domain_gpus, job->node_gpus), along.stride);
    if (inside >= along.size || kind->nics == 0)
        return own_s;
    double entering =
        bytes * (1 - (double)inside / along.size) *
        (exchanges ? inside * dispatch_share(message->traffic, inside, along.size) : 1);
    return fmax(own_s, entering / (inside * rspn_divide_up(kind->nics, kind->gpus) *
                                   kind->nic_bytes_per_s));
}
