#include "sim/training/sample.h"

#include <assert.h>

#include "base/util/numeric.h"
#include "sim/route/draws.h"
#include "sim/training/stage.h"

/* Of a link between switches. The rest is a margin for rounding. */
#define MOST_SHARE 0.999

bool rspn_is_uniform(const rspn_graph *graph)
{
    const rspn_cluster_spec *spec = graph->spec;
    return (spec->fabric.kind == RSPN_RAIL_OPTIMIZED || spec->fabric.kind == RSPN_FAT_TREE) &&
           !spec->fabric.pod_per_rail && rspn_is_healthy(graph) && spec->groups.count == 1 &&
           rspn_site_count(graph) == 1 && graph->switches.count > 0 && !rspn_has_racks(graph) &&
           spec->groups.items->domain == spec->groups.items->gpus;
}

/* A generated fabric fills its switches in order, so the first of each tier is the fullest. */
static bool is_nonblocking(const rspn_graph *graph)
{
    for (int device = graph->first[RSPN_SWITCH], tier = 0; device < graph->devices.count;
         device++) {
        if (rspn_tier_of(graph, device) != tier)
            continue;
        double rates[2] = {0, 0}; /* down, and up */
        rspn_span ports = rspn_ports_of(graph, device);
        for (int i = 0; i < ports.count; i++)
            rates[rspn_tier_of(graph, rspn_link_to(graph, ports.items[i])) > tier] +=
                rspn_link_rate(graph, ports.items[i]);
        if (rates[1] > 0 && rates[1] < rates[0])
            return false;
        tier++;
    }
    return true;
}

/* Adds the most that the group can put on each link between switches, as a share of the link. */
static bool add_peaks(rspn_router *router, const rspn_process_group *group, rspn_doubles *shares)
{
    rspn_resource_table *table = &router->resources;
    rspn_communicator communicator = rspn_communicator_make(router, group->ranks, false);
    communicator.info.traffic = group->messages->items[0].traffic;
    communicator.info.sample = group->sample;
    rspn_map peak_index = {0};
    rspn_doubles peaks = {0};
    RSPN_EACH_OF (const rspn_message, message, *group->messages) {
        rspn_transfer transfer;
        rspn_error unused;
        if (!rspn_communicator_prepare(&communicator, message->op, message->bytes * message->skew,
                                       RSPN_AS_NCCL_WOULD, &transfer, &unused))
            return false;
        while (shares->count < table->capacities.count)
            RSPN_PUSH(router->arena, *shares, 0);
        rspn_shape load = transfer.plan->load;
        for (const rspn_use *use = load.uses; use < load.uses + load.count; use++) {
            if (rspn_resource_level(table, use->resource) <= RSPN_ON_NIC)
                continue;
            int index =
                rspn_map_intern(router->arena, &peak_index, (uint64_t)use->resource, peaks.count);
            if (index == peaks.count)
                RSPN_PUSH(router->arena, peaks, 0);
            assert(shares->items != NULL && peaks.items != NULL);
            double share = use->weight / transfer.plan->visible_s_per_byte /
                           table->capacities.items[use->resource];
            shares->items[use->resource] += rspn_larger(0, share - peaks.items[index]);
            peaks.items[index] = rspn_larger(share, peaks.items[index]);
            if (shares->items[use->resource] > MOST_SHARE)
                return false;
        }
    }
    return true;
}

bool rspn_switches_keep_up(rspn_arena *arena, const rspn_graph *graph, const rspn_lanes *lanes)
{
    /* A spray queues on a link that is only just full, and packets must then be sampled. */
    rspn_transport_kind transport = graph->spec->fabric.network.transport.kind;
    if ((transport == RSPN_CREDITS || transport == RSPN_NO_TRANSPORT) && is_nonblocking(graph))
        return true;
    rspn_arena *scratch = rspn_arena_child(arena);
    rspn_router *router =
        rspn_router_new(scratch, graph, (rspn_router_options){RSPN_ADAPTIVE, RSPN_NO_SEED, false});
    rspn_doubles shares = {0};
    bool keeps_up = true;
    for (int i = 0; keeps_up && i < lanes->groups.count; i++)
        keeps_up = add_peaks(router, &lanes->groups.items[i], &shares);
    rspn_arena_free(scratch);
    return keeps_up;
}

/* 0 if the order of the ranks is neither of the usual two, or if the edges of nodes would cut some
 * groups and not others, which then keep different paces. */
static int slice_gpus(const rspn_job_spec *job)
{
    int replica = job->tp * job->cp;
    if (job->order[0] != RSPN_TP || job->order[1] != RSPN_CP || job->tp > job->node_gpus)
        return 0;
    for (int port = 0; port < RSPN_TIED_PORT; port++) {
        rspn_port_axis along = rspn_axis_of_port(job, port);
        if (!rspn_aligns_with_nodes(job, along.stride * along.size))
            return 0;
    }
    if (job->order[2] == RSPN_DP || job->pp == 1)
        return job->node_gpus;
    return rspn_aligns_with_nodes(job, replica * job->pp)
               ? replica * rspn_max(1, job->node_gpus / (replica * job->pp))
               : 0;
}

/* The ranks of these groups may differ in what they send, so a sample has whole ones. */
static int sampled_gpus(const rspn_job_spec *job, int gpus)
{
    for (int port = 0; port < RSPN_SHARD_PORT; port++) {
        rspn_port_axis along = rspn_axis_of_port(job, port);
        if (port != RSPN_EXPERT_TENSOR_PORT || job->model.experts > 0)
            gpus = rspn_common_multiple(gpus, along.stride * along.size);
    }
    return gpus;
}

/* An all-reduce may run on NCCL's trees, whose ends have less to do than the rest. Returns where in
 * a stage the busiest nodes are sure to be, or RSPN_NONE. */
static int typical_gpu(const rspn_job_spec *job)
{
    enum { FEWEST_IN_TREE = 8 };
    bool scatters = job->stack.scatter_gradients || job->sharding >= RSPN_SHARD_GRADIENTS;
    int gpu = 0;
    for (int port = scatters ? RSPN_REPLICA_PORT : RSPN_SHARD_PORT; port < RSPN_TIED_PORT; port++) {
        rspn_port_axis along = rspn_axis_of_port(job, port);
        int span = along.stride * along.size;
        int nodes =
            rspn_min(along.size, rspn_divide_up((int)rspn_rank_span(job, span), job->node_gpus));
        if (nodes <= 2)
            continue;
        if (span < rspn_stage_gpus(job) || nodes < FEWEST_IN_TREE)
            return RSPN_NONE;
        gpu = span / 2;
    }
    return gpu;
}

const rspn_stage_sample *rspn_stage_sample_of(rspn_arena *arena, const rspn_graph *graph,
                                              const rspn_placed_job *job)
{
    const rspn_job_spec *spec = &job->spec;
    int stage_gpus = rspn_stage_gpus(spec);
    int slice = slice_gpus(spec);
    int size = slice > 0 ? sampled_gpus(spec, slice) : stage_gpus;
    int typical = typical_gpu(spec);
    if (graph->spec->fabric.routing != RSPN_ADAPTIVE || !rspn_is_uniform(graph) ||
        stage_gpus % size != 0 || stage_gpus == size || spec->islands > 1 || typical == RSPN_NONE)
        return NULL;
    rspn_stage_sample sample = {{typical / size * size, size},
                                RSPN_NEW(arena, bool, rspn_node_count(graph)),
                                slice,
                                stage_gpus / slice,
                                RSPN_NEW(arena, uint64_t, rspn_job_gpus(spec) / slice)};
    int stride = rspn_common_divisor(spec->node_gpus, spec->tp * spec->cp); /* within one node */
    for (int stage = 0; stage < spec->pp; stage++) {
        for (int first = 0; first < stage_gpus; first += stride) {
            int node = graph->devices.items[job->gpus[rspn_rank_of(spec, stage, first)]].node;
            uint64_t *leaves = &sample.leaves[stage * sample.slices + first / slice];
            sample.nodes[node] = first / size == sample.gpus.first / size;
            *leaves = rspn_hash(*leaves,
                                sample.nodes[node] ? (uint64_t)node : rspn_leaves_key(graph, node));
        }
    }
    return RSPN_COPY(arena, rspn_stage_sample, &sample, 1);
}

rspn_gpu_blocks rspn_distinct_blocks(rspn_arena *arena, const rspn_stage_sample *sample,
                                     const int stages[2], int span)
{
    rspn_gpu_blocks blocks = {.size = rspn_common_multiple(span, sample->slice_gpus)};
    int slices = blocks.size / sample->slice_gpus;
    rspn_map by_leaves = {0};
    for (int first = 0; first < sample->slices; first += slices) {
        uint64_t key = 0;
        for (int slice = first; slice < first + slices; slice++)
            for (int side = 0; side < 2; side++)
                key = rspn_hash(key, sample->leaves[stages[side] * sample->slices + slice]);
        int index = rspn_map_intern(arena, &by_leaves, key, blocks.firsts.count);
        if (index == blocks.firsts.count) {
            RSPN_PUSH(arena, blocks.firsts, first * sample->slice_gpus);
            RSPN_PUSH(arena, blocks.copies, 0);
        }
        assert(blocks.copies.items != NULL);
        blocks.copies.items[index]++;
    }
    return blocks;
}
