/* Runs jobs' lanes on the engine, and says where the time went. */
#ifndef RSPN_EXEC_STEP_H
#define RSPN_EXEC_STEP_H

#include "base/util/numeric.h"

#include "sim/exec/lanes.h"
#include "sim/exec/timeline.h"
#include "sim/packet/congestion.h"
#include "sim/route/draws.h"
#include <math.h>

typedef struct {
    uint64_t seed;
    int draws;  /* of ECMP's hash, from the seed on; 0: as rspn_budget_draws allows */
    bool rough; /* for one of many candidates, which gets fewer draws and no packets */
    rspn_engine_choice engine;
    bool exact;        /* every message or, with the packet engine, every packet */
    int steps;         /* to run, counted on the slowest job that shares links */
    bool until_steady; /* and fewer, if their mean is steady by then */
    bool timeline;     /* record the first step */
    bool even_faults;  /* spread the capacity that faults take evenly */
                       /* Each turns off a short cut. Unpruned, a step may differ by under 1%. */
    bool unpruned, unfolded;
} rspn_step_options;

/* Means over the steps run, and over the draws. compute_s, bubble_s and exposed_s add up to step_s.
 */
typedef struct {
    double step_s, shortest_s, longest_s;
    int steps; /* in one draw */
    rspn_draws draws;
    double compute_s;                       /* of the busiest lane */
    double bubble_s;                        /* the step with instant transfers, less compute_s */
    double exposed_s[RSPN_MOST_CAUSES];     /* what each cause's transfers add to the step */
    double off_network_s[RSPN_MOST_CAUSES]; /* the part of that which is not the network's */
    double perfect_network_s;               /* the step if the network took no time */
    double network_busy_s;                  /* the most time that one lane spends on the network */
    double sent_bytes[RSPN_MOST_CAUSES];
    int worst_cause;
    int bottleneck;    /* the resource that limits that cause; RSPN_NONE if nothing is exposed */
    bool window_bound; /* NCCL's buffers limit that cause before the resource does */
    /* By cause: the most that one group is on the network, as a share of the step. */
    double busy_share[RSPN_MOST_CAUSES];
    bool spans_sites; /* one of its groups does */
    bool congested;   /* a switch's port holds a transfer up, and so has a queue */
    double packets_s, sampling_error_s; /* what samples of packets added to step_s, and its error */
    double work_s; /* what this cost to simulate: counted and not timed, so that answers repeat */
} rspn_step_time;

/* The standard error that hashes and samples leave. */
static inline double rspn_step_error_s(const rspn_step_time *time)
{
    return hypot(time->draws.error_s, time->sampling_error_s);
}

static inline double rspn_network_share(const rspn_step_time *time)
{
    return rspn_larger(0, 1 - time->perfect_network_s / time->step_s);
}

/* Adds extra_s to the step, and perfect_extra_s to the step on a perfect network. The caller adds
 * it to the breakdown. */
void rspn_step_lengthen(rspn_step_time *time, double extra_s, double perfect_extra_s);

/* Links and the timeline are those of the first draw. */
typedef struct {
    rspn_step_time *jobs;
    const rspn_resource_table *resources;
    double *bytes;       /* by resource: in one step of each job */
    double *utilization; /* by resource: the share of the time that it is busy */
    int alike_nodes;     /* the others that each node with a load stands for */
    int lanes_run;       /* after folding */
    bool evened;         /* faults were spread evenly, as asked or since they are scattered */
    rspn_timeline timeline;
    rspn_congestion congestion; /* a victim is job × RSPN_MOST_CAUSES + cause */
} rspn_step_outcome;

/* NULL if the job waits for no transfer. */
const char *rspn_bottleneck_name(rspn_arena *arena, const rspn_step_outcome *outcome,
                                 const rspn_step_time *time);

typedef struct {
    const rspn_graph *graph;
    const rspn_lanes *jobs;
    int job_count;
    rspn_step_options options;
} rspn_step_input;

/* Whether `auto` would correct these jobs' max-min steps by packets. */
bool rspn_needs_packets(const rspn_graph *graph, const rspn_step_time *times, int count);

bool rspn_step_run(rspn_arena *arena, const rspn_step_input *input, rspn_step_outcome *out,
                   rspn_error *err);

#endif
