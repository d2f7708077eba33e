/* A job as its file describes it. To ask "what if", copy a spec and edit it. */
#ifndef RSPN_WORKLOAD_JOB_H
#define RSPN_WORKLOAD_JOB_H

#include <railspine/job.h>

#include "catalog/catalog.h"

enum { RSPN_MOST_RANKS = 1 << 21, RSPN_MOST_BATCH = 1 << 26 };

typedef enum { RSPN_TP, RSPN_CP, RSPN_DP, RSPN_PP, RSPN_AXES } rspn_axis;
typedef enum { RSPN_1F1B, RSPN_GPIPE } rspn_schedule;
typedef enum { RSPN_SHARD_NONE, RSPN_SHARD_OPTIMIZER } rspn_sharding;
typedef enum { RSPN_BF16, RSPN_FP16, RSPN_FP8, RSPN_FP4 } rspn_precision;
typedef enum { RSPN_RECOMPUTE_NONE, RSPN_RECOMPUTE_SELECTIVE, RSPN_RECOMPUTE_FULL } rspn_recompute;

/* Each ends with NULL. */
extern const char *const rspn_axis_names[],
    *const rspn_schedule_names[], *const rspn_sharding_names[], *const rspn_precision_names[],
                                                                    *const rspn_recompute_names[];

typedef struct {
    const char *name;
    rspn_model model;
    rspn_stack stack;
    int tp, pp, dp;             /* 0: to be chosen */
    rspn_axis order[RSPN_AXES]; /* of ranks, fastest first */
    rspn_ints stage_layers;     /* empty: as even as can be */
    rspn_schedule schedule;
    rspn_sharding sharding;
    bool sequence_parallel;
    int global_batch; /* in sequences; 0: to be chosen */
    int micro_batch, sequence;
    rspn_precision precision;
    rspn_recompute recompute;
    bool flash_attention;
    rspn_hosts nodes;           /* in rank order; empty: the first that are free */
    const rspn_value *document; /* for the places of its keys */
} rspn_job_spec;

struct rspn_job {
    rspn_arena *arena;
    rspn_job_spec spec;
};

bool rspn_job_spec_read(rspn_arena *arena, const rspn_catalog *catalog, const rspn_value *root,
                        rspn_job_spec *spec, rspn_error *err);

/* Where a key was typed, such as ("parallel", "tp"); or its section, or the file. */
rspn_place rspn_job_place(const rspn_job_spec *spec, const char *section, const char *key);

static inline int rspn_job_gpus(const rspn_job_spec *spec)
{
    return spec->tp * spec->pp * spec->dp;
}

/* That each replica runs in a step. */
static inline int rspn_job_micro_batches(const rspn_job_spec *spec)
{
    return spec->global_batch / spec->dp / spec->micro_batch;
}

#endif
