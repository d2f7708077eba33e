/* Activations are counted as in Korthikanti et al., "Reducing Activation Recomputation in Large
 * Transformer Models" (2022), for the model's own widths and without dropout. */
#include "sim/training/memory.h"

#include <math.h>

#include "base/util/numeric.h"
#include "model/job/model.h"
#include "sim/training/kernel.h"
#include "sim/training/layout.h"
#include "sim/training/schedule.h"

double rspn_optimizer_bytes(const rspn_job_spec *job)
{
    static const double bytes[] = {
        [RSPN_STATE_FP32] = 4, [RSPN_STATE_BF16] = 2, [RSPN_STATE_FP8] = 1};
    /* Streamed weights have no 16-bit copy but the optimizer's. */
    bool own_weight = job->master_weights == RSPN_STATE_FP32 || rspn_streams_weights(job);
    return (own_weight ? bytes[job->master_weights] : 0) + 2 * bytes[job->moments];
}

/* Which of a layer's activations count: those kept for the backward pass, or all of them. */
typedef struct {
    const rspn_job_spec *job;
    bool all;
} activation_count;

static double unless_recomputed(activation_count of, rspn_module module, double bytes)
{
    return of.all || !rspn_recomputes(of.job, module) ? bytes : 0;
}

/* The functions below give bytes for each token. A matmul keeps its input at its own precision. */

static double residual_bytes(const rspn_job_spec *job)
{
    return RSPN_VALUE_BYTES * rspn_residual_width(&job->model) / rspn_sequence_split(job);
}

/* The input of a norm, and its output. */
static double norm_bytes(activation_count of)
{
    const rspn_job_spec *job = of.job;
    return residual_bytes(job) +
           unless_recomputed(of, RSPN_MODULE_NORMS,
                             rspn_precision_bytes(job->precision) * job->model.hidden /
                                 rspn_sequence_split(job));
}

static double mixer_bytes(activation_count of, rspn_mixer mixer)
{
    const rspn_job_spec *job = of.job;
    if (mixer == RSPN_NO_MIXER)
        return 0;
    rspn_mixer_shape shape;
    rspn_shape_mixer(&job->model, mixer, job->tp, &shape);
    double inputs = shape.query + shape.key + shape.value;
    /* Unfused attention keeps its scores, and a recurrent mixer the input of its convolution. */
    double inner = job->flash_attention ? 0 : shape.heads * job->sequence;
    double narrow = job->model.query_rank + job->model.kv_rank;
    if (rspn_is_recurrent(mixer)) {
        inner = inputs;
        narrow = 0;
    }
    return norm_bytes(of) +
           RSPN_VALUE_BYTES * (unless_recomputed(of, RSPN_MODULE_PROJECTIONS, inputs + shape.gate) +
                               unless_recomputed(of, RSPN_MODULE_ATTENTION, inner) + narrow +
                               shape.output + shape.gate);
}

static double feed_forward_bytes(activation_count of, rspn_feed_forward shape)
{
    return RSPN_VALUE_BYTES * shape.up.outputs +
           unless_recomputed(of, RSPN_MODULE_ACTIVATION,
                             rspn_precision_bytes(of.job->precision) * shape.down.inputs);
}

static double block_bytes(activation_count of, rspn_block_kind block)
{
    const rspn_job_spec *job = of.job;
    const rspn_model *model = &job->model;
    if (block == RSPN_NO_BLOCK)
        return 0;
    bool routed = block == RSPN_EXPERT_BLOCK;
    double dense = feed_forward_bytes(
        of, rspn_model_feed_forward(model, routed ? model->shared_ffn : model->ffn, job->tp));
    if (!routed)
        return norm_bytes(of) + unless_recomputed(of, RSPN_MODULE_MLP, dense);
    double rows = rspn_routed_tokens(job) * rspn_expert_tp(job) / rspn_micro_tokens(job);
    double row = rspn_precision_bytes(job->precision) * rspn_expert_width(model) +
                 feed_forward_bytes(of, rspn_model_expert(model, rspn_expert_tp(job)));
    return norm_bytes(of) +
           unless_recomputed(of, RSPN_MODULE_EXPERTS,
                             unless_recomputed(of, RSPN_MODULE_SHARED_EXPERTS, dense) + rows * row);
}

/* For a whole micro-batch. */
static double layer_bytes(activation_count of, rspn_layer layer)
{
    bool input_alone = !of.all && of.job->recompute == RSPN_RECOMPUTE_FULL;
    return rspn_micro_tokens(of.job) *
           (input_alone ? residual_bytes(of.job)
                        : mixer_bytes(of, layer.mixer) + block_bytes(of, layer.block));
}

double rspn_offloaded_bytes(const rspn_job_spec *job, rspn_part part)
{
    return job->offloaded_activations * rspn_part_layers(job, part) *
           layer_bytes((activation_count){job, false}, part.layer);
}

static double logit_count(const rspn_job_spec *job)
{
    return rspn_micro_tokens(job) * rspn_vocab_share(&job->model, job->tp);
}

/* What the GPU keeps from a forward pass until its backward pass. Logits are 32-bit, unless the
 * loss is fused. */
static double kept_bytes(const rspn_job_spec *job, rspn_part part)
{
    double logits = part.kind == RSPN_HEAD ? (1 + job->mtp_layers) * logit_count(job) : 0;
    return (job->stack.fused_loss ? RSPN_VALUE_BYTES : 4) * logits +
           (1 - job->offloaded_activations) * rspn_part_layers(job, part) *
               layer_bytes((activation_count){job, false}, part.layer);
}

/* Follows the schedule until it repeats. A pass is held until its weights' gradients are made. */
static double in_flight_bytes(const rspn_job_spec *job, int stage, rspn_part_measure *measure)
{
    rspn_stage_order order = rspn_stage_order_of(job, stage);
    rspn_direction freeing = order.passes[RSPN_WEIGHTS] > 0 ? RSPN_WEIGHTS : RSPN_BACKWARD;
    int round = order.chunks * rspn_divide_up(order.micro_batches, order.rounds);
    rspn_pass_cursor cursors[RSPN_DIRECTIONS] = {0};
    double held_bytes = 0;
    double most_bytes = 0;
    double chunks_bytes[RSPN_MOST_VIRTUAL_STAGES];
    rspn_part_gauge gauge = {job, .measure = measure};
    for (int own = 0; own < order.chunks; own++)
        chunks_bytes[own] = rspn_measure_chunk(&gauge, rspn_stage_chunk(job, stage, own));
    for (rspn_pass pass;
         cursors[freeing].done <= round && rspn_next_pass(&order, cursors, &pass);) {
        if (pass.direction == RSPN_FORWARD || pass.direction == freeing)
            held_bytes += (pass.direction == RSPN_FORWARD ? 1 : -1) * chunks_bytes[pass.chunk];
        most_bytes = rspn_larger(most_bytes, held_bytes);
    }
    return most_bytes;
}

/* The layer with most parameters and activations: one with a mixer and a block, experts if any. */
static rspn_part largest_layer(const rspn_job_spec *job)
{
    return (rspn_part){RSPN_LAYER, rspn_mtp_layer(&job->model)};
}

static void add_parameters(const rspn_job_spec *job, rspn_family family, rspn_memory *memory)
{
    double held = rspn_stage_parameters(job, memory->stage, family);
    int shards = rspn_copies_of(job, family).shards;
    double layer = shards > 1 ? rspn_part_parameters(job, largest_layer(job), family) : 0;
    double state_bytes = rspn_optimizer_bytes(job) * held / shards;
    memory->optimizer_bytes += (1 - job->offloaded_optimizer) * state_bytes;
    memory->host_bytes += job->offloaded_optimizer * state_bytes;
    if (job->islands > 1)
        memory->host_bytes +=
            RSPN_OUTER_STATE_BYTES * held / shards / rspn_copies_of(job, family).replicas;
    memory->gradients_bytes +=
        job->stack.gradient_bytes * (rspn_streams_gradients(job) ? held / shards : held);
    if (!job->stack.fused_accumulation && !rspn_streams_gradients(job) &&
        job->stack.gradient_bytes > RSPN_VALUE_BYTES)
        memory->gradients_bytes += RSPN_VALUE_BYTES * held; /* autograd's own, beside their sum */
    if (rspn_streams_gradients(job))
        memory->buffers_bytes += (RSPN_VALUE_BYTES + job->stack.reduced_bytes) * layer;
    /* Streamed weights are cast from the optimizer's own as they are gathered. */
    if (rspn_streams_weights(job) && shards > 1)
        memory->buffers_bytes += RSPN_VALUE_BYTES * (job->stack.prefetch + 1) * layer;
    else
        memory->weights_bytes += RSPN_VALUE_BYTES * held;
}

/* The layer that is in its backward pass has all its activations, whatever is recomputed or
 * offloaded. It also has the gradients on both sides of its block's activation, and the gathered
 * hidden state with its gradient. */
static double working_layer_bytes(const rspn_job_spec *job)
{
    const rspn_model *model = &job->model;
    rspn_part part = largest_layer(job);
    bool routed = part.layer.block == RSPN_EXPERT_BLOCK;
    rspn_feed_forward block = routed ? rspn_model_expert(model, rspn_expert_tp(job))
                                     : rspn_model_feed_forward(model, model->ffn, job->tp);
    double rows = routed ? rspn_routed_tokens(job) * rspn_expert_tp(job) : rspn_micro_tokens(job);
    return layer_bytes((activation_count){job, true}, part.layer) - kept_bytes(job, part) +
           RSPN_VALUE_BYTES * rows * (block.up.outputs + block.down.inputs + 2 * block.up.inputs);
}

static void add_training(const rspn_job_spec *job, rspn_memory *memory)
{
    for (rspn_family family = 0; family < RSPN_FAMILIES; family++)
        add_parameters(job, family, memory);
    bool has_head = false;
    for (int own = 0; own < rspn_stage_chunks(job); own++)
        has_head |= rspn_stage_chunk(job, memory->stage, own) == rspn_chunk_count(job) - 1;
    double logit_gradient_bytes = has_head ? RSPN_VALUE_BYTES * logit_count(job) : 0;
    memory->activations_bytes = in_flight_bytes(job, memory->stage, kept_bytes) +
                                fmax(working_layer_bytes(job), logit_gradient_bytes);
    if (job->offloaded_activations > 0)
        memory->host_bytes += in_flight_bytes(job, memory->stage, rspn_offloaded_bytes);
}

/* For one sequence at its full length. An indexer has keys of its own. */
static double cached_bytes(const rspn_job_spec *job, rspn_part part)
{
    if (part.kind != RSPN_LAYER)
        return 0;
    rspn_mixer_shape shape;
    rspn_shape_mixer(&job->model, part.layer.mixer, job->tp, &shape);
    rspn_reach reach =
        rspn_reach_at(&job->model, part.layer.mixer, (double)job->sequence + job->output_tokens);
    return rspn_cached_value_bytes(&job->serving) *
               (reach.kept * shape.cached + reach.scored * job->model.index_dim) +
           RSPN_STATE_BYTES * shape.state;
}

/* One layer works on a step's prompt tokens. */
static void add_inference(const rspn_job_spec *job, rspn_memory *memory)
{
    for (rspn_family family = 0; family < RSPN_FAMILIES; family++)
        memory->weights_bytes += rspn_weight_bytes(rspn_format_of(job, family == RSPN_ROUTED)) *
                                 rspn_stage_parameters(job, memory->stage, family);
    memory->cache_bytes =
        (double)job->global_batch / job->dp *
        rspn_measure_chunk(&(rspn_part_gauge){job, .measure = cached_bytes}, memory->stage);
    rspn_job_spec prefill = *job;
    prefill.mode = RSPN_PREFILL;
    prefill.micro_batch = 1;
    prefill.sequence = job->stack.engine.step_tokens;
    memory->activations_bytes =
        layer_bytes((activation_count){&prefill, true}, largest_layer(job).layer);
}

rspn_memory rspn_stage_memory(const rspn_job_spec *job, int stage)
{
    rspn_memory memory = {.stage = stage, .reserved_bytes = job->stack.reserved_bytes};
    (job->mode == RSPN_TRAINING ? add_training : add_inference)(job, &memory);
    memory.total_bytes = memory.weights_bytes + memory.gradients_bytes + memory.optimizer_bytes +
                         memory.activations_bytes + memory.buffers_bytes + memory.cache_bytes +
                         memory.reserved_bytes;
    return memory;
}

static double least_memory_bytes(const rspn_graph *graph, const rspn_placed_job *job, int stage)
{
    double least_bytes = INFINITY;
    int gpus = graph->spec->groups.count > 1 ? rspn_stage_gpus(&job->spec) : 1;
    for (int i = 0; i < gpus; i++) {
        int gpu = job->gpus[rspn_rank_of(&job->spec, stage, i)];
        least_bytes = fmin(least_bytes, rspn_node_of(graph, gpu)->group->gpu.memory_bytes);
    }
    /* An engine that is given a load fills the share of the memory that it may use, and no more. */
    return least_bytes *
           (rspn_gives_load(&job->spec.serving) ? job->spec.stack.engine.memory_share : 1);
}

rspn_memory_use rspn_fullest_stage(const rspn_graph *graph, const rspn_placed_job *job)
{
    rspn_memory_use fullest = {.available_bytes = 1};
    for (int stage = 0; stage < job->spec.pp; stage++) {
        rspn_memory_use use = {rspn_stage_memory(&job->spec, stage),
                               least_memory_bytes(graph, job, stage)};
        if (use.needed.total_bytes / use.available_bytes >
            fullest.needed.total_bytes / fullest.available_bytes)
            fullest = use;
    }
    return fullest;
}

bool rspn_job_fits(const rspn_graph *graph, const rspn_placed_job *job)
{
    return rspn_memory_fits(rspn_fullest_stage(graph, job));
}
