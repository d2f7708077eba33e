/* One table gives the parsing and the help of every flag. A flag means the same under every verb.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli.h"

static const flag_row flags[FLAG_COUNT] = {
    [FLAG_CLUSTER] = {"cluster", 0, "CLUSTER",
                      "what the files were measured on (default: as they suggest); for `design`, "
                      "the nodes and network; for `compare`, where two jobs run",
                      NULL},
    [FLAG_PLAN] = {"plan", 0, NULL,
                   "write the acceptance tests of --cluster, for --slurm (default) or --kubernetes",
                   NULL},
    [FLAG_ACCEPT] = {"accept", 0, "SHARE",
                     "pass each part that reaches this share of its simulated rate: 90%", NULL},
    [FLAG_OP] = {"op", 0, "OP",
                 "all_reduce, all_gather, reduce_scatter, broadcast, reduce, alltoall or sendrecv",
                 NULL},
    [FLAG_BYTES] = {"bytes", 0, "SIZE", "the collective's size; K, M and G are powers of 1024",
                    NULL},
    [FLAG_NODE] = {"node", 0, "NAME",
                   "the node whose bandwidth the formula takes (default: the first)", NULL},
    [FLAG_MINBYTES] = {"minbytes", 'b', "SIZE", "the smallest size (default: 8)", NULL},
    [FLAG_MAXBYTES] = {"maxbytes", 'e', "SIZE", "the largest size (default: 8G)", NULL},
    [FLAG_STEPFACTOR] = {"stepfactor", 'f', "N", "multiply the size by this (default: 2)", NULL},
    [FLAG_STEPBYTES] = {"stepbytes", 'i', "SIZE", "or add this to it", NULL},
    [FLAG_SIZES] = {"sizes", 0, "LIST", "or give the sizes: 1M,4G", NULL},
    [FLAG_ALGORITHM] = {"algorithm", 0, "NAME",
                        "force ring, tree, nvls, nvls_tree, sharp, pat or hierarchical; "
                        "`collective` also takes all",
                        NULL},
    [FLAG_PROTOCOL] = {"protocol", 0, "NAME", "force ll, ll128 or simple", NULL},
    [FLAG_NODES] = {"nodes", 'N', "N", "use the first N nodes; or place a job on N", NULL},
    [FLAG_NODELIST] = {"nodelist", 'w', "HOSTLIST", "use these nodes, in this order", NULL},
    [FLAG_EXCLUDE] = {"exclude", 'x', "HOSTLIST", "leave these nodes out", NULL},
    [FLAG_GPUS] = {"gpus", 'G', "N", "use the first N GPUs; for `design`, how many to join", NULL},
    [FLAG_GPUS_PER_NODE] = {"gpus-per-node", 0, "N", "use the first N GPUs of each node", NULL},
    [FLAG_GPUS_PER_PROCESS] = {"gpus-per-process", 0, "N",
                               "nccl-tests' -g (default: all on one node, 1 on several)", NULL},
    [FLAG_NODE_TYPE] = {"node-type", 0, "TYPE",
                        "a node type or a GPU (default: as captures show, or dgx-h100)", NULL},
    [FLAG_HOSTS] = {"hosts", 0, "MAP.csv",
                    "what captures lack: the columns host, guid, nic and type", NULL},
    [FLAG_LOCAL] = {"local", 0, NULL, "read this machine too, through hwloc", NULL},
    [FLAG_JOB] = {"job", 0, "JOB", "judge by this job's simulated step", NULL},
    [FLAG_AGAINST] = {"against", 0, "OTHER", "compare with a plan, or with an earlier capture",
                      NULL},
    [FLAG_KIND] = {"kind", 0, "LIST",
                   "of rail-optimized, fat-tree, rail-only and dragonfly (default: all)", NULL},
    [FLAG_NETWORK] = {"network", 0, "LIST",
                      "to choose from (default, for a job: infiniband, spectrum-x and roce)", NULL},
    [FLAG_SWITCH_PORTS] = {"switch-ports", 0, "LIST",
                           "the switches to choose from (default: 64,128; at 800 Gb/s, 64,144)",
                           NULL},
    [FLAG_TIERS] = {"tiers", 0, "N", "at most this many tiers of switches", NULL},
    [FLAG_OVERSUBSCRIPTION] = {"oversubscription", 0, "N",
                               "at most this, over all tiers together: 3:1", NULL},
    [FLAG_BUDGET] = {"budget", 0, "USD", "at most this for switches, cables and optics: 12M", NULL},
    [FLAG_POWER] = {"power", 0, "POWER", "at most this for the same: 300kW", NULL},
    [FLAG_PICK] = {"pick", 0, "N", "choose the Nth of the list (default: 1)", NULL},
    [FLAG_BOM] = {"bom", 0, NULL, "list the bill of materials, with cost and power", NULL},
    [FLAG_PRICES] = {"prices", 0, "FILE", "your own prices for parts", NULL},
    [FLAG_DOMAINS] = {"domains", 0, NULL, "map each NVLink domain to its NICs, rails and leaves",
                      NULL},
    [FLAG_FAILURES] = {"failures", 0, NULL,
                       "rank single failures by the GPUs, or the JOB's time, that they cost", NULL},
    [FLAG_NO_ADVICE] = {"no-advice", 0, NULL, "skip the runs that try changes", NULL},
    [FLAG_STEPS] = {"steps", 0, "N", "steps to run where jobs share links (default: 16)", NULL},
    [FLAG_SEEDS] = {"seeds", 0, "N", "repeat with N hashes, and give the spread", NULL},
    [FLAG_TRACE] = {"trace", 0, "PATH",
                    "replay a PyTorch profiler trace, or a folder of them, in place of a JOB",
                    NULL},
    [FLAG_TRACED_ON] = {"traced-on", 0, "CLUSTER",
                        "where the trace was taken (default: as it suggests)", NULL},
    [FLAG_STEP_TIME] = {"step-time", 0, "TIME", "a measured step of the JOB, such as 4.2s", NULL},
    [FLAG_KEEP] = {"keep", 0, "LIST",
                   "leave these as they are: tp, cp, pp, ep, micro, sharding, recompute", NULL},
    [FLAG_TOP] = {"top", 0, "N", "list the N fastest (default: 5)", NULL},
    [FLAG_SIMULATIONS] = {"simulations", 0, "N", "stop after so many (default: by the job's size)",
                          NULL},
    [FLAG_VARY] = {"vary", 0, "KEY=LIST", "try each value: job.parallel.tp=2,4,8; may be repeated",
                   NULL},
    [FLAG_SCALE] = {"scale", 0, "KIND", "grow the cluster, with strong or weak scaling", NULL},
    [FLAG_STEP_NODES] = {"step-nodes", 0, "N", "in steps of N nodes (default: 500)", NULL},
    [FLAG_MAX_NODES] = {"max-nodes", 0, "N", "up to N nodes (default: ten steps)", NULL},

    [FLAG_POINTS] = {"points", 0, "FOLDER", "keep finished points here, and resume from them",
                     NULL},
    [FLAG_SHARD] = {"shard", 0, "I/N", "run only every Nth point, from the Ith", NULL},
    [FLAG_MERGE] = {"merge", 0, NULL, "take every point from --points, or fail", NULL},
    [FLAG_TASKS] = {"tasks", 0, "N", "the size of the job array (default: 16)", NULL},
    [FLAG_POLICY] = {"policy", 0, "NAME", "best (default), slurm-tree, first-fit or random", NULL},
    [FLAG_BASELINE] = {"baseline", 0, "BEFORE",
                       "for `profile`, the job's traces from when it was fast; for `place` and "
                       "`submit`, the policy to set beside it (default: slurm-tree)",
                       NULL},
    [FLAG_FREE] = {"free", 0, "HOSTLIST", "choose only among these nodes", NULL},
    [FLAG_RUNNING] = {"running", 0, "LISTS",
                      "the nodes of running jobs that have no file: 'n[1-4];n[7,9]'", NULL},
    [FLAG_SLURM] = {"slurm", 0, NULL,
                    "ask Slurm for the idle nodes and the running jobs; for `sweep`, write a job "
                    "array; for `profile`, a batch script",
                    NULL},
    [FLAG_PARTITION] = {"partition", 'p', "NAME", "Slurm's (default: its default)", NULL},
    [FLAG_ORDER] =
        {"order", 0, NULL,
         "write the best host file for this allocation; --to srun (default), mpirun or torchrun",
         NULL},
    [FLAG_KUBERNETES] = {"kubernetes", 0, NULL,
                         "release each gang of gated pods onto its nodes, through kubectl; for "
                         "`profile`, write an MPIJob",
                         NULL},
    [FLAG_NAMESPACE] = {"namespace", 0, "NAME", "only the gangs in this one (default: all)", NULL},
    [FLAG_LOOP] = {"loop", 0, "SECONDS", "do so again and again, with this pause", NULL},
    [FLAG_TIMEOUT] = {"timeout", 0, "SECONDS", "for each of the scheduler's commands (default: 30)",
                      NULL},
    [FLAG_DRY_RUN] = {"dry-run", 0, NULL, "choose the nodes, and change nothing", NULL},
    [FLAG_IDEAL] = {"ideal", 0, NULL, "no latency and no protocol overhead", NULL},
    [FLAG_PATHS] = {"paths", 0, NULL, "list the links that each flow uses", NULL},
    [FLAG_STATS] = {"stats", 0, NULL, "time the solver", NULL},
    [FLAG_EXACT] = {"exact", 0, NULL, "send every message as its own flow; slow", NULL},
    [FLAG_NO_FOLD] = {"no-fold", 0, NULL, "run lanes that are alike one by one; slow", NULL},
    [FLAG_EVEN_FAULTS] = {"even-faults", 0, NULL,
                          "spread lost cables evenly over each pod: quick on a large adaptive "
                          "fabric, but optimistic",
                          NULL},
    [FLAG_THREADS] = {"threads", 0, "N", "use at most so many (default: one for each core)",
                      "RAILSPINE_THREADS"},
    [FLAG_SEED] = {"seed", 0, "N", "of ECMP's hash (default: 0)", "RAILSPINE_SEED"},
    [FLAG_TO] =
        {"to", 0, "FORMAT",
         "for `place --order`: srun, mpirun or torchrun; for `export`: yaml, json, cables, dot, "
         "svg, "
         "simgrid, simai, nccl-env, nccl-topo, nccl-tuner, sysctl, slurm-tree, slurm-block, "
         "slurm-yaml, k8s-labels, kueue or volcano (default: by --out, or yaml)",
         NULL},
    [FLAG_SET] = {"set", 0, "KEY=VALUE",
                  "override a key: cluster.fabric.routing=ecmp, job.parallel.tp=4", NULL},
    [FLAG_OUTPUT] = {"output", 'o', "FORMAT", "table, json, csv or html; for `simulate`, trace",
                     NULL},
    [FLAG_JSON] = {"json", 0, NULL, "the same as -o json", NULL},
    [FLAG_NO_HEADERS] = {"no-headers", 0, NULL, "leave out headings and assumptions", NULL},
    [FLAG_OUT] = {"out", 0, "FILE", "write to a file, in the format of its extension", NULL},
    [FLAG_FAIL_ON] = {"fail-on", 0, "LEVEL", "exit 1 on a finding of this level: warning or error",
                      "RAILSPINE_FAIL_ON"},
    [FLAG_COLOR] = {"color", 0, "WHEN", "auto, always or never", "RAILSPINE_COLOR"},
    [FLAG_QUIET] = {"quiet", 'q', NULL, "print no warnings", NULL},
    [FLAG_HELP] = {"help", 'h', NULL, "show this", NULL},
};

const flag_row *describe_flag(flag which)
{
    return &flags[which];
}

const char *flag_name(flag which)
{
    return flags[which].name;
}

void print_flags(const command *verb)
{
    for (int i = 0; i < FLAG_COUNT; i++) {
        if ((verb->flags & TAKES(i)) == 0)
            continue;
        char spelling[48];
        snprintf(spelling, sizeof spelling, "--%s %s", flags[i].name,
                 flags[i].value != NULL ? flags[i].value : "");
        if (flags[i].letter != 0)
            printf("  -%c, %-21s %s\n", flags[i].letter, spelling, flags[i].help);
        else
            printf("      %-21s %s\n", spelling, flags[i].help);
    }
}

/* The flag that an argument spells, or FLAG_COUNT. *attached gets a value joined to it, if any. */
static int identify(const char *argument, const char **attached)
{
    bool is_long = argument[1] == '-';
    size_t length = is_long ? strcspn(argument, "=") : 2;
    *attached = argument[length] != '\0' ? argument + length + (argument[length] == '=') : NULL;
    int found = 0;
    while (found < FLAG_COUNT &&
           !(is_long ? strlen(flags[found].name) == length - 2 &&
                           strncmp(argument + 2, flags[found].name, length - 2) == 0
                     : argument[1] == flags[found].letter))
        found++;
    return found;
}

static bool reject_flag(const command *verb, const char *argument, bool known, rspn_error *err)
{
    const char *names[FLAG_COUNT];
    int count = 0;
    for (int i = 0; i < FLAG_COUNT; i++)
        if (verb->flags & TAKES(i))
            names[count++] = flags[i].name;
    char typed[64];
    snprintf(typed, sizeof typed, "%.*s", (int)strcspn(argument, "="), argument);
    const char *nearest = known || strlen(typed) < 3 ? NULL : rspn_suggest(typed, names, count);
    char help[128];
    if (nearest != NULL)
        snprintf(help, sizeof help, "did you mean `--%s`?", nearest);
    else if ((verb->flags & TAKES(FLAG_MINBYTES)) && argument[1] != '-')
        snprintf(
            help, sizeof help,
            "of an nccl-tests line only -b, -e, -f and -i carry over; -g is --gpus-per-process");
    else
        snprintf(help, sizeof help, "see `railspine %s --help`", verb->name);
    return misuse(err, help, "`%s` has no flag `%s`", verb->name, typed);
}

static bool take_flag(const command *verb, char *const *arguments, int count, int *at,
                      invocation *call, rspn_error *err)
{
    const char *argument = arguments[*at];
    const char *value = NULL;
    int which = identify(argument, &value);
    if (which == FLAG_COUNT || (verb->flags & TAKES(which)) == 0 ||
        (flags[which].value == NULL && value != NULL))
        return reject_flag(verb, argument, which != FLAG_COUNT && value == NULL, err);
    if (flags[which].value != NULL && value == NULL) {
        if (*at + 1 == count || strncmp(arguments[*at + 1], "--", 2) == 0)
            return misuse(err, flags[which].help, "`%s` needs a value", argument);
        value = arguments[++*at];
    }
    call->values[which] = value != NULL ? value : "";
    if (which == FLAG_SET)
        call->settings[call->setting_count++] = value;
    if (which == FLAG_VARY || which == FLAG_JOB)
        call->listed[call->listed_count++] = value;
    return true;
}

static bool check_complete(const command *verb, const invocation *call, rspn_error *err)
{
    char usage[128];
    snprintf(usage, sizeof usage, "usage: railspine %s %s", verb->name, verb->operands);
    if (call->operand_count < verb->least_operands)
        return misuse(err, usage, "`%s` needs %s", verb->name, verb->operands);
    if (call->operand_count > verb->most_operands)
        return misuse(err, usage, "`%s` does not take `%.80s`", verb->name,
                      call->operands[verb->most_operands]);
    for (int i = 0; i < FLAG_COUNT; i++)
        if ((verb->required & TAKES(i)) && call->values[i] == NULL)
            return misuse(err, flags[i].help, "`%s` needs --%s %s", verb->name, flags[i].name,
                          flags[i].value);
    return verb->takes_job || refuse_job_settings(call, err);
}

bool refuse_job_settings(const invocation *call, rspn_error *err)
{
    for (int i = 0; i < call->setting_count; i++)
        if (strncmp(call->settings[i], "job.", strlen("job.")) == 0)
            return misuse(err, "", "this command has no job for `--set %.80s` to change",
                          call->settings[i]);
    return true;
}

/* --prices FILE is --set cluster.price.parts='FILE', in YAML's quotes. */
static bool add_price_setting(invocation *call, rspn_error *err)
{
    const char *path = call->values[FLAG_PRICES];
    if (path == NULL)
        return true;
    char *end = stpcpy(call->price_setting, "cluster.price.parts='");
    if (2 * strlen(path) + 2 > sizeof call->price_setting - strlen(call->price_setting))
        return misuse(err, "", "the path of --prices is too long");
    for (; *path != '\0'; path++) {
        *end++ = *path;
        if (*path == '\'')
            *end++ = '\'';
    }
    *end = '\'';
    call->settings[call->setting_count++] = call->price_setting;
    invocation as_input = *call;
    as_input.values[FLAG_CLUSTER] = call->values[FLAG_PRICES];
    return check_destination(&as_input, err);
}

/* Not getopt_long, which would run an abbreviated flag. */
bool parse_flags(const command *verb, int count, char *const *arguments, invocation *call,
                 rspn_error *err)
{
    for (int i = 0; i < FLAG_COUNT; i++) {
        const char *value = flags[i].variable != NULL && (verb->flags & TAKES(i))
                                ? getenv(flags[i].variable)
                                : NULL;
        call->values[i] = value != NULL && *value != '\0' ? value : NULL;
    }
    bool only_operands = false;
    for (int at = 0; at < count; at++) {
        if (only_operands && verb->passes_on) {
            call->passed_on = (const char *const *)arguments + at;
            call->passed_on_count = count - at;
            break;
        }
        if (only_operands || arguments[at][0] != '-' || arguments[at][1] == '\0')
            call->operands[call->operand_count++] = arguments[at];
        else if (strcmp(arguments[at], "--") == 0)
            only_operands = true;
        else if (!take_flag(verb, arguments, count, &at, call, err))
            return false;
    }
    return call->values[FLAG_HELP] != NULL ||
           (check_complete(verb, call, err) && add_price_setting(call, err));
}

rspn_load_options load_options(const invocation *call)
{
    rspn_load_options options = RSPN_LOAD_OPTIONS_INIT;
    options.settings = call->settings;
    options.setting_count = call->setting_count;
    return options;
}

bool load_optional_job(const invocation *call, int operand, rspn_job **job, rspn_error *err)
{
    rspn_load_options loading = load_options(call);
    if (operand >= call->operand_count)
        return refuse_job_settings(call, err);
    return rspn_job_load(call->operands[operand], &loading, job, err) == RSPN_OK;
}

static bool read_whole(const invocation *call, flag which, uint64_t least, uint64_t most,
                       uint64_t *out, rspn_error *err)
{
    const char *text = call->values[which];
    if (text == NULL)
        return true;
    errno = 0;
    unsigned long long number = strtoull(text, NULL, 10);
    if (*text == '\0' || text[strspn(text, "0123456789")] != '\0' || errno != 0 || number < least ||
        number > most)
        return misuse(err, "", "--%s must be a whole number from %llu to %llu, not `%.80s`",
                      flags[which].name, (unsigned long long)least, (unsigned long long)most, text);
    *out = number;
    return true;
}

bool flag_count(const invocation *call, flag which, int *out, rspn_error *err)
{
    uint64_t number = (uint64_t)*out;
    bool done = read_whole(call, which, 1, INT_MAX, &number, err);
    *out = (int)number;
    return done;
}

bool flag_seed(const invocation *call, uint64_t *out, rspn_error *err)
{
    return read_whole(call, FLAG_SEED, 0, UINT64_MAX, out, err);
}

bool flag_size(const invocation *call, flag which, double *out, rspn_error *err)
{
    char name[32];
    snprintf(name, sizeof name, "--%s", flags[which].name);
    return call->values[which] == NULL ||
           rspn_size_parse(call->values[which], name, out, err) == RSPN_OK;
}

bool flag_choice(const invocation *call, flag which, const char *const *choices, int count,
                 int *out, rspn_error *err)
{
    for (int i = 0; i < count && call->values[which] != NULL; i++) {
        if (strcasecmp(call->values[which], choices[i]) == 0) {
            *out = i;
            return true;
        }
    }
    return call->values[which] == NULL || misuse(err, flags[which].help, "--%s cannot be `%.80s`",
                                                 flags[which].name, call->values[which]);
}
