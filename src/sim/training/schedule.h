/* The order in which one stage of a pipeline takes its passes. It is worked out as it runs. */
#ifndef RSPN_TRAINING_SCHEDULE_H
#define RSPN_TRAINING_SCHEDULE_H

#include "model/job/job.h"
#include "sim/exec/program.h"

typedef enum {
    RSPN_FORWARD,
    RSPN_BACKWARD,
    RSPN_WEIGHTS, /* the weights' gradients, if the schedule splits them from the backward pass */
    RSPN_DIRECTIONS,
} rspn_direction;

static inline bool rspn_parts_backward(const rspn_job_spec *job)
{
    return job->schedule == RSPN_ZERO_BUBBLE || job->schedule == RSPN_DUALPIPE;
}

/* A stage's program has an opening block, a closing one, and then two for each chunk and direction.
 * A chunk's first forward pass waits for its weights, and its last pass backward sends their
 * gradients, so those *edge* passes have blocks of their own. */
enum { RSPN_OPENING_BLOCK, RSPN_CLOSING_BLOCK, RSPN_FIRST_PASS_BLOCK };

static inline int rspn_pass_block(int chunk, rspn_direction direction, bool edge)
{
    return RSPN_FIRST_PASS_BLOCK + 2 * (chunk * RSPN_DIRECTIONS + (int)direction) + edge;
}

typedef struct {
    rspn_block_order blocks;
    int micro_batches, chunks;
    int rounds; /* of micro-batches; a round passes through every chunk before the next starts */
    int passes[RSPN_DIRECTIONS];
    int lead;          /* of the forward passes over the backward ones */
    int lag;           /* of the weights' passes behind the backward ones */
    int stage, stages; /* in DualPipe; else 0 */
} rspn_stage_order;

rspn_stage_order rspn_stage_order_of(const rspn_job_spec *job, int stage);

typedef struct {
    rspn_direction direction;
    int chunk; /* among the stage's own */
    int micro_batch;
} rspn_pass;

/* How far a stage has come in one direction. Zeroed, it is at the start. */
typedef struct {
    int done;
    int chunk, micro_batch; /* of the latest pass; chunks count in the order that they are met */
    int round_first, round_end; /* its round's micro-batches */
} rspn_pass_cursor;

/* `cursors` are by direction. False when there is no pass left. */
bool rspn_next_pass(const rspn_stage_order *order, rspn_pass_cursor *cursors, rspn_pass *pass);

#endif
