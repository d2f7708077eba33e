/* profile --plan and profile --accept. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static const flag plan_flags[] = {FLAG_SLURM, FLAG_KUBERNETES, FLAG_NODELIST, FLAG_EXCLUDE};
static const flag log_flags[] = {FLAG_ACCEPT, FLAG_OP, FLAG_ALGORITHM, FLAG_PROTOCOL};

/* NULL if none of them was given. */
static const char *first_given(const invocation *call, const flag *flags, int count)
{
    for (int i = 0; i < count; i++)
        if (call->values[flags[i]] != NULL)
            return flag_name(flags[i]);
    return NULL;
}

bool asks_acceptance(const invocation *call)
{
    return call->values[FLAG_PLAN] != NULL || call->values[FLAG_ACCEPT] != NULL ||
           first_given(call, plan_flags, COUNT(plan_flags)) != NULL;
}

static bool plan(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                 rspn_error *err)
{
    const char *stray = first_given(call, log_flags, COUNT(log_flags));
    if (stray != NULL)
        return misuse(err, "run the plan, and then give its folder to --accept",
                      "--plan does not take --%s", stray);
    if (call->operand_count > 0)
        return misuse(err, "give the cluster as --cluster, and the file to write as --out",
                      "--plan does not take `%.80s`", call->operands[0]);
    if (call->values[FLAG_SLURM] != NULL && call->values[FLAG_KUBERNETES] != NULL)
        return misuse(err, "keep one", "--slurm and --kubernetes disagree");
    rspn_acceptance_plan_options options = RSPN_ACCEPTANCE_PLAN_OPTIONS_INIT;
    if (call->values[FLAG_KUBERNETES] != NULL)
        options.launcher = RSPN_LAUNCH_KUBERNETES;
    options.nodelist = call->values[FLAG_NODELIST];
    options.exclude = call->values[FLAG_EXCLUDE];
    return flag_seed(call, &options.seed, err) &&
           rspn_acceptance_plan(cluster, &options, result, err) == RSPN_OK;
}

/* 90%, 90 or 0.9. */
static bool read_share(const char *text, double *share, rspn_error *err)
{
    char *end = NULL;
    double number = strtod(text, &end);
    const char *unit = end + strspn(end, " ");
    bool percent = strcmp(unit, "%") == 0;
    *share = percent || number > 1 ? number / 100 : number;
    return (end != text && (percent || *unit == '\0') && *share > 0 && *share <= 1) ||
           misuse(err, "90% is usual", "--accept must be a share of up to 100%%, not `%.80s`",
                  text);
}

static bool judge(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                  rspn_error *err)
{
    rspn_accept_options options = RSPN_ACCEPT_OPTIONS_INIT;
    options.op = call->values[FLAG_OP];
    options.algorithm = call->values[FLAG_ALGORITHM];
    options.protocol = call->values[FLAG_PROTOCOL];
    options.cluster_source = call->values[FLAG_CLUSTER];
    return read_share(call->values[FLAG_ACCEPT], &options.share, err) &&
           flag_seed(call, &options.seed, err) &&
           rspn_accept(cluster, call->operands, call->operand_count, &options, result, err) ==
               RSPN_OK;
}

bool ask_acceptance(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                    rspn_error *err)
{
    bool planning = call->values[FLAG_PLAN] != NULL;
    const char *stray = planning ? NULL : first_given(call, plan_flags, COUNT(plan_flags));
    if (stray != NULL)
        return misuse(err, "leave it out", "`profile` takes --%s only with --plan", stray);
    if (cluster == NULL)
        return misuse(err, "give the cluster as it was ordered", "--%s needs --cluster CLUSTER",
                      planning ? "plan" : "accept");
    return (planning ? plan : judge)(call, cluster, result, err);
}
