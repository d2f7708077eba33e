/* place, submit and replay. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

#define TAKES_CHOICE                                                                               \
    (TAKES_REPORT | TAKES(FLAG_POLICY) | TAKES(FLAG_FREE) | TAKES(FLAG_EXCLUDE) | TAKES(FLAG_SEED))
#define TAKES_PLACING                                                                              \
    (TAKES_CHOICE | TAKES(FLAG_BASELINE) | TAKES(FLAG_NODES) | TAKES(FLAG_RUNNING))
#define TAKES_REPLAY (TAKES_CHOICE | TAKES(FLAG_BASELINE) | TAKES(FLAG_MIX))

static bool read_options(const invocation *call, rspn_place_options *options, rspn_error *err)
{
    options->policy = call->values[FLAG_POLICY];
    options->baseline = call->values[FLAG_BASELINE];
    options->free = call->values[FLAG_FREE];
    options->exclude = call->values[FLAG_EXCLUDE];
    options->running = call->values[FLAG_RUNNING];
    options->partition = call->values[FLAG_PARTITION];
    options->name_space = call->values[FLAG_NAMESPACE];
    options->dry_run = has_flag(call, FLAG_DRY_RUN);
    int timeout_s = (int)options->timeout_s;
    bool done = flag_seed(call, &options->seed, err) &&
                flag_count(call, FLAG_NODES, &options->nodes, err) &&
                flag_seconds(call, FLAG_TIMEOUT, &timeout_s, err);
    options->timeout_s = timeout_s;
    return done;
}

static bool order_allocation(const invocation *call, rspn_place_options *options, rspn_error *err)
{
    options->order_all = true;
    options->launcher = has_flag(call, FLAG_TO) ? call->values[FLAG_TO] : "srun";
    if (options->free == NULL)
        options->free = getenv("SLURM_JOB_NODELIST");
    return options->free != NULL ||
           misuse(err, "run it inside a Slurm job, or give the nodes with --free",
                  "--order has no allocation to order");
}

static bool place(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                  rspn_error *err)
{
    rspn_place_options options = RSPN_PLACE_OPTIONS_INIT;
    job_list list = {0};
    bool done = read_options(call, &options, err) &&
                (!has_flag(call, FLAG_ORDER) || order_allocation(call, &options, err)) &&
                load_jobs_after_cluster(call, &list, err);
    done = done && (has_flag(call, FLAG_SLURM) ? rspn_place_in_slurm : rspn_place_job)(
                       cluster, list.jobs, list.count, &options, result, err) == RSPN_OK;
    free_jobs(&list);
    return done;
}

static bool release_gangs(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                          rspn_error *err)
{
    if (has_flag(call, FLAG_LOOP) && has_flag(call, FLAG_OUT))
        return misuse(err, "keep one", "--loop does not go with --out");
    rspn_place_options options = RSPN_PLACE_OPTIONS_INIT;
    rspn_job *job = NULL;
    bool done = read_options(call, &options, err) &&
                load_optional_job(call, call->operands[1], &job, err) &&
                rspn_place_in_kubernetes(cluster, job, &options, result, err) == RSPN_OK;
    rspn_job_free(job);
    return done;
}

const command place_command = {
    .name = "place",
    .summary = "Which nodes, in which order? Jobs that name their `nodes` are running already.",
    .examples = "  sbatch -w \"$(railspine place cluster.yaml job.yaml --slurm)\" train.sh\n"
                "  railspine place cluster.yaml -N 16 --free 'gpu[001-040]'\n"
                "  railspine place cluster.yaml job.yaml --order --to mpirun --out hosts\n"
                "  railspine place cluster.yaml --kubernetes --loop 10\n",
    .forms = {{.operands = "CLUSTER [JOB...]",
               .least_operands = 1,
               .most_operands = INT_MAX,
               .flags = TAKES_PLACING,
               .takes_job = true,
               .gives = GIVES_OUTPUT,
               .ask = place},
              {.chosen_by = TAKES(FLAG_ORDER),
               .operands = "CLUSTER [JOB...]",
               .least_operands = 1,
               .most_operands = INT_MAX,
               .flags = TAKES_PLACING | TAKES(FLAG_TO),
               .takes_job = true,
               .gives = GIVES_OUTPUT,
               .ask = place},
              {.chosen_by = TAKES(FLAG_SLURM),
               .operands = "CLUSTER [JOB...]",
               .least_operands = 1,
               .most_operands = INT_MAX,
               .flags = TAKES_PLACING | TAKES(FLAG_PARTITION) | TAKES(FLAG_TIMEOUT),
               .takes_job = true,
               .gives = GIVES_OUTPUT,
               .ask = place},
              {.chosen_by = TAKES(FLAG_KUBERNETES),
               .operands = "CLUSTER [JOB]",
               .least_operands = 1,
               .most_operands = 2,
               .flags = (TAKES_PLACING & ~TAKES(FLAG_NODES)) | TAKES(FLAG_NAMESPACE) |
                        TAKES(FLAG_LOOP) | TAKES(FLAG_TIMEOUT) | TAKES(FLAG_DRY_RUN),
               .takes_job = true,
               .ask = release_gangs,
               .loop_list = "gangs"}},
};

static bool submit(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                   rspn_error *err)
{
    rspn_place_options options = RSPN_PLACE_OPTIONS_INIT;
    job_list list = {0};
    bool done = read_options(call, &options, err) && load_jobs_after_cluster(call, &list, err);
    if (options.partition == NULL)
        options.partition = getenv("SBATCH_PARTITION");
    done = done && rspn_submit_to_slurm(cluster, list.jobs, list.count, call->forwarded,
                                        call->forwarded_count, &options, result, err) == RSPN_OK;
    free_jobs(&list);
    return done;
}

const command submit_command = {
    .name = "submit",
    .summary = "Place a job among Slurm's idle nodes, and run its batch script there.",
    .examples = "  railspine submit cluster.yaml job.yaml -- --time=4:00:00 train.sh\n"
                "  railspine submit cluster.yaml -N 8 -p batch -- train.sh\n",
    .forwards = true,
    .forms = {{.operands = "CLUSTER [JOB...] -- SBATCH_ARGUMENT...",
               .least_operands = 1,
               .most_operands = INT_MAX,
               .flags = (TAKES_PLACING & ~TAKES(FLAG_OUT)) | TAKES(FLAG_PARTITION) |
                        TAKES(FLAG_TIMEOUT) | TAKES(FLAG_DRY_RUN),
               .takes_job = true,
               .gives = GIVES_OUTPUT,
               .ask = submit}},
};

static bool replay(const invocation *call, const rspn_cluster *cluster, rspn_result **result,
                   rspn_error *err)
{
    rspn_place_options options = RSPN_PLACE_OPTIONS_INIT;
    options.mix = call->listed;
    options.mix_count = call->listed_count;
    options.to = call->values[FLAG_TO];
    if (has_flag(call, FLAG_PARTITION) && strcmp(options.to, "kueue-policy") == 0)
        return misuse(err, "label each namespace that the policy is for with railspine/rule=on",
                      "-p names a partition of Slurm's, and does not go with --to kueue-policy");
    return read_options(call, &options, err) &&
           rspn_replay_queue(cluster, call->operands[1], &options, result, err) == RSPN_OK;
}

const command replay_command = {
    .name = "replay",
    .summary = "Which scheduling rule suits a real queue, from sacct or a CSV?",
    .examples = "  sacct -aXP -S 2026-01-01 -o JobID,Submit,Start,End,Elapsed,AllocTRES >jobs.txt\n"
                "  railspine replay cluster.yaml jobs.txt --mix moe.yaml=30% --mix llama3-70b=70%\n"
                "  railspine replay cluster.yaml jobs.txt --mix moe.yaml=30% --to job-submit\n",
    .forms = {{.operands = "CLUSTER HISTORY",
               .least_operands = 2,
               .most_operands = 2,
               .flags = TAKES_REPLAY,
               .ask = replay},
              {.chosen_by = TAKES(FLAG_TO),
               .operands = "CLUSTER HISTORY",
               .least_operands = 2,
               .most_operands = 2,
               .flags = TAKES_REPLAY | TAKES(FLAG_PARTITION),
               .gives = GIVES_OUTPUT,
               .ask = replay}},
};
