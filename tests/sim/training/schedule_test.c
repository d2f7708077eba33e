#include "sim/training/layout.h"
#include "sim/training/schedule.h"
#include "support.h"

/* A letter for each pass; in lower case on a stage's second chunk. */
static const char *passes_of(rspn_arena *arena, const char *parallel, int micro_batches, int stage)
{
    const rspn_job *job =
        job_of(text("{model: llama3-8b, parallel: {tp: 1, dp: 1, %s}, batch: {global: %d}}",
                    parallel, micro_batches));
    rspn_stage_order order = rspn_stage_order_of(&job->spec, stage);
    char *letters = RSPN_NEW(arena, char, 64);
    rspn_pass_cursor done[RSPN_DIRECTIONS] = {0};
    rspn_pass pass;
    for (char *at = letters; rspn_next_pass(&order, done, &pass); at++)
        *at = (pass.chunk == 0 ? "FBW" : "fbw")[pass.direction];
    return letters;
}

TEST(schedules_by_hand)
{
    assert_string_equal(passes_of(arena, "pp: 4", 6, 0), "FFFFBFBFBBBB");
    assert_string_equal(passes_of(arena, "pp: 4", 6, 3), "FBFBFBFBFBFB");
    assert_string_equal(passes_of(arena, "pp: 4, schedule: gpipe", 6, 3), "FFFFFFBBBBBB");
    assert_string_equal(passes_of(arena, "pp: 2, virtual_stages: 2", 4, 0), "FFffFbFbfBfBbbBB");
    assert_string_equal(passes_of(arena, "pp: 2, virtual_stages: 2", 4, 1), "FFfbfbFBFBfbfbBB");
    assert_string_equal(passes_of(arena, "pp: 3, schedule: zero-bubble", 4, 2), "FBFBFBWFBWWW");
    assert_string_equal(passes_of(arena, "pp: 2, schedule: dualpipe", 4, 0),
                        "FFFfbwfFbwfBWbwfBWbwBWBW");
    assert_string_equal(passes_of(arena, "pp: 2, schedule: dualpipe", 4, 1),
                        "FfFfFbwfBWFbwfBWbwBWbBwW");
}

/* Five micro-batches on two stages go in rounds of three and two. */
TEST(micro_batches_that_do_not_divide_lengthen_the_first_rounds)
{
    assert_string_equal(passes_of(arena, "pp: 2, virtual_stages: 2", 5, 1), "FFFfbfbfbFBFBfBfbbBB");
}

TEST(the_ends_of_an_uneven_pipeline_get_fewer_layers)
{
    const rspn_job *job = job_of("{model: llama3-405b, parallel: {tp: 8, pp: 16, dp: 1}}");
    for (int stage = 0; stage < 16; stage++)
        assert_int_equal(rspn_chunk_layers(&job->spec, stage), stage == 0 || stage == 15 ? 7 : 8);
    job = job_of("{model: llama3-405b, parallel: {tp: 8, pp: 16, dp: 1, virtual_stages: 8}}");
    for (int chunk = 0; chunk < 128; chunk++)
        assert_int_equal(rspn_chunk_parts(&job->spec, chunk).count, 1);
}

/* The head weighs 2.4 layers, so a stage's share is 8.6. */
TEST(a_stack_that_balances_counts_the_head)
{
    const rspn_job *job =
        job_of("{model: llama3-8b, parallel: {pp: 4, dp: 1}, framework: nanotron}");
    static const int layers[] = {9, 9, 8, 6};
    for (int stage = 0; stage < 4; stage++)
        assert_int_equal(rspn_chunk_layers(&job->spec, stage), layers[stage]);
}

TEST(ranks_follow_the_order)
{
    const char *job = "{model: llama3-8b, parallel: {tp: 2, cp: 2, pp: 3, dp: 5";
    int in_stage = 1 + 2 * (1 + 2 * 4);
    assert_int_equal(rspn_rank_of(&job_of(text("%s}}", job))->spec, 1, in_stage), in_stage + 20);
    assert_int_equal(
        rspn_rank_of(&job_of(text("%s, order: [tp, pp, dp, cp]}}", job))->spec, 1, in_stage),
        1 + 2 * (1 + 3 * (4 + 5 * 1)));
}

RUN(CASE(schedules_by_hand), CASE(micro_batches_that_do_not_divide_lengthen_the_first_rounds),
    CASE(the_ends_of_an_uneven_pipeline_get_fewer_layers),
    CASE(a_stack_that_balances_counts_the_head), CASE(ranks_follow_the_order))
