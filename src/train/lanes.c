#include "train/lanes.h"

#include "base/numeric.h"
#include "train/compute.h"
#include "train/layout.h"

const char *const rspn_cause_names[] = {"tp", "cp", "ep", "pp", "dp", "checkpoint"};

typedef struct {
    rspn_arena *arena;
    const rspn_graph *graph;
    const rspn_job_spec *job;
    const int *gpus;
    rspn_lanes *out;
    rspn_map program_index; /* by stage and GPU type */
    RSPN_VEC(const rspn_program *) programs;
} assembly;

static int gpu_at(const assembly *work, int tensor, int replica, int stage)
{
    return work->gpus[rspn_rank_of(work->job, tensor, replica, stage)];
}

static rspn_lane *lane_at(const assembly *work, int replica, int stage)
{
    return &work->out->lanes.items[stage * work->job->dp + replica];
}

static const rspn_program *program_for(assembly *work, int stage, const rspn_gpu_type *gpu)
{
    uint64_t key = rspn_hash((uint64_t)(uintptr_t)gpu->name, (uint64_t)stage);
    int index = rspn_map_intern(work->arena, &work->program_index, key, work->programs.count);
    if (index == work->programs.count)
        RSPN_PUSH(work->arena, work->programs,
                  rspn_program_build(work->arena, work->job, stage, gpu));
    return work->programs.items[index];
}

/* A lane goes at the pace of its slowest GPU. */
static bool add_lane(assembly *work, int replica, int stage, rspn_error *err)
{
    rspn_lane lane = {.count = 1};
    for (int tensor = 0; tensor < work->job->tp; tensor++) {
        int gpu = gpu_at(work, tensor, replica, stage);
        const rspn_gpu_type *type = &rspn_node_of(work->graph, gpu)->group->gpu;
        if (rspn_peak_flops_per_s(type, work->job->precision) == 0)
            return rspn_fail(err, "bad-precision", rspn_job_place(work->job, "precision", NULL),
                             "the %s cannot compute in %s" RSPN_HELP "use bf16", type->name,
                             rspn_precision_names[work->job->precision]);
        const rspn_program *program = program_for(work, stage, type);
        double slowdown = work->graph->gpus[gpu].slowdown;
        if (lane.program == NULL ||
            program->compute_s * slowdown > lane.program->compute_s * lane.slowdown) {
            lane.program = program;
            lane.slowdown = slowdown;
        }
    }
    for (int port = 0; port < RSPN_PORTS; port++)
        lane.groups[port] = RSPN_NONE;
    RSPN_PUSH(work->arena, work->out->lanes, lane);
    return true;
}

static int add_group(const assembly *work, rspn_cause cause, rspn_ranks ranks)
{
    RSPN_PUSH(work->arena, work->out->groups, (rspn_process_group){.cause = cause, .ranks = ranks});
    return work->out->groups.count - 1;
}

static void join(const assembly *work, int index, rspn_lane *lane, rspn_lane_port port)
{
    rspn_process_group *group = &work->out->groups.items[index];
    lane->groups[port] = index;
    group->waiters += lane->count;
    if (port != RSPN_FROM_PREVIOUS && port != RSPN_FROM_NEXT) {
        group->posters += lane->count;
        group->messages = &lane->program->messages[port];
    }
}

/* The GPUs of one replica's lanes at two stages, or at one if they are the same. */
static rspn_ranks lane_ranks(const assembly *work, int replica, int stage, int second_stage)
{
    int tp = work->job->tp;
    int size = stage == second_stage ? tp : 2 * tp;
    int *gpus = RSPN_NEW(work->arena, int, size);
    for (int i = 0; i < size; i++)
        gpus[i] = gpu_at(work, i % tp, replica, i < tp ? stage : second_stage);
    return (rspn_ranks){gpus, 1, size};
}

static void connect_stages(const assembly *work, int replica, int from, int to)
{
    int group = add_group(work, RSPN_BY_PP, lane_ranks(work, replica, from, to));
    join(work, group, lane_at(work, replica, from), to > from ? RSPN_TO_NEXT : RSPN_TO_PREVIOUS);
    join(work, group, lane_at(work, replica, to), to > from ? RSPN_FROM_PREVIOUS : RSPN_FROM_NEXT);
}

static void connect_replicas(const assembly *work, int stage)
{
    const rspn_job_spec *job = work->job;
    int *gpus = RSPN_NEW(work->arena, int, job->tp * job->dp);
    for (int i = 0; i < job->tp * job->dp; i++)
        gpus[i] = gpu_at(work, i / job->dp, i % job->dp, stage);
    int group = add_group(work, RSPN_BY_DP, (rspn_ranks){gpus, job->tp, job->dp});
    for (int replica = 0; replica < job->dp; replica++)
        join(work, group, lane_at(work, replica, stage), RSPN_DATA_PORT);
}

static void connect_stage(const assembly *work, int stage)
{
    for (int replica = 0; replica < work->job->dp; replica++) {
        if (work->job->tp > 1)
            join(work, add_group(work, RSPN_BY_TP, lane_ranks(work, replica, stage, stage)),
                 lane_at(work, replica, stage), RSPN_TENSOR_PORT);
        if (stage > 0) {
            connect_stages(work, replica, stage - 1, stage);
            connect_stages(work, replica, stage, stage - 1);
        }
    }
    if (work->job->dp > 1)
        connect_replicas(work, stage);
}

bool rspn_lanes_build(rspn_arena *arena, const rspn_graph *graph, const rspn_placed_job *job,
                      rspn_lanes *out, rspn_error *err)
{
    *out = (rspn_lanes){0};
    assembly work = {
        .arena = arena, .graph = graph, .job = &job->spec, .gpus = job->gpus, .out = out};
    for (int stage = 0; stage < job->spec.pp; stage++)
        for (int replica = 0; replica < job->spec.dp; replica++)
            if (!add_lane(&work, replica, stage, err))
                return false;
    for (int stage = 0; stage < job->spec.pp; stage++)
        connect_stage(&work, stage);
    return true;
}
