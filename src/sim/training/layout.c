#include "sim/training/layout.h"

#include <math.h>
#include <stdio.h>

#include "base/util/numeric.h"
#include "model/job/model.h"

rspn_part rspn_part_at(const rspn_model *model, int number)
{
    if (number == 0)
        return (rspn_part){RSPN_EMBEDDING, {RSPN_NO_MIXER, RSPN_NO_BLOCK}};
    if (number > model->layers)
        return (rspn_part){RSPN_HEAD, rspn_mtp_layer(model)};
    return (rspn_part){RSPN_LAYER, rspn_layer_at(model, number - 1)};
}

static bool are_alike(rspn_part a, rspn_part b)
{
    return a.kind == b.kind && a.layer.mixer == b.layer.mixer && a.layer.block == b.layer.block;
}

bool rspn_take_like_parts(const rspn_model *model, rspn_range *parts, rspn_like_parts *out)
{
    if (parts->count == 0)
        return false;
    *out = (rspn_like_parts){rspn_part_at(model, parts->first), 1};
    bool uniform = model->window == 0 && model->experts == 0 && model->mixer_period == 0 &&
                   model->block_period == 0;
    if (uniform && out->part.kind == RSPN_LAYER)
        out->count = rspn_min(parts->count, model->layers + 1 - parts->first);
    while (out->count < parts->count &&
           are_alike(rspn_part_at(model, parts->first + out->count), out->part))
        out->count++;
    *parts = (rspn_range){parts->first + out->count, parts->count - out->count};
    return true;
}

/* A chunk ends with the layer that takes it past its share of the multiplied parameters. */
static int balanced_layers_before(const rspn_job_spec *job, int chunk)
{
    const rspn_model *model = &job->model;
    double head = rspn_embedding_parameters(model, 1);
    double all = rspn_model_forward_flops_per_token(model, 0, 0, false) / 2;
    double layer = (all - head) / model->layers;
    return (int)fmin(model->layers, floor(all * chunk / rspn_chunk_count(job) / layer) + 1);
}

static int layers_before(const rspn_job_spec *job, int chunk)
{
    if (chunk == 0 || job->stage_layers.count > 0) {
        int layers = 0;
        for (int i = 0; i < chunk; i++)
            layers += job->stage_layers.items[i];
        return layers;
    }
    if (job->stack.balance_stages)
        return balanced_layers_before(job, chunk);
    int chunks = rspn_chunk_count(job);
    int layers = job->model.layers + job->mtp_layers;
    int extra = layers % chunks;
    int first_with_extra = (chunks - extra) / 2;
    return rspn_min(job->model.layers, layers / chunks * chunk +
                                           rspn_min(extra, rspn_max(0, chunk - first_with_extra)));
}

int rspn_chunk_layers(const rspn_job_spec *job, int chunk)
{
    return layers_before(job, chunk + 1) - layers_before(job, chunk);
}

rspn_range rspn_chunk_parts(const rspn_job_spec *job, int chunk)
{
    int before = layers_before(job, chunk);
    return (rspn_range){before + (chunk > 0), layers_before(job, chunk + 1) - before +
                                                  (chunk == 0) +
                                                  (chunk == rspn_chunk_count(job) - 1)};
}

double rspn_part_parameters(const rspn_job_spec *job, rspn_part part, rspn_family family)
{
    const rspn_model *model = &job->model;
    int layers = rspn_part_layers(job, part);
    if (family == RSPN_ROUTED)
        return part.layer.block == RSPN_EXPERT_BLOCK
                   ? layers * rspn_expert_parameters(model, rspn_expert_tp(job)) *
                         rspn_held_experts(job)
                   : 0;
    if (part.kind == RSPN_EMBEDDING)
        return rspn_embedding_parameters(model, job->tp) + (double)model->hidden * model->positions;
    if (part.kind == RSPN_LAYER)
        return rspn_layer_parameters(model, part.layer, job->tp);
    /* On a stage of their own, layers that predict further tokens need a copy of the embedding. */
    int embeddings = rspn_ends_meet(job) ? !model->tied : 1 + (layers > 0 && !model->tied);
    rspn_matrix joining = rspn_mtp_projection(model, job->tp);
    return embeddings * rspn_embedding_parameters(model, job->tp) +
           layers * (rspn_layer_parameters(model, part.layer, job->tp) +
                     joining.inputs * joining.outputs);
}

static double common_parameters(const rspn_job_spec *job, rspn_part part)
{
    return rspn_part_parameters(job, part, RSPN_COMMON);
}

static double routed_parameters(const rspn_job_spec *job, rspn_part part)
{
    return rspn_part_parameters(job, part, RSPN_ROUTED);
}

rspn_part_gauge rspn_parameter_gauge(const rspn_job_spec *job, rspn_family family)
{
    return (rspn_part_gauge){job, .measure = family == RSPN_ROUTED ? routed_parameters
                                                                   : common_parameters};
}

double rspn_measure_part(rspn_part_gauge *gauge, rspn_part part)
{
    if (!gauge->known || !are_alike(part, gauge->last))
        gauge->size = gauge->measure(gauge->job, part);
    gauge->known = true;
    gauge->last = part;
    return gauge->size;
}

double rspn_measure_chunk(rspn_part_gauge *gauge, int chunk)
{
    rspn_range parts = rspn_chunk_parts(gauge->job, chunk);
    double size = 0;
    for (rspn_like_parts like; rspn_take_like_parts(&gauge->job->model, &parts, &like);)
        size += like.count * rspn_measure_part(gauge, like.part);
    return size;
}

double rspn_stage_parameters(const rspn_job_spec *job, int stage, rspn_family family)
{
    if (family == RSPN_ROUTED && job->model.experts == 0)
        return 0;
    rspn_part_gauge gauge = rspn_parameter_gauge(job, family);
    double parameters = 0;
    for (int own = 0; own < rspn_stage_chunks(job); own++)
        parameters += rspn_measure_chunk(&gauge, rspn_stage_chunk(job, stage, own));
    return parameters;
}

/* Between neighbours along the axis, in ranks. */
static int rank_stride(const rspn_job_spec *job, rspn_axis axis)
{
    const int sizes[RSPN_AXES] = {job->tp, job->cp, rspn_island_dp(job), job->pp};
    int stride = 1;
    for (int i = 0; job->order[i] != axis; i++)
        stride *= sizes[job->order[i]];
    return stride;
}

/* Of `count` ranks that are `stride` apart, the longest equal runs that no node's edge cuts. */
static int run_in_node(const rspn_job_spec *job, int count, int stride)
{
    int node_gpus = rspn_max(1, job->node_gpus);
    if (rspn_job_gpus(job) <= node_gpus)
        return count;
    return node_gpus % stride == 0 ? rspn_common_divisor(count, node_gpus / stride) : 1;
}

/* A group fills along cp, and then along dp. */
int rspn_copies_in_node(const rspn_job_spec *job)
{
    int cp_stride = rank_stride(job, RSPN_CP);
    int dp_stride = rank_stride(job, RSPN_DP);
    if (dp_stride == cp_stride * job->cp)
        return run_in_node(job, job->cp * rspn_island_dp(job), cp_stride);
    int along_cp = run_in_node(job, job->cp, cp_stride);
    return along_cp < job->cp ? along_cp
                              : job->cp * run_in_node(job, rspn_island_dp(job), dp_stride);
}

static int shard_group(const rspn_job_spec *job)
{
    if (job->shard_group > 0)
        return job->shard_group;
    return job->sharding == RSPN_SHARD_HYBRID ? rspn_copies_in_node(job)
                                              : job->cp * rspn_island_dp(job);
}

/* Experts are sharded over those of their copies that lie within the others' shard group. */
rspn_copies rspn_copies_of(const rspn_job_spec *job, rspn_family family)
{
    bool routed = family == RSPN_ROUTED && job->model.experts > 0;
    int stride = routed ? rspn_expert_tp(job) * job->ep : job->tp;
    int count = rspn_island_stage_gpus(job) / stride;
    int span = shard_group(job) * job->tp;
    bool sharded = job->sharding != RSPN_SHARD_NONE && job->mode == RSPN_TRAINING;
    int shards = sharded && span % stride == 0 ? span / stride : 1;
    return (rspn_copies){stride, shards, count / shards};
}

int rspn_rank_of(const rspn_job_spec *job, int stage, int in_stage)
{
    const int sizes[RSPN_AXES] = {job->tp, job->cp, rspn_island_dp(job), job->pp};
    int replica = in_stage / job->tp / job->cp;
    const int indices[RSPN_AXES] = {in_stage % job->tp, in_stage / job->tp % job->cp,
                                    replica % sizes[RSPN_DP], stage};
    int rank = replica / sizes[RSPN_DP];
    for (int i = RSPN_AXES - 1; i >= 0; i--)
        rank = rank * sizes[job->order[i]] + indices[job->order[i]];
    return rank;
}

long long rspn_rank_span(const rspn_job_spec *job, long long in_stage)
{
    const int sizes[] = {job->tp, job->cp, rspn_island_dp(job)};
    long long span = 1;
    for (rspn_axis axis = RSPN_TP; axis <= RSPN_DP && in_stage > 1; axis++) {
        long long along = sizes[axis] % in_stage == 0 ? in_stage : sizes[axis];
        if (along > 1 && along * rank_stride(job, axis) > span)
            span = along * rank_stride(job, axis);
        in_stage = (in_stage + along - 1) / along;
    }
    return in_stage > 1 && job->islands > 1 ? rspn_job_gpus(job) : span;
}

int rspn_groups_in_flight(const rspn_job_spec *job)
{
    return rspn_min(job->pp, job->global_batch / job->dp);
}

double rspn_micro_sequences(const rspn_job_spec *job)
{
    return job->mode == RSPN_INFERENCE
               ? rspn_divide_up(job->global_batch / job->dp, rspn_groups_in_flight(job))
               : job->micro_batch;
}

double rspn_micro_tokens(const rspn_job_spec *job)
{
    return rspn_micro_sequences(job) * (job->mode == RSPN_INFERENCE ? 1 : job->sequence) / job->cp;
}

double rspn_routed_tokens(const rspn_job_spec *job)
{
    return rspn_micro_tokens(job) / job->tp * job->model.top_k * rspn_imbalance(job);
}

/* The rules that a layout must keep. */

/* Layers of micro-batches that one step may pass through its lanes. */
#define MOST_LAYER_PASSES 2e8

/* A batch beyond both was given in tokens. No language model trains on so many sequences a step,
 * unless it has the GPUs to need them. */
enum { LEAST_TOKEN_LIKE_BATCH = 1 << 17, MOST_MICRO_BATCHES_PER_GPU = 16 };

typedef bool degree_rule(const rspn_job_spec *job, int value);

/* "4 or 8": the valid values on either side, up to `most`. Every rule here allows 1. */
static rspn_label nearest(const rspn_job_spec *job, degree_rule *allows, int value, int most)
{
    int below = rspn_min(value, most);
    int above = value;
    while (!allows(job, below))
        below--;
    while (above <= most && !allows(job, above))
        above++;
    rspn_label label;
    snprintf(label.text, sizeof label.text, above <= most ? "%d or %d" : "%d", below, above);
    return label;
}

#define broken(job, key, err, ...)                                                                 \
    rspn_fail(err, "bad-layout", rspn_job_location(job, "parallel", key), __VA_ARGS__)

static bool splits_heads(const rspn_job_spec *job, int tp)
{
    const rspn_model *model = &job->model;
    return model->heads % tp == 0 && (model->kv_heads % tp == 0 || tp % model->kv_heads == 0);
}

static bool check_tensors(const rspn_job_spec *job, rspn_error *err)
{
    const rspn_model *model = &job->model;
    bool heads = model->heads % job->tp != 0;
    if (!splits_heads(job, job->tp))
        return broken(job, "tp", err,
                      "tp %d does not divide the model's %d %s" RSPN_HELP "use tp %s", job->tp,
                      heads ? model->heads : model->kv_heads,
                      heads ? "attention heads" : "key-value heads",
                      nearest(job, splits_heads, job->tp, model->heads).text);
    if (job->sequence % rspn_sequence_split(job) != 0)
        return rspn_fail(err, "bad-layout", rspn_job_location(job, "batch", "sequence"),
                         "sequence parallelism cannot split %d tokens over tp %d" RSPN_HELP
                         "use a sequence of %d, or `sequence_parallel: false`",
                         job->sequence, job->tp, rspn_divide_up(job->sequence, job->tp) * job->tp);
    return true;
}

static bool splits_context(const rspn_job_spec *job, int cp)
{
    return job->sequence / rspn_sequence_split(job) % cp == 0;
}

static bool check_context(const rspn_job_spec *job, rspn_error *err)
{
    int tokens = job->sequence / rspn_sequence_split(job);
    if (!splits_context(job, job->cp))
        return broken(job, "cp", err,
                      "cp %d does not divide the %d tokens of a sequence%s" RSPN_HELP "use cp %s",
                      job->cp, tokens,
                      tokens < job->sequence ? " that sequence parallelism leaves each GPU" : "",
                      nearest(job, splits_context, job->cp, tokens).text);
    return true;
}

static bool splits_replicas(const rspn_job_spec *job, int islands)
{
    return job->dp % islands == 0;
}

static bool check_islands(const rspn_job_spec *job, rspn_error *err)
{
    return splits_replicas(job, rspn_job_islands(job)) ||
           broken(job, "islands", err,
                  "%d islands do not divide the %d replicas (dp)" RSPN_HELP "use islands %s",
                  job->islands, job->dp, nearest(job, splits_replicas, job->islands, job->dp).text);
}

/* The dp that experts and shards are spread over. */
static const char *dp_words(const rspn_job_spec *job)
{
    return job->islands > 1 ? "dp / islands" : "dp";
}

static bool splits_stage(const rspn_job_spec *job, int expert_tp)
{
    return rspn_island_stage_gpus(job) % expert_tp == 0;
}

static bool splits_experts(const rspn_job_spec *job, int ep)
{
    return rspn_expert_copies(job) % ep == 0 &&
           rspn_island_stage_gpus(job) / rspn_expert_tp(job) % ep == 0;
}

static bool check_experts(const rspn_job_spec *job, rspn_error *err)
{
    int experts = job->model.experts;
    int expert_tp = rspn_expert_tp(job);
    int gpus = rspn_island_stage_gpus(job);
    if (job->redundant_experts > 0 && (experts == 0 || job->ep == 1))
        return broken(job, "redundant_experts", err,
                      "redundant experts share the load between GPUs, and %s" RSPN_HELP
                      "remove the key",
                      experts == 0 ? "the model has no experts" : "ep is 1");
    if (experts == 0)
        return job->ep == 1 ||
               broken(job, "ep", err,
                      "ep %d spreads experts, and the model has none" RSPN_HELP "use ep 1",
                      job->ep);
    if (!splits_stage(job, expert_tp))
        return broken(job, "expert_tp", err,
                      "expert_tp %d does not divide a stage's %d GPUs (tp x cp x %s)" RSPN_HELP
                      "use expert_tp %s",
                      expert_tp, gpus, dp_words(job),
                      nearest(job, splits_stage, expert_tp, gpus).text);
    if (rspn_expert_copies(job) % job->ep != 0 && job->redundant_experts > 0)
        return broken(
            job, "redundant_experts", err,
            "ep %d does not divide the model's %d experts and the %d redundant ones" RSPN_HELP
            "use redundant_experts %d",
            job->ep, experts, job->redundant_experts,
            rspn_divide_up(rspn_expert_copies(job), job->ep) * job->ep - experts);
    if (rspn_expert_copies(job) % job->ep != 0)
        return broken(job, "ep", err,
                      "ep %d does not divide the model's %d experts" RSPN_HELP "use ep %s", job->ep,
                      experts, nearest(job, splits_experts, job->ep, experts).text);
    if (!splits_experts(job, job->ep))
        return broken(
            job, "ep", err,
            "ep %d times expert_tp %d does not divide a stage's %d GPUs (tp x cp x %s)" RSPN_HELP
            "use ep %s%s",
            job->ep, expert_tp, gpus, dp_words(job),
            nearest(job, splits_experts, job->ep, experts).text,
            expert_tp > 1 && gpus % job->ep == 0 ? ", or expert_tp 1" : "");
    if (job->imbalance > 1 && job->ep == 1)
        return broken(job, "imbalance", err,
                      "an imbalance of %g is between the GPUs that experts are spread over, and ep "
                      "is 1" RSPN_HELP "set `ep` to spread them, or remove `imbalance`",
                      job->imbalance);
    if (job->imbalance * job->model.top_k > experts || job->imbalance > job->ep)
        return broken(job, "imbalance", err,
                      "with ep %d and %d of %d experts for a token, no GPU can get %g times its "
                      "share" RSPN_HELP "use an imbalance of at most %g",
                      job->ep, job->model.top_k, experts, job->imbalance,
                      (double)rspn_min(experts, job->ep * job->model.top_k) / job->model.top_k);
    return true;
}

static bool splits_copies(const rspn_job_spec *job, int shard_group)
{
    return job->cp * rspn_island_dp(job) % shard_group == 0;
}

static bool check_sharding(const rspn_job_spec *job, rspn_error *err)
{
    int copies = job->cp * rspn_island_dp(job);
    if (job->shard_group > 1 && job->sharding == RSPN_SHARD_NONE)
        return broken(job, "shard_group", err,
                      "`shard_group` is %d, and nothing is sharded" RSPN_HELP
                      "choose a `sharding`, or remove the key",
                      job->shard_group);
    if (job->shard_group > 0 && !splits_copies(job, job->shard_group))
        return broken(job, "shard_group", err,
                      "a shard group of %d does not divide the %d copies (cp x %s)" RSPN_HELP
                      "use shard_group %s",
                      job->shard_group, copies, dp_words(job),
                      nearest(job, splits_copies, job->shard_group, copies).text);
    return true;
}

static bool check_listed_stages(const rspn_job_spec *job, rspn_error *err)
{
    double listed = 0;
    for (int i = 0; i < job->stage_layers.count; i++)
        listed += job->stage_layers.items[i];
    double chunks = (double)job->pp * rspn_stage_chunks(job);
    if (job->stage_layers.count != chunks || listed != job->model.layers)
        return broken(job, "stage_layers", err,
                      "`stage_layers` puts %.0f layers on %d stages, and the job has %d on %.0f%s",
                      listed, job->stage_layers.count, job->model.layers, chunks,
                      rspn_is_dualpipe(job)     ? " (two for each of pp)"
                      : job->virtual_stages > 1 ? " (pp x virtual_stages)"
                                                : "");
    return true;
}

/* The embedding and the head may each have a chunk to itself. */
static bool check_stages(const rspn_job_spec *job, rspn_error *err)
{
    int layers = job->model.layers;
    if (job->virtual_stages > 1 && job->pp == 1)
        return broken(job, "virtual_stages", err,
                      "virtual_stages %d interleaves a pipeline, and pp is 1" RSPN_HELP
                      "use virtual_stages 1, or pp 2",
                      job->virtual_stages);
    if (job->stage_layers.count > 0)
        return check_listed_stages(job, err);
    if (job->pp > layers + 2)
        return broken(job, "pp", err,
                      "pp %d is more stages than the model's %d layers can fill" RSPN_HELP
                      "use pp %d or less",
                      job->pp, layers, layers);
    if (job->virtual_stages > (layers + 2) / job->pp)
        return broken(job, "virtual_stages", err,
                      "pp %d times virtual_stages %d is more chunks than the model's %d layers can "
                      "fill" RSPN_HELP "use virtual_stages %d or less",
                      job->pp, job->virtual_stages, layers, (layers + 2) / job->pp);
    return true;
}

/* Such a step would take minutes to simulate, and answer a question that nobody meant. */
static bool check_batch_unit(const rspn_job_spec *job, rspn_error *err)
{
    if (job->mode != RSPN_TRAINING || job->global_batch < LEAST_TOKEN_LIKE_BATCH ||
        job->global_batch / job->micro_batch <= MOST_MICRO_BATCHES_PER_GPU * rspn_job_gpus(job))
        return true;
    return rspn_fail(err, "over-limit", rspn_job_location(job, "batch", "global"),
                     "a global batch of %s sequences is %s tokens a step" RSPN_HELP
                     "it is counted in sequences, not tokens: for about %s tokens, use %d",
                     rspn_label_count(job->global_batch).text,
                     rspn_label_count((double)job->global_batch * job->sequence).text,
                     rspn_label_count(job->global_batch).text,
                     rspn_divide_up(job->global_batch, job->sequence));
}

static bool check_batch(const rspn_job_spec *job, rspn_error *err)
{
    long long round = (long long)job->dp * job->micro_batch;
    long long rounds = job->global_batch / round;
    if (job->global_batch % round != 0)
        return rspn_fail(
            err, "bad-layout", rspn_job_location(job, "batch", "global"),
            "a global batch of %d is not a multiple of dp %d times the micro-batch of %d" RSPN_HELP
            "use a global batch of %lld or %lld",
            job->global_batch, job->dp, job->micro_batch, round * (rounds > 0 ? rounds : 1),
            round * (rounds > 0 ? rounds + 1 : 2));
    double passes = (double)rspn_job_micro_batches(job) * job->dp * job->cp *
                    (job->model.layers + rspn_chunk_count(job));
    if (passes > MOST_LAYER_PASSES)
        return rspn_fail(err, "over-limit", rspn_job_location(job, "batch", "global"),
                         "micro-batches times layers is %s, over the limit of %s" RSPN_HELP
                         "the global batch is counted in sequences, not tokens",
                         rspn_label_count(passes).text, rspn_label_count(MOST_LAYER_PASSES).text);
    return true;
}

static bool check_dualpipe(const rspn_job_spec *job, rspn_error *err)
{
    if (!rspn_is_dualpipe(job))
        return true;
    if (job->virtual_stages > 2)
        return broken(job, "virtual_stages", err,
                      "DualPipe has two chunks on each stage, not %d" RSPN_HELP
                      "remove `virtual_stages`",
                      job->virtual_stages);
    if (rspn_chunk_count(job) > job->model.layers + 2)
        return broken(
            job, "pp", err,
            "DualPipe on pp %d has more chunks than the model's %d layers can fill" RSPN_HELP
            "use pp %d or less",
            job->pp, job->model.layers, job->model.layers / 2 + 1);
    if (rspn_job_micro_batches(job) < 2 * job->pp)
        return rspn_fail(err, "bad-layout", rspn_job_location(job, "batch", "global"),
                         "DualPipe needs two micro-batches for each of its %d stages, and a "
                         "replica has %d" RSPN_HELP "use a global batch of %.0f or more",
                         job->pp, rspn_job_micro_batches(job),
                         2.0 * job->pp * job->dp * job->micro_batch);
    return true;
}

bool rspn_layout_check(const rspn_job_spec *job, rspn_error *err)
{
    return check_tensors(job, err) && check_context(job, err) && check_islands(job, err) &&
           check_experts(job, err) && check_sharding(job, err) && check_stages(job, err) &&
           check_batch_unit(job, err) && check_batch(job, err) && check_dualpipe(job, err);
}
