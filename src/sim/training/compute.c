#include "sim/training/compute.h"

#include <math.h>

#include "model/job/model.h"
#include "sim/training/layout.h"
#include "sim/training/memory.h"

/* Small kernels around the router: top-k, counts, sorts, and copies of the counts to the host. */
enum { ROUTER_KERNELS = 24, FUSED_ROUTER_KERNELS = 6 };

/* A recurrent mixer is trained in chunks of this many tokens, by about so many kernels. */
enum { CHUNK_TOKENS = 64, SCAN_KERNELS = 5 };

typedef struct {
    const rspn_job_spec *job;
    rspn_platform platform;
    double tokens;
} operator_input;

static void add(rspn_passes *total, rspn_passes more)
{
    total->forward_s += more.forward_s;
    total->input_s += more.input_s;
    total->weight_s += more.weight_s;
    total->kernels += more.kernels;
}

static rspn_passes repeated(double times, rspn_passes once)
{
    return (rspn_passes){times * once.forward_s, times * once.input_s, times * once.weight_s,
                         times * once.kernels};
}

static rspn_passes launches(const operator_input *on, int kernels)
{
    double launch_s = rspn_kernel_s(on->platform, 0, 0);
    return repeated(kernels, (rspn_passes){launch_s, launch_s, 0, 1});
}

static double if_recomputed(const operator_input *on, rspn_module module, rspn_passes passes)
{
    return rspn_recomputes(on->job, module) ? passes.forward_s : 0;
}

rspn_passes rspn_sublayer_passes(const rspn_sublayer *sublayer)
{
    rspn_passes total = sublayer->opening;
    add(&total, sublayer->core);
    add(&total, sublayer->closing);
    add(&total, sublayer->rest);
    return total;
}

/* An operator that only streams tensors through memory: so many forward, and so many backward. */
static rspn_passes streamed(const operator_input *on, double elements, double forward,
                            double backward)
{
    return (rspn_passes){rspn_kernel_s(on->platform, 0, forward * RSPN_VALUE_BYTES * elements),
                         rspn_kernel_s(on->platform, 0, backward * RSPN_VALUE_BYTES * elements), 0,
                         1};
}

/* A streamed operator, counted as if fused, that a stack may run as several kernels. */
static rspn_passes elementwise(const operator_input *on, double elements, double forward,
                               double backward)
{
    return repeated(on->job->stack.elementwise_traffic, streamed(on, elements, forward, backward));
}

static double product_s(const operator_input *on, rspn_product product, rspn_precision precision,
                        double bytes)
{
    return rspn_kernel_s(on->platform, rspn_product_s(on->platform, product, precision), bytes);
}

/* `count` matrices, each applied to so many rows. */
typedef struct {
    double count, rows;
    rspn_precision precision;
    rspn_family family;
} matmul_batch;

static bool is_fused_into_experts(const operator_input *on, matmul_batch of)
{
    return of.family == RSPN_ROUTED && on->job->stack.fused_experts &&
           (of.precision == RSPN_MXFP8 || of.precision == RSPN_NVFP4);
}

/* The input and then the output's gradient are cast, and stored both ways round. NVFP4 first reads
 * them once more, for the scale of the whole tensor. */
static rspn_passes casts(const operator_input *on, matmul_batch of, rspn_matrix matrix)
{
    double rows = of.count * of.rows;
    double traffic = of.precision == RSPN_NVFP4 ? 2 + rspn_precision_bytes(RSPN_NVFP4) : 2;
    return (rspn_passes){streamed(on, rows * matrix.inputs, traffic, 0).forward_s,
                         streamed(on, rows * matrix.outputs, 0, traffic).input_s, 0, 1};
}

/* The weights' gradient is added to the running sum in the matmul, or else by a kernel of its own;
 * and sharding it in every micro-batch takes more copies. */
static rspn_passes linear(const operator_input *on, matmul_batch of, rspn_matrix matrix,
                          rspn_passes *rest)
{
    const rspn_stack *stack = &on->job->stack;
    double weights = of.count * matrix.inputs * matrix.outputs;
    double rows = of.count * of.rows;
    double bytes = RSPN_VALUE_BYTES * rows * (matrix.inputs + matrix.outputs) +
                   rspn_precision_bytes(of.precision) * weights;
    double sum_bytes = 2.0 * stack->gradient_bytes * weights;
    if (of.precision >= RSPN_FP8 && !is_fused_into_experts(on, of))
        add(rest, casts(on, of, matrix));
    if (!stack->fused_accumulation)
        rest->weight_s += rspn_kernel_s(on->platform, 0, RSPN_VALUE_BYTES * weights + sum_bytes);
    if (rspn_streams_gradients(on->job) && rspn_copies_of(on->job, of.family).shards > 1)
        rest->weight_s += rspn_kernel_s(on->platform, 0, stack->resharding_bytes * weights);
    return (rspn_passes){
        product_s(on, (rspn_product){of.count, of.rows, matrix.inputs, matrix.outputs},
                  of.precision, bytes),
        product_s(on, (rspn_product){of.count, of.rows, matrix.outputs, matrix.inputs},
                  of.precision, bytes),
        product_s(on, (rspn_product){of.count, matrix.inputs, of.rows, matrix.outputs},
                  of.precision, bytes + (stack->fused_accumulation ? sum_bytes : 0)),
        1};
}

static matmul_batch all_tokens(const operator_input *on, rspn_precision precision)
{
    return (matmul_batch){1, on->tokens, precision, RSPN_COMMON};
}

static rspn_passes norm(const operator_input *on)
{
    return elementwise(on, on->tokens * on->job->model.hidden / rspn_sequence_split(on->job), 2, 3);
}

/* Hyper-connections read every stream to make the sublayer's input, and then mix them all. */
static rspn_passes norm_and_residual(const operator_input *on)
{
    const rspn_job_spec *job = on->job;
    double stream = on->tokens * rspn_residual_width(&job->model) / rspn_sequence_split(job);
    rspn_passes passes = norm(on);
    add(&passes, elementwise(on, stream, 3, 3));
    if (job->model.streams > 1)
        add(&passes, elementwise(on, stream, 1, 3));
    return passes;
}

/* The width that a query works on for each key. Latent attention can work on the cached state
 * itself, for keys and again for values, and must where each query has keys of its own. */
static double absorbed_width(const rspn_model *model, const rspn_mixer_shape *shape)
{
    return model->kv_rank > 0 ? shape->heads * (shape->cached + model->kv_rank)
                              : shape->query + shape->output;
}

static double attending_s(const operator_input *on, double keys, double width, double head_dim)
{
    return 2 * on->tokens * keys * width / rspn_attention_flops_per_s(on->platform, keys, head_dim);
}

/* The indexer scores every key, and learns from those that were picked. */
static rspn_passes indexer(const operator_input *on, const rspn_mixer_shape *shape,
                           rspn_reach reach)
{
    if (shape->index == 0)
        return (rspn_passes){0};
    double dim = on->job->model.index_dim;
    double read_keys = on->job->mode == RSPN_INFERENCE ? reach.scored : 0;
    double bytes = RSPN_VALUE_BYTES * on->tokens * (shape->index + reach.scored + read_keys * dim);
    double learning_s = 2 * attending_s(on, fmin(reach.scored, reach.attended), shape->index, dim);
    return (rspn_passes){
        rspn_kernel_s(on->platform, attending_s(on, reach.scored, shape->index, dim), bytes),
        rspn_kernel_s(on->platform, learning_s, bytes), 0, 1};
}

/* The kernel skips what is masked. Sparse attention is run as full attention with a mask while that
 * is quicker. Context parallelism runs it once for each rank's keys, and merges the outputs. */
static rspn_passes fused_attention(const operator_input *on, rspn_mixer mixer,
                                   const rspn_mixer_shape *shape)
{
    const rspn_job_spec *job = on->job;
    rspn_reach reach = rspn_mean_reach(&job->model, mixer, job->sequence);
    rspn_attention masked = {on->tokens * shape->heads, reach.kept / job->cp, shape->head_dim,
                             shape->head_dim + shape->value_dim};
    rspn_attention picked = {masked.queries, reach.attended / job->cp, shape->head_dim,
                             absorbed_width(&job->model, shape) / shape->heads};
    double arithmetic_s =
        fmin(rspn_attention_s(on->platform, masked), rspn_attention_s(on->platform, picked));
    double bytes =
        RSPN_VALUE_BYTES * on->tokens * (shape->query + shape->key + shape->value + shape->output);
    double backward_s = rspn_attention_backward(on->platform) * arithmetic_s;
    rspn_passes once = {rspn_kernel_s(on->platform, arithmetic_s, bytes),
                        rspn_kernel_s(on->platform, backward_s, 2 * bytes), 0, 1};
    if (job->cp > 1)
        add(&once, streamed(on, on->tokens * shape->output, 3, 3));
    rspn_passes passes = repeated(job->cp, once);
    add(&passes, indexer(on, shape, reach));
    return passes;
}

/* The scores are written, normalised, dropped out and read again. */
static rspn_passes plain_attention(const operator_input *on, const rspn_mixer_shape *shape)
{
    const rspn_job_spec *job = on->job;
    double sequences = rspn_micro_sequences(job);
    double count = sequences * shape->heads;
    double queries = on->tokens / sequences;
    double scores = count * queries * job->sequence;
    double both_s = product_s(on, (rspn_product){count, queries, shape->head_dim, job->sequence},
                              RSPN_BF16, RSPN_VALUE_BYTES * scores) +
                    product_s(on, (rspn_product){count, queries, job->sequence, shape->value_dim},
                              RSPN_BF16, RSPN_VALUE_BYTES * scores);
    rspn_passes passes = {both_s, 2 * both_s, 0, 2};
    add(&passes, elementwise(on, scores, 2, 3));
    add(&passes, elementwise(on, scores, 2.5, 2.5));
    return passes;
}

/* Each new token reads what is cached for its sequence, which is half-way through its output; or it
 * reads and writes the sequence's state. */
static rspn_passes cached_attention(const operator_input *on, rspn_mixer mixer,
                                    const rspn_mixer_shape *shape)
{
    const rspn_job_spec *job = on->job;
    rspn_reach reach = rspn_reach_at(&job->model, mixer, job->sequence + job->output_tokens / 2.0);
    double arithmetic_s =
        shape->state > 0
            ? 0
            : attending_s(on, reach.attended, absorbed_width(&job->model, shape), shape->head_dim);
    double bytes = on->tokens * (RSPN_VALUE_BYTES * reach.attended * shape->cached +
                                 2 * RSPN_STATE_BYTES * shape->state);
    return (rspn_passes){rspn_kernel_s(on->platform, arithmetic_s, bytes) +
                             indexer(on, shape, reach).forward_s,
                         0, 0, 1};
}

/* Within a chunk this is attention, and between chunks a state is passed on (Dao and Gu,
 * "Transformers are SSMs"). The kernels pass over the tokens about three times and over the chunks'
 * states four times. The backward pass first makes those states again. */
static rspn_passes chunked_scan(const operator_input *on, const rspn_mixer_shape *shape)
{
    double inputs = shape->query + shape->key + shape->value;
    double arithmetic_s =
        rspn_product_s(on->platform,
                       (rspn_product){shape->heads, on->tokens, 2 * shape->head_dim + CHUNK_TOKENS,
                                      shape->value_dim},
                       RSPN_BF16);
    double bytes = RSPN_VALUE_BYTES * on->tokens *
                   (3 * (inputs + shape->output) + 4 * shape->state / CHUNK_TOKENS);
    rspn_passes passes = {rspn_kernel_s(on->platform, arithmetic_s, bytes),
                          rspn_kernel_s(on->platform, 3 * arithmetic_s, 3 * bytes), 0, 1};
    add(&passes, launches(on, SCAN_KERNELS - 1));
    return passes;
}

static rspn_passes mixer_core(const operator_input *on, rspn_mixer mixer,
                              const rspn_mixer_shape *shape)
{
    if (on->job->mode == RSPN_INFERENCE)
        return cached_attention(on, mixer, shape);
    if (rspn_is_recurrent(mixer))
        return repeated(1 + on->job->stack.scan_overhead, chunked_scan(on, shape));
    if (!on->job->flash_attention)
        return plain_attention(on, shape);
    bool sparse = mixer != RSPN_FULL_ATTENTION && mixer != RSPN_WINDOW_ATTENTION;
    return repeated(1 + sparse * on->job->stack.sparse_overhead, fused_attention(on, mixer, shape));
}

static rspn_sublayer mixer_times(const operator_input *on, rspn_mixer mixer)
{
    const rspn_job_spec *job = on->job;
    rspn_mixer_shape shape;
    rspn_shape_mixer(&job->model, mixer, job->tp, &shape);
    matmul_batch tokens = all_tokens(on, job->precision);
    rspn_sublayer times = {.rest = norm_and_residual(on), .core = mixer_core(on, mixer, &shape)};
    /* Rotary positions; or a recurrent mixer's convolution, which takes the values too. */
    double placed = shape.query + shape.key + (rspn_is_recurrent(mixer) ? shape.value : 0);
    rspn_passes positions = elementwise(on, on->tokens * placed, 2, 2);
    add(&times.rest, positions);
    times.recomputed_s = if_recomputed(on, RSPN_MODULE_ATTENTION, times.core) +
                         if_recomputed(on, RSPN_MODULE_NORMS, norm(on)) +
                         if_recomputed(on, RSPN_MODULE_PROJECTIONS, positions);
    for (int i = 0; i < shape.opening.count; i++) {
        rspn_matrix matrix = shape.opening.items[i];
        rspn_passes passes = linear(on, tokens, matrix, &times.rest);
        add(&times.opening, passes);
        if (matrix.outputs > matrix.inputs || shape.opening.count == 1) /* narrow states are kept */
            times.recomputed_s += if_recomputed(on, RSPN_MODULE_PROJECTIONS, passes);
    }
    if (shape.gate > 0)
        add(&times.rest, elementwise(on, on->tokens * shape.gate, 3, 5));
    for (int i = 0; i < shape.closing.count; i++)
        add(&times.closing, linear(on, tokens, shape.closing.items[i], &times.rest));
    return times;
}

static rspn_sublayer feed_forward(const operator_input *on, matmul_batch of,
                                  rspn_feed_forward shape)
{
    double gates = shape.up.outputs / shape.down.inputs;
    rspn_sublayer times = {0};
    rspn_passes activation =
        elementwise(on, of.count * of.rows * shape.down.inputs, gates + 1, 2 * gates + 1);
    if (!is_fused_into_experts(on, of))
        times.core = activation;
    times.opening = linear(on, of, shape.up, &times.rest);
    times.closing = linear(on, of, shape.down, &times.rest);
    times.recomputed_s = if_recomputed(on, RSPN_MODULE_ACTIVATION, activation) +
                         if_recomputed(on, RSPN_MODULE_NORMS, norm(on));
    return times;
}

static rspn_sublayer dense_block(const operator_input *on, int ffn)
{
    const rspn_job_spec *job = on->job;
    return feed_forward(on, all_tokens(on, job->precision),
                        rspn_model_feed_forward(&job->model, ffn, job->tp));
}

/* With few tokens, as in inference, some of a GPU's experts get none and are not read. */
static rspn_sublayer routed_experts(const operator_input *on)
{
    const rspn_job_spec *job = on->job;
    double rows = rspn_routed_tokens(job) * rspn_expert_tp(job);
    double held = rspn_held_experts(job);
    double used = fmax(1, held * (1 - pow(1 - 1 / held, rows)));
    matmul_batch batch = {used, rows / used, job->precision, RSPN_ROUTED};
    rspn_feed_forward shape = rspn_model_expert(&job->model, rspn_expert_tp(job));
    rspn_sublayer times = feed_forward(on, batch, shape);
    bool fused = is_fused_into_experts(on, batch);
    /* Each expert's tokens are padded to whole blocks of scales, and cut back afterwards. */
    double padding = job->precision >= RSPN_FP8 && !fused ? job->stack.padding_traffic : 0;
    if (padding > 0)
        add(&times.rest, streamed(on, rows * shape.up.inputs, padding, padding));
    /* Grouped matmuls add no bias unless they are fused, and never make its gradient. */
    double biasing = job->model.expert_biases ? job->stack.bias_traffic : 0;
    if (biasing > 0)
        add(&times.rest, streamed(on, rows * (shape.up.outputs + shape.down.outputs),
                                  fused ? 0 : biasing, biasing));
    return times;
}

/* Tokens are copied into the order of the GPUs that they go to, and there into that of the experts;
 * and both ways back. A fused dispatcher does the first itself. */
static rspn_passes permutations(const operator_input *on)
{
    const rspn_job_spec *job = on->job;
    double sent = rspn_routed_tokens(job) * rspn_expert_width(&job->model);
    double kernels = job->stack.fused_router ? 1 : job->stack.elementwise_traffic;
    bool sorted_again = rspn_held_experts(job) > 1 && job->ep * rspn_expert_tp(job) > 1;
    rspn_passes passes = {0};
    if (!sorted_again || !job->stack.fused_dispatch)
        add(&passes, streamed(on, sent, 4, 4));
    if (sorted_again)
        add(&passes, streamed(on, sent * rspn_expert_tp(job), 4, 4));
    return repeated(kernels, passes);
}

static rspn_passes routing(const operator_input *on)
{
    const rspn_job_spec *job = on->job;
    const rspn_model *model = &job->model;
    matmul_batch own = {1, on->tokens / job->tp, RSPN_BF16, RSPN_COMMON};
    rspn_passes passes = norm_and_residual(on);
    add(&passes, linear(on, own, (rspn_matrix){model->hidden, model->experts}, &(rspn_passes){0}));
    add(&passes, permutations(on));
    add(&passes, launches(on, job->stack.fused_router ? FUSED_ROUTER_KERNELS : ROUTER_KERNELS));
    if (model->expert_hidden > 0) {
        own.precision = job->precision;
        add(&passes, linear(on, own, (rspn_matrix){model->hidden, model->expert_hidden}, &passes));
        add(&passes, linear(on, own, (rspn_matrix){model->expert_hidden, model->hidden}, &passes));
    }
    return passes;
}

/* Unless it is fused, the loss widens the logits to 32 bits and passes over them for the maximum,
 * the exponent and the sum. Inference needs the logits of each sequence's last token alone. */
static rspn_sublayer head(const operator_input *on)
{
    const rspn_job_spec *job = on->job;
    double rows = job->mode == RSPN_TRAINING ? on->tokens : rspn_micro_sequences(job);
    rspn_matrix matrix = {job->model.hidden, rspn_vocab_share(&job->model, job->tp)};
    double logits = rows * matrix.outputs;
    rspn_sublayer times = {.core = job->stack.fused_loss ? streamed(on, logits, 3, 2)
                                                         : streamed(on, logits, 13, 5)};
    times.opening =
        linear(on, (matmul_batch){1, rows, RSPN_BF16, RSPN_COMMON}, matrix, &times.rest);
    return times;
}

static double host_bytes_per_s(const rspn_gpu_type *gpu)
{
    double link = gpu->host_bytes_per_s > 0 ? gpu->host_bytes_per_s : gpu->pcie_bytes_per_s;
    return fmin(link, gpu->host_memory_bytes_per_s);
}

rspn_compute rspn_compute_times(const rspn_job_spec *job, const rspn_gpu_type *gpu)
{
    const rspn_model *model = &job->model;
    operator_input on = {job, {gpu, &job->stack}, rspn_micro_tokens(job)};
    rspn_compute times = {.embedding = streamed(&on, on.tokens * model->hidden, 2, 3),
                          .feed_forward = dense_block(&on, model->ffn),
                          .head = head(&on),
                          .host_bytes_per_s = host_bytes_per_s(gpu),
                          .scale = gpu->compute_scale};
    add(&times.feed_forward.rest, norm_and_residual(&on));
    for (rspn_mixer mixer = 0; mixer < RSPN_NO_MIXER; mixer++)
        if (rspn_model_uses(model, mixer))
            times.mixers[mixer] = mixer_times(&on, mixer);
    if (model->experts > 0) {
        times.routing = routing(&on);
        times.experts = routed_experts(&on);
    }
    if (model->shared_ffn > 0)
        times.shared_experts = dense_block(&on, model->shared_ffn);
    if (job->mtp_layers > 0)
        add(&times.joining, linear(&on, all_tokens(&on, job->precision),
                                   rspn_mtp_projection(model, job->tp), &times.joining));
    return times;
}

/* Adam reads and writes its state, and writes the 16-bit weight. The gradient is read for its norm
 * and for the update, and all that is kept of it is then cleared. The host's CPUs update what is
 * offloaded, while gradients come to them and weights go back. */
double rspn_update_s(const rspn_job_spec *job, const rspn_gpu_type *gpu, int stage)
{
    double gradient_bytes = job->stack.gradient_bytes;
    double updated = 0;
    double cleared = 0;
    for (rspn_family family = 0; family < RSPN_FAMILIES; family++) {
        double held = rspn_stage_parameters(job, stage, family);
        double own = held / rspn_copies_of(job, family).shards;
        updated += own;
        cleared += rspn_streams_gradients(job) ? own : held;
    }
    double bytes =
        updated * (2 * rspn_optimizer_bytes(job) + RSPN_VALUE_BYTES + 2 * gradient_bytes);
    double offloaded = job->offloaded_optimizer;
    double update_s = rspn_kernel_s((rspn_platform){gpu, &job->stack}, 0,
                                    (1 - offloaded) * bytes + cleared * gradient_bytes);
    if (offloaded > 0)
        update_s += offloaded * fmax(bytes / gpu->host_memory_bytes_per_s,
                                     updated * gradient_bytes / host_bytes_per_s(gpu));
    return update_s + job->stack.step_overhead_s;
}
