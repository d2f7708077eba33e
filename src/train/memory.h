/* What a job keeps on one GPU of a stage. */
#ifndef RSPN_TRAIN_MEMORY_H
#define RSPN_TRAIN_MEMORY_H

#include "workload/job.h"

typedef struct {
    int stage;
    double weights_bytes, gradients_bytes, optimizer_bytes, activations_bytes, reserved_bytes;
    double total_bytes;
} rspn_memory;

rspn_memory rspn_stage_memory(const rspn_job_spec *job, int stage);

#endif
