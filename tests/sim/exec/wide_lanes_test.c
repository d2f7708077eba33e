#include <math.h>

#include "model.h"
#include "model/cluster/cluster.h"
#include "sim/exec/step.h"
#include "sim/training/lanes.h"
#include "sim/training/layout.h"
#include "support.h"

typedef struct {
    rspn_step_outcome outcome;
    int lanes;
} lanes_run;

static lanes_run run(rspn_arena *arena, const rspn_graph *graph, const rspn_job_spec *spec,
                     rspn_lane_width widest)
{
    int *gpus = RSPN_NEW(arena, int, rspn_job_gpus(spec));
    for (int i = 0; i < rspn_job_gpus(spec); i++)
        gpus[i] = i;
    rspn_placed_job job = {*spec, gpus, .pool = NULL};
    job.spec.node_gpus = graph->nodes->group->gpus;
    rspn_lanes *lanes = RSPN_NEW(arena, rspn_lanes, 1);
    rspn_step_input input = {graph, lanes, 1, {.steps = 1, .engine = RSPN_FLOW_ENGINE}};
    lanes_run ran;
    rspn_error err;
    assert_done(rspn_lanes_build(arena, graph, &job, widest, lanes, &err) &&
                    rspn_step_run(arena, &input, &ran.outcome, &err),
                err);
    ran.lanes = lanes->lanes.count;
    return ran;
}

static double bytes_on(const rspn_step_outcome *outcome, rspn_level level)
{
    double bytes = 0;
    for (int i = 0; i < outcome->resources->capacities.count; i++)
        bytes += rspn_resource_level(outcome->resources, i) == level ? outcome->bytes[i] : 0;
    return bytes;
}

/* Returns whether the lanes were widened. */
static bool assert_same_step(rspn_arena *arena, const rspn_graph *graph, const rspn_job_spec *job,
                             rspn_lane_width widest)
{
    rspn_arena *scratch = rspn_arena_child(arena);
    lanes_run wide = run(scratch, graph, job, widest);
    lanes_run plain = run(scratch, graph, job, RSPN_TENSOR_LANES);
    assert_near(wide.outcome.jobs->step_s, plain.outcome.jobs->step_s, 0.01);
    for (int cause = 0; cause < RSPN_CAUSES; cause++)
        assert_near(wide.outcome.jobs->sent_bytes[cause], plain.outcome.jobs->sent_bytes[cause],
                    1e-9);
    for (rspn_level level = RSPN_ON_LEAF_UPLINK; level <= RSPN_ON_SPINE_UPLINK; level++)
        assert_near(bytes_on(&wide.outcome, level), bytes_on(&plain.outcome, level), 1e-9);
    rspn_arena_free(scratch);
    return wide.lanes < plain.lanes;
}

/* Any that keeps the rules, and has from `gpus` to twice as many. */
static rspn_job_spec random_job(dice *source, int gpus, bool experts)
{
    for (;;) {
        int draws[9];
        for (int i = 0; i < RSPN_COUNT(draws); i++)
            draws[i] = roll(source, 0, 11);
        int dp = 8 * (1 + draws[3]);
        rspn_job_spec job =
            job_of(text("model: {" SHAPE ", tied: true, %s}\nbatch: {global: %d}\n"
                        "parallel: {tp: %d, cp: %d, pp: %d, dp: %d, ep: %d, sharding: %s, "
                        "ep_overlap: %s, order: [tp, cp, %s]}",
                        experts ? "experts: 32, top_k: 2" : "", dp * (1 + draws[4] % 4),
                        1 << draws[0] % 4, 1 + draws[1] % 2, 1 + draws[2] % 4, dp,
                        experts ? 4 << draws[5] % 3 : 1, rspn_sharding_names[draws[6] % 5],
                        experts && draws[7] % 2 && draws[4] % 4 ? "true" : "false",
                        draws[8] % 3 ? "dp" : "pp"))
                ->spec;
        job.node_gpus = 8;
        rspn_error broken_rule;
        if (rspn_job_gpus(&job) >= gpus && rspn_job_gpus(&job) <= 2 * gpus &&
            rspn_layout_check(&job, &broken_rule))
            return job;
    }
}

TEST(a_sample_of_the_nodes_gives_the_step_within_a_hundredth)
{
    dice source = {7};
    int sampled = 0;
    for (int round = 0; round < 30; round++) {
        const rspn_cluster *cluster = cluster_of(
            text("{nodes: {type: dgx-h100, count: 64, nics: %d}, fabric: {kind: %s, switch_ports: "
                 "16, oversubscription: %d}}",
                 2 << roll(&source, 0, 2), round % 2 ? "fat-tree" : "rail-optimized",
                 round % 3 ? 1 : 3));
        rspn_job_spec job = random_job(&source, 256, round % 5 == 0);
        sampled += assert_same_step(arena, cluster->graph, &job, RSPN_STAGE_LANES);
    }
    assert_between(sampled, 12, 28);
}

/* With one GPU a node NCCL takes PAT, and else a ring; with nothing sharded, trees. */
TEST(hops_between_the_same_leaves_are_routed_as_one)
{
    for (int gpus = 1; gpus <= 2; gpus++) {
        const rspn_cluster *cluster = cluster_of(text(
            "{nodes: {type: dgx-h100, count: 410, gpus: %d, nics: %d}, fabric: {switch_ports: 24}}",
            gpus, gpus));
        for (int sharding = 0; sharding < 2; sharding++) {
            const rspn_job *job = job_of(
                text(MODEL "parallel: {pp: 2, tp: 1, dp: %d, sharding: %s}\nbatch: {global: %d}",
                     205 * gpus, rspn_sharding_names[sharding], 410 * gpus));
            rspn_job_spec spec = job->spec;
            spec.ep = 1;
            assert_true(assert_same_step(arena, cluster->graph, &spec, RSPN_STAGE_LANES));
        }
    }
}

TEST(lanes_as_wide_as_their_experts_give_the_step_within_a_hundredth)
{
    dice source = {2};
    for (int round = 0; round < 8; round++) {
        const rspn_cluster *cluster = cluster_of(text(
            "{nodes: {type: dgx-h100, count: 128}, fabric: {kind: %s, routing: %s, "
            "oversubscription: %d}, faults: [%s]}",
            round % 2 ? "fat-tree" : "rail-optimized", round % 3 ? "ecmp" : "adaptive",
            1 + 2 * roll(&source, 0, 1),
            round % 3 ? ""
                      : "{gpu: 'node3:gpu1', slowdown: 1.2}, {nic: 'node9:nic0', speed: 50Gb/s}"));
        rspn_job_spec job = random_job(&source, 512, true);
        assert_true(assert_same_step(arena, cluster->graph, &job, RSPN_EXPERT_LANES));
    }
}

TEST(a_sample_misses_no_fault_that_was_edited_into_a_graph)
{
    rspn_graph *graph =
        rspn_graph_copy(arena, cluster_of("nodes: {type: dgx-h100, count: 64}")->graph);
    graph->gpus[250].slowdown = 2;
    rspn_job_spec job = random_job(&(dice){1}, 256, false);
    assert_false(assert_same_step(arena, graph, &job, RSPN_STAGE_LANES));
}

TEST(nodes_and_groups_that_differ_are_not_sampled)
{
    static const char *const cases[][2] = {
        {"domain: 4", "tp: 1, pp: 1, dp: 288"},
        {"gpus: 6, nics: 6", "tp: 4, pp: 1, dp: 72"},
        {"nics: 8", "tp: 2, pp: 3, dp: 48, order: [tp, cp, pp]"}};
    for (int i = 0; i < RSPN_COUNT(cases); i++) {
        const rspn_graph *graph =
            cluster_of(text("nodes: {type: dgx-h100, count: 48, %s}", cases[i][0]))->graph;
        rspn_job_spec job =
            job_of(text(MODEL "parallel: {ep: 1, %s}\nbatch: {global: 288}", cases[i][1]))->spec;
        assert_false(assert_same_step(arena, graph, &job, RSPN_STAGE_LANES));
    }
}

RUN(CASE(nodes_and_groups_that_differ_are_not_sampled),
    CASE(a_sample_misses_no_fault_that_was_edited_into_a_graph),
    CASE(a_sample_of_the_nodes_gives_the_step_within_a_hundredth),
    CASE(hops_between_the_same_leaves_are_routed_as_one),
    CASE(lanes_as_wide_as_their_experts_give_the_step_within_a_hundredth))
