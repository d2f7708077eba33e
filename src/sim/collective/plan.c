#include "sim/collective/plan.h"

#include <math.h>

#include "base/util/numeric.h"
#include "sim/collective/all_to_all.h"

typedef struct {
    rspn_router *router;
    rspn_plan *plan;
    bool exact;
    rspn_group group;
    rspn_channel channel;
    rspn_outline outline;
    int copies, period;          /* the channel in hand stands for so many, this far apart */
    int groups;                  /* and its group for so many */
    RSPN_VEC(rspn_depth) depths; /* by hop of the channel */
    rspn_error *err;
} plan_builder;

/* Only to compare depths, before a protocol is chosen: a network hop takes a few local ones. */
static double rough_s(rspn_depth depth)
{
    return 1e-6 * depth.local + 4e-6 * (depth.network + depth.gathers) + depth.wire_s;
}

static rspn_depth deeper(rspn_depth a, rspn_depth b)
{
    return rough_s(b) > rough_s(a) ? b : a;
}

static rspn_depth plus(rspn_depth a, rspn_depth b, double times)
{
    return (rspn_depth){a.local + times * b.local, a.network + times * b.network,
                        a.gathers + times * b.gathers, a.wire_s + times * b.wire_s};
}

/* On a mesh the channels take the GPUs in different orders, which spreads a hop over all peers. */
static bool spread_over_mesh(const plan_builder *work, const rspn_hop *hop)
{
    const rspn_group *group = work->channel.group;
    const rspn_member *sender = &group->members[hop->members[0]];
    const rspn_node_group *kind = rspn_node_of(group->graph, sender->gpu)->group;
    if (work->outline.pacing == RSPN_AT_ONCE || !kind->gpu.mesh || kind->domain != kind->gpus)
        return false;
    rspn_range peers = group->islands.items[sender->island].members;
    for (int peer = peers.first; peer < peers.first + peers.count; peer++)
        rspn_route_local(work->router, sender->gpu, group->members[peer].gpu,
                         hop->share / (peers.count - 1));
    return true;
}

/* With NVLS every member, the head too, sends to the NVSwitch, which sends the head one sum; and
 * the reverse to scatter. Without it the members send to the head themselves. */
static void route_island_hop(const plan_builder *work, const rspn_hop *hop)
{
    const rspn_group *group = work->channel.group;
    const rspn_member *head = &group->members[hop->members[0]];
    rspn_range members = group->islands.items[head->island].members;
    const rspn_gpu *gpus = group->graph->gpus;
    int inward = hop->kind == RSPN_GATHER;
    bool in_switch = work->plan->info.nvls && work->plan->pattern->algorithm != RSPN_HIERARCHICAL;
    double weight =
        in_switch ? hop->share / work->plan->info.node->gpu.nvls_efficiency : hop->share;
    for (int i = members.first; i < members.first + members.count; i++) {
        int gpu = group->members[i].gpu;
        if (in_switch)
            rspn_use_link(&work->router->resources, gpus[gpu].nvlink ^ !inward, weight);
        else
            rspn_route_local(work->router, inward ? gpu : head->gpu, inward ? head->gpu : gpu,
                             weight);
    }
    if (in_switch)
        rspn_use_link(&work->router->resources, gpus[head->gpu].nvlink ^ inward, weight);
}

/* Copies of a hop's bytes that leave a GPU for another. */
static int copies_sent(const rspn_group *group, const rspn_hop *hop)
{
    return hop->kind == RSPN_SEND
               ? 1
               : group->islands.items[group->members[hop->members[0]].island].members.count - 1;
}

static void note_round_trip(const plan_builder *work, double share, double wire_s)
{
    double cables_s = wire_s - work->plan->info.spec->fabric.network.host_latency_s;
    rspn_longest_hop hop = {share * work->outline.hop_fraction, 2 * cables_s};
    rspn_longest_hop *longest = &work->plan->longest;
    if (hop.fraction * hop.round_trip_s > longest->fraction * longest->round_trip_s)
        *longest = hop;
}

static bool route_hop(const plan_builder *work, const rspn_hop *hop, int channel, rspn_depth *depth)
{
    const rspn_group *group = work->channel.group;
    bool local = hop->ports[0] == RSPN_NONE;
    *depth = (rspn_depth){.local = local, .network = local ? 0 : hop->steps};
    if (hop->kind != RSPN_SEND) {
        route_island_hop(work, hop);
        *depth = (rspn_depth){.gathers = copies_sent(group, hop) > 0};
        return true;
    }
    if (local && spread_over_mesh(work, hop))
        return true;
    rspn_connection connection = {.queue_pair = channel};
    for (int side = 0; side < 2; side++) {
        connection.gpus[side] = group->members[hop->members[side]].gpu;
        connection.nics[side] = local ? RSPN_NONE : group->ports.items[hop->ports[side]].nic;
    }
    /* Each channel has its own queue pairs, which matters only if they may take other paths. */
    bool spread =
        work->router->options.routing == RSPN_ADAPTIVE && work->router->resources.paths == NULL;
    int connections = local || spread ? 1 : work->copies;
    for (int i = 0; i < connections; i++, connection.queue_pair += work->period) {
        double wire_s = 0;
        if (!rspn_route(work->router, connection, hop->share / connections, &wire_s, work->err))
            return false;
        depth->wire_s = rspn_larger(depth->wire_s, wire_s);
    }
    note_round_trip(work, hop->share / work->copies, depth->wire_s);
    depth->wire_s *= hop->steps;
    return true;
}

static void keep_exact_hop(const plan_builder *work, const rspn_hop *hop, rspn_depth depth,
                           int first)
{
    rspn_exact_hop kept = {.shape = rspn_take_shape(&work->router->resources, work->plan->arena),
                           .hop_fraction = work->outline.hop_fraction,
                           .depth = depth,
                           .feed_count = hop->feed_count};
    for (int i = 0; i < hop->feed_count; i++)
        kept.feeds[i] = first + hop->feeds[i];
    RSPN_PUSH(work->plan->arena, work->plan->hops, kept);
}

/* In a ring every message makes `rounds` hops; elsewhere the longest chain of feeds counts. */
static rspn_depth channel_depth(plan_builder *work)
{
    rspn_depth longest = {0};
    int count = 0;
    RSPN_EACH_OF (const rspn_hop, hop, work->channel.hops)
        count += 1 + hop->alike;
    for (int i = 0; i < work->channel.hops.count; i++) {
        const rspn_hop *hop = &work->channel.hops.items[i];
        if (work->outline.pacing == RSPN_IN_ROUNDS) {
            longest = plus(longest, work->depths.items[i],
                           (1.0 + hop->alike) * work->outline.rounds / count);
            continue;
        }
        rspn_depth before = {0};
        for (int feed = 0; feed < hop->feed_count; feed++)
            before = deeper(before, work->depths.items[hop->feeds[feed]]);
        work->depths.items[i] = plus(before, work->depths.items[i], 1);
        longest = deeper(longest, work->depths.items[i]);
    }
    return longest;
}

static bool route_channel(plan_builder *work, int index)
{
    rspn_plan *plan = work->plan;
    work->channel.hops.count = 0;
    plan->pattern->add_hops(&work->channel, index);
    RSPN_RESERVE(work->channel.arena, work->depths, work->channel.hops.count);
    int first = plan->hops.count;
    if (work->exact && first + work->channel.hops.count > RSPN_MOST_EXACT_HOPS)
        return rspn_fail(work->err, "over-limit", RSPN_NOWHERE,
                         "an exact collective is limited to %s connections" RSPN_HELP
                         "use fewer GPUs, or leave out --exact",
                         rspn_label_count(RSPN_MOST_EXACT_HOPS).text);
    for (int i = 0; i < work->channel.hops.count; i++) {
        rspn_hop *hop = &work->channel.hops.items[i];
        double hops = work->router->resources.copies = (1.0 + hop->alike) * work->groups;
        hop->share *= work->copies;
        if (!route_hop(work, hop, index, &work->depths.items[i]))
            return false;
        plan->sent_fraction +=
            hops * copies_sent(work->channel.group, hop) * hop->share * work->outline.hop_fraction;
        if (work->exact)
            keep_exact_hop(work, hop, work->depths.items[i], first);
    }
    plan->depth = deeper(plan->depth, channel_depth(work));
    return true;
}

static bool route_between_islands(const plan_builder *work)
{
    const rspn_group *group = work->channel.group;
    rspn_depth crossing = {.network = 1};
    work->router->resources.copies = work->groups;
    if (!rspn_route_all_to_all(work->router, group, &crossing.wire_s, work->err))
        return false;
    work->plan->depth = deeper(work->plan->depth, crossing);
    note_round_trip(work, 1.0 / group->members[0].ports.count, crossing.wire_s);
    for (int i = 0; i < group->islands.count; i++) {
        rspn_range members = group->islands.items[i].members;
        work->plan->sent_fraction += (double)work->groups * members.count *
                                     (group->size - members.count) * work->outline.hop_fraction;
    }
    return true;
}

/* Channels this far apart load the same links. Those of a ring or of PAT differ only in their
 * rails, and within one NVSwitch not even in that. */
static int period_of_channels(const plan_builder *work)
{
    const rspn_group *group = work->channel.group;
    const rspn_pattern *pattern = work->plan->pattern;
    if (work->exact || (pattern->algorithm != RSPN_RING && pattern->algorithm != RSPN_PAT) ||
        group->rails % work->outline.streams != 0)
        return work->outline.channels;
    bool switched =
        group->islands.count == 1 && work->plan->info.nvlink && !work->plan->info.node->gpu.mesh;
    return switched && work->outline.pacing == RSPN_IN_ROUNDS ? 1 : group->rails;
}

static bool route_stream(plan_builder *work, int stream)
{
    const rspn_group *group = work->channel.group;
    if (work->plan->pattern->op == RSPN_ALL_TO_ALL && stream == 1 && group->islands.count > 1) {
        work->plan->forwarding_s_per_byte = fmax(work->plan->forwarding_s_per_byte,
                                                 rspn_forwarding_s_per_byte(work->router, group));
        if (!work->exact)
            return route_between_islands(work);
    }
    for (int index = stream; index < work->period; index += work->outline.streams)
        if (!route_channel(work, index))
            return false;
    return true;
}

static bool plan_group(plan_builder *work, const int *gpus, int size)
{
    rspn_router *router = work->router;
    rspn_plan *plan = work->plan;
    rspn_group *group = &work->group;
    rspn_group_make(work->channel.arena, router->graph, gpus, size, group);
    group->traffic = plan->info.traffic;
    if (plan->info.sample != NULL)
        rspn_group_sample(group, plan->info.sample->nodes);
    work->channel.group = group;
    work->outline = plan->pattern->outline(group, plan->pattern->op);
    if (work->outline.hop_fraction > plan->outline.hop_fraction)
        plan->outline = work->outline;
    work->period = period_of_channels(work);
    work->copies = work->outline.channels / work->period;
    for (int stream = 0; stream < work->outline.streams; stream++) {
        if (!route_stream(work, stream))
            return false;
        rspn_plan_stream routed = {rspn_take_shape(&router->resources, plan->arena), INFINITY,
                                   work->outline.hop_fraction};
        if (routed.shape.count > 0)
            RSPN_PUSH(plan->arena, plan->streams, routed);
    }
    return true;
}

static rspn_shape sum_load(rspn_router *router, const rspn_plan *plan)
{
    if (plan->streams.count == 1 && plan->streams.items[0].hop_fraction == 1)
        return plan->streams.items[0].shape;
    for (int i = 0; i < plan->streams.count; i++)
        rspn_use_shape(&router->resources, plan->streams.items[i].shape,
                       plan->streams.items[i].hop_fraction);
    for (int i = 0; i < plan->hops.count; i++) {
        const rspn_exact_hop *hop = &plan->hops.items[i];
        rspn_use_shape(&router->resources, hop->shape, hop->hop_fraction);
        for (int feed = 0; feed < hop->feed_count; feed++) {
            rspn_exact_hop *source = &plan->hops.items[hop->feeds[feed]];
            source->readers[source->reader_count++] = i;
        }
    }
    return rspn_take_shape(&router->resources, plan->arena);
}

static void find_load(rspn_router *router, rspn_plan *plan)
{
    plan->load = sum_load(router, plan);
    plan->alone_s_per_byte =
        1 / rspn_shape_top_rate(plan->load, &router->resources.capacities, &plan->narrowest);
    for (int i = 0; i < plan->load.count; i++) {
        rspn_use use = plan->load.uses[i];
        if (rspn_resource_level(&router->resources, use.resource) <= RSPN_ON_NIC)
            plan->visible_s_per_byte =
                rspn_larger(plan->visible_s_per_byte,
                            use.weight / router->resources.capacities.items[use.resource]);
    }
}

/* A sample is of a fabric that does not block, so the links between its switches slow no stream. */
static void keep_links_of_nodes(const rspn_router *router, rspn_plan *plan)
{
    int kept = 0;
    for (int i = 0; i < plan->streams.count; i++) {
        rspn_plan_stream stream = plan->streams.items[i];
        rspn_use *uses = RSPN_NEW(plan->arena, rspn_use, stream.shape.count);
        int count = 0;
        for (const rspn_use *use = stream.shape.uses; use < stream.shape.uses + stream.shape.count;
             use++)
            if (rspn_resource_level(&router->resources, use->resource) <= RSPN_ON_NIC)
                uses[count++] = *use;
        stream.shape = (rspn_shape){uses, count, 0};
        if (count > 0)
            plan->streams.items[kept++] = stream;
    }
    plan->streams.count = kept;
}

bool rspn_plan_build(rspn_arena *arena, rspn_router *router, rspn_ranks ranks,
                     const rspn_comm_info *info, const rspn_pattern *pattern, bool exact,
                     rspn_plan **out, rspn_error *err)
{
    rspn_plan *plan = RSPN_NEW(arena, rspn_plan, 1);
    plan->arena = arena;
    plan->pattern = pattern;
    plan->info = *info;
    rspn_arena *scratch = rspn_arena_child(arena);
    plan_builder work = {
        .router = router, .plan = plan, .exact = exact, .channel.arena = scratch, .err = err};
    work.channel.coarse = !exact && router->options.routing == RSPN_ADAPTIVE &&
                          router->resources.paths == NULL && !info->spans_sites &&
                          rspn_is_healthy(router->graph);
    bool routed = true;
    router->resources.sampled_nodes = info->sample != NULL ? info->sample->nodes : NULL;
    for (int i = 0; routed && i < ranks.group_count; i++) {
        work.groups = info->sample != NULL ? info->sample->copies[i] : 1;
        routed = plan_group(&work, ranks.gpus + (ptrdiff_t)i * ranks.group_size, ranks.group_size);
    }
    router->resources.sampled_nodes = NULL;
    router->resources.copies = 1;
    rspn_arena_free(scratch);
    if (!routed)
        return false;
    find_load(router, plan);
    if (info->sample != NULL)
        keep_links_of_nodes(router, plan);
    *out = plan;
    return true;
}
