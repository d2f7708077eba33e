#include "sim/scenario/lone_pipeline.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "base/util/context.h"
#include "base/util/numeric.h"
#include "sim/training/schedule.h"
#include "sim/training/stage.h"

typedef struct {
    double end_s, from_compute_s;
} posted_message;

typedef struct {
    const rspn_message_time *times; /* by message */
    posted_message *posted;
    int count;
    int waited; /* on a receiving port, of what the peer has posted */
    double free_s;
} port_state;

typedef struct {
    rspn_lone_stage stage;
    double now_s;
    port_state ports[RSPN_STAGE_PORTS];
    const port_state *senders[RSPN_STAGE_PORTS]; /* by receiving port */
    rspn_position at;
    int task; /* in the block; RSPN_NONE once the step is over */
} lone_lane;

static void start_lane(rspn_arena *arena, lone_lane *lane, rspn_lone_stage stage,
                       rspn_message_time *const *times)
{
    lane->stage = stage;
    for (int port = 0; port < stage.program->ports.count; port++) {
        double posts = 0;
        RSPN_EACH_OF (const rspn_message, message, stage.program->ports.items[port].messages)
            posts += message->per_step;
        lane->ports[port] =
            (port_state){times[port], .posted = RSPN_NEW(arena, posted_message, posts)};
    }
}

/* False if the lane must wait for another. */
static inline bool perform(lone_lane *lane, const rspn_task *task)
{
    port_state *port = &lane->ports[task->port];
    if (task->kind == RSPN_COMPUTE) {
        lane->now_s += task->duration_s * lane->stage.slowdown;
    } else if (task->kind == RSPN_POST) {
        rspn_message_time time = port->times[task->message];
        port->free_s = rspn_larger(lane->now_s, port->free_s) + time.duration_s;
        port->posted[port->count++] = (posted_message){port->free_s, time.from_compute_s};
    } else if (task->kind == RSPN_WAIT) {
        for (; port->waited < port->count - task->max_pending; port->waited++) {
            posted_message message = port->posted[port->waited];
            lane->now_s = rspn_larger(lane->now_s + message.from_compute_s, message.end_s);
        }
    } else {
        const port_state *sender = lane->senders[task->port];
        assert(sender != NULL);
        if (port->waited == sender->count)
            return false;
        lane->now_s = rspn_larger(lane->now_s, sender->posted[port->waited++].end_s);
    }
    return true;
}

void rspn_time_blocks(rspn_arena *arena, rspn_lone_stage stage, rspn_message_time *const *times,
                      double *blocks_s)
{
    lone_lane lane = {0};
    start_lane(arena, &lane, stage, times);
    for (int block = 0; block < stage.program->block_count; block++) {
        double start_s = lane.now_s;
        RSPN_EACH_OF (const rspn_task, task, stage.program->blocks[block])
            perform(&lane, task);
        blocks_s[block] = isfinite(lane.now_s) ? lane.now_s - start_s : INFINITY;
    }
}

/* Returns the times by port and message, and folds them into the hash. */
static rspn_message_time **time_messages(rspn_arena *arena, rspn_group_timer *timer,
                                         const rspn_placed_job *job, int stage,
                                         const rspn_program *program, uint64_t *hash)
{
    rspn_message_time **times = RSPN_NEW(arena, rspn_message_time *, RSPN_STAGE_PORTS);
    for (int port = 0; port < RSPN_STAGE_PORTS; port++) {
        const rspn_messages *sent = &program->ports.items[port].messages;
        times[port] = RSPN_NEW(arena, rspn_message_time, sent->count);
        for (int i = 0; i < sent->count; i++) {
            rspn_message_time time = times[port][i] =
                rspn_time_message(timer, job, stage, port, &sent->items[i]);
            *hash = rspn_hash_double(rspn_hash_double(*hash, time.duration_s), time.from_compute_s);
        }
    }
    return times;
}

/* Runs a stage until it must wait for another. False if it could do nothing. */
static bool run_stage(lone_lane *lane)
{
    const rspn_program *program = lane->stage.program;
    bool moved = false;
    while (lane->task != RSPN_NONE) {
        rspn_block block = program->blocks[lane->at.block];
        for (int task = lane->task; task < block.count; task++, moved = true) {
            if (!perform(lane, &block.items[task])) {
                lane->task = task;
                return moved;
            }
        }
        lane->task = rspn_program_advance(program, &lane->at) ? 0 : RSPN_NONE;
    }
    return moved;
}

static double run_stages(lone_lane *lanes, int count)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (int i = 1 - count; i < count; i++) /* back along the pipeline, and then forward */
            moved |= run_stage(&lanes[abs(i)]);
    }
    double step_s = 0;
    for (int stage = 0; stage < count; stage++)
        step_s = rspn_larger(step_s, lanes[stage].now_s);
    return step_s;
}

double rspn_lone_pipeline_s(rspn_arena *arena, rspn_group_timer *timer, const rspn_placed_job *job,
                            const rspn_lone_stage *stages)
{
    int count = job->spec.pp;
    rspn_message_time ***times = RSPN_NEW(arena, rspn_message_time **, count);
    uint64_t key = 0;
    for (int stage = 0; stage < count; stage++) {
        key =
            rspn_hash_program(rspn_hash_double(key, stages[stage].slowdown), stages[stage].program);
        times[stage] = time_messages(arena, timer, job, stage, stages[stage].program, &key);
    }
    double step_s = 0;
    if (rspn_recall(arena, key, &step_s, 1))
        return step_s;
    lone_lane *lanes = RSPN_NEW(arena, lone_lane, count);
    for (int stage = 0; stage < count; stage++) {
        start_lane(arena, &lanes[stage], stages[stage], times[stage]);
        for (int port = RSPN_FROM_PREVIOUS; port < RSPN_STAGE_PORTS; port++)
            lanes[stage].senders[port] = &lanes[rspn_peer_stage(&job->spec, stage, port)]
                                              .ports[port - (RSPN_FROM_PREVIOUS - RSPN_TO_NEXT)];
    }
    step_s = run_stages(lanes, count);
    rspn_remember(arena, key, &step_s, 1);
    return step_s;
}
