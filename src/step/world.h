/* The state of one run, shared by its preparation, its execution and its accounts. */
#ifndef RSPN_STEP_WORLD_H
#define RSPN_STEP_WORLD_H

#include "collective/runner.h"
#include "step/step.h"

/* A moment on several clocks. On the first, transfers take no time; each later one also counts the
 * next cause's; so the last is the real time. */
enum { RSPN_CLOCKS = RSPN_CAUSES + 1, RSPN_REAL = RSPN_CLOCKS - 1 };

typedef struct {
    double at_s[RSPN_CLOCKS];
} rspn_moment;

typedef struct {
    rspn_transfer transfer;
    int repeat;
    double fixed_s; /* of all its repeats, if it can meet no other traffic; else negative */
} rspn_prepared;

/* One collective of a queue. */
typedef struct {
    int message;
    int posted, waited; /* by how many lanes */
    rspn_moment moment; /* when it can start; once it is over, when it ended */
} rspn_entry;

typedef struct {
    const rspn_process_group *group;
    int job;
    rspn_prepared *prepared;      /* by message */
    RSPN_VEC(rspn_entry) entries; /* from number `first` on */
    int first, retired, finished; /* counted from the start of the step */
    bool running;
    rspn_moment free_from;
    rspn_ints blocked; /* lanes */
    double busy_s, held_s;
    int holder;
} rspn_queue;

typedef struct {
    const rspn_lane *lane;
    int job;
    rspn_moment now;
    int position, task;
    int posted[RSPN_PORTS], waited[RSPN_PORTS];
} rspn_lane_state;

typedef struct {
    rspn_lanes lanes;
    int first_lane, first_queue;
    bool shares_links;
    int unfinished_lanes;
    rspn_moment start, end; /* of the current step */
    rspn_moment spent;      /* on all finished steps */
    rspn_step_time *time;
} rspn_job_state;

typedef struct {
    rspn_arena *arena;
    rspn_router *router;
    rspn_step_options options;
    RSPN_VEC(rspn_job_state) jobs;
    RSPN_VEC(rspn_lane_state) lanes;
    RSPN_VEC(rspn_queue) queues;
} rspn_world;

/* Routes every message, and finds which can meet other traffic. */
bool rspn_world_prepare(rspn_world *world, rspn_error *err);

/* Fills in the jobs' clocks and the queues' totals. */
void rspn_world_run(rspn_world *world);

#endif
