#include "sim/flow/incidence.h"

#include <math.h>

#include "sim/flow/tolerance.h"

/* Sums are made afresh, to shed rounding, when their edges have been replaced so many times over,
 * or one has fallen by that factor at once. */
enum { MOST_TURNOVER = 64, MOST_CANCELLING = 1024 };

enum { FEWEST_MEMBERS = 4 };

static void set_state(rspn_resource_state *state, int stream, int index)
{
    state->stream = stream;
    state->index = index;
}

/* The exponent of the least power of two that reaches the count, which is positive. */
static int size_class(int count)
{
    return (int)(CHAR_BIT * sizeof(int)) - 1 - __builtin_clz(2 * (unsigned)count - 1);
}

static rspn_flow_edge *reserve_edges(rspn_incidence *graph, int count)
{
    int power = size_class(count);
    rspn_spare_edges *spare = &graph->spare_edges[power];
    return spare->count > 0 ? spare->items[--spare->count]
                            : RSPN_NEW(graph->arena, rspn_flow_edge, 1 << power);
}

/* Drops the members that have gone, which were not held. */
static void purge(const rspn_incidence *graph, rspn_link *link)
{
    rspn_link_member *members = link->members.items;
    int kept = graph->bottlenecks.items[link->bottleneck].held;
    for (int i = kept; i < link->members.count; i++) {
        members[kept] = members[i];
        kept += rspn_is_present(graph, members[i]);
    }
    link->members.count = kept;
}

static inline void add_member(rspn_incidence *graph, rspn_link *link, int id, double weight)
{
    if (link->members.count == link->members.capacity && link->users <= link->members.count / 2)
        purge(graph, link);
    RSPN_PUSH(graph->arena, link->members,
              (rspn_link_member){id, graph->streams.items[id].serial, weight});
    link->users++;
    link->weight += (float)weight;
}

static inline const rspn_flow_edge *add_edge(rspn_incidence *graph, int id, int index,
                                             double weight)
{
    rspn_stream_state *stream = &graph->streams.items[id];
    if (stream->edges == NULL)
        stream->edges = reserve_edges(graph, stream->use_count);
    add_member(graph, &graph->links.items[index], id, weight);
    stream->edges[stream->edge_count] = (rspn_flow_edge){index, weight};
    return &stream->edges[stream->edge_count++];
}

/* The link has no members. */
static void start_link(rspn_arena *arena, rspn_link *link, int resource, double capacity, int room)
{
    link->capacity = capacity;
    link->resource = resource;
    link->weight = 0;
    if (link->alarm < INFINITY) /* else it is still listed as dirty */
        link->alarm = capacity * (1 + RSPN_RATE_SLACK);
    RSPN_RESERVE(arena, link->members, room);
}

/* Makes a link of a resource that has had one user until now. */
static int open_link(rspn_incidence *graph, int resource, rspn_resource_state sole)
{
    int index = RSPN_RECYCLE(graph->arena, graph->links, graph->spare_links);
    rspn_link *link = &graph->links.items[index];
    start_link(graph->arena, link, resource, sole.capacity, FEWEST_MEMBERS);
    const rspn_stream_state *user = &graph->streams.items[sole.stream];
    const rspn_flow_edge *edge = add_edge(graph, sole.stream, index, user->uses[sole.index].weight);
    if (user->bottleneck != RSPN_UNHELD)
        rspn_log_edges(graph, &graph->bottlenecks.items[user->bottleneck], edge, 1, 1);
    link->fastest_other = rspn_stream_rate(graph, user);
    link->load = edge->weight * link->fastest_other;
    return index;
}

/* Each of these two returns the cap, lowered to the rate that the stream would have alone. */
static double join_resources(rspn_incidence *graph, int id, rspn_shape shape, double cap)
{
    RSPN_RESERVE(graph->arena, graph->resources, graph->capacities->count);
    for (int i = graph->resources.count; i < graph->capacities->count; i++)
        graph->resources.items[graph->resources.count++] =
            (rspn_resource_state){RSPN_NONE, RSPN_NONE, graph->capacities->items[i]};
    for (int i = 0; i < shape.count; i++) /* so that the waits for memory overlap */
        __builtin_prefetch(&graph->resources.items[shape.uses[i].resource]);
    for (int i = 0; i < shape.count; i++) {
        rspn_use use = shape.uses[i];
        rspn_resource_state *state = &graph->resources.items[use.resource];
        if (state->capacity < cap * use.weight)
            cap = state->capacity / use.weight;
        if (state->stream != RSPN_NONE)
            set_state(state, RSPN_NONE, open_link(graph, use.resource, *state));
        if (state->index == RSPN_NONE)
            set_state(state, id, i);
        else
            add_edge(graph, id, state->index, use.weight);
    }
    return cap;
}

static double join_links(rspn_incidence *graph, int id, rspn_shape shape, double cap)
{
    for (int i = 0; i < shape.count; i++) {
        rspn_use use = shape.uses[i];
        rspn_link *link = &graph->links.items[use.resource];
        if (link->users == 0)
            start_link(graph->arena, link, use.resource, graph->capacities->items[use.resource],
                       graph->crowds[use.resource]);
        if (link->capacity < cap * use.weight)
            cap = link->capacity / use.weight;
        add_member(graph, link, id, use.weight);
    }
    graph->streams.items[id].edge_count = shape.count;
    return cap;
}

int rspn_incidence_add(rspn_incidence *graph, rspn_shape shape, double cap)
{
    int id = RSPN_RECYCLE(graph->arena, graph->streams, graph->spare_streams);
    rspn_stream_state *stream = &graph->streams.items[id];
    *stream =
        (rspn_stream_state){.serial = stream->serial, .uses = shape.uses, .use_count = shape.count};
    stream->cap = graph->crowds != NULL ? join_links(graph, id, shape, cap)
                                        : join_resources(graph, id, shape, cap);
    return id;
}

void rspn_incidence_remove(rspn_incidence *graph, int stream)
{
    rspn_stream_state gone = graph->streams.items[stream];
    graph->streams.items[stream].serial++;
    for (int i = 0; i < gone.edge_count; i++) {
        rspn_flow_edge edge = rspn_edges_of(&gone)[i];
        rspn_link *link = &graph->links.items[edge.resource];
        link->weight -= (float)edge.weight;
        if (--link->users > 0)
            continue;
        link->load = link->members.count = 0;
        if (graph->crowds == NULL) {
            set_state(&graph->resources.items[link->resource], RSPN_NONE, RSPN_NONE);
            RSPN_PUSH(graph->arena, graph->spare_links, edge.resource);
        }
    }
    for (int i = 0; gone.edge_count < gone.use_count && i < gone.use_count; i++) {
        rspn_resource_state *state = &graph->resources.items[gone.uses[i].resource];
        if (state->stream == stream)
            set_state(state, RSPN_NONE, RSPN_NONE);
    }
    if (gone.edges != NULL)
        RSPN_PUSH(graph->arena, graph->spare_edges[size_class(gone.use_count)], gone.edges);
    RSPN_PUSH(graph->arena, graph->spare_streams, stream);
}

int rspn_open_bottleneck(rspn_incidence *graph, int link, double level)
{
    int id = RSPN_RECYCLE(graph->arena, graph->bottlenecks, graph->spare_bottlenecks);
    rspn_bottleneck *opened = &graph->bottlenecks.items[id];
    opened->level = level;
    opened->least_cap = INFINITY;
    opened->link = link;
    opened->weight = 0;
    rspn_drop_sums(opened);
    return id;
}

/* Adds the log to the sums, and drops the links that no held stream crosses any more: a new level
 * would have them visited for nothing. An entry of sum_of counts only if its sum is of that link,
 * so none need be cleared. */
void rspn_fold_log(rspn_incidence *graph, rspn_bottleneck *bottleneck)
{
    while (graph->sum_of.count < graph->links.count)
        RSPN_PUSH(graph->arena, graph->sum_of, 0);
    int *sum_of = graph->sum_of.items;
    rspn_flow_edge *sums = bottleneck->sums.items;
    RSPN_RESERVE(graph->arena, bottleneck->summed, bottleneck->sums.count);
    int *streams = bottleneck->summed.items;
    int count = bottleneck->summed.count;
    for (int i = 0; i < count; i++)
        sum_of[sums[i].resource] = i;
    bottleneck->age += bottleneck->sums.count - count;
    bool imprecise = bottleneck->age / MOST_TURNOVER > bottleneck->edge_count;
    for (int i = count, end = bottleneck->sums.count; i < end; i++) {
        rspn_flow_edge logged = sums[i];
        int at = sum_of[logged.resource];
        if (at >= count || sums[at].resource != logged.resource) {
            sum_of[logged.resource] = count;
            streams[count] = 1;
            sums[count++] = logged;
        } else if (logged.weight > 0 || streams[at] > 1) {
            streams[at] += logged.weight > 0 ? 1 : -1;
            sums[at].weight += logged.weight;
            imprecise |= sums[at].weight * MOST_CANCELLING < -logged.weight;
        } else {
            sums[at] = sums[--count];
            streams[at] = streams[count];
            sum_of[sums[at].resource] = at;
        }
    }
    bottleneck->sums.count = bottleneck->summed.count = count;
    if (imprecise)
        rspn_drop_sums(bottleneck);
}

void rspn_make_sums(rspn_incidence *graph, const rspn_link *link, rspn_bottleneck *bottleneck)
{
    RSPN_RESERVE(graph->arena, bottleneck->sums, bottleneck->edge_count);
    bottleneck->weight = 0;
    for (int i = 0; i < bottleneck->held; i++) {
        const rspn_stream_state *stream = &graph->streams.items[link->members.items[i].stream];
        rspn_append_edges(graph, bottleneck, rspn_edges_of(stream), stream->edge_count, 1);
        bottleneck->weight += link->members.items[i].weight;
    }
    rspn_fold_log(graph, bottleneck);
}
