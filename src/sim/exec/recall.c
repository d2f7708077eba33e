/* The clusters of a sweep or a design often differ only in links that pruning drops. What is left
 * to run is then the same, and is run once in a call. */
#include "base/util/context.h"
#include "sim/exec/state.h"

static uint64_t hash_numbers(uint64_t hash, const double *numbers, int count)
{
    for (int i = 0; i < count; i++)
        hash = rspn_hash_double(hash, numbers[i]);
    return hash;
}

static uint64_t hash_stream(uint64_t hash, const rspn_stream *stream, const double *capacities)
{
    hash = hash_numbers(hash, (double[]){stream->amount, stream->cap, stream->latency_s}, 3);
    for (int i = 0; i < stream->shape.count; i++) {
        rspn_use use = stream->shape.uses[i];
        hash =
            hash_numbers(hash, (double[]){use.resource, use.weight, capacities[use.resource]}, 3);
    }
    return hash;
}

static uint64_t hash_queue(uint64_t hash, const rspn_sim_state *sim, const rspn_queue *queue)
{
    const double traits[] = {(double)(queue - sim->queues.items),
                             queue->cause,
                             queue->local,
                             queue->is_private,
                             queue->overlap_cost,
                             queue->posters,
                             queue->waiters};
    hash = hash_numbers(hash, traits, RSPN_COUNT(traits));
    for (int i = 0; i < queue->group->messages->count; i++) {
        const rspn_prepared *each = &queue->prepared[i];
        hash = hash_numbers(
            hash, (double[]){each->alone_s, each->fixed, queue->group->messages->items[i].per_step},
            3);
        for (int stream = 0; stream < each->stream_count; stream++)
            hash = hash_stream(hash, &each->streams[stream], sim->pruned.capacities.items);
    }
    return hash;
}

/* Of all that the event loop reads. */
static uint64_t hash_run(const rspn_sim_state *sim)
{
    uint64_t hash = rspn_key_of(sim->steps, sim->options.until_steady);
    RSPN_EACH_OF (const rspn_job_state, job, sim->jobs)
        hash = hash_numbers(hash, (double[]){job->lanes.count, job->shares_links, job->grain_s}, 3);
    RSPN_EACH_OF (const rspn_fused_tasks, fused, sim->fused)
        hash = hash_numbers(hash, fused->spent.at_s, RSPN_CLOCKS);
    RSPN_EACH_OF (const rspn_lane_state, lane, sim->lanes) {
        hash = rspn_hash_program(rspn_hash_double(hash, lane->slowdown), lane->program);
        for (int port = 0; port < lane->program->ports.count; port++)
            hash = rspn_hash(hash, (uint64_t)lane->ports[port].queue);
    }
    RSPN_EACH_OF (const rspn_queue, queue, sim->queues)
        hash = queue->posters > 0 ? hash_queue(hash, sim, queue) : hash;
    return hash;
}

typedef struct {
    double *next;
    bool saves;
} number_cursor;

static double exchange(number_cursor *at, double number)
{
    if (at->saves)
        *at->next = number;
    return *at->next++;
}

enum { JOB_NUMBERS = RSPN_CLOCKS + 3, QUEUE_NUMBERS = 3 };

/* Saves or restores all that the event loop leaves. */
static double exchange_outcome(const rspn_sim_state *sim, number_cursor at, double work)
{
    RSPN_EACH_OF (rspn_job_state, job, sim->jobs) {
        for (int clock = 0; clock < RSPN_CLOCKS; clock++)
            job->spent.at_s[clock] = exchange(&at, job->spent.at_s[clock]);
        job->time->steps = (int)exchange(&at, job->time->steps);
        job->time->shortest_s = exchange(&at, job->time->shortest_s);
        job->time->longest_s = exchange(&at, job->time->longest_s);
    }
    RSPN_EACH_OF (rspn_queue, queue, sim->queues) {
        if (queue->posters == 0)
            continue;
        queue->busy_s = exchange(&at, queue->busy_s);
        queue->held_s = exchange(&at, queue->held_s);
        queue->holder = (int)exchange(&at, queue->holder);
    }
    return exchange(&at, work);
}

double rspn_sim_run_once(rspn_sim_state *sim)
{
    int count = JOB_NUMBERS * sim->jobs.count + 1;
    RSPN_EACH_OF (const rspn_queue, queue, sim->queues)
        count += queue->posters > 0 ? QUEUE_NUMBERS : 0;
    if (count > RSPN_MOST_REMEMBERED || sim->logs || sim->replayable || sim->options.timeline ||
        sim->options.exact)
        return rspn_sim_run(sim);
    double *numbers = RSPN_NEW(sim->arena, double, count);
    uint64_t key = hash_run(sim);
    if (rspn_recall(sim->arena, key, numbers, count))
        return exchange_outcome(sim, (number_cursor){numbers, false}, 0);
    double work = exchange_outcome(sim, (number_cursor){numbers, true}, rspn_sim_run(sim));
    rspn_remember(sim->arena, key, numbers, count);
    return work;
}
