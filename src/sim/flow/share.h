/* Max-min fair rates for a changing set of weighted streams. It knows nothing of time.
 *
 * A stream is at its cap, or it is held by a *bottleneck*: a full resource, all of whose streams go
 * at one rate, its level. Ids of both are small, and are reused. */
#ifndef RSPN_FLOW_SHARE_H
#define RSPN_FLOW_SHARE_H

#include "sim/flow/incidence.h"

typedef struct rspn_share rspn_share;

/* capacities is borrowed, and may gain resources between calls. */
rspn_share *rspn_share_new(rspn_arena *arena, const rspn_doubles *capacities);

/* As rspn_engine_expect. */
void rspn_share_expect(rspn_share *share, int streams, const int *crowds);

/* Returns the stream's id. The shape is borrowed until removal. The cap must be finite if the shape
 * is empty. */
int rspn_share_add(rspn_share *share, rspn_shape shape, double cap);

/* The streams must have been through a solve. */
void rspn_share_remove(rspn_share *share, const int *ids, int count);

/* Valid until the share is next changed. */
typedef struct {
    const rspn_incidence *graph;
    rspn_ints streams;     /* that are new, or may have another bottleneck */
    rspn_ints bottlenecks; /* that may have another level or other streams, or none */
} rspn_share_changes;

/* Brings the rates up to date.
 * Time: in step with the resources that the change reaches, not with their streams or with all. */
rspn_share_changes rspn_share_solve(rspn_share *share);

/* The updates of links' loads so far, as a measure of the solver's work. */
double rspn_share_updates(const rspn_share *share);

double rspn_share_rate(const rspn_share *share, int id);

/* The full resource that keeps the stream below the rate it would have alone, or RSPN_NONE. */
int rspn_share_holder(const rspn_share *share, int id);

#endif
