/* The one list of what a search may vary in a job, and the values worth trying for each. */
#ifndef RSPN_SCENARIO_LAYOUT_KEYS_H
#define RSPN_SCENARIO_LAYOUT_KEYS_H

#include "base/io/override.h"
#include "model/job/job.h"

/* In the order in which the search decides them. */
typedef enum {
    RSPN_KEY_TP,
    RSPN_KEY_CP,
    RSPN_KEY_PP,
    RSPN_KEY_EP, /* the last of the degrees */
    RSPN_KEY_EXPERT_TP,
    RSPN_KEY_MICRO,
    RSPN_KEY_FUSED_DISPATCH,
    RSPN_KEY_FLASH_ATTENTION,
    RSPN_KEY_SEQUENCE_PARALLEL,
    RSPN_KEY_RECOMPUTE,
    RSPN_KEY_SHARDING,
    RSPN_KEY_SHARD_GROUP,
    RSPN_KEY_SCHEDULE,
    RSPN_KEY_TP_OVERLAP,
    RSPN_KEY_EP_OVERLAP,
    RSPN_KEY_VIRTUAL_STAGES,
    RSPN_KEY_ORDER,
    RSPN_KEY_OVERLAP_GRADIENTS,
    RSPN_KEY_OVERLAP_WEIGHTS,
    RSPN_LAYOUT_KEYS,
} rspn_layout_key;

/* A bit for each key. */
typedef unsigned rspn_key_set;
#define RSPN_KEY(name) (1U << RSPN_KEY_##name)
#define RSPN_ALL_KEYS ((1U << RSPN_LAYOUT_KEYS) - 1)

static inline bool rspn_has_key(rspn_key_set keys, rspn_layout_key key)
{
    return (keys >> key & 1) != 0;
}

/* As in a job file, without the section. */
const char *rspn_key_name(rspn_layout_key key);

/* The keys that the job's file gives. */
rspn_key_set rspn_given_keys(const rspn_job_spec *job);

typedef struct {
    int values[RSPN_LAYOUT_KEYS];
    int dp, global_batch;
} rspn_layout;

rspn_layout rspn_layout_of(const rspn_job_spec *job);

/* Whether tp, cp, pp and ep are the same. */
bool rspn_have_same_degrees(const rspn_layout *a, const rspn_layout *b);

/* A list of each stage's layers is dropped if the pipeline changes its shape. */
rspn_job_spec rspn_job_laid_out(const rspn_job_spec *job, const rspn_layout *layout);

/* The same in place, for a copy of the job that differs from it only in its layout. */
void rspn_lay_out(rspn_job_spec *laid, const rspn_job_spec *job, const rspn_layout *layout);

/* Gives a key the value that makes a step shortest or, for sharding, that needs least memory. The
 * bounds of a search assume so for the keys that it has yet to decide. */
void rspn_assume_best(rspn_layout *layout, rspn_layout_key key);

/* Whether the degrees leave the key nothing to act on. */
bool rspn_is_moot(const rspn_layout *layout, rspn_layout_key key);

enum { RSPN_MOST_KEY_VALUES = 96 };

typedef struct {
    int items[RSPN_MOST_KEY_VALUES];
    int count;
} rspn_key_values;

/* The values to try on so many GPUs, given the keys before this one. The job's own is among them
 * wherever it means something. */
rspn_key_values rspn_values_to_try(const rspn_job_spec *job, int gpus, const rspn_layout *layout,
                                   rspn_layout_key key);

/* The value as it is typed: "4", "true", "zero-bubble". */
const char *rspn_key_value_text(rspn_arena *arena, const rspn_layout *layout, rspn_layout_key key);

/* The value as `--set` takes it: "job.parallel.tp=4". */
const char *rspn_key_setting(rspn_arena *arena, const rspn_layout *layout, rspn_layout_key key);

/* The keys that do not have the value that a job file gives them by default. */
rspn_key_set rspn_unusual_keys(const rspn_layout *layout);

#endif
