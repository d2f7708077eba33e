/* The event loop. A lane runs ahead on its own clocks until it must wait, and a transfer of fixed
 * duration ends as soon as its start is known. Only transfers that can contend go through the
 * engine, whose time is never ahead of a running lane's. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/util/context.h"
#include "base/util/numeric.h"
#include "sim/exec/state.h"

typedef struct {
    rspn_sim_state *sim;
    rspn_runner *runner; /* a tag is a queue, or a job counted on from the last queue */
    int first_ready;     /* a lane, or RSPN_NONE */
    rspn_watched_loop *passes;
    int jobs_running; /* those that share links end together, and count as one */
    /* Of the jobs that share links: */
    int unstepped, short_of_steps; /* how many have done no step, and fewer than are wanted */
    int most_steps;
    int review_steps, short_of_review; /* once all have done so many, they may be steady */
} event_loop;

static inline int steps_wanted(const rspn_sim_state *sim, int job)
{
    const rspn_job_state *state = &sim->jobs.items[job];
    return state->shares_links ? sim->steps : rspn_max(1, state->replayed_steps);
}

static void wait_until(rspn_clock_vector *restrict clocks, const rspn_clock_vector *restrict other)
{
    for (int clock = 0; clock < RSPN_CLOCKS; clock++)
        clocks->at_s[clock] = rspn_larger(other->at_s[clock], clocks->at_s[clock]);
}

static void spend(rspn_clock_vector *clocks, double duration_s)
{
    for (int clock = 0; clock < RSPN_CLOCKS; clock++)
        clocks->at_s[clock] += duration_s;
}

/* Advances only the clocks that count this queue's transfers. */
static void spend_on(const rspn_queue *queue, rspn_clock_vector *clocks, double duration_s)
{
    for (int clock = queue->cause + 1; clock <= RSPN_REAL; clock++)
        clocks->at_s[clock] += duration_s;
    if (queue->local)
        clocks->at_s[RSPN_PERFECT_NETWORK] += duration_s;
}

static rspn_queue_entry *entry_at(const rspn_queue *queue, int number)
{
    return &queue->entries.items[number - queue->first];
}

static void push_lane(const rspn_sim_state *sim, int *first, int lane)
{
    sim->lanes.items[lane].next_waiting = *first;
    *first = lane;
}

static int pop_lane(const rspn_sim_state *sim, int *first)
{
    int lane = *first;
    const rspn_lane_state *state = &sim->lanes.items[lane];
    rspn_prefetch(state->ports, (size_t)state->program->ports.count * sizeof *state->ports);
    *first = sim->lanes.items[lane].next_waiting;
    return lane;
}

static void log_entry(const rspn_sim_state *sim, const rspn_queue *queue,
                      const rspn_queue_entry *entry, double duration_s)
{
    const rspn_prepared *prepared = &queue->prepared[entry->message];
    double start_s = entry->clocks.at_s[RSPN_REAL];
    double end_s = start_s + duration_s - prepared->repeat * prepared->transfer.latency_s;
    if (end_s > start_s)
        RSPN_PUSH(sim->arena, queue->log->intervals,
                  (rspn_interval){entry->message, start_s, end_s});
}

static void finish_entry(event_loop *run, rspn_queue *queue, double duration_s)
{
    rspn_queue_entry *entry = entry_at(queue, queue->finished++);
    if (queue->log != NULL)
        log_entry(run->sim, queue, entry, duration_s);
    spend_on(queue, &entry->clocks, duration_s);
    entry->duration_s = duration_s;
    queue->free_from = entry->clocks;
    queue->busy_s += duration_s;
    queue->running = false;
    while (queue->first_blocked != RSPN_NONE)
        push_lane(run->sim, &run->first_ready, pop_lane(run->sim, &queue->first_blocked));
}

static void start_entries(event_loop *run, rspn_queue *queue)
{
    while (!queue->running && queue->finished < queue->first + queue->entries.count) {
        rspn_queue_entry *entry = entry_at(queue, queue->finished);
        if (entry->posted < queue->posters)
            return;
        const rspn_prepared *prepared = &queue->prepared[entry->message];
        wait_until(&entry->clocks, &queue->free_from);
        spend(&entry->clocks, entry->lateness_s);
        queue->running = true;
        double start_s = entry->clocks.at_s[RSPN_REAL];
        int tag = (int)(queue - run->sim->queues.items);
        if (prepared->fixed)
            finish_entry(run, queue, prepared->alone_s);
        else if (run->sim->jobs.items[queue->job].replayed_steps > 0)
            finish_entry(
                run, queue,
                rspn_stretched_s(queue, prepared, queue->durations_s.items[queue->replayed++]));
        else if (prepared->stream_count > 0)
            rspn_runner_start(run->runner, prepared->streams, prepared->stream_count, start_s, tag);
        else
            rspn_runner_start_exact(run->runner, &prepared->transfer, prepared->repeat, start_s,
                                    tag);
    }
}

static void post(event_loop *run, rspn_lane_state *state, const rspn_task *task)
{
    rspn_port_state *port = &state->ports[task->port];
    rspn_queue *queue = &run->sim->queues.items[port->queue];
    int number = port->posted++;
    if (number == queue->first + queue->entries.count)
        RSPN_PUSH(run->sim->arena, queue->entries,
                  (rspn_queue_entry){.message = task->message, .lateness_s = task->duration_s});
    rspn_queue_entry *entry = entry_at(queue, number);
    entry->posted++;
    wait_until(&entry->clocks, &state->now);
    start_entries(run, queue);
}

/* Finished entries are dropped in batches, once they are half of the queue. */
static void retire(rspn_queue *queue)
{
    int done = ++queue->retired - queue->first;
    if (2 * done < queue->entries.count)
        return;
    queue->entries.count -= done;
    memmove(queue->entries.items, queue->entries.items + done,
            (size_t)queue->entries.count * sizeof(rspn_queue_entry));
    queue->first = queue->retired;
}

/* Waits for the port's next collective. False if the lane must block.
 *
 * Compute ran slower beside the collective, and that is charged here for its whole duration. Where
 * compute covered only a part, the wait for its end is longer than the charge, and absorbs it. */
static bool await(event_loop *run, rspn_lane_state *state, int index)
{
    rspn_port_state *port = &state->ports[index];
    rspn_queue *queue = &run->sim->queues.items[port->queue];
    if (port->waited >= queue->finished) {
        push_lane(run->sim, &queue->first_blocked, (int)(state - run->sim->lanes.items));
        return false;
    }
    rspn_queue_entry *entry = entry_at(queue, port->waited++);
    spend_on(queue, &state->now, queue->overlap_cost * entry->duration_s);
    wait_until(&state->now, &entry->clocks);
    if (state->recording != NULL)
        rspn_record_transfer(run->sim, state, index, entry);
    if (++entry->waited == queue->waiters)
        retire(queue);
    return true;
}

/* A recorded lane runs fused tasks too, so that a timeline changes no bit of the step. */
static void run_fused(rspn_sim_state *sim, rspn_lane_state *state, const rspn_fused_tasks *fused)
{
    if (state->recording != NULL)
        state->pass_start_s =
            rspn_sim_precompute(sim, state, fused->tasks, fused->count).pass_start_s;
    for (int clock = 0; clock < RSPN_CLOCKS; clock++)
        state->now.at_s[clock] += fused->spent.at_s[clock];
}

static bool perform(event_loop *run, rspn_lane_state *state, const rspn_task *task)
{
    switch (task->kind) {
    case RSPN_COMPUTE:
        if (state->recording != NULL)
            rspn_record_compute(run->sim, state, task->duration_s * state->slowdown);
        spend(&state->now, task->duration_s * state->slowdown);
        return true;
    case RSPN_FUSED:
        run_fused(run->sim, state, &run->sim->fused.items[task->message]);
        return true;
    case RSPN_POST:
        post(run, state, task);
        return true;
    case RSPN_WAIT:
        while (state->ports[task->port].posted - state->ports[task->port].waited >
               task->max_pending)
            if (!await(run, state, task->port))
                return false;
        return true;
    default:
        return await(run, state, task->port);
    }
}

static void rewind_queue(rspn_queue *queue, rspn_clock_vector start)
{
    assert(queue->entries.count == 0);
    queue->first = queue->retired = queue->finished = 0;
    queue->free_from = start;
}

rspn_lane_state rspn_sim_precompute(rspn_sim_state *sim, const rspn_lane_state *state,
                                    const rspn_task *tasks, int count)
{
    event_loop run = {.sim = sim, .first_ready = RSPN_NONE};
    rspn_lane_state copy = *state;
    for (int i = 0; i < count; i++)
        perform(&run, &copy, &tasks[i]);
    for (int i = 0; i < count; i++) {
        if (tasks[i].kind != RSPN_POST)
            continue;
        rspn_port_state *port = &state->ports[tasks[i].port];
        port->posted = port->waited = 0;
        rewind_queue(&sim->queues.items[port->queue], state->now);
    }
    return copy;
}

static void advance(event_loop *run, rspn_lane_state *state)
{
    do {
        const rspn_block *block = &state->program->blocks[state->position.block];
        for (; state->task < block->count; state->task++)
            if (!perform(run, state, &block->items[state->task]))
                return;
        if (state->recording != NULL)
            rspn_record_block_end(run->sim, state);
        state->task = 0;
        run->passes->done +=
            run->sim->jobs.items[state->job].time->steps < steps_wanted(run->sim, state->job);
    } while (rspn_program_advance(state->program, &state->position));
    state->recording = NULL;
    rspn_job_state *job = &run->sim->jobs.items[state->job];
    wait_until(&job->end, &state->now);
    if (--job->unfinished_lanes == 0)
        rspn_runner_wake(run->runner, job->end.at_s[RSPN_REAL],
                         run->sim->queues.count + state->job);
}

static void start_step(event_loop *run, int index, double now_s)
{
    rspn_sim_state *sim = run->sim;
    rspn_job_state *job = &sim->jobs.items[index];
    job->start = (rspn_clock_vector){{0}};
    spend(&job->start, now_s);
    job->end = job->start;
    job->unfinished_lanes = job->lanes.count;
    for (int i = 0; i < job->queues.count; i++)
        rewind_queue(&sim->queues.items[job->queues.first + i], job->start);
    for (int i = job->lanes.first + job->lanes.count - 1; i >= job->lanes.first; i--) {
        rspn_lane_state *state = &sim->lanes.items[i];
        state->now = job->start;
        state->position = (rspn_position){0};
        for (int port = 0; port < state->program->ports.count; port++)
            state->ports[port].posted = state->ports[port].waited = 0;
        push_lane(sim, &run->first_ready, i);
    }
}

/* Transfers that keep delaying each other magnify the least difference, the engine's rounding too.
 * With delays rounded to a far coarser grid, lanes that are alike stay so, whether they are folded
 * or not. */
static double rounded_s(const rspn_sim_state *sim, const rspn_queue *queue, double end_s)
{
    const rspn_queue_entry *entry = entry_at(queue, queue->finished);
    double duration_s = end_s - entry->clocks.at_s[RSPN_REAL];
    double alone_s = queue->prepared[entry->message].alone_s;
    double grain_s = sim->jobs.items[queue->job].grain_s;
    return rspn_larger(0, grain_s > 0
                              ? alone_s + grain_s * floor((duration_s - alone_s) / grain_s + 0.5)
                              : duration_s);
}

static void end_transfer(event_loop *run, rspn_completion done)
{
    rspn_queue *queue = &run->sim->queues.items[done.tag];
    double duration_s = rounded_s(run->sim, queue, done.at_s);
    if (run->sim->replayable)
        RSPN_PUSH(run->sim->arena, queue->durations_s, duration_s);
    if (done.holder != RSPN_NONE) {
        queue->holder = done.holder;
        queue->held_s += duration_s;
    }
    finish_entry(run, queue, duration_s);
    start_entries(run, queue);
}

static void advance_lanes(event_loop *run)
{
    while (run->first_ready != RSPN_NONE)
        advance(run, &run->sim->lanes.items[pop_lane(run->sim, &run->first_ready)]);
}

/* Once a job has done this many times the steps wanted, a slower job beside it has met all its
 * phases, and needs only one step. */
enum { AMPLE_STEPS_FACTOR = 64 };

/* Jobs that share links all keep running until each has done enough. */
static bool neighbours_go_on(const event_loop *run)
{
    return run->unstepped > 0 ||
           (run->short_of_steps > 0 && run->most_steps < AMPLE_STEPS_FACTOR * run->sim->steps);
}

static void review(event_loop *run)
{
    if (run->sim->options.until_steady && rspn_jobs_are_steady(run->sim))
        run->short_of_steps = 0;
    run->review_steps *= 2;
    RSPN_EACH_OF (const rspn_job_state, job, run->sim->jobs)
        run->short_of_review += job->shares_links && job->time->steps < run->review_steps;
}

static void end_step(event_loop *run, int index)
{
    rspn_job_state *job = &run->sim->jobs.items[index];
    rspn_step_time *time = job->time;
    for (int clock = 0; clock < RSPN_CLOCKS; clock++)
        job->spent.at_s[clock] += job->end.at_s[clock] - job->start.at_s[clock];
    double step_s = job->end.at_s[RSPN_REAL] - job->start.at_s[RSPN_REAL];
    time->shortest_s = time->steps == 0 ? step_s : fmin(time->shortest_s, step_s);
    time->longest_s = fmax(time->longest_s, step_s);
    time->steps++;
    if (!job->shares_links) {
        if (time->steps < job->replayed_steps)
            start_step(run, index, job->end.at_s[RSPN_REAL]);
        else
            run->jobs_running--;
        return;
    }
    bool went_on = neighbours_go_on(run);
    run->unstepped -= time->steps == 1;
    run->short_of_steps -= time->steps == run->sim->steps;
    if (time->steps == run->review_steps && --run->short_of_review == 0)
        review(run);
    run->most_steps = rspn_max(run->most_steps, time->steps);
    if (neighbours_go_on(run))
        start_step(run, index, job->end.at_s[RSPN_REAL]);
    else
        run->jobs_running -= went_on;
}

static const rspn_queue *peek(const event_loop *run, int skipped)
{
    int tag = rspn_runner_peek(run->runner, skipped);
    return tag >= 0 && tag < run->sim->queues.count ? &run->sim->queues.items[tag] : NULL;
}

/* Prefetches the queue of the event after next, and what the next one's queue points to. */
static void fetch_ahead(const event_loop *run)
{
    const rspn_queue *later = peek(run, 1);
    const rspn_queue *next = peek(run, 0);
    if (later != NULL)
        rspn_prefetch(later, sizeof *later);
    if (next == NULL)
        return;
    rspn_prefetch(next->entries.items,
                  (size_t)rspn_min(next->entries.count, 2) * sizeof(rspn_queue_entry));
    __builtin_prefetch(next->prepared);
    if (next->first_blocked != RSPN_NONE)
        rspn_prefetch(&run->sim->lanes.items[next->first_blocked], sizeof(rspn_lane_state));
}

/* Fused tasks do not add to busy_s as they run. */
static void count_fused(const rspn_sim_state *sim, rspn_queue *queue)
{
    queue->busy_s = 0;
    for (int i = 0; i < queue->group->messages->count; i++)
        queue->busy_s += sim->jobs.items[queue->job].time->steps *
                         queue->group->messages->items[i].per_step * queue->prepared[i].alone_s;
}

static double count_blocks(const rspn_sim_state *sim)
{
    double blocks = 0;
    for (int i = 0; i < sim->lanes.count; i++) {
        const rspn_block_order *order = sim->lanes.items[i].program->order;
        blocks += (order != NULL ? order->length : 1) * steps_wanted(sim, sim->lanes.items[i].job);
    }
    return blocks;
}

double rspn_sim_run(rspn_sim_state *sim)
{
    rspn_arena *scratch = rspn_arena_child(sim->arena);
    event_loop run = {.sim = sim,
                      .runner = rspn_runner_new(scratch, &sim->pruned.capacities),
                      .passes = rspn_watch_loop(scratch, "passes", count_blocks(sim)),
                      .first_ready = RSPN_NONE,
                      .review_steps = 2};
    rspn_packet_fabric fabric = {0};
    const rspn_packet_engine *packets = NULL;
    if (sim->seen != NULL) {
        fabric = rspn_packet_fabric_of(sim->router);
        fabric.every_packet = true;
        packets = rspn_runner_use_packets(run.runner, &fabric);
    }
    for (int job = 0; job < sim->jobs.count; job++) {
        run.unstepped += sim->jobs.items[job].shares_links;
        start_step(&run, job, 0);
    }
    run.short_of_steps = run.short_of_review = run.unstepped;
    run.jobs_running = sim->jobs.count - run.unstepped + (run.unstepped > 0);
    while (run.jobs_running > 0) {
        advance_lanes(&run);
        rspn_completion done = {0};
        bool more = rspn_runner_next(run.runner, &done);
        if (packets != NULL && rspn_packets_deadlocked(packets))
            break;
        assert(more && "lanes wait for each other");
        (void)more;
        fetch_ahead(&run);
        if (done.tag >= sim->queues.count)
            end_step(&run, done.tag - sim->queues.count);
        else
            end_transfer(&run, done);
    }
    if (packets != NULL)
        rspn_packets_report(packets, sim->seen);
    double work = rspn_runner_work(run.runner);
    rspn_arena_free(scratch);
    for (int i = 0; i < sim->queues.count; i++)
        if (sim->queues.items[i].is_private)
            count_fused(sim, &sim->queues.items[i]);
    return work;
}

void rspn_sim_replay(rspn_sim_state *sim, const double *stretches)
{
    RSPN_EACH_OF (rspn_job_state, job, sim->jobs) {
        job->replayed_steps = job->time->steps;
        job->shares_links = false;
        job->spent = (rspn_clock_vector){{0}};
        *job->time = (rspn_step_time){0};
    }
    RSPN_EACH_OF (rspn_queue, queue, sim->queues) {
        queue->stretch = rspn_is_sampled(queue) ? stretches[rspn_kind_of(queue)] : 1;
        queue->held_s *= queue->stretch;
        for (int i = 0; i < queue->group->messages->count; i++)
            queue->prepared[i].alone_s =
                rspn_stretched_s(queue, &queue->prepared[i], queue->prepared[i].alone_s);
        queue->log = NULL;
        queue->entries.count = 0;
        queue->running = false;
        queue->first_blocked = RSPN_NONE;
        queue->busy_s = 0;
    }
    RSPN_EACH_OF (rspn_lane_state, lane, sim->lanes)
        lane->task = 0;
    rspn_sim_run(sim);
}
