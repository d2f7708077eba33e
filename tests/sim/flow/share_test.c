/* Problems too large for brute force, with many streams to each bottleneck. */
#include <math.h>

#include "base/util/context.h"
#include "sim/flow/list.h"
#include "sim/flow/share.h"
#include "support.h"

enum { STREAMS = 400, RESOURCES = 24, HOPS = 3 };

typedef struct {
    rspn_doubles capacities;
    rspn_listed_stream list[STREAMS];
} large_problem;

/* Each stream crosses one resource of each third. In `parts` above 1, the streams keep apart. */
static large_problem *random_problem(rspn_arena *arena, uint64_t seed, int parts)
{
    dice source = {seed};
    bool ties = seed % 2 == 0;
    large_problem *made = RSPN_NEW(arena, large_problem, 1);
    for (int i = 0; i < parts * RESOURCES; i++)
        RSPN_PUSH(arena, made->capacities, ties ? 50 : roll_real(&source, 40, 60));
    for (int i = 0; i < STREAMS; i++) {
        rspn_use *uses = RSPN_NEW(arena, rspn_use, HOPS);
        for (int hop = 0; hop < HOPS; hop++)
            uses[hop] = (rspn_use){i % parts * RESOURCES + hop * RESOURCES / HOPS +
                                       roll(&source, 0, RESOURCES / HOPS - 1),
                                   ties ? 1 : exp(roll_real(&source, -3, 1))};
        double cap = roll(&source, 0, 5) == 0 ? roll_real(&source, 0.5, 4) : INFINITY;
        made->list[i] = (rspn_listed_stream){
            .stream = {{uses, HOPS, 0}, roll(&source, 1, 50), cap, 0.25 * (i % 2), 0},
            .start_s = roll(&source, 0, 1) * roll(&source, 0, 40)};
    }
    return made;
}

/* The definition: nothing is overloaded, and each stream is at its cap or is the fastest on a
 * resource that is full. */
static void assert_fair(const large_problem *given, const double *rates)
{
    double loads[RESOURCES] = {0};
    double fastest[RESOURCES] = {0};
    for (int i = 0; i < STREAMS; i++) {
        for (int hop = 0; hop < HOPS; hop++) {
            rspn_use use = given->list[i].stream.shape.uses[hop];
            loads[use.resource] += use.weight * rates[i] / given->capacities.items[use.resource];
            fastest[use.resource] = fmax(fastest[use.resource], rates[i]);
        }
    }
    for (int i = 0; i < STREAMS; i++) {
        bool stopped = rates[i] == 0 || rates[i] == given->list[i].stream.cap;
        assert_true(rates[i] <= given->list[i].stream.cap * (1 + 1e-9));
        for (int hop = 0; hop < HOPS; hop++) {
            int resource = given->list[i].stream.shape.uses[hop].resource;
            assert_true(loads[resource] <= 1 + 1e-9);
            stopped |= loads[resource] >= 1 - 1e-9 && rates[i] >= fastest[resource] * (1 - 1e-9);
        }
        assert_true(stopped);
    }
}

TEST(rates_are_fair_after_every_change)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        const large_problem *given = random_problem(arena, seed, 1);
        rspn_share *share = rspn_share_new(arena, &given->capacities);
        dice source = {seed};
        int *ids = rspn_arena_unset(arena, STREAMS);
        int summed = 0;
        for (int change = 0; change < 1200; change++) {
            int i = roll(&source, 0, STREAMS - 1);
            if (ids[i] != RSPN_NONE)
                rspn_share_remove(share, &ids[i], 1);
            ids[i] = ids[i] != RSPN_NONE ? RSPN_NONE
                                         : rspn_share_add(share, given->list[i].stream.shape,
                                                          given->list[i].stream.cap);
            rspn_share_changes changes = rspn_share_solve(share);
            for (int k = 0; k < changes.bottlenecks.count; k++)
                summed +=
                    changes.graph->bottlenecks.items[changes.bottlenecks.items[k]].summed.count > 0;
            double rates[STREAMS];
            for (int k = 0; k < STREAMS; k++)
                rates[k] = ids[k] != RSPN_NONE ? rspn_share_rate(share, ids[k]) : 0;
            assert_fair(given, rates);
        }
        assert_true(summed > 100);
    }
}

TEST(a_list_runs_as_on_one_engine_unpruned)
{
    for (int parts = 1; parts < 100; parts *= 3) {
        large_problem *given = random_problem(arena, (uint64_t)parts / 2, parts);
        rspn_list_run(arena, &given->capacities, given->list, STREAMS);
        rspn_engine *engine = rspn_engine_new(arena, &given->capacities);
        for (int i = 0; i < STREAMS; i++)
            rspn_engine_wake(engine, given->list[i].start_s, -1 - i);
        int finished = 0;
        for (rspn_event event; rspn_engine_next(engine, &event); finished += event.tag >= 0) {
            if (event.tag < 0)
                rspn_engine_start(engine, &given->list[-1 - event.tag].stream, -1 - event.tag);
            else
                assert_near(given->list[event.tag].finish_s, event.at_s, 1e-9);
        }
        assert_int_equal(finished, STREAMS);
    }
}

TEST(vector_and_scalar_give_the_same_bits)
{
    large_problem *runs[2];
    for (int scalar = 1; scalar >= 0; scalar--) {
        rspn_context_of(arena)->conduct.scalar = scalar;
        runs[scalar] = random_problem(arena, 7, 1);
        rspn_list_run(arena, &runs[scalar]->capacities, runs[scalar]->list, STREAMS);
    }
    for (int i = 0; i < STREAMS; i++)
        assert_near(runs[0]->list[i].finish_s, runs[1]->list[i].finish_s, 0);
}

/* A new level for a thousand streams is reported as one change. */
TEST(a_finish_moves_a_bottleneck_and_none_of_its_streams)
{
    rspn_doubles capacities = {0};
    RSPN_PUSH(arena, capacities, 999);
    rspn_share *share = rspn_share_new(arena, &capacities);
    rspn_use use = {0, 1};
    for (int i = 0; i < 1000; i++)
        rspn_share_add(share, (rspn_shape){&use, 1, 0}, INFINITY);
    rspn_share_solve(share);
    rspn_share_remove(share, &(int){0}, 1);
    rspn_share_changes changes = rspn_share_solve(share);
    assert_int_equal(changes.streams.count, 0);
    assert_int_equal(changes.bottlenecks.count, 1);
    assert_near(rspn_share_rate(share, 500), 1, 1e-12);
}

/* Eight streams weigh 0.1 on each of two links. One that weighs 1e11 on the second comes and goes,
 * and then three of the eight go. */
TEST(a_heavy_stream_leaves_no_rounding_in_the_sums)
{
    enum { LIGHT = 8 };
    rspn_doubles capacities = {0};
    RSPN_PUSH(arena, capacities, 0.3);
    RSPN_PUSH(arena, capacities, 1e15);
    rspn_share *share = rspn_share_new(arena, &capacities);
    rspn_use light[] = {{0, 0.1}, {1, 0.1}};
    rspn_use heavy[] = {{0, 0.1}, {1, 1e11}};
    for (int i = 0; i < LIGHT; i++) {
        rspn_share_add(share, (rspn_shape){light, 2, 0}, INFINITY);
        rspn_share_solve(share);
    }
    int id = rspn_share_add(share, (rspn_shape){heavy, 2, 0}, INFINITY);
    rspn_share_solve(share);
    rspn_share_remove(share, &id, 1);
    rspn_share_solve(share);
    for (id = 0; id < 3; id++) {
        rspn_share_remove(share, &id, 1);
        rspn_share_solve(share);
    }
    const rspn_incidence *graph = rspn_share_solve(share).graph;
    const rspn_bottleneck *bottleneck =
        &graph->bottlenecks.items[graph->streams.items[3].bottleneck];
    assert_int_equal(bottleneck->sums.count, 2);
    for (int i = 0; i < 2; i++)
        assert_near(bottleneck->sums.items[i].weight, 0.5, 1e-12);
}

RUN(CASE(rates_are_fair_after_every_change), CASE(a_heavy_stream_leaves_no_rounding_in_the_sums),
    CASE(a_list_runs_as_on_one_engine_unpruned), CASE(vector_and_scalar_give_the_same_bits),
    CASE(a_finish_moves_a_bottleneck_and_none_of_its_streams))
