/* `simulate`, for verbs that build on its answer. */
#ifndef RSPN_SIMULATE_SIMULATE_H
#define RSPN_SIMULATE_SIMULATE_H

#include <railspine/job.h>

#include "analysis/simulate/validation.h"

typedef struct {
    rspn_scenario scenario;
    const rspn_job_figures *jobs;
    rspn_validation validation;
} rspn_simulation;

/* The options that `simulate` runs with by default. */
static inline rspn_step_options rspn_usual_options(uint64_t seed)
{
    enum { USUAL_STEPS = 16 };
    return (rspn_step_options){.seed = seed, .steps = USUAL_STEPS, .until_steady = true};
}

/* Adds to the answer all that `simulate` says. */
bool rspn_simulate_jobs(const rspn_answer *answer, const rspn_cluster *cluster,
                        const rspn_job *const *jobs, int count, rspn_step_options options,
                        bool advise, rspn_simulation *out, rspn_error *err);

/* Places a job once, to be timed on several fabrics over the same nodes. Adds to the answer the
 * job's name, `validated`, what its timing assumes, and a warning if it does not fit in memory. */
bool rspn_fix_job(const rspn_answer *answer, const rspn_graph *graph, const rspn_job *job,
                  uint64_t seed, rspn_scenario *fixed, rspn_error *err);

/* The job's step on another fabric; infinite if some of its GPUs have no path between them. */
bool rspn_fixed_job_step_s(rspn_arena *arena, const rspn_scenario *fixed, const rspn_graph *graph,
                           double *step_s, rspn_error *err);

#endif
