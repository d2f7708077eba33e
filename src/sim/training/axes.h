/* The axes along which the GPUs of a stage meet. */
#ifndef RSPN_TRAINING_AXES_H
#define RSPN_TRAINING_AXES_H

#include "model/job/job.h"

/* Why a GPU waits, in the order in which the step's breakdown counts the causes. */
typedef enum {
    RSPN_BY_TP,
    RSPN_BY_CP,
    RSPN_BY_EP,
    RSPN_BY_PP,
    RSPN_BY_DP,
    RSPN_BY_CHECKPOINT,
    RSPN_CAUSES,
} rspn_cause;
extern const char *const rspn_cause_names[];

/* Communicators of `size` GPUs of a stage, `stride` apart. */
typedef struct {
    const char *name;
    rspn_cause cause;
    int stride, size;
} rspn_port_axis;

/* For the ports of a stage that come before RSPN_TIED_PORT. */
rspn_port_axis rspn_axis_of_port(const rspn_job_spec *job, int port);

#endif
