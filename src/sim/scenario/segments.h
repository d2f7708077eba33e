/* Laying a job's ranks on NVLink domains of several nodes, such as NVL72 racks.
 *
 * A *segment* is a run of nodes, in rank order, that no tensor, context or expert group leaves. It
 * is what Slurm's --segment counts. A job is fastest with each segment inside one domain. */
#ifndef RSPN_SCENARIO_SEGMENTS_H
#define RSPN_SCENARIO_SEGMENTS_H

#include "sim/training/lanes.h"

/* The nodes that a job may use. They have the same count of GPUs. */
typedef struct rspn_node_pool {
    rspn_ints nodes;
    bool in_rank_order; /* the job names them, so their order stays if it uses them all */
    RSPN_VEC(rspn_ints) domains;
    int largest_domain;
} rspn_node_pool;

/* NULL if no domain has several of these GPUs' nodes, or if the nodes differ in size. */
const rspn_node_pool *rspn_node_pool_make(rspn_arena *arena, const rspn_graph *graph,
                                          const rspn_ints *gpus, bool in_rank_order);

/* The job on these GPUs, before its layout is complete. */
rspn_placed_job rspn_place_on(rspn_arena *arena, const rspn_graph *graph, const rspn_job_spec *job,
                              const rspn_ints *gpus);

/* The shortest run of nodes that holds whole groups, each `ranks` consecutive ranks of a stage. */
int rspn_nodes_holding(const rspn_job_spec *job, long long ranks);

int rspn_segment_nodes(const rspn_job_spec *job);

/* The segment or, if a domain of `most` nodes cannot hold it, its largest equal part that fits. */
int rspn_segment_within(const rspn_job_spec *job, int most);

/* Of the pool's GPUs, those that the job's segments can use without leaving a domain. */
int rspn_gpus_in_whole_segments(const rspn_node_pool *pool, const rspn_job_spec *job);

/* Orders the pool's GPUs for the job's layout, with those that it leaves idle last. The pool's own
 * order is kept unless another splits fewer groups. A job with no pool keeps its GPUs. */
void rspn_lay_ranks(rspn_arena *arena, const rspn_graph *graph, rspn_placed_job *job);

/* The cluster's GPUs, ordered for so many ranks whose groups lie in runs of `segment_gpus`. */
const int *rspn_gpus_for_segments(rspn_arena *arena, const rspn_graph *graph, int ranks,
                                  int segment_gpus);

#endif
