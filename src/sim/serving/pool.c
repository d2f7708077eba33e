#include "sim/serving/pool.h"

#include <math.h>

#include "base/util/numeric.h"
#include "sim/training/kernel.h"

/* Of the messages that a link is routed for at once, so that a missing path is found. */
#define PROBE_BYTES 0x1p20

/* The engines' own all-reduce is written for the GPUs of one board. */
enum { MOST_OWN_REDUCE_RANKS = 8 };

/* Experts that `expert_tp` does not split are split as attention is, or as far as GPUs are left. */
rspn_pool_layout rspn_layout_of_pool(const rspn_job_spec *job, rspn_pool_role role)
{
    rspn_pool_layout layout = {job->tp, job->pp, job->dp, job->ep, job->expert_tp, job->ep_overlap};
    if (role == RSPN_PREFILL_POOL)
        layout = job->serving.prefill;
    if (job->model.experts == 0)
        layout.expert_tp = layout.tp;
    long long span = (long long)layout.ep * layout.tp;
    if (layout.expert_tp == 0 && span > 0)
        layout.expert_tp = (long long)layout.tp * layout.dp % span == 0
                               ? layout.tp
                               : rspn_max(1, layout.tp / layout.ep);
    return layout;
}

/* Where ep does not divide the experts, engines fill the last places with copies. */
rspn_job_spec rspn_job_of_pool(const rspn_job_spec *job, rspn_pool_layout layout)
{
    rspn_job_spec own = *job;
    own.tp = layout.tp;
    own.pp = layout.pp;
    own.dp = own.global_batch = layout.dp;
    own.ep = layout.ep;
    own.expert_tp = layout.expert_tp;
    own.ep_overlap = layout.ep_overlap;
    own.micro_batch = 1;
    own.serving.prefill = (rspn_pool_layout){0};
    if (own.pp != job->pp)
        own.stage_layers = (rspn_ints){0};
    if (own.ep == 1 && job->ep > 1) {
        own.redundant_experts = 0;
        own.imbalance = 1;
    }
    if (own.model.experts > 0 && own.ep > 1)
        own.redundant_experts =
            rspn_divide_up(rspn_expert_copies(&own), own.ep) * own.ep - own.model.experts;
    return own;
}

int rspn_replica_ranks(rspn_pool_layout layout)
{
    int span = layout.ep * layout.expert_tp;
    return rspn_max(1, span / rspn_max(1, rspn_common_divisor(span, layout.tp)));
}

static void count_layers(rspn_arena *arena, rspn_serving_pool *pool)
{
    const rspn_job_spec *job = &pool->job;
    pool->stage_layers = RSPN_NEW(arena, rspn_layer_counts, job->pp);
    for (int stage = 0, number = 0; stage < job->pp; stage++)
        for (int left = rspn_chunk_layers(job, stage); left > 0; left--) {
            rspn_layer layer = rspn_layer_at(&job->model, number++);
            pool->stage_layers[stage].mixers[layer.mixer]++;
            pool->stage_layers[stage].blocks[layer.block]++;
            pool->layers.mixers[layer.mixer]++;
            pool->layers.blocks[layer.block]++;
        }
    for (rspn_mixer mixer = 0; mixer < RSPN_NO_MIXER; mixer++)
        if (pool->layers.mixers[mixer] > 0)
            rspn_shape_mixer(&job->model, mixer, job->tp, &pool->shapes[mixer]);
}

/* A paged cache grows with each answer, so sequences of mixed ages hold half of their output. */
static void find_room(rspn_serving_pool *pool)
{
    const rspn_serving_engine *engine = &pool->job.stack.engine;
    rspn_job_spec prompted = pool->job;
    prompted.output_tokens = 0;
    bool whole = engine->reserves_output || pool->job.serving.length_spread == 0;
    pool->room = INFINITY;
    for (int stage = 0; stage < pool->job.pp; stage++) {
        rspn_memory memory = rspn_stage_memory(&pool->job, stage);
        double prompt_bytes = rspn_stage_memory(&prompted, stage).cache_bytes;
        double held_bytes =
            fmax(1, whole ? memory.cache_bytes : (prompt_bytes + memory.cache_bytes) / 2);
        double free_bytes = engine->memory_share * pool->gpu.memory_bytes -
                            (memory.total_bytes - memory.cache_bytes);
        double room =
            floor(free_bytes /
                  (free_bytes < memory.cache_bytes ? fmax(1, memory.cache_bytes) : held_bytes));
        pool->prompt_bytes += prompt_bytes * pool->job.tp;
        if (room < pool->room) {
            pool->room = room;
            pool->memory = memory;
            pool->sequence_bytes = held_bytes;
        }
    }
}

/* A replica goes at the pace of its slowest GPU, and the load is shared by speed. */
static double mean_slowdown(const rspn_graph *graph, const rspn_serving_pool *pool)
{
    double speed = 0;
    for (int replica = 0; replica < pool->replicas; replica++) {
        double slowest = 0;
        for (int i = 0; i < rspn_replica_gpus(pool); i++) {
            int gpu = rspn_gpus_of_replica(pool, replica)[i];
            double memory_bytes_per_s = rspn_node_of(graph, gpu)->group->gpu.memory_bytes_per_s;
            slowest = fmax(slowest, graph->gpus[gpu].slowdown * pool->gpu.memory_bytes_per_s /
                                        memory_bytes_per_s);
        }
        speed += 1 / slowest;
    }
    return pool->replicas / speed;
}

bool rspn_pool_make(rspn_arena *arena, const rspn_graph *graph, const rspn_job_spec *job,
                    const int *gpus, rspn_serving_pool *out, rspn_error *err)
{
    int ranks = rspn_replica_ranks(rspn_layout_of_pool(job, RSPN_DECODE_POOL));
    *out = (rspn_serving_pool){.job = *job,
                               .gpu = rspn_node_of(graph, gpus[0])->group->gpu,
                               .gpus = gpus,
                               .ranks = ranks,
                               .replicas = job->dp / ranks,
                               .groups_in_flight = job->pp};
    for (int i = 0; i < rspn_job_gpus(job); i++)
        if (!rspn_check_precision(job, &rspn_node_of(graph, gpus[i])->group->gpu, err))
            return false;
    count_layers(arena, out);
    find_room(out);
    out->slowdown = mean_slowdown(graph, out);
    for (rspn_cause cause = 0; cause < RSPN_CAUSES; cause++)
        out->stretches[cause] = 1;
    return true;
}

/* A hand-over lists the senders and then the receivers. */
static rspn_ranks stage_ranks(rspn_arena *arena, const rspn_serving_pool *pool, const int *own)
{
    int width = pool->ranks * pool->job.tp;
    int cuts = pool->job.pp - 1;
    int *gpus = RSPN_NEW(arena, int, 2 * width * cuts + 1);
    for (int i = 0; i < 2 * width * cuts; i++)
        gpus[i] = own[i / (2 * width) * width + i % (2 * width)];
    return (rspn_ranks){gpus, cuts, cuts > 0 ? 2 * width : 1};
}

/* With one attention rank, every GPU has every token already, and the experts need no links. */
rspn_ranks rspn_link_ranks(rspn_arena *arena, const rspn_serving_pool *pool, int replica,
                           rspn_replica_link link)
{
    const rspn_job_spec *job = &pool->job;
    const int *own = rspn_gpus_of_replica(pool, replica);
    if (link == RSPN_STAGE_LINK)
        return stage_ranks(arena, pool, own);
    int size = link == RSPN_TENSOR_LINK          ? job->tp
               : pool->ranks == 1                ? 1
               : link == RSPN_EXPERT_TENSOR_LINK ? job->expert_tp
                                                 : job->ep;
    int stride = link >= RSPN_DISPATCH_LINK && size > 1 ? job->expert_tp : 1;
    int span = size * stride;
    int count = rspn_replica_gpus(pool);
    int *gpus = RSPN_NEW(arena, int, count);
    for (int i = 0; i < count; i++)
        gpus[i] = own[i / span * span + i % span / size + i % size * stride];
    return (rspn_ranks){gpus, count / size, size};
}

/* Unless the job names a library, an engine has DeepEP's two modes, both of which need RDMA or
 * NVLink. NULL stands for NCCL. */
static const rspn_dispatcher *library_for(const rspn_job_spec *job, rspn_replica_link link,
                                          const rspn_comm_info *info, rspn_dispatcher *bulk)
{
    const rspn_value *framework = rspn_field_given(job->document, "framework");
    bool named = rspn_field_given(framework, "dispatcher") != NULL;
    bool reachable =
        info->islands > 1 ? info->spec->fabric.network.node_limit_bytes_per_s == 0 : info->nvlink;
    rspn_error unused;
    if (!job->stack.fused_dispatch || (!named && !reachable))
        return NULL;
    if (link == RSPN_DISPATCH_LINK)
        return &job->stack.dispatcher;
    return !named && rspn_catalog_find(info->spec->catalog, RSPN_DISPATCHERS, "deepep",
                                       RSPN_NOWHERE, bulk, &unused)
               ? bulk
               : NULL;
}

static bool connect_link(rspn_router *router, rspn_serving_pool *pool, rspn_replica_link link,
                         rspn_error *err)
{
    static const rspn_op ops[RSPN_REPLICA_LINKS] = {
        RSPN_ALL_REDUCE, RSPN_ALL_GATHER, RSPN_ALL_TO_ALL, RSPN_ALL_TO_ALL, RSPN_HAND_OVER};
    const rspn_model *model = &pool->job.model;
    rspn_ranks ranks = rspn_link_ranks(router->arena, pool, 0, link);
    if (ranks.group_size == 1)
        return true;
    rspn_communicator made = rspn_communicator_make(router, ranks, false);
    rspn_dispatcher bulk;
    const rspn_dispatcher *library =
        ops[link] == RSPN_ALL_TO_ALL ? library_for(&pool->job, link, &made.info, &bulk) : NULL;
    if (library != NULL) {
        rspn_token_traffic traffic = {
            *library, 1, model->experts, model->top_k, model->expert_groups, model->top_groups, 1};
        made.info.traffic = pool->traffic[link] =
            RSPN_COPY(router->arena, rspn_token_traffic, &traffic, 1);
    } else if (link == RSPN_BULK_DISPATCH_LINK) {
        return true;
    }
    pool->links[link] = RSPN_COPY(router->arena, rspn_communicator, &made, 1);
    bool own_reduce = link == RSPN_TENSOR_LINK && made.info.islands == 1 && made.info.nvlink &&
                      ranks.group_size <= MOST_OWN_REDUCE_RANKS;
    rspn_transfer probe;
    if (!rspn_communicator_prepare(
            pool->links[link], library != NULL ? RSPN_DISPATCH : ops[link], PROBE_BYTES,
            own_reduce ? (rspn_choice){RSPN_RING, RSPN_SIMPLE} : RSPN_AS_NCCL_WOULD, &probe, err))
        return false;
    if (own_reduce)
        pool->ring_s_per_byte = probe.plan->alone_s_per_byte;
    return true;
}

bool rspn_pool_connect(rspn_router *router, rspn_serving_pool *pool, rspn_error *err)
{
    for (rspn_replica_link link = 0; link < RSPN_REPLICA_LINKS; link++)
        if (!connect_link(router, pool, link, err))
            return false;
    return true;
}
