/* Max-min fair rates for a changing set of weighted streams. It knows nothing of time. */
#ifndef RSPN_FLOW_SHARE_H
#define RSPN_FLOW_SHARE_H

#include "flow/shape.h"

typedef struct rspn_share rspn_share;

/* capacities is borrowed, and may gain resources between calls. */
rspn_share *rspn_share_new(rspn_arena *arena, const rspn_doubles *capacities);

/* Returns the stream's id; ids are small and are reused. The shape is borrowed until removal.
 * The cap must be finite if the shape is empty. */
int rspn_share_add(rspn_share *share, rspn_shape shape, double cap);

/* The stream has been through a solve. */
void rspn_share_remove(rspn_share *share, int id);

/* Brings the rates up to date, and lists the streams whose rate may have changed.
 * Time: in step with the streams on the resources where something changes, not with all. */
const rspn_ints *rspn_share_solve(rspn_share *share);

double rspn_share_rate(const rspn_share *share, int id);

/* The full resource that keeps the stream below the rate it would have alone, or RSPN_NONE. */
int rspn_share_holder(const rspn_share *share, int id);

#endif
