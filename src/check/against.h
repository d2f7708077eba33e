/* A cluster beside its plan, or beside an earlier capture of itself. */
#ifndef RSPN_CHECK_AGAINST_H
#define RSPN_CHECK_AGAINST_H

#include "check/audit.h"

/* All the checks that need no second capture, but those of counters. */
void rspn_check_capture(rspn_audit *audit);

/* Starts `files`, or adds those of the earlier capture to it. */
void rspn_write_files(const rspn_answer *answer, const rspn_captures *captures, bool earlier);

/* Judges the counters too, which need an earlier capture to have an age. path may be NULL. */
bool rspn_check_against(const rspn_answer *answer, rspn_audit *audit, const char *path,
                        rspn_error *err);

#endif
