/* A list of transfers between GPUs, from a CSV file. */
#ifndef RSPN_WORKLOAD_FLOW_LIST_H
#define RSPN_WORKLOAD_FLOW_LIST_H

#include "cluster/graph.h"

typedef struct {
    int from, to; /* GPUs */
    double bytes, start_s;
    int line;
} rspn_flow;

typedef RSPN_VEC(rspn_flow) rspn_flow_list;

bool rspn_flow_list_read(rspn_arena *arena, const rspn_graph *graph, const rspn_source *source,
                         rspn_flow_list *flows, rspn_error *err);

#endif
