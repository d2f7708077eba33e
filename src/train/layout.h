/* How a job is split: the rules that a split must keep, its stages, and the order of its ranks. */
#ifndef RSPN_TRAIN_LAYOUT_H
#define RSPN_TRAIN_LAYOUT_H

#include "workload/job.h"

/* Layers of micro-batches that one step may pass through its lanes. Under a minute's work. */
#define RSPN_MOST_LAYER_PASSES 2e8

/* The job's degrees and batch are all set. An error names the rule and the nearest valid values. */
bool rspn_layout_check(const rspn_job_spec *job, rspn_error *err);

/* Where layers do not divide, the middle stages get the extra ones, since the first and last also
 * hold the embedding and the output layer. */
int rspn_stage_layers(const rspn_job_spec *job, int stage);

/* On one GPU of the stage. */
double rspn_stage_parameters(const rspn_job_spec *job, int stage);

/* Forward passes that the stage runs before its first backward pass. */
int rspn_stage_lead(const rspn_job_spec *job, int stage);

int rspn_rank_of(const rspn_job_spec *job, int tensor, int replica, int stage);

/* The ways in which activations between layers are split along the sequence. */
static inline int rspn_sequence_split(const rspn_job_spec *job)
{
    return job->sequence_parallel ? job->tp : 1;
}

static inline double rspn_micro_tokens(const rspn_job_spec *job)
{
    return (double)job->micro_batch * job->sequence;
}

#endif
