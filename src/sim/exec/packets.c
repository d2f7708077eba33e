/* Where a step is congested, samples of packets correct the flow engine's times. */
#include "sim/exec/state.h"

#include "base/util/numeric.h"

#include <math.h>

/* Under `auto`, packets are for jobs that lose this share of their steps to the network. */
#define LEAST_NETWORK_SHARE 0.01

/* The same for one job on adaptive InfiniBand, whose wait packets change by an eighth at most. */
#define LEAST_SHARE_WITH_CREDITS 0.05

/* A kind of traffic is sampled if one of its groups is on the network for this share of the step.
 */
#define LEAST_BUSY_SHARE 0.005

/* A step that depends less than this on the network gets fewer packets, in proportion. */
#define FULL_BUDGET_SHARE 0.3

/* A step waits for its slowest groups, so only those about as busy as the busiest are sampled. */
#define CRITICAL_SHARE 0.8

/* Enough for jobs to drift out of step with each other. */
enum { LOGGED_STEPS = 4, MOST_LOGGED_DRAWS = 16 };

static void take_log(const rspn_sim_state *sim, rspn_traffic_log *out)
{
    rspn_arena *arena = sim->arena;
    double *busiest_s = RSPN_NEW(arena, double, sim->jobs.count *RSPN_MOST_CAUSES);
    RSPN_EACH_OF (const rspn_queue, queue, sim->queues)
        if (queue->log != NULL)
            busiest_s[rspn_kind_of(queue)] = fmax(busiest_s[rspn_kind_of(queue)], queue->busy_s);
    /* A job's kinds of traffic meet seldom, and then make a sample's time vary widely. `auto` has
     * too few samples for that, and leaves their meetings to the flow engine. */
    bool apart = sim->options.engine == RSPN_AUTO_ENGINE;
    out->router = sim->router;
    RSPN_EACH_OF (const rspn_job_state, job, sim->jobs)
        out->period_s = fmax(out->period_s, job->spent.at_s[RSPN_REAL]);
    RSPN_EACH_OF (const rspn_queue, queue, sim->queues) {
        if (queue->log == NULL)
            continue;
        const rspn_queue_log *twin = sim->queues.items[queue->log->twin].log;
        RSPN_PUSH(
            arena, out->queues,
            (rspn_logged_queue){rspn_kind_of(queue),
                                queue->busy_s >= CRITICAL_SHARE * busiest_s[rspn_kind_of(queue)],
                                queue->log->transfers, twin->intervals.items, twin->intervals.count,
                                apart ? 1 + queue->job : 0});
    }
}

static bool log_step(rspn_arena *arena, int draw, const void *context, rspn_traffic_log *out,
                     rspn_error *err)
{
    rspn_step_input input = *(const rspn_step_input *)context;
    input.options.seed = rspn_seed_of_draw(input.options.seed, draw);
    input.options.steps = rspn_min(input.options.steps, LOGGED_STEPS);
    input.options.draws = 0;
    input.options.timeline = input.options.unfolded = input.options.unpruned = false;
    rspn_sim_state sim = {.arena = arena, .logs = true};
    rspn_step_outcome outcome;
    double work = 0;
    if (!rspn_sim_step(&sim, &input, &outcome, &work, err))
        return false;
    take_log(&sim, out);
    return true;
}

bool rspn_needs_packets(const rspn_graph *graph, const rspn_step_time *times, int count)
{
    const rspn_fabric_spec *fabric = &graph->spec->fabric;
    bool calm = count == 1 && fabric->routing == RSPN_ADAPTIVE &&
                fabric->network.transport.kind == RSPN_CREDITS && rspn_is_healthy(graph);
    bool congested = false;
    bool waits = false;
    for (int job = 0; job < count; job++) {
        congested |= times[job].congested;
        waits |= rspn_network_share(&times[job]) >=
                 (calm ? LEAST_SHARE_WITH_CREDITS : LEAST_NETWORK_SHARE);
    }
    return congested && waits && rspn_packet_obstacle(graph) == NULL;
}

/* Traffic that compute hides adds little to the step until it is several times as long. */
static double weight_of(const rspn_step_time *time, int cause)
{
    double busy = time->busy_share[cause];
    return busy < LEAST_BUSY_SHARE
               ? 0
               : fmin(busy, 2 * time->exposed_s[cause] / time->step_s + busy * busy / 2);
}

/* Packets magnify the least difference into other samples. With speeds rounded to a part in a
 * thousand, a change too small to matter leaves the stretches as they were. */
static const rspn_graph *with_round_speeds(rspn_arena *arena, const rspn_graph *graph)
{
    enum { DROPPED_BITS = 42 };
    rspn_graph *copy = rspn_graph_copy(arena, graph);
    RSPN_EACH_OF (rspn_cable, cable, copy->cables)
        cable->bytes_per_s = rspn_without_last_bits(cable->bytes_per_s, DROPPED_BITS);
    return copy;
}

bool rspn_step_stretches(const rspn_step_input *input, const rspn_step_time *flows, bool cheap,
                         const rspn_sim_state *logged, double *stretches, rspn_congestion *seen,
                         rspn_error *err)
{
    int kinds = input->job_count * RSPN_MOST_CAUSES;
    double *weights = RSPN_NEW(seen->arena, double, kinds);
    double total = 0;
    for (int kind = 0; kind < kinds; kind++) {
        weights[kind] =
            weight_of(&flows[kind / RSPN_MOST_CAUSES], kind % RSPN_MOST_CAUSES) / input->job_count;
        total += weights[kind];
    }
    rspn_arena *scratch = rspn_arena_child(seen->arena);
    rspn_engine_choice engine = input->options.engine;
    double share = engine == RSPN_PACKET_ENGINE ? 1 : fmin(1, total / FULL_BUDGET_SHARE);
    rspn_step_input rounded = *input;
    rspn_sampling sampling = {
        log_step, &rounded, cheap ? MOST_LOGGED_DRAWS : 1, kinds, weights, engine, .share = share};
    if (logged != NULL) {
        take_log(logged, &sampling.logged);
        sampling.draws = 0;
    } else {
        rounded.graph = with_round_speeds(scratch, input->graph);
    }
    bool done = rspn_sample_stretches(scratch, &sampling, stretches, seen, err);
    rspn_arena_free(scratch);
    return done;
}
