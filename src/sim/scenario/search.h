/* The one search of a training job's layouts. An open layout, the remedy for a job that does not
 * fit, the advice and `tune` differ only in what they ask of it (docs/how-it-works.md). */
#ifndef RSPN_SCENARIO_SEARCH_H
#define RSPN_SCENARIO_SEARCH_H

#include "sim/scenario/evaluate.h"
#include "sim/scenario/layout_keys.h"
#include "sim/training/memory.h"

/* The share of memory that a chosen layout leaves free, for fragmentation and for our error. */
#define RSPN_USUAL_HEADROOM 0.05

/* Keeps what one search learns for the next. */
typedef struct rspn_layout_search rspn_layout_search;

/* For the scenario's first job, on at most so many of its GPUs. An open degree is 1, an open dp 0,
 * and an open global batch 0. */
rspn_layout_search *rspn_layout_search_new(rspn_arena *arena, const rspn_scenario *base, int gpus);

typedef struct {
    rspn_layout layout;
    double step_s; /* simulated; with no simulations, a close bound */
} rspn_timed_layout;

typedef RSPN_VEC(rspn_timed_layout) rspn_timed_layouts;

/* The winner's evaluation, so that it need not be simulated again. It is a rough one. */
typedef struct {
    rspn_arena *parent, *arena; /* the first is given; the second is NULL while there is none */
    rspn_evaluation evaluation;
} rspn_kept_evaluation;

typedef struct {
    rspn_key_set free;    /* the keys that may change */
    rspn_key_set changed; /* those of them that must */
    int top; /* layouts to list; no two have the same degrees, unless some key must change */
    int simulations;    /* at most */
    double work_s;      /* if set, the search also stops once two or more have cost this much */
    double change_cost; /* each changed key counts as this share of the step */
    double tolerance;   /* a layout that could win by less than this share is not tried */
    bool proves;        /* go on to the layouts that are unlikely to win, but could */
    bool unpruned;
    /* A layout leaves this share of memory free, or at least as much as the job now does. If none
     * does, it need only fit. -INFINITY ignores memory. */
    double headroom;
    rspn_timed_layouts
        first; /* simulated before any other, beyond the budget; they get their steps */
    bool (*allows)(const rspn_job_spec *job); /* may be NULL */
    rspn_kept_evaluation *kept;               /* may be NULL; only for a list of one */
} rspn_search_request;

typedef struct {
    rspn_timed_layouts best; /* first the one that is best for each sequence of its batch */
    int considered, fitting,
        simulated;    /* whole layouts; most are ruled out before they are whole */
    double untried_s; /* a bound on what the budget left untried; infinite if nothing */
    bool lacks_headroom;
    rspn_layout
        leanest; /* if none fits, that which needs least memory; its dp is 0 if none is valid */
} rspn_search_result;

bool rspn_search_layouts(rspn_layout_search *search, rspn_search_request request,
                         rspn_search_result *out, rspn_error *err);

/* The scenario with that layout for its first job. */
rspn_scenario rspn_scenario_laid_out(rspn_arena *arena, const rspn_scenario *base,
                                     const rspn_layout *layout);

/* The global batch of a job that leaves it open. */
int rspn_usual_batch(const rspn_job_spec *job);

#endif
