/* import and check, which read the same files with the same flags. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli.h"

#define TAKES_CAPTURES                                                                             \
    (TAKES_REPORT | TAKES(FLAG_NODE_TYPE) | TAKES(FLAG_HOSTS) | TAKES(FLAG_NODELIST) |             \
     TAKES(FLAG_EXCLUDE) | TAKES(FLAG_LOCAL))

static bool read_options(const invocation *call, rspn_import_options *options, rspn_error *err)
{
    options->local = call->values[FLAG_LOCAL] != NULL;
    options->node_type = call->values[FLAG_NODE_TYPE];
    options->host_map = call->values[FLAG_HOSTS];
    options->nodelist = call->values[FLAG_NODELIST];
    options->exclude = call->values[FLAG_EXCLUDE];
    options->settings = call->settings;
    options->setting_count = call->setting_count;
    return call->operand_count > 0 || options->local ||
           misuse(err, "give files or a folder of them, or --local for this machine",
                  "there is nothing to read");
}

static bool refuse_overwriting(const invocation *call, const char *input, rspn_error *err)
{
    struct stat target;
    struct stat source;
    return call->values[FLAG_OUT] == NULL || input == NULL ||
           stat(call->values[FLAG_OUT], &target) != 0 || stat(input, &source) != 0 ||
           source.st_dev != target.st_dev || source.st_ino != target.st_ino ||
           misuse(err, "choose another name", "--out would overwrite the input `%.200s`", input);
}

/* Files in a folder are known only once they have been read. */
bool spares_inputs(const invocation *call, const rspn_result *result, rspn_error *err)
{
    struct stat target;
    bool exists = call->values[FLAG_OUT] != NULL && stat(call->values[FLAG_OUT], &target) == 0;
    for (int i = 0; exists && i < rspn_result_count(result, "files"); i++) {
        char path[32];
        snprintf(path, sizeof path, "files[%d].path", i);
        if (!refuse_overwriting(call, rspn_result_text(result, path), err))
            return false;
    }
    return refuse_overwriting(call, call->values[FLAG_HOSTS], err) &&
           refuse_overwriting(call, call->values[FLAG_AGAINST], err) &&
           refuse_overwriting(call, call->values[FLAG_JOB], err);
}

static bool import(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                   rspn_error *err)
{
    (void)cluster;
    const char *path = call->values[FLAG_OUT];
    const char *extension = extension_of(path);
    if (path != NULL && (strcmp(path, "-") == 0 || strcasecmp(extension, "json") == 0 ||
                         strcasecmp(extension, "csv") == 0))
        return misuse(
            err, "give a name that ends in .yaml; for the report as JSON, use --json",
            "`import` writes the cluster file, as YAML, to --out, and its report to stdout");
    rspn_import_options options = RSPN_IMPORT_OPTIONS_INIT;
    if (!read_options(call, &options, err))
        return false;
    options.merge = path != NULL || options.node_type != NULL || options.host_map != NULL ||
                    options.nodelist != NULL || options.exclude != NULL || call->setting_count > 0;
    if (rspn_import(call->operands, call->operand_count, &options, result, err) != RSPN_OK)
        return false;
    if (options.merge && path == NULL && call->values[FLAG_QUIET] == NULL)
        fputs("note: no cluster was saved; --out FILE.yaml writes it\n", stderr);
    return path == NULL ||
           (spares_inputs(call, *result, err) &&
            rspn_text_save(rspn_result_text(*result, "cluster"), path, err) == RSPN_OK);
}

const command import_command = {
    .name = "import",
    .operands = "FILE...",
    .summary = "What do these files say? With --out, merge them into a cluster file.",
    .examples = "  railspine import captures/ --out cluster.yaml\n"
                "  railspine import ibnetdiscover.txt --node-type dgx-h100 --out cluster.yaml\n"
                "  kubectl get nodes -o json | railspine import - --out cluster.yaml\n"
                "  railspine import nccl.log rank0.pt.trace.json.gz --json\n",
    .most_operands = INT_MAX,
    .reads_captures = true,
    .flags = TAKES_CAPTURES,
    .writes_cluster = true,
    .ask = import,
};

static bool check(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                  rspn_error *err)
{
    (void)cluster;
    rspn_import_options merging = RSPN_IMPORT_OPTIONS_INIT;
    rspn_check_options options = RSPN_CHECK_OPTIONS_INIT;
    rspn_load_options loading = load_options(call);
    rspn_job *job = NULL;
    bool done = read_options(call, &merging, err) && flag_seed(call, &options.seed, err) &&
                (call->values[FLAG_JOB] != NULL
                     ? rspn_job_load(call->values[FLAG_JOB], &loading, &job, err) == RSPN_OK
                     : refuse_job_settings(call, err));
    options.merging = &merging;
    options.against = call->values[FLAG_AGAINST];
    options.job = job;
    done = done &&
           rspn_check(call->operands, call->operand_count, &options, result, err) == RSPN_OK &&
           spares_inputs(call, *result, err);
    rspn_job_free(job);
    return done;
}

const command check_command = {
    .name = "check",
    .operands = "FILE...",
    .summary = "What is wrong with this cluster, capture or configuration, and what does it cost?",
    .examples = "  railspine check captures/ --job llama3-70b\n"
                "  railspine check today/ --against last-week/ --job llama3-70b\n"
                "  ibnetdiscover | railspine check - --against plan.yaml\n"
                "  railspine check cluster.yaml topology.conf job.sbatch --fail-on warning\n",
    .most_operands = INT_MAX,
    .reads_captures = true,
    .takes_job = true,
    .reports_findings = true,
    .flags = TAKES_CAPTURES | TAKES(FLAG_JOB) | TAKES(FLAG_AGAINST) | TAKES(FLAG_SEED),
    .ask = check,
};
