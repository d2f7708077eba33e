#include "base/label.h"
#include "cluster/assume.h"
#include "plan/advice.h"
#include "plan/allot.h"
#include "plan/default_layout.h"
#include "plan/describe.h"
#include "train/memory.h"

enum { MOST_JOBS = 4096, MOST_STEPS = 10000 };

typedef struct {
    const rspn_cluster *cluster;
    const rspn_job *const *jobs;
    int job_count;
    rspn_simulate_options options;
} simulation;

static void explain_choices(const rspn_answer *answer, const rspn_job_spec *given,
                            const rspn_job_spec *job, int gpus)
{
    rspn_arena *scratch = answer->scratch;
    if (given->dp == 0)
        rspn_assume(answer,
                    rspn_arena_printf(
                        scratch, "%s: the layout was chosen, as tp %d, pp %d, dp %d%s.", job->name,
                        job->tp, job->pp, job->dp,
                        job->recompute != given->recompute ? " with full recomputation" : ""));
    if (given->global_batch == 0)
        rspn_assume(answer,
                    rspn_arena_printf(scratch, "%s: the global batch was chosen, as %s sequences.",
                                      job->name, rspn_label_count(job->global_batch).text));
    const rspn_value *model = rspn_value_get(given->document, "model");
    if (!job->model.gated && rspn_field_given(model, "gated") == NULL)
        rspn_assume(answer, rspn_arena_printf(scratch,
                                              "%s: the feed-forward layers have two matrices; for "
                                              "three, as with SwiGLU, give `gated: true`.",
                                              job->name));
    if (gpus > rspn_job_gpus(job))
        rspn_assume(answer,
                    rspn_arena_printf(scratch, "%s: the last %s of its nodes' GPUs are idle.",
                                      job->name, rspn_label_count(gpus - rspn_job_gpus(job)).text));
}

static void warn_if_too_big(const rspn_answer *answer, const rspn_graph *graph,
                            const rspn_placed_job *job)
{
    rspn_memory_use use = rspn_fullest_stage(graph, job);
    if (rspn_memory_fits(use))
        return;
    const char *fix = job->spec.recompute != RSPN_RECOMPUTE_FULL
                          ? "raise tp or pp, or use `recompute: full`"
                      : job->spec.micro_batch > 1 ? "raise tp or pp, or lower the micro-batch"
                                                  : "raise tp or pp, on more GPUs if need be";
    rspn_warn(answer->arena, answer->findings, "does-not-fit",
              rspn_job_place(&job->spec, "parallel", NULL),
              rspn_arena_printf(answer->scratch,
                                "%s needs %s on a GPU that has %s; it is timed all the same",
                                job->spec.name, rspn_label_bytes(use.needed.total_bytes).text,
                                rspn_label_bytes(use.available_bytes).text),
              fix);
}

static bool place_jobs(const rspn_answer *answer, const simulation *request,
                       rspn_scenario *scenario, rspn_error *err)
{
    rspn_arena *scratch = answer->scratch;
    const rspn_job_spec **given = RSPN_NEW(scratch, const rspn_job_spec *, request->job_count);
    for (int i = 0; i < request->job_count; i++)
        given[i] = &request->jobs[i]->spec;
    rspn_ints *gpus = RSPN_NEW(scratch, rspn_ints, request->job_count);
    if (!rspn_allot(scratch, scenario->graph, given, request->job_count, gpus, err))
        return false;
    scenario->jobs = RSPN_NEW(scratch, rspn_placed_job, request->job_count);
    for (int i = 0; i < request->job_count; i++) {
        if (!rspn_complete_layout(scratch, scenario->graph, given[i], &gpus[i],
                                  request->options.seed, &scenario->jobs[i], err))
            return false;
        explain_choices(answer, given[i], &scenario->jobs[i].spec, gpus[i].count);
        warn_if_too_big(answer, scenario->graph, &scenario->jobs[i]);
    }
    return true;
}

/* A step's collectives are nearly all in the largest band of sizes. */
static void add_collective_error(const rspn_answer *answer, const rspn_scenario *scenario)
{
    const rspn_placed_job *job = &scenario->jobs[0];
    bool one_island =
        rspn_same_island(scenario->graph, job->gpus[0], job->gpus[rspn_job_gpus(&job->spec) - 1]);
    const rspn_accuracy *accuracy = rspn_accuracy_on(scenario->graph->spec, one_island);
    if (accuracy == NULL) {
        rspn_assume(answer, "No measurement backs collectives on this network.");
        return;
    }
    rspn_value *range = rspn_add(answer->arena, answer->root, "collective_error", RSPN_MAP);
    rspn_add_number(answer->arena, range, "median", accuracy->median[RSPN_BANDS - 1]);
    rspn_add_number(answer->arena, range, "p90", accuracy->p90[RSPN_BANDS - 1]);
    rspn_assume(answer,
                rspn_arena_printf(answer->scratch,
                                  "Large collectives on such a network, measured on up to %d "
                                  "nodes, were off by %.0f%% (median) and %.0f%% (9 runs in 10).",
                                  accuracy->most_nodes, 100 * accuracy->median[RSPN_BANDS - 1],
                                  100 * accuracy->p90[RSPN_BANDS - 1]));
}

static bool simulate(const rspn_answer *answer, const void *context, rspn_error *err)
{
    const simulation *request = context;
    const rspn_simulate_options *options = &request->options;
    if (request->job_count < 1 || request->job_count > MOST_JOBS)
        return rspn_fail(err, "out-of-range", RSPN_NOWHERE, "give from 1 to %d jobs", MOST_JOBS);
    if (options->steps < 1 || options->steps > MOST_STEPS)
        return rspn_fail(err, "out-of-range", RSPN_NOWHERE, "steps must be from 1 to %d",
                         MOST_STEPS);
    rspn_assume_flows(answer, request->cluster, options->seed);
    rspn_scenario scenario = {
        .graph = request->cluster->graph,
        .job_count = request->job_count,
        .options = {.seed = options->seed, .exact = options->exact, .steps = options->steps}};
    if (!place_jobs(answer, request, &scenario, err))
        return false;
    rspn_arena *run = rspn_arena_child(answer->scratch);
    rspn_step_outcome outcome;
    if (!rspn_step_simulate(run, scenario.graph, scenario.jobs, scenario.job_count,
                            scenario.options, &outcome, err))
        return false;
    rspn_describe_step(answer, &scenario, &outcome);
    double step_s = outcome.jobs[0].step_s;
    rspn_arena_free(run);
    rspn_add(answer->arena, answer->root, "advice", RSPN_LIST);
    rspn_add(answer->arena, answer->root, "no_gain", RSPN_LIST);
    if (!options->no_advice)
        rspn_advise(answer, &scenario, step_s);
    rspn_assume(answer, "Compute follows each operator's roofline, and overlapped communication "
                        "takes nothing from it.");
    rspn_assume(answer,
                "Compute times are not fitted to measured steps, so the step has no error range.");
    add_collective_error(answer, &scenario);
    rspn_add_flag(answer->arena, answer->root, "validated", false);
    return true;
}

rspn_status rspn_simulate(const rspn_cluster *cluster, const rspn_job *const *jobs, int job_count,
                          const rspn_simulate_options *options, rspn_result **out, rspn_error *err)
{
    simulation request = {cluster, jobs, job_count, RSPN_SIMULATE_OPTIONS_INIT};
    rspn_options_take(&request.options, sizeof request.options, options);
    return rspn_ask("railspine.simulate/1", simulate, &request, out, err);
}
