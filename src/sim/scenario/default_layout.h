/* A fast layout for a job that leaves some of it open. */
#ifndef RSPN_SCENARIO_DEFAULT_LAYOUT_H
#define RSPN_SCENARIO_DEFAULT_LAYOUT_H

#include "sim/scenario/search.h"

/* With dp given, a missing tp or pp is 1. Without it the job fills its GPUs, and a short search
 * chooses an open ep and, if tp or pp is open too, every key that the job does not give. The layout
 * is checked. `kept` may be NULL, and must be under ECMP. */
bool rspn_complete_layout(rspn_arena *arena, const rspn_graph *graph, const rspn_job_spec *given,
                          const rspn_ints *gpus, uint64_t seed, rspn_placed_job *out,
                          rspn_kept_evaluation *kept, rspn_error *err);

#endif
