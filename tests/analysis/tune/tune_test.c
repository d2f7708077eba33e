#include "model/cluster/cluster.h"
#include "sim/scenario/scenario.h"
#include "sim/scenario/search.h"
#include "sim/scenario/step_bound.h"
#include "support.h"

#define SMALL "model: {layers: 8, hidden: 4096, heads: 16, ffn: 16384, vocab: 32000"

static const char *const cases[][2] = {
    {"nodes: {type: dgx-h100, count: 2}", "{" SMALL "}, batch: {global: 16, sequence: 4096}}"},
    {"{nodes: {type: dgx-a100, count: 3, nics: 2}, fabric: {kind: fat-tree, network: roce}, "
     "faults: [{gpu: 'node1:gpu5', slowdown: 1.4}]}",
     "{" SMALL ", experts: 4, top_k: 2, expert_ffn: 8192}, batch: {global: 6, sequence: 2048}}"},
    {"{nodes: {type: gb200-nvl72, count: 4, domain: 8}, faults: [{gpu: 'node3:gpu1', slowdown: "
     "1.2}]}",
     "{" SMALL "}, parallel: {tp: 2, pp: 2, dp: 4, virtual_stages: 2, tp_overlap: true, "
     "order: [tp, pp, dp]}, batch: {global: 8, sequence: 2048}}"},
    {"nodes: {type: dgx-h100, count: 2, domain: 2}",
     "{" SMALL "}, parallel: {schedule: zero-bubble}, batch: {global: 4, sequence: 2048}}"},
    {"{nodes: {type: dgx-h100, count: 2}, fabric: {sharp: true}}",
     "{" SMALL "}, batch: {global: 64, sequence: 8192}}"},
};

static const rspn_result *tuned(const char *cluster, const char *job, rspn_tune_options options)
{
    rspn_result *result = NULL;
    rspn_error err;
    options.size = sizeof options;
    assert_done(rspn_tune(cluster_of(cluster), job_of(job), &options, &result, &err) == RSPN_OK,
                err);
    return kept(result);
}

/* Its dp is 0 if the keys that were drawn break a rule. */
static rspn_layout random_layout(dice *source, const rspn_placed_job *job)
{
    rspn_layout layout = rspn_layout_of(&job->spec);
    const int *values = layout.values;
    for (rspn_layout_key key = 0; key < RSPN_LAYOUT_KEYS; key++) {
        rspn_key_values choices = rspn_values_to_try(&job->spec, job->allotted_gpus, &layout, key);
        layout.values[key] = choices.items[roll(source, 0, choices.count - 1)];
        if (key == RSPN_KEY_PP)
            layout.dp = job->allotted_gpus / values[RSPN_KEY_TP] / values[RSPN_KEY_CP] /
                        values[RSPN_KEY_PP];
    }
    rspn_job_spec laid = rspn_job_laid_out(&job->spec, &layout);
    rspn_error broken;
    if (layout.dp > 0 && !rspn_layout_check(&laid, &broken))
        layout.dp = 0;
    return layout;
}

TEST(no_bound_is_above_its_step)
{
    dice source = {8};
    for (int i = 0; i < RSPN_COUNT(cases); i++) {
        const rspn_graph *graph = cluster_of(cases[i][0])->graph;
        const rspn_job_spec *given = &job_of(cases[i][1])->spec;
        rspn_scenario base;
        rspn_error err;
        assert_done(rspn_scenario_prepare(arena, graph, &given, 1, (rspn_step_options){.steps = 1},
                                          &base, &err),
                    err);
        rspn_group_timer *timer = rspn_group_timer_new(arena, graph);
        rspn_step_bounds *bounds =
            rspn_step_bounds_new(arena, timer, &base.jobs->spec, graph->spec->groups.items);
        for (int tried = 0; tried < 60;) {
            rspn_layout layout = random_layout(&source, base.jobs);
            if (layout.dp == 0)
                continue;
            tried++;
            rspn_scenario laid = rspn_scenario_laid_out(arena, &base, &layout);
            double step_s = 0;
            laid.options.engine = RSPN_FLOW_ENGINE;
            assert_done(rspn_variation_step_s(arena, &laid, (rspn_variation){0}, &step_s, &err),
                        err);
            /* One group stands for all of its shape, which can be 0.2% off. */
            for (rspn_known known = 0; known <= RSPN_KNOWN_CHUNKS; known++)
                assert_between(rspn_step_bound_s(bounds, laid.jobs, known), 0.01 * step_s,
                               1.002 * step_s);
            assert_between(rspn_pipeline_bound_s(bounds, graph, laid.jobs), 0.2 * step_s,
                           1.002 * step_s);
        }
    }
}

TEST(pruning_finds_what_an_exhaustive_search_does)
{
    for (int i = 0; i < RSPN_COUNT(cases); i++) {
        rspn_tune_options options = {.top = 3,
                                     .keep = i == 1   ? "micro,recompute,cp"
                                             : i == 4 ? "micro,recompute"
                                                      : NULL};
        const rspn_result *pruned = tuned(cases[i][0], cases[i][1], options);
        options.unpruned = true;
        const rspn_result *all = tuned(cases[i][0], cases[i][1], options);
        assert_near(number(all, "simulated"), number(all, "fitting"), 0);
        assert_true(number(pruned, "simulated") < number(all, "simulated"));
        for (int rank = 0; rank < 3; rank++)
            assert_near(number(pruned, "candidates[%d].step_s", rank),
                        number(all, "candidates[%d].step_s", rank), 1e-9);
    }
}

TEST(no_layout_that_is_typed_beats_it)
{
    double best_s = number(tuned(cases[0][0], cases[0][1], (rspn_tune_options){.top = 1}),
                           "candidates[0].step_s");
    for (int tp = 1; tp <= 8; tp *= 2)
        for (int pp = 1; tp * pp <= 16 && pp <= 8; pp *= 2) {
            const char *job = text("{" SMALL "}, batch: {global: 16, sequence: 4096}, "
                                   "parallel: {tp: %d, pp: %d, dp: %d}}",
                                   tp, pp, 16 / tp / pp);
            assert_true(best_s * (1 - 1e-9) <=
                        number(simulated(cases[0][0], job), "jobs[0].step_s"));
        }
}

TEST(a_layouts_settings_reproduce_it)
{
    for (int i = 0; i < RSPN_COUNT(cases); i++) {
        const rspn_result *result = tuned(cases[i][0], cases[i][1], (rspn_tune_options){.top = 8});
        for (int rank = 0; rank < rspn_result_count(result, "candidates"); rank++) {
            const char *settings[16];
            rspn_load_options options = {
                sizeof options, cases[i][1], settings,
                rspn_result_count(result, text("candidates[%d].set", rank))};
            for (int k = 0; k < options.setting_count; k++)
                settings[k] = words(result, "candidates[%d].set[%d]", rank, k);
            rspn_job *job = NULL;
            rspn_result *again = NULL;
            rspn_error err;
            assert_done(rspn_job_load("job", &options, &job, &err) == RSPN_OK &&
                            rspn_simulate(cluster_of(cases[i][0]), (const rspn_job *[]){job}, 1,
                                          &(rspn_simulate_options){sizeof(rspn_simulate_options),
                                                                   .no_advice = true, .steps = 1},
                                          &again, &err) == RSPN_OK,
                        err);
            rspn_job_free(job);
            assert_near(number(kept(again), "jobs[0].step_s"),
                        number(result, "candidates[%d].step_s", rank), 1e-12);
        }
    }
}

TEST(what_is_kept_stays)
{
    const rspn_result *result =
        tuned(cases[2][0], cases[2][1], (rspn_tune_options){.top = 9, .keep = "TP, sharding"});
    assert_true(rspn_result_count(result, "candidates") > 1);
    for (int rank = 0; rank < rspn_result_count(result, "candidates"); rank++) {
        assert_near(number(result, "candidates[%d].parallel.tp", rank), 2, 0);
        assert_string_equal(words(result, "candidates[%d].parallel.sharding", rank), "optimizer");
    }
    rspn_result *none = NULL;
    rspn_error err;
    rspn_tune_options options = RSPN_TUNE_OPTIONS_INIT;
    options.keep = "dp";
    assert_int_not_equal(
        rspn_tune(cluster_of(cases[2][0]), job_of(cases[2][1]), &options, &none, &err), RSPN_OK);
    assert_contains(err.message, "dp follows from the other degrees");
}

TEST(a_search_that_is_cut_short_says_how_far_off_it_could_be)
{
    const rspn_result *cut =
        tuned(cases[2][0], cases[2][1], (rspn_tune_options){.top = 1, .simulations = 1});
    double best_s =
        number(tuned(cases[2][0], cases[2][1], (rspn_tune_options){.top = 1}), "bound_s");
    assert_string_equal(words(cut, "findings[0].id"), "search-cut-short");
    assert_between(best_s, number(cut, "bound_s"), number(cut, "candidates[0].step_s"));
}

TEST(a_job_that_cannot_fit_is_an_error)
{
    const rspn_result *result =
        tuned(cases[0][0], "model: llama3-405b", (rspn_tune_options){.top = 1});
    assert_int_equal(rspn_result_count(result, "candidates"), 0);
    assert_string_equal(words(result, "findings[0].id"), "does-not-fit");
    assert_contains(rendered(result, RSPN_FORMAT_TABLE), "over: ");
}

RUN(CASE(no_bound_is_above_its_step), CASE(pruning_finds_what_an_exhaustive_search_does),
    CASE(no_layout_that_is_typed_beats_it), CASE(a_layouts_settings_reproduce_it),
    CASE(what_is_kept_stays), CASE(a_search_that_is_cut_short_says_how_far_off_it_could_be),
    CASE(a_job_that_cannot_fit_is_an_error))
