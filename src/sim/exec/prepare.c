/* Before a run: routes every message, prunes the resources, and finds which transfers contend. */
#include <limits.h>
#include <math.h>

#include "base/util/context.h"
#include "base/util/label.h"
#include "base/util/numeric.h"
#include "sim/collective/dispatch.h"
#include "sim/congestion/describe.h"
#include "sim/exec/state.h"

/* Rounded off, so that transfers that are alike take exactly as long. */
enum { NOISY_BITS = 9 };

/* Transfers that fill an NVLink for this share of a step lengthen it by a tenth as much, or less.
 */
#define SLIGHT_SHARE 0.03

enum { MOST_STEP_RATIO = 100000, STEP_DIVISOR_OF_DRAWS = 4 };

/* Between sites, an all-reduce is hierarchical wherever that is faster than NCCL's choice. With
 * one node in each of two sites, they are the same. */
static bool prepare_message(rspn_communicator *communicator, const rspn_message *message,
                            rspn_transfer *out, rspn_error *err)
{
    double bytes = message->bytes * message->skew;
    if (!rspn_communicator_prepare(communicator, message->op, bytes, RSPN_AS_NCCL_WOULD, out, err))
        return false;
    if (!communicator->info.spans_sites || message->op != RSPN_ALL_REDUCE ||
        communicator->info.islands == 2)
        return true;
    rspn_transfer by_site;
    if (!rspn_communicator_prepare(communicator, message->op, bytes,
                                   (rspn_choice){RSPN_HIERARCHICAL, RSPN_NONE}, &by_site, err))
        return false;
    if (by_site.alone_s < out->alone_s)
        *out = by_site;
    return true;
}

static bool prepare_queue(rspn_sim_state *sim, rspn_queue *queue, double *exact_messages,
                          rspn_error *err)
{
    const rspn_messages *messages = queue->group->messages;
    queue->prepared = RSPN_NEW(sim->arena, rspn_prepared, messages->count);
    if (queue->group->make_transfer != NULL) {
        queue->prepared->repeat = 1;
        return queue->group->make_transfer(sim->router, queue->group->ranks,
                                           messages->items[0].bytes, &queue->prepared->transfer,
                                           err);
    }
    rspn_communicator communicator = rspn_communicator_make(
        sim->router, queue->group->ranks, sim->options.exact && sim->seen == NULL);
    communicator.info.traffic = messages->items[0].traffic;
    communicator.info.sample = queue->group->sample;
    queue->local = communicator.info.islands == 1;
    queue->spans_sites = communicator.info.spans_sites;
    if (queue->spans_sites && sim->seen != NULL)
        return rspn_engine_between_sites(&sim->options.engine, err);
    queue->overlap_cost = queue->group->overlaps_freely ? 0 : rspn_overlap_cost(&communicator.info);
    for (int i = 0; i < messages->count; i++) {
        const rspn_message *message = &messages->items[i];
        rspn_prepared *prepared = &queue->prepared[i];
        *prepared = (rspn_prepared){.repeat = message->repeat};
        if (!prepare_message(&communicator, message, &prepared->transfer, err))
            return false;
        *exact_messages +=
            rspn_exact_messages(&prepared->transfer) * message->repeat * message->per_step;
    }
    return rspn_check_exact_messages(*exact_messages, err);
}

rspn_plan *rspn_distinct_plan(const rspn_queue *queue, int message)
{
    for (int i = 0; i < message; i++)
        if (queue->prepared[i].transfer.plan == queue->prepared[message].transfer.plan)
            return NULL;
    return queue->prepared[message].transfer.plan;
}

typedef struct {
    RSPN_VEC(rspn_prunable) inputs;
    RSPN_VEC(rspn_plan_stream *) streams;
} prune_list;

/* A local transfer uses only its members' NVLinks. So those that overlap no other never meet,
 * and count as one queue. */
static void add_inputs(rspn_arena *arena, prune_list *list, const rspn_queue *queue, int index)
{
    index = queue->local && !queue->overlaps ? INT_MAX : index;
    for (int message = 0; message < queue->group->messages->count; message++) {
        rspn_plan *plan = rspn_distinct_plan(queue, message);
        int batch = list->inputs.count;
        for (int i = 0; plan != NULL && i < plan->streams.count; i++) {
            RSPN_PUSH(arena, list->streams, &plan->streams.items[i]);
            RSPN_PUSH(arena, list->inputs,
                      (rspn_prunable){
                          .shape = plan->streams.items[i].shape, .queue = index, .batch = batch});
        }
    }
}

typedef enum { LOCAL = 1, ON_NETWORK = 2 } queue_reach;

/* Frequent transfers go first, so that the resources of each lie together in memory. */
static prune_list prune_some(rspn_sim_state *sim, rspn_arena *scratch, unsigned reaches)
{
    prune_list list = {0};
    for (int frequent = 1; frequent >= 0; frequent--) {
        for (int i = 0; i < sim->queues.count; i++) {
            const rspn_queue *queue = &sim->queues.items[i];
            if (queue->group->frequent == frequent && reaches & (queue->local ? LOCAL : ON_NETWORK))
                add_inputs(scratch, &list, queue, i);
        }
    }
    sim->pruned = rspn_prune(sim->arena, &sim->router->resources.capacities, list.inputs.items,
                             list.inputs.count);
    return list;
}

static void keep_pruned(const prune_list *list)
{
    for (int i = 0; i < list->streams.count; i++) {
        list->streams.items[i]->shape = list->inputs.items[i].contended;
        list->streams.items[i]->cap = list->inputs.items[i].cap;
    }
}

/* The largest share of a step for which the network's transfers fill a link of the local ones,
 * while those may run. */
static double share_of_local_links(const rspn_sim_state *sim, rspn_arena *scratch)
{
    const rspn_doubles *capacities = &sim->router->resources.capacities;
    double *shares = RSPN_NEW(scratch, double, capacities->count);
    double most = 0;
    bool locals_overlap = false;
    RSPN_EACH_OF (const rspn_queue, queue, sim->queues)
        locals_overlap |= queue->local && queue->overlaps;
    for (int local = 0; local <= 1; local++) {
        RSPN_EACH_OF (const rspn_queue, queue, sim->queues) {
            if (!queue->local && !queue->overlaps && !locals_overlap)
                continue;
            for (int i = 0; queue->local == local && i < queue->group->messages->count; i++) {
                const rspn_transfer *transfer = &queue->prepared[i].transfer;
                const rspn_message *message = &queue->group->messages->items[i];
                double bytes_per_s = message->per_step * message->repeat * transfer->wire_bytes /
                                     sim->jobs.items[queue->job].compute_s;
                rspn_shape load = transfer->plan->load;
                for (const rspn_use *use = load.uses; use < load.uses + load.count; use++) {
                    if (local)
                        most = rspn_larger(most, shares[use->resource]);
                    else
                        shares[use->resource] +=
                            bytes_per_s * use->weight / capacities->items[use->resource];
                }
            }
        }
    }
    return most;
}

/* Where the network's transfers hardly use NVLink, those that stay on it do not meet them. They
 * then take fixed times, and are fused. */
static void prune(rspn_sim_state *sim, rspn_arena *scratch)
{
    if (share_of_local_links(sim, scratch) < SLIGHT_SHARE) {
        prune_list local = prune_some(sim, scratch, LOCAL);
        if (sim->pruned.capacities.count == 0) {
            prune_list others = prune_some(sim, scratch, ON_NETWORK);
            keep_pruned(&local);
            keep_pruned(&others);
            return;
        }
    }
    prune_list all = prune_some(sim, scratch, LOCAL | ON_NETWORK);
    keep_pruned(&all);
}

static void claim(const rspn_sim_state *sim, int job, rspn_shape shape, int *first_user)
{
    for (int i = 0; i < shape.count; i++) {
        int *user = &first_user[shape.uses[i].resource];
        if (*user == RSPN_NONE)
            *user = job;
        if (*user != job)
            sim->jobs.items[job].shares_links = sim->jobs.items[*user].shares_links = true;
    }
}

static void find_contention(const rspn_sim_state *sim, rspn_arena *scratch)
{
    int *first_user = rspn_arena_unset(scratch, sim->pruned.capacities.count);
    for (int index = 0; index < sim->queues.count; index++) {
        const rspn_queue *queue = &sim->queues.items[index];
        for (int message = 0; message < queue->group->messages->count; message++) {
            rspn_prepared *prepared = &queue->prepared[message];
            const rspn_plan *plan = prepared->transfer.plan;
            prepared->alone_s = rspn_without_last_bits(
                prepared->repeat * rspn_unhindered_s(&prepared->transfer, &sim->pruned.capacities),
                NOISY_BITS);
            prepared->fixed = plan->hops.count == 0;
            if (sim->options.exact)
                claim(sim, queue->job, plan->load, first_user);
            for (int i = 0; i < plan->streams.count; i++) {
                claim(sim, queue->job, plan->streams.items[i].shape, first_user);
                prepared->fixed &= plan->streams.items[i].shape.count == 0;
            }
        }
    }
}

/* A lower bound, from the job's compute and its busiest queue. */
static double least_step_s(const rspn_sim_state *sim, int job)
{
    double least_s = sim->jobs.items[job].compute_s;
    rspn_range queues = sim->jobs.items[job].queues;
    for (int i = queues.first; i < queues.first + queues.count; i++) {
        const rspn_queue *queue = &sim->queues.items[i];
        double busy_s = 0;
        for (int message = 0; message < queue->group->messages->count; message++)
            busy_s +=
                queue->group->messages->items[message].per_step * queue->prepared[message].alone_s;
        least_s = fmax(least_s, busy_s);
    }
    return least_s;
}

/* The fastest job keeps stepping while the slowest does one step, so their ratio is limited. */
static bool check_step_ratio(const rspn_sim_state *sim, rspn_error *err)
{
    double fastest_s = INFINITY;
    double slowest_s = 0;
    for (int job = 0; job < sim->jobs.count; job++) {
        if (!sim->jobs.items[job].shares_links)
            continue;
        fastest_s = fmin(fastest_s, least_step_s(sim, job));
        slowest_s = fmax(slowest_s, least_step_s(sim, job));
    }
    if (slowest_s > MOST_STEP_RATIO * fastest_s)
        return rspn_fail(err, "over-limit", RSPN_NOWHERE,
                         "of the jobs that share links, one has steps over %s times as long as "
                         "another's" RSPN_HELP "give the quickest a larger batch, or leave it out",
                         rspn_label_count(MOST_STEP_RATIO).text);
    return true;
}

static void start_log(const rspn_sim_state *sim, int index)
{
    rspn_queue *queue = &sim->queues.items[index];
    int count = queue->group->messages->count;
    if (!sim->logs || !rspn_is_sampled(queue))
        return;
    queue->log = RSPN_NEW(sim->arena, rspn_queue_log, 1);
    *queue->log = (rspn_queue_log){RSPN_NEW(sim->arena, rspn_stream_list, count), .twin = index};
    for (int i = 0; i < count; i++) {
        const rspn_prepared *each = &queue->prepared[i];
        queue->log->transfers[i] =
            (rspn_stream_list){rspn_streams_of(sim->arena, &each->transfer, each->repeat),
                               each->transfer.plan->streams.count};
    }
}

static bool check_packets(const rspn_sim_state *sim, int steps, rspn_error *err)
{
    double packets = 0;
    for (int index = 0; sim->seen != NULL && index < sim->queues.count; index++) {
        const rspn_queue *queue = &sim->queues.items[index];
        for (int i = 0; i < queue->group->messages->count; i++)
            packets += rspn_exact_packets(sim->router, &queue->prepared[i].transfer) * steps *
                       queue->prepared[i].repeat * queue->group->messages->items[i].per_step;
    }
    return rspn_check_exact_packets(packets, err);
}

bool rspn_sim_prepare(rspn_sim_state *sim, rspn_error *err)
{
    double exact_messages = 0;
    for (int i = 0; i < sim->queues.count; i++) {
        rspn_watch(sim->arena, "process groups routed", i, sim->queues.count);
        if (!prepare_queue(sim, &sim->queues.items[i], &exact_messages, err))
            return false;
        start_log(sim, i);
    }
    rspn_arena *scratch = rspn_arena_child(sim->arena);
    if (sim->options.unpruned || sim->options.exact)
        sim->pruned.capacities = sim->router->resources.capacities;
    else
        prune(sim, scratch);
    find_contention(sim, scratch);
    rspn_arena_free(scratch);
    bool repeats = false;
    for (int i = 0; i < sim->jobs.count; i++)
        repeats |= sim->jobs.items[i].shares_links;
    /* Draws repeat the steps anyway, so each needs fewer. */
    bool drawn =
        sim->router->hashed && (sim->options.draws > 1 || sim->options.seed == RSPN_NO_SEED);
    sim->steps =
        drawn ? rspn_divide_up(sim->options.steps, STEP_DIVISOR_OF_DRAWS) : sim->options.steps;
    return check_step_ratio(sim, err) && check_packets(sim, repeats ? sim->steps : 1, err) &&
           rspn_check_exact_messages(exact_messages * (repeats ? sim->steps : 1), err);
}

void rspn_sim_make_streams(const rspn_sim_state *sim)
{
    for (int index = 0; index < sim->queues.count; index++) {
        const rspn_queue *queue = &sim->queues.items[index];
        for (int message = 0; queue->posters > 0 && message < queue->group->messages->count;
             message++) {
            rspn_prepared *prepared = &queue->prepared[message];
            if (prepared->fixed)
                continue;
            prepared->stream_count = prepared->transfer.plan->streams.count;
            prepared->streams = rspn_streams_of(sim->arena, &prepared->transfer, prepared->repeat);
        }
    }
}
