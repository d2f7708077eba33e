#include <math.h>

#include "base/util/buffer.h"
#include "model.h"
#include "model/cluster/cluster.h"
#include "sim/exec/step.h"
#include "sim/route/router.h"
#include "sim/training/lanes.h"
#include "sim/training/layout.h"
#include "support.h"

TEST(pipeline_sends_show_in_the_link_loads)
{
    const rspn_result *result = simulated("nodes: {gpu: h100, gpus: 1, count: 2}",
                                          MODEL "parallel: {pp: 2, dp: 1}\nbatch: {global: 5}");
    assert_string_equal(words(result, "links[1].level"), "nic");
    assert_near(number(result, "links[1].bytes"), 5 * ACTIVATION_BYTES, 1e-9);
    assert_near(number(result, "links[1].others_alike"), 3, 0);
}

TEST(a_slow_part_is_felt_and_named)
{
    const char *job = MODEL "parallel: {tp: 8, dp: 8}\nbatch: {global: 32}";
    const rspn_result *healthy = simulated(EIGHT, job);
    const rspn_result *faulty = simulated(EIGHT "faults: {nic: 'node5:nic3', speed: 25Gb/s}", job);
    assert_string_equal(words(healthy, "jobs[0].bottleneck_cause"), "tp");
    assert_string_equal(words(faulty, "jobs[0].bottleneck_cause"), "dp");
    assert_contains(words(faulty, "jobs[0].bottleneck"), "node5:nic3");
    assert_near(number(simulated(EIGHT "faults: {gpu: 'node2:gpu6', slowdown: 1.5}", job),
                       "jobs[0].compute_s"),
                1.5 * number(healthy, "jobs[0].compute_s"), 1e-12);
    assert_string_equal(words(simulated(EIGHT, MODEL "parallel: {dp: 1}"), "jobs[0].bottleneck"),
                        "compute");
}

static rspn_step_outcome run(rspn_arena *arena, const rspn_cluster *cluster,
                             const rspn_placed_job *job, rspn_step_options options)
{
    rspn_step_outcome outcome;
    rspn_error err;
    options.steps = 1;
    options.engine = RSPN_FLOW_ENGINE;
    rspn_lanes *lanes = RSPN_NEW(arena, rspn_lanes, 1);
    assert_done(rspn_lanes_build(arena, cluster->graph, job, RSPN_TENSOR_LANES, lanes, &err) &&
                    rspn_step_run(arena, &(rspn_step_input){cluster->graph, lanes, 1, options},
                                  &outcome, &err),
                err);
    return outcome;
}

static const char *pick(dice *source, const char *const *choices)
{
    int count = 0;
    while (choices[count] != NULL)
        count++;
    return choices[roll(source, 0, count - 1)];
}

/* Any that keeps the rules and needs at most 96 GPUs. */
static rspn_job_spec random_job(dice *source)
{
    static const char *const frameworks[] = {"megatron", "fsdp", "deepspeed", "nanotron", NULL};
    static const char *const extras[] = {"",
                                         "tp_overlap: true",
                                         "sequence_parallel: false",
                                         "shard_group: 2",
                                         "order: [dp, tp]",
                                         "order: [tp, pp]",
                                         "ep_overlap: true",
                                         NULL};
    for (;;) {
        int draws[8];
        for (int i = 0; i < RSPN_COUNT(draws); i++)
            draws[i] = roll(source, 0, 11);
        const char *parallel =
            text("tp: %d, cp: %d, pp: %d, dp: %d, virtual_stages: %d, ep: %d, expert_tp: %d",
                 1 << draws[0] % 4, 1 + draws[1] % 2, 1 + draws[2] % 4, 1 + draws[3] % 4,
                 1 + draws[4] % 3, 1 << draws[5] % 3, 1 + draws[6] % 2);
        parallel = text("%s, schedule: %s", parallel, pick(source, rspn_schedule_names));
        parallel = text("%s, sharding: %s", parallel, pick(source, rspn_sharding_names));
        parallel = text("%s, %s", parallel, pick(source, extras));
        rspn_job_spec job =
            job_of(text("model: {" SHAPE
                        ", tied: true, %s}\nparallel: {%s}\nbatch: {global: %d}\nframework: %s",
                        draws[5] % 3 > 0 ? "experts: 8, top_k: 2, dense_layers: 3, shared_ffn: 512"
                                         : "",
                        parallel, (1 + draws[3] % 4) * (1 + draws[7] % 7),
                        pick(source, frameworks)))
                ->spec;
        job.node_gpus = 8;
        rspn_error broken_rule;
        if (rspn_job_gpus(&job) <= 96 && rspn_layout_check(&job, &broken_rule))
            return job;
    }
}

/* A schedule that locked up would stop the run. */
TEST(random_steps_add_up_and_the_short_cuts_change_nothing)
{
    static const char *const routings[] = {"ecmp", "static", "adaptive"};
    dice source = {5};
    int folded = 0;
    for (int round = 0; round < 60; round++) {
        const rspn_cluster *cluster =
            cluster_of(text("{nodes: {type: dgx-h100, count: 12, nics: %d, nic_speed: 50Gb/s}, "
                            "fabric: {switch_ports: 8, routing: %s}, faults: [%s]}",
                            1 << roll(&source, 1, 3), routings[round % 3],
                            round % 4 ? "" : "{gpu: 'node0:gpu2', slowdown: 1.2}"));
        int *gpus = RSPN_NEW(arena, int, 96);
        for (int i = 0; i < 96; i++)
            gpus[i] = round % 2 ? i : i / 8 * 5 % 12 * 8 + i % 8;
        rspn_placed_job job = {random_job(&source), gpus, .pool = NULL};
        rspn_step_outcome quick = run(arena, cluster, &job, (rspn_step_options){0});
        rspn_step_outcome plain =
            run(arena, cluster, &job, (rspn_step_options){.unpruned = true, .unfolded = true});
        rspn_step_time time = quick.jobs[0];
        double total_s = time.compute_s + time.bubble_s;
        for (int cause = 0; cause < RSPN_CAUSES; cause++) {
            assert_between(time.exposed_s[cause], 0, time.step_s);
            total_s += time.exposed_s[cause];
        }
        assert_near(total_s, time.step_s, 1e-9);
        assert_between(time.perfect_network_s, (time.compute_s + time.bubble_s) * (1 - 1e-9),
                       time.step_s);
        assert_near(plain.jobs[0].step_s, time.step_s, 1e-6);
        assert_near(plain.jobs[0].network_busy_s, time.network_busy_s, 1e-6);
        assert_near(run(arena, cluster, &job, (rspn_step_options){.unfolded = true}).jobs[0].step_s,
                    time.step_s, 1e-9);
        assert_near(run(arena, cluster, &job, (rspn_step_options){.timeline = true}).jobs[0].step_s,
                    time.step_s, 0);
        folded += quick.lanes_run < plain.lanes_run;
    }
    assert_between(folded, 15, 60);
}

/* A slow GPU sets apart its own pipeline. */
TEST(a_regular_job_folds_to_a_lane_a_stage)
{
    int *gpus = RSPN_NEW(arena, int, 512);
    for (int i = 0; i < 512; i++)
        gpus[i] = i;
    rspn_placed_job job = {
        job_of(MODEL "parallel: {tp: 8, pp: 4, dp: 16}\nbatch: {global: 64}")->spec, gpus,
        .pool = NULL};
    const char *cluster = "nodes: {type: dgx-h100, count: 64}\n";
    assert_int_equal(run(arena, cluster_of(cluster), &job, (rspn_step_options){0}).lanes_run, 4);
    assert_int_equal(run(arena,
                         cluster_of(text("%sfaults: {gpu: 'node9:gpu0', slowdown: 2}", cluster)),
                         &job, (rspn_step_options){0})
                         .lanes_run,
                     8);
}

/* Here the stages' all-to-alls keep delaying each other, and rounding alone would move the step by
 * nearly 1%. */
TEST(folding_changes_nothing_where_contention_is_chaotic)
{
    const rspn_cluster *cluster = cluster_of(
        "{nodes: {type: dgx-h100, count: 256}, fabric: {kind: fat-tree, oversubscription: 7}}");
    const rspn_job *job =
        job_of("{model: deepseek-v3, parallel: {tp: 1, pp: 16, dp: 128, ep: 64, schedule: "
               "zero-bubble, ep_overlap: true, imbalance: 1.1}, "
               "batch: {global: 15360, sequence: 4096}, precision: fp8, recompute: full, "
               "framework: {name: megatron, fused_dispatch: true}}");
    double steps_s[2];
    for (int plain = 0; plain < 2; plain++) {
        rspn_simulate_options options = RSPN_SIMULATE_OPTIONS_INIT;
        options.no_advice = true;
        options.no_fold = plain;
        rspn_result *result = NULL;
        rspn_error err;
        assert_done(rspn_simulate(cluster, &job, 1, &options, &result, &err) == RSPN_OK, err);
        steps_s[plain] = number(kept(result), "jobs[0].step_s");
    }
    assert_near(steps_s[0], steps_s[1], 1e-9);
}

/* Each of two leaves has lost 2 of its 8 spines, and not the same ones. So they have 4 in common,
 * and 6 once that is evened out. */
TEST(clustered_faults_are_evened_out_only_when_asked)
{
    const rspn_cluster *cluster =
        cluster_of("{nodes: {type: dgx-h100, count: 24, gpus: 1, nics: 1, nic_speed: 10Gb/s}, "
                   "fabric: {switch_ports: 16, spine: {count: 8}}, faults: ["
                   "{link: [leaf0, spine0], down: true}, {link: [leaf0, spine1], down: true}, "
                   "{link: [leaf1, spine2], down: true}, {link: [leaf1, spine3], down: true}]}");
    int gpus[16];
    for (int i = 0; i < RSPN_COUNT(gpus); i++)
        gpus[i] = i % 2 * 8 + i / 2;
    rspn_placed_job job = {
        job_of(MODEL "parallel: {tp: 1, pp: 1, dp: 16}\nbatch: {global: 16}")->spec, gpus,
        .pool = NULL};
    rspn_step_outcome plain = run(arena, cluster, &job, (rspn_step_options){0});
    rspn_step_outcome even = run(arena, cluster, &job, (rspn_step_options){.even_faults = true});
    assert_true(even.evened && !plain.evened);
    assert_near(plain.jobs[0].network_busy_s / even.jobs[0].network_busy_s, 6.0 / 4, 0.02);
}

static const char *dead_uplinks(rspn_arena *arena, dice *source, int count, int leaves, int spines)
{
    rspn_buffer faults = {.arena = arena};
    for (int i = 0; i < count; i++)
        rspn_buffer_printf(&faults, "{link: [leaf%d, spine%d], down: true}, ",
                           roll(source, 0, leaves - 1), roll(source, 0, spines - 1));
    return rspn_buffer_text(&faults);
}

TEST(scattered_faults_are_evened_out_within_a_hundredth)
{
    dice source = {21};
    const char *form = "{nodes: {type: dgx-h100, count: %d}, fabric: {switch_ports: %d, spine: "
                       "{count: %d}}, faults: [%s]}";
    for (int round = 0; round < 4; round++) {
        const rspn_cluster *cluster =
            cluster_of(text(form, 256, 64, 32, dead_uplinks(arena, &source, 20, 64, 32)));
        int *gpus = RSPN_NEW(arena, int, 2048);
        for (int i = 0; i < 2048; i++)
            gpus[i] = i / 8 * (round % 2 ? 1 : 77) % 256 * 8 + i % 8;
        const char *keys =
            round < 2 ? MODEL "parallel: {tp: 8, pp: 4, dp: 64}\nbatch: {global: 512}"
                      : EXPERTS "parallel: {tp: 1, pp: 2, dp: 1024, ep: 16}\nbatch: {global: 2048}";
        rspn_placed_job job = {job_of(keys)->spec, gpus, .pool = NULL};
        rspn_step_outcome even =
            run(arena, cluster, &job, (rspn_step_options){.even_faults = true});
        assert_true(even.evened);
        assert_near(even.jobs->step_s,
                    run(arena, cluster, &job, (rspn_step_options){0}).jobs->step_s, 0.01);
    }
    for (int leaves = 1; leaves <= 256; leaves *= 256) {
        const char *faults = dead_uplinks(arena, &source, 30, leaves, 128);
        assert_int_equal(
            rspn_faults_are_scattered(cluster_of(text(form, 4096, 256, 128, faults))->graph),
            leaves > 1);
    }
}

/* Dispatches and gradients cross NVLink on their way to the NICs, beside tensor collectives. */
TEST(keeping_local_transfers_apart_changes_a_step_by_under_a_hundredth)
{
    dice source = {5};
    int differing = 0;
    for (int round = 0; round < 12; round++) {
        const rspn_cluster *cluster =
            cluster_of(text("{nodes: {type: dgx-h100, count: 16, nics: %d}, fabric: {routing: %s}}",
                            2 << roll(&source, 0, 2), round % 2 ? "ecmp" : "adaptive"));
        int tp = 2 << roll(&source, 0, 1);
        int pp = 1 << roll(&source, 0, 2);
        int *gpus = RSPN_NEW(arena, int, 128);
        for (int i = 0; i < 128; i++)
            gpus[i] = i;
        const char *keys =
            text(EXPERTS "parallel: {tp: %d, pp: %d, dp: %d, ep: 8}\nbatch: {global: 512}", tp, pp,
                 128 / tp / pp);
        rspn_placed_job job = {job_of(keys)->spec, gpus, .pool = NULL};
        double quick_s = run(arena, cluster, &job, (rspn_step_options){0}).jobs->step_s;
        double plain_s =
            run(arena, cluster, &job, (rspn_step_options){.unpruned = true}).jobs->step_s;
        assert_near(quick_s, plain_s, 0.01);
        differing += fabs(quick_s / plain_s - 1) > 1e-6;
    }
    assert_true(differing > 0);
}

/* Any fault, here on a node that the job lacks, has every hop routed. */
TEST(merged_hops_change_a_step_by_under_a_hundredth)
{
    const char *job = MODEL "parallel: {tp: 1, pp: 1, dp: 1500}\nbatch: {global: 1500}";
    const char *form = "{nodes: {type: dgx-h100, gpus: 1, nics: 1, count: 1501}, "
                       "fabric: {oversubscription: %d}, faults: [%s]}";
    for (int ratio = 1; ratio <= 7; ratio += 6)
        assert_near(number(simulated(text(form, ratio, ""), job), "jobs[0].exposed_s.dp"),
                    number(simulated(text(form, ratio, "{gpu: 'node1500:gpu0', slowdown: 2}"), job),
                           "jobs[0].exposed_s.dp"),
                    0.01);
}

static const rspn_result *side_by_side(const rspn_cluster *cluster, const char *first,
                                       const char *second)
{
    const char *job = MODEL "parallel: {dp: 16}\nbatch: {global: 16}\nnodes: ";
    const rspn_job *jobs[] = {job_of(text("%s%s", job, first)), job_of(text("%s%s", job, second))};
    rspn_result *result = NULL;
    rspn_error err;
    assert_done(rspn_simulate(cluster, jobs, 2, NULL, &result, &err) == RSPN_OK, err);
    return kept(result);
}

TEST(jobs_contend_only_where_they_meet)
{
    const rspn_cluster *cluster =
        cluster_of("{nodes: {type: dgx-h100, count: 8, nic_speed: 25Gb/s}, fabric: {kind: "
                   "fat-tree, leaf: {down: 16, up: 8}}}");
    const rspn_result *apart = side_by_side(cluster, "node[0,2]", "node[4,6]");
    const rspn_result *beside = side_by_side(cluster, "node[0,2]", "node[1,3]");
    assert_near(number(apart, "jobs[0].steps"), 1, 0);
    assert_near(number(beside, "jobs[1].steps"), 2, 0); /* they keep in lockstep */
    assert_between(number(beside, "jobs[0].step_s") / number(apart, "jobs[0].step_s"), 1.5, 2);
    assert_contains(words(beside, "jobs[0].bottleneck"), "spine");
}

static const rspn_result *stepped(const rspn_cluster *cluster, const rspn_job *const *jobs,
                                  int steps)
{
    rspn_simulate_options options = RSPN_SIMULATE_OPTIONS_INIT;
    options.steps = steps;
    options.no_advice = true;
    options.seed = 0;
    options.engine = "flows";
    rspn_result *result = NULL;
    rspn_error err;
    assert_done(rspn_simulate(cluster, jobs, 2, &options, &result, &err) == RSPN_OK, err);
    return kept(result);
}

TEST(steps_stop_early_only_within_a_hundredth_of_their_mean)
{
    dice source = {3};
    int early = 0;
    for (int round = 0; round < 30; round++) {
        const rspn_cluster *cluster = cluster_of(
            text("{nodes: {type: dgx-h100, count: 8, nic_speed: %dGb/s}, fabric: {kind: fat-tree, "
                 "routing: %s, leaf: {down: 16, up: 8}}}",
                 25 << roll(&source, 0, 4), round % 2 ? "ecmp" : "adaptive"));
        const rspn_job *jobs[2];
        for (int i = 0; i < 2; i++)
            jobs[i] = job_of(text(MODEL "parallel: {dp: 32}\nbatch: {global: %d}\nnodes: node[%s]",
                                  32 * roll(&source, 1, 6), i == 0 ? "0,2,4,6" : "1,3,5,7"));
        const rspn_result *steady = stepped(cluster, jobs, 0);
        const rspn_result *whole = stepped(cluster, jobs, 16);
        for (int i = 0; i < 2; i++) {
            assert_between(number(whole, "jobs[%d].steps", i), 16, INFINITY);
            assert_near(number(steady, "jobs[%d].step_s", i), number(whole, "jobs[%d].step_s", i),
                        0.01);
        }
        early += number(steady, "jobs[0].steps") < number(whole, "jobs[0].steps");
    }
    assert_between(early, 5, 25);
}

TEST(light_congestion_under_credits_needs_no_packets)
{
    dice source = {4};
    for (int round = 0; round < 3; round++) {
        const rspn_cluster *cluster =
            cluster_of(text("{nodes: {type: dgx-h100, count: 4}, fabric: {kind: fat-tree, leaf: "
                            "{down: 8, up: %d}}}",
                            2 << round % 2));
        const rspn_job *job =
            job_of(text(MODEL "parallel: {tp: 8, pp: %d, dp: %d}\nbatch: {global: %d}",
                        1 + round / 2, 4 >> round / 2, 64 * roll(&source, 3, 5)));
        const rspn_result *results[2];
        for (int packets = 0; packets < 2; packets++) {
            rspn_simulate_options options = RSPN_SIMULATE_OPTIONS_INIT;
            options.no_advice = true;
            options.engine = packets ? "packets" : "auto";
            rspn_result *result = NULL;
            rspn_error err;
            assert_done(rspn_simulate(cluster, &job, 1, &options, &result, &err) == RSPN_OK, err);
            results[packets] = kept(result);
        }
        assert_between(number(results[0], "jobs[0].network.share"), 0.01, 0.05);
        assert_near(number(results[0], "jobs[0].step_s"), number(results[1], "jobs[0].step_s"),
                    0.01);
    }
}

RUN(CASE(light_congestion_under_credits_needs_no_packets),
    CASE(pipeline_sends_show_in_the_link_loads), CASE(a_slow_part_is_felt_and_named),
    CASE(random_steps_add_up_and_the_short_cuts_change_nothing),
    CASE(a_regular_job_folds_to_a_lane_a_stage),
    CASE(folding_changes_nothing_where_contention_is_chaotic),
    CASE(clustered_faults_are_evened_out_only_when_asked),
    CASE(scattered_faults_are_evened_out_within_a_hundredth),
    CASE(keeping_local_transfers_apart_changes_a_step_by_under_a_hundredth),
    CASE(merged_hops_change_a_step_by_under_a_hundredth), CASE(jobs_contend_only_where_they_meet),
    CASE(steps_stop_early_only_within_a_hundredth_of_their_mean))
