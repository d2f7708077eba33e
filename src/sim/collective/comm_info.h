/* What NCCL knows of a communicator when it chooses an algorithm. It sees no switches. */
#ifndef RSPN_COLLECTIVE_COMM_INFO_H
#define RSPN_COLLECTIVE_COMM_INFO_H

#include "sim/collective/channels.h"
#include "sim/collective/pattern.h"

/* Groups of one size that run the same collective side by side, such as the data-parallel rings of
 * a tensor-parallel group. */
typedef struct {
    const int *gpus; /* group by group, in rank order */
    int group_count, group_size;
} rspn_ranks;

/* Where all nodes are alike, only the links of a few are loaded. Of the others' traffic, only its
 * way between the switches counts, and hops that take the same way are routed as one. */
typedef struct {
    const bool *nodes;
    const int *copies; /* by group of the ranks: how many groups it stands for */
} rspn_rank_sample;

typedef struct {
    const rspn_cluster_spec *spec;
    const rspn_node_group *node; /* of the first rank */
    int ranks, islands;
    int smallest_island, largest_island;
    rspn_channels found;
    double channels; /* that compute beside it pays for */
    bool nvlink;     /* the ranks of each island share an NVLink domain */
    bool nvls;       /* whose switch can reduce for them */
    bool gpudirect;
    bool spans_sites;                         /* NCCL does not know this */
    const struct rspn_token_traffic *traffic; /* for a dispatch; the caller sets it */
    const rspn_rank_sample *sample;           /* likewise; NULL if all nodes count */
} rspn_comm_info;

rspn_comm_info rspn_comm_info_of(rspn_arena *arena, const rspn_graph *graph, rspn_ranks ranks);

/* NULL if the algorithm can run on these ranks; else why it cannot. */
const char *rspn_algorithm_obstacle(const rspn_comm_info *info, rspn_algorithm algorithm);

/* Whether NCCL considers the algorithm by default. */
bool rspn_algorithm_is_usual(const rspn_comm_info *info, rspn_algorithm algorithm);

bool rspn_algorithm_has_protocol(rspn_algorithm algorithm, rspn_protocol_kind protocol);
bool rspn_protocol_is_usual(const rspn_comm_info *info, rspn_protocol_kind protocol);

#endif
