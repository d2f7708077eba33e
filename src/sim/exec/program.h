/* What a lane does in a step: blocks, each a short list of tasks, and the order in which they run.
 * Training, serving, checkpoints and trace replay each write programs; the executor runs any. */
#ifndef RSPN_EXEC_PROGRAM_H
#define RSPN_EXEC_PROGRAM_H

#include <stdint.h>

#include "model/job/op.h"

typedef struct {
    rspn_op op;
    double bytes;
    int repeat;                               /* runs back to back for each post */
    double skew;                              /* timed as if it were this many times its size */
    double per_step;                          /* times posted */
    const struct rspn_token_traffic *traffic; /* of a dispatch; the same for all on a port */
} rspn_message;

typedef RSPN_VEC(rspn_message) rspn_messages;

/* A lane's end of one process group. */
typedef struct {
    rspn_messages messages; /* that the lane posts there */
    bool waits;
    int posts, blocking_posts; /* as written; the latter end before it posts on another port */
} rspn_lane_port;

typedef enum {
    RSPN_COMPUTE,
    RSPN_POST,    /* joins the group's next collective, and carries on */
    RSPN_WAIT,    /* for all that the lane has posted on the port, but the last `max_pending` */
    RSPN_RECEIVE, /* waits for the next collective that another lane posts */
    RSPN_FUSED,   /* a run of tasks with a precomputed cost; `message` indexes it */
} rspn_task_kind;

typedef struct {
    rspn_task_kind kind;
    int port;
    int message;
    int max_pending;
    double duration_s; /* of compute; or how late the other ranks are for a collective */
} rspn_task;

typedef RSPN_VEC(rspn_task) rspn_block;

/* Where a lane is in its program. Zeroed, it is at block 0, with which every program starts. */
typedef struct {
    int block;
    int counters[15]; /* for the order's own use */
} rspn_position;

/* Works out the order of a program's blocks as it runs, since a step may run millions. */
typedef struct rspn_block_order {
    /* Moves to the next block. False after the last. */
    bool (*advance)(const struct rspn_block_order *order, rspn_position *position);
    /* What a timeline calls the block at this position. */
    const char *(*name)(rspn_arena *arena, const struct rspn_block_order *order,
                        const rspn_position *position);
    double length; /* the blocks run in a step */
    uint64_t hash; /* of all that the order depends on */
} rspn_block_order;

typedef struct {
    const char *name;
    rspn_block *blocks;
    int block_count;
    const rspn_block_order *order; /* NULL if there is one block, which runs once */
    RSPN_VEC(rspn_lane_port) ports;
    double compute_s; /* in a step */
} rspn_program;

static inline bool rspn_program_advance(const rspn_program *program, rspn_position *position)
{
    return program->order != NULL && program->order->advance(program->order, position);
}

/* Folds the tasks and their order into a hash. The messages are left out. */
uint64_t rspn_hash_program(uint64_t hash, const rspn_program *program);

typedef struct {
    int port;
    rspn_message message;
    double lateness_s; /* the other ranks join this long after the lane */
} rspn_posting;

typedef struct {
    rspn_arena *arena;
    rspn_program *program;
    rspn_block *block;
    int times;   /* the block runs so often in a step */
    int *posted; /* in this block, by port */
    RSPN_VEC(rspn_posting) deferred;
    int last_port, unawaited; /* the latest posts in a row on one port, since its last full wait */
} rspn_program_writer;

/* Starts a program of empty blocks, and begins block 0. */
rspn_program_writer rspn_program_new(rspn_arena *arena, const char *name, int block_count,
                                     int port_count);

void rspn_begin_block(rspn_program_writer *writer, int block, int times);

static inline rspn_posting rspn_posting_of(int port, rspn_op op, double bytes)
{
    return (rspn_posting){port, {.op = op, .bytes = bytes, .repeat = 1, .skew = 1}, 0};
}

void rspn_write_compute(rspn_program_writer *writer, double duration_s);

/* Returns a ticket for rspn_write_await, valid within the block. */
int rspn_write_post(rspn_program_writer *writer, rspn_posting posting);

/* Waits for the ticket's collective, and so for all before it. */
void rspn_write_await(rspn_program_writer *writer, int port, int ticket);

/* Waits for all that was posted on the port, in any block, but the last `max_pending`. */
void rspn_write_drain(rspn_program_writer *writer, int port, int max_pending);

void rspn_write_receive(rspn_program_writer *writer, int port);

/* Posts a collective, computes for overlap_s, and waits for it. With no overlap it is put off until
 * rspn_write_deferred, where equal ones run as one: the order in which a lane computes and waits
 * does not change its time. */
void rspn_write_exchange(rspn_program_writer *writer, rspn_posting posting, double overlap_s);
void rspn_write_deferred(rspn_program_writer *writer);

#endif
