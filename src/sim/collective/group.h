/* The ranks of a collective as NCCL sees them: islands (a node, or an NVLink domain of several),
 * chained in rank order, each with the working NICs that are near its ranks. */
#ifndef RSPN_COLLECTIVE_GROUP_H
#define RSPN_COLLECTIVE_GROUP_H

#include "base/util/numeric.h"
#include "model/cluster/graph.h"

typedef struct {
    int gpu, island, rank;
    rspn_range ports; /* the rank's own; if none works, one of its island's */
} rspn_member;

typedef struct {
    int nic; /* RSPN_NONE stands in where no rank of an island has one nearby */
    int member;
} rspn_port;

typedef struct {
    rspn_range members, ports;
    int alike; /* how many of the next islands this one may stand for */
} rspn_island;

typedef struct {
    const rspn_graph *graph;
    int size;
    rspn_member *members; /* island by island */
    int *by_rank;         /* the member that each rank is */
    RSPN_VEC(rspn_port) ports;
    RSPN_VEC(rspn_island) islands;
    int rails; /* ports in the island that has fewest */
    bool spans_sites, sampled;
    const struct rspn_token_traffic *traffic; /* only for a dispatch */
} rspn_group;

/* gpus are in rank order, and distinct. `group` is zeroed, or an earlier one from the same arena,
 * whose room is used again. */
void rspn_group_make(rspn_arena *arena, const rspn_graph *graph, const int *gpus, int count,
                     rspn_group *group);

/* Lets an island that is not in the sample stand for the next ones on the same leaves. */
void rspn_group_sample(rspn_group *group, const bool *sampled_nodes);

/* A hop between two islands stands for so many: its own, and those between the next of each. */
static inline int rspn_alike_hops(const rspn_group *group, int from, int to)
{
    return 1 + rspn_min(group->islands.items[from].alike, group->islands.items[to].alike);
}

/* The port by which a member sends to another island's port: the one on the same rail in its own
 * node, or on a rail-only fabric in its own domain (PXN); or failing that its own. */
int rspn_sending_port(const rspn_group *group, int member, int receiving_port);

/* `rail` wraps round, so it may be a channel's number. */
static inline int rspn_rail_port(const rspn_group *group, int island, int rail)
{
    return group->islands.items[island].ports.first + rail % group->rails;
}

/* How many of these GPUs, from the first on, NVLink joins. */
int rspn_first_island_size(const rspn_graph *graph, const int *gpus, int count);

#endif
