/* What PyTorch, NCCL and DeepEP call their ops, types and kernels. */
#include <ctype.h>

#include "base/words.h"
#include "import/kineto.h"
#include "import/scan.h"

enum { LONGEST_NAME = 127 };

/* In lower case, without underscores, template arguments or parameters. */
static void fold(const char *text, char folded[LONGEST_NAME + 1])
{
    int length = 0;
    for (; *text != '\0' && *text != '(' && *text != '<' && length < LONGEST_NAME; text++)
        if (*text != '_')
            folded[length++] = (char)tolower((unsigned char)*text);
    folded[length] = '\0';
}

const char *rspn_torch_op_name(const char *text)
{
    /* A name comes before those that are part of it. */
    static const char *const names[][2] = {
        {"reducescatter", "reduce_scatter"},
        {"allreduce", "all_reduce"},
        {"allgather", "all_gather"},
        {"alltoall", "alltoall"},
        {"broadcast", "broadcast"},
        {"sendrecv", "sendrecv"},
        {"barrier", "barrier"},
        {"reduce", "reduce"},
        {"scatter", "scatter"},
        {"gather", "gather"},
        {"send", "send"},
        {"recv", "recv"},
    };
    char folded[LONGEST_NAME + 1];
    fold(text, folded);
    for (int i = 0; i < RSPN_COUNT(names); i++)
        if (rspn_scan_has(folded, names[i][0]))
            return names[i][1];
    return "unknown";
}

const char *rspn_torch_kernel_op(const char *name, bool *nccl)
{
    char folded[LONGEST_NAME + 1];
    fold(name, folded);
    *nccl = rspn_scan_has(folded, "nccl") || rspn_scan_has(folded, "msccl") ||
            rspn_scan_starts(folded, "rccl") || rspn_scan_has(folded, " rccl");
    if (*nccl)
        return rspn_torch_op_name(name);
    if (!(rspn_scan_has(folded, "deepep::") || rspn_scan_has(folded, "::ep::")) ||
        rspn_scan_has(folded, "layout"))
        return NULL;
    if (rspn_scan_has(folded, "notify"))
        return "notify";
    if (rspn_scan_has(folded, "dispatch"))
        return "dispatch";
    return rspn_scan_has(folded, "combine") ? "combine" : NULL;
}

/* CUTLASS names a kernel only in its template arguments, so the whole name is searched. */
bool rspn_torch_kernel_multiplies(const char *name)
{
    static const char *const parts[] = {
        "gemm",     "Gemm",     "cutlass", "xmma",  "nvjet", "Cijk_", "fprop", "dgrad",     "wgrad",
        "convolve", "winograd", "scudnn",  "flash", "fmha",  "sdpa",  "attn",  "triton_tem"};
    for (int i = 0; i < RSPN_COUNT(parts); i++)
        if (rspn_scan_has(name, parts[i]))
            return true;
    return false;
}

/* Older releases call the categories Memcpy and Memset. A collection shows as "Python GC" where
 * the profiler records those, and a call of gc.collect where it records stacks. */
rspn_activity rspn_torch_activity(const char *category, const char *name)
{
    if (rspn_scan_has(category, "emcpy") || rspn_scan_has(category, "emset")) {
        if (rspn_scan_has(name, "HtoD"))
            return RSPN_COPYING_IN;
        return rspn_scan_has(name, "DtoH") ? RSPN_IDLING : RSPN_COMPUTING;
    }
    if (rspn_scan_starts(category, "gpu_"))
        return RSPN_IDLING;
    if (rspn_scan_starts(name, "gloo:"))
        return RSPN_COMMUNICATING;
    if (rspn_scan_starts(name, "enumerate(DataLoader)#") ||
        rspn_scan_starts(name, "enumerate(DataPipe)#"))
        return RSPN_LOADING;
    return strcmp(name, "Python GC") == 0 || strcmp(name, "<built-in function collect>") == 0
               ? RSPN_COLLECTING
               : RSPN_IDLING;
}

/* Metadata has the names of ScalarType, and recorded shapes those of C++. */
int rspn_torch_type_bytes(const char *name)
{
    static const struct {
        const char *name;
        int bytes;
    } types[] = {{"float", 4},          {"double", 8},
                 {"half", 2},           {"bfloat16", 2},
                 {"byte", 1},           {"char", 1},
                 {"signed char", 1},    {"unsigned char", 1},
                 {"bool", 1},           {"short", 2},
                 {"short int", 2},      {"int", 4},
                 {"long", 8},           {"long int", 8},
                 {"uint16", 2},         {"uint32", 4},
                 {"uint64", 8},         {"complexhalf", 4},
                 {"complexfloat", 8},   {"complex<float>", 8},
                 {"complexdouble", 16}, {"complex<double>", 16}};
    if (rspn_scan_starts(name, "c10::"))
        name += strlen("c10::");
    if (rspn_scan_starts(name, "Float8") || rspn_scan_starts(name, "Float4"))
        return 1;
    for (int i = 0; i < RSPN_COUNT(types); i++)
        if (rspn_word_equal(name, types[i].name))
            return types[i].bytes;
    return 0;
}
