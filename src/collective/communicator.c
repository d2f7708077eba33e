#include "collective/communicator.h"

#include <math.h>
#include <string.h>

#include "base/buffer.h"

/* NCCL halves a chunk, a few times at most, until the pipeline is this many times its depth. */
enum { CHUNKS_PER_HOP = 8, SMALLEST_CHUNK_DIVISOR = 16, MOST_CHUNKS = 1 << 30 };

rspn_communicator rspn_communicator_make(rspn_router *router, rspn_ranks ranks, bool exact)
{
    return (rspn_communicator){.router = router,
                               .ranks = ranks,
                               .exact = exact,
                               .algorithm = RSPN_NONE,
                               .protocol = RSPN_NONE};
}

static const rspn_node_group *first_node(const rspn_communicator *communicator)
{
    return rspn_node_of(communicator->router->graph, communicator->ranks.gpus[0])->group;
}

static int count_messages(const rspn_plan *plan, const rspn_protocol *protocol, double bytes)
{
    if (plan->outline.pacing != RSPN_IN_CHUNKS)
        return plan->outline.rounds;
    double hop_bytes = bytes * plan->outline.hop_fraction;
    double wanted_bytes = hop_bytes / (CHUNKS_PER_HOP * (plan->depth.local + plan->depth.network));
    double chunk_bytes = fmin(protocol->chunk_bytes,
                              fmax(protocol->chunk_bytes / SMALLEST_CHUNK_DIVISOR, wanted_bytes));
    return (int)fmin(MOST_CHUNKS, fmax(1, ceil(hop_bytes / chunk_bytes)));
}

static double rank_limit_bytes_per_s(const rspn_communicator *communicator, const rspn_plan *plan,
                                     const rspn_protocol *protocol)
{
    if (protocol->network_limit_bytes_per_s == 0)
        return INFINITY;
    return plan->depth.network > 0 ? protocol->network_limit_bytes_per_s
                                   : first_node(communicator)->gpu.ll_limit_bytes_per_s;
}

static rspn_transfer cost(const rspn_communicator *communicator, rspn_plan *plan,
                          const rspn_protocol *protocol, double bytes)
{
    bool tree = plan->pattern->algorithm == RSPN_TREE;
    double efficiency =
        protocol->efficiency * (tree ? communicator->router->graph->spec->host.tree_efficiency : 1);
    double rank_bytes = bytes * plan->sent_fraction / communicator->ranks.group_count /
                        communicator->ranks.group_size;
    rspn_transfer transfer = {
        .plan = plan,
        .protocol = protocol,
        .bytes = bytes,
        .wire_bytes = bytes / efficiency,
        .least_s = rank_bytes / rank_limit_bytes_per_s(communicator, plan, protocol),
        .messages = count_messages(plan, protocol, bytes),
        .local_s = tree ? protocol->tree_local_s : protocol->ring_local_s,
        .network_s = tree ? protocol->tree_network_s : protocol->ring_network_s,
    };
    double moving_s = fmax(transfer.least_s, transfer.wire_bytes * plan->alone_s_per_byte);
    transfer.latency_s = protocol->launch_s + plan->depth.local * transfer.local_s +
                         plan->depth.network * transfer.network_s + plan->depth.wire_s;
    if (plan->outline.pacing == RSPN_IN_CHUNKS)
        transfer.latency_s += (plan->depth.local / plan->outline.channels + plan->depth.network) *
                              moving_s / transfer.messages;
    transfer.alone_s = transfer.latency_s + moving_s;
    return transfer;
}

/* LL128 relies on NVLink's 128-byte stores, and plain sends never use it. */
static bool may_use(const rspn_communicator *communicator, const rspn_plan *plan, int index,
                    const rspn_protocol *protocol)
{
    if (communicator->protocol != RSPN_NONE)
        return index == communicator->protocol;
    const rspn_node_group *node = first_node(communicator);
    return strcmp(protocol->name, "ll128") != 0 ||
           (plan->pattern->algorithm != RSPN_DIRECT && node->domain >= node->gpus);
}

static bool no_such_algorithm(const rspn_communicator *communicator, rspn_op op, rspn_error *err)
{
    rspn_buffer others = {.arena = communicator->router->arena};
    for (int algorithm = 0; algorithm < RSPN_ALGORITHM_COUNT; algorithm++)
        if (rspn_pattern_find(op, (rspn_algorithm)algorithm) != NULL)
            rspn_buffer_printf(&others, "%s%s", others.bytes.count > 0 ? ", " : "",
                               rspn_algorithm_names[algorithm]);
    return rspn_fail(err, "bad-algorithm", RSPN_NOWHERE,
                     "%s has no %s algorithm" RSPN_HELP "it has: %s", rspn_op_names[op],
                     rspn_algorithm_names[communicator->algorithm], rspn_buffer_text(&others));
}

bool rspn_communicator_prepare(rspn_communicator *communicator, rspn_op op, double bytes,
                               rspn_transfer *out, rspn_error *err)
{
    const rspn_catalog *catalog = communicator->router->graph->spec->catalog;
    const rspn_protocol *protocols = catalog->shelves[RSPN_PROTOCOLS].entries;
    *out = (rspn_transfer){.alone_s = INFINITY};
    for (int algorithm = 0; algorithm < RSPN_ALGORITHM_COUNT; algorithm++) {
        const rspn_pattern *pattern = rspn_pattern_find(op, (rspn_algorithm)algorithm);
        if (pattern == NULL ||
            (communicator->algorithm != RSPN_NONE && communicator->algorithm != algorithm))
            continue;
        rspn_plan **plan = &communicator->plans[op][algorithm];
        if (*plan == NULL && !rspn_plan_build(communicator->router, communicator->ranks, pattern,
                                              communicator->exact, plan, err))
            return false;
        for (int i = 0; i < catalog->shelves[RSPN_PROTOCOLS].count; i++) {
            rspn_transfer transfer = cost(communicator, *plan, &protocols[i], bytes);
            if (may_use(communicator, *plan, i, &protocols[i]) && transfer.alone_s < out->alone_s)
                *out = transfer;
        }
    }
    return out->plan != NULL || no_such_algorithm(communicator, op, err);
}
