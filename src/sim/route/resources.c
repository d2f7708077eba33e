#include "sim/route/resources.h"

#include "base/util/numeric.h"

/* A weight below this is what rounding left of one that was added and taken back. */
#define ROUNDING 1e-9

const char *const rspn_level_names[] = {"nvlink",     "pcie",    "nic", "leaf-spine",
                                        "spine-core", "storage", "wan"};

static int link_count(const rspn_resource_table *table)
{
    return 2 * table->graph->cables.count;
}

rspn_resource_table rspn_resource_table_make(rspn_arena *arena, const rspn_pools *pools, bool ideal)
{
    rspn_resource_table table = {
        .arena = arena, .graph = pools->graph, .pools = pools, .ideal = ideal, .copies = 1};
    table.by_origin = rspn_arena_sparse(
        arena, (size_t)link_count(&table) + (size_t)pools->pools.count, sizeof(int));
    return table;
}

static double efficiency(const rspn_graph *graph, const rspn_cable *cable)
{
    switch (cable->kind) {
    case RSPN_NVLINK:
        return rspn_node_of(graph, cable->ends[0])->group->gpu.nvlink_efficiency;
    case RSPN_PCIE:
        return graph->spec->host.pcie_efficiency;
    case RSPN_NETWORK:
    case RSPN_STORAGE_NETWORK:
        return rspn_network_goodput(&graph->spec->fabric.network);
    default:
        return 1;
    }
}

static double capacity(const rspn_resource_table *table, int origin)
{
    rspn_cable pooled = {.kind = RSPN_NETWORK};
    const rspn_cable *cable = &pooled;
    if (origin < link_count(table))
        cable = rspn_link_cable(table->graph, origin);
    else
        pooled.bytes_per_s = table->pools->pools.items[origin - link_count(table)].bytes_per_s;
    return cable->bytes_per_s * (table->ideal ? 1 : efficiency(table->graph, cable));
}

static rspn_level level_between(const rspn_graph *graph, int a, int b)
{
    if (rspn_device_is(graph, a, RSPN_NIC) || rspn_device_is(graph, b, RSPN_NIC))
        return RSPN_ON_NIC;
    if (rspn_is_wan(graph, a) || rspn_is_wan(graph, b))
        return RSPN_ON_WAN;
    int lower = rspn_min(rspn_switch_at(graph, a)->tier, rspn_switch_at(graph, b)->tier);
    return lower <= 0 ? RSPN_ON_LEAF_UPLINK : RSPN_ON_SPINE_UPLINK;
}

static rspn_level level_of(const rspn_resource_table *table, int origin)
{
    if (origin >= link_count(table)) {
        const rspn_pool *pool = &table->pools->pools.items[origin - link_count(table)];
        return level_between(table->graph, rspn_cell_members(table->pools, pool->from).items[0],
                             rspn_cell_members(table->pools, pool->to).items[0]);
    }
    const rspn_cable *cable = rspn_link_cable(table->graph, origin);
    if (cable->kind == RSPN_NETWORK)
        return level_between(table->graph, cable->ends[0], cable->ends[1]);
    if (cable->kind == RSPN_STORAGE_NETWORK)
        return RSPN_ON_STORAGE;
    return cable->kind == RSPN_NVLINK ? RSPN_ON_NVLINK : RSPN_ON_PCIE;
}

static int add_resource(rspn_resource_table *table, int origin)
{
    RSPN_PUSH(table->arena, table->capacities, capacity(table, origin));
    RSPN_PUSH(table->arena, table->levels, (uint8_t)level_of(table, origin));
    RSPN_PUSH(table->arena, table->origins, origin);
    RSPN_PUSH(table->arena, table->entries, RSPN_NONE);
    return table->by_origin[origin] = table->origins.count;
}

static inline void add_to(rspn_resource_table *table, int resource, double weight)
{
    int *entry = &table->entries.items[resource];
    if (*entry == RSPN_NONE) {
        *entry = table->shape.count;
        RSPN_PUSH(table->arena, table->shape, (rspn_use){resource, 0});
    }
    table->shape.items[*entry].weight += weight;
}

static inline void add(rspn_resource_table *table, int origin, double weight)
{
    int number = table->by_origin[origin];
    int resource = (number > 0 ? number : add_resource(table, origin)) - 1;
    add_to(table, resource, weight);
    if (table->paths != NULL && table->paths->within)
        RSPN_PUSH(table->arena, table->paths->uses, (rspn_use){resource, weight});
}

void rspn_use_link(rspn_resource_table *table, int link, double weight)
{
    const rspn_graph *graph = table->graph;
    if (table->sampled_nodes == NULL ||
        table->sampled_nodes[graph->devices.items[rspn_link_cable(graph, link)->ends[0]].node])
        add(table, link, weight);
}

void rspn_use_pool(rspn_resource_table *table, int pool, double weight)
{
    add(table, link_count(table) + pool, weight * table->copies);
}

void rspn_use_shape(rspn_resource_table *table, rspn_shape shape, double weight)
{
    for (int i = 0; i < shape.count; i++)
        add_to(table, shape.uses[i].resource, weight * shape.uses[i].weight);
}

static void join_set(rspn_resource_table *table, int path, double connection)
{
    rspn_path_table *paths = table->paths;
    RSPN_PUSH(table->arena, paths->members, path);
    paths->next.members.count++;
    paths->next.widest = rspn_larger(paths->next.widest, connection);
}

void rspn_path_begin(rspn_resource_table *table, double weight, double connection)
{
    rspn_path_table *paths = table->paths;
    if (paths == NULL || weight <= 0)
        return;
    join_set(table, paths->paths.count, connection);
    RSPN_PUSH(table->arena, paths->paths, (rspn_path){{paths->uses.count, 0}, weight, 0});
    paths->within = true;
}

void rspn_path_end(rspn_resource_table *table, double latency_s)
{
    rspn_path_table *paths = table->paths;
    if (paths == NULL || !paths->within)
        return;
    rspn_path *path = &paths->paths.items[paths->paths.count - 1];
    path->uses.count = paths->uses.count - path->uses.first;
    path->latency_s = latency_s;
    paths->within = false;
}

void rspn_use_path(rspn_resource_table *table, int path, double connection)
{
    join_set(table, path, connection);
    rspn_use_shape(table, rspn_uses_of(table->paths, path), 1);
}

/* Returns the set's number. */
static int take_path_set(rspn_resource_table *table, rspn_arena *arena, rspn_shape shape)
{
    rspn_path_table *paths = table->paths;
    if (paths == NULL || paths->next.members.count == 0)
        return 0;
    rspn_use *host = RSPN_NEW(arena, rspn_use, shape.count);
    paths->next.host.uses = host;
    for (int i = 0; i < shape.count; i++)
        if (rspn_resource_level(table, shape.uses[i].resource) < RSPN_ON_NIC)
            host[paths->next.host.count++] = shape.uses[i];
    RSPN_PUSH(table->arena, paths->sets, paths->next);
    paths->next = (rspn_path_set){.members.first = paths->members.count};
    return paths->sets.count;
}

rspn_shape rspn_take_shape(rspn_resource_table *table, rspn_arena *arena)
{
    rspn_use *uses = RSPN_NEW(arena, rspn_use, table->shape.count);
    int count = 0;
    for (int i = 0; i < table->shape.count; i++) {
        uses[count] = table->shape.items[i];
        table->entries.items[uses[count].resource] = RSPN_NONE;
        count += uses[count].weight > ROUNDING;
    }
    table->shape.count = 0;
    return (rspn_shape){uses, count, take_path_set(table, arena, (rspn_shape){uses, count, 0})};
}

bool rspn_resource_has(const rspn_resource_table *table, int resource, int link)
{
    int origin = table->origins.items[resource];
    int from = rspn_link_from(table->graph, link);
    int to = rspn_link_to(table->graph, link);
    if (origin < link_count(table) || rspn_min(from, to) < table->graph->first[RSPN_SWITCH])
        return origin == link;
    const rspn_pool *pool = &table->pools->pools.items[origin - link_count(table)];
    return pool->from == rspn_cell_of(table->pools, from) &&
           pool->to == rspn_cell_of(table->pools, to);
}

bool rspn_leaves_switch(const rspn_resource_table *table, int resource)
{
    rspn_level level = rspn_resource_level(table, resource);
    if (level == RSPN_ON_NIC)
        return rspn_link_from(table->graph, table->origins.items[resource]) >=
               table->graph->first[RSPN_SWITCH];
    return level > RSPN_ON_NIC && level != RSPN_ON_WAN &&
           (level != RSPN_ON_STORAGE || table->graph->spec->storage.shared_fabric);
}

static const char *cell_name(rspn_arena *arena, const rspn_resource_table *table, int cell)
{
    rspn_span members = rspn_cell_members(table->pools, cell);
    const char **names = RSPN_NEW(arena, const char *, members.count);
    for (int i = 0; i < members.count; i++)
        names[i] = rspn_device_name(arena, table->graph, members.items[i]);
    return rspn_hostlist_compress(arena, names, members.count);
}

/* Which of the cables between its two ends this is, from 1; 0 if it is the only one. */
static int place_in_bundle(const rspn_graph *graph, int link)
{
    if (rspn_link_cable(graph, link)->kind != RSPN_NETWORK)
        return 0;
    rspn_span ports = rspn_ports_of(graph, rspn_link_from(graph, link));
    int cables = 0;
    int place = 0;
    for (int i = 0; i < ports.count; i++) {
        cables += rspn_link_to(graph, ports.items[i]) == rspn_link_to(graph, link);
        place = ports.items[i] == link ? cables : place;
    }
    return cables > 1 ? place : 0;
}

const char *rspn_link_name(rspn_arena *arena, const rspn_graph *graph, int link)
{
    if (rspn_link_cable(graph, link)->kind == RSPN_HOST_MEMORY)
        return rspn_arena_printf(
            arena, link % 2 == 0 ? "%s's memory -> network" : "network -> %s's memory",
            graph->node_names.list.items[graph->devices.items[rspn_link_from(graph, link)].node]);
    const char *ends = rspn_arena_printf(
        arena, "%s -> %s", rspn_device_name(arena, graph, rspn_link_from(graph, link)),
        rspn_device_name(arena, graph, rspn_link_to(graph, link)));
    int place = place_in_bundle(graph, link);
    return place > 0 ? rspn_arena_printf(arena, "%s (cable %d)", ends, place) : ends;
}

const char *rspn_resource_name(rspn_arena *arena, const rspn_resource_table *table, int resource)
{
    int origin = table->origins.items[resource];
    if (origin < link_count(table))
        return rspn_link_name(arena, table->graph, origin);
    const rspn_pool *pool = &table->pools->pools.items[origin - link_count(table)];
    return rspn_arena_printf(arena, "%s -> %s", cell_name(arena, table, pool->from),
                             cell_name(arena, table, pool->to));
}
