/* profile and calibrate, which read the same files with the same flags. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "cli.h"

#define TAKES_RUNS                                                                                 \
    (TAKES_REPORT | TAKES(FLAG_OP) | TAKES(FLAG_ALGORITHM) | TAKES(FLAG_PROTOCOL) |                \
     TAKES(FLAG_SEED))

static bool read_options(const invocation *call, rspn_profile_options *options, rspn_error *err)
{
    options->op = call->values[FLAG_OP];
    options->algorithm = call->values[FLAG_ALGORITHM];
    options->protocol = call->values[FLAG_PROTOCOL];
    options->settings = call->settings;
    options->setting_count = call->setting_count;
    return flag_seed(call, &options->seed, err);
}

static bool profile(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                    rspn_error *err)
{
    if (call->operand_count == 0 && call->values[FLAG_PLAN] == NULL)
        return misuse(err, "usage: railspine profile FILE...", "`profile` needs FILE...");
    if (call->values[FLAG_BASELINE] != NULL)
        return profile_against_baseline(call, result, err);
    if (asks_acceptance(call))
        return ask_acceptance(call, cluster, result, err);
    rspn_profile_options options = RSPN_PROFILE_OPTIONS_INIT;
    return read_options(call, &options, err) &&
           rspn_profile(cluster, call->operands, call->operand_count, &options, result, err) ==
               RSPN_OK;
}

const command profile_command = {
    .name = "profile",
    .operands = "FILE...",
    .summary =
        "Are these nccl-tests results good, and if not, why? Also NCCL logs and PyTorch traces.",
    .examples = "  railspine profile all_reduce.txt --cluster cluster.yaml\n"
                "  all_reduce_perf -b 8 -e 8G -f 2 -g 8 | railspine profile -\n"
                "  railspine profile rank0.pt.trace.json.gz\n"
                "  railspine profile traces-now/ --baseline traces-before/\n"
                "  railspine profile --plan --cluster ordered.yaml --out accept.sbatch\n"
                "  railspine profile acceptance-1234/ --cluster ordered.yaml --accept 90%\n",
    .most_operands = INT_MAX,
    .reads_captures = true,
    .flags = TAKES_RUNS | TAKES(FLAG_CLUSTER) | TAKES(FLAG_BASELINE) | TAKES_ACCEPTANCE,
    .ask = profile,
};

static bool fit_step(const invocation *call, const rspn_cluster *cluster,
                     const rspn_profile_options *options, rspn_result **result, rspn_error *err)
{
    if (call->operand_count != 2)
        return misuse(
            err, "calibrate on nccl-tests first, and give the cluster that comes of it",
            "with --step-time, `calibrate` takes a CLUSTER and the one JOB that was timed");
    rspn_job *job = NULL;
    bool done = load_optional_job(call, 1, &job, err) &&
                rspn_calibrate_step(cluster, job, call->values[FLAG_STEP_TIME], options, result,
                                    err) == RSPN_OK;
    rspn_job_free(job);
    return done;
}

static bool fit_runs(const invocation *call, const rspn_cluster *cluster,
                     const rspn_profile_options *options, rspn_result **result, rspn_error *err)
{
    return refuse_job_settings(call, err) &&
           rspn_calibrate(cluster, call->operands + 1, call->operand_count - 1, options, result,
                          err) == RSPN_OK;
}

static bool calibrate(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                      rspn_error *err)
{
    const char *path = call->values[FLAG_OUT];
    if (path != NULL && (strcmp(path, "-") == 0 || strcasecmp(extension_of(path), "json") == 0))
        return misuse(
            err, "give a name that ends in .yaml; for the report as JSON, use --json",
            "`calibrate` writes the cluster file, as YAML, to --out, and its report to stdout");
    rspn_profile_options options = RSPN_PROFILE_OPTIONS_INIT;
    if (!read_options(call, &options, err) ||
        !(call->values[FLAG_STEP_TIME] != NULL ? fit_step : fit_runs)(call, cluster, &options,
                                                                      result, err))
        return false;
    const char *text = rspn_result_text(*result, "cluster");
    if (text != NULL && path == NULL && call->values[FLAG_QUIET] == NULL)
        fputs("note: no cluster was saved; --out FILE.yaml writes the calibrated one\n", stderr);
    return text == NULL || path == NULL || rspn_text_save(text, path, err) == RSPN_OK;
}

const command calibrate_command = {
    .name = "calibrate",
    .operands = "CLUSTER FILE...",
    .summary =
        "Fit the cluster's constants to its nccl-tests runs, or to a step, and write it to --out.",
    .examples =
        "  railspine calibrate cluster.yaml 2-nodes.txt 4-nodes.txt --out calibrated.yaml\n"
        "  railspine calibrate cluster.yaml job.yaml --step-time 4.2s --out calibrated.yaml\n",
    .least_operands = 2,
    .most_operands = INT_MAX,
    .takes_job = true,
    .flags = TAKES_RUNS | TAKES(FLAG_STEP_TIME),
    .writes_cluster = true,
    .ask = calibrate,
};
