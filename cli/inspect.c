#include "cli.h"

static bool ask(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                rspn_error *err)
{
    (void)call;
    return rspn_cluster_inspect(cluster, result, err) == RSPN_OK;
}

const command inspect_command = {
    .name = "inspect",
    .operands = "CLUSTER",
    .summary = "What is this fabric? Counts, oversubscription, bisection and diameter.",
    .examples = "  railspine inspect cluster.yaml\n"
                "  railspine inspect dgx-h100:512 --set cluster.fabric.oversubscription=3\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = TAKES_REPORT,
    .ask = ask,
};
