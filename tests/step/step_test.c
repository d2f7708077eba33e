#include "cluster/cluster.h"
#include "step/step.h"
#include "support.h"

/* With so small a vocabulary, all stages are alike. */
#define MODEL "model: {layers: 16, hidden: 4096, heads: 32, ffn: 16384, vocab: 8, sequence: 4096}\n"
#define EIGHT "nodes: {type: dgx-h100, count: 8}\n"
#define LAYER_PARAMETERS (12 * 4096.0 * 4096)
#define ACTIVATION_BYTES (2 * 4096.0 * 4096)

TEST(the_bubble_is_the_stages_less_one_over_the_micro_batches)
{
    for (int gpipe = 0; gpipe < 2; gpipe++) {
        for (int micro_batches = 2; micro_batches <= 32; micro_batches *= 4) {
            const rspn_result *result = simulated(
                EIGHT,
                text(MODEL "parallel: {pp: 4, dp: 16, schedule: %s}\nbatch: {global: %d, micro: 4}",
                     gpipe ? "gpipe" : "1f1b", 64 * micro_batches));
            assert_near(number(result, "jobs[0].bubble_s") / number(result, "jobs[0].compute_s"),
                        3.0 / micro_batches, 0.03);
        }
    }
}

TEST(each_kind_of_parallelism_moves_the_bytes_that_it_must)
{
    const char *layout = MODEL "batch: {global: 24}\nparallel: {tp: 8, pp: 2, dp: 4";
    const rspn_result *result = simulated(EIGHT, text("%s}", layout));
    /* Each sequence: 4 all-reduces a layer and one at either end, each 2 × 7 buffers round the
     * ring. */
    assert_near(number(result, "jobs[0].sent_bytes.tp"), 24 * (4 * 16 + 2) * 14 * ACTIVATION_BYTES,
                1e-9);
    /* Each sequence's activations forward and their gradients back. */
    assert_near(number(result, "jobs[0].sent_bytes.pp"), 24 * 2 * ACTIVATION_BYTES, 1e-9);
    /* 4-byte gradients scattered and 2-byte weights gathered, each 3 hops. */
    assert_near(number(result, "jobs[0].sent_bytes.dp"), 16 * LAYER_PARAMETERS * (4 + 2) * 3, 1e-3);
    result = simulated(EIGHT, text("%s, sharding: none, sequence_parallel: false}", layout));
    assert_near(number(result, "jobs[0].sent_bytes.dp"), 16 * LAYER_PARAMETERS * 4 * 6, 1e-3);
    assert_near(number(result, "jobs[0].sent_bytes.pp"), 24 * 2 * 8 * ACTIVATION_BYTES, 1e-9);
}

TEST(pipeline_sends_show_in_the_link_loads)
{
    const rspn_result *result = simulated("nodes: {gpu: h100, gpus: 1, count: 2}",
                                          MODEL "parallel: {pp: 2, dp: 1}\nbatch: {global: 5}");
    assert_string_equal(words(result, "links[1].level"), "nic");
    assert_near(number(result, "links[1].bytes"), 5 * ACTIVATION_BYTES, 1e-9);
    assert_near(number(result, "links[1].others_alike"), 3, 0);
}

/* With 16 buckets, only the last to leave and the first to return cannot be hidden. */
TEST(gradient_buckets_overlap_the_backward_pass)
{
    const char *job =
        MODEL "parallel: {dp: 64}\nbatch: {global: 256, micro: 4}\nframework: {bucket_parameters: ";
    double bucketed_s = number(simulated(EIGHT, text("%s1e6}", job)), "jobs[0].exposed_s.dp");
    double whole_s = number(simulated(EIGHT, text("%s1e12}", job)), "jobs[0].exposed_s.dp");
    assert_between(whole_s, 16 * LAYER_PARAMETERS * 6 / 400e9, 16 * LAYER_PARAMETERS * 6 / 300e9);
    assert_between(bucketed_s / whole_s, 1.0 / 16, 2.0 / 16);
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
                             const rspn_placed_job *jobs, int count, bool unpruned)
{
    rspn_step_outcome outcome;
    rspn_error err;
    assert_done(rspn_step_simulate(arena, cluster->graph, jobs, count,
                                   (rspn_step_options){.steps = 4, .unpruned = unpruned}, &outcome,
                                   &err),
                err);
    return outcome;
}

TEST(random_steps_add_up_and_pruning_changes_nothing)
{
    static const char *const routings[] = {"ecmp", "static", "adaptive"};
    dice source = {5};
    for (int round = 0; round < 40; round++) {
        const rspn_cluster *cluster =
            cluster_of(text("{nodes: {type: dgx-h100, count: 12, nics: %d, nic_speed: 50Gb/s}, "
                            "fabric: {switch_ports: 8, routing: %s}}",
                            1 << roll(&source, 1, 3), routings[round % 3]));
        int dp = roll(&source, 1, 3);
        rspn_placed_job job = {job_of(text(MODEL "parallel: {tp: %d, pp: %d, dp: %d, sharding: %s, "
                                                 "order: [%s]}\nbatch: {global: %d}",
                                           1 << roll(&source, 0, 3), roll(&source, 1, 4), dp,
                                           round % 2 ? "none" : "optimizer",
                                           round % 5 ? "tp" : "dp, tp", dp * roll(&source, 1, 6)))
                                   ->spec,
                               NULL};
        int *gpus = RSPN_NEW(arena, int, 96);
        for (int i = 0; i < 96; i++)
            gpus[i] = i / 8 * 5 % 12 * 8 + i % 8;
        job.gpus = gpus;
        rspn_step_time time = run(arena, cluster, &job, 1, false).jobs[0];
        double total_s = time.compute_s + time.bubble_s;
        for (int cause = 0; cause < RSPN_CAUSES; cause++) {
            assert_between(time.exposed_s[cause], 0, time.step_s);
            total_s += time.exposed_s[cause];
        }
        assert_near(total_s, time.step_s, 1e-9);
        assert_near(run(arena, cluster, &job, 1, true).jobs[0].step_s, time.step_s, 1e-9);
    }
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
    assert_near(number(beside, "jobs[1].steps"), 16, 0);
    assert_between(number(beside, "jobs[0].step_s") / number(apart, "jobs[0].step_s"), 1.5, 2);
    assert_contains(words(beside, "jobs[0].bottleneck"), "spine");
}

RUN(CASE(the_bubble_is_the_stages_less_one_over_the_micro_batches),
    CASE(each_kind_of_parallelism_moves_the_bytes_that_it_must),
    CASE(pipeline_sends_show_in_the_link_loads), CASE(gradient_buckets_overlap_the_backward_pass),
    CASE(a_slow_part_is_felt_and_named), CASE(random_steps_add_up_and_pruning_changes_nothing),
    CASE(jobs_contend_only_where_they_meet))
