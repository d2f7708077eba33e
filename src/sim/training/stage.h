/* The program of one pipeline stage. */
#ifndef RSPN_TRAINING_STAGE_H
#define RSPN_TRAINING_STAGE_H

#include "sim/exec/program.h"
#include "sim/training/compute.h"
#include "sim/training/layout.h"
#include "sim/training/schedule.h"

/* The process groups that a lane belongs to. */
enum {
    RSPN_TENSOR_PORT,
    RSPN_CONTEXT_PORT,
    RSPN_EXPERT_PORT,
    RSPN_EXPERT_TENSOR_PORT,
    RSPN_SHARD_PORT,                                     /* one for each family */
    RSPN_REPLICA_PORT = RSPN_SHARD_PORT + RSPN_FAMILIES, /* likewise */
    RSPN_TIED_PORT = RSPN_REPLICA_PORT + RSPN_FAMILIES,
    RSPN_TO_NEXT,
    RSPN_TO_PREVIOUS,
    RSPN_FROM_PREVIOUS,
    RSPN_FROM_NEXT,
    /* The same four again, for DualPipe's second chunks, whose next stage is the one before. */
    RSPN_RETURNING_PORTS,
    RSPN_STAGE_PORTS = RSPN_RETURNING_PORTS + 4,
};

/* The stage at the other end of a port after RSPN_TIED_PORT. */
static inline int rspn_peer_stage(const rspn_job_spec *job, int stage, int port)
{
    bool returning = port >= RSPN_RETURNING_PORTS;
    int usual = returning ? port - RSPN_RETURNING_PORTS + RSPN_TO_NEXT : port;
    bool next = usual == RSPN_TO_NEXT || usual == RSPN_FROM_NEXT;
    return (stage + (next != returning ? 1 : job->pp - 1)) % job->pp;
}

/* One pass through a part, with the collectives of the ports before RSPN_SHARD_PORT. */
void rspn_write_part(rspn_program_writer *writer, const rspn_job_spec *job,
                     const rspn_compute *times, rspn_part part, rspn_direction direction);

const rspn_program *rspn_stage_program(rspn_arena *arena, const rspn_job_spec *job, int stage,
                                       const rspn_gpu_type *gpu);

/* What a pass through each part of the model takes, with the collectives that it waits for. */
typedef struct {
    const int *kinds;       /* by the part's number */
    const double *passes_s; /* by kind, and then by direction */
} rspn_part_times;

/* The same program, with each of those passes as plain compute. It is far quicker to write. */
const rspn_program *rspn_stage_outline(rspn_arena *arena, const rspn_job_spec *job, int stage,
                                       const rspn_gpu_type *gpu, rspn_part_times parts);

#endif
