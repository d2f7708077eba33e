/* list and init, for the first minutes. */
#include <string.h>
#include <sys/stat.h>

#include "cli.h"

static bool list(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                 rspn_error *err)
{
    (void)cluster;
    return rspn_catalog_list(call->operand_count > 0 ? call->operands[0] : NULL, result, err) ==
           RSPN_OK;
}

const command list_command = {
    .name = "list",
    .operands = "[KIND]",
    .summary = "What is built in? KIND is gpus, nodes, networks, models, frameworks or presets.",
    .examples = "  railspine list\n"
                "  railspine list nodes\n"
                "  railspine list models -o csv\n",
    .most_operands = 1,
    .reads_captures = true,
    .flags = TAKES_REPORT & ~(TAKES(FLAG_SET) | TAKES(FLAG_FAIL_ON) | TAKES(FLAG_THREADS)),
    .ask = list,
};

static bool init(const invocation *call, const rspn_cluster *cluster, rspn_output **output,
                 rspn_error *err)
{
    (void)cluster;
    const char *path = call->values[FLAG_OUT];
    struct stat found;
    if (path != NULL && stat(path, &found) == 0 && S_ISREG(found.st_mode) && found.st_size > 0)
        return misuse(err, "choose another name, or remove it first", "`%.200s` exists already",
                      path);
    if (*extension_of(path) != '\0' && strcmp(extension_of(path), "yaml") != 0 &&
        strcmp(extension_of(path), "yml") != 0)
        return misuse(err, "end the name in .yaml",
                      "a starter has comments, so it is written as YAML");
    return rspn_starter(call->operands[0], call->operand_count > 1 ? call->operands[1] : NULL,
                        output, err) == RSPN_OK;
}

const command init_command = {
    .name = "init",
    .operands = "KIND [LIKE]",
    .summary = "A commented file to start from. KIND is cluster or job.",
    .examples = "  railspine init cluster --out cluster.yaml\n"
                "  railspine init cluster gb200-nvl72:72 --out cluster.yaml\n"
                "  railspine init job mixtral-8x7b --out job.yaml\n",
    .least_operands = 1,
    .most_operands = 2,
    .reads_captures = true,
    .flags = TAKES_BASICS & ~TAKES(FLAG_SET),
    .write = init,
};
