/* What a caller's cluster handle holds. */
#ifndef RSPN_CLUSTER_CLUSTER_H
#define RSPN_CLUSTER_CLUSTER_H

#include <railspine/cluster.h>

#include "cluster/graph.h"

struct rspn_cluster {
    rspn_arena *arena;
    rspn_cluster_spec spec;
    const rspn_graph *graph;
    rspn_value *findings;
};

#endif
