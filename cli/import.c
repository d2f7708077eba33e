#include <limits.h>

#include "cli.h"

static bool ask(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                rspn_error *err)
{
    (void)cluster;
    return rspn_import(call->operands, call->operand_count, result, err) == RSPN_OK;
}

const command import_command = {
    .name = "import",
    .operands = "FILE...",
    .summary = "What do these files say? nccl-tests output, NCCL logs and PyTorch traces.",
    .examples = "  railspine import all_reduce.txt\n"
                "  railspine import nccl.log rank0.pt.trace.json.gz --json\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .reads_captures = true,
    .flags = TAKES_REPORT & ~TAKES(FLAG_SET),
    .ask = ask,
};
