#include "model/cluster/graph.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/util/numeric.h"

double rspn_nic_rate(const rspn_graph *graph, int nic)
{
    rspn_span ports = rspn_ports_of(graph, nic);
    double bytes_per_s = 0;
    for (int i = 0; i < ports.count; i++)
        bytes_per_s += rspn_link_rate(graph, ports.items[i]);
    return bytes_per_s;
}

rspn_range rspn_site_nodes(const rspn_graph *graph, int site)
{
    int each = rspn_node_count(graph) / rspn_site_count(graph);
    int extra = rspn_node_count(graph) % rspn_site_count(graph);
    return (rspn_range){site * each + rspn_min(site, extra), each + (site < extra)};
}

bool rspn_has_racks(const rspn_graph *graph)
{
    for (int node = 0; node < rspn_node_count(graph); node++)
        if (graph->nodes[node].island_index > 0)
            return true;
    return false;
}

bool rspn_spans_sites(const rspn_graph *graph, const int *gpus, int count)
{
    for (int i = 1; rspn_site_count(graph) > 1 && i < count; i++)
        if (rspn_node_of(graph, gpus[i])->site != rspn_node_of(graph, gpus[0])->site)
            return true;
    return false;
}

rspn_range rspn_nics_near(const rspn_graph *graph, int gpu)
{
    const rspn_node *node = rspn_node_of(graph, gpu);
    int index = graph->devices.items[gpu].index;
    int gpus = node->group->gpus;
    int nics = node->group->nics;
    if (nics < gpus)
        return (rspn_range){node->first[RSPN_NIC] + index * nics / gpus, 1};
    int first = rspn_divide_up(index * nics, gpus);
    return (rspn_range){node->first[RSPN_NIC] + first,
                        rspn_divide_up((index + 1) * nics, gpus) - first};
}

int rspn_gpu_near(const rspn_graph *graph, int nic)
{
    const rspn_node *node = rspn_node_of(graph, nic);
    int scaled = graph->devices.items[nic].index * node->group->gpus;
    int nics = node->group->nics;
    return node->first[RSPN_GPU] +
           (nics < node->group->gpus ? rspn_divide_up(scaled, nics) : scaled / nics);
}

int rspn_rail_of(const rspn_graph *graph, int nic)
{
    const rspn_fabric_spec *fabric = &graph->spec->fabric;
    const rspn_node *node = rspn_node_of(graph, nic);
    int index = graph->devices.items[nic].index;
    if (fabric->kind != RSPN_RAIL_ONLY)
        return fabric->rails > 0 ? index % fabric->rails : index;
    int gpu = graph->devices.items[rspn_gpu_near(graph, nic)].index;
    return node->island_index * node->group->gpus + gpu % node->group->domain;
}

int rspn_nic_opposite(const rspn_graph *graph, int nic, int gpu)
{
    rspn_span island = rspn_island_nodes(graph, rspn_node_of(graph, gpu));
    int island_index = rspn_node_of(graph, nic)->island_index;
    int index = graph->devices.items[nic].index;
    if (island_index >= island.count ||
        index >= graph->nodes[island.items[island_index]].group->nics)
        return RSPN_NONE;
    return graph->nodes[island.items[island_index]].first[RSPN_NIC] + index;
}

int rspn_mesh_link(const rspn_graph *graph, int from, int to)
{
    int lower = rspn_min(from, to);
    int link = graph->gpus[lower].nvlink + 2 * (rspn_max(from, to) - lower - 1);
    return link + (from != lower);
}

rspn_ints rspn_gpus_of_nodes(rspn_arena *arena, const rspn_graph *graph, const rspn_ints *nodes)
{
    rspn_ints gpus = {RSPN_NEW(arena, int, nodes->count), 0, nodes->count};
    for (int i = 0; i < nodes->count; i++) {
        const rspn_node *node = &graph->nodes[nodes->items[i]];
        for (int k = 0; k < node->group->gpus; k++)
            RSPN_PUSH(arena, gpus, node->first[RSPN_GPU] + k);
    }
    return gpus;
}

rspn_ints rspn_nodes_of_gpus(rspn_arena *arena, const rspn_graph *graph, const int *gpus, int count)
{
    rspn_ints nodes = {0};
    for (int i = 0; i < count; i++)
        if (graph->devices.items[gpus[i]].index == 0)
            RSPN_PUSH(arena, nodes, graph->devices.items[gpus[i]].node);
    return nodes;
}

bool rspn_is_same_kind(const rspn_node_group *a, const rspn_node_group *b)
{
    return a->gpus == b->gpus && strcmp(a->gpu.name, b->gpu.name) == 0;
}

int rspn_forwarded_on(const rspn_graph *graph, int at, int nic)
{
    return rspn_map_find(&graph->forwarding, rspn_key_of(at, nic));
}

rspn_graph *rspn_graph_copy(rspn_arena *arena, const rspn_graph *graph)
{
    rspn_graph *copy = RSPN_COPY(arena, rspn_graph, graph, 1);
    copy->cables.items = RSPN_COPY(arena, rspn_cable, graph->cables.items, graph->cables.count);
    copy->cables.capacity = graph->cables.count;
    copy->edited = true;
    copy->gpus = RSPN_COPY(arena, rspn_gpu, graph->gpus, rspn_graph_count(graph, RSPN_GPU));
    return copy;
}

static const char *const prefixes[] = {"gpu", "pcie", "cpu", "nvswitch", "storage", "nic"};

const char *rspn_device_name(rspn_arena *arena, const rspn_graph *graph, int device)
{
    if (rspn_device_is(graph, device, RSPN_SWITCH))
        return graph->switch_names.list.items[device - graph->first[RSPN_SWITCH]];
    int kind = RSPN_GPU;
    while (kind < RSPN_NIC && device >= graph->first[kind + 1])
        kind++;
    const rspn_device *found = &graph->devices.items[device];
    if (found->node == RSPN_NONE)
        return found->index == RSPN_NONE ? "storage network"
                                         : rspn_arena_printf(arena, "storage%d", found->index);
    return rspn_arena_printf(arena, "%s:%s%d", graph->node_names.list.items[found->node],
                             prefixes[kind], found->index);
}

const char *rspn_nodes_name(rspn_arena *arena, const rspn_graph *graph, const int *nodes, int count)
{
    const char **names = RSPN_NEW(arena, const char *, count);
    for (int i = 0; i < count; i++)
        names[i] = graph->node_names.list.items[nodes[i]];
    return rspn_hostlist_compress(arena, names, count);
}

static bool find_name(const rspn_names *names, const char *what, const char *name, size_t length,
                      rspn_location location, int *index, rspn_error *err)
{
    *index = rspn_names_find(names, name, length);
    if (*index != RSPN_NONE)
        return true;
    char typed[81];
    snprintf(typed, sizeof typed, "%.*s", (int)length, name);
    if (names->list.count == 0)
        return rspn_fail(err, "unknown-name", location,
                         "there is no %s `%s`" RSPN_HELP "list it under `switches`", what, typed);
    return rspn_fail(err, "unknown-name", location,
                     "there is no %s `%s`" RSPN_HELP "the names run from %.80s to %.80s", what,
                     typed, names->list.items[0], names->list.items[names->list.count - 1]);
}

bool rspn_node_find(const rspn_graph *graph, const char *name, rspn_location location, int *node,
                    rspn_error *err)
{
    return find_name(&graph->node_names, "node", name, strlen(name), location, node, err);
}

static bool find_in_node(const rspn_graph *graph, rspn_device_kind kind, const char *name,
                         rspn_location location, int *device, rspn_error *err)
{
    const char *prefix = prefixes[kind];
    const char *colon = strrchr(name, ':');
    bool prefixed = colon != NULL && strncasecmp(colon + 1, prefix, strlen(prefix)) == 0;
    const char *digits = prefixed ? colon + 1 + strlen(prefix) : "";
    if (*digits == '\0' || digits[strspn(digits, "0123456789")] != '\0')
        return rspn_fail(err, "unknown-name", location,
                         "`%.80s` is not the name of a %s" RSPN_HELP "write it like %.80s:%s0",
                         name, kind == RSPN_GPU ? "GPU" : "NIC", graph->node_names.list.items[0],
                         prefix);
    int index = 0;
    if (!find_name(&graph->node_names, "node", name, (size_t)(colon - name), location, &index, err))
        return false;
    const rspn_node *node = &graph->nodes[index];
    int count = kind == RSPN_GPU ? node->group->gpus : node->group->nics;
    long wanted = strtol(digits, NULL, 10);
    if (wanted >= count)
        return rspn_fail(err, "unknown-name", location,
                         "there is no `%.80s`" RSPN_HELP "that node has %s0 to %s%d", name, prefix,
                         prefix, count - 1);
    *device = node->first[kind] + (int)wanted;
    return true;
}

bool rspn_device_find(const rspn_graph *graph, rspn_device_kind kind, const char *name,
                      rspn_location location, int *device, rspn_error *err)
{
    if (kind != RSPN_SWITCH)
        return find_in_node(graph, kind, name, location, device, err);
    int index = 0;
    if (!find_name(&graph->switch_names, "switch", name, strlen(name), location, &index, err))
        return false;
    *device = graph->first[RSPN_SWITCH] + index;
    return true;
}

bool rspn_cable_end_find(const rspn_graph *graph, const char *name, rspn_location location,
                         int *device, rspn_error *err)
{
    bool is_switch =
        strchr(name, ':') == NULL || rspn_name_index(&graph->switch_names, name) != RSPN_NONE;
    return rspn_device_find(graph, is_switch ? RSPN_SWITCH : RSPN_NIC, name, location, device, err);
}

const rspn_graph *rspn_with_adaptive_routing(rspn_arena *arena, const rspn_graph *graph)
{
    rspn_cluster_spec *spec = RSPN_COPY(arena, rspn_cluster_spec, graph->spec, 1);
    rspn_graph *copy = RSPN_COPY(arena, rspn_graph, graph, 1);
    spec->fabric.routing = RSPN_ADAPTIVE;
    copy->spec = spec;
    return copy;
}
