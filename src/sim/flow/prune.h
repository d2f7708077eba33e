/* When every stream of a run is known beforehand, most resources can be shown never to matter.
 * Dropping them changes no rate, and a stream left with none takes a fixed time. */
#ifndef RSPN_FLOW_PRUNE_H
#define RSPN_FLOW_PRUNE_H

#include "sim/flow/shape.h"

/* A stream that may be started many times, but never twice at once. */
typedef struct {
    rspn_shape shape;
    int queue, batch; /* streams of one queue run together only if they are of one batch */

    rspn_shape contended; /* out: the uses that can matter, by their new numbers */
    double cap;           /* out: the limit that the dropped uses set */
} rspn_prunable;

/* The resources that are left, numbered in the order in which the streams use them. */
typedef struct {
    rspn_doubles capacities;
    rspn_ints origins; /* their former numbers */
} rspn_pruned;

/* Drops the resources that cannot be full, and those that have the same users as a narrower one.
 * The streams of a queue are adjacent, and so are those of a batch. */
rspn_pruned rspn_prune(rspn_arena *arena, const rspn_doubles *capacities, rspn_prunable *inputs,
                       int count);

/* The same in steps, for streams that may all run at once, with no record for each. Every stream is
 * counted, then every one is weighed, and then each is filtered. */
typedef struct rspn_pruner rspn_pruner;

/* The resources that are left belong to `arena`, and the pruner to `scratch`. */
rspn_pruner *rspn_pruner_new(rspn_arena *arena, rspn_arena *scratch,
                             const rspn_doubles *capacities);

void rspn_pruner_count(rspn_pruner *pruner, rspn_shape shape);

/* Returns the most uses that can be left. */
size_t rspn_pruner_end_count(rspn_pruner *pruner);

/* Returns the stream's cap. */
double rspn_pruner_weigh(rspn_pruner *pruner, rspn_shape shape);

/* Writes the uses that can matter, and returns how many. `uses` has room for one more. */
int rspn_pruner_filter(rspn_pruner *pruner, rspn_shape shape, rspn_use *uses);

/* The resources that the filtered shapes use. */
rspn_pruned rspn_pruner_kept(const rspn_pruner *pruner);

#endif
