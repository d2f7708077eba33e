/* Gives jobs their nodes. A node belongs to one job. */
#ifndef RSPN_PLAN_ALLOT_H
#define RSPN_PLAN_ALLOT_H

#include "cluster/graph.h"
#include "workload/job.h"

/* Jobs that name their nodes get those. Then jobs of a known size take the first free nodes, in
 * order, and the others share the rest evenly. gpus gets each job's, node by node. */
bool rspn_allot(rspn_arena *arena, const rspn_graph *graph, const rspn_job_spec *const *jobs,
                int count, rspn_ints *gpus, rspn_error *err);

#endif
