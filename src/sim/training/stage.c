#include "sim/training/stage.h"

#include <math.h>

#include "model/job/model.h"
#include "sim/collective/dispatch.h"
#include "sim/training/compute.h"
#include "sim/training/launch.h"
#include "sim/training/memory.h"

/* A pass through one part of the model. Collectives stand where Megatron-LM has them. Some of the
 * part's compute overlaps them, and the rest is written at the end. */

typedef struct {
    rspn_program_writer *writer;
    const rspn_job_spec *job;
    const rspn_compute *times;
    rspn_direction direction;
    rspn_precision precision; /* of the part's matmuls */
    double unspent_s, spent_s;
} part_writer;

/* The size of a micro-batch's hidden state on one lane. */
static double activation_bytes(const rspn_job_spec *job)
{
    return RSPN_VALUE_BYTES * rspn_micro_tokens(job) * job->model.hidden;
}

/* The weights' gradients count only in the pass that computes them. */
static double weight_s(const part_writer *work, rspn_passes passes)
{
    bool parted = rspn_parts_backward(work->job);
    return work->direction == (parted ? RSPN_WEIGHTS : RSPN_BACKWARD) ? passes.weight_s : 0;
}

static double pass_s(const part_writer *work, rspn_passes passes)
{
    if (work->direction == RSPN_FORWARD)
        return passes.forward_s;
    return (work->direction == RSPN_BACKWARD ? passes.input_s : 0) + weight_s(work, passes);
}

static void exchange(part_writer *work, rspn_posting posting, double overlap_s)
{
    if (work->direction == RSPN_WEIGHTS)
        return;
    overlap_s = fmin(overlap_s, work->unspent_s);
    work->unspent_s -= overlap_s;
    work->spent_s += overlap_s;

    rspn_write_exchange(work->writer, posting, overlap_s);
}

static void share_tensor(part_writer *work, rspn_op op, double value_bytes, double overlap_s)
{
    double bytes = activation_bytes(work->job) / RSPN_VALUE_BYTES * value_bytes;
    if (work->job->tp > 1)
        exchange(work, rspn_posting_of(RSPN_TENSOR_PORT, op, bytes), overlap_s);
}

/* A matmul's input is gathered at that matmul's precision. */
static void gather_tensor(part_writer *work, double overlap_s)
{
    share_tensor(work, RSPN_ALL_GATHER, rspn_precision_bytes(work->precision), overlap_s);
}

/* A reduce-scatter loads a ring as an all-gather does, and is run as one so that they merge. */
static void reduce_tensor(part_writer *work, double overlap_s)
{
    share_tensor(work, rspn_splits_sequence(work->job) ? RSPN_ALL_GATHER : RSPN_ALL_REDUCE,
                 RSPN_VALUE_BYTES, overlap_s);
}

/* With tp_overlap a matmul runs in slices, and all slices but one hide the collective. */
static double sliced_s(const part_writer *work, double matmul_s)
{
    const rspn_job_spec *job = work->job;
    return job->tp_overlap ? matmul_s * job->stack.tp_overlap_share * (1 - 1.0 / job->tp) : 0;
}

/* Backward, the input is gathered again beside the matmul for its gradient, and that gradient is
 * reduced beside the matmul for the weights'. */
static void enter_split(part_writer *work, rspn_passes opening)
{
    bool forward = work->direction == RSPN_FORWARD;
    double hidden = work->job->stack.overlap_tensor_gradients;
    if (rspn_splits_sequence(work->job))
        gather_tensor(work, forward ? sliced_s(work, opening.forward_s) : hidden * opening.input_s);
    if (!forward)
        reduce_tensor(work, hidden * weight_s(work, opening));
}

static void leave_split(part_writer *work, rspn_passes closing)
{
    if (work->direction == RSPN_FORWARD)
        reduce_tensor(work, sliced_s(work, closing.forward_s));
    else if (rspn_splits_sequence(work->job))
        gather_tensor(work, sliced_s(work, closing.input_s));
}

static void write_sublayer(part_writer *work, const rspn_sublayer *sublayer)
{
    work->unspent_s += pass_s(work, rspn_sublayer_passes(sublayer));
    enter_split(work, sublayer->opening);
    leave_split(work, sublayer->closing);
}

/* Keys and values go round a ring while attention works on the local ones. Backward, their
 * gradients go with them. A recurrent mixer needs whole sequences, so its ranks trade tokens for
 * heads before it and back after it, and nothing hides that. */
static void circulate_context(part_writer *work, rspn_mixer mixer)
{
    const rspn_job_spec *job = work->job;
    if (job->cp == 1)
        return;
    rspn_mixer_shape shape;
    rspn_shape_mixer(&job->model, mixer, job->tp, &shape);
    double width = (shape.key + shape.value) * (work->direction == RSPN_FORWARD ? 1 : 2);
    double overlap_s = pass_s(work, work->times->mixers[mixer].core) * (1 - 1.0 / job->cp);
    if (rspn_is_recurrent(mixer)) {
        width = (shape.query + shape.key + shape.value + shape.gate + shape.output) / job->cp;
        overlap_s = 0;
    }
    rspn_posting ring = rspn_posting_of(RSPN_CONTEXT_PORT, RSPN_SEND_RECEIVE,
                                        RSPN_VALUE_BYTES * rspn_micro_tokens(job) * width);
    ring.message.repeat = job->cp - 1;
    exchange(work, ring, overlap_s);
}

/* Tokens go to their experts and back. The busiest GPU sets the pace. */
static rspn_posting routed_posting(const rspn_job_spec *job, int port, rspn_op op, double copies)
{
    double bytes =
        RSPN_VALUE_BYTES * rspn_routed_tokens(job) * rspn_expert_width(&job->model) * copies;
    rspn_posting posting = rspn_posting_of(port, op, bytes / rspn_imbalance(job));
    posting.message.repeat = 2;
    posting.message.skew = rspn_imbalance(job);
    return posting;
}

/* Some stacks send a token at the matmuls' precision. It always comes back in 16 bits. */
static rspn_posting dispatch(const part_writer *work)
{
    const rspn_job_spec *job = work->job;
    if (!job->stack.fused_dispatch)
        return routed_posting(job, RSPN_EXPERT_PORT, RSPN_ALL_TO_ALL, 1);
    double sent_bytes =
        job->stack.narrow_dispatch ? rspn_precision_bytes(job->precision) : RSPN_VALUE_BYTES;
    rspn_posting posting = routed_posting(job, RSPN_EXPERT_PORT, RSPN_DISPATCH,
                                          (1 + sent_bytes / RSPN_VALUE_BYTES) / 2);
    rspn_token_traffic traffic = {.library = job->stack.dispatcher,
                                  .tokens = rspn_micro_tokens(job) / job->tp,
                                  .experts = job->model.experts,
                                  .top_k = job->model.top_k,
                                  .groups = job->model.expert_groups,
                                  .top_groups = job->model.top_groups,
                                  .imbalance = rspn_imbalance(job)};
    posting.message.traffic = RSPN_COPY(work->writer->arena, rspn_token_traffic, &traffic, 1);
    posting.message.skew = 1;
    return posting;
}

/* Each GPU dispatches its slice of the lane's tokens, and the GPUs that split an expert gather what
 * they were sent. Where they overlap, another micro-batch's pass through the layer hides the
 * dispatch.
 */
static void write_experts(part_writer *work)
{
    const rspn_job_spec *job = work->job;
    int expert_tp = rspn_expert_tp(job);
    bool split = rspn_splits_sequence(job);
    work->unspent_s += pass_s(work, work->times->routing);
    if (!split && job->ep == 1 && expert_tp == job->tp) {
        write_sublayer(work, &work->times->experts); /* every GPU has every token already */
        return;
    }
    work->unspent_s += pass_s(work, rspn_sublayer_passes(&work->times->experts));
    if (job->ep > 1)
        exchange(work, dispatch(work), rspn_overlaps_dispatch(job) ? work->unspent_s : 0);
    if (expert_tp > 1)
        exchange(work, routed_posting(job, RSPN_EXPERT_TENSOR_PORT, RSPN_ALL_GATHER, expert_tp), 0);
    if (!split)
        share_tensor(work, RSPN_ALL_GATHER, RSPN_VALUE_BYTES, 0);
}

static void write_layer(part_writer *work, rspn_layer layer)
{
    if (layer.mixer != RSPN_NO_MIXER) {
        write_sublayer(work, &work->times->mixers[layer.mixer]);
        circulate_context(work, layer.mixer);
    }
    if (layer.block == RSPN_DENSE_BLOCK)
        write_sublayer(work, &work->times->feed_forward);
    if (layer.block != RSPN_EXPERT_BLOCK)
        return;
    if (work->job->model.shared_ffn > 0)
        write_sublayer(work, &work->times->shared_experts);
    write_experts(work);
}

/* A whole block is run again with its collectives. */
static void recompute_modules(part_writer *work, rspn_layer layer)
{
    const rspn_job_spec *job = work->job;
    const rspn_compute *times = work->times;
    bool routed = layer.block == RSPN_EXPERT_BLOCK;
    work->unspent_s += times->mixers[layer.mixer].recomputed_s;
    if (layer.mixer != RSPN_NO_MIXER && rspn_recomputes(job, RSPN_MODULE_ATTENTION))
        circulate_context(work, layer.mixer);
    if (layer.block == RSPN_NO_BLOCK)
        return;
    if (rspn_recomputes(job, routed ? RSPN_MODULE_EXPERTS : RSPN_MODULE_MLP)) {
        write_layer(work, (rspn_layer){RSPN_NO_MIXER, layer.block});
        return;
    }
    work->unspent_s += (routed ? times->experts : times->feed_forward).recomputed_s;
    if (routed && job->model.shared_ffn > 0 && rspn_recomputes(job, RSPN_MODULE_SHARED_EXPERTS))
        write_sublayer(work, &times->shared_experts);
}

static void recompute(part_writer *work, rspn_layer layer)
{
    work->direction = RSPN_FORWARD;
    if (work->job->recompute == RSPN_RECOMPUTE_FULL)
        write_layer(work, layer);
    else if (work->job->recompute == RSPN_RECOMPUTE_SELECTIVE)
        recompute_modules(work, layer);
    work->direction = RSPN_BACKWARD;
}

static void wait_for_host(part_writer *work, rspn_part part)
{
    const rspn_job_spec *job = work->job;
    double once_s = rspn_part_layers(job, part) * rspn_launching_s(job, work->times, part.layer);
    bool again = work->direction == RSPN_BACKWARD && job->recompute == RSPN_RECOMPUTE_FULL;
    double launching_s = pass_s(work, (rspn_passes){once_s, once_s, once_s, 0}) + again * once_s;
    if (launching_s > 0)
        work->unspent_s =
            rspn_launched_s(work->unspent_s + work->spent_s, launching_s) - work->spent_s;
}

/* Offloaded activations travel beside the compute, which waits if they take longer. */
static void wait_for_offload(part_writer *work, rspn_part part)
{
    if (work->job->offloaded_activations == 0 || work->direction == RSPN_WEIGHTS)
        return;
    double transfer_s = rspn_offloaded_bytes(work->job, part) / work->times->host_bytes_per_s;
    work->unspent_s = fmax(work->unspent_s, transfer_s - work->spent_s);
}

/* GPUs never keep quite the same pace, and those that meet in every layer go at that of the
 * slowest. The largest of n normal draws is about √(2 ln n) deviations above their mean. */
static double straggling(const rspn_job_spec *job, rspn_part part)
{
    bool routed = rspn_part_layers(job, part) > 0 && part.layer.block == RSPN_EXPERT_BLOCK;
    double gpus = fmax(job->tp * job->cp, routed ? job->ep * rspn_expert_tp(job) : 1);
    return job->stack.jitter * sqrt(2 * log(gpus));
}

void rspn_write_part(rspn_program_writer *writer, const rspn_job_spec *job,
                     const rspn_compute *times, rspn_part part, rspn_direction direction)
{
    part_writer work = {writer, job, times, direction, job->precision, 0, 0};
    for (int i = 0; i < rspn_part_layers(job, part); i++) {
        if (direction == RSPN_BACKWARD)
            recompute(&work, part.layer);
        write_layer(&work, part.layer);
    }
    wait_for_host(&work, part);
    wait_for_offload(&work, part);
    work.precision = RSPN_BF16;
    if (part.kind == RSPN_EMBEDDING) {
        work.unspent_s = pass_s(&work, times->embedding);
        leave_split(&work, (rspn_passes){0});
    }
    for (int i = 0; part.kind == RSPN_HEAD && i <= job->mtp_layers; i++) {
        work.unspent_s += pass_s(&work, rspn_sublayer_passes(&times->head)) +
                          (i > 0 ? pass_s(&work, times->joining) : 0);
        enter_split(&work, times->head.opening);
    }
    rspn_write_compute(writer,
                       work.unspent_s + straggling(job, part) * (work.unspent_s + work.spent_s));
    rspn_write_deferred(writer);
}

/* The data-parallel traffic of one family of a stage's parameters: weights gathered before they are
 * used, and gradients reduced after they are made. Parts are given by their number in the model. */

typedef struct {
    rspn_program_writer *writer;
    const rspn_job_spec *job;
    rspn_family family;
    rspn_copies copies;
    double *buckets; /* by part: the parameters of the bucket that starts there; 0 for none */
    int *tickets;    /* by part: of its bucket's gather */
    int ungathered;  /* buckets that the opening has posted and no pass has yet waited for */
    double scattered_bytes; /* of a bucket still to be reduced between replicas */
    int scatter_ticket;     /* of that bucket's scatter */
} dp_traffic;

/* One pass through a chunk. Its parts are taken from `first` by steps of 1 or -1. */
typedef struct {
    rspn_direction direction;
    bool edge; /* the chunk's first pass forward, or its last backward */
    int first, count, step;
} chunk_pass;

static int part_count(const dp_traffic *dp)
{
    return dp->job->model.layers + 2;
}

static int shard_port(const dp_traffic *dp)
{
    return RSPN_SHARD_PORT + (int)dp->family;
}

static int replica_port(const dp_traffic *dp)
{
    return RSPN_REPLICA_PORT + (int)dp->family;
}

/* Buckets fill in the order that gradients are made. Streamed weights go a part at a time. */
static void fill_buckets(const dp_traffic *dp, rspn_part_gauge *gauge, rspn_range parts)
{
    const rspn_job_spec *job = dp->job;
    double ranks = dp->copies.shards * dp->copies.replicas;
    double enough =
        fmax(job->stack.bucket_parameters, job->stack.bucket_parameters_per_rank * ranks);
    double filled = 0;
    for (int i = parts.first + parts.count - 1; i >= parts.first && ranks > 1; i--) {
        filled += rspn_measure_part(gauge, rspn_part_at(&job->model, i));
        if (filled >= enough || i == parts.first || rspn_streams_weights(job)) {
            dp->buckets[i] = filled;
            filled = 0;
        }
    }
}

static dp_traffic dp_make(rspn_program_writer *writer, const rspn_job_spec *job, int stage,
                          rspn_family family)
{
    dp_traffic dp = {
        .writer = writer, .job = job, .family = family, .copies = rspn_copies_of(job, family)};
    dp.buckets = RSPN_NEW(writer->arena, double, part_count(&dp));
    dp.tickets = RSPN_NEW(writer->arena, int, part_count(&dp));
    rspn_part_gauge gauge = rspn_parameter_gauge(job, family);
    for (int own = 0; own < rspn_stage_chunks(job) && job->mode == RSPN_TRAINING; own++)
        fill_buckets(&dp, &gauge, rspn_chunk_parts(job, rspn_stage_chunk(job, stage, own)));
    return dp;
}

static bool gathers(const dp_traffic *dp, int part)
{
    return dp->copies.shards > 1 && dp->buckets[part] > 0;
}

static void gather(const dp_traffic *dp, int part)
{
    if (gathers(dp, part))
        dp->tickets[part] =
            rspn_write_post(dp->writer, rspn_posting_of(shard_port(dp), RSPN_ALL_GATHER,
                                                        RSPN_VALUE_BYTES * dp->buckets[part]));
}

static void gather_all(const dp_traffic *dp)
{
    for (int part = 0; part < part_count(dp); part++)
        gather(dp, part);
}

static void dp_open(dp_traffic *dp)
{
    if (rspn_streams_weights(dp->job) || !dp->job->stack.overlap_weights)
        return;
    gather_all(dp);
    dp->ungathered = dp->writer->posted[shard_port(dp)];
}

static void dp_gather_rest(dp_traffic *dp)
{
    if (rspn_streams_weights(dp->job) || dp->job->stack.overlap_weights)
        return;
    gather_all(dp);
    rspn_write_drain(dp->writer, shard_port(dp), 0);
}

static void dp_before_part(dp_traffic *dp, chunk_pass pass, int position)
{
    int part = pass.first + position * pass.step;
    if (rspn_streams_weights(dp->job) && pass.direction != RSPN_WEIGHTS) {
        int furthest = position + dp->job->stack.prefetch;
        for (int ahead = position == 0 ? 0 : furthest; ahead <= furthest && ahead < pass.count;
             ahead++)
            gather(dp, pass.first + ahead * pass.step);
        if (gathers(dp, part))
            rspn_write_await(dp->writer, shard_port(dp), dp->tickets[part]);
    } else if (pass.direction == RSPN_FORWARD && pass.edge && dp->ungathered > 0 &&
               gathers(dp, part)) {
        rspn_write_drain(dp->writer, shard_port(dp), --dp->ungathered);
    }
}

/* A bucket's shard goes on to the other replicas once it is scattered, which the lane checks a
 * bucket later. */
static void pass_on(dp_traffic *dp)
{
    if (dp->scattered_bytes == 0)
        return;
    rspn_write_await(dp->writer, shard_port(dp), dp->scatter_ticket);
    rspn_write_post(dp->writer,
                    rspn_posting_of(replica_port(dp), RSPN_ALL_REDUCE, dp->scattered_bytes));
    dp->scattered_bytes = 0;
}

static void reduce(dp_traffic *dp, int part, bool last)
{
    const rspn_job_spec *job = dp->job;
    double bytes = job->stack.reduced_bytes * dp->buckets[part];
    if (bytes == 0)
        return;
    if (dp->copies.shards == 1) {
        if (last)
            rspn_write_post(dp->writer, rspn_posting_of(replica_port(dp), RSPN_ALL_REDUCE, bytes));
        return;
    }
    bool scatters = job->stack.scatter_gradients || job->sharding >= RSPN_SHARD_GRADIENTS;
    int ticket = rspn_write_post(
        dp->writer,
        rspn_posting_of(shard_port(dp), scatters ? RSPN_REDUCE_SCATTER : RSPN_ALL_REDUCE, bytes));
    pass_on(dp);
    if (last && dp->copies.replicas > 1) {
        dp->scattered_bytes = bytes / dp->copies.shards;
        dp->scatter_ticket = ticket;
    }
}

static void dp_after_part(dp_traffic *dp, chunk_pass pass, int position)
{
    const rspn_job_spec *job = dp->job;
    rspn_direction making = rspn_parts_backward(job) ? RSPN_WEIGHTS : RSPN_BACKWARD;
    if (pass.direction == making && rspn_reduces_in_passes(job) &&
        (pass.edge || rspn_streams_gradients(job)))
        reduce(dp, pass.first + position * pass.step, pass.edge);
}

static void dp_end_pass(dp_traffic *dp)
{
    pass_on(dp);
    if (rspn_streams_gradients(dp->job) && dp->writer->posted[shard_port(dp)] > 0)
        rspn_write_drain(dp->writer, shard_port(dp), 0);
}

static void dp_reduce_rest(dp_traffic *dp)
{
    for (int part = part_count(dp) - 1; part >= 0 && !rspn_reduces_in_passes(dp->job); part--)
        reduce(dp, part, true);
    pass_on(dp);
    rspn_write_drain(dp->writer, shard_port(dp), 0);
    rspn_write_drain(dp->writer, replica_port(dp), 0);
}

typedef struct {
    rspn_program_writer writer;
    const rspn_job_spec *job;
    int stage;
    rspn_part_times parts; /* in an outline, in place of `times` */
    rspn_compute times;
    dp_traffic dp[RSPN_FAMILIES];
    rspn_family families; /* that the model has */
} stage_writer;

static void hand_over(stage_writer *work, int port)
{
    const rspn_job_spec *job = work->job;
    int ways = job->stack.scatter_sends ? job->tp : rspn_sequence_split(job);
    int ticket = rspn_write_post(
        &work->writer, rspn_posting_of(port, RSPN_HAND_OVER,
                                       activation_bytes(job) * rspn_residual_width(&job->model) /
                                           job->model.hidden / ways));
    if (!rspn_overlaps_sends(job))
        rspn_write_await(&work->writer, port, ticket);
}

static void take_over(stage_writer *work, int port)
{
    const rspn_job_spec *job = work->job;
    rspn_write_receive(&work->writer, port);
    if (job->stack.scatter_sends && rspn_sequence_split(job) < job->tp) {
        rspn_write_exchange(
            &work->writer,
            rspn_posting_of(RSPN_TENSOR_PORT, RSPN_ALL_GATHER, activation_bytes(job)), 0);
        rspn_write_deferred(&work->writer);
    }
}

static void write_parts(stage_writer *work, chunk_pass pass)
{
    const rspn_job_spec *job = work->job;
    for (int position = 0; position < pass.count; position++) {
        int part = pass.first + position * pass.step;
        for (rspn_family family = 0; family < work->families; family++)
            dp_before_part(&work->dp[family], pass, position);
        if (work->parts.kinds != NULL)
            rspn_write_compute(&work->writer,
                               work->parts.passes_s[work->parts.kinds[part] * RSPN_DIRECTIONS +
                                                    (int)pass.direction]);
        else
            rspn_write_part(&work->writer, job, &work->times, rspn_part_at(&job->model, part),
                            pass.direction);
        for (rspn_family family = 0; family < work->families; family++)
            dp_after_part(&work->dp[family], pass, position);
    }
}

/* Whether a neighbouring chunk exists on another stage. DualPipe turns round on the last. */
static bool is_elsewhere(const stage_writer *work, int chunk)
{
    return chunk >= 0 && chunk < rspn_chunk_count(work->job) &&
           chunk != rspn_stage_chunk(work->job, work->stage, 0) &&
           chunk != rspn_stage_chunk(work->job, work->stage, 1);
}

static void write_pass(stage_writer *work, int chunk, rspn_direction direction, bool edge)
{
    rspn_range parts = rspn_chunk_parts(work->job, chunk);
    bool forward = direction == RSPN_FORWARD;
    int ahead = forward ? 1 : -1;
    int shift = rspn_is_dualpipe(work->job) && chunk >= work->job->pp
                    ? RSPN_RETURNING_PORTS - RSPN_TO_NEXT
                    : 0;
    if (direction != RSPN_WEIGHTS && is_elsewhere(work, chunk - ahead))
        take_over(work, shift + (forward ? RSPN_FROM_PREVIOUS : RSPN_FROM_NEXT));
    write_parts(work,
                (chunk_pass){direction, edge, forward ? parts.first : parts.first + parts.count - 1,
                             parts.count, ahead});
    if (direction != RSPN_WEIGHTS && is_elsewhere(work, chunk + ahead))
        hand_over(work, shift + (forward ? RSPN_TO_NEXT : RSPN_TO_PREVIOUS));
    for (rspn_family family = 0; family < work->families; family++)
        dp_end_pass(&work->dp[family]);
}

static void write_chunk(stage_writer *work, const rspn_stage_order *order, int own)
{
    int chunk = rspn_stage_chunk(work->job, work->stage, own);
    for (rspn_direction direction = 0; direction < RSPN_DIRECTIONS; direction++) {
        if (order->passes[direction] == 0)
            continue;
        rspn_begin_block(&work->writer, rspn_pass_block(own, direction, true), 1);
        write_pass(work, chunk, direction, true);
        if (order->micro_batches == 1)
            continue;
        rspn_begin_block(&work->writer, rspn_pass_block(own, direction, false),
                         order->micro_batches - 1);
        write_pass(work, chunk, direction, false);
    }
}

/* The two ends of a pipeline each hold a copy of a tied embedding, and add up its gradients. */
static void write_closing(stage_writer *work, const rspn_gpu_type *gpu)
{
    const rspn_job_spec *job = work->job;
    rspn_program_writer *writer = &work->writer;
    rspn_begin_block(writer, RSPN_CLOSING_BLOCK, 1);
    for (rspn_family family = 0; family < work->families; family++)
        dp_reduce_rest(&work->dp[family]);
    if (job->model.tied && !rspn_ends_meet(job) &&
        (work->stage == 0 || work->stage == job->pp - 1)) {
        double bytes = job->stack.reduced_bytes * rspn_embedding_parameters(&job->model, job->tp);
        rspn_write_exchange(writer, rspn_posting_of(RSPN_TIED_PORT, RSPN_ALL_REDUCE, bytes), 0);
        rspn_write_deferred(writer);
    }
    rspn_write_compute(writer, rspn_update_s(job, gpu, work->stage));
    for (rspn_family family = 0; family < work->families; family++)
        dp_gather_rest(&work->dp[family]);
}

const rspn_program *rspn_stage_outline(rspn_arena *arena, const rspn_job_spec *job, int stage,
                                       const rspn_gpu_type *gpu, rspn_part_times parts)
{
    stage_writer work = {
        .writer = rspn_program_new(arena, rspn_arena_printf(arena, "stage %d", stage),
                                   rspn_pass_block(rspn_stage_chunks(job), RSPN_FORWARD, false),
                                   RSPN_STAGE_PORTS),
        .job = job,
        .stage = stage,
        .parts = parts,
        .families = job->model.experts > 0 ? RSPN_FAMILIES : RSPN_ROUTED};
    if (parts.kinds == NULL)
        work.times = rspn_compute_times(job, gpu);
    rspn_stage_order *order = RSPN_NEW(arena, rspn_stage_order, 1);
    *order = rspn_stage_order_of(job, stage);
    work.writer.program->order = &order->blocks;
    for (rspn_family family = 0; family < work.families; family++) {
        work.dp[family] = dp_make(&work.writer, job, stage, family);
        dp_open(&work.dp[family]);
    }
    for (int own = 0; own < rspn_stage_chunks(job); own++)
        write_chunk(&work, order, own);
    if (job->mode == RSPN_TRAINING)
        write_closing(&work, gpu);
    return work.writer.program;
}

const rspn_program *rspn_stage_program(rspn_arena *arena, const rspn_job_spec *job, int stage,
                                       const rspn_gpu_type *gpu)
{
    return rspn_stage_outline(arena, job, stage, gpu, (rspn_part_times){0});
}
