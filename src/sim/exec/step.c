#include "sim/exec/step.h"

#include <math.h>

#include "base/util/threads.h"
#include "sim/exec/state.h"

/* Exposed time below this share of the step is rounding. */
#define NEGLIGIBLE 1e-9

/* A group that a link holds up for less than this share of its time makes no queue to speak of. */
#define QUEUEING_SHARE 0.05

/* What one packet costs to simulate, counted as in route/draws.c. */
#define PACKET_S 5e-8

/* A draw that costs this much is not run a second time to log it. */
#define COSTLY_S 0.1

static double network_busy_s(const rspn_sim_state *sim, const rspn_lane_state *state)
{
    double busy_s = 0;
    for (int port = 0; port < state->lane->program->ports.count; port++) {
        int queue = state->ports[port].queue;
        if (queue != RSPN_NONE && !sim->queues.items[queue].local &&
            state->lane->program->ports.items[port].messages.count > 0)
            busy_s += sim->queues.items[queue].busy_s;
    }
    return busy_s;
}

static void break_down(const rspn_sim_state *sim, const rspn_job_state *job)
{
    rspn_step_time *time = job->time;
    for (int i = 0; i < job->lanes.count; i++) {
        const rspn_lane_state *state = &sim->lanes.items[job->lanes.first + i];
        time->compute_s =
            fmax(time->compute_s, state->lane->program->compute_s * state->lane->slowdown);
        time->network_busy_s = fmax(time->network_busy_s, network_busy_s(sim, state) / time->steps);
    }
    time->perfect_network_s = job->spent.at_s[RSPN_PERFECT_NETWORK] / time->steps;
    time->step_s = job->spent.at_s[RSPN_REAL] / time->steps;
    time->bubble_s = job->spent.at_s[0] / time->steps - time->compute_s;
    if (time->bubble_s < NEGLIGIBLE * time->step_s)
        time->bubble_s = 0;
    for (int cause = 0; cause < RSPN_MOST_CAUSES; cause++) {
        time->exposed_s[cause] =
            (job->spent.at_s[cause + 1] - job->spent.at_s[cause]) / time->steps;
        if (time->exposed_s[cause] > time->exposed_s[time->worst_cause])
            time->worst_cause = cause;
    }
}

const char *rspn_bottleneck_name(rspn_arena *arena, const rspn_step_outcome *outcome,
                                 const rspn_step_time *time)
{
    if (time->bottleneck == RSPN_NONE)
        return NULL;
    return time->window_bound ? "NCCL's buffers on the longest path"
                              : rspn_resource_name(arena, outcome->resources, time->bottleneck);
}

void rspn_step_lengthen(rspn_step_time *time, double extra_s, double perfect_extra_s)
{
    time->step_s += extra_s;
    time->shortest_s += extra_s;
    time->longest_s += extra_s;
    time->draws.least_s += extra_s;
    time->draws.median_s += extra_s;
    time->draws.most_s += extra_s;
    time->perfect_network_s += perfect_extra_s;
}

static int holder_of(const rspn_sim_state *sim, const rspn_queue *queue)
{
    return sim->pruned.origins.count > 0 ? sim->pruned.origins.items[queue->holder] : queue->holder;
}

/* The contended link that slowed the queue for most of its time; else its own narrowest. */
static void set_limit(const rspn_sim_state *sim, const rspn_queue *queue, rspn_step_time *time)
{
    time->bottleneck = holder_of(sim, queue);
    if (queue->held_s > queue->busy_s / 2)
        return;
    const rspn_transfer *longest = &queue->prepared[0].transfer;
    for (int i = 1; i < queue->group->messages->count; i++)
        if (queue->prepared[i].transfer.alone_s > longest->alone_s)
            longest = &queue->prepared[i].transfer;
    time->bottleneck = longest->plan->narrowest;
    time->window_bound = rspn_is_window_bound(longest);
}

static void find_bottleneck(const rspn_sim_state *sim, const rspn_job_state *job)
{
    rspn_step_time *time = job->time;
    const rspn_queue *busiest = NULL;
    for (int i = 0; i < job->queues.count; i++) {
        const rspn_queue *queue = &sim->queues.items[job->queues.first + i];
        if (queue->group->cause == time->worst_cause &&
            queue->busy_s > (busiest != NULL ? busiest->busy_s * (1 + NEGLIGIBLE) : 0))
            busiest = queue;
    }
    bool exposed = time->exposed_s[time->worst_cause] > NEGLIGIBLE * time->step_s;
    time->bottleneck = RSPN_NONE;
    if (exposed && busiest != NULL)
        set_limit(sim, busiest, time);
}

static void add_loads(const rspn_sim_state *sim, const rspn_queue *queue,
                      const rspn_step_outcome *out)
{
    rspn_step_time *time = sim->jobs.items[queue->job].time;
    for (int i = 0; i < queue->group->messages->count; i++) {
        const rspn_transfer *transfer = &queue->prepared[i].transfer;
        const rspn_message *message = &queue->group->messages->items[i];
        double runs = message->per_step * message->repeat / message->skew;
        time->sent_bytes[queue->group->cause] +=
            runs * transfer->bytes * transfer->plan->sent_fraction;
        for (int use = 0; use < transfer->plan->load.count; use++) {
            rspn_use load = transfer->plan->load.uses[use];
            out->bytes[load.resource] += runs * transfer->bytes * load.weight;
            out->utilization[load.resource] += runs * transfer->wire_bytes * load.weight /
                                               out->resources->capacities.items[load.resource] /
                                               time->step_s;
        }
    }
}

/* Whether the queue waits for a link that a switch feeds from several others. */
static bool is_congested(const rspn_sim_state *sim, const rspn_queue *queue)
{
    const rspn_resource_table *table = &sim->router->resources;
    if (queue->held_s > QUEUEING_SHARE * queue->busy_s &&
        rspn_leaves_switch(table, holder_of(sim, queue)) &&
        rspn_resource_level(table, holder_of(sim, queue)) > RSPN_ON_NIC)
        return true;
    for (int i = 0; i < queue->group->messages->count; i++)
        if (rspn_is_congested(sim->router, queue->prepared[i].transfer.plan))
            return true;
    return false;
}

static void note_traffic(const rspn_sim_state *sim, const rspn_queue *queue)
{
    rspn_step_time *time = sim->jobs.items[queue->job].time;
    time->spans_sites |= queue->spans_sites;
    if (queue->local || queue->spans_sites || queue->busy_s == 0)
        return;
    time->busy_share[queue->cause] =
        fmax(time->busy_share[queue->cause], queue->busy_s / time->steps / time->step_s);
    time->congested = time->congested || is_congested(sim, queue);
}

static void summarize(const rspn_sim_state *sim, rspn_step_outcome *out)
{
    for (int i = 0; i < sim->jobs.count; i++) {
        break_down(sim, &sim->jobs.items[i]);
        find_bottleneck(sim, &sim->jobs.items[i]);
    }
    out->bytes = RSPN_NEW(sim->arena, double, out->resources->capacities.count);
    out->utilization = RSPN_NEW(sim->arena, double, out->resources->capacities.count);
    for (int i = 0; i < sim->queues.count; i++) {
        add_loads(sim, &sim->queues.items[i], out);
        note_traffic(sim, &sim->queues.items[i]);
    }
}

/* rspn_step_run with one draw of the hash. The budget says how many are worth their work. */
static bool run_one_draw(rspn_sim_state *sim, const rspn_step_input *input, rspn_step_outcome *out,
                         rspn_draw_budget *budget, rspn_error *err)
{
    double work = 0;
    if (!rspn_sim_step(sim, input, out, &work, err))
        return false;
    *budget = rspn_budget_draws(sim->router, work, input->options.rough);
    summarize(sim, out);
    return true;
}

static void stretch(rspn_sim_state *sim, const double *stretches, rspn_step_outcome *out)
{
    if (sim->options.timeline)
        out->timeline = rspn_sim_record(sim);
    rspn_sim_replay(sim, stretches);
    summarize(sim, out);
}

/* The expected step: its mean over draws of ECMP's hash. */

typedef struct {
    const rspn_step_input *input;
    const double *stretches;
    int done;
    RSPN_VEC(rspn_step_time) times; /* by draw, and then by job */
} draw_samples;

static bool draw(rspn_arena *arena, int index, void *context, rspn_error *err)
{
    const draw_samples *work = context;
    rspn_step_input input = *work->input;
    input.options.seed = rspn_seed_of_draw(input.options.seed, work->done + index);
    input.options.draws = work->done + 1; /* more than one, whatever the seed */
    input.options.timeline = false;
    rspn_step_outcome outcome;
    rspn_draw_budget unused;
    rspn_sim_state sim = {.arena = arena, .replayable = work->stretches != NULL};
    if (!run_one_draw(&sim, &input, &outcome, &unused, err))
        return false;
    if (sim.replayable)
        stretch(&sim, work->stretches, &outcome);
    for (int job = 0; job < work->input->job_count; job++)
        work->times.items[(work->done + index) * work->input->job_count + job] = outcome.jobs[job];
    return true;
}

static rspn_doubles steps_of(rspn_arena *arena, const draw_samples *work, int job)
{
    rspn_doubles steps_s = {0};
    for (int i = 0; i < work->done; i++)
        RSPN_PUSH(arena, steps_s, work->times.items[i * work->input->job_count + job].step_s);
    return steps_s;
}

static int draws_wanted(rspn_arena *arena, const draw_samples *work, rspn_draw_budget budget)
{
    int wanted = 1;
    for (int job = 0; job < work->input->job_count; job++) {
        rspn_doubles steps_s = steps_of(arena, work, job);
        wanted = rspn_max(wanted, rspn_draws_wanted(budget, &steps_s));
    }
    return wanted;
}

/* Moves the mean of the earlier draws towards one more. */
static void average_in(rspn_step_time *mean, const rspn_step_time *next, double weight)
{
    mean->step_s += weight * (next->step_s - mean->step_s);
    mean->network_busy_s += weight * (next->network_busy_s - mean->network_busy_s);
    mean->perfect_network_s += weight * (next->perfect_network_s - mean->perfect_network_s);
    for (int cause = 0; cause < RSPN_MOST_CAUSES; cause++)
        mean->exposed_s[cause] += weight * (next->exposed_s[cause] - mean->exposed_s[cause]);
    mean->congested |= next->congested;
    mean->shortest_s = fmin(mean->shortest_s, next->shortest_s);
    mean->longest_s = fmax(mean->longest_s, next->longest_s);
}

/* Makes the times in `out`, which are the first draw's, the means over all draws. */
static bool average_draws(rspn_arena *arena, const rspn_step_input *input, const double *stretches,
                          rspn_draw_budget budget, rspn_step_outcome *out, rspn_error *err)
{
    const rspn_graph *graph = input->graph;
    rspn_step_options options = input->options;
    int job_count = input->job_count;
    if (options.draws > 0 && graph->spec->fabric.routing == RSPN_ECMP)
        budget = (rspn_draw_budget){options.draws, options.draws, 0, budget.cost_s};
    rspn_arena *scratch = rspn_arena_child(arena);
    draw_samples work = {input, stretches, .done = 1};
    for (int job = 0; job < job_count; job++)
        RSPN_PUSH(scratch, work.times, out->jobs[job]);
    for (int wanted = 0; (wanted = draws_wanted(scratch, &work, budget)) > work.done;
         work.done = wanted) {
        RSPN_RESERVE(scratch, work.times, (size_t)wanted * (size_t)job_count);
        rspn_tasks tasks = {draw, &work, wanted - work.done, "seeds",
                            rspn_graph_count(graph, RSPN_GPU)};
        if (!rspn_tasks_run(scratch, &tasks, err))
            return false;
    }
    for (int job = 0; job < job_count; job++) {
        for (int i = 1; i < work.done; i++)
            average_in(&out->jobs[job], &work.times.items[i * job_count + job], 1.0 / (i + 1));
        rspn_doubles steps_s = steps_of(scratch, &work, job);
        out->jobs[job].draws = rspn_summarize_draws(&steps_s);
        out->jobs[job].draws.count = rspn_max(work.done, options.draws);
        out->jobs[job].work_s += work.done * budget.cost_s;
    }
    rspn_arena_free(scratch);
    return true;
}

static bool allows_packets(rspn_step_options options)
{
    return !options.rough && !options.exact && options.engine != RSPN_FLOW_ENGINE;
}

static bool wants_packets(const rspn_step_input *input, const rspn_step_outcome *flows)
{
    rspn_step_options options = input->options;
    if (!allows_packets(options))
        return false;
    return options.engine == RSPN_PACKET_ENGINE
               ? rspn_packet_obstacle(input->graph) == NULL
               : rspn_needs_packets(input->graph, flows->jobs, input->job_count);
}

bool rspn_step_run(rspn_arena *arena, const rspn_step_input *input, rspn_step_outcome *out,
                   rspn_error *err)
{
    enum { CHEAP_DRAWS = 32 };
    rspn_arena *first = rspn_arena_child(arena);
    rspn_draw_budget budget;
    /* Being replayable slows a step that folds, which one with a path for each flow seldom does. */
    rspn_sim_state sim = {.arena = first,
                          .replayable = allows_packets(input->options) &&
                                        input->graph->spec->fabric.routing != RSPN_ADAPTIVE};
    sim.logs = sim.replayable;
    if (!run_one_draw(&sim, input, out, &budget, err))
        return false;
    const rspn_step_time *flows = RSPN_COPY(arena, rspn_step_time, out->jobs, input->job_count);
    /* The first hash may happen to have no collisions. */
    if (!wants_packets(input, out) && !average_draws(first, input, NULL, budget, out, err))
        return false;
    if (!wants_packets(input, out))
        return true;
    bool logged = sim.logs && budget.cost_s > COSTLY_S;
    rspn_congestion seen = {.arena = arena};
    double *stretches = RSPN_NEW(arena, double, input->job_count *RSPN_MOST_CAUSES);
    if (!rspn_step_stretches(input, out->jobs, budget.most >= CHEAP_DRAWS, logged ? &sim : NULL,
                             stretches, &seen, err))
        return false;
    if (!sim.replayable) {
        rspn_arena_free(first);
        sim = (rspn_sim_state){.arena = arena, .replayable = true};
        if (!run_one_draw(&sim, input, out, &budget, err))
            return false;
    }
    stretch(&sim, stretches, out);
    out->congestion = seen;
    for (int job = 0; job < input->job_count; job++) {
        out->jobs[job].packets_s = out->jobs[job].step_s - flows[job].step_s;
        out->jobs[job].sampling_error_s = seen.error * out->jobs[job].step_s;
        out->jobs[job].work_s = (logged ? 0 : 2 * budget.cost_s) + PACKET_S * seen.packets;
    }
    return average_draws(arena, input, stretches, budget, out, err);
}
