/* A lane runs ahead on its own clock until it must wait, and a transfer of fixed duration is
 * settled the moment that its start is known. Only transfers that can meet others go through the
 * engine, which no lane is ever behind. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "step/world.h"

/* A job far faster than its neighbours stops after this many times the steps asked for. */
enum { MOST_STEPS_FACTOR = 64 };

typedef struct {
    rspn_world *world;
    rspn_runner *runner; /* a tag is a queue, or a job counted on from the last queue */
    rspn_ints ready;     /* lanes */
    int jobs_short;      /* of the steps that they must finish */
} execution;

static void wait_until(rspn_moment *moment, const rspn_moment *other)
{
    for (int clock = 0; clock < RSPN_CLOCKS; clock++)
        if (other->at_s[clock] > moment->at_s[clock])
            moment->at_s[clock] = other->at_s[clock];
}

static void spend(rspn_moment *moment, int first_clock, double duration_s)
{
    for (int clock = first_clock; clock < RSPN_CLOCKS; clock++)
        moment->at_s[clock] += duration_s;
}

static rspn_entry *entry_at(const rspn_queue *queue, int number)
{
    return &queue->entries.items[number - queue->first];
}

static void finish_entry(execution *run, rspn_queue *queue, double duration_s)
{
    rspn_entry *entry = entry_at(queue, queue->finished++);
    spend(&entry->moment, (int)queue->group->cause + 1, duration_s);
    queue->free_from = entry->moment;
    queue->busy_s += duration_s;
    queue->running = false;
    for (int i = 0; i < queue->blocked.count; i++)
        RSPN_PUSH(run->world->arena, run->ready, queue->blocked.items[i]);
    queue->blocked.count = 0;
}

static void start_entries(execution *run, rspn_queue *queue)
{
    while (!queue->running && queue->finished < queue->first + queue->entries.count) {
        rspn_entry *entry = entry_at(queue, queue->finished);
        if (entry->posted < queue->group->posters)
            return;
        const rspn_prepared *prepared = &queue->prepared[entry->message];
        wait_until(&entry->moment, &queue->free_from);
        queue->running = true;
        if (prepared->fixed_s >= 0)
            finish_entry(run, queue, prepared->fixed_s);
        else
            rspn_runner_start(run->runner, &prepared->transfer, prepared->repeat,
                              entry->moment.at_s[RSPN_REAL],
                              (int)(queue - run->world->queues.items));
    }
}

static rspn_queue *queue_at(const execution *run, const rspn_lane_state *state, rspn_lane_port port)
{
    const rspn_world *world = run->world;
    return &world->queues
                .items[world->jobs.items[state->job].first_queue + state->lane->groups[port]];
}

static void post(execution *run, rspn_lane_state *state, const rspn_task *task)
{
    rspn_queue *queue = queue_at(run, state, task->port);
    int number = state->posted[task->port]++;
    if (number == queue->first + queue->entries.count)
        RSPN_PUSH(run->world->arena, queue->entries, (rspn_entry){.message = task->message});
    rspn_entry *entry = entry_at(queue, number);
    entry->posted += state->lane->count;
    wait_until(&entry->moment, &state->now);
    start_entries(run, queue);
}

/* Entries are dropped in batches, once as many are done with as are left. */
static void retire(rspn_queue *queue)
{
    int done = ++queue->retired - queue->first;
    if (2 * done < queue->entries.count)
        return;
    queue->entries.count -= done;
    memmove(queue->entries.items, queue->entries.items + done,
            (size_t)queue->entries.count * sizeof(rspn_entry));
    queue->first = queue->retired;
}

/* False if the lane must stop until the collective is over. */
static bool await(execution *run, rspn_lane_state *state, rspn_lane_port port)
{
    rspn_queue *queue = queue_at(run, state, port);
    if (state->waited[port] >= queue->finished) {
        RSPN_PUSH(run->world->arena, queue->blocked, (int)(state - run->world->lanes.items));
        return false;
    }
    rspn_entry *entry = entry_at(queue, state->waited[port]++);
    wait_until(&state->now, &entry->moment);
    entry->waited += state->lane->count;
    if (entry->waited == queue->group->waiters)
        retire(queue);
    return true;
}

static void advance(execution *run, rspn_lane_state *state)
{
    for (const rspn_block *block = NULL;
         (block = rspn_program_block(state->lane->program, state->position)) != NULL;
         state->position++, state->task = 0) {
        for (; state->task < block->count; state->task++) {
            const rspn_task *task = &block->items[state->task];
            if (task->kind == RSPN_COMPUTE)
                spend(&state->now, 0, task->duration_s * state->lane->slowdown);
            else if (task->kind == RSPN_POST)
                post(run, state, task);
            else if (!await(run, state, task->port))
                return;
        }
    }
    rspn_job_state *job = &run->world->jobs.items[state->job];
    wait_until(&job->end, &state->now);
    if (--job->unfinished_lanes == 0)
        rspn_runner_wake(run->runner, job->end.at_s[RSPN_REAL],
                         run->world->queues.count + state->job);
}

static void start_step(execution *run, int index, double now_s)
{
    rspn_world *world = run->world;
    rspn_job_state *job = &world->jobs.items[index];
    job->start = (rspn_moment){{0}};
    spend(&job->start, 0, now_s);
    job->end = job->start;
    job->unfinished_lanes = job->lanes.lanes.count;
    for (int i = 0; i < job->lanes.groups.count; i++) {
        rspn_queue *queue = &world->queues.items[job->first_queue + i];
        assert(queue->entries.count == 0);
        queue->first = queue->retired = queue->finished = 0;
        queue->free_from = job->start;
    }
    for (int i = job->lanes.lanes.count - 1; i >= 0; i--) {
        world->lanes.items[job->first_lane + i] =
            (rspn_lane_state){.lane = &job->lanes.lanes.items[i], .job = index, .now = job->start};
        RSPN_PUSH(world->arena, run->ready, job->first_lane + i);
    }
}

static void end_step(execution *run, int index)
{
    rspn_job_state *job = &run->world->jobs.items[index];
    rspn_step_time *time = job->time;
    for (int clock = 0; clock < RSPN_CLOCKS; clock++)
        job->spent.at_s[clock] += job->end.at_s[clock] - job->start.at_s[clock];
    double step_s = job->end.at_s[RSPN_REAL] - job->start.at_s[RSPN_REAL];
    time->shortest_s = time->steps == 0 ? step_s : fmin(time->shortest_s, step_s);
    time->longest_s = fmax(time->longest_s, step_s);
    int wanted = job->shares_links ? run->world->options.steps : 1;
    run->jobs_short -= ++time->steps == wanted;
    if (job->shares_links && run->jobs_short > 0 && time->steps < wanted * MOST_STEPS_FACTOR)
        start_step(run, index, job->end.at_s[RSPN_REAL]);
}

static void end_transfer(execution *run, rspn_completion done)
{
    rspn_queue *queue = &run->world->queues.items[done.tag];
    double duration_s =
        fmax(0, done.now_s - entry_at(queue, queue->finished)->moment.at_s[RSPN_REAL]);
    if (done.holder != RSPN_NONE) {
        queue->holder = done.holder;
        queue->held_s += duration_s;
    }
    finish_entry(run, queue, duration_s);
    start_entries(run, queue);
}

void rspn_world_run(rspn_world *world)
{
    execution run = {.world = world,
                     .runner = rspn_runner_new(world->arena, world->router),
                     .jobs_short = world->jobs.count};
    for (int job = 0; job < world->jobs.count; job++)
        start_step(&run, job, 0);
    while (run.jobs_short > 0) {
        while (run.ready.count > 0)
            advance(&run, &world->lanes.items[run.ready.items[--run.ready.count]]);
        rspn_completion done = {0};
        bool more = rspn_runner_next(run.runner, &done);
        assert(more && "lanes wait for each other");
        (void)more;
        if (done.tag >= world->queues.count)
            end_step(&run, done.tag - world->queues.count);
        else
            end_transfer(&run, done);
    }
}
