#include "support.h"
#include "train/layout.h"
#include "train/memory.h"
#include "train/program.h"

static const char *schedule_of(rspn_arena *arena, const char *schedule, int stage)
{
    const rspn_job *job = job_of(text(
        "{model: llama3-8b, parallel: {tp: 1, pp: 4, dp: 1, schedule: %s}, batch: {global: 6}}",
        schedule));
    rspn_gpu_type gpu = {.bf16_flops_per_s = 1e15,
                         .matmul_efficiency = 1,
                         .attention_efficiency = 1,
                         .memory_bytes_per_s = 1e12};
    const rspn_program *program = rspn_program_build(arena, &job->spec, stage, &gpu);
    char *letters = RSPN_NEW(arena, char, 16);
    for (int position = 0; rspn_program_block(program, position) != NULL; position++)
        letters[position] = "(fFBb)"[rspn_program_block(program, position) - program->blocks];
    return letters;
}

TEST(schedules_by_hand)
{
    assert_string_equal(schedule_of(arena, "1f1b", 0), "(fFFFBFBFBBBb)");
    assert_string_equal(schedule_of(arena, "1f1b", 3), "(fBFBFBFBFBFb)");
    assert_string_equal(schedule_of(arena, "gpipe", 3), "(fFFFFFBBBBBb)");
}

TEST(the_ends_of_an_uneven_pipeline_get_fewer_layers)
{
    const rspn_job *job = job_of("{model: llama3-405b, parallel: {tp: 8, pp: 16, dp: 1}}");
    for (int stage = 0; stage < 16; stage++)
        assert_int_equal(rspn_stage_layers(&job->spec, stage), stage == 0 || stage == 15 ? 7 : 8);
}

TEST(ranks_follow_the_order)
{
    const char *job = "{model: llama3-8b, parallel: {tp: 2, pp: 3, dp: 5";
    assert_int_equal(rspn_rank_of(&job_of(text("%s}}", job))->spec, 1, 4, 1), 1 + 2 * (4 + 5 * 1));
    assert_int_equal(rspn_rank_of(&job_of(text("%s, order: [tp, pp, dp]}}", job))->spec, 1, 4, 1),
                     1 + 2 * (1 + 3 * 4));
}

/* Korthikanti et al. give 34 bytes for each token and hidden unit, of which 2 are dropout masks.
 * The first of 4 stages holds 4 micro-batches of its 2 layers. */
TEST(memory_by_hand)
{
    const char *job = "{model: {layers: 8, hidden: 1024, heads: 8, ffn: 4096, vocab: 16}, batch: "
                      "{global: 64, sequence: 512},"
                      " parallel: {tp: 2, pp: 4, dp: 8";
    double parameters = 2 * (12 * 1024 * 1024 / 2.0 + 2 * 1024) + 8 * 1024;
    rspn_memory memory = rspn_stage_memory(&job_of(text("%s}}", job))->spec, 0);
    assert_int_equal(memory.stage, 0);
    assert_near(memory.weights_bytes + memory.gradients_bytes, 6 * parameters, 0);
    assert_near(memory.optimizer_bytes, 12 * parameters / 8, 0);
    assert_near(memory.activations_bytes, 4 * 2 * 32.0 * 512 * 1024 / 2, 0);
    assert_near(
        rspn_stage_memory(&job_of(text("%s, sharding: none}}", job))->spec, 0).optimizer_bytes,
        12 * parameters, 0);
    assert_near(
        rspn_stage_memory(&job_of(text("%s}, recompute: full}", job))->spec, 0).activations_bytes,
        (4 * 2 * 2.0 + 30) * 512 * 1024 / 2, 0);
}

RUN(CASE(schedules_by_hand), CASE(the_ends_of_an_uneven_pipeline_get_fewer_layers),
    CASE(ranks_follow_the_order), CASE(memory_by_hand))
