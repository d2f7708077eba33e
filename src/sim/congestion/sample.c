#include "sim/congestion/sample.h"

#include "base/util/context.h"
#include "sim/congestion/episode.h"

#include <math.h>

/* Each round samples every kind once. Sampling stops when the budget is spent, or when the answer's
 * standard error is this share of it. */
#define PRECISION 0.003
enum { FEWEST_ROUNDS = 2, SURE_ROUNDS = 3, PLANNED_ROUNDS = 4, MOST_ROUNDS = 64 };

/* An error above this earns a larger budget. */
#define ROUGH 0.05
#define ROUGH_BUDGETS 3

/* Multiples of it, less their whole parts, lie evenly however many are taken. */
#define GOLDEN_RATIO 1.6180339887498949

static double budget_of(const rspn_sampling *sampling)
{
    return sampling->share * (sampling->engine == RSPN_PACKET_ENGINE ? 6e7 : 6e6);
}

typedef RSPN_VEC(rspn_episode_outcome) kind_samples;

/* The weighted mean, which is 1 with no samples, and its variance. */
static double mean_of(const kind_samples *samples, double *variance)
{
    double total = 0;
    double sum = 0;
    RSPN_EACH_OF (const rspn_episode_outcome, each, *samples) {
        total += each->weight;
        sum += each->weight * each->stretch;
    }
    double mean = total > 0 ? sum / total : 1;
    *variance = 0;
    RSPN_EACH_OF (const rspn_episode_outcome, each, *samples)
        *variance += pow(each->weight / total * (each->stretch - mean), 2) * samples->count /
                     fmax(1, samples->count - 1);
    return mean;
}

static double error_of(const rspn_sampling *sampling, const kind_samples *samples)
{
    double sum = 0;
    double total = 1;
    for (int kind = 0; kind < sampling->kinds; kind++) {
        double variance = 0;
        total += sampling->weights[kind] * fmax(0, mean_of(&samples[kind], &variance) - 1);
        sum += sampling->weights[kind] * sampling->weights[kind] * variance;
    }
    return sqrt(sum) / total;
}

static void run_round(rspn_arena *arena, const rspn_sampling *sampling, const rspn_traffic_log *log,
                      int round, kind_samples *samples, rspn_congestion *seen)
{
    rspn_packet_fabric fabric = rspn_packet_fabric_of(log->router);
    double total = 0;
    for (int kind = 0; kind < sampling->kinds; kind++)
        total += sampling->weights[kind];
    for (int kind = 0; kind < sampling->kinds && seen->deadlock.count == 0; kind++) {
        if (sampling->weights[kind] == 0)
            continue;
        rspn_arena *scratch = rspn_arena_child(arena);
        rspn_episode_request request = {
            kind, fmod(0.5 + round * GOLDEN_RATIO, 1),
            budget_of(sampling) / PLANNED_ROUNDS * sampling->weights[kind] / total,
            sampling->engine == RSPN_PACKET_ENGINE ? 1 : INFINITY, round};
        rspn_episode_outcome outcome = rspn_run_episode(scratch, log, &fabric, request, seen);
        rspn_arena_free(scratch);
        if (isnan(outcome.stretch))
            continue;
        RSPN_PUSH(arena, samples[kind], outcome);
        seen->samples++;
    }
}

bool rspn_sample_stretches(rspn_arena *arena, const rspn_sampling *sampling, double *stretches,
                           rspn_congestion *seen, rspn_error *err)
{
    rspn_arena *scratch = rspn_arena_child(arena);
    rspn_watched_loop *loop = rspn_watch_loop(scratch, "packets", budget_of(sampling));
    kind_samples *samples = RSPN_NEW(scratch, kind_samples, sampling->kinds);
    rspn_arena *logged = NULL;
    rspn_traffic_log log = sampling->logged;
    double before = seen->packets;
    for (int round = 0; round < MOST_ROUNDS && seen->deadlock.count == 0; round++) {
        if (round < sampling->draws) {
            if (logged != NULL)
                rspn_arena_free(logged);
            logged = rspn_arena_child(scratch);
            log = (rspn_traffic_log){0};
            if (!sampling->log(logged, round, sampling->context, &log, err))
                return false;
        }
        run_round(scratch, sampling, &log, round, samples, seen);
        double spent = (seen->packets - before) / budget_of(sampling);
        double error = error_of(sampling, samples);
        loop->done = fmin(1, spent) * loop->total;
        if ((round + 1 >= FEWEST_ROUNDS && spent >= (error < ROUGH ? 1 : ROUGH_BUDGETS)) ||
            (round + 1 >= SURE_ROUNDS && error < PRECISION))
            break;
    }
    for (int kind = 0; kind < sampling->kinds; kind++)
        stretches[kind] = mean_of(&samples[kind], &(double){0});
    seen->error = fmax(seen->error, error_of(sampling, samples));
    rspn_arena_free(scratch);
    return true;
}
