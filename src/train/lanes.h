/* A job on its GPUs. A lane is one tensor-parallel group, whose GPUs move in lockstep. */
#ifndef RSPN_TRAIN_LANES_H
#define RSPN_TRAIN_LANES_H

#include "collective/plan.h"
#include "train/program.h"

/* Why a GPU waits, in the order in which the step's breakdown puts them back. */
typedef enum {
    RSPN_BY_TP,
    RSPN_BY_CP,
    RSPN_BY_EP,
    RSPN_BY_PP,
    RSPN_BY_DP,
    RSPN_BY_CHECKPOINT,
    RSPN_CAUSES,
} rspn_cause;
extern const char *const rspn_cause_names[];

/* Its collectives run one at a time, each once all of its posters have posted it. */
typedef struct {
    rspn_cause cause;
    rspn_ranks ranks;
    const rspn_messages *messages;
    int posters, waiters; /* lanes, by their counts */
} rspn_process_group;

typedef struct {
    const rspn_program *program;
    double slowdown;
    int count;              /* of identical lanes that this one stands for */
    int groups[RSPN_PORTS]; /* RSPN_NONE for a port that it does not use */
} rspn_lane;

typedef struct {
    RSPN_VEC(rspn_lane) lanes;
    RSPN_VEC(rspn_process_group) groups;
} rspn_lanes;

/* A job whose layout has been checked, and its GPUs in rank order. */
typedef struct {
    rspn_job_spec spec;
    const int *gpus;
} rspn_placed_job;

bool rspn_lanes_build(rspn_arena *arena, const rspn_graph *graph, const rspn_placed_job *job,
                      rspn_lanes *out, rspn_error *err);

#endif
