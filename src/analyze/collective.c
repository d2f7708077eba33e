#include "analyze/collective.h"

#include "base/label.h"
#include "base/words.h"
#include "cluster/names.h"

#define MOST_BYTES 0x1p50

enum { MOST_SIZES = 10000, MOST_HASHED_ALL_TO_ALL_RANKS = 1024 };

static bool choose(const char *word, const char *const *words, const char *what, int *index,
                   rspn_error *err)
{
    return word == NULL ||
           rspn_word_choose(word, words, what, "unknown-name", RSPN_NOWHERE, index, err);
}

bool rspn_benchmark_open(const rspn_answer *answer, const rspn_cluster *cluster, const char *op,
                         const rspn_collective_options *options, rspn_benchmark *out,
                         rspn_error *err)
{
    if (!rspn_op_find(op, &out->op, err) ||
        !rspn_select(answer->scratch, cluster->graph, options, &out->selection, err))
        return false;
    rspn_assume_flows(answer, cluster, options->seed);
    rspn_ranks ranks = {out->selection.gpus.items, 1, out->selection.gpus.count};
    rspn_router_options routing = {cluster->spec.fabric.routing, options->seed, false};
    if (out->op == RSPN_ALL_TO_ALL && ranks.group_size > MOST_HASHED_ALL_TO_ALL_RANKS &&
        routing.routing != RSPN_ADAPTIVE && !options->exact) {
        routing.routing = RSPN_ADAPTIVE;
        rspn_assume(answer, "An all-to-all this large has so many connections that they spread "
                            "evenly over the paths.");
    }
    out->communicator = rspn_communicator_make(
        rspn_router_new(answer->scratch, cluster->graph, routing), ranks, options->exact);
    return choose(options->algorithm, rspn_algorithm_names, "algorithm",
                  &out->communicator.algorithm, err) &&
           choose(options->protocol, cluster->spec.catalog->shelves[RSPN_PROTOCOLS].names,
                  "protocol", &out->communicator.protocol, err);
}

bool rspn_benchmark_prepare(rspn_benchmark *benchmark, double bytes, rspn_transfer *out,
                            rspn_error *err)
{
    if (!(bytes >= 0 && bytes <= MOST_BYTES))
        return rspn_fail(err, "out-of-range", RSPN_NOWHERE, "a size must be from 0 to %s",
                         rspn_label_bytes(MOST_BYTES).text);
    return rspn_communicator_prepare(&benchmark->communicator, benchmark->op, bytes, out, err);
}

typedef struct {
    const rspn_cluster *cluster;
    const char *op;
    const double *sizes_bytes;
    int size_count;
    rspn_collective_options options;
} sweep;

static void add_row(const rspn_answer *answer, rspn_value *rows, const rspn_benchmark *benchmark,
                    const rspn_transfer *transfer)
{
    rspn_arena *arena = answer->arena;
    const rspn_router *router = benchmark->communicator.router;
    double time_s = rspn_time_alone_s(router, transfer);
    rspn_value *row = rspn_add(arena, rows, NULL, RSPN_MAP);
    rspn_add_number(arena, row, "bytes", transfer->bytes);
    rspn_add_number(arena, row, "time_s", time_s);
    rspn_add_number(arena, row, "algbw_bytes_per_s", transfer->bytes / time_s);
    rspn_add_number(arena, row, "busbw_bytes_per_s",
                    transfer->bytes / time_s *
                        rspn_bus_factor(benchmark->op, benchmark->selection.gpus.count));
    rspn_add_text(arena, row, "algorithm",
                  rspn_algorithm_names[transfer->plan->pattern->algorithm]);
    rspn_add_text(arena, row, "protocol", transfer->protocol->name);
    rspn_add_text(
        arena, row, "limit",
        transfer->latency_s > time_s / 2
            ? "latency"
            : rspn_resource_name(answer->scratch, &router->ledger, transfer->plan->narrowest));
}

static bool run_sweep(const rspn_answer *answer, const void *context, rspn_error *err)
{
    const sweep *request = context;
    if (request->size_count < 1 || request->size_count > MOST_SIZES)
        return rspn_fail(err, "over-limit", RSPN_NOWHERE, "give from 1 to %d sizes", MOST_SIZES);
    rspn_benchmark benchmark;
    if (!rspn_benchmark_open(answer, request->cluster, request->op, &request->options, &benchmark,
                             err))
        return false;
    rspn_transfer *transfers = RSPN_NEW(answer->scratch, rspn_transfer, request->size_count);
    double exact_messages = 0;
    for (int i = 0; i < request->size_count; i++) {
        if (!rspn_benchmark_prepare(&benchmark, request->sizes_bytes[i], &transfers[i], err))
            return false;
        exact_messages += rspn_exact_messages(&transfers[i]);
    }
    if (!rspn_check_exact_messages(exact_messages, err))
        return false;
    const rspn_ints *nodes = &benchmark.selection.nodes;
    rspn_add_text(answer->arena, answer->root, "op", rspn_op_names[benchmark.op]);
    rspn_add_number(answer->arena, answer->root, "ranks", benchmark.selection.gpus.count);
    rspn_add_number(answer->arena, answer->root, "nodes", nodes->count);
    rspn_add_text(
        answer->arena, answer->root, "nodelist",
        rspn_nodes_name(answer->scratch, request->cluster->graph, nodes->items, nodes->count));
    rspn_value *rows = rspn_add(answer->arena, answer->root, "rows", RSPN_LIST);
    for (int i = 0; i < request->size_count; i++)
        add_row(answer, rows, &benchmark, &transfers[i]);
    rspn_assume(answer,
                "NCCL reduces in the GPUs; NVLS and SHARP, which are faster, are not simulated.");
    rspn_add_flag(answer->arena, answer->root, "validated", false);
    return true;
}

rspn_status rspn_collective(const rspn_cluster *cluster, const char *op, const double *sizes_bytes,
                            int size_count, const rspn_collective_options *options,
                            rspn_result **out, rspn_error *err)
{
    sweep request = {cluster, op, sizes_bytes, size_count, RSPN_COLLECTIVE_OPTIONS_INIT};
    rspn_options_take(&request.options, sizeof request.options, options);
    return rspn_ask("railspine.collective/1", run_sweep, &request, out, err);
}
