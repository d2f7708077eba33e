/* Fat trees and rail-optimized fabrics, which differ only in how NICs fill the leaves.
 *
 * Two tiers join every leaf to every spine. With three, the leaves form pods; a pod has a spine for
 * each of a leaf's uplinks, and the spines at one position in all pods share a set of cores. */
#include <math.h>

#include "base/label.h"
#include "base/numeric.h"
#include "cluster/build.h"

enum { USUAL_PORTS = 64, MOST_USUAL_PORTS = 1024 };

typedef struct {
    int down, up;
} split;

typedef struct {
    int ports;
    split leaf, spine;
    int leaves;
    int *leaf_of; /* by NIC */
} design;

static split split_ports(int ports, double oversubscription)
{
    int down = (int)lround(ports * oversubscription / (oversubscription + 1));
    return (split){down, ports - down};
}

static void fill_leaves(const rspn_builder *build, design *plan)
{
    const rspn_graph *graph = build->graph;
    int nics = rspn_graph_count(graph, RSPN_NIC);
    bool one_switch = nics <= (build->spec->fabric.leaf_down > 0 ? plan->leaf.down : plan->ports);
    bool rails = build->spec->fabric.kind == RSPN_RAIL_OPTIMIZED && !one_switch;
    rspn_range filling[RSPN_MOST_PER_NODE] = {
        {0}}; /* by rail: its current leaf, and the ports left there */
    plan->leaves = 0;
    for (int nic = 0; nic < nics; nic++) {
        int rail = rails ? graph->devices.items[graph->first[RSPN_NIC] + nic].index : 0;

        if (filling[rail].count == 0)
            filling[rail] = (rspn_range){plan->leaves++, one_switch ? nics : plan->leaf.down};
        plan->leaf_of[nic] = filling[rail].first;
        filling[rail].count--;
    }
}

static bool check_split(const rspn_builder *build, const design *plan, split ports,
                        const char *tier)
{
    if (ports.down >= 1 && ports.up >= 1)
        return true;
    return rspn_fail(build->err, "cannot-build", build->spec->fabric.place,
                     "that oversubscription gives a %s of %d ports %d down and %d up" RSPN_HELP
                     "the most that such a switch allows is %d:1",
                     tier, plan->ports, ports.down, ports.up, plan->ports - 1);
}

static bool fits(const design *plan)
{
    return plan->leaves <= plan->ports ||
           rspn_divide_up(plan->leaves, rspn_max(1, plan->spine.down)) <= plan->ports;
}

static bool choose_design(const rspn_builder *build, rspn_arena *scratch, design *plan)
{
    const rspn_fabric_spec *fabric = &build->spec->fabric;
    plan->leaf_of = RSPN_NEW(scratch, int, rspn_graph_count(build->graph, RSPN_NIC));
    plan->ports = fabric->switch_ports > 0
                      ? fabric->switch_ports
                      : rspn_max(USUAL_PORTS, fabric->leaf_down + fabric->leaf_up);
    if (fabric->leaf_down + fabric->leaf_up > plan->ports)
        return rspn_fail(build->err, "cannot-build", fabric->place,
                         "a leaf with %d ports down and %d up needs more than `switch_ports`, %d",
                         fabric->leaf_down, fabric->leaf_up, plan->ports);
    for (;; plan->ports *= 2) {
        plan->leaf = fabric->leaf_down > 0 ? (split){fabric->leaf_down, fabric->leaf_up}
                                           : split_ports(plan->ports, fabric->oversubscription[0]);
        plan->spine = split_ports(plan->ports, fabric->oversubscription[1]);
        if (!check_split(build, plan, plan->leaf, "leaf"))
            return false;
        fill_leaves(build, plan);
        if (fits(plan))
            return plan->leaves <= plan->ports || check_split(build, plan, plan->spine, "spine");
        if (fabric->switch_ports > 0 || plan->ports >= MOST_USUAL_PORTS)
            return rspn_fail(
                build->err, "cannot-build", fabric->place,
                "these NICs fill %s leaves, and three tiers of %d-port switches join at "
                "most %d pods of %d" RSPN_HELP "raise `switch_ports` or the oversubscription",
                rspn_label_count(plan->leaves).text, plan->ports, plan->ports, plan->spine.down);
    }
}

/* The fewest switches over which each of `below` switches spreads its uplinks evenly. */
static int fewest_above(int below, int uplinks, int ports)
{
    int count = 1;
    while (uplinks % count != 0 || (long long)below * (uplinks / count) > ports)
        count++;
    return count;
}

static int add_tier(const rspn_builder *build, const char *name, int count)
{
    int first = build->graph->devices.count;
    for (int i = 0; i < count; i++)
        rspn_add_switch(build, rspn_arena_printf(build->arena, "%s%d", name, i), false);
    return first;
}

static void spread_uplinks(const rspn_builder *build, int from, int uplinks, rspn_range above,
                           double bytes_per_s)
{
    for (int i = 0; i < uplinks; i++)
        rspn_add_cable(build, from, above.first + i / (uplinks / above.count), RSPN_NETWORK,
                       bytes_per_s, build->spec->fabric.network.link_latency_s);
}

static void cable_upper_tiers(const rspn_builder *build, const design *plan, int first_leaf)
{
    double rate = rspn_port_rate(build->spec);
    bool pods = plan->leaves > plan->ports;
    int pod_leaves = pods ? plan->spine.down : plan->leaves;
    int pod_count = rspn_divide_up(plan->leaves, pod_leaves);
    int pod_spines = pods ? plan->leaf.up : fewest_above(plan->leaves, plan->leaf.up, plan->ports);
    int first_spine = add_tier(build, "spine", pod_count * pod_spines);
    for (int leaf = 0; leaf < plan->leaves; leaf++)
        spread_uplinks(build, first_leaf + leaf, plan->leaf.up,
                       (rspn_range){first_spine + leaf / pod_leaves * pod_spines, pod_spines},
                       rate);
    if (!pods)
        return;
    int set_cores = fewest_above(pod_count, plan->spine.up, plan->ports);
    int first_core = add_tier(build, "core", pod_spines * set_cores);
    for (int spine = 0; spine < pod_count * pod_spines; spine++)
        spread_uplinks(build, first_spine + spine, plan->spine.up,
                       (rspn_range){first_core + spine % pod_spines * set_cores, set_cores}, rate);
}

static bool check_size(const rspn_builder *build, const design *plan)
{
    double cables = (double)plan->leaves * plan->leaf.up;
    if (plan->leaves > plan->ports)
        cables +=
            (double)rspn_divide_up(plan->leaves, plan->spine.down) * plan->leaf.up * plan->spine.up;
    if (cables > RSPN_MOST_CABLES)
        return rspn_fail(build->err, "over-limit", build->spec->fabric.place,
                         "the fabric has %s cables between switches, over the limit of %s",
                         rspn_label_count(cables).text, rspn_label_count(RSPN_MOST_CABLES).text);
    return true;
}

static void warn_of_unused_ratios(const rspn_builder *build, const design *plan)
{
    int tiers = 1 + (plan->leaves > 1) + (plan->leaves > plan->ports);
    for (int tier = tiers - 1; tier < RSPN_MOST_TIERS - 1; tier++)
        if (build->spec->fabric.oversubscription[tier] != 1)
            rspn_build_warn(build, "unused-oversubscription", build->spec->fabric.place,
                            rspn_arena_printf(build->arena,
                                              "the oversubscription at the %s has no effect: these "
                                              "nodes fit in %s of %d-port switches",
                                              tier == 0 ? "leaf" : "spine",
                                              tiers == 1 ? "one tier" : "two tiers", plan->ports),
                            "remove that ratio, or give fewer `switch_ports`");
}

bool rspn_build_tree(const rspn_builder *build)
{
    rspn_graph *graph = build->graph;
    rspn_arena *scratch = rspn_arena_child(build->arena);
    design plan = {0};
    if (!choose_design(build, scratch, &plan) || !check_size(build, &plan))
        return false;
    warn_of_unused_ratios(build, &plan);
    graph->switch_ports = plan.ports;
    int first_leaf = add_tier(build, "leaf", plan.leaves);
    for (int i = 0; i < rspn_graph_count(graph, RSPN_NIC); i++) {
        int nic = graph->first[RSPN_NIC] + i;
        rspn_add_cable(build, nic, first_leaf + plan.leaf_of[i], RSPN_NETWORK,
                       rspn_node_of(graph, nic)->group->nic_bytes_per_s,
                       build->spec->fabric.network.link_latency_s);
    }
    if (plan.leaves > 1)
        cable_upper_tiers(build, &plan, first_leaf);
    rspn_arena_free(scratch);
    return true;
}
