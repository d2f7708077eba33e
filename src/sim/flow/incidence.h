/* The bipartite graph of streams and the resources that they share, and which resource holds each
 * stream back. share.c finds the rates.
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

/* Returns the stream's id. Its links' loads do not count it yet. */
int rspn_incidence_add(rspn_incidence *graph, rspn_shape shape, double cap);

/* The stream must not be held. */
void rspn_incidence_remove(rspn_incidence *graph, int stream);

int rspn_open_bottleneck(rspn_incidence *graph, int link, double level);

void rspn_fold_log(rspn_incidence *graph, rspn_bottleneck *bottleneck);

void rspn_make_sums(rspn_incidence *graph, const rspn_link *link, rspn_bottleneck *bottleneck);

/* A bottleneck's edges are summed once its level has changed so often. */
enum { RSPN_CHANGES_BEFORE_SUMMING = 3 };

static inline const rspn_flow_edge *rspn_edges_of(const rspn_stream_state *stream)
{
    return stream->edges != NULL ? stream->edges : stream->uses;
}

static inline bool rspn_is_present(const rspn_incidence *graph, rspn_link_member member)
{
    return graph->streams.items[member.stream].serial == member.serial;
}

static inline void rspn_drop_sums(rspn_bottleneck *bottleneck)
{
    bottleneck->sums.count = bottleneck->summed.count = bottleneck->age = 0;
}

static inline void rspn_append_edges(const rspn_incidence *graph, rspn_bottleneck *bottleneck,
                                     const rspn_flow_edge *edges, int count, int sign)
{
    RSPN_RESERVE(graph->arena, bottleneck->sums, (size_t)bottleneck->sums.count + (size_t)count);
    rspn_flow_edge *log = bottleneck->sums.items + bottleneck->sums.count;
    for (int i = 0; i < count; i++)
        log[i] = (rspn_flow_edge){edges[i].resource, sign * edges[i].weight};
    bottleneck->sums.count += count;
}

/* The sign is 1 for edges that come, and -1 for those that go. */
static inline void rspn_log_edges(const rspn_incidence *graph, rspn_bottleneck *bottleneck,
                                  const rspn_flow_edge *edges, int count, int sign)
{
    bottleneck->edge_count += sign * count;
    if (bottleneck->summed.count == 0)
        return;
    if (bottleneck->sums.count - bottleneck->summed.count > bottleneck->edge_count)
        rspn_drop_sums(bottleneck);
    else
        rspn_append_edges(graph, bottleneck, edges, count, sign);
}

/* The link, a bottleneck, starts to hold that member, which was not held. */
static inline void rspn_hold_member(rspn_incidence *graph, const rspn_link *link, int position)
{
    rspn_bottleneck *bottleneck = &graph->bottlenecks.items[link->bottleneck];
    rspn_link_member held = link->members.items[position];
    rspn_stream_state *each = &graph->streams.items[held.stream];
    each->bottleneck = link->bottleneck;
    each->position = bottleneck->held++;
    link->members.items[position] = link->members.items[each->position];
    link->members.items[each->position] = held;
    bottleneck->weight += held.weight;
    bottleneck->least_cap = rspn_lesser(bottleneck->least_cap, each->cap);
    rspn_log_edges(graph, bottleneck, rspn_edges_of(each), each->edge_count, 1);
}

static inline void rspn_release_stream(rspn_incidence *graph, rspn_stream_state *stream)
{
    rspn_bottleneck *bottleneck = &graph->bottlenecks.items[stream->bottleneck];
    rspn_link *link = &graph->links.items[bottleneck->link];
    rspn_link_member held = link->members.items[stream->position];
    rspn_link_member last = link->members.items[--bottleneck->held];
    link->members.items[stream->position] = last;
    link->members.items[bottleneck->held] = held;
    graph->streams.items[last.stream].position = stream->position;
    bottleneck->weight -= held.weight;
    if (bottleneck->weight < held.weight)
        bottleneck->least_cap = 0; /* what is left is imprecise: have it counted afresh */
    rspn_log_edges(graph, bottleneck, rspn_edges_of(stream), stream->edge_count, -1);
    if (bottleneck->held == 0) {
        RSPN_PUSH(graph->arena, graph->spare_bottlenecks, stream->bottleneck);
        link->bottleneck = RSPN_UNHELD;
    }
    stream->bottleneck = RSPN_UNHELD;
}

/* Whether the bottleneck has sums, with no log. Call it each time that its level changes. */
static inline bool rspn_has_sums(rspn_incidence *graph, const rspn_link *link,
                                 rspn_bottleneck *bottleneck)
{
    if (bottleneck->sums.count > bottleneck->summed.count)
        rspn_fold_log(graph, bottleneck);
    if (bottleneck->summed.count == 0 && ++bottleneck->age >= RSPN_CHANGES_BEFORE_SUMMING)
        rspn_make_sums(graph, link, bottleneck);
    return bottleneck->summed.count > 0;
}

#endif
