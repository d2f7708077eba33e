/* A simulated step, as fields of the result. */
#ifndef RSPN_PLAN_DESCRIBE_H
#define RSPN_PLAN_DESCRIBE_H

#include "base/result.h"
#include "plan/scenario.h"

/* Adds `jobs` and `links`. */
void rspn_describe_step(const rspn_answer *answer, const rspn_scenario *scenario,
                        const rspn_step_outcome *outcome);

#endif
