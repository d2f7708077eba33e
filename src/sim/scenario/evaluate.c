#include "sim/scenario/evaluate.h"

#include <assert.h>
#include <math.h>

#include "model/job/model.h"
#include "sim/training/kernel.h"

/* A job that never reaches a checkpoint keeps nothing. This keeps its figures finite. */
#define LEAST_GOODPUT 1e-9

static bool serves(const rspn_placed_job *job)
{
    return job->lanes == NULL && job->spec.mode == RSPN_INFERENCE;
}

bool rspn_job_lanes(rspn_arena *arena, const rspn_graph *graph, const rspn_placed_job *job,
                    rspn_lanes *out, rspn_error *err)
{
    rspn_serving_traffic traffic;
    if (!serves(job))
        return rspn_lanes_build(arena, graph, job, RSPN_TENSOR_LANES, out, err);
    if (!rspn_serving_traffic_make(arena, graph, job, RSPN_NO_SEED, &traffic, err))
        return false;
    *out = traffic.lanes[RSPN_DECODE_POOL];
    return true;
}

/* What the executor runs: each job, and after them all the further parts of those that serve. */
typedef struct {
    RSPN_VEC(rspn_lanes) parts;
    rspn_ints owners;              /* by part */
    rspn_serving_traffic *serving; /* by job */
} scenario_parts;

/* A timeline's diagrams, packets and a checkpoint's upload all need the loads of every node. */
static rspn_lane_width widest_lanes(const rspn_scenario *scenario)
{
    rspn_step_options options = scenario->options;
    if (options.unfolded || options.exact)
        return RSPN_TENSOR_LANES;
    return scenario->job_count > 1 || options.timeline || options.engine == RSPN_PACKET_ENGINE ||
                   scenario->jobs->spec.checkpoint.wanted
               ? RSPN_EXPERT_LANES
               : RSPN_STAGE_LANES;
}

static bool list_parts(rspn_arena *arena, const rspn_scenario *scenario, scenario_parts *out,
                       rspn_error *err)
{
    *out = (scenario_parts){.serving = RSPN_NEW(arena, rspn_serving_traffic, scenario->job_count)};
    for (int i = 0; i < scenario->job_count; i++) {
        const rspn_placed_job *job = &scenario->jobs[i];
        rspn_serving_traffic *traffic = &out->serving[i];
        if (serves(job) ? !rspn_serving_traffic_make(arena, scenario->graph, job,
                                                     scenario->options.seed, traffic, err)
                        : !rspn_lanes_build(arena, scenario->graph, job, widest_lanes(scenario),
                                            traffic->lanes, err))
            return false;
        RSPN_PUSH(arena, out->parts, traffic->lanes[0]);
        RSPN_PUSH(arena, out->owners, i);
    }
    for (int i = 0; i < scenario->job_count; i++)
        for (int part = 1; part < out->serving[i].parts; part++) {
            RSPN_PUSH(arena, out->parts, out->serving[i].lanes[part]);
            RSPN_PUSH(arena, out->owners, i);
        }
    return true;
}

static void name_owners(const rspn_ints *owners, const rspn_step_outcome *outcome)
{
    assert(owners->items != NULL);
    for (int i = 0; i < outcome->timeline.count; i++)
        outcome->timeline.items[i]->job = owners->items[outcome->timeline.items[i]->job];
    RSPN_EACH_OF (rspn_victim, victim, outcome->congestion.victims)
        victim->who = owners->items[victim->who / RSPN_MOST_CAUSES] * RSPN_MOST_CAUSES +
                      victim->who % RSPN_MOST_CAUSES;
}

static void add_serving(const scenario_parts *all, int job, const rspn_step_outcome *outcome,
                        rspn_job_figures *figures)
{
    rspn_step_time ran[RSPN_MOST_SERVING_PARTS];
    for (int part = job, count = 0; count < all->serving[job].parts; part++)
        if (all->owners.items[part] == job)
            ran[count++] = outcome->jobs[part];
    rspn_serving_figures(&all->serving[job], ran, &figures->step, &figures->serving);
}

/* Fills in each job's step, checkpoint and serving times. */
static bool time_jobs(rspn_arena *arena, const rspn_scenario *scenario, rspn_evaluation *out,
                      rspn_error *err)
{
    int count = scenario->job_count;
    *out = (rspn_evaluation){RSPN_NEW(arena, rspn_job_figures, count),
                             .traffic_arena = rspn_arena_child(arena)};
    scenario_parts all;
    if (!list_parts(out->traffic_arena, scenario, &all, err))
        return false;
    rspn_step_input input = {scenario->graph, all.parts.items, all.parts.count, scenario->options};
    if (!rspn_step_run(out->traffic_arena, &input, &out->traffic, err))
        return false;
    name_owners(&all.owners, &out->traffic);
    input.options.timeline = false;
    for (int i = 0; i < count; i++) {
        const rspn_placed_job *job = &scenario->jobs[i];
        rspn_job_figures *figures = &out->jobs[i];
        figures->step = out->traffic.jobs[i];
        if (job->spec.islands > 1 &&
            !rspn_add_island_sync(arena, input, job, &figures->step, &figures->sync, err))
            return false;
        figures->checkpoint.step_s = figures->step.step_s;
        if (job->spec.checkpoint.wanted &&
            !rspn_add_checkpoints(arena, input, i, job, &figures->step, &figures->checkpoint, err))
            return false;
        if (serves(job))
            add_serving(&all, i, &out->traffic, figures);
    }
    return true;
}

static void add_throughput(const rspn_graph *graph, const rspn_placed_job *placed,
                           rspn_job_figures *figures)
{
    const rspn_job_spec *job = &placed->spec;
    const rspn_checkpointing *checkpoint = &figures->checkpoint;
    bool training = job->mode == RSPN_TRAINING;
    double step_s = figures->step.step_s;
    double peak_flops_per_s = 0;
    for (int rank = 0; rank < rspn_job_gpus(job); rank++)
        peak_flops_per_s += rspn_peak_flops_per_s(
            &rspn_node_of(graph, placed->gpus[rank])->group->gpu, job->precision);
    double flops = (training ? 3 : 1) * rspn_model_forward_flops_per_token(
                                            &job->model, job->mtp_layers, job->sequence, false);
    figures->tokens = training ? (double)job->global_batch * job->sequence
                               : figures->serving.state.tokens_per_s * step_s;
    figures->tokens_per_s = figures->tokens / step_s;
    figures->mfu = figures->tokens_per_s * flops / peak_flops_per_s;
    if (job->run.tokens > 0)
        figures->run = rspn_time_whole_run(job, *checkpoint, job->run.spares, 1);
    double goodput = job->run.tokens > 0 ? figures->run.goodput : checkpoint->goodput;
    if (checkpoint->mtbf_s > 0 || figures->run.stragglers_s > 0)
        figures->lost_work_s = fmax(0, checkpoint->step_s / fmax(LEAST_GOODPUT, goodput) - step_s);
    figures->net_tokens_per_s = figures->tokens / (step_s + figures->lost_work_s);
}

bool rspn_scenario_evaluate(rspn_arena *arena, const rspn_scenario *scenario, rspn_evaluation *out,
                            rspn_error *err)
{
    if (!time_jobs(arena, scenario, out, err))
        return false;
    for (int i = 0; i < scenario->job_count; i++) {
        rspn_job_figures *figures = &out->jobs[i];
        if (figures->step.worst_cause == RSPN_BY_CHECKPOINT)
            figures->bottleneck = figures->checkpoint.limit;
        else if (figures->sync.limits_step)
            figures->bottleneck = figures->sync.limit;
        else
            figures->bottleneck = rspn_bottleneck_name(arena, &out->traffic, &figures->step);
        if (scenario->jobs[i].lanes != NULL)
            continue;
        figures->memory = rspn_gives_load(&scenario->jobs[i].spec.serving)
                              ? figures->serving.memory[RSPN_DECODE_POOL]
                              : rspn_fullest_stage(scenario->graph, &scenario->jobs[i]);
        add_throughput(scenario->graph, &scenario->jobs[i], figures);
    }
    return true;
}

bool rspn_scenario_time(rspn_arena *arena, const rspn_scenario *scenario, rspn_step_time *out,
                        rspn_error *err)
{
    rspn_arena *scratch = rspn_arena_child(arena);
    rspn_evaluation evaluation;
    bool done = time_jobs(scratch, scenario, &evaluation, err);
    if (done)
        *out = evaluation.jobs[0].step;
    rspn_arena_free(scratch);
    return done;
}
