/* What is allowed follows NCCL 2.30's src/graph/tuning.cc. */
#include "sim/collective/comm_info.h"

#include <string.h>

#include "base/util/numeric.h"

enum { FEWEST_FOR_NVLS = 2, FEWEST_CHARGED_CHANNELS = 4 };

static void add_group(rspn_comm_info *info, const rspn_group *group)
{
    const rspn_graph *graph = group->graph;
    info->islands = rspn_max(info->islands, group->islands.count);
    info->spans_sites |= group->spans_sites;
    for (int i = 0; i < group->size; i++) {
        int gpu = group->members[i].gpu;
        rspn_range island = group->islands.items[group->members[i].island].members;
        const rspn_gpu_type *type = &rspn_node_of(graph, gpu)->group->gpu;
        info->smallest_island = rspn_min(info->smallest_island, island.count);
        info->largest_island = rspn_max(info->largest_island, island.count);
        info->nvlink &=
            graph->gpus[gpu].domain == graph->gpus[group->members[island.first].gpu].domain;
        info->nvls &= type->nvls_efficiency > 0 && !type->mesh;
        info->gpudirect &= rspn_node_of(graph, gpu)->host_link == RSPN_NONE;
    }
}

rspn_comm_info rspn_comm_info_of(rspn_arena *arena, const rspn_graph *graph, rspn_ranks ranks)
{
    rspn_comm_info info = {.spec = graph->spec,
                           .node = rspn_node_of(graph, ranks.gpus[0])->group,
                           .ranks = ranks.group_size,
                           .smallest_island = ranks.group_size,
                           .nvlink = true,
                           .nvls = true,
                           .gpudirect = true};
    rspn_arena *scratch = rspn_arena_child(arena);
    int rails = RSPN_MOST_NICS;
    rspn_group group = {0};
    for (int i = 0; i < ranks.group_count; i++) {
        rspn_group_make(scratch, graph, ranks.gpus + (ptrdiff_t)i * ranks.group_size,
                        ranks.group_size, &group);
        add_group(&info, &group);
        rails = rspn_min(rails, group.rails);
    }
    rspn_arena_free(scratch);
    info.nvls &= info.nvlink && info.smallest_island >= FEWEST_FOR_NVLS;
    info.found = rspn_channels_find((rspn_search_input){info.node, info.ranks, info.islands,
                                                        info.smallest_island, rails, info.nvlink});
    info.channels = rspn_max(FEWEST_CHARGED_CHANNELS, info.found.running);
    return info;
}

const char *rspn_algorithm_obstacle(const rspn_comm_info *info, rspn_algorithm algorithm)
{
    bool in_nvswitch = algorithm == RSPN_NVLS || algorithm == RSPN_NVLS_TREE;
    bool between_islands =
        algorithm == RSPN_NVLS_TREE || algorithm == RSPN_SHARP || algorithm == RSPN_HIERARCHICAL;
    if (in_nvswitch && !info->nvls)
        return "it needs Hopper or later GPUs, at least two on each NVSwitch";
    if (algorithm == RSPN_NVLS && info->islands > 1)
        return "it stays within one NVLink domain; between domains there are nvls_tree and sharp";
    if (between_islands && info->islands == 1)
        return "these GPUs reach each other without the network";
    if (algorithm == RSPN_SHARP && strcmp(info->spec->fabric.network.name, "infiniband") != 0)
        return "it needs InfiniBand switches";
    if (algorithm == RSPN_SHARP && info->spans_sites)
        return "its switches must be in one site";
    if (algorithm == RSPN_PAT && info->largest_island > 1)
        return "it needs one rank in each node or NVLink domain";
    return NULL;
}

bool rspn_algorithm_is_usual(const rspn_comm_info *info, rspn_algorithm algorithm)
{
    return algorithm == RSPN_SHARP ? info->spec->fabric.sharp : algorithm != RSPN_HIERARCHICAL;
}

bool rspn_algorithm_has_protocol(rspn_algorithm algorithm, rspn_protocol_kind protocol)
{
    if (algorithm == RSPN_DIRECT)
        return protocol != RSPN_LL128;
    return protocol == RSPN_SIMPLE || algorithm == RSPN_RING || algorithm == RSPN_TREE ||
           algorithm == RSPN_HIERARCHICAL;
}

/* LL128 relies on 128-byte stores arriving whole, which NVLink and GPUDirect RDMA give. Early EFA
 * promises no order at all, and its plugin then turns both light protocols off. */
bool rspn_protocol_is_usual(const rspn_comm_info *info, rspn_protocol_kind protocol)
{
    if (info->islands > 1 && info->node->gpu.early_efa &&
        strcmp(info->spec->fabric.network.name, "efa") == 0)
        return protocol == RSPN_SIMPLE;
    return protocol != RSPN_LL128 || (info->nvlink && (info->gpudirect || info->islands == 1));
}
