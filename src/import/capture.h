/* One file of some tool's output, whatever its format. */
#ifndef RSPN_IMPORT_CAPTURE_H
#define RSPN_IMPORT_CAPTURE_H

#include "workload/measured.h"
#include "workload/trace.h"

typedef struct {
    const char *path;
    const char *format;               /* "nccl-tests", "nccl-log" or "kineto-trace" */
    RSPN_VEC(rspn_measured_run) runs; /* those with a header and no rows too */
    rspn_nccl_log log;
    const rspn_trace *trace; /* NULL unless the file is one */
} rspn_capture;

/* Detects the format by content, unless `format` names it. The file may be gzipped, and "-" is
 * standard input. */
bool rspn_capture_read(rspn_arena *arena, const char *path, const char *format, rspn_capture *out,
                       rspn_error *err);

#endif
