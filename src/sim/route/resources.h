/* The links and pools that a run has used, numbered as the engine's resources, and the shape that
 * is being built from them. */
#ifndef RSPN_ROUTE_RESOURCES_H
#define RSPN_ROUTE_RESOURCES_H

#include "sim/flow/shape.h"
#include "sim/route/paths.h"
#include "sim/route/pools.h"

typedef struct {
    rspn_arena *arena;
    const rspn_graph *graph;
    const rspn_pools *pools;
    bool ideal;               /* capacities are line rates, with no protocol overhead */
    rspn_doubles capacities;  /* by resource, in payload bytes per second */
    rspn_ints origins;        /* by resource: a link, or a pool counted on from the last link */
    int *by_origin;           /* by origin: its resource plus one, or 0 while it has none */
    RSPN_VEC(uint8_t) levels; /* by resource */
    RSPN_VEC(rspn_use) shape;
    rspn_ints entries;      /* by resource: where it is in the shape, or RSPN_NONE */
    rspn_path_table *paths; /* NULL unless they are kept */
    /* While a sample is routed, only these nodes' links count, and a use of a pool counts so many
     * times. */
    const bool *sampled_nodes;
    double copies;
} rspn_resource_table;

rspn_resource_table rspn_resource_table_make(rspn_arena *arena, const rspn_pools *pools,
                                             bool ideal);

/* Each adds weight to the shape. A weight may be negative, to take back part of an earlier one. */
void rspn_use_link(rspn_resource_table *table, int link, double weight);
void rspn_use_pool(rspn_resource_table *table, int pool, double weight);
void rspn_use_shape(rspn_resource_table *table, rspn_shape shape, double weight);

/* If paths are kept, the uses between these two calls are one path. `connection` is the weight of
 * all the queue pairs that it shares a buffer with. */
void rspn_path_begin(rspn_resource_table *table, double weight, double connection);
void rspn_path_end(rspn_resource_table *table, double latency_s);

/* Adds a kept path to the shape again. */
void rspn_use_path(rspn_resource_table *table, int path, double connection);

/* Returns the shape so far, and starts an empty one. */
rspn_shape rspn_take_shape(rspn_resource_table *table, rspn_arena *arena);

/* Whether the resource is this link, or a pool that has it. */
bool rspn_resource_has(const rspn_resource_table *table, int resource, int link);

/* Whether packets queue for the resource in a switch of a site's fabric. */
bool rspn_leaves_switch(const rspn_resource_table *table, int resource);

const char *rspn_link_name(rspn_arena *arena, const rspn_graph *graph, int link);

/* "node0:nic3 -> leaf3", or for a pool "leaf3 -> spine[0-3]". */
const char *rspn_resource_name(rspn_arena *arena, const rspn_resource_table *table, int resource);

typedef enum {
    RSPN_ON_NVLINK,
    RSPN_ON_PCIE,
    RSPN_ON_NIC,
    RSPN_ON_LEAF_UPLINK,
    RSPN_ON_SPINE_UPLINK,
    RSPN_ON_STORAGE,
    RSPN_ON_WAN,
    RSPN_LEVELS,
} rspn_level;
extern const char *const rspn_level_names[];

static inline rspn_level rspn_resource_level(const rspn_resource_table *table, int resource)
{
    return (rspn_level)table->levels.items[resource];
}

#endif
