/* One simulation, from its jobs' lanes to the end of its run. */
#include "sim/exec/state.h"

#include "sim/congestion/describe.h"

#include <math.h>

/* Delays are rounded to this share of a job's compute: half of a double's bits. */
#define GRAIN 0x1p-26

static void add_job(rspn_sim_state *sim, const rspn_lanes *job, rspn_step_time *time)
{
    int first_queue = sim->queues.count;
    for (int i = 0; i < job->groups.count; i++)
        RSPN_PUSH(sim->arena, sim->queues,
                  (rspn_queue){.group = &job->groups.items[i],
                               .cause = job->groups.items[i].cause,
                               .first_blocked = RSPN_NONE,
                               .job = sim->jobs.count});
    for (int i = 0; i < job->lanes.count; i++) {
        const rspn_lane *lane = &job->lanes.items[i];
        int port_count = lane->program->ports.count;
        rspn_port_state *ports = RSPN_NEW(sim->arena, rspn_port_state, port_count);
        for (int port = 0; port < port_count; port++) {
            const rspn_lane_port *end = &lane->program->ports.items[port];
            ports[port].queue =
                lane->groups[port] != RSPN_NONE ? first_queue + lane->groups[port] : RSPN_NONE;
            if (ports[port].queue != RSPN_NONE)
                sim->queues.items[ports[port].queue].overlaps |=
                    end->posts == 0 || end->blocking_posts < end->posts;
        }
        RSPN_PUSH(sim->arena, sim->lanes,
                  (rspn_lane_state){.lane = lane,
                                    .program = lane->program,
                                    .slowdown = lane->slowdown,
                                    .job = sim->jobs.count,
                                    .ports = ports});
    }
    RSPN_PUSH(sim->arena, sim->jobs,
              (rspn_job_state){.queues = {first_queue, job->groups.count},
                               .compute_s = job->lanes.items[0].program->compute_s,
                               .time = time});
}

/* Tells the jobs and the queues which lanes will run. */
static void count_lanes(const rspn_sim_state *sim)
{
    for (int i = sim->lanes.count - 1; i >= 0; i--) {
        const rspn_lane_state *state = &sim->lanes.items[i];
        const rspn_program *program = state->lane->program;
        sim->jobs.items[state->job].lanes.first = i;
        sim->jobs.items[state->job].lanes.count++;
        if (!sim->options.exact)
            sim->jobs.items[state->job].grain_s =
                fmax(sim->jobs.items[state->job].grain_s, GRAIN * program->compute_s);
        for (int port = 0; port < program->ports.count; port++) {
            if (state->ports[port].queue == RSPN_NONE)
                continue;
            rspn_queue *queue = &sim->queues.items[state->ports[port].queue];
            queue->posters += program->ports.items[port].messages.count > 0;
            queue->waiters += program->ports.items[port].waits;
        }
    }
}

bool rspn_sim_step(rspn_sim_state *sim, const rspn_step_input *input, rspn_step_outcome *out,
                   double *work, rspn_error *err)
{
    const rspn_graph *graph = input->graph;
    rspn_arena *arena = sim->arena;
    rspn_step_options options = sim->options = input->options;
    sim->router = rspn_router_new(
        arena, graph, (rspn_router_options){graph->spec->fabric.routing, options.seed, false});
    *out = (rspn_step_outcome){.jobs = RSPN_NEW(arena, rspn_step_time, input->job_count),
                               .resources = &sim->router->resources,
                               .alike_nodes = input->jobs->alike_nodes,
                               .congestion.arena = arena};
    sim->seen = options.exact && options.engine == RSPN_PACKET_ENGINE ? &out->congestion : NULL;
    bool evens = options.even_faults ||
                 (!options.unfolded && !options.exact && rspn_faults_are_scattered(graph));
    if (sim->logs || sim->seen != NULL)
        rspn_router_keep_paths(sim->router);
    else
        out->evened = evens && rspn_router_even_faults(sim->router);
    for (int i = 0; i < input->job_count; i++)
        add_job(sim, &input->jobs[i], &out->jobs[i]);
    if (!rspn_sim_prepare(sim, err))
        return false;
    if (!options.unfolded && !options.exact)
        rspn_sim_fold(sim);
    count_lanes(sim);
    out->lanes_run = sim->lanes.count;
    rspn_sim_fuse(sim);
    rspn_sim_make_streams(sim);
    if (options.timeline)
        out->timeline = rspn_sim_record(sim);
    *work = rspn_sim_run_once(sim);
    return out->congestion.deadlock.count == 0 ||
           rspn_fail_for_deadlock(graph, &out->congestion, err);
}
