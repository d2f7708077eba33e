#include <math.h>

#include "sim/flow/engine.h"
#include "sim/flow/list.h"
#include "sim/flow/prune.h"
#include "sim/flow/share.h"
#include "support.h"

enum { MOST_STREAMS = 60, MOST_RESOURCES = 24 };

typedef struct {
    rspn_doubles capacities;
    int count;
    rspn_stream streams[MOST_STREAMS];
    double starts_s[MOST_STREAMS];
} problem;

/* With `ties`, every figure is a small integer, so that levels and finishes often coincide. */
static double figure(dice *source, bool ties, double low, double high)
{
    return ties ? roll(source, 1, 3) : exp(roll_real(source, log(low), log(high)));
}

static problem random_problem(rspn_arena *arena, uint64_t seed)
{
    dice source = {seed};
    bool ties = seed % 2 == 0;
    problem made = {.count = roll(&source, 2, MOST_STREAMS)};
    int resources = roll(&source, 1, MOST_RESOURCES);
    for (int i = 0; i < resources; i++)
        RSPN_PUSH(arena, made.capacities, figure(&source, ties, 0.1, 100));
    for (int i = 0; i < made.count; i++) {
        rspn_use *uses = RSPN_NEW(arena, rspn_use, resources);
        int count = 0;
        for (int resource = roll(&source, 0, resources - 1); resource < resources;
             resource += roll(&source, 1, 9))
            uses[count++] = (rspn_use){resource, figure(&source, ties, 0.01, 10)};
        made.streams[i] =
            (rspn_stream){{uses, count, 0}, figure(&source, ties, 0.1, 10), INFINITY, 0, 0};
        if (roll(&source, 0, 3) == 0)
            made.streams[i].cap = figure(&source, ties, 0.1, 10) / 8;
        if (roll(&source, 0, 3) == 0)
            made.streams[i].latency_s = figure(&source, ties, 0.1, 1);
        made.starts_s[i] = roll(&source, 0, 1) == 0 ? 0 : 4 * figure(&source, ties, 0.1, 5);
    }
    return made;
}

/* How far the rates of the growing streams can rise together before something is full. */
static double headroom(const problem *given, const bool *growing, const double *rates, int stream)
{
    double room = given->streams[stream].cap - rates[stream];
    for (int use = 0; use < given->streams[stream].shape.count; use++) {
        int resource = given->streams[stream].shape.uses[use].resource;
        double spare = given->capacities.items[resource];
        double weight = 0;
        for (int i = 0; i < given->count; i++) {
            for (int k = 0; k < given->streams[i].shape.count; k++) {
                rspn_use each = given->streams[i].shape.uses[k];
                spare -= each.resource == resource ? each.weight * rates[i] : 0;
                weight += each.resource == resource && growing[i] ? each.weight : 0;
            }
        }
        room = fmin(room, spare / weight);
    }
    return room;
}

/* The definition: raise all rates together, and stop each stream when it can go no further. */
static void brute_force_rates(const problem *given, const bool *active, double *rates)
{
    bool growing[MOST_STREAMS];
    for (int i = 0; i < given->count; i++) {
        growing[i] = active[i];
        rates[i] = 0;
    }
    for (;;) {
        double rooms[MOST_STREAMS];
        double least = INFINITY;
        for (int i = 0; i < given->count; i++) {
            rooms[i] = growing[i] ? headroom(given, growing, rates, i) : INFINITY;
            least = fmin(least, rooms[i]);
        }
        if (isinf(least))
            return;
        for (int i = 0; i < given->count; i++) {
            rates[i] += growing[i] ? least : 0;
            growing[i] = growing[i] && rooms[i] > least;
        }
    }
}

static void brute_force_finishes(const problem *given, double *finishes_s)
{
    double left[MOST_STREAMS];
    for (int i = 0; i < given->count; i++)
        left[i] = given->streams[i].amount;
    for (double now_s = 0;;) {
        bool active[MOST_STREAMS] = {false};
        double rates[MOST_STREAMS];
        for (int i = 0; i < given->count; i++)
            active[i] = given->starts_s[i] <= now_s && left[i] > 0;
        brute_force_rates(given, active, rates);
        double next_s = INFINITY;
        for (int i = 0; i < given->count; i++)
            if (left[i] > 0)
                next_s = fmin(next_s, active[i] ? now_s + left[i] / rates[i] : given->starts_s[i]);
        if (isinf(next_s))
            return;
        for (int i = 0; i < given->count; i++) {
            if (active[i]) {
                left[i] = now_s + left[i] / rates[i] <= next_s
                              ? 0
                              : left[i] - rates[i] * (next_s - now_s);
                finishes_s[i] = next_s + given->streams[i].latency_s;
            }
        }
        now_s = next_s;
    }
}

static void engine_finishes(rspn_arena *arena, const problem *given, double *finishes_s)
{
    rspn_engine *engine = rspn_engine_new(arena, &given->capacities);
    for (int i = 0; i < given->count; i++) {
        finishes_s[i] = NAN;
        rspn_engine_wake(engine, given->starts_s[i], -1 - i);
    }
    for (rspn_event event; rspn_engine_next(engine, &event);) {
        if (event.tag < 0)
            rspn_engine_start(engine, &given->streams[-1 - event.tag], -1 - event.tag);
        else
            finishes_s[event.tag] = event.at_s;
    }
}

TEST(finishes_agree_with_brute_force)
{
    for (uint64_t seed = 0; seed < 120; seed++) {
        problem given = random_problem(arena, seed);
        double want_s[MOST_STREAMS] = {0};
        double got_s[MOST_STREAMS] = {0};
        brute_force_finishes(&given, want_s);
        engine_finishes(arena, &given, got_s);
        for (int i = 0; i < given.count; i++)
            assert_near(got_s[i], want_s[i], 1e-9);
    }
}

/* The smaller problems end in the sparse engine, and many of the larger outgrow it on the way. */
TEST(a_lists_finishes_agree_with_brute_force)
{
    for (uint64_t seed = 3000; seed < 3300; seed++) {
        problem given = random_problem(arena, seed);
        rspn_listed_stream list[MOST_STREAMS];
        for (int i = 0; i < given.count; i++)
            list[i] = (rspn_listed_stream){given.streams[i], given.starts_s[i], NAN};
        rspn_list_run(arena, &given.capacities, list, given.count);
        double want_s[MOST_STREAMS] = {0};
        brute_force_finishes(&given, want_s);
        for (int i = 0; i < given.count; i++)
            assert_near(list[i].finish_s, want_s[i], 1e-9);
    }
}

TEST(rates_agree_with_brute_force_after_every_batch_of_changes)
{
    for (uint64_t seed = 1000; seed < 1100; seed++) {
        problem given = random_problem(arena, seed);
        rspn_share *share = rspn_share_new(arena, &given.capacities);
        dice source = {seed};
        bool active[MOST_STREAMS] = {false};
        int ids[MOST_STREAMS] = {0};
        for (int batch = 0; batch < 40; batch++) {
            for (int i = roll(&source, 0, given.count - 1); i < given.count;
                 i += roll(&source, 1, 20)) {
                if (active[i])
                    rspn_share_remove(share, &ids[i], 1);
                else
                    ids[i] = rspn_share_add(share, given.streams[i].shape, given.streams[i].cap);
                active[i] = !active[i];
            }
            rspn_share_solve(share);
            double want[MOST_STREAMS];
            brute_force_rates(&given, active, want);
            for (int i = 0; i < given.count; i++)
                if (active[i])
                    assert_near(rspn_share_rate(share, ids[i]), want[i], 1e-9);
        }
    }
}

TEST(pruning_changes_no_finish)
{
    int dropped = 0;
    for (uint64_t seed = 2000; seed < 2200; seed++) {
        problem given = random_problem(arena, seed);
        given.count = 2 + given.count / 8;
        double want_s[MOST_STREAMS] = {0};
        double got_s[MOST_STREAMS] = {0};
        engine_finishes(arena, &given, want_s);
        rspn_prunable inputs[MOST_STREAMS];
        for (int i = 0; i < given.count; i++)
            inputs[i] = (rspn_prunable){.shape = given.streams[i].shape, .queue = i};
        given.capacities = rspn_prune(arena, &given.capacities, inputs, given.count).capacities;
        for (int i = 0; i < given.count; i++) {
            dropped += given.streams[i].shape.count - inputs[i].contended.count;
            given.streams[i].shape = inputs[i].contended;
            given.streams[i].cap = fmin(given.streams[i].cap, inputs[i].cap);
        }
        engine_finishes(arena, &given, got_s);
        for (int i = 0; i < given.count; i++)
            assert_near(got_s[i], want_s[i], 1e-9);
    }
    assert_true(dropped > 500);
}

/* A chain of 1,000 full links, each shared by a stream of its own and one that also crosses a wide
 * link common to all: one connected component, of which a change reaches one bottleneck. */
TEST(a_change_is_solved_locally)
{
    enum { LINKS = 1000 };
    rspn_doubles capacities = {0};
    for (int i = 0; i <= LINKS; i++)
        RSPN_PUSH(arena, capacities, i < LINKS ? 6 : 1e6);
    rspn_share *share = rspn_share_new(arena, &capacities);
    rspn_use *uses = RSPN_NEW(arena, rspn_use, 2 * LINKS);
    for (size_t i = 0; i < LINKS; i++) {
        uses[2 * i] = (rspn_use){(int)i, 1};
        uses[2 * i + 1] = (rspn_use){LINKS, 1};
        rspn_share_add(share, (rspn_shape){&uses[2 * i], 1, 0}, INFINITY);
        rspn_share_add(share, (rspn_shape){&uses[2 * i], 2, 0}, INFINITY);
    }
    assert_int_equal(rspn_share_solve(share).bottlenecks.count, LINKS);
    int third = rspn_share_add(share, (rspn_shape){uses, 2, 0}, INFINITY);
    rspn_share_changes changes = rspn_share_solve(share);
    assert_int_equal(changes.bottlenecks.count, 1);
    assert_int_equal(changes.streams.count, 1);
    assert_near(rspn_share_rate(share, third), 2, 1e-12);
    assert_int_equal(rspn_share_holder(share, third), 0);
}

/* On a link of 12, a stream of weight 2 and one of weight 1 each go at 4. The light one's 4 end at
 * 1 s; the heavy one's other 6 then go at 6, and its latency follows. */
TEST(weights_and_latency_by_hand)
{
    problem given = {.count = 2};
    RSPN_PUSH(arena, given.capacities, 12);
    given.streams[0] = (rspn_stream){{&(rspn_use){0, 2}, 1, 0}, 10, INFINITY, 0.5, 0};
    given.streams[1] = (rspn_stream){{&(rspn_use){0, 1}, 1, 0}, 4, INFINITY, 0, 0};
    double finishes_s[2] = {0};
    engine_finishes(arena, &given, finishes_s);
    assert_near(finishes_s[0], 2.5, 1e-12);
    assert_near(finishes_s[1], 1, 1e-12);
}

/* Forty streams of 1 share a link of 40, and are removed several at a time. */
TEST(streams_that_end_together_are_due_now_and_can_be_peeked_at)
{
    enum { COUNT = 40 };
    rspn_doubles capacities = {0};
    RSPN_PUSH(arena, capacities, COUNT);
    rspn_engine *engine = rspn_engine_new(arena, &capacities);
    rspn_stream stream = {{&(rspn_use){0, 1}, 1, 0}, 1, INFINITY, 0, 0};
    for (int i = 0; i < COUNT; i++)
        rspn_engine_start(engine, &stream, i);
    uint64_t tags = 0;
    rspn_event event;
    for (int i = 0; i < COUNT; i++) {
        assert_near(rspn_engine_due_s(engine), 1, 1e-12);
        int64_t guess = rspn_engine_peek(engine, 0);
        assert_true(rspn_engine_next(engine, &event));
        assert_true(i != 1 || guess == event.tag);
        assert_near(event.at_s, 1, 1e-12);
        assert_int_equal(event.holder, 0);
        tags |= (uint64_t)1 << event.tag;
    }
    assert_true(tags == ((uint64_t)1 << COUNT) - 1);
    assert_false(rspn_engine_next(engine, &event));
}

RUN(CASE(finishes_agree_with_brute_force), CASE(a_lists_finishes_agree_with_brute_force),
    CASE(streams_that_end_together_are_due_now_and_can_be_peeked_at),
    CASE(rates_agree_with_brute_force_after_every_batch_of_changes),
    CASE(pruning_changes_no_finish), CASE(a_change_is_solved_locally),
    CASE(weights_and_latency_by_hand))
