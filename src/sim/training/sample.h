/* On a uniform fabric whose links between switches never fill, the replicas of a job do not meet,
 * and all keep one pace. So a few nodes of each stage stand for the rest. */
#ifndef RSPN_TRAINING_SAMPLE_H
#define RSPN_TRAINING_SAMPLE_H

#include "sim/training/lanes.h"

/* Whether the cluster is a healthy tree of like nodes, each one NVLink domain. */
bool rspn_is_uniform(const rspn_graph *graph);

/* A slice is the same GPUs of every stage, and the fewest that fill whole nodes. */
typedef struct {
    rspn_range gpus;        /* of each stage */
    bool *nodes;            /* by node of the cluster: whether it has any of those */
    int slice_gpus, slices; /* in a stage */
    uint64_t *leaves;       /* by stage and slice; no two are the same if one is in the sample */
} rspn_stage_sample;

/* NULL if no sample could stand for the job. */
const rspn_stage_sample *rspn_stage_sample_of(rspn_arena *arena, const rspn_graph *graph,
                                              const rspn_placed_job *job);

/* Whether the links between switches can carry all that these sampled lanes could send at once. */
bool rspn_switches_keep_up(rspn_arena *arena, const rspn_graph *graph, const rspn_lanes *lanes);

/* Runs of a stage's GPUs, all of one size. */
typedef struct {
    int size;
    rspn_ints firsts, copies; /* each stands for so many */
} rspn_gpu_blocks;

/* Cuts the stages into blocks of whole slices that are a multiple of `span`, and lists one of each
 * set that is on the same leaves in both stages. */
rspn_gpu_blocks rspn_distinct_blocks(rspn_arena *arena, const rspn_stage_sample *sample,
                                     const int stages[2], int span);

#endif
