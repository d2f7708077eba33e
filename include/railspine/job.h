/* A training job (docs/job-file.md), and the prediction of its step. */
#ifndef RAILSPINE_JOB_H
#define RAILSPINE_JOB_H

#include <stdint.h>

#include <railspine/cluster.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Immutable once loaded, so threads may share one. */
typedef struct rspn_job rspn_job;

/* source is a YAML or JSON file, "-" for standard input, or a model's name such as "llama3-70b". */
rspn_status rspn_job_load(const char *source, const rspn_load_options *options, rspn_job **out,
                          rspn_error *err);

void rspn_job_free(rspn_job *job);

typedef struct {
    size_t size;
    uint64_t seed;      /* of ECMP's hash */
    bool exact;         /* send every message; slow */
    bool no_advice;     /* skip the runs that try changes */
    int steps;          /* of the slowest job, where jobs share links; 0: up to 16, until steady */
    int seeds;          /* if above 1, the step is the mean over so many hashes, from `seed` on */
    bool timeline;      /* record the timeline, which RSPN_FORMAT_TRACE needs */
    bool no_fold;       /* simulate every rank, even those alike; slow, and within 1% */
    bool even_faults;   /* spread lost cables evenly over each pod; quick, but optimistic */
    const char *engine; /* "auto", "flows" or "packets"; NULL: auto */
} rspn_simulate_options;

#define RSPN_SIMULATE_OPTIONS_INIT                                                                 \
    {                                                                                              \
        sizeof(rspn_simulate_options), RSPN_NO_SEED, false, false, 0, 1, false, false, false, NULL \
    }

/* Runs the jobs side by side, each on its own nodes. A job that does not fit in memory is still
 * timed. Advice is for the first job. */
rspn_status rspn_simulate(const rspn_cluster *cluster, const rspn_job *const *jobs, int job_count,
                          const rspn_simulate_options *options, rspn_result **out, rspn_error *err);

/* Replays PyTorch profiler traces on the cluster: a file, or a folder with one for each rank.
 * traced_on is where they were taken, or NULL to go by the traces alone. The result is like a
 * simulation's. Of the options, seed, exact, engine and timeline count. */
rspn_status rspn_simulate_trace(const rspn_cluster *cluster, const char *path,
                                const rspn_cluster *traced_on, const rspn_simulate_options *options,
                                rspn_result **out, rspn_error *err);

typedef struct {
    size_t size;
    uint64_t seed;    /* of ECMP's hash */
    const char *keep; /* what stays as the job has it: "tp,sharding"; NULL for nothing */
    int top;          /* layouts to list */
    int simulations;  /* the most to run; 0 for as many as take some seconds */
    bool unpruned;    /* simulate every layout that fits. The answer is the same. */
    /* "megatron", "torchtitan", "vllm" or "sglang": the form of the result's `output`. */
    const char *to;
} rspn_tune_options;

#define RSPN_TUNE_OPTIONS_INIT                                                                     \
    {                                                                                              \
        sizeof(rspn_tune_options), RSPN_NO_SEED, NULL, 5, 0, false, NULL                           \
    }

/* The fastest layouts that fit, for the job's GPUs and its global batch (docs/commands.md). If none
 * fits, there is an error among the findings. */
rspn_status rspn_tune(const rspn_cluster *cluster, const rspn_job *job,
                      const rspn_tune_options *options, rspn_result **out, rspn_error *err);

#ifdef __cplusplus
}
#endif
#endif
