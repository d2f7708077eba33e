/* `simulate`: places jobs, predicts their steps, and says what would help. */
#include "analysis/simulate/simulate.h"

#include <math.h>
#include <string.h>

#include "analysis/simulate/advice.h"
#include "analysis/simulate/describe.h"
#include "analysis/simulate/layouts.h"
#include "analysis/simulate/sites.h"
#include "analysis/simulate/straddling.h"
#include "base/util/label.h"
#include "base/util/numeric.h"
#include "model/cluster/assume.h"
#include "model/job/launch.h"
#include "sim/congestion/describe.h"

enum { MOST_JOBS = 4096, MOST_STEPS = 10000, MOST_SEEDS = 1000 };

typedef struct {
    const rspn_cluster *cluster;
    const rspn_job *const *jobs;
    int job_count;
    rspn_simulate_options options;
} simulate_request;

static void explain_choices(const rspn_answer *answer, const rspn_job_spec *given,
                            const rspn_job_spec *job, int gpus)
{
    rspn_arena *scratch = answer->scratch;
    if (given->dp == 0)
        rspn_assume(answer, "%s: the layout was chosen, as %s.", job->name,
                    rspn_layout_text(scratch, job));
    if (given->global_batch == 0 && given->accumulation == 0 && !rspn_gives_load(&job->serving))
        rspn_assume(answer, "%s: the global batch was chosen, as %s sequence%s.", job->name,
                    rspn_label_count(job->global_batch).text, job->global_batch == 1 ? "" : "s");
    const rspn_value *model = rspn_value_get(given->document, "model");
    if (!job->model.gated && rspn_field_given(model, "ffn") != NULL &&
        rspn_field_given(model, "gated") == NULL && rspn_field_given(model, "name") == NULL)
        rspn_assume(answer,
                    "%s: the feed-forward layers have two matrices; for "
                    "three, as with SwiGLU, give `gated: true`.",
                    job->name);
    if (given->dp > 0 && given->nodes.count == 0)
        gpus = rspn_min(gpus, rspn_divide_up(rspn_job_gpus(job), job->node_gpus) * job->node_gpus);
    if (gpus > rspn_job_gpus(job))
        rspn_assume(answer, "%s: %s of its nodes' GPUs %s idle.", job->name,
                    rspn_label_count(gpus - rspn_job_gpus(job)).text,
                    gpus - rspn_job_gpus(job) == 1 ? "is" : "are");
}

static void explain_model(const rspn_answer *answer, const rspn_graph *graph,
                          const rspn_job_spec *job)
{
    rspn_explain_stack(answer, job);
    if (job->ep > 1 && job->imbalance == 1)
        rspn_assume(
            answer,
            "Every expert gets the same number of tokens; `parallel.imbalance` says otherwise.");
    if (job->mode == RSPN_INFERENCE)
        rspn_explain_serving(answer, job);
    if (job->checkpoint.wanted && graph->spec->storage.servers == 0)
        rspn_assume(answer, "The cluster has `storage: %s`, on a network of its own.",
                    rspn_usual_storage(answer->scratch, graph));
    if (job->checkpoint.gpu_mtbf_s > 0)
        rspn_assume(answer,
                    "Failures come at random, and each takes %s before the checkpoint is read.",
                    rspn_label_seconds(job->checkpoint.restart_s).text);
}

/* Notes what is timed as if the job had the cluster to itself. */
static void explain_sharing(const rspn_answer *answer, const rspn_scenario *scenario)
{
    int writers = 0;
    for (int i = 0; i < scenario->job_count; i++)
        writers += scenario->jobs[i].spec.checkpoint.wanted;
    if (writers > 1)
        rspn_assume(answer,
                    "No two jobs checkpoint at once: each has the storage servers to itself.");
}

static void explain_options(const rspn_answer *answer, const rspn_scenario *scenario, bool evened)
{
    if (scenario->options.even_faults || evened)
        rspn_assume(
            answer, "%s",
            evened
                ? "A pod's spines share their lost cables evenly, as do the cores. That flatters a "
                  "step that its worst leaves limit."
                : "No faults were evened out. That takes adaptive routing on a tree with faults, "
                  "in which each leaf and tier keeps three quarters of its cables.");
    if (scenario->options.draws > 1 && scenario->graph->spec->fabric.routing != RSPN_ECMP)
        rspn_assume(answer, "Only ECMP hashes, so here every seed gives the same step.");
}

/* Only the first job has been set beside the published steps of its kind. */
static bool describe_runs(const rspn_answer *answer, const rspn_simulation *simulated,
                          rspn_value *map, rspn_error *err)
{
    const rspn_scenario *scenario = &simulated->scenario;
    for (int i = 0; i < scenario->job_count; i++, map = map->next) {
        const rspn_job_spec *job = &scenario->jobs[i].spec;
        double step_error = rspn_step_error_p90(scenario->graph->spec->catalog, job,
                                                i == 0 ? &simulated->validation : NULL);
        if (job->run.tokens > 0 &&
            !rspn_describe_run(answer, map, scenario, i, &simulated->jobs[i], step_error, err))
            return false;
    }
    return true;
}

bool rspn_simulate_jobs(const rspn_answer *answer, const rspn_cluster *cluster,
                        const rspn_job *const *jobs, int count, rspn_step_options options,
                        bool advise, rspn_simulation *out, rspn_error *err)
{
    rspn_arena *arena = answer->arena;
    rspn_scenario *scenario = &out->scenario;
    const rspn_job_spec **given = RSPN_NEW(answer->scratch, const rspn_job_spec *, count);
    for (int i = 0; i < count; i++)
        given[i] = &jobs[i]->spec;
    rspn_evaluation evaluation;
    if (!rspn_scenario_run(answer->scratch, cluster->graph, given, count, options, scenario,
                           &evaluation, err))
        return false;
    scenario->options.timeline = false;
    out->jobs = evaluation.jobs;

    rspn_assume_flows(answer, cluster, options.draws > 1 ? RSPN_NO_SEED : options.seed);
    rspn_value *list = rspn_add(arena, answer->root, "jobs", RSPN_LIST);
    for (int i = 0; i < count; i++) {
        const rspn_placed_job *job = &scenario->jobs[i];
        rspn_answer_findings(answer, jobs[i]->origin.findings);
        explain_choices(answer, given[i], &job->spec, job->allotted_gpus);
        explain_model(answer, cluster->graph, &job->spec);
        rspn_value *map = rspn_add(arena, list, NULL, RSPN_MAP);
        rspn_describe_job(answer, map, cluster->graph, job, &out->jobs[i]);
        rspn_describe_sites(answer, map, cluster->graph, job, &out->jobs[i]);
    }
    explain_sharing(answer, scenario);
    explain_options(answer, scenario, evaluation.traffic.evened);
    rspn_describe_traffic(answer, scenario, &evaluation.traffic);
    rspn_arena_free(evaluation.traffic_arena);

    for (int i = 0; i < count; i++)
        rspn_warn_of_straddling(answer, scenario, i);
    if (!rspn_add_step_range(answer, scenario, list->first, err))
        return false;
    rspn_add(arena, answer->root, "advice", RSPN_LIST);
    rspn_add(arena, answer->root, "no_gain", RSPN_LIST);
    if (advise)
        rspn_advise(answer, scenario, &out->jobs->step);
    if (advise)
        rspn_advise_on_sites(answer, scenario, &out->jobs->step);
    out->validation =
        rspn_describe_validation(answer, scenario, rspn_network_share(&out->jobs->step));
    return describe_runs(answer, out, list->first, err);
}

static bool simulate(const rspn_answer *answer, const void *context, rspn_error *err)
{
    const simulate_request *request = context;
    const rspn_simulate_options *options = &request->options;
    if (request->job_count < 1 || request->job_count > MOST_JOBS)
        return rspn_fail(err, "out-of-range", RSPN_NOWHERE, "give from 1 to %d jobs", MOST_JOBS);
    if (options->steps < 0 || options->steps > MOST_STEPS)
        return rspn_fail(err, "out-of-range", RSPN_NOWHERE, "steps must be from 1 to %d",
                         MOST_STEPS);
    if (options->seeds < 0 || options->seeds > MOST_SEEDS)
        return rspn_fail(err, "out-of-range", RSPN_NOWHERE, "seeds must be from 1 to %d",
                         MOST_SEEDS);
    rspn_step_options running = {.seed = options->seed,
                                 .draws = options->seeds > 1 ? options->seeds : 0,
                                 .exact = options->exact,
                                 .steps = options->steps > 0 ? options->steps
                                                             : rspn_usual_options(0).steps,
                                 .until_steady = options->steps == 0,
                                 .timeline = options->timeline,
                                 .even_faults = options->even_faults,
                                 .unfolded = options->no_fold};
    rspn_simulation figures;
    return rspn_engine_choose(request->cluster->graph, options->engine, &running.engine, err) &&
           rspn_simulate_jobs(answer, request->cluster, request->jobs, request->job_count, running,
                              !options->no_advice, &figures, err);
}

rspn_status rspn_simulate(const rspn_cluster *cluster, const rspn_job *const *jobs, int job_count,
                          const rspn_simulate_options *options, rspn_result **out, rspn_error *err)
{
    simulate_request request = {cluster, jobs, job_count, RSPN_SIMULATE_OPTIONS_INIT};
    if (!rspn_options_take(&request.options, sizeof request.options, options, err))
        return RSPN_E_INPUT;
    return rspn_ask("railspine.simulate/1", simulate, &request, out, err);
}

bool rspn_fix_job(const rspn_answer *answer, const rspn_graph *graph, const rspn_job *job,
                  uint64_t seed, rspn_scenario *fixed, rspn_error *err)
{
    const rspn_job_spec *given = &job->spec;
    if (!rspn_scenario_prepare(answer->scratch, graph, &given, 1,
                               (rspn_step_options){.seed = seed, .steps = 1}, fixed, err))
        return false;
    const rspn_placed_job *placed = fixed->jobs;
    rspn_answer_findings(answer, job->origin.findings);
    rspn_check_memory(answer, graph, placed);
    rspn_add_text(answer->arena, answer->root, "job", placed->spec.name);
    rspn_add_flag(answer->arena, answer->root, "validated", false);
    rspn_assume(answer,
                "%s keeps its %s GPUs and its layout (tp %d, pp %d, dp %d) "
                "throughout.",
                placed->spec.name, rspn_label_count(rspn_job_gpus(&placed->spec)).text,
                placed->spec.tp, placed->spec.pp, placed->spec.dp);
    return true;
}

bool rspn_fixed_job_step_s(rspn_arena *arena, const rspn_scenario *fixed, const rspn_graph *graph,
                           double *step_s, rspn_error *err)
{
    *step_s = INFINITY;
    return rspn_variation_step_s(arena, fixed, (rspn_variation){.graph = graph}, step_s, err) ||
           strcmp(err->code, "no-path") == 0;
}
