/* A step moves billions of packets, so they are sampled. A sample takes a short span of the flow
 * engine's run, and the connections around one transfer's busiest links, and replays those on both
 * engines. How much longer packets take is the *stretch* of that kind of transfer. */
#ifndef RSPN_CONGESTION_SAMPLE_H
#define RSPN_CONGESTION_SAMPLE_H

#include "sim/packet/engine.h"

#include <math.h>

/* A transfer, from its start until its data has moved. */
typedef struct {
    int transfer;
    double start_s, end_s;
} rspn_interval;

typedef struct {
    const rspn_stream *items;
    int count;
} rspn_stream_list;

/* Transfers that follow each other. */
typedef struct {
    int kind;
    bool is_sampled; /* else it is only others' neighbour */
    const rspn_stream_list *transfers;
    const rspn_interval *intervals; /* in order */
    int count;
    int family; /* if not 0, its samples leave out this family's queues of other kinds */
} rspn_logged_queue;

typedef struct {
    rspn_router *router; /* it keeps paths */
    RSPN_VEC(rspn_logged_queue) queues;
    double period_s; /* after which all of it happens again; 0 if it does not */
} rspn_traffic_log;

/* No sample times more of a transfer than this. */
static inline double rspn_longest_span_s(const rspn_packet_fabric *fabric)
{
    return fmax(fabric->settling_s, 0x1p18 * fabric->slot_s);
}

typedef struct {
    /* Runs the flow engine under a draw of ECMP's hash. */
    bool (*log)(rspn_arena *arena, int draw, const void *context, rspn_traffic_log *out,
                rspn_error *err);
    const void *context;
    int draws;
    int kinds;
    const double *weights;     /* by kind: the share of the answer that grows with its stretch */
    rspn_engine_choice engine; /* `auto` has a small budget of packets, and bundles them */
    double share;              /* of that budget */
    rspn_traffic_log logged;   /* a run that is at hand, if `draws` is 0 */
} rspn_sampling;

/* Gives each kind's stretch, which is 1 for one of no weight. Victims are kinds. */
bool rspn_sample_stretches(rspn_arena *arena, const rspn_sampling *sampling, double *stretches,
                           rspn_congestion *seen, rspn_error *err);

#endif
