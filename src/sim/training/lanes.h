/* A job on its GPUs. A lane is a tensor-parallel group, or several that keep one pace. */
#ifndef RSPN_TRAINING_LANES_H
#define RSPN_TRAINING_LANES_H

#include "sim/exec/lanes.h"
#include "sim/training/axes.h"

_Static_assert((int)RSPN_CAUSES <= (int)RSPN_MOST_CAUSES, "each cause needs a clock");

rspn_process_group rspn_group_for(const char *name, rspn_cause cause, rspn_ranks ranks);

/* The group that starts at this GPU of the stage. Communicators that share a lane move together,
 * and so are one group. */
rspn_ranks rspn_ranks_along(rspn_arena *arena, const rspn_job_spec *job, const int *gpus, int stage,
                            rspn_port_axis along, int first);

/* A job whose layout has been checked, and its GPUs in rank order. */
typedef struct {
    rspn_job_spec spec;
    const int *gpus;
    int allotted_gpus;                 /* on the nodes that it was given, idle ones included */
    const struct rspn_node_pool *pool; /* that another layout may be laid on; may be NULL */
    const rspn_lanes *lanes; /* in place of the rest, for a job with no model, such as a trace */
} rspn_placed_job;

/* What the lanes of each stage run, and whom they meet within the stage on the first ports. */
typedef struct {
    const rspn_program *(*program)(rspn_arena *arena, const rspn_job_spec *job, int stage,
                                   const rspn_gpu_type *gpu);
    rspn_port_axis (*axis_of_port)(const rspn_job_spec *job, int port);
    int ports;
} rspn_stage_work;

/* Lanes for work in which no stage meets another. */
bool rspn_stage_lanes_build(rspn_arena *arena, const rspn_graph *graph, const rspn_placed_job *job,
                            rspn_stage_work stages, rspn_lanes *out, rspn_error *err);

/* The GPUs that may move as one lane. The wider ones are short cuts, which only large jobs take. */
typedef enum {
    RSPN_TENSOR_LANES,
    /* Those that share experts wait for each other in every layer. So they send to the next stage
     * at one time, and go on when the slowest send ends. */
    RSPN_EXPERT_LANES,
    /* Only a sample of the nodes gets loads (sample.h), so the job must be alone on the cluster. */
    RSPN_STAGE_LANES,
} rspn_lane_width;

/* Lanes for the job's step. */
bool rspn_lanes_build(rspn_arena *arena, const rspn_graph *graph, const rspn_placed_job *job,
                      rspn_lane_width widest, rspn_lanes *out, rspn_error *err);

#endif
