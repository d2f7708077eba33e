/* The one way to ask "how long?": prepare a cluster and jobs, vary them, and evaluate. */
#ifndef RSPN_SCENARIO_SCENARIO_H
#define RSPN_SCENARIO_SCENARIO_H

#include "base/io/override.h"
#include "sim/scenario/evaluate.h"

/* Gives the jobs their nodes (allot.h), and chooses what they leave open (default_layout.h). */
bool rspn_scenario_prepare(rspn_arena *arena, const rspn_graph *graph,
                           const rspn_job_spec *const *jobs, int count, rspn_step_options options,
                           rspn_scenario *out, rspn_error *err);

/* Prepares and evaluates. A layout that was simulated to choose it is not simulated again. */
bool rspn_scenario_run(rspn_arena *arena, const rspn_graph *graph, const rspn_job_spec *const *jobs,
                       int count, rspn_step_options options, rspn_scenario *scenario,
                       rspn_evaluation *out, rspn_error *err);

/* What differs from a scenario. Zeroed, nothing does. The first job must keep its count of GPUs. */
typedef struct {
    const rspn_graph *graph;  /* another cluster with the same nodes */
    const rspn_job_spec *job; /* another layout of the first job, which must be valid */
    rspn_settings settings;   /* for the cluster and the first job, as `--set` gives them */
} rspn_variation;

/* On NVLink racks, a changed job's ranks are reassigned. Only settings can make this fail. */
bool rspn_scenario_vary(rspn_arena *arena, const rspn_scenario *base, rspn_variation variation,
                        rspn_scenario *out, rspn_error *err);

/* Varies the scenario, and gives the first job's step. Nothing is left in the arena. */
bool rspn_variation_step_s(rspn_arena *arena, const rspn_scenario *base, rspn_variation variation,
                           double *step_s, rspn_error *err);

/* Settings for what was chosen because the job's file left it open. */
rspn_settings rspn_chosen_settings(rspn_arena *arena, const rspn_job_spec *spec);

#endif
