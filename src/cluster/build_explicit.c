/* A fabric whose every cable is listed. */
#include <string.h>

#include "base/label.h"
#include "cluster/build.h"
#include "cluster/names.h"

static bool add_switches(const rspn_builder *build)
{
    const rspn_fabric_spec *fabric = &build->spec->fabric;
    for (int i = 0; i < fabric->switches.count; i++) {
        const char *name = fabric->switches.items[i];
        if (rspn_names_find(&build->graph->node_names, name, strlen(name)) != RSPN_NONE ||
            rspn_add_switch(build, name, false) == RSPN_NONE)
            return rspn_fail(build->err, "duplicate-name", fabric->place,
                             "the switch `%s` has the name of another switch or a node", name);
    }
    return true;
}

/* The first link that names a node makes the junction of its NICs. */
static void add_junction(const rspn_builder *build, const char *name)
{
    const rspn_graph *graph = build->graph;
    int index = rspn_names_find(&graph->node_names, name, strlen(name));
    int junction = index != RSPN_NONE ? rspn_add_switch(build, name, true) : RSPN_NONE;
    for (int i = 0; junction != RSPN_NONE && i < graph->nodes[index].group->nics; i++)
        rspn_add_cable(build, graph->nodes[index].first[RSPN_NIC] + i, junction, RSPN_NETWORK,
                       graph->nodes[index].group->nic_bytes_per_s, 0);
}

static bool add_link(const rspn_builder *build, const rspn_link_spec *link, double port_bytes_per_s)
{
    const rspn_graph *graph = build->graph;
    int ends[2] = {0, 0};
    double bytes_per_s = port_bytes_per_s;
    for (int side = 0; side < 2; side++) {
        add_junction(build, link->ends[side]);
        if (!rspn_cable_end_find(graph, link->ends[side], link->place, &ends[side], build->err))
            return false;
        if (rspn_device_is(graph, ends[side], RSPN_NIC))
            bytes_per_s = rspn_node_of(graph, ends[side])->group->nic_bytes_per_s / link->count;
    }
    if (ends[0] == ends[1])
        return rspn_fail(build->err, "bad-link", link->place, "this link joins `%s` to itself",
                         link->ends[0]);
    if (graph->cables.count + link->count > RSPN_MOST_CABLES)
        return rspn_fail(build->err, "over-limit", link->place,
                         "the cluster has more than the limit of %d cables", RSPN_MOST_CABLES);
    for (int i = 0; i < link->count; i++)
        rspn_add_cable(build, ends[0], ends[1], RSPN_NETWORK,
                       link->bytes_per_s > 0 ? link->bytes_per_s : bytes_per_s,
                       link->latency_s >= 0 ? link->latency_s
                                            : build->spec->fabric.network.link_latency_s);
    return true;
}

typedef struct {
    int cables;
    double bytes_per_s;
} usage;

static bool check_end(const rspn_builder *build, int device, usage used)
{
    const rspn_graph *graph = build->graph;
    rspn_place place = build->spec->fabric.place;
    if (rspn_device_is(graph, device, RSPN_NIC)) {
        double nic_bytes_per_s = rspn_node_of(graph, device)->group->nic_bytes_per_s;
        if (used.bytes_per_s > nic_bytes_per_s * (1 + 1e-9))
            return rspn_fail(build->err, "bad-link", place,
                             "the cables of `%s` add up to %s, and it is a %s NIC" RSPN_HELP
                             "correct their `speed`, or the nodes' `nic_speed`",
                             rspn_device_name(build->arena, graph, device),
                             rspn_label_bits_per_s(used.bytes_per_s).text,
                             rspn_label_bits_per_s(nic_bytes_per_s).text);
    } else if (graph->switch_ports > 0 && used.cables > graph->switch_ports) {
        return rspn_fail(build->err, "bad-link", place, "`%s` has %d cables and %d ports",
                         rspn_device_name(build->arena, graph, device), used.cables,
                         graph->switch_ports);
    }
    return true;
}

static bool check_ends(const rspn_builder *build)
{
    const rspn_graph *graph = build->graph;
    rspn_arena *scratch = rspn_arena_child(build->arena);
    usage *used = RSPN_NEW(scratch, usage, graph->devices.count);
    for (int link = 2 * graph->first_network_cable; link < 2 * graph->cables.count; link++) {
        used[rspn_link_from(graph, link)].cables++;
        used[rspn_link_from(graph, link)].bytes_per_s += rspn_link_rate(graph, link);
    }
    for (int device = graph->first[RSPN_NIC]; device < graph->devices.count; device++)
        if (!check_end(build, device, used[device]))
            return false;
    rspn_arena_free(scratch);
    return true;
}

bool rspn_build_explicit(const rspn_builder *build)
{
    const rspn_fabric_spec *fabric = &build->spec->fabric;
    double port_bytes_per_s = rspn_port_rate(build->spec);
    build->graph->switch_ports = fabric->switch_ports;
    if (!add_switches(build))
        return false;
    for (int i = 0; i < fabric->links.count; i++)
        if (!add_link(build, &fabric->links.items[i], port_bytes_per_s))
            return false;
    return check_ends(build);
}
