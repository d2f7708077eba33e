/* The bipartite graph of streams and the resources that they share, and which resource holds each
 * stream back. share.c keeps it up to date.
 *
 * A stream's cap is never above what it could have alone, so a resource with one user needs no
 * edges. It becomes a *link* when a second comes, and stays one until the last has gone. A ring of
 * a thousand hops is thus solved on the few where it meets other traffic. Where all resources are
 * known to be shared, they are links throughout, and shapes serve as edges. */
#ifndef RSPN_FLOW_INCIDENCE_H
#define RSPN_FLOW_INCIDENCE_H

#include <limits.h>

#include "base/util/numeric.h"
#include "sim/flow/shape.h"

/* The id of no bottleneck. Its level is infinite, so that rates are found without a branch. */
enum { RSPN_UNHELD = 0 };

/* A stream's use of one link, or the sum of several streams'. Its `resource` is the link's index.
 */
typedef rspn_use rspn_flow_edge;

/* A stream that goes stays among its links' members until they are next looked through, since
 * finding it there would wait for memory. */
typedef struct {
    int stream;
    unsigned serial; /* the stream's, while it is present */
    double weight;
} rspn_link_member;

typedef struct {
    double load;          /* Σ weight × rate */
    double fastest_other; /* bounds the rates of the members that it does not hold */
    double alarm; /* a change that leaves more load calls for a visit; infinite while one is due */
    double capacity;
    float weight;                       /* roughly, for the order of visits */
    int users;                          /* members that are present */
    RSPN_VEC(rspn_link_member) members; /* those that it holds come first */
    int bottleneck;
    int resource;
} rspn_link;

/* The streams that one link limits. They all go at its fair-share rate, its *level*. */
typedef struct {
    double level;
    double weight;    /* of the held streams, on that link */
    double least_cap; /* a lower bound on their caps */
    int link, held;
    int edge_count; /* of all the held streams */
    bool listed;    /* it is among the solve's changes */

    /* The held streams' edges summed by link, and then a log of those that have come and gone
     * since, the latter with their weights negated. */
    RSPN_VEC(rspn_flow_edge) sums;
    rspn_ints summed; /* by sum: of how many streams */
    int age; /* with sums, the edges logged since they were made; else the changes of level */
} rspn_bottleneck;

typedef struct {
    double cap;
    int bottleneck;
    unsigned serial; /* how often its id has been freed */
    int position;    /* among the members of the link that holds it */
    int edge_count;
    rspn_flow_edge *edges; /* on those of its resources that are links; NULL if its uses serve */
    const rspn_use *uses;
    int use_count;
    bool listed; /* it is among the solve's changes */
} rspn_stream_state;

/* A resource is unused, or has one user, or is a link. */
typedef struct {
    int stream; /* the one user; else RSPN_NONE */
    int index;  /* which of that stream's uses this is; else the link, or RSPN_NONE */
    double capacity;
} rspn_resource_state;

typedef RSPN_VEC(rspn_flow_edge *) rspn_spare_edges;

typedef struct {
    rspn_arena *arena;
    const rspn_doubles *capacities;
    const int *crowds; /* see rspn_share_expect; with it, resource i is link i */
    RSPN_VEC(rspn_resource_state) resources; /* by resource */
    RSPN_VEC(rspn_link) links;
    RSPN_VEC(rspn_stream_state) streams;
    RSPN_VEC(rspn_bottleneck) bottlenecks;
    rspn_ints spare_links, spare_streams, spare_bottlenecks;
    rspn_spare_edges spare_edges[CHAR_BIT * sizeof(int)]; /* by power of two */
    rspn_ints sum_of;                                     /* by link, while summing */
} rspn_incidence;

static inline double rspn_stream_rate(const rspn_incidence *graph, const rspn_stream_state *stream)
{
    return rspn_lesser(stream->cap, graph->bottlenecks.items[stream->bottleneck].level);
}

#endif
