/* The executor runs any program, in any order of blocks. This one is no pipeline. */
#include <math.h>

#include "model/cluster/cluster.h"
#include "sim/exec/step.h"
#include "support.h"

enum { LOAD, WORK, SYNC, BLOCKS };
enum { CAUSE = 2 };

static const int sequence[] = {LOAD, WORK, WORK, SYNC, WORK, SYNC};

static bool next_in_sequence(const rspn_block_order *order, rspn_position *position)
{
    if (++position->counters[0] == order->length)
        return false;
    position->block = sequence[position->counters[0]];
    return true;
}

static const char *block_name(rspn_arena *arena, const rspn_block_order *order,
                              const rspn_position *position)
{
    (void)order;
    return rspn_arena_printf(arena, "%c%d", "LWS"[position->block], position -> counters[0]);
}

/* The bytes go from the first GPU to the second, with no latency. */
static bool plain_copy(rspn_router *router, rspn_ranks ranks, double bytes, rspn_transfer *out,
                       rspn_error *err)
{
    (void)err;
    rspn_plan *plan = RSPN_NEW(router->arena, rspn_plan, 1);
    rspn_route_local(router, ranks.gpus[0], ranks.gpus[1], 1);
    plan->load = rspn_take_shape(&router->resources, router->arena);
    plan->sent_fraction = 1;
    RSPN_PUSH(router->arena, plan->streams, (rspn_plan_stream){plan->load, INFINITY, 1});
    *out = (rspn_transfer){.plan = plan, .bytes = bytes, .wire_bytes = bytes};
    return true;
}

/* LOAD computes for 1 s. WORK computes for 2 s and posts a copy of 5 GB. SYNC waits for all copies
 * and computes for 0.5 s. */
static const rspn_program *write_program(rspn_arena *arena)
{
    static const rspn_block_order order = {next_in_sequence, block_name, RSPN_COUNT(sequence), 1};
    rspn_program_writer writer = rspn_program_new(arena, "batches", BLOCKS, 1);
    writer.program->order = &order;
    rspn_write_compute(&writer, 1);
    rspn_begin_block(&writer, WORK, 3);
    rspn_write_compute(&writer, 2);
    rspn_write_post(&writer, rspn_posting_of(0, RSPN_SEND_RECEIVE, 5e9));
    rspn_begin_block(&writer, SYNC, 2);
    rspn_write_drain(&writer, 0, 0);
    rspn_write_compute(&writer, 0.5);
    return writer.program;
}

/* A copy takes 5 s, and starts once both lanes have posted it and the one before has ended. The
 * second GPU computes at half speed, so it sets the pace:
 *
 *   block   LOAD  WORK  WORK   SYNC   WORK   SYNC
 *   compute 0-2   2-6   6-10   16-17  17-21  26-27
 *   copy          6-11  11-16         21-26
 *
 * It computes for 16 s, and waits for 6 + 5. */
TEST(blocks_run_in_the_order_that_the_program_gives)
{
    static const int gpus[] = {0, 1};
    const rspn_graph *graph =
        cluster_of("{nodes: {gpu: h100, count: 1, nvlink_speed: 1GB/s}, constants: {gpu: "
                   "{nvlink_efficiency: 1}}, faults: {gpu: 'node0:gpu1', slowdown: 2}}")
            ->graph;
    const rspn_program *program = write_program(arena);
    rspn_lanes lanes = {0};
    int group = rspn_lanes_add_group(
        arena, &lanes,
        (rspn_process_group){"copies", CAUSE, {gpus, 1, 2}, .make_transfer = plain_copy});
    for (int gpu = 0; gpu < 2; gpu++)
        rspn_lanes_join(&lanes, rspn_lanes_add(arena, &lanes, graph, program, gpu), 0, group);

    rspn_step_input input = {graph, &lanes, 1, {.steps = 1, .timeline = true}};
    rspn_step_outcome outcome;
    rspn_error err;
    assert_done(rspn_step_run(arena, &input, &outcome, &err), err);
    assert_near(outcome.jobs->step_s, 27, 1e-12);
    assert_near(outcome.jobs->compute_s, 16, 1e-12);
    assert_near(outcome.jobs->bubble_s, 0, 0);
    assert_near(outcome.jobs->exposed_s[CAUSE], 11, 1e-12);
    assert_near(outcome.jobs->sent_bytes[CAUSE], 15e9, 1e-12);

    const rspn_track *blocks = &outcome.timeline.items[1]->tracks.items[RSPN_PASS_TRACK];
    const char *seen = "";
    for (int i = 0; i < blocks->spans.count; i++) {
        rspn_timed_span span = blocks->spans.items[i];
        seen = text("%s %s:%g-%g", seen, span.name, span.start_s, span.end_s);
    }
    assert_string_equal(seen, " L0:0-2 W1:2-6 W2:6-10 S3:16-17 W4:17-21 S5:26-27");
}

RUN(CASE(blocks_run_in_the_order_that_the_program_gives))
