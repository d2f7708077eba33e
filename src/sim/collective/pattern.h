/* Who sends to whom in each algorithm. Streams and exact messages are both made from this. */
#ifndef RSPN_COLLECTIVE_PATTERN_H
#define RSPN_COLLECTIVE_PATTERN_H

#include "model/job/op.h"
#include "sim/collective/group.h"

typedef enum {
    RSPN_RING,
    RSPN_TREE,
    RSPN_NVLS,         /* the NVSwitch reduces */
    RSPN_NVLS_TREE,    /* that, with trees between islands */
    RSPN_SHARP,        /* the network's switches reduce */
    RSPN_PAT,          /* parallel aggregated trees */
    RSPN_HIERARCHICAL, /* not NCCL's own: in the island, along each rail in a pod or site, across
                          them */
    RSPN_DIRECT,
    RSPN_ALGORITHM_COUNT,
} rspn_algorithm;
extern const char *const rspn_algorithm_names[];

enum { RSPN_MOST_FEEDS = 3 };

typedef enum {
    RSPN_SEND,
    RSPN_GATHER,  /* from all of the receiver's island, reduced on the way */
    RSPN_SCATTER, /* to all of the sender's island */
} rspn_hop_kind;

/* One connection of a channel. */
typedef struct {
    rspn_hop_kind kind;
    int members[2]; /* sender, receiver */
    int ports[2];   /* RSPN_NONE within an island */
    double share;   /* of the bytes that the outline gives a hop */
    int steps;      /* times that the hop's latency is paid */
    int alike;      /* further hops that it stands for, in a sampled group */
    int feed_count;
    int feeds[RSPN_MOST_FEEDS]; /* the hops whose messages it passes on */
} rspn_hop;

typedef struct {
    rspn_arena *arena;
    const rspn_group *group;
    RSPN_VEC(rspn_hop) hops;
    bool coarse; /* paths hardly differ, so hops that carry little may be merged */
} rspn_channel;

typedef enum {
    RSPN_IN_ROUNDS, /* a hop passes on in each round what it was fed in the one before */
    RSPN_IN_CHUNKS, /* a hop passes each chunk on as it comes; its feeds are earlier hops */
    RSPN_AT_ONCE,   /* one message on each hop */
} rspn_pacing;

typedef struct {
    int channels;
    int streams;         /* channel c is part of stream c % streams */
    double hop_fraction; /* of the collective's size, over one hop of one channel */
    rspn_pacing pacing;
    int rounds;
} rspn_outline;

typedef struct {
    rspn_op op;
    rspn_algorithm algorithm;
    rspn_outline (*outline)(const rspn_group *group, rspn_op op);
    void (*add_hops)(rspn_channel *channel, int index); /* appends the hops of one channel */
} rspn_pattern;

/* NULL if the collective has no such algorithm. */
const rspn_pattern *rspn_pattern_find(rspn_op op, rspn_algorithm algorithm);

#endif
