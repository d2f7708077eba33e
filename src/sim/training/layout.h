/* How a job is split: its pipeline's chunks, the copies of its parameters, and its ranks. */
#ifndef RSPN_TRAINING_LAYOUT_H
#define RSPN_TRAINING_LAYOUT_H

#include "model/cluster/graph.h"
#include "model/job/job.h"
#include "model/job/model.h"

/* The size of an activation, and of a weight in training. */
#define RSPN_VALUE_BYTES 2.0

/* A model is a row of parts: number 0 is the embedding, and the one after the layers is the head.
 */
typedef enum { RSPN_EMBEDDING, RSPN_LAYER, RSPN_HEAD } rspn_part_kind;

/* The head holds any layers that predict further tokens, and its `layer` is their kind. */
typedef struct {
    rspn_part_kind kind;
    rspn_layer layer;
} rspn_part;

rspn_part rspn_part_at(const rspn_model *model, int number);

typedef struct {
    rspn_part part;
    int count;
} rspn_like_parts;

/* Takes the first of the parts, with the like ones that follow it. False if none is left. */
bool rspn_take_like_parts(const rspn_model *model, rspn_range *parts, rspn_like_parts *out);

static inline int rspn_part_layers(const rspn_job_spec *job, rspn_part part)
{
    return part.kind == RSPN_HEAD ? job->mtp_layers : part.kind == RSPN_LAYER;
}

static inline bool rspn_is_dualpipe(const rspn_job_spec *job)
{
    return job->schedule == RSPN_DUALPIPE && job->pp > 1 && job->mode == RSPN_TRAINING;
}

static inline int rspn_stage_chunks(const rspn_job_spec *job)
{
    return rspn_is_dualpipe(job) ? 2 : job->virtual_stages;
}

/* The pipeline cuts that row into chunks, which the stages take in turn. */
static inline int rspn_chunk_count(const rspn_job_spec *job)
{
    return job->pp * rspn_stage_chunks(job);
}

/* The number in the model of a stage's own chunk. DualPipe goes out along the stages and back. */
static inline int rspn_stage_chunk(const rspn_job_spec *job, int stage, int own)
{
    return own * job->pp + (rspn_is_dualpipe(job) && own == 1 ? job->pp - 1 - stage : stage);
}

/* Whether one stage has both the embedding and the head. */
static inline bool rspn_ends_meet(const rspn_job_spec *job)
{
    return job->pp == 1 || rspn_is_dualpipe(job);
}

/* Where layers do not divide, the middle chunks get the extra ones, since the first and last also
 * hold the embedding and the head. */
int rspn_chunk_layers(const rspn_job_spec *job, int chunk);
rspn_range rspn_chunk_parts(const rspn_job_spec *job, int chunk);

/* Routed experts have fewer copies than the other parameters, and so groups of their own. */
typedef enum { RSPN_COMMON, RSPN_ROUTED, RSPN_FAMILIES } rspn_family;

/* On one GPU, before sharding. */
double rspn_part_parameters(const rspn_job_spec *job, rspn_part part, rspn_family family);

typedef double rspn_part_measure(const rspn_job_spec *job, rspn_part part);

/* Neighbouring parts are mostly alike, so a walk over them keeps the last one's measure. */
typedef struct {
    const rspn_job_spec *job;
    rspn_part_measure *measure;
    bool known;
    rspn_part last;
    double size;
} rspn_part_gauge;

rspn_part_gauge rspn_parameter_gauge(const rspn_job_spec *job, rspn_family family);
double rspn_measure_part(rspn_part_gauge *gauge, rspn_part part);
double rspn_measure_chunk(rspn_part_gauge *gauge, int chunk);

double rspn_stage_parameters(const rspn_job_spec *job, int stage, rspn_family family);

/* The GPUs of an island that hold the same parameters are `replicas` groups of `shards`. */
typedef struct {
    int stride; /* between those GPUs, among the ranks of a stage */
    int shards, replicas;
} rspn_copies;

rspn_copies rspn_copies_of(const rspn_job_spec *job, rspn_family family);

/* The largest shard group that the order of ranks keeps within a node. */
int rspn_copies_in_node(const rspn_job_spec *job);

/* Whether the weights are gathered anew for every pass. */
static inline bool rspn_streams_weights(const rspn_job_spec *job)
{
    return job->mode == RSPN_TRAINING && job->sharding >= RSPN_SHARD_FULL &&
           (job->pp == 1 || !job->stack.pipeline_keeps_weights);
}

/* Whether no GPU keeps whole gradients from one micro-batch to the next. A pipeline with whole
 * weights does keep them, or it would pay for a reduction in each of its many micro-batches. */
static inline bool rspn_streams_gradients(const rspn_job_spec *job)
{
    return rspn_streams_weights(job) || (job->sharding == RSPN_SHARD_GRADIENTS && job->pp == 1);
}

/* Whether gradients leave during the backward pass, and not after it. */
static inline bool rspn_reduces_in_passes(const rspn_job_spec *job)
{
    return rspn_streams_gradients(job) || job->stack.overlap_gradients == RSPN_OVERLAP_ALWAYS ||
           (job->stack.overlap_gradients == RSPN_OVERLAP_UNSHARDED &&
            job->sharding == RSPN_SHARD_NONE);
}

/* Plain 1F1B and GPipe have nothing to do until the neighbour answers, so their sends block. */
static inline bool rspn_overlaps_sends(const rspn_job_spec *job)
{
    return job->stack.overlap_sends &&
           (rspn_stage_chunks(job) > 1 || job->schedule == RSPN_ZERO_BUBBLE);
}

/* Dispatch can hide only behind another micro-batch on the same GPU, and inference runs one. */
static inline bool rspn_can_overlap_dispatch(const rspn_job_spec *job)
{
    return job->ep > 1 && rspn_job_micro_batches(job) > 1;
}

static inline int rspn_stage_gpus(const rspn_job_spec *job)
{
    return job->tp * job->cp * job->dp;
}

/* Here an island is a part of the replicas that trains apart, and not an NVLink domain. */
static inline int rspn_job_islands(const rspn_job_spec *job)
{
    return job->islands > 1 ? job->islands : 1;
}

/* Rounded up, so that a layout that is still to be checked has some. */
static inline int rspn_island_dp(const rspn_job_spec *job)
{
    return (job->dp + rspn_job_islands(job) - 1) / rspn_job_islands(job);
}

static inline int rspn_island_stage_gpus(const rspn_job_spec *job)
{
    return job->tp * job->cp * rspn_island_dp(job);
}

/* A stage numbers its GPUs by tp, then cp, then dp, whatever the order of the job's ranks. That
 * order holds within each island, and the islands follow one another. */
int rspn_rank_of(const rspn_job_spec *job, int stage, int in_stage);

/* The length of the runs of the job's ranks that hold whole groups, where a group is so many
 * consecutive GPUs of a stage. */
long long rspn_rank_span(const rspn_job_spec *job, long long in_stage);

/* Whether runs of so many ranks are whole nodes, or lie within one. */
static inline bool rspn_aligns_with_nodes(const rspn_job_spec *job, int ranks)
{
    return ranks % job->node_gpus == 0 || job->node_gpus % ranks == 0;
}

static inline int rspn_expert_tp(const rspn_job_spec *job)
{
    return job->expert_tp > 0 ? job->expert_tp : job->tp;
}

static inline bool rspn_splits_sequence(const rspn_job_spec *job)
{
    return job->sequence_parallel && job->mode == RSPN_TRAINING;
}

/* The ways in which activations between layers are split along the sequence. */
static inline int rspn_sequence_split(const rspn_job_spec *job)
{
    return rspn_splits_sequence(job) ? job->tp : 1;
}

/* While it generates, a replica keeps a group of its sequences on each stage. */
int rspn_groups_in_flight(const rspn_job_spec *job);

/* The sequences of a micro-batch, and its tokens on one lane. */
double rspn_micro_sequences(const rspn_job_spec *job);
double rspn_micro_tokens(const rspn_job_spec *job);

static inline int rspn_expert_copies(const rspn_job_spec *job)
{
    return job->model.experts + job->redundant_experts;
}

/* The routed experts of a layer that one GPU holds, redundant copies included. */
static inline double rspn_held_experts(const rspn_job_spec *job)
{
    return (double)rspn_expert_copies(job) / job->ep;
}

/* The busiest GPU's routed tokens over the mean. We take each GPU to have one busy expert, whose
 * excess the redundant copies share with it. */
static inline double rspn_imbalance(const rspn_job_spec *job)
{
    return 1 + (job->imbalance - 1) / (1 + (double)job->redundant_experts / job->ep);
}

/* The tokens that the busiest GPU sends to experts, each counted once for every expert. */
double rspn_routed_tokens(const rspn_job_spec *job);

/* The job's degrees and batch are all set. An error names the rule and the nearest valid values. */
bool rspn_layout_check(const rspn_job_spec *job, rspn_error *err);

#endif
