/* Choosing how to run a collective of a given size, and what it will then cost in latency. */
#ifndef RSPN_COLLECTIVE_COMMUNICATOR_H
#define RSPN_COLLECTIVE_COMMUNICATOR_H

#include "collective/plan.h"

typedef struct {
    rspn_router *router;
    rspn_ranks ranks;
    bool exact;
    int algorithm, protocol; /* to force one; RSPN_NONE for the fastest */
    rspn_plan *plans[RSPN_OP_COUNT][RSPN_ALGORITHM_COUNT]; /* routed when first needed */
} rspn_communicator;

rspn_communicator rspn_communicator_make(rspn_router *router, rspn_ranks ranks, bool exact);

/* A collective that is ready to run. */
typedef struct {
    rspn_plan *plan;
    const rspn_protocol *protocol;
    double bytes;
    double wire_bytes;         /* the size, grown by the protocol's and the algorithm's overhead */
    double least_s;            /* moving it takes this long however fast the links */
    int messages;              /* on each hop */
    double local_s, network_s; /* the latency of a hop, less the wire */
    double latency_s;          /* in all, with the filling of the pipeline */
    double alone_s;            /* by which transfers are chosen; the engine has the last word */
} rspn_transfer;

/* Like NCCL, takes the algorithm and protocol that would be fastest on an idle fabric. */
bool rspn_communicator_prepare(rspn_communicator *communicator, rspn_op op, double bytes,
                               rspn_transfer *out, rspn_error *err);

#endif
