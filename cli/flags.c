#include "flags.h"

#include <string.h>

#include "cli.h"

#define ALGORITHMS "ring tree nvls nvls_tree sharp pat hierarchical"
#define POLICIES "best slurm-tree first-fit random slurm-block slurm-segment"
#define RULES "best slurm-tree first-fit random slurm-switches slurm-block slurm-segment-by-job"
#define RULE_WORDS                                                                                 \
    "best, slurm-tree, first-fit, random, slurm-switches, slurm-block or slurm-segment-by-job "    \
    "(also slurm-segment-8, and so on)"
#define OPS "all_reduce, all_gather, reduce_scatter, broadcast, reduce, alltoall or sendrecv"
#define OP_CHOICES "all_reduce all_gather reduce_scatter broadcast reduce alltoall sendrecv"
#define UNNAMED_OP "where a log names none: " OPS
#define CLUSTER_OUT "write the cluster to a .yaml file, or the report to a .html one"

static const flag_row flags[FLAG_COUNT] = {
    [FLAG_CLUSTER] =
        {"cluster", 0, "CLUSTER",
         .help = "the cluster that ran the tests; with --plan or --accept, as it was ordered"},
    [FLAG_PLAN] = {"plan", 0, NULL, .help = "write the tests that accept a cluster"},
    [FLAG_ACCEPT] = {"accept", 0, "SHARE",
                     .help = "pass each part that reaches this share of its simulated rate: 90%"},
    [FLAG_OP] = {"op", 0, "OP", .help = OPS, .choices = OP_CHOICES},
    [FLAG_BYTES] = {"bytes", 0, "SIZE",
                    .help = "the collective's size; K, M and G are powers of 1024"},
    [FLAG_NODE] = {"node", 0, "NAME",
                   .help = "the node whose bandwidth the formula takes (default: the first)"},
    [FLAG_MINBYTES] = {"minbytes", 'b', "SIZE", .help = "the smallest size (default: 8)"},
    [FLAG_MAXBYTES] = {"maxbytes", 'e', "SIZE", .help = "the largest size (default: 8G)"},
    [FLAG_STEPFACTOR] = {"stepfactor", 'f', "N", .help = "multiply the size by this (default: 2)"},
    [FLAG_STEPBYTES] = {"stepbytes", 'i', "SIZE", .help = "or add this to it"},
    [FLAG_SIZES] = {"sizes", 0, "LIST", .help = "or give the sizes: 1M,4G"},
    [FLAG_TOKENS] = {"tokens", 0, "LIST", .help = "for --op dispatch, each GPU's tokens: 128,4096"},
    [FLAG_HIDDEN] = {"hidden", 0, "N", .help = "the width of a token"},
    [FLAG_EXPERTS] = {"experts", 0, "N", .help = "the routed experts of a layer"},
    [FLAG_TOP_K] = {"top-k", 0, "N", .help = "the experts that a token goes to"},
    [FLAG_DISPATCHER] = {"dispatcher", 0, "NAME",
                         .help = "nccl, deepep, deepep-low-latency, hybrid-ep, one-sided or all "
                                 "(the default)",
                         .choices = "nccl deepep deepep-low-latency hybrid-ep one-sided all"},
    [FLAG_PRECISION] = {"precision", 0, "NAME",
                        .help = "of the dispatch: bf16 (default), fp8 or fp4",
                        .choices = "bf16 fp8 fp4"},
    [FLAG_MAX_DOMAINS] = {"max-domains", 0, "N",
                          .help = "a token goes to at most N nodes, or NVLink domains"},
    [FLAG_IMBALANCE] = {"imbalance", 0, "RATIO", .help = "the busiest GPU's tokens, over the mean"},
    [FLAG_ALGORITHM] =
        {"algorithm", 0, "NAME",
         .help = "the runs were forced to ring, tree, nvls, nvls_tree, sharp, pat or hierarchical",
         .choices = ALGORITHMS},
    [FLAG_PROTOCOL] = {"protocol", 0, "NAME", .help = "the runs were forced to ll, ll128 or simple",
                       .choices = "ll ll128 simple"},
    [FLAG_NODES] = {"nodes", 'N', "N", .help = "place a job on N nodes"},
    [FLAG_NODELIST] = {"nodelist", 'w', "HOSTLIST", .help = "only these nodes"},
    [FLAG_EXCLUDE] = {"exclude", 'x', "HOSTLIST", .help = "leave these nodes out"},
    [FLAG_GPUS] = {"gpus", 'G', "N", .help = "use the first N GPUs"},
    [FLAG_GPUS_PER_NODE] = {"gpus-per-node", 0, "N", .help = "use the first N GPUs of each node"},
    [FLAG_GPUS_PER_PROCESS] = {"gpus-per-process", 0, "N",
                               .help = "nccl-tests' -g (default: all on one node, 1 on several)"},
    [FLAG_NODE_TYPE] = {"node-type", 0, "TYPE",
                        .help = "a node type or a GPU (default: as captures show, or dgx-h100)"},
    [FLAG_HOSTS] = {"hosts", 0, "MAP.csv",
                    .help = "what captures lack: the columns host, guid, nic and type"},
    [FLAG_FROM] = {"from", 0, "NAME",
                   .help = "read every file as this format, and not by its content"},
    [FLAG_LOCAL] = {"local", 0, NULL, .help = "read this machine too, through hwloc"},
    [FLAG_JOB] = {"job", 0, "JOB", .help = "judge by this job's simulated step"},
    [FLAG_AGAINST] = {"against", 0, "OTHER",
                      .help = "compare with a plan, or with an earlier capture"},
    [FLAG_KNOWN] = {"known", 0, "KNOWN.csv",
                    .help = "findings that do not fail: the columns id, where, until and reason"},
    [FLAG_LABELS] = {"labels", 0, "LIST",
                     .help =
                         "Kubernetes' topology labels, narrowest first (default: by their names)"},
    [FLAG_KIND] = {"kind", 0, "LIST",
                   .help = "of rail-optimized, fat-tree, rail-only and dragonfly (default: all)",
                   .choices = "rail-optimized fat-tree rail-only dragonfly"},
    [FLAG_NETWORK] = {"network", 0, "LIST",
                      .help =
                          "to choose from (default, for a job: infiniband, spectrum-x and roce)"},
    [FLAG_SWITCH_PORTS] =
        {"switch-ports", 0, "LIST",
         .help = "the switches to choose from (default: 64,128; at 800 Gb/s, 64,144)"},
    [FLAG_TIERS] = {"tiers", 0, "N", .help = "at most this many tiers of switches"},
    [FLAG_OVERSUBSCRIPTION] = {"oversubscription", 0, "N",
                               .help = "at most this, over all tiers together: 3:1"},
    [FLAG_BUDGET] = {"budget", 0, "USD",
                     .help = "at most this for switches, cables and optics: 12M"},
    [FLAG_POWER] = {"power", 0, "POWER", .help = "at most this for the same: 300kW"},
    [FLAG_PICK] = {"pick", 0, "N", .help = "choose the Nth of the list (default: 1)"},
    [FLAG_BOM] = {"bom", 0, NULL, .help = "list the bill of materials, with cost and power"},
    [FLAG_PRICES] = {"prices", 0, "FILE", .help = "your own prices for parts"},
    [FLAG_DOMAINS] = {"domains", 0, NULL,
                      .help = "map each NVLink domain to its NICs, rails and leaves"},
    [FLAG_FAILURES] = {"failures", 0, NULL,
                       .help =
                           "rank single failures by the GPUs, or the JOB's time, that they cost"},
    [FLAG_NO_ADVICE] = {"no-advice", 0, NULL, .help = "skip the runs that try changes"},
    [FLAG_STEPS] = {"steps", 0, "N",
                    .help = "steps to run where jobs share links (default: up to 16)"},
    [FLAG_SEEDS] = {"seeds", 0, "N", .help = "take the mean over exactly N of ECMP's hashes"},
    [FLAG_TRACE] = {"trace", 0, "PATH",
                    .help =
                        "replay a PyTorch profiler trace, or a folder of them, in place of a JOB"},
    [FLAG_TRACED_ON] = {"traced-on", 0, "CLUSTER",
                        .help = "where the trace was taken (default: as it suggests)"},
    [FLAG_STEP_TIME] = {"step-time", 0, "TIME", .help = "a measured step of the JOB, such as 4.2s"},
    [FLAG_KEEP] = {"keep", 0, "LIST",
                   .help = "leave these keys as they are, such as cp,sharding,schedule"},
    [FLAG_TOP] = {"top", 0, "N", .help = "list the N fastest (default: 5)"},
    [FLAG_SIMULATIONS] = {"simulations", 0, "N",
                          .help = "stop after so many (default: by the job's size)"},
    [FLAG_VARY] = {"vary", 0, "KEY=LIST",
                   .help = "try each value: job.parallel.tp=2,4,8; may be repeated"},
    [FLAG_SCALE] = {"scale", 0, "KIND", .help = "grow the cluster, with strong or weak scaling",
                    .choices = "strong weak"},
    [FLAG_STEP_NODES] = {"step-nodes", 0, "N", .help = "in steps of N nodes (default: 500)"},
    [FLAG_MAX_NODES] = {"max-nodes", 0, "N", .help = "up to N nodes (default: ten steps)"},
    [FLAG_POINTS] = {"points", 0, "FOLDER",
                     .help = "keep finished points here, and resume from them"},
    [FLAG_SHARD] = {"shard", 0, "I/N", .help = "run only every Nth point, from the Ith"},
    [FLAG_MERGE] = {"merge", 0, NULL, .help = "take every point from --points, or fail"},
    [FLAG_TASKS] = {"tasks", 0, "N", .help = "the size of the job array (default: 16)"},
    [FLAG_POLICY] = {"policy", 0, "NAME",
                     .help = "best (default), slurm-tree, slurm-block, slurm-segment, first-fit or "
                             "random",
                     .choices = POLICIES},
    [FLAG_BASELINE] = {"baseline", 0, "NAME",
                       .help = "the policy to set beside it: slurm-tree (default), slurm-block, "
                               "slurm-segment, best, first-fit or random",
                       .choices = POLICIES},
    [FLAG_MIX] = {"mix", 0, "JOB=SHARE",
                  .help = "what that share of the jobs on several nodes is like; may be repeated"},
    [FLAG_FREE] = {"free", 0, "HOSTLIST", .help = "choose only among these nodes"},
    [FLAG_RUNNING] = {"running", 0, "LISTS",
                      .help = "the nodes of running jobs that have no file: 'n[1-4];n[7,9]'"},
    [FLAG_SLURM] = {"slurm", 0, NULL, .help = "ask Slurm for the idle nodes and the running jobs"},
    [FLAG_PARTITION] = {"partition", 'p', "NAME", .help = "Slurm's (default: its default)"},
    [FLAG_ORDER] = {"order", 0, NULL, .help = "write the best host file for this allocation"},
    [FLAG_KUBERNETES] = {"kubernetes", 0, NULL,
                         .help = "release each gang of gated pods onto its nodes, through kubectl"},
    [FLAG_NAMESPACE] = {"namespace", 0, "NAME",
                        .help = "only the gangs in this one (default: all)"},
    [FLAG_LOOP] = {"loop", 0, "SECONDS", .help = "do so again and again, with this pause"},
    [FLAG_TIMEOUT] = {"timeout", 0, "SECONDS",
                      .help = "for each of the scheduler's commands (default: 30)"},
    [FLAG_DRY_RUN] = {"dry-run", 0, NULL, .help = "choose the nodes, and change nothing"},
    [FLAG_IDEAL] = {"ideal", 0, NULL, .help = "no latency and no protocol overhead"},
    [FLAG_PATHS] = {"paths", 0, NULL, .help = "list the links that each flow uses; not in CSV"},
    [FLAG_STATS] = {"stats", 0, NULL, .help = "time the solver; not in CSV"},
    [FLAG_ENGINE] = {"engine", 0, "NAME",
                     .help = "flows, packets, or auto: packets where they matter",
                     .choices = "auto flows packets"},
    [FLAG_EXACT] = {"exact", 0, NULL,
                    .help = "send every message or, with --engine packets, every packet; slow"},
    [FLAG_NO_FOLD] = {"no-fold", 0, NULL,
                      .help = "simulate every rank, even those that are alike; slow"},
    [FLAG_EVEN_FAULTS] = {"even-faults", 0, NULL,
                          .help = "spread lost cables evenly over each pod: quick on a large "
                                  "adaptive fabric, but optimistic"},
    [FLAG_THREADS] = {"threads", 0, "N", .help = "use at most so many (default: one for each core)",
                      .variable = "RAILSPINE_THREADS"},
    [FLAG_SEED] = {"seed", 0, "N",
                   .help = "use this one of ECMP's hashes (default: the mean over many); it also "
                           "seeds any other random choice",
                   .variable = "RAILSPINE_SEED"},
    [FLAG_TO] =
        {"to", 0, "FORMAT",
         .help = "yaml, json, cables, dot, svg, simgrid, simai, nccl-env, nccl-conf, nccl-topo, "
                 "nccl-tuner, sysctl, slurm-tree, slurm-block, slurm-yaml, k8s-labels, "
                 "kueue or volcano (default: by --out, or yaml)",
         .choices =
             "yaml json cables dot svg simgrid simai nccl-env nccl-conf nccl-topo nccl-tuner "
             "sysctl slurm-tree slurm-block slurm-yaml k8s-labels kueue volcano"},
    [FLAG_SET] = {"set", 0, "KEY=VALUE",
                  .help = "override a key: cluster.fabric.routing=ecmp, job.parallel.tp=4"},
    [FLAG_OUTPUT] = {"output", 'o', "FORMAT", .help = "table, json, csv or html",
                     .choices = "table json csv html"},
    [FLAG_JSON] = {"json", 0, NULL, .help = "the same as -o json"},
    [FLAG_NO_HEADERS] = {"no-headers", 0, NULL,
                         .help = "leave out column headings and assumptions"},
    [FLAG_OUT] = {"out", 0, "FILE", .help = "write to a file, in the format of its extension"},
    [FLAG_FAIL_ON] =
        {"fail-on", 0, "LEVEL",
         .help = "exit 1 on a finding at least as grave as a note, warning or error (default)",
         .choices = "note warning error", .variable = "RAILSPINE_FAIL_ON"},
    [FLAG_COLOR] = {"color", 0, "WHEN", .help = "auto, always or never",
                    .choices = "auto always never", .variable = "RAILSPINE_COLOR"},
    [FLAG_QUIET] = {"quiet", 'q', NULL, .help = "print only errors on stderr"},
    [FLAG_VERBOSE] = {"verbose", 'v', NULL,
                      .help = "print every finding, and not just the first 20"},
    [FLAG_HELP] = {"help", 'h', NULL, .help = "show this"},
};

/* A verb's own help for a flag. NULL keeps the common part, and "" clears the choices. */
static const struct {
    const char *verb;
    flag which;
    const char *help, *value, *choices;
} overrides[] = {
    {"simulate", FLAG_OUTPUT, .help = "table, json, csv, html or trace",
     .choices = "table json csv html trace"},
    {"check", FLAG_OUTPUT, .help = "table, json, csv, html or prometheus",
     .choices = "table json csv html prometheus"},
    {"collective", FLAG_OP, .help = OPS "; or dispatch", .choices = OP_CHOICES " dispatch"},
    {"collective", FLAG_ALGORITHM,
     .help = "force ring, tree, nvls, nvls_tree, sharp, pat or hierarchical; or compare all",
     .choices = ALGORITHMS " all"},
    {"collective", FLAG_PROTOCOL, .help = "force ll, ll128 or simple"},
    {"collective", FLAG_NODES, .help = "use the first N nodes"},
    {"collective", FLAG_NODELIST, .help = "use these nodes, in this order"},
    {"flows", FLAG_EXACT, .help = "send every packet, even while rates are steady; slow"},
    {"profile", FLAG_OP, .help = UNNAMED_OP},
    {"profile", FLAG_BASELINE, .help = "the job's traces from when it was fast", "BEFORE", ""},
    {"profile", FLAG_SLURM, .help = "write the plan as a batch script (default)"},
    {"profile", FLAG_KUBERNETES, .help = "write the plan as an MPIJob"},
    {"calibrate", FLAG_OP, .help = UNNAMED_OP},
    {"calibrate", FLAG_OUT, .help = CLUSTER_OUT},
    {"design", FLAG_CLUSTER, .help = "take the nodes and the network from this one"},
    {"design", FLAG_GPUS, .help = "how many GPUs the fabric must join"},
    {"design", FLAG_JOB, .help = "a job that the fabric must serve; repeat it for each"},
    {"design", FLAG_NODE_TYPE, .help = "a node type or a GPU (default: dgx-h100)"},
    {"design", FLAG_OUT, .help = CLUSTER_OUT},
    {"sweep", FLAG_SLURM, .help = "write a job array that runs the sweep"},
    {"compare", FLAG_CLUSTER, .help = "where the two jobs run"},
    {"place", FLAG_TO, .help = "the host file is for srun (default), mpirun or torchrun",
     .choices = "srun mpirun torchrun"},
    {"tune", FLAG_TO, .help = "write the best layout for megatron, torchtitan, vllm or sglang",
     .choices = "megatron torchtitan vllm sglang"},
    {"replay", FLAG_POLICY, .help = "only this one (default: all): " RULE_WORDS, .choices = RULES},
    {"replay", FLAG_BASELINE, .help = "the site's rule now (default: slurm-tree): " RULE_WORDS,
     .choices = RULES},
    {"replay", FLAG_TO, .help = "write the rule as Slurm's job-submit, or as a kueue-policy",
     .choices = "job-submit kueue-policy"},
    {"replay", FLAG_PARTITION, .help = "job-submit changes only this one's jobs"},
    {"import", FLAG_NODELIST, .help = "the hosts of the captures that are compute nodes"},
    {"import", FLAG_OUT, .help = CLUSTER_OUT},
    {"check", FLAG_NODELIST, .help = "the hosts of the captures that are compute nodes"},
    {"init", FLAG_OUT, .help = "write a new .yaml file"},
};

flag_row describe_flag(const char *verb, flag which)
{
    flag_row row = flags[which];
    for (int i = 0; i < COUNT(overrides); i++) {
        if (overrides[i].which != which || strcmp(overrides[i].verb, verb) != 0)
            continue;
        row.help = overrides[i].help;
        if (overrides[i].value != NULL)
            row.value = overrides[i].value;
        if (overrides[i].choices != NULL)
            row.choices = *overrides[i].choices != '\0' ? overrides[i].choices : NULL;
    }
    return row;
}

const char *flag_name(flag which)
{
    return flags[which].name;
}

flag first_flag(flag_set set)
{
    flag which = 0;
    while ((set & TAKES(which)) == 0)
        which++;
    return which;
}

flag_set flags_in(const form *each)
{
    return each->chosen_by | each->required | each->flags;
}

flag_set flags_of(const command *verb)
{
    flag_set all = 0;
    EACH_FORM (each, verb)
        all |= flags_in(each);
    return all;
}
