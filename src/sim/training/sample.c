#include "sim/training/sample.h"

#include "base/util/numeric.h"
#include "sim/training/stage.h"

bool rspn_is_uniform(const rspn_graph *graph)
{
    const rspn_cluster_spec *spec = graph->spec;
    return (spec->fabric.kind == RSPN_RAIL_OPTIMIZED || spec->fabric.kind == RSPN_FAT_TREE) &&
           !spec->fabric.pod_per_rail && spec->faults.count == 0 && spec->groups.count == 1 &&
           rspn_site_count(graph) == 1 && graph->switches.count > 0 && !rspn_has_racks(graph);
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

/* The ranks of these groups may differ in what they send, so a sample has whole ones. */
static int sampled_gpus(const rspn_job_spec *job)
{
    int gpus = job->node_gpus;
    for (int port = 0; port < RSPN_SHARD_PORT; port++) {
        rspn_port_axis along = rspn_axis_of_port(job, port);
        if (port != RSPN_EXPERT_TENSOR_PORT || job->model.experts > 0)
            gpus = rspn_common_multiple(gpus, along.stride * along.size);
    }
    return gpus;
}

/* The sample is from the middle, since the ends of NCCL's trees have less to do than the rest. */
const rspn_stage_sample *rspn_stage_sample_of(rspn_arena *arena, const rspn_graph *graph,
                                              const rspn_placed_job *job)
{
    const rspn_job_spec *spec = &job->spec;
    int stage_gpus = rspn_stage_gpus(spec);
    int size = sampled_gpus(spec);
    if (graph->spec->fabric.routing != RSPN_ADAPTIVE || !rspn_is_uniform(graph) ||
        stage_gpus % size != 0 || stage_gpus == size ||
        rspn_rank_span(spec, spec->node_gpus) != spec->node_gpus || !is_nonblocking(graph))
        return NULL;
    rspn_stage_sample sample = {{stage_gpus / size / 2 * size, size},
                                RSPN_NEW(arena, bool, rspn_node_count(graph)),
                                spec->node_gpus,
                                stage_gpus / spec->node_gpus,
                                RSPN_NEW(arena, uint64_t, rspn_job_gpus(spec) / spec->node_gpus)};
    uint64_t *leaves = sample.leaves;
    for (int stage = 0; stage < spec->pp; stage++) {
        for (int first = 0; first < stage_gpus; first += spec->node_gpus) {
            int node = graph->devices.items[job->gpus[rspn_rank_of(spec, stage, first)]].node;
            sample.nodes[node] = first / size == sample.gpus.first / size;
            *leaves++ = sample.nodes[node] ? (uint64_t)node : rspn_leaves_key(graph, node);
        }
    }
    return RSPN_COPY(arena, rspn_stage_sample, &sample, 1);
}

rspn_gpu_blocks rspn_distinct_blocks(rspn_arena *arena, const rspn_stage_sample *sample,
                                     const int stages[2], int span)
{
    rspn_gpu_blocks blocks = {.size = rspn_common_multiple(span, sample->node_gpus)};
    int nodes = blocks.size / sample->node_gpus;
    rspn_map by_leaves = {0};
    for (int first = 0; first < sample->stage_nodes; first += nodes) {
        uint64_t key = 0;
        for (int node = first; node < first + nodes; node++)
            for (int side = 0; side < 2; side++)
                key = rspn_hash(key, sample->leaves[stages[side] * sample->stage_nodes + node]);
        int index = rspn_map_intern(arena, &by_leaves, key, blocks.firsts.count);
        if (index == blocks.firsts.count) {
            RSPN_PUSH(arena, blocks.firsts, first * sample->node_gpus);
            RSPN_PUSH(arena, blocks.copies, 0);
        }
        blocks.copies.items[index]++;
    }
    return blocks;
}
