#include "sim/training/lanes.h"

#include "base/util/numeric.h"
#include "sim/training/kernel.h"
#include "sim/training/sample.h"
#include "sim/training/stage.h"

/* Smaller jobs are quick without these short cuts. */
enum { FEWEST_WIDENED_GPUS = 512, FEWEST_SAMPLED_GPUS = 256 };

/* A send has too few channels to take much from compute. */
rspn_process_group rspn_group_for(const char *name, rspn_cause cause, rspn_ranks ranks)
{
    bool sends = cause == RSPN_BY_PP;
    return (rspn_process_group){name, (int)cause, ranks, .overlaps_freely = sends,
                                .frequent = sends};
}

typedef struct {
    rspn_arena *arena;
    const rspn_graph *graph;
    const rspn_job_spec *job;
    const int *gpus;
    rspn_stage_work stages;
    int width;                       /* of a lane, in GPUs */
    const rspn_stage_sample *sample; /* if a lane is a whole stage; else NULL */
    rspn_lanes *out;
    rspn_map program_index; /* by stage and GPU type */
    RSPN_VEC(const rspn_program *) programs;
} lane_builder;

static int gpu_at(const lane_builder *work, int stage, int in_stage)
{
    return work->gpus[rspn_rank_of(work->job, stage, in_stage)];
}

static int lane_at(const lane_builder *work, int stage, int in_stage)
{
    return (stage * rspn_stage_gpus(work->job) + in_stage) / work->width;
}

static bool posts_on(const lane_builder *work, int stage, int port)
{
    const rspn_program *program = work->out->lanes.items[lane_at(work, stage, 0)].program;
    return program->ports.items[port].messages.count > 0;
}

static const rspn_program *program_for(lane_builder *work, int stage, const rspn_gpu_type *gpu)
{
    uint64_t key = rspn_hash((uint64_t)(uintptr_t)gpu->name, (uint64_t)stage);
    int index = rspn_map_intern(work->arena, &work->program_index, key, work->programs.count);
    if (index == work->programs.count)
        RSPN_PUSH(work->arena, work->programs,
                  work->stages.program(work->arena, work->job, stage, gpu));
    return work->programs.items[index];
}

/* A lane goes at the pace of its slowest GPU. */
static bool add_lane(lane_builder *work, int stage, rspn_range gpus, rspn_error *err)
{
    int slowest_gpu = gpu_at(work, stage, gpus.first);
    double slowest_s = -1;
    for (int i = gpus.first; i < gpus.first + gpus.count; i++) {
        int gpu = gpu_at(work, stage, i);
        const rspn_gpu_type *type = &rspn_node_of(work->graph, gpu)->group->gpu;
        if (!rspn_check_precision(work->job, type, err))
            return false;
        const rspn_program *program = program_for(work, stage, type);
        if (program->compute_s * work->graph->gpus[gpu].slowdown > slowest_s) {
            slowest_gpu = gpu;
            slowest_s = program->compute_s * work->graph->gpus[gpu].slowdown;
        }
    }
    const rspn_program *slowest =
        program_for(work, stage, &rspn_node_of(work->graph, slowest_gpu)->group->gpu);
    rspn_lanes_add(work->arena, work->out, work->graph, slowest, slowest_gpu);
    return true;
}

/* Lists the GPUs of a stage from `first` on, communicator by communicator. */
static void list_along(const rspn_job_spec *job, const int *gpus, int stage, rspn_port_axis along,
                       rspn_range listed, int *members)
{
    for (int first = listed.first; first < listed.first + listed.count;
         first += along.stride * along.size)
        for (int offset = 0; offset < along.stride; offset++)
            for (int i = 0; i < along.size; i++)
                *members++ = gpus[rspn_rank_of(job, stage, first + offset + i * along.stride)];
}

rspn_ranks rspn_ranks_along(rspn_arena *arena, const rspn_job_spec *job, const int *gpus, int stage,
                            rspn_port_axis along, int first)
{
    int together = rspn_common_multiple(along.stride * along.size, job->tp);
    int *members = RSPN_NEW(arena, int, together);
    list_along(job, gpus, stage, along, (rspn_range){first, together}, members);
    return (rspn_ranks){members, together / along.size, along.size};
}

/* The GPUs that a group of lanes routes: all of them, or those that are distinct. */
static rspn_gpu_blocks blocks_of(const lane_builder *work, const int stages[2], rspn_range gpus,
                                 int span)
{
    if (work->sample != NULL)
        return rspn_distinct_blocks(work->arena, work->sample, stages, span);
    return (rspn_gpu_blocks){gpus.count,
                             .firsts = {RSPN_COPY(work->arena, int, &gpus.first, 1), 1, 1}};
}

static int add_group(const lane_builder *work, rspn_process_group group,
                     const rspn_gpu_blocks *blocks)
{
    if (work->sample != NULL) {
        int *copies = RSPN_NEW(work->arena, int, group.ranks.group_count);
        for (int i = 0; i < group.ranks.group_count; i++)
            copies[i] = blocks->copies.items[i / (group.ranks.group_count / blocks->copies.count)];
        group.sample = RSPN_COPY(work->arena, rspn_rank_sample,
                                 &((rspn_rank_sample){work->sample->nodes, copies}), 1);
    }
    return rspn_lanes_add_group(work->arena, work->out, group);
}

static void connect_along(const lane_builder *work, int stage, int port, rspn_port_axis along)
{
    int span = along.stride * along.size;
    int together = rspn_common_multiple(span, work->width);
    for (int first = 0; first < rspn_stage_gpus(work->job); first += together) {
        rspn_gpu_blocks blocks =
            blocks_of(work, (int[]){stage, stage}, (rspn_range){first, together}, span);
        int count = blocks.firsts.count * blocks.size;
        int *members = RSPN_NEW(work->arena, int, count);
        for (int i = 0; i < blocks.firsts.count; i++)
            list_along(work->job, work->gpus, stage, along,
                       (rspn_range){blocks.firsts.items[i], blocks.size},
                       members + (ptrdiff_t)i * blocks.size);
        rspn_ranks ranks = {members, count / along.size, along.size};
        int group = add_group(work, rspn_group_for(along.name, along.cause, ranks), &blocks);
        for (int gpu = first; gpu < first + together; gpu += work->width)
            rspn_lanes_join(work->out, lane_at(work, stage, gpu), port, group);
    }
}

static void connect_within(const lane_builder *work, int stage)
{
    for (int port = 0; port < work->stages.ports; port++)
        if (posts_on(work, stage, port))
            connect_along(work, stage, port, work->stages.axis_of_port(work->job, port));
}

/* Connects each lane of a stage to the same lane of another. A hand-over lists the senders and then
 * the receivers, and an all-reduce lists pairs. */
static void connect_stages(const lane_builder *work, const char *name, const int stages[2],
                           const int ports[2])
{
    bool pairs = ports[0] == ports[1];
    if (!posts_on(work, stages[0], ports[0]))
        return;
    for (int first = 0; first < rspn_stage_gpus(work->job); first += work->width) {
        rspn_gpu_blocks blocks =
            blocks_of(work, stages, (rspn_range){first, work->width}, work->job->tp);
        int size = pairs ? 1 : work->job->tp;
        int count = blocks.firsts.count * blocks.size;
        int *gpus = RSPN_NEW(work->arena, int, 2 * count);
        for (int i = 0; i < count; i++)
            for (int side = 0; side < 2; side++)
                gpus[(i / size * 2 + side) * size + i % size] = gpu_at(
                    work, stages[side], blocks.firsts.items[i / blocks.size] + i % blocks.size);
        rspn_ranks ranks = {gpus, count / size, 2 * size};
        int group = add_group(work, rspn_group_for(name, RSPN_BY_PP, ranks), &blocks);
        for (int side = 0; side < 2; side++)
            rspn_lanes_join(work->out, lane_at(work, stages[side], first), ports[side], group);
    }
}

/* Activations go from one stage to the other, by the ports `shift` after the usual ones. */
static void connect_chunks(const lane_builder *work, int from, int to, int shift)
{
    connect_stages(work, "activations", (int[]){from, to},
                   (int[]){RSPN_TO_NEXT + shift, RSPN_FROM_PREVIOUS + shift});
    connect_stages(work, "their gradients", (int[]){to, from},
                   (int[]){RSPN_TO_PREVIOUS + shift, RSPN_FROM_NEXT + shift});
}

static bool add_lanes(lane_builder *work, rspn_error *err)
{
    for (int stage = 0; stage < work->job->pp; stage++)
        for (int first = 0; first < rspn_stage_gpus(work->job); first += work->width)
            if (!add_lane(work, stage,
                          work->sample != NULL ? work->sample->gpus
                                               : (rspn_range){first, work->width},
                          err))
                return false;
    return true;
}

bool rspn_stage_lanes_build(rspn_arena *arena, const rspn_graph *graph, const rspn_placed_job *job,
                            rspn_stage_work stages, rspn_lanes *out, rspn_error *err)
{
    *out = (rspn_lanes){0};
    lane_builder work = {arena, graph, &job->spec, job->gpus, stages, job->spec.tp, .out = out};
    if (!add_lanes(&work, err))
        return false;
    for (int stage = 0; stage < job->spec.pp; stage++)
        connect_within(&work, stage);
    return true;
}

static bool build_step(lane_builder *work, rspn_error *err)
{
    int stages = work->job->pp;
    *work->out = (rspn_lanes){0};
    if (!add_lanes(work, err))
        return false;
    for (int stage = 0; stage < stages; stage++) {
        int next = (stage + 1) % stages;
        connect_within(work, stage);
        connect_chunks(work, stage, next, 0);
        connect_chunks(work, next, stage, RSPN_RETURNING_PORTS - RSPN_TO_NEXT);
    }
    connect_stages(work, "tied embedding", (int[]){0, stages - 1},
                   (int[]){RSPN_TIED_PORT, RSPN_TIED_PORT});
    return true;
}

/* Where the edges of nodes cut some groups and not others, the lanes keep different paces. */
static int expert_lane_gpus(const rspn_job_spec *job)
{
    int gpus = rspn_common_multiple(job->tp, job->ep * rspn_expert_tp(job));
    return rspn_aligns_with_nodes(job, gpus) && rspn_aligns_with_nodes(job, job->tp) ? gpus
                                                                                     : job->tp;
}

/* Folding is exact on a healthy adaptive fabric, and so leads to the same samples of packets. */
static bool folds_and_congests(const rspn_graph *graph)
{
    const rspn_cluster_spec *spec = graph->spec;
    return spec->fabric.routing == RSPN_ADAPTIVE && rspn_is_healthy(graph) &&
           spec->fabric.oversubscription[0] * spec->fabric.oversubscription[1] > 1;
}

bool rspn_lanes_build(rspn_arena *arena, const rspn_graph *graph, const rspn_placed_job *job,
                      rspn_lane_width widest, rspn_lanes *out, rspn_error *err)
{
    if (job->lanes != NULL) {
        *out = *job->lanes;
        return true;
    }
    const rspn_job_spec *spec = &job->spec;
    rspn_stage_work step = {rspn_stage_program, rspn_axis_of_port, RSPN_TIED_PORT};
    lane_builder work = {arena, graph, spec, job->gpus, step, rspn_stage_gpus(spec), .out = out};
    widest = spec->node_gpus > 0 ? widest : RSPN_TENSOR_LANES;
    if (widest == RSPN_STAGE_LANES && rspn_job_gpus(spec) >= FEWEST_SAMPLED_GPUS)
        work.sample = rspn_stage_sample_of(arena, graph, job);
    if (work.sample != NULL) {
        if (!build_step(&work, err))
            return false;
        out->alike_nodes = work.width / work.sample->gpus.count - 1;
        if (rspn_switches_keep_up(arena, graph, out))
            return true;
    }
    work.sample = NULL;
    work.width = spec->tp;
    if (widest >= RSPN_EXPERT_LANES && rspn_job_gpus(spec) >= FEWEST_WIDENED_GPUS && spec->ep > 1 &&
        !folds_and_congests(graph))
        work.width = expert_lane_gpus(spec);
    return build_step(&work, err);
}
