/* One collective with the cluster to itself. */
#ifndef RSPN_ANALYZE_COLLECTIVE_H
#define RSPN_ANALYZE_COLLECTIVE_H

#include "analyze/select.h"
#include "cluster/assume.h"
#include "collective/runner.h"

typedef struct {
    rspn_op op;
    rspn_selection selection;
    rspn_communicator communicator;
} rspn_benchmark;

/* Also adds what it assumes to the answer. */
bool rspn_benchmark_open(const rspn_answer *answer, const rspn_cluster *cluster, const char *op,
                         const rspn_collective_options *options, rspn_benchmark *out,
                         rspn_error *err);

/* An error if the size is out of range. */
bool rspn_benchmark_prepare(rspn_benchmark *benchmark, double bytes, rspn_transfer *out,
                            rspn_error *err);

#endif
