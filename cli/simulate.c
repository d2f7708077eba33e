#include <limits.h>

#include "cli.h"

static bool simulate_jobs(const invocation *call, const rspn_cluster *cluster,
                          const rspn_simulate_options *options, rspn_result **result,
                          rspn_error *err)
{
    if (call->operand_count == 1)
        return misuse(err, "give a job file or a model's name; or --trace, in place of the JOB",
                      "`simulate` needs CLUSTER JOB...");
    if (call->values[FLAG_TRACED_ON] != NULL)
        return misuse(err, "", "--traced-on goes with --trace");
    job_list list = {0};
    bool done = load_jobs(call, &list, err) &&
                rspn_simulate(cluster, list.jobs, list.count, options, result, err) == RSPN_OK;
    free_jobs(&list);
    return done;
}

static bool replay(const invocation *call, const rspn_cluster *cluster,
                   const rspn_simulate_options *options, rspn_result **result, rspn_error *err)
{
    if (call->operand_count > 1)
        return misuse(err, "for several ranks' traces, give their folder",
                      "--trace stands in for the JOB, so `%.80s` is one too many",
                      call->operands[1]);
    if (options->seeds > 1)
        return misuse(err, "try one hash at a time with --seed",
                      "--seeds does not go with --trace");
    if (options->even_faults)
        return misuse(err, "leave it out", "--even-faults does not go with --trace");
    const char *origin = call->values[FLAG_TRACED_ON];
    rspn_cluster *traced_on = NULL;
    bool done = refuse_job_settings(call, err) &&
                (origin == NULL || rspn_cluster_load(origin, NULL, &traced_on, err) == RSPN_OK) &&
                rspn_simulate_trace(cluster, call->values[FLAG_TRACE], traced_on, options, result,
                                    err) == RSPN_OK;
    rspn_cluster_free(traced_on);
    return done;
}

static bool ask(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                rspn_error *err)
{
    rspn_render_options rendering = RSPN_RENDER_OPTIONS_INIT;
    rspn_simulate_options options = RSPN_SIMULATE_OPTIONS_INIT;
    if (!choose_format(call, call->values[FLAG_OUT], &rendering, err) ||
        !flag_seed(call, &options.seed, err) ||
        !flag_count(call, FLAG_STEPS, &options.steps, err) ||
        !flag_count(call, FLAG_SEEDS, &options.seeds, err))
        return false;
    options.no_fold = call->values[FLAG_NO_FOLD] != NULL;
    options.even_faults = call->values[FLAG_EVEN_FAULTS] != NULL;
    options.exact = call->values[FLAG_EXACT] != NULL;
    bool only_timeline = rendering.format == RSPN_FORMAT_TRACE;
    options.timeline = only_timeline || rendering.format == RSPN_FORMAT_HTML;
    options.no_advice = call->values[FLAG_NO_ADVICE] != NULL || only_timeline;
    return (call->values[FLAG_TRACE] != NULL ? replay : simulate_jobs)(call, cluster, &options,
                                                                       result, err);
}

const command simulate_command = {
    .name = "simulate",
    .operands = "CLUSTER JOB...",
    .summary = "How long is a training step, and why? Several jobs share the fabric.",
    .examples = "  railspine simulate dgx-h100:32 llama3-70b\n"
                "  railspine simulate cluster.yaml job.yaml --set cluster.fabric.routing=ecmp\n"
                "  railspine simulate cluster.yaml ours.yaml neighbour.yaml --json\n"
                "  railspine simulate cluster.yaml job.yaml --out step.trace.json\n"
                "  railspine simulate cluster.yaml job.yaml --out report.html\n"
                "  railspine simulate dgx-b200:4 --trace traces/\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .takes_job = true,
    .flags = TAKES_REPORT | TAKES(FLAG_NO_ADVICE) | TAKES(FLAG_STEPS) | TAKES(FLAG_EXACT) |
             TAKES(FLAG_NO_FOLD) | TAKES(FLAG_EVEN_FAULTS) | TAKES(FLAG_SEED) | TAKES(FLAG_SEEDS) |
             TAKES(FLAG_TRACE) | TAKES(FLAG_TRACED_ON),
    .ask = ask,
};
