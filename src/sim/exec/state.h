/* The state of one simulation, shared by its preparation, its event loop and its results. */
#ifndef RSPN_EXEC_STATE_H
#define RSPN_EXEC_STATE_H

#include "sim/collective/runner.h"
#include "sim/congestion/sample.h"
#include "sim/exec/step.h"
#include "sim/flow/prune.h"

/* A time on several clocks. On clock 0, transfers take no time; each later clock also counts the
 * next cause's, up to the real time. One more counts only the transfers within islands. */
enum { RSPN_REAL = RSPN_MOST_CAUSES, RSPN_PERFECT_NETWORK, RSPN_CLOCKS };

typedef struct {
    double at_s[RSPN_CLOCKS];
} rspn_clock_vector;

typedef struct {
    double alone_s;       /* of all repeats, with no contention */
    bool fixed;           /* it can meet no contention */
    rspn_stream *streams; /* for the engine; none if it is fixed or exact */
    int stream_count;
    int repeat;
    rspn_transfer transfer;
} rspn_prepared;

/* One collective of a queue. */
typedef struct {
    int message;
    int posted, waited;       /* by how many lanes */
    rspn_clock_vector clocks; /* the earliest start; once finished, the end */
    double lateness_s, duration_s;
} rspn_queue_entry;

/* What a queue did, for samples of packets. */
typedef struct {
    rspn_stream_list *transfers; /* by message, before pruning */
    RSPN_VEC(rspn_interval) intervals;
    int twin; /* the queue that runs for this one, which may be itself */
} rspn_queue_log;

/* A process group as it runs. The members that every collective touches come first. */
typedef struct {
    RSPN_VEC(rspn_queue_entry) entries; /* from number `first` on */
    int first, retired, finished;       /* counted from the start of the step */
    int posters, waiters;               /* lanes; none if the queue is folded into another */
    int cause;
    bool running;
    bool local;              /* the group stays within islands */
    bool spans_sites;        /* it then keeps the flow engine's times */
    bool overlaps;           /* one of its lanes may start another transfer while it runs */
    bool is_private;         /* it has one lane, which may fuse its collectives */
    int holder;              /* among the pruned resources */
    rspn_prepared *prepared; /* by message */
    double overlap_cost;     /* the share of its speed that compute loses beside it */
    int first_blocked;       /* of the lanes that wait for its next collective, or RSPN_NONE */
    int job;
    double busy_s;
    rspn_clock_vector free_from;

    double held_s;
    double stretch;           /* of the time that its data takes to move */
    rspn_doubles durations_s; /* of its contended transfers, if they are to be stretched */
    int replayed;             /* of those */
    rspn_queue_log *log;      /* may be NULL */
    const rspn_process_group *group;
} rspn_queue;

typedef struct {
    int queue; /* RSPN_NONE if the port is unused */
    int posted, waited;
} rspn_port_state;

typedef struct {
    const rspn_lane *lane;
    const rspn_program *program; /* the lane's, or a fused copy */
    double slowdown;
    int job;
    int next_waiting; /* the next lane in the list of blocked or of ready lanes */
    rspn_port_state *ports;
    rspn_clock_vector now;
    rspn_position position;
    int task;
    double pass_start_s;
    rspn_recording *recording; /* may be NULL */
} rspn_lane_state;

typedef struct {
    rspn_clock_vector spent; /* what the tasks add to a lane's clocks */
    const rspn_task *tasks;
    int count;
} rspn_fused_tasks;

typedef struct {
    rspn_range lanes, queues;
    bool shares_links;
    int replayed_steps; /* 0 unless its transfers' durations are known */
    double compute_s;   /* of its first lane */
    double grain_s;     /* delays are whole multiples of this; 0 if they are not rounded */
    int unfinished_lanes;
    rspn_clock_vector start, end; /* of the current step */
    rspn_clock_vector spent;      /* on all finished steps */
    rspn_step_time *time;
} rspn_job_state;

typedef struct {
    rspn_arena *arena;
    rspn_router *router;
    rspn_step_options options;
    RSPN_VEC(rspn_job_state) jobs;
    RSPN_VEC(rspn_lane_state) lanes; /* job by job */
    RSPN_VEC(rspn_queue) queues;
    RSPN_VEC(rspn_fused_tasks) fused;
    int steps;          /* that each job which shares links should finish */
    rspn_pruned pruned; /* the engine's resources; with no origins, the router's */
    bool replayable;    /* the run keeps what rspn_sim_replay needs */
    bool logs;
    rspn_congestion *seen; /* only if every packet is sent */
} rspn_sim_state;

/* Whether packets may correct the queue's times. */
static inline bool rspn_is_sampled(const rspn_queue *queue)
{
    return !queue->local && !queue->spans_sites;
}

static inline double rspn_stretched_s(const rspn_queue *queue, const rspn_prepared *prepared,
                                      double duration_s)
{
    return duration_s +
           (queue->stretch - 1) * (duration_s - prepared->repeat * prepared->transfer.latency_s);
}

static inline int rspn_kind_of(const rspn_queue *queue)
{
    return queue->job * RSPN_MOST_CAUSES + queue->cause;
}

/* Runs one draw of the hash. `work` gets the engines' work. */
bool rspn_sim_step(rspn_sim_state *sim, const rspn_step_input *input, rspn_step_outcome *out,
                   double *work, rspn_error *err);

/* Samples how much longer than in `flows` each job's causes take as packets. `cheap` says that a
 * draw takes little work. `logged` is a run to sample in place of new ones, or NULL. */
bool rspn_step_stretches(const rspn_step_input *input, const rspn_step_time *flows, bool cheap,
                         const rspn_sim_state *logged, double *stretches, rspn_congestion *seen,
                         rspn_error *err);

/* Routes every message, and finds which can meet other traffic. */
bool rspn_sim_prepare(rspn_sim_state *sim, rspn_error *err);

/* The plan of one of a queue's messages, or NULL if an earlier message has the same. */
rspn_plan *rspn_distinct_plan(const rspn_queue *queue, int message);

/* Keeps one of each set of lanes that must behave alike. Call it before counting the jobs'
 * lanes. */
void rspn_sim_fold(rspn_sim_state *sim);

/* Makes the engine's streams for the queues that will run. */
void rspn_sim_make_streams(const rspn_sim_state *sim);

/* Gives the lanes programs with fused tasks. Call it before rspn_sim_record. */
void rspn_sim_fuse(rspn_sim_state *sim);

/* The lane's state after these tasks on its private queues. A recorded lane records them. */
rspn_lane_state rspn_sim_precompute(rspn_sim_state *sim, const rspn_lane_state *state,
                                    const rspn_task *tasks, int count);

/* Fills in the jobs' clocks and the queues' totals. Returns the engine's work. */
double rspn_sim_run(rspn_sim_state *sim);

/* The same, or just its outcome if the call has had such a run before. */
double rspn_sim_run_once(rspn_sim_state *sim);

/* Whether more steps would leave the means of the jobs that share links as they are. */
bool rspn_jobs_are_steady(const rspn_sim_state *sim);

/* Runs the same steps again, with each transfer as long as it was, and stretched. `stretches` are
 * by job, and then by cause. */
void rspn_sim_replay(rspn_sim_state *sim, const double *stretches);

/* Chooses the lanes to record. The three functions below are called only for those. */
rspn_timeline rspn_sim_record(rspn_sim_state *sim);
void rspn_record_compute(const rspn_sim_state *sim, rspn_lane_state *state, double duration_s);
void rspn_record_transfer(const rspn_sim_state *sim, const rspn_lane_state *state, int port,
                          const rspn_queue_entry *entry);
void rspn_record_block_end(const rspn_sim_state *sim, rspn_lane_state *state);

#endif
