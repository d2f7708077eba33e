/* What the lanes of one pipeline stage do in a step. A step is a sequence of a few kinds of block,
 * each a short list of tasks; the sequence itself is worked out as it runs and never stored. */
#ifndef RSPN_TRAIN_PROGRAM_H
#define RSPN_TRAIN_PROGRAM_H

#include "collective/op.h"
#include "workload/job.h"

/* The process groups that a lane belongs to. */
typedef enum {
    RSPN_TENSOR_PORT,
    RSPN_DATA_PORT,
    RSPN_TO_NEXT,
    RSPN_TO_PREVIOUS,
    RSPN_FROM_PREVIOUS,
    RSPN_FROM_NEXT,
    RSPN_PORTS,
} rspn_lane_port;

typedef struct {
    rspn_op op;
    double bytes;
    int repeat;      /* back to back, each time that it is posted */
    double per_step; /* times posted */
} rspn_message;

typedef RSPN_VEC(rspn_message) rspn_messages;

typedef enum {
    RSPN_COMPUTE,
    RSPN_POST, /* joins the group's next collective, and carries on */
    RSPN_WAIT, /* for the group's earliest collective that this lane has not yet waited for */
} rspn_task_kind;

typedef struct {
    rspn_task_kind kind;
    rspn_lane_port port;
    int message;
    double duration_s;
} rspn_task;

typedef RSPN_VEC(rspn_task) rspn_block;

typedef enum {
    RSPN_OPENING,
    RSPN_FIRST_FORWARD, /* waits for the parameters */
    RSPN_FORWARD,
    RSPN_BACKWARD,
    RSPN_LAST_BACKWARD, /* sends the gradients */
    RSPN_CLOSING,
    RSPN_BLOCK_KINDS,
} rspn_block_kind;

typedef struct {
    int micro_batches, lead;
    rspn_block blocks[RSPN_BLOCK_KINDS];
    rspn_messages messages[RSPN_PORTS];
    double compute_s; /* in a step */
} rspn_program;

const rspn_program *rspn_program_build(rspn_arena *arena, const rspn_job_spec *job, int stage,
                                       const rspn_gpu_type *gpu);

/* The block at a position of the step, from 0; NULL past the end. */
const rspn_block *rspn_program_block(const rspn_program *program, int position);

#endif
