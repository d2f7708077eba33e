#include "plan/layout_search.h"

#include <math.h>
#include <string.h>

#include "flow/heap.h"
#include "plan/step_bound.h"

/* A bound that equals the step may pass it by rounding. */
#define ROUNDING 1e-9

typedef struct {
    rspn_arena *arena;
    const rspn_scenario *base;
    const rspn_layouts *layouts;
    int top;
    rspn_layout_ranking *out;
} ranking;

static rspn_placed_job job_at(const ranking *work, int index)
{
    const rspn_placed_job *job = &work->base->jobs[0];
    return (rspn_placed_job){rspn_job_laid_out(&job->spec, &work->layouts->items[index]),
                             job->gpus};
}

/* Without a look at each of the job's GPUs, which would cost more than all else. */
static bool may_fit(const rspn_graph *graph, const rspn_job_spec *job)
{
    double most_bytes = 0;
    for (int i = 0; i < graph->spec->groups.count; i++)
        most_bytes = fmax(most_bytes, graph->spec->groups.items[i].gpu.memory_bytes);
    for (int stage = 0; stage < job->pp; stage++)
        if (rspn_stage_memory(job, stage).total_bytes > most_bytes)
            return false;
    return true;
}

/* The listed layout that this one would displace: that of the same degrees, or else the last of a
 * full list. The list's length if there is neither. */
static int rival_of(const ranking *work, const rspn_layout *layout)
{
    int count = work->out->best.count;
    for (int i = 0; i < count; i++)
        if (memcmp(work->out->best.items[i].layout.values, layout->values,
                   RSPN_KNOB_MICRO * sizeof(int)) == 0)
            return i;
    return count < work->top ? count : count - 1;
}

static double to_beat_s(const ranking *work, int index)
{
    int rival = rival_of(work, &work->layouts->items[index]);
    return rival < work->out->best.count ? work->out->best.items[rival].step_s : INFINITY;
}

static bool simulate(const ranking *work, int index, rspn_error *err)
{
    rspn_placed_job job = job_at(work, index);
    rspn_scenario scenario = *work->base;
    rspn_timed_layout timed = {work->layouts->items[index], INFINITY};
    scenario.jobs = &job;
    if (!rspn_job_fits(scenario.graph, &job))
        return true;
    work->out->simulated++;
    if (!rspn_scenario_step_s(work->arena, &scenario, &timed.step_s, err))
        return strcmp(err->code, "no-path") == 0 || strcmp(err->code, "over-limit") == 0;
    if (timed.step_s >= to_beat_s(work, index))
        return true;
    int at = rival_of(work, &timed.layout);
    if (at == work->out->best.count)
        RSPN_PUSH(work->arena, work->out->best, timed);
    rspn_timed_layout *best = work->out->best.items;
    for (; at > 0 && best[at - 1].step_s > timed.step_s; at--)
        best[at] = best[at - 1];
    best[at] = timed;
    return true;
}

bool rspn_rank_layouts(rspn_arena *arena, const rspn_scenario *base, const rspn_layouts *layouts,
                       const rspn_tune_options *options, rspn_layout_ranking *out, rspn_error *err)
{
    ranking work = {arena, base, layouts, options->top, out};
    bool *refined = RSPN_NEW(arena, bool, layouts->count);
    rspn_heap bounds = {0};
    *out = (rspn_layout_ranking){.untried_s = INFINITY};
    for (int i = 0; i < layouts->count; i++) {
        rspn_placed_job job = job_at(&work, i);
        if (!may_fit(base->graph, &job.spec))
            continue;
        /* The job's own goes first, so that no budget gives an answer that is slower. */
        refined[i] = options->unpruned || i == 0;
        rspn_heap_set(arena, &bounds, i,
                      refined[i] ? 0 : rspn_compute_bound_s(arena, base->graph, &job));
        out->fitting++;
    }
    while (bounds.pile.count > 0) {
        double bound_s = rspn_heap_least(&bounds) * (1 - ROUNDING);
        int index = rspn_heap_pop(&bounds);
        rspn_placed_job job = job_at(&work, index);
        if (bound_s >= to_beat_s(&work, index))
            continue;
        if (!refined[index]) {
            refined[index] = true;
            rspn_heap_set(arena, &bounds, index, rspn_step_bound_s(arena, base->graph, &job));
        } else if (out->simulated >= options->simulations) {
            out->untried_s = bound_s;
            return true;
        } else if (!simulate(&work, index, err)) {
            return false;
        }
    }
    return true;
}
