#include <math.h>

#include "sim/flow/list.h"
#include "sim/flow/sparse.h"
#include "support.h"

static rspn_sparse *on_links_of(rspn_arena *arena, double capacity, int count)
{
    rspn_doubles *capacities = RSPN_NEW(arena, rspn_doubles, 1);
    for (int i = 0; i < count; i++)
        RSPN_PUSH(arena, *capacities, capacity);
    return rspn_sparse_new(arena, capacities);
}

/* On a link of 12, a stream of weight 2 and one of weight 1 each go at 4. The light one's 4 end at
 * 1 s; the heavy one's other 6 then go at 6, and its latency follows. */
TEST(weights_and_latency_by_hand)
{
    rspn_sparse *sparse = on_links_of(arena, 12, 1);
    rspn_stream heavy = {{&(rspn_use){0, 2}, 1, 0}, 10, 6, 0.5, 0};
    rspn_stream light = {{&(rspn_use){0, 1}, 1, 0}, 4, 12, 0, 0};
    assert_true(rspn_sparse_start(sparse, &heavy, 0));
    assert_true(rspn_sparse_start(sparse, &light, 1));
    rspn_event event;
    assert_false(rspn_sparse_next(sparse, 0.75, &event));
    assert_near(rspn_sparse_now_s(sparse), 0.75, 0);
    assert_true(rspn_sparse_next(sparse, INFINITY, &event));
    assert_int_equal(event.tag, 1);
    assert_near(event.at_s, 1, 1e-12);
    assert_true(rspn_sparse_next(sparse, INFINITY, &event));
    assert_near(event.at_s, 2.5, 1e-12);
    assert_false(rspn_sparse_next(sparse, INFINITY, &event));
}

/* The first stream has the link to itself for 2 s before the crowd comes. */
TEST(a_crowd_is_refused_and_the_streams_are_given_back)
{
    rspn_sparse *sparse = on_links_of(arena, 1, 1);
    rspn_stream stream = {{&(rspn_use){0, 1}, 1, 0}, 5, 1, 0, 0};
    assert_true(rspn_sparse_start(sparse, &stream, 0));
    rspn_event event;
    assert_false(rspn_sparse_next(sparse, 2, &event));
    int started = 1;
    while (started < 100 && rspn_sparse_start(sparse, &stream, started))
        started++;
    assert_true(started > 8 && started < 100);
    double left = 0;
    for (int tag; (tag = rspn_sparse_take(sparse, &left)) != RSPN_NONE; started--)
        assert_near(left, tag == 0 ? 3 : 5, 1e-12);
    assert_int_equal(started, 0);
}

TEST(a_long_shape_is_refused)
{
    enum { HOPS = 20 };
    rspn_use uses[HOPS];
    for (int i = 0; i < HOPS; i++)
        uses[i] = (rspn_use){i, 1};
    rspn_stream stream = {{uses, HOPS, 0}, 1, 1, 0, 0};
    assert_false(rspn_sparse_start(on_links_of(arena, 1, HOPS), &stream, 0));
}

/* Arrivals come ever faster, so the list passes to the general engine with streams half done. */
TEST(a_list_that_outgrows_it_runs_as_on_the_general_engine)
{
    enum { STREAMS = 1500, LINKS = 30, HOPS = 3 };
    for (uint64_t seed = 0; seed < 6; seed++) {
        dice source = {seed};
        rspn_doubles capacities = {0};
        for (int i = 0; i < HOPS * LINKS; i++)
            RSPN_PUSH(arena, capacities, seed % 2 == 0 ? 1 : roll_real(&source, 0.8, 1.2));
        rspn_engine *engine = rspn_engine_new(arena, &capacities);
        rspn_listed_stream *list = RSPN_NEW(arena, rspn_listed_stream, STREAMS);
        for (int i = 0; i < STREAMS; i++) {
            rspn_use *uses = RSPN_NEW(arena, rspn_use, HOPS);
            for (int hop = 0; hop < HOPS; hop++)
                uses[hop] = (rspn_use){hop * LINKS + roll(&source, 0, LINKS - 1), 1};
            double amount = roll(&source, 0, 20) / 10.0;
            list[i] =
                (rspn_listed_stream){{{uses, HOPS, 0}, amount, INFINITY, 0, 0}, 2 * sqrt(i), NAN};
            rspn_engine_wake(engine, list[i].start_s, -1 - i);
        }
        rspn_list_run(arena, &capacities, list, STREAMS);
        for (rspn_event event; rspn_engine_next(engine, &event);) {
            if (event.tag < 0)
                rspn_engine_start(engine, &list[-1 - event.tag].stream, -1 - event.tag);
            else
                assert_near(list[event.tag].finish_s, event.at_s, 1e-9);
        }
    }
}

RUN(CASE(weights_and_latency_by_hand), CASE(a_crowd_is_refused_and_the_streams_are_given_back),
    CASE(a_long_shape_is_refused), CASE(a_list_that_outgrows_it_runs_as_on_the_general_engine))
