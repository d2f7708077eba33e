#include "sim/collective/pattern.h"

#include <assert.h>

#include "base/util/numeric.h"

/* Beyond this, rails share streams, which bounds the engine's work for a 72-GPU domain. */
enum { MOST_STREAMS = 8 };

const char *const rspn_algorithm_names[] = {"ring", "tree",         "nvls",   "nvls_tree", "sharp",
                                            "pat",  "hierarchical", "direct", NULL};

/* NCCL finds a channel for each NIC and then doubles them. Inside one island they all load the
 * links alike, so there they are one stream. */
static rspn_outline outline_on_rails(const rspn_group *group, double fraction)
{
    int channels = 2 * group->rails;
    return (rspn_outline){.channels = channels,
                          .streams =
                              group->islands.count > 1 ? rspn_min(group->rails, MOST_STREAMS) : 1,
                          .hop_fraction = fraction / channels};
}

static rspn_outline chunked_outline(const rspn_group *group, rspn_op op)
{
    (void)op;
    rspn_outline outline = outline_on_rails(group, 1);
    outline.pacing = RSPN_IN_CHUNKS;
    return outline;
}

static rspn_hop local_hop(int from, int to)
{
    return (rspn_hop){
        .members = {from, to}, .ports = {RSPN_NONE, RSPN_NONE}, .share = 1, .steps = 1};
}

static rspn_hop network_hop(const rspn_group *group, int from_port, int to_port)
{
    rspn_hop hop =
        local_hop(group->ports.items[from_port].member, group->ports.items[to_port].member);
    hop.ports[0] = from_port;
    hop.ports[1] = to_port;
    return hop;
}

static rspn_hop island_hop(rspn_hop_kind kind, int head)
{
    rspn_hop hop = local_hop(head, head);
    hop.kind = kind;
    return hop;
}

static int add_hop(rspn_channel *channel, rspn_hop hop)
{
    RSPN_PUSH(channel->arena, channel->hops, hop);
    return channel->hops.count - 1;
}

static void add_feed(rspn_channel *channel, int hop, int feed)
{
    rspn_hop *fed = &channel->hops.items[hop];
    assert(fed->feed_count < RSPN_MOST_FEEDS);
    fed->feeds[fed->feed_count++] = feed;
}

static int add_after(rspn_channel *channel, rspn_hop hop, int feed)
{
    int added = add_hop(channel, hop);
    if (feed != RSPN_NONE)
        add_feed(channel, added, feed);
    return added;
}

/* The members of an island in the order that a channel visits them. */
typedef struct {
    rspn_range members;
    int entry, exit; /* members; the same only in an island of one */
} island_tour;

static island_tour tour_between(const rspn_group *group, int island, int entry_port, int exit_port)
{
    rspn_range members = group->islands.items[island].members;
    island_tour tour = {members, group->ports.items[entry_port].member,
                        group->ports.items[exit_port].member};
    if (tour.exit == tour.entry)
        tour.exit =
            members.first + (tour.entry - members.first + members.count - 1) % members.count;
    return tour;
}

/* Onwards from the entry, round the island, with the exit kept for last. */
static int tour_stop(island_tour tour, int index)
{
    int count = tour.members.count;
    if (index == count - 1)
        return tour.exit;
    int exit_index = (tour.exit - tour.entry + count) % count;
    return tour.members.first +
           (tour.entry - tour.members.first + index + (index >= exit_index)) % count;
}

/* A ring enters each island by a NIC, visits every rank there, and leaves by a NIC. It keeps its
 * rail between two islands and alternates with the next rail, as NCCL's odd nodes do, so that it
 * leaves an island from the last GPU that it visits. */

static rspn_outline ring_outline(const rspn_group *group, rspn_op op)
{
    rspn_outline outline = outline_on_rails(group, rspn_bus_factor(op, group->size));
    outline.pacing = RSPN_IN_ROUNDS;
    outline.rounds = (op == RSPN_ALL_REDUCE ? 2 : 1) * (group->size - 1);
    return outline;
}

/* The port, at island `at`, of the hop that leaves island `leaving`. */
static int crossing_port(const rspn_group *group, int at, int leaving, int channel)
{
    return rspn_rail_port(group, at, channel + leaving % 2);
}

static island_tour ring_tour(const rspn_group *group, int island, int channel)
{
    int before = (island + group->islands.count - 1) % group->islands.count;
    return tour_between(group, island, crossing_port(group, island, before, channel),
                        crossing_port(group, island, island, channel));
}

static void extend(rspn_channel *channel, rspn_hop hop)
{
    add_after(channel, hop, channel->hops.count - 1);
}

static void add_ring(rspn_channel *channel, int index)
{
    const rspn_group *group = channel->group;
    for (int island = 0, hops = 1; island < group->islands.count; island += hops) {
        island_tour tour = ring_tour(group, island, index);
        int first = channel->hops.count;
        for (int i = 1; i < tour.members.count; i++)
            extend(channel, local_hop(tour_stop(tour, i - 1), tour_stop(tour, i)));
        int next = (island + 1) % group->islands.count;
        rspn_hop onward = local_hop(tour.exit, ring_tour(group, next, index).entry);
        if (next != island) {
            onward.ports[0] = crossing_port(group, island, island, index);
            onward.ports[1] = crossing_port(group, next, island, index);
        }
        extend(channel, onward);
        hops = rspn_alike_hops(group, island, next);
        for (int i = first; i < channel->hops.count; i++)
            channel->hops.items[i].alike = hops - 1;
    }
    add_feed(channel, 0, channel->hops.count - 1);
}

/* A broadcast runs round the ring from rank 0, without the hop back to it. A reduce is the reverse,
 * and loads the links alike. */
static void add_chain(rspn_channel *channel, int index)
{
    add_ring(channel, index);
    int count = channel->hops.count;
    const rspn_hop *ring = RSPN_COPY(channel->arena, rspn_hop, channel->hops.items, count);
    int first = 0;
    while (ring[first].members[0] != channel->group->by_rank[0])
        first++;
    channel->hops.count = 0;
    for (int i = 0; i < count - 1; i++) {
        rspn_hop hop = ring[(first + i) % count];
        hop.feed_count = 0;
        extend(channel, hop);
    }
}

/* The double binary tree (Sanders, Speck and Träff, 2009), as NCCL lays it out: a chain inside each
 * island, and the heads of the chains in a binary tree. Half of the channels use a second tree in
 * which the first's inner islands are leaves, so that every island sends as much as any other. */

typedef struct {
    rspn_channel *channel;
    int rail;
    bool second;
    bool gathers; /* the island is reduced in its NVSwitch, and not along a chain */
} binary_tree;

/* The hops that reach a rank from below, whose result it passes on. */
typedef struct {
    int count;
    int hops[RSPN_MOST_FEEDS];
} tree_inputs;

static int island_at(const binary_tree *each, int position)
{
    int count = each->channel->group->islands.count;
    if (!each->second)
        return position;
    return count % 2 == 0 ? count - 1 - position : (position + 1) % count;
}

static int port_at(const binary_tree *each, int position)
{
    return rspn_rail_port(each->channel->group, island_at(each, position), each->rail);
}

static island_tour chain_at(const binary_tree *each, int position)
{
    int port = port_at(each, position);
    return tour_between(each->channel->group, island_at(each, position), port, port);
}

/* Positions are numbered in order: a position's height is its lowest set bit, and 0 is the root,
 * with one child. A missing right child gives way to its own left descendant. */
static int children_of(const binary_tree *each, int position, int children[2])
{
    int positions = each->channel->group->islands.count;
    int reach = position > 0 ? (position & -position) / 2 : 1 << 30;
    int count = 0;
    if (position > 0 && reach > 0)
        children[count++] = position - reach;
    while (reach > 0 && position + reach >= positions)
        reach /= 2;
    if (reach > 0)
        children[count++] = position + reach;
    return count;
}

static tree_inputs add_fed_hop(const binary_tree *each, rspn_hop hop, tree_inputs feeds)
{
    int added = add_hop(each->channel, hop);
    for (int i = 0; i < feeds.count; i++)
        add_feed(each->channel, added, feeds.hops[i]);
    return (tree_inputs){1, {added}};
}

static rspn_hop tree_hop(const binary_tree *each, int from, int to)
{
    return network_hop(each->channel->group, port_at(each, from), port_at(each, to));
}

static tree_inputs reduce_into(const binary_tree *each, int position)
{
    island_tour chain = chain_at(each, position);
    tree_inputs arriving = {0};
    if (each->gathers)
        arriving = add_fed_hop(each, island_hop(RSPN_GATHER, chain.entry), arriving);
    for (int i = chain.members.count - 1; i > 0 && !each->gathers; i--)
        arriving =
            add_fed_hop(each, local_hop(tour_stop(chain, i), tour_stop(chain, i - 1)), arriving);
    int children[2];
    int count = children_of(each, position, children);
    for (int i = 0; i < count; i++) {
        tree_inputs below = reduce_into(each, children[i]);
        arriving.hops[arriving.count++] =
            add_fed_hop(each, tree_hop(each, children[i], position), below).hops[0];
    }
    return arriving;
}

static void broadcast_from(const binary_tree *each, int position, tree_inputs result)
{
    int children[2];
    int count = children_of(each, position, children);
    for (int i = 0; i < count; i++)
        broadcast_from(each, children[i],
                       add_fed_hop(each, tree_hop(each, position, children[i]), result));
    island_tour chain = chain_at(each, position);
    if (each->gathers)
        add_fed_hop(each, island_hop(RSPN_SCATTER, chain.entry), result);
    for (int i = 1; i < chain.members.count && !each->gathers; i++)
        result = add_fed_hop(each, local_hop(tour_stop(chain, i - 1), tour_stop(chain, i)), result);
}

static void add_double_tree(rspn_channel *channel, int index, bool gathers)
{
    binary_tree each = {channel, index % channel->group->rails, index >= channel->group->rails,
                        gathers};
    broadcast_from(&each, 0, reduce_into(&each, 0));
}

static void add_tree(rspn_channel *channel, int index)
{
    add_double_tree(channel, index, false);
}

static void add_nvls_tree(rspn_channel *channel, int index)
{
    add_double_tree(channel, index, true);
}

/* All-reduces that first gather each island's data at a head, one head for each channel. */

static rspn_outline nvls_outline(const rspn_group *group, rspn_op op)
{
    (void)op;
    return (rspn_outline){.channels = group->size,
                          .streams = 1,
                          .hop_fraction = 1.0 / group->size,
                          .pacing = RSPN_IN_CHUNKS};
}

static void add_nvls(rspn_channel *channel, int index)
{
    add_after(channel, island_hop(RSPN_SCATTER, index),
              add_hop(channel, island_hop(RSPN_GATHER, index)));
}

static rspn_hop at_head(const rspn_channel *channel, rspn_hop_kind kind, int island, int index)
{
    return island_hop(
        kind, channel->group->ports.items[rspn_rail_port(channel->group, island, index)].member);
}

/* Each head sends its part up once and gets the sum down once, and each switch passes on one copy.
 * One hop from every island to the next puts that same load on every link. */
static void add_sharp(rspn_channel *channel, int index)
{
    int islands = channel->group->islands.count;
    for (int from = 0; from < islands; from++) {
        int to = (from + 1) % islands;
        int last = add_hop(channel, at_head(channel, RSPN_GATHER, from, index));
        last = add_after(channel,
                         network_hop(channel->group, rspn_rail_port(channel->group, from, index),
                                     rspn_rail_port(channel->group, to, index)),
                         last);
        add_after(channel, at_head(channel, RSPN_SCATTER, to, index), last);
    }
}

static int first_peer(const rspn_graph *graph, int device, int tier)
{
    rspn_span ports = rspn_ports_of(graph, device);
    for (int i = 0; i < ports.count; i++) {
        int peer = rspn_link_to(graph, ports.items[i]);
        if (rspn_tier_of(graph, peer) == tier && !rspn_is_wan(graph, peer))
            return peer;
    }
    return RSPN_NONE;
}

/* A pod is named by a switch just below the top tier: a spine where there are cores, else a leaf.
 * Where the ranks span sites, the sites take the place of pods. */
static int pod_of(const rspn_channel *channel, int island, int index)
{
    const rspn_graph *graph = channel->group->graph;
    if (channel->group->spans_sites) {
        int member = channel->group->islands.items[island].members.first;
        return rspn_node_of(graph, channel->group->members[member].gpu)->site;
    }
    int below = RSPN_NONE;
    int at = channel->group->ports.items[rspn_rail_port(channel->group, island, index)].nic;
    for (int tier = 0; at != RSPN_NONE && tier < RSPN_MOST_TIERS; tier++) {
        int above = first_peer(graph, at, tier);
        if (above == RSPN_NONE)
            break;
        below = tier > 0 ? at : RSPN_NONE;
        at = above;
    }
    return below;
}

typedef RSPN_VEC(rspn_ints) pod_list;

static pod_list list_pods(const rspn_channel *channel, int index)
{
    pod_list pods = {0};
    RSPN_RESERVE(channel->arena, pods, 1);
    rspn_map numbers = {0};
    for (int island = 0; island < channel->group->islands.count; island++) {
        int pod = rspn_map_intern(channel->arena, &numbers,
                                  (uint64_t)pod_of(channel, island, index), pods.count);
        if (pod == pods.count)
            RSPN_PUSH(channel->arena, pods, (rspn_ints){0});
        RSPN_PUSH(channel->arena, pods.items[pod], island);
    }
    return pods;
}

/* One hop of a ring all-reduce among `ring` heads, of a part of the channel's data. */
static int add_ring_hop(rspn_channel *channel, int index, int from, int to, int ring, double part,
                        int feed)
{
    if (ring == 1)
        return feed;
    rspn_hop hop = network_hop(channel->group, rspn_rail_port(channel->group, from, index),
                               rspn_rail_port(channel->group, to, index));
    hop.share = part * rspn_bus_factor(RSPN_ALL_REDUCE, ring);
    hop.steps = 2 * (ring - 1);
    return add_after(channel, hop, feed);
}

/* The ring within a pod leaves each island a part, and only that part crosses between pods. */
static void add_hierarchical(rspn_channel *channel, int index)
{
    pod_list pods = list_pods(channel, index);
    for (int pod = 0; pod < pods.count; pod++) {
        const rspn_ints *home = &pods.items[pod];
        const rspn_ints *next = &pods.items[(pod + 1) % pods.count];
        for (int i = 0; i < home->count; i++) {
            int island = home->items[i];
            int last = add_hop(channel, at_head(channel, RSPN_GATHER, island, index));
            last = add_ring_hop(channel, index, island, home->items[(i + 1) % home->count],
                                home->count, 1, last);
            last = add_ring_hop(channel, index, island, next->items[i % next->count], pods.count,
                                1.0 / home->count, last);
            add_after(channel, at_head(channel, RSPN_SCATTER, island, index), last);
        }
    }
}

/* Parallel aggregated trees (Jeaugey, 2025): an all-gather in a logarithmic number of steps. Each
 * rank sends to the ranks 2^k ahead, the farthest first and with the least data, so half of all the
 * bytes go only to a neighbour. A reduce-scatter is the mirror image, and loads the links alike. */

static void add_pat(rspn_channel *channel, int index)
{
    const rspn_group *group = channel->group;
    int ranks = group->islands.count;
    int farthest = 1;
    while (2 * farthest < ranks)
        farthest *= 2;

    /* Among many ranks, the hops that go MERGED or farther carry an eighth of the bytes. One hop of
     * each rank then stands for their load, and one chain for their latency. */
    enum { MANY_RANKS = 1024, MERGED = 8 };
    bool merges = channel->coarse && ranks > MANY_RANKS;
    int chain = RSPN_NONE;
    int blocks = 0;
    for (int distance = farthest; distance > 0; distance /= 2) {
        /* The blocks sent this far are those whose whole journey is an odd multiple of it. */
        blocks += (ranks - 1 + distance) / (2 * distance);
        if (merges && distance > MERGED) {
            rspn_hop hop = network_hop(group, rspn_rail_port(group, 0, index),
                                       rspn_rail_port(group, distance, index));
            hop.share = 0;
            chain = add_after(channel, hop, chain);
            continue;
        }
        bool first = distance == (merges ? MERGED : farthest);
        /* Twice as far, the merged hop leaves a leaf about as often as those that it stands for. */
        int reach = merges && first ? 2 * distance : distance;
        int earlier = channel->hops.count - ranks;
        for (int from = 0; from < ranks;
             from += rspn_alike_hops(group, from, (from + reach) % ranks)) {
            rspn_hop hop = network_hop(group, rspn_rail_port(group, from, index),
                                       rspn_rail_port(group, (from + reach) % ranks, index));
            hop.share = (double)blocks / ranks;
            hop.alike = rspn_alike_hops(group, from, (from + reach) % ranks) - 1;
            add_after(channel, hop,
                      first || group->sampled ? chain
                                              : earlier + (from + ranks - 2 * distance) % ranks);
        }
        chain = channel->hops.count - 1; /* it goes round the end, and so the longest way */
        blocks = 0;
    }
}

/* Collectives that are plain sends. Between islands a send is split over the receiver's NICs. */

static rspn_outline direct_outline(const rspn_group *group, rspn_op op)
{
    bool everyone = op == RSPN_ALL_TO_ALL;
    return (rspn_outline){.channels = everyone ? 2 * group->size : 1,
                          .streams = everyone ? 2 : 1,
                          .hop_fraction = everyone ? 1.0 / group->size : 1,
                          .pacing = RSPN_AT_ONCE,
                          .rounds = 1};
}

static void add_send(rspn_channel *channel, int from, int to)
{
    const rspn_group *group = channel->group;
    rspn_hop hop = local_hop(from, to);
    if (group->members[from].island == group->members[to].island) {
        add_hop(channel, hop);
        return;
    }
    rspn_range ports = group->members[to].ports;
    hop.share = 1.0 / ports.count;
    for (int port = ports.first; port < ports.first + ports.count; port++) {
        hop.ports[0] = rspn_sending_port(group, from, port);
        hop.ports[1] = port;
        add_hop(channel, hop);
    }
}

static void add_shift(rspn_channel *channel, int index)
{
    (void)index;
    const rspn_group *group = channel->group;
    for (int rank = 0; rank < group->size; rank++)
        add_send(channel, group->by_rank[rank], group->by_rank[(rank + 1) % group->size]);
}

static void add_hand_over(rspn_channel *channel, int index)
{
    (void)index;
    const rspn_group *group = channel->group;
    for (int rank = 0; rank < group->size / 2; rank++)
        add_send(channel, group->by_rank[rank], group->by_rank[rank + group->size / 2]);
}

/* Each member has two channels: an even one within its island, and an odd one to the rest. */
static void add_all_to_all(rspn_channel *channel, int index)
{
    const rspn_group *group = channel->group;
    int from = index / 2;
    rspn_range home = group->islands.items[group->members[from].island].members;
    bool local = index % 2 == 0;
    int first = local ? home.first : home.first + home.count;
    int count = local ? home.count : group->size - home.count;
    for (int i = 0; i < count; i++)
        if ((first + i) % group->size != from)
            add_send(channel, from, (first + i) % group->size);
}

static const rspn_pattern patterns[] = {
    {RSPN_ALL_REDUCE, RSPN_RING, ring_outline, add_ring},
    {RSPN_ALL_REDUCE, RSPN_TREE, chunked_outline, add_tree},
    {RSPN_ALL_REDUCE, RSPN_NVLS, nvls_outline, add_nvls},
    {RSPN_ALL_REDUCE, RSPN_NVLS_TREE, chunked_outline, add_nvls_tree},
    {RSPN_ALL_REDUCE, RSPN_SHARP, chunked_outline, add_sharp},
    {RSPN_ALL_REDUCE, RSPN_HIERARCHICAL, chunked_outline, add_hierarchical},
    {RSPN_ALL_GATHER, RSPN_PAT, chunked_outline, add_pat},
    {RSPN_REDUCE_SCATTER, RSPN_PAT, chunked_outline, add_pat},
    {RSPN_ALL_GATHER, RSPN_RING, ring_outline, add_ring},
    {RSPN_REDUCE_SCATTER, RSPN_RING, ring_outline, add_ring},
    {RSPN_BROADCAST, RSPN_RING, chunked_outline, add_chain},
    {RSPN_REDUCE, RSPN_RING, chunked_outline, add_chain},
    {RSPN_ALL_TO_ALL, RSPN_DIRECT, direct_outline, add_all_to_all},
    {RSPN_SEND_RECEIVE, RSPN_DIRECT, direct_outline, add_shift},
    {RSPN_HAND_OVER, RSPN_DIRECT, direct_outline, add_hand_over},
};

const rspn_pattern *rspn_pattern_find(rspn_op op, rspn_algorithm algorithm)
{
    for (int i = 0; i < RSPN_COUNT(patterns); i++)
        if (patterns[i].op == op && patterns[i].algorithm == algorithm)
            return &patterns[i];
    return NULL;
}
