#include <math.h>

#include "analyze/bisection.h"
#include "base/numeric.h"
#include "cluster/assume.h"

static bool is_junction(const rspn_graph *graph, int device)
{
    return rspn_device_is(graph, device, RSPN_SWITCH) && rspn_switch_at(graph, device)->junction;
}

static void add_nodes(rspn_arena *arena, rspn_value *root, const rspn_graph *graph)
{
    rspn_add_number(arena, root, "nodes", rspn_node_count(graph));
    rspn_add_number(arena, root, "gpus", rspn_graph_count(graph, RSPN_GPU));
    rspn_add_number(arena, root, "nics", rspn_graph_count(graph, RSPN_NIC));
    rspn_add_number(arena, root, "domains", graph->domain_count);
    rspn_value *groups = rspn_add(arena, root, "groups", RSPN_LIST);
    for (int i = 0; i < graph->spec->groups.count; i++) {
        const rspn_node_group *group = &graph->spec->groups.items[i];
        rspn_value *item = rspn_add(arena, groups, NULL, RSPN_MAP);
        rspn_add_number(arena, item, "count", group->count);
        rspn_add_text(arena, item, "gpu", group->gpu.name);
        rspn_add_number(arena, item, "gpus", group->gpus);
        rspn_add_number(arena, item, "nics", group->nics);
        rspn_add_number(arena, item, "nic_bits_per_s", 8 * group->nic_bytes_per_s);
        rspn_add_number(arena, item, "nvlink_bytes_per_s", group->nvlink_bytes_per_s);
    }
}

/* What comes down to a switch over what goes up from it; 0 if nothing does. */
static double oversubscription(const rspn_graph *graph, int device)
{
    int tier = rspn_switch_at(graph, device)->tier;
    rspn_span ports = rspn_ports_of(graph, device);
    double down = 0;
    double up = 0;
    for (int i = 0; i < ports.count; i++) {
        int peer = rspn_link_to(graph, ports.items[i]);
        int peer_tier = rspn_device_is(graph, peer, RSPN_SWITCH) ? rspn_switch_at(graph, peer)->tier
                                                                 : RSPN_NONE;
        if (peer_tier != tier)
            *(peer_tier < tier ? &down : &up) += rspn_link_rate(graph, ports.items[i]);
    }
    return up > 0 ? down / up : 0;
}

static void add_tiers(const rspn_answer *answer, const rspn_graph *graph)
{
    int *counts = RSPN_NEW(answer->scratch, int, graph->switches.count + 1);
    double *worst = RSPN_NEW(answer->scratch, double, graph->switches.count + 1);
    int switches = 0;
    for (int i = 0; i < graph->switches.count; i++) {
        int tier = graph->switches.items[i].tier;
        switches += !graph->switches.items[i].junction;
        if (tier != RSPN_NONE) {
            counts[tier]++;
            worst[tier] = fmax(worst[tier], oversubscription(graph, graph->first[RSPN_SWITCH] + i));
        }
    }
    rspn_add_number(answer->arena, answer->root, "switches", switches);
    rspn_value *by_tier = rspn_add(answer->arena, answer->root, "switches_by_tier", RSPN_LIST);
    rspn_value *ratios = rspn_add(answer->arena, answer->root, "oversubscription", RSPN_LIST);
    for (int tier = 0; counts[tier] > 0; tier++) {
        rspn_add_number(answer->arena, by_tier, NULL, counts[tier]);
        if (counts[tier + 1] > 0)
            rspn_add_number(answer->arena, ratios, NULL, worst[tier]);
    }
}

static void add_links(rspn_arena *arena, rspn_value *root, const rspn_graph *graph)
{
    int links = 0;
    int down = 0;
    for (int i = graph->first_network_cable; i < graph->cables.count; i++) {
        const rspn_cable *cable = &graph->cables.items[i];
        bool inside_node =
            rspn_device_is(graph, cable->ends[0], RSPN_NIC) && is_junction(graph, cable->ends[1]);
        links += !inside_node;
        down += !inside_node && cable->bytes_per_s == 0;
    }
    rspn_add_number(arena, root, "links", links);
    rspn_add_number(arena, root, "links_down", down);
}

static rspn_ints working_leaves(rspn_arena *arena, const rspn_pools *pools)
{
    const rspn_graph *graph = pools->graph;
    rspn_ints leaves = {0};
    for (int device = graph->first[RSPN_SWITCH]; device < graph->devices.count; device++) {
        rspn_span ports = rspn_ports_of(graph, device);
        bool serves = false;
        for (int i = 0; i < ports.count && !serves; i++)
            serves = rspn_link_rate(graph, ports.items[i]) > 0 &&
                     rspn_device_is(graph, rspn_link_to(graph, ports.items[i]), RSPN_NIC);
        if (serves)
            RSPN_PUSH(arena, leaves, device);
    }
    return leaves;
}

/* Twins are equally far from everything else, so one of each kind shows every distance. */
static void add_diameter(const rspn_answer *answer, rspn_pools *pools)
{
    const rspn_graph *graph = pools->graph;
    rspn_ints leaves = working_leaves(answer->scratch, pools);
    int *seen = RSPN_NEW(answer->scratch, int, pools->cell_count);
    int diameter = 0;
    bool connected = true;
    for (int i = 0; i < leaves.count; i++) {
        int cell = rspn_cell_of(pools, leaves.items[i]);
        if (seen[pools->twin[cell]]++ > 0)
            continue;
        rspn_compass compass = rspn_compass_to(pools, cell);
        for (int other = 0; other < leaves.count; other++) {
            int distance = rspn_compass_distance(compass, rspn_cell_of(pools, leaves.items[other]));
            int junctions = is_junction(graph, leaves.items[i]) +
                            (other != i && is_junction(graph, leaves.items[other]));
            connected &= distance != RSPN_UNREACHABLE;
            if (distance != RSPN_UNREACHABLE)
                diameter = rspn_max(diameter, distance + 1 - junctions);
        }
    }
    rspn_add_number(answer->arena, answer->root, "diameter", diameter);
    rspn_add_flag(answer->arena, answer->root, "connected", connected);
}

static bool inspect(const rspn_answer *answer, const void *context, rspn_error *err)
{
    (void)err;
    const rspn_cluster *cluster = context;
    const rspn_graph *graph = cluster->graph;
    const rspn_fabric_spec *fabric = &cluster->spec.fabric;
    rspn_arena *arena = answer->arena;
    add_nodes(arena, answer->root, graph);
    rspn_add_text(arena, answer->root, "kind", rspn_fabric_kind_names[fabric->kind]);
    rspn_add_text(arena, answer->root, "network", fabric->network.name);
    rspn_add_text(arena, answer->root, "routing", rspn_routing_names[fabric->routing]);
    if (graph->switch_ports > 0)
        rspn_add_number(arena, answer->root, "switch_ports", graph->switch_ports);
    add_tiers(answer, graph);
    add_links(arena, answer->root, graph);
    rspn_pools *pools = rspn_pools_new(answer->scratch, graph);
    rspn_add_number(arena, answer->root, "bisection_bits_per_s",
                    8 * rspn_bisection_bytes_per_s(answer->scratch, pools));
    add_diameter(answer, pools);
    rspn_add_number(arena, answer->root, "faults", cluster->spec.faults.count);
    rspn_assume_cluster(answer, cluster);
    return true;
}

rspn_status rspn_cluster_inspect(const rspn_cluster *cluster, rspn_result **out, rspn_error *err)
{
    return rspn_ask("railspine.inspect/1", inspect, cluster, out, err);
}
