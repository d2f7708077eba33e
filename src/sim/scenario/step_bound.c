#include "sim/scenario/step_bound.h"

#include <assert.h>
#include <math.h>

#include "base/util/map.h"
#include "base/util/numeric.h"
#include "sim/scenario/lone_pipeline.h"
#include "sim/training/launch.h"
#include "sim/training/schedule.h"
#include "sim/training/stage.h"

/* Of one micro-batch, with the collectives that it waits for. */
typedef struct {
    double forward_s, backward_s, weights_s;
} pass_times;

typedef struct {
    rspn_part part;
    int count;
} part_kind;

struct rspn_step_bounds {
    rspn_arena *arena;
    rspn_group_timer *timer;
    const rspn_node_group *kind;
    RSPN_VEC(part_kind) parts;
    int *kind_of_part; /* by its number in the model */
    rspn_map by_traits;
    RSPN_VEC(pass_times) passes; /* by traits, and then by kind of part */
};

rspn_step_bounds *rspn_step_bounds_new(rspn_arena *arena, rspn_group_timer *timer,
                                       const rspn_job_spec *job, const rspn_node_group *kind)
{
    rspn_step_bounds *bounds = RSPN_NEW(arena, rspn_step_bounds, 1);
    *bounds = (rspn_step_bounds){arena, timer, kind,
                                 .kind_of_part = RSPN_NEW(arena, int, job->model.layers + 2)};
    rspn_map seen = {0};
    for (int number = 0; number < job->model.layers + 2; number++) {
        rspn_part part = rspn_part_at(&job->model, number);
        int index = rspn_map_intern(
            arena, &seen, rspn_hash(rspn_hash(part.kind, part.layer.mixer), part.layer.block),
            seen.count);
        if (index == bounds->parts.count)
            RSPN_PUSH(arena, bounds->parts, (part_kind){part, 0});
        assert(bounds->parts.items != NULL);
        bounds->parts.items[index].count++;
        bounds->kind_of_part[number] = index;
    }
    return bounds;
}

/* All that a pass depends on, of what a search varies. */
static uint64_t traits_of(const rspn_job_spec *job, rspn_known known)
{
    const int traits[] = {
        job->tp, job->cp, job->ep, rspn_expert_tp(job), (int)rspn_micro_sequences(job),
        job->stack.fused_dispatch, job->flash_attention, job->sequence_parallel,
        (int)job->recompute, rspn_parts_backward(job), job->tp_overlap && job->tp > 1,
        rspn_overlaps_dispatch(job),
        rspn_streams_gradients(job) && rspn_copies_of(job, RSPN_COMMON).shards > 1,
        rspn_streams_gradients(job) && rspn_copies_of(job, RSPN_ROUTED).shards > 1,
        known >= RSPN_KNOWN_ROUTES, known >= RSPN_KNOWN_OVERLAPS,
        /* The ranks that a group spans, which the order may stretch. */
        rspn_rank_of(job, 0, rspn_max(job->tp * job->cp, job->ep * rspn_expert_tp(job)) - 1)};
    return rspn_hash_ints(traits, RSPN_COUNT(traits));
}

static void time_passes(rspn_step_bounds *bounds, const rspn_placed_job *placed, rspn_known known,
                        const rspn_gpu_type *gpu, double slowdown)
{
    const rspn_job_spec *job = &placed->spec;
    rspn_arena *scratch = rspn_arena_child(bounds->arena);
    int blocks = bounds->parts.count * RSPN_DIRECTIONS;
    int directions = 2 + rspn_parts_backward(job);
    rspn_compute compute = rspn_compute_times(job, gpu);
    rspn_program_writer writer = rspn_program_new(scratch, "passes", blocks, RSPN_SHARD_PORT);
    for (int block = 0; block < blocks; block++) {
        rspn_begin_block(&writer, block, 1);
        if (block % RSPN_DIRECTIONS < directions)
            rspn_write_part(&writer, job, &compute,
                            bounds->parts.items[block / RSPN_DIRECTIONS].part,
                            (rspn_direction)(block % RSPN_DIRECTIONS));
    }
    rspn_message_time *times[RSPN_SHARD_PORT];
    for (int port = 0; port < RSPN_SHARD_PORT; port++) {
        const rspn_messages *sent = &writer.program->ports.items[port].messages;
        times[port] = RSPN_NEW(scratch, rspn_message_time, sent->count);
        for (int i = 0; i < sent->count; i++) {
            if (known >= RSPN_KNOWN_ROUTES)
                times[port][i] = rspn_time_message(bounds->timer, placed, 0, port, &sent->items[i]);
            else
                times[port][i].duration_s =
                    rspn_line_rate_s(bounds->kind, job, port, &sent->items[i]);
            /* An overlap that is only assumed may turn out to cost more than it hides. */
            times[port][i].from_compute_s *= known >= RSPN_KNOWN_OVERLAPS;
        }
    }
    double *blocks_s = RSPN_NEW(scratch, double, blocks);
    rspn_time_blocks(scratch, (rspn_lone_stage){writer.program, slowdown}, times, blocks_s);
    for (const double *each = blocks_s; each < blocks_s + blocks; each += RSPN_DIRECTIONS)
        RSPN_PUSH(bounds->arena, bounds->passes,
                  (pass_times){each[RSPN_FORWARD], each[RSPN_BACKWARD], each[RSPN_WEIGHTS]});
    rspn_arena_free(scratch);
}

/* By kind of part. Valid until the next call. */
static const pass_times *passes_of(rspn_step_bounds *bounds, const rspn_placed_job *placed,
                                   rspn_known known, const rspn_gpu_type *gpu, double slowdown)
{
    uint64_t key = rspn_hash_double(traits_of(&placed->spec, known) + (uintptr_t)gpu, slowdown);
    int first = rspn_map_intern(bounds->arena, &bounds->by_traits, key, bounds->passes.count);
    if (first == bounds->passes.count)
        time_passes(bounds, placed, known, gpu, slowdown);
    return &bounds->passes.items[first];
}

static void add_passes(pass_times *sum, pass_times more, int times)
{
    sum->forward_s += times * more.forward_s;
    sum->backward_s += times * more.backward_s;
    sum->weights_s += times * more.weights_s;
}

static double total_s(pass_times passes)
{
    return passes.forward_s + passes.backward_s + passes.weights_s;
}

/* However the model is cut, some stage has its share of the work and of the layers, and the stages
 * start at least a layer apart. */
static double any_chunks_s(const rspn_step_bounds *bounds, const rspn_job_spec *job,
                           const pass_times *passes, pass_times model)
{
    pass_times layer = model;
    for (int i = 0; i < bounds->parts.count; i++)
        if (bounds->parts.items[i].part.kind == RSPN_LAYER && total_s(passes[i]) < total_s(layer))
            layer = passes[i];
    double micro_batches = rspn_job_micro_batches(job);
    return fmax(micro_batches * total_s(model) / job->pp +
                    rspn_max(0, job->pp - 2) * layer.forward_s / 2,
                micro_batches * rspn_divide_up(job->model.layers, job->pp) * total_s(layer));
}

/* A stage starts once a micro-batch has reached it. Its last gradient must then go back to the
 * first stage, unless it can spend that time on the weights' gradients. */
static double known_chunks_s(const rspn_step_bounds *bounds, const rspn_job_spec *job,
                             const pass_times *passes)
{
    double bound_s = 0;
    double around_s = 0;
    for (int stage = 0; stage < job->pp; stage++) {
        pass_times own = {0};
        pass_times first = {0};
        for (int chunk = 0; chunk < rspn_stage_chunks(job); chunk++) {
            rspn_range parts = rspn_chunk_parts(job, rspn_stage_chunk(job, stage, chunk));
            for (int i = parts.first; i < parts.first + parts.count; i++)
                add_passes(&own, passes[bounds->kind_of_part[i]], 1);
            first = chunk == 0 ? own : first;
        }
        bound_s = fmax(bound_s, around_s + rspn_job_micro_batches(job) * total_s(own));
        around_s += first.forward_s + (rspn_parts_backward(job) ? 0 : first.backward_s);
    }
    return bound_s;
}

/* The first stage must also gather its weights and reduce its gradients. Unless every micro-batch
 * does so, only the first and the last round of passes can hide that. */
static double with_replicas_s(const rspn_step_bounds *bounds, const rspn_job_spec *job,
                              double passes_s, pass_times model)
{
    double micro_batches = rspn_job_micro_batches(job);
    double hiding_s = rspn_streams_gradients(job) || job->schedule == RSPN_GPIPE
                          ? passes_s
                          : rspn_min(job->pp, 2) * total_s(model);
    double bound_s = passes_s;
    for (rspn_family family = 0; family < RSPN_FAMILIES; family++) {
        double parameters = rspn_stage_parameters(job, 0, family);
        if (parameters == 0)
            continue;
        rspn_copies copies = rspn_copies_of(job, family);
        double gathered = RSPN_VALUE_BYTES * (rspn_streams_weights(job) ? 2 * micro_batches : 1);
        double reduced =
            job->stack.reduced_bytes * (rspn_streams_gradients(job) ? micro_batches : 1);
        rspn_message sharded = {RSPN_ALL_GATHER, parameters * (gathered + reduced), .repeat = 1};
        rspn_message copied = {RSPN_ALL_REDUCE,
                               parameters * job->stack.reduced_bytes / copies.shards, .repeat = 1};
        double busy_s =
            fmax(rspn_line_rate_s(bounds->kind, job, RSPN_SHARD_PORT + (int)family, &sharded),
                 rspn_line_rate_s(bounds->kind, job, RSPN_REPLICA_PORT + (int)family, &copied));
        bound_s = fmax(bound_s, fmax(0, passes_s - hiding_s) + busy_s);
    }
    return bound_s + rspn_update_s(job, &bounds->kind->gpu, 0);
}

double rspn_step_bound_s(rspn_step_bounds *bounds, const rspn_placed_job *placed, rspn_known known)
{
    const rspn_job_spec *job = &placed->spec;
    const pass_times *passes = passes_of(bounds, placed, known, &bounds->kind->gpu, 1);
    pass_times model = {0};
    for (int i = 0; i < bounds->parts.count; i++)
        add_passes(&model, passes[i], bounds->parts.items[i].count);
    double bound_s = model.forward_s + model.backward_s;
    if (isinf(total_s(model)))
        return total_s(model);
    bound_s = fmax(bound_s, known >= RSPN_KNOWN_CHUNKS ? known_chunks_s(bounds, job, passes)
                                                       : any_chunks_s(bounds, job, passes, model));
    return known >= RSPN_KNOWN_SHARDING ? with_replicas_s(bounds, job, bound_s, model) : bound_s;
}

static int gpu_at(const rspn_placed_job *job, int stage, int in_stage)
{
    return job->gpus[rspn_rank_of(&job->spec, stage, in_stage)];
}

/* The slowest GPU's index in its stage. */
static int find_slowest(const rspn_graph *graph, const rspn_placed_job *job)
{
    int slowest = 0;
    double most = 1;
    for (int stage = 0; stage < job->spec.pp && graph->spec->faults.count > 0; stage++)
        for (int i = 0; i < rspn_stage_gpus(&job->spec); i++)
            if (graph->gpus[gpu_at(job, stage, i)].slowdown > most) {
                most = graph->gpus[gpu_at(job, stage, i)].slowdown;
                slowest = i;
            }
    return slowest;
}

double rspn_pipeline_bound_s(rspn_step_bounds *bounds, const rspn_graph *graph,
                             const rspn_placed_job *placed)
{
    rspn_arena *scratch = rspn_arena_child(bounds->arena);
    int in_stage = find_slowest(graph, placed);
    rspn_lone_stage *stages = RSPN_NEW(scratch, rspn_lone_stage, placed->spec.pp);
    double *passes_s = RSPN_NEW(scratch, double, bounds->parts.count *RSPN_DIRECTIONS);
    for (int stage = 0; stage < placed->spec.pp; stage++) {
        int gpu = gpu_at(placed, stage, in_stage);
        const rspn_gpu_type *type = &rspn_node_of(graph, gpu)->group->gpu;
        double slowdown = graph->gpus[gpu].slowdown;
        const pass_times *passes = passes_of(bounds, placed, RSPN_KNOWN_CHUNKS, type, slowdown);
        /* These have the slowdown already, and will be given it again as compute. */
        for (int i = 0; i < bounds->parts.count; i++) {
            passes_s[i * RSPN_DIRECTIONS + RSPN_FORWARD] = passes[i].forward_s / slowdown;
            passes_s[i * RSPN_DIRECTIONS + RSPN_BACKWARD] = passes[i].backward_s / slowdown;
            passes_s[i * RSPN_DIRECTIONS + RSPN_WEIGHTS] = passes[i].weights_s / slowdown;
        }
        stages[stage] =
            (rspn_lone_stage){rspn_stage_outline(scratch, &placed->spec, stage, type,
                                                 (rspn_part_times){bounds->kind_of_part, passes_s}),
                              slowdown};
    }
    double step_s = rspn_lone_pipeline_s(scratch, bounds->timer, placed, stages);
    rspn_arena_free(scratch);
    return step_s;
}
