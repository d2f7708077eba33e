/* Runs jobs' lanes on the engine, and says where the time went. */
#ifndef RSPN_STEP_STEP_H
#define RSPN_STEP_STEP_H

#include "train/lanes.h"

typedef struct {
    uint64_t seed;
    bool exact;
    int steps;     /* that the slowest of the jobs that share links must finish */
    bool unpruned; /* put every transfer on the engine; the answer is the same */
} rspn_step_options;

/* Means over the steps run. compute_s, bubble_s and exposed_s add up to step_s. */
typedef struct {
    double step_s, shortest_s, longest_s;
    int steps;
    double compute_s;              /* of the busiest lane */
    double bubble_s;               /* the step with instant transfers, less that */
    double exposed_s[RSPN_CAUSES]; /* its growth as each cause's durations are put back */
    double sent_bytes[RSPN_CAUSES];
    rspn_cause worst_cause;
    int bottleneck; /* the resource that limits that cause; RSPN_NONE if nothing is exposed */
} rspn_step_time;

typedef struct {
    rspn_step_time *jobs;
    const rspn_ledger *ledger;
    double *bytes;       /* by resource: in one step of each job */
    double *utilization; /* by resource: the share of the time that it is busy */
} rspn_step_outcome;

bool rspn_step_simulate(rspn_arena *arena, const rspn_graph *graph, const rspn_placed_job *jobs,
                        int job_count, rspn_step_options options, rspn_step_outcome *out,
                        rspn_error *err);

#endif
