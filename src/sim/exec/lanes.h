/* A job, as the executor sees it. A lane is some GPUs that move in lockstep and run one program.
 * Lanes meet in process groups, which they reach through their programs' ports. */
#ifndef RSPN_EXEC_LANES_H
#define RSPN_EXEC_LANES_H

#include "sim/collective/communicator.h"
#include "sim/exec/program.h"

/* A job numbers its own causes of waiting, up to this many. A lane keeps a clock for each. */
enum { RSPN_MOST_CAUSES = 6 };

typedef bool rspn_transfer_maker(rspn_router *router, rspn_ranks ranks, double bytes,
                                 rspn_transfer *out, rspn_error *err);

/* A group's collectives run one at a time, each once all its posting lanes have posted it. */
typedef struct {
    const char *name;
    int cause; /* to which waits for this group are charged */
    rspn_ranks ranks;
    bool overlaps_freely;               /* compute loses nothing beside its collectives */
    bool frequent;                      /* its collectives start more often than others' */
    rspn_transfer_maker *make_transfer; /* NULL for NCCL's collectives */
    const rspn_messages *messages;      /* the same for all of its lanes; set as they join */
    const rspn_rank_sample *sample;     /* NULL if the ranks are all that it has */
} rspn_process_group;

typedef struct {
    const rspn_program *program;
    int gpu; /* the lane's slowest */
    double slowdown;
    int *groups; /* by port of the program; RSPN_NONE for one that it does not use */
} rspn_lane;

typedef struct {
    RSPN_VEC(rspn_lane) lanes;
    RSPN_VEC(rspn_process_group) groups;
    int alike_nodes; /* the others that each node of a sample stands for */
} rspn_lanes;

/* Each returns the new one's index. */
int rspn_lanes_add(rspn_arena *arena, rspn_lanes *to, const rspn_graph *graph,
                   const rspn_program *program, int gpu);
int rspn_lanes_add_group(rspn_arena *arena, rspn_lanes *to, rspn_process_group group);

void rspn_lanes_join(const rspn_lanes *lanes, int lane, int port, int group);

#endif
