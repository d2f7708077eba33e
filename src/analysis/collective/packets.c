#include "analysis/collective/packets.h"

#include "base/util/numeric.h"
#include "sim/collective/runner.h"
#include "sim/congestion/sample.h"

#include <math.h>

/* Runs are logged for so many of the transport's settling times, and at least so many runs. */
enum { LOGGED_SETTLINGS = 16, FEWEST_RUNS = 4, MOST_RUNS = 1 << 12 };

/* Of an answer's packets, for each size that is sampled. */
#define BUDGET_SHARE 0.6

typedef struct {
    const rspn_benchmark *benchmark;
    rspn_choice choice;
    double bytes;
} repeated_transfer;

static bool log_runs(rspn_arena *arena, int draw, const void *context, rspn_traffic_log *out,
                     rspn_error *err)
{
    const repeated_transfer *work = context;
    const rspn_communicator *first = &work->benchmark->communicator;
    rspn_router_options options = first->router->options;
    options.seed = rspn_seed_of_draw(options.seed, draw);
    out->router = rspn_router_new(arena, first->router->graph, options);
    rspn_router_keep_paths(out->router);
    rspn_communicator logged = {.router = out->router, .ranks = first->ranks, .info = first->info};
    rspn_transfer drawn;
    if (!rspn_communicator_prepare(&logged, work->benchmark->op, work->bytes, work->choice, &drawn,
                                   err))
        return false;
    rspn_stream_list streams = {rspn_streams_of(arena, &drawn, 1), drawn.plan->streams.count};
    double run_s = rspn_time_alone_s(out->router, &drawn);
    double logged_s = LOGGED_SETTLINGS * rspn_packet_fabric_of(out->router).settling_s;
    int runs = (int)fmin(MOST_RUNS, fmax(FEWEST_RUNS, logged_s / run_s));
    rspn_interval *intervals = RSPN_NEW(arena, rspn_interval, runs);
    out->period_s = runs * run_s;
    for (int i = 0; i < runs; i++)
        intervals[i] = (rspn_interval){0, i * run_s, (i + 1) * run_s - drawn.latency_s};
    RSPN_PUSH(arena, out->queues,
              (rspn_logged_queue){0, true, RSPN_COPY(arena, rspn_stream_list, &streams, 1),
                                  intervals, runs, 0});
    return true;
}

/* At a size of 4 to that power. */
static double sampled_stretch(rspn_benchmark *benchmark, rspn_choice choice, int power, int draws)
{
    rspn_arena *arena = benchmark->communicator.router->arena;
    uint64_t key = rspn_key_of(choice.algorithm * RSPN_PROTOCOL_COUNT + choice.protocol, power);
    int index = rspn_map_intern(arena, &benchmark->sampled, key, benchmark->stretches.count);
    if (index < benchmark->stretches.count)
        return benchmark->stretches.items[index];
    repeated_transfer work = {benchmark, choice, ldexp(1, 2 * power)};
    rspn_sampling sampling = {
        log_runs, &work, draws, 1, &(double){1}, benchmark->engine, .share = BUDGET_SHARE};
    /* The flow engine has routed this already, so it cannot fail. */
    rspn_error unused;
    double stretch = 1;
    rspn_sample_stretches(arena, &sampling, &stretch, benchmark->seen, &unused);
    RSPN_PUSH(arena, benchmark->stretches, stretch);
    return stretch;
}

double rspn_benchmark_stretch(rspn_benchmark *benchmark, const rspn_transfer *transfer, int draws)
{
    const rspn_plan *plan = transfer->plan;
    if (benchmark->communicator.info.islands == 1 || !(plan->alone_s_per_byte > 0))
        return 1;
    rspn_choice choice = {(int)plan->pattern->algorithm, (int)transfer->protocol};
    /* All longer transfers have the same stretch. */
    rspn_packet_fabric fabric = rspn_packet_fabric_of(benchmark->communicator.router);
    double longest_s = rspn_longest_span_s(&fabric);
    double power = fmin(log2(fmax(1, transfer->bytes)) / 2,
                        ceil(log2(longest_s / plan->alone_s_per_byte) / 2));
    double stretch = sampled_stretch(benchmark, choice, (int)power, draws);
    double above = power - floor(power);
    if (above > 0)
        stretch += above * (sampled_stretch(benchmark, choice, (int)power + 1, draws) - stretch);
    return stretch;
}
