#include <strings.h>

#include "cli.h"

static bool write_cluster(const invocation *call, const rspn_cluster *cluster, rspn_output **output,
                          rspn_error *err)
{
    const char *format = call->values[FLAG_TO] != NULL ? call->values[FLAG_TO]
                                                       : extension_of(call->values[FLAG_OUT]);
    if (*format == '\0' || strcasecmp(format, "yml") == 0)
        format = "yaml";
    return rspn_cluster_export(cluster, format, output, err) == RSPN_OK;
}

const command export_command = {
    .name = "export",
    .operands = "CLUSTER",
    .summary = "The cluster with every default written out, or settings for NCCL's tuner.",
    .examples = "  railspine export dgx-h100:32 --out cluster.yaml\n"
                "  railspine export cluster.yaml --to nccl-tuner --out nccl_tuner.conf\n",
    .least_operands = 1,
    .most_operands = 1,
    .flags = TAKES_BASICS | TAKES(FLAG_TO),
    .write = write_cluster,
};
