/* Is a measured run as fast as it should be, and if not, why? */
#ifndef RSPN_ANALYZE_DIAGNOSE_H
#define RSPN_ANALYZE_DIAGNOSE_H

#include "analyze/match.h"

/* Adds `verdict`, `slowdown` and `causes` to the run's map, and findings to the answer. *slow says
 * whether it falls short. The match has a series. */
bool rspn_diagnose(const rspn_answer *answer, const rspn_match *match, rspn_value *map, bool *slow,
                   rspn_error *err);

/* Findings for the causes that a log shows outright. survey may be NULL. */
void rspn_diagnose_log(const rspn_answer *answer, const rspn_nccl_log *log,
                       const rspn_survey *survey);

#endif
