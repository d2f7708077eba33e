/* A lighter engine for streams of few uses, while few meet on any resource. Its finishes are those
 * of engine.h. Each stream has its own rate and clock, which is cheaper than grouping streams by
 * bottleneck while a group would hold one or two.
 *
 * Once that no longer holds it gives up, and its streams can be taken out to go on in that engine.
 */
#ifndef RSPN_FLOW_SPARSE_H
#define RSPN_FLOW_SPARSE_H

#include "sim/flow/engine.h"

typedef struct rspn_sparse rspn_sparse;

/* capacities is borrowed, and does not change. */
rspn_sparse *rspn_sparse_new(rspn_arena *arena, const rspn_doubles *capacities);

/* Goes back to time 0, with no streams. No resource that has been used may be used again. */
void rspn_sparse_reset(rspn_sparse *sparse);

double rspn_sparse_now_s(const rspn_sparse *sparse);

/* In the unit of rspn_engine_work. */
double rspn_sparse_work(const rspn_sparse *sparse);

/* The stream's cap is no more than the rate that it would have alone. Returns false if the engine
 * has given up, or does so now. */
bool rspn_sparse_start(rspn_sparse *sparse, const rspn_stream *stream, int tag);

/* Moves time to the next finish, if there is one by until_s; else to until_s, and returns false.
 * Also returns false if the engine has given up. The event names no holder. */
bool rspn_sparse_next(rspn_sparse *sparse, double until_s, rspn_event *event);

/* Takes out a stream that is under way, and returns its tag, or RSPN_NONE if there is none.
 * *left gets the rest of its amount. Reset the engine before it runs again. */
int rspn_sparse_take(rspn_sparse *sparse, double *left);

#endif
