#include "step/step.h"

#include <math.h>

#include "step/world.h"

/* Exposed time below this share of the step is rounding. */
#define NEGLIGIBLE 1e-9

static bool add_job(rspn_world *world, const rspn_placed_job *placed, rspn_step_time *time,
                    rspn_error *err)
{
    rspn_job_state job = {
        .first_lane = world->lanes.count, .first_queue = world->queues.count, .time = time};
    if (!rspn_lanes_build(world->arena, world->router->graph, placed, &job.lanes, err))
        return false;
    for (int i = 0; i < job.lanes.lanes.count; i++)
        RSPN_PUSH(world->arena, world->lanes, (rspn_lane_state){0});
    for (int i = 0; i < job.lanes.groups.count; i++)
        RSPN_PUSH(world->arena, world->queues,
                  (rspn_queue){.group = &job.lanes.groups.items[i], .job = world->jobs.count});
    RSPN_PUSH(world->arena, world->jobs, job);
    return true;
}

static void break_down(const rspn_job_state *job)
{
    rspn_step_time *time = job->time;
    for (int i = 0; i < job->lanes.lanes.count; i++) {
        const rspn_lane *lane = &job->lanes.lanes.items[i];
        time->compute_s = fmax(time->compute_s, lane->program->compute_s * lane->slowdown);
    }
    time->step_s = job->spent.at_s[RSPN_REAL] / time->steps;
    time->bubble_s = job->spent.at_s[0] / time->steps - time->compute_s;
    if (time->bubble_s < NEGLIGIBLE * time->step_s)
        time->bubble_s = 0;
    for (int cause = 0; cause < RSPN_CAUSES; cause++) {
        time->exposed_s[cause] =
            (job->spent.at_s[cause + 1] - job->spent.at_s[cause]) / time->steps;
        if (time->exposed_s[cause] > time->exposed_s[time->worst_cause])
            time->worst_cause = (rspn_cause)cause;
    }
}

/* Where others held it for most of its time, their link; else the narrowest of its own. */
static int limit_of(const rspn_queue *queue)
{
    if (queue->held_s > queue->busy_s / 2)
        return queue->holder;
    const rspn_transfer *longest = &queue->prepared[0].transfer;
    for (int i = 1; i < queue->group->messages->count; i++)
        if (queue->prepared[i].transfer.alone_s > longest->alone_s)
            longest = &queue->prepared[i].transfer;
    return longest->plan->narrowest;
}

static void find_bottleneck(const rspn_world *world, const rspn_job_state *job)
{
    rspn_step_time *time = job->time;
    const rspn_queue *busiest = NULL;
    for (int i = 0; i < job->lanes.groups.count; i++) {
        const rspn_queue *queue = &world->queues.items[job->first_queue + i];
        if (queue->group->cause == time->worst_cause &&
            queue->busy_s > (busiest != NULL ? busiest->busy_s * (1 + NEGLIGIBLE) : 0))
            busiest = queue;
    }
    bool exposed = time->exposed_s[time->worst_cause] > NEGLIGIBLE * time->step_s;
    time->bottleneck = exposed && busiest != NULL ? limit_of(busiest) : RSPN_NONE;
}

static void add_loads(const rspn_world *world, const rspn_queue *queue,
                      const rspn_step_outcome *out)
{
    rspn_step_time *time = world->jobs.items[queue->job].time;
    for (int i = 0; i < queue->group->messages->count; i++) {
        const rspn_transfer *transfer = &queue->prepared[i].transfer;
        double runs = queue->group->messages->items[i].per_step * queue->prepared[i].repeat;
        time->sent_bytes[queue->group->cause] +=
            runs * transfer->bytes * transfer->plan->sent_fraction;
        for (int use = 0; use < transfer->plan->load.count; use++) {
            rspn_use load = transfer->plan->load.uses[use];
            out->bytes[load.resource] += runs * transfer->bytes * load.weight;
            out->utilization[load.resource] += runs * transfer->wire_bytes * load.weight /
                                               out->ledger->capacities.items[load.resource] /
                                               time->step_s;
        }
    }
}

bool rspn_step_simulate(rspn_arena *arena, const rspn_graph *graph, const rspn_placed_job *jobs,
                        int job_count, rspn_step_options options, rspn_step_outcome *out,
                        rspn_error *err)
{
    rspn_world world = {.arena = arena, .options = options};
    world.router = rspn_router_new(
        arena, graph, (rspn_router_options){graph->spec->fabric.routing, options.seed, false});
    out->jobs = RSPN_NEW(arena, rspn_step_time, job_count);
    for (int i = 0; i < job_count; i++)
        if (!add_job(&world, &jobs[i], &out->jobs[i], err))
            return false;
    if (!rspn_world_prepare(&world, err))
        return false;
    rspn_world_run(&world);
    for (int i = 0; i < world.jobs.count; i++) {
        break_down(&world.jobs.items[i]);
        find_bottleneck(&world, &world.jobs.items[i]);
    }
    out->ledger = &world.router->ledger;
    out->bytes = RSPN_NEW(arena, double, out->ledger->capacities.count);
    out->utilization = RSPN_NEW(arena, double, out->ledger->capacities.count);
    for (int i = 0; i < world.queues.count; i++)
        add_loads(&world, &world.queues.items[i], out);
    return true;
}
