/* profile --baseline. */
#include <string.h>

#include "cli.h"

bool profile_against_baseline(const invocation *call, rspn_result **result, rspn_error *err)
{
    static const flag unused[] = {FLAG_CLUSTER,  FLAG_OP,   FLAG_ALGORITHM,
                                  FLAG_PROTOCOL, FLAG_SEED, FLAG_SET};
    const char *before = call->values[FLAG_BASELINE];
    for (int i = 0; i < COUNT(unused); i++)
        if (call->values[unused[i]] != NULL)
            return misuse(err, "leave it out",
                          "--baseline simulates nothing, so it has no use for --%s",
                          flag_name(unused[i]));
    if (asks_acceptance(call))
        return misuse(err, "keep one", "--baseline does not go with the flags of acceptance");
    if (call->operand_count != 1)
        return misuse(err, "give each side as one folder, like `profile now/ --baseline before/`",
                      "with --baseline, `profile` takes one trace or folder, and got %d",
                      call->operand_count);
    if (strcmp(before, "-") == 0 && strcmp(call->operands[0], "-") == 0)
        return misuse(err, "give one as a file", "both sides cannot be standard input");
    return rspn_profile_slowdown(call->operands[0], before, result, err) == RSPN_OK &&
           spares_inputs(call, *result, err);
}
