/* Times that a job's simulated step cannot be under, by arithmetic on one pass through each kind of
 * layer. They hold while some of the layout is still undecided, so a search prunes by them. */
#ifndef RSPN_SCENARIO_STEP_BOUND_H
#define RSPN_SCENARIO_STEP_BOUND_H

#include "sim/scenario/group_times.h"

typedef struct rspn_step_bounds rspn_step_bounds;

/* For layouts of one job, on nodes of which `kind` is the fastest. */
rspn_step_bounds *rspn_step_bounds_new(rspn_arena *arena, rspn_group_timer *timer,
                                       const rspn_job_spec *job, const rspn_node_group *kind);

/* What is decided, beside the degrees and the micro-batch. Each level includes those before it. */
typedef enum {
    RSPN_KNOWN_DEGREES,
    RSPN_KNOWN_SHARDING,
    RSPN_KNOWN_ROUTES,   /* nothing more is decided, but collectives are routed */
    RSPN_KNOWN_OVERLAPS, /* and the schedule */
    RSPN_KNOWN_CHUNKS,
} rspn_known;

/* The job has the best case of each undecided key (layout_keys.h). */
double rspn_step_bound_s(rspn_step_bounds *bounds, const rspn_placed_job *placed, rspn_known known);

/* Closer and dearer: the step of the pipeline that has the slowest GPU, alone. The ranks are laid.
 */
double rspn_pipeline_bound_s(rspn_step_bounds *bounds, const rspn_graph *graph,
                             const rspn_placed_job *placed);

#endif
