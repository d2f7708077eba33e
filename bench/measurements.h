/* Published collective timings, from a folder of CSV files (docs/accuracy.md). */
#ifndef RSPN_BENCH_MEASUREMENTS_H
#define RSPN_BENCH_MEASUREMENTS_H

#include "analyze/benchmark.h"

typedef enum { SCORED, SLINGSHOT, ONE_NODE } data_set;

typedef struct {
    double bytes, time_s;
} point;

typedef struct {
    const char *name, *source;
    data_set set;
    rspn_op op;
    const char *algorithm; /* NULL unless the run forced one */
    rspn_cluster_spec spec;
    RSPN_VEC(point) points;
    rspn_arena *routed; /* holds the benchmark */
    rspn_benchmark benchmark;
} series;

typedef RSPN_VEC(series *) series_list;

bool read_measurements(rspn_arena *arena, const char *folder, series_list *all, rspn_error *err);

#endif
