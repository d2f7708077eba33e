/* Runs one lane of each stage, with the fabric to themselves. Whatever that leaves out, which is
 * the other lanes and all contention, can only delay a step. */
#ifndef RSPN_SCENARIO_LONE_PIPELINE_H
#define RSPN_SCENARIO_LONE_PIPELINE_H

#include "sim/scenario/group_times.h"

typedef struct {
    const rspn_program *program;
    double slowdown; /* of its compute */
} rspn_lone_stage;

/* The job's ranks are laid. */
double rspn_lone_pipeline_s(rspn_arena *arena, rspn_group_timer *timer, const rspn_placed_job *job,
                            const rspn_lone_stage *stages);

/* The time of each block of a program that waits for no other lane. times[port][message] are what
 * its collectives take. */
void rspn_time_blocks(rspn_arena *arena, rspn_lone_stage stage, rspn_message_time *const *times,
                      double *blocks_s);

#endif
