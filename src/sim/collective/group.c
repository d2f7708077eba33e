#include "sim/collective/group.h"

#include "base/util/numeric.h"
#include "sim/route/router.h"

static int by_island_then_gpu(const void *left, const void *right)
{
    const rspn_member *a = left;
    const rspn_member *b = right;
    return a->island != b->island ? rspn_order(a->island, b->island) : rspn_order(a->gpu, b->gpu);
}

/* GPUs that share a NIC are adjacent, so a shared port is always the last one made. */
static rspn_range add_ports(rspn_arena *arena, rspn_group *group, int member)
{
    rspn_range near = rspn_nics_near(group->graph, group->members[member].gpu);
    if (group->ports.count > 0 && group->ports.items[group->ports.count - 1].nic == near.first)
        return (rspn_range){group->ports.count - 1, 1};
    int first = group->ports.count;
    for (int nic = near.first; nic < near.first + near.count; nic++)
        if (rspn_nic_rate(group->graph, nic) > 0)
            RSPN_PUSH(arena, group->ports, (rspn_port){nic, member});
    return (rspn_range){first, group->ports.count - first};
}

static void add_island(rspn_arena *arena, rspn_group *group, rspn_range members)
{
    int first_port = group->ports.count;
    for (int member = members.first; member < members.first + members.count; member++)
        group->members[member].ports = add_ports(arena, group, member);
    if (group->ports.count == first_port)
        RSPN_PUSH(arena, group->ports, (rspn_port){RSPN_NONE, members.first});
    rspn_island island = {members, {first_port, group->ports.count - first_port}, 0};
    for (int i = 0; i < members.count; i++)
        if (group->members[members.first + i].ports.count == 0)
            group->members[members.first + i].ports =
                (rspn_range){first_port + i % island.ports.count, 1};
    group->rails =
        group->islands.count == 0 ? island.ports.count : rspn_min(group->rails, island.ports.count);
    RSPN_PUSH(arena, group->islands, island);
}

static bool is_in_order(const rspn_graph *graph, const int *gpus, int count)
{
    for (int rank = 1; rank < count; rank++)
        if (gpus[rank] < gpus[rank - 1] ||
            rspn_node_of(graph, gpus[rank])->island < rspn_node_of(graph, gpus[rank - 1])->island)
            return false;
    return true;
}

/* Islands come in the order of their first ranks. Most groups are in that order already. */
static void order_members(rspn_arena *arena, const rspn_group *group, const int *gpus)
{
    bool in_order = is_in_order(group->graph, gpus, group->size);
    rspn_map islands = {0};
    for (int rank = 0, last = RSPN_NONE, number = RSPN_NONE; rank < group->size; rank++) {
        int island = rspn_node_of(group->graph, gpus[rank])->island;
        if (island != last)
            number = in_order ? number + 1
                              : rspn_map_intern(arena, &islands, (uint64_t)island, islands.count);
        group->members[rank] = (rspn_member){.gpu = gpus[rank], .island = number, .rank = rank};
        last = island;
    }
    if (!in_order)
        rspn_sort(group->members, group->size, sizeof *group->members, by_island_then_gpu);
}

void rspn_group_make(rspn_arena *arena, const rspn_graph *graph, const int *gpus, int count,
                     rspn_group *group)
{
    if (count > group->size) {
        group->members = RSPN_NEW(arena, rspn_member, count);
        group->by_rank = RSPN_NEW(arena, int, count);
    }
    group->graph = graph;
    group->size = count;
    group->spans_sites = rspn_spans_sites(graph, gpus, count);
    group->sampled = false;
    group->islands.count = group->ports.count = 0;
    order_members(arena, group, gpus);
    const rspn_member *members = group->members;
    RSPN_RESERVE(arena, group->islands, members[count - 1].island + 1);
    RSPN_RESERVE(arena, group->ports, count);
    for (int member = 0, first = 0; member < count; member++) {
        group->by_rank[members[member].rank] = member;
        if (member + 1 == count || members[member + 1].island != members[member].island) {
            add_island(arena, group, (rspn_range){first, member + 1 - first});
            first = member + 1;
        }
    }
}

static uint64_t island_key(const rspn_group *group, const rspn_island *island,
                           const bool *sampled_nodes)
{
    int node = group->graph->devices.items[group->members[island->members.first].gpu].node;
    int place =
        group->members[island->members.first].gpu - group->graph->nodes[node].first[RSPN_GPU];
    return sampled_nodes[node] ? (uint64_t)node
                               : rspn_hash(rspn_leaves_key(group->graph, node),
                                           rspn_key_of(place, island->members.count));
}

void rspn_group_sample(rspn_group *group, const bool *sampled_nodes)
{
    enum { FEWEST_MERGED = 64 }; /* fewer are quick to route one by one */
    if (group->islands.count < FEWEST_MERGED)
        return;
    rspn_island *islands = group->islands.items;
    uint64_t next = island_key(group, &islands[group->islands.count - 1], sampled_nodes);
    for (int i = group->islands.count - 2; i >= 0; i--) {
        uint64_t key = island_key(group, &islands[i], sampled_nodes);
        islands[i].alike = key == next ? islands[i + 1].alike + 1 : 0;
        next = key;
    }
    group->sampled = true;
}

/* An island's ports are in the order of their NICs. */
static int find_port(const rspn_group *group, rspn_range ports, int nic)
{
    while (ports.count > 0) {
        int middle = ports.first + ports.count / 2;
        if (group->ports.items[middle].nic == nic)
            return middle;
        if (group->ports.items[middle].nic < nic)
            ports = (rspn_range){middle + 1, ports.first + ports.count - middle - 1};
        else
            ports.count /= 2;
    }
    return RSPN_NONE;
}

int rspn_sending_port(const rspn_group *group, int member, int receiving_port)
{
    const rspn_graph *graph = group->graph;
    const rspn_member *sender = &group->members[member];
    const rspn_node *node = rspn_node_of(graph, sender->gpu);
    int receiving_nic = group->ports.items[receiving_port].nic;
    int rail = receiving_nic != RSPN_NONE ? graph->devices.items[receiving_nic].index : 0;
    int nic = receiving_nic != RSPN_NONE && graph->spec->fabric.kind == RSPN_RAIL_ONLY
                  ? rspn_nic_opposite(graph, receiving_nic, sender->gpu)
                  : node->first[RSPN_NIC] + rail % node->group->nics;
    int port = find_port(group, group->islands.items[sender->island].ports, nic);
    if (port != RSPN_NONE &&
        (graph->spec->fabric.pxn || graph->spec->fabric.kind == RSPN_RAIL_ONLY) &&
        graph->gpus[group->members[group->ports.items[port].member].gpu].domain ==
            graph->gpus[sender->gpu].domain)
        return port;
    return sender->ports.first + rail % sender->ports.count;
}

int rspn_first_island_size(const rspn_graph *graph, const int *gpus, int count)
{
    int size = 1;
    while (size < count && rspn_same_island(graph, gpus[0], gpus[size]))
        size++;
    return size;
}
