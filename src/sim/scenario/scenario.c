#include "sim/scenario/scenario.h"

#include "model/cluster/cluster.h"
#include "sim/scenario/allot.h"
#include "sim/scenario/default_layout.h"
#include "sim/scenario/layout_keys.h"
#include "sim/scenario/segments.h"
#include "sim/scenario/serving_layout.h"
#include "sim/training/layout.h"

static bool prepare(rspn_arena *arena, const rspn_job_spec *const *jobs, rspn_scenario *out,
                    rspn_kept_evaluation *kept, rspn_error *err)
{
    rspn_ints *gpus = RSPN_NEW(arena, rspn_ints, out->job_count);
    rspn_placed_job *placed = RSPN_NEW(arena, rspn_placed_job, out->job_count);
    out->jobs = placed;
    bool done = rspn_allot(arena, out->graph, jobs, out->job_count, gpus, err);
    for (int i = 0; done && i < out->job_count; i++)
        done = jobs[i]->mode == RSPN_TRAINING
                   ? rspn_complete_layout(arena, out->graph, jobs[i], &gpus[i], out->options.seed,
                                          &placed[i], kept, err)
                   : rspn_complete_serving_layout(arena, out->graph, jobs[i], &gpus[i],
                                                  out->options.seed, &placed[i], err);
    return done;
}

bool rspn_scenario_prepare(rspn_arena *arena, const rspn_graph *graph,
                           const rspn_job_spec *const *jobs, int count, rspn_step_options options,
                           rspn_scenario *out, rspn_error *err)
{
    *out = (rspn_scenario){graph, NULL, count, options};
    return prepare(arena, jobs, out, NULL, err);
}

/* Whether a search's rough evaluation is the full one, unless it turns out to need packets. */
static bool is_plain(const rspn_scenario *scenario, const rspn_job_spec *job)
{
    rspn_step_options options = scenario->options;
    return scenario->job_count == 1 && scenario->graph->spec->fabric.routing != RSPN_ECMP &&
           !job->checkpoint.wanted && job->islands <= 1 && options.engine != RSPN_PACKET_ENGINE &&
           options.draws == 0 && !options.exact && !options.timeline && !options.even_faults &&
           !options.unfolded;
}

bool rspn_scenario_run(rspn_arena *arena, const rspn_graph *graph, const rspn_job_spec *const *jobs,
                       int count, rspn_step_options options, rspn_scenario *scenario,
                       rspn_evaluation *out, rspn_error *err)
{
    *scenario = (rspn_scenario){graph, NULL, count, options};
    rspn_kept_evaluation kept = {.parent = arena};
    if (!prepare(arena, jobs, scenario, is_plain(scenario, jobs[0]) ? &kept : NULL, err))
        return false;
    *out = kept.evaluation;
    if (kept.arena != NULL && !rspn_needs_packets(graph, &out->jobs->step, 1))
        return true;
    rspn_arena_free(kept.arena);
    return rspn_scenario_evaluate(arena, scenario, out, err);
}

rspn_settings rspn_chosen_settings(rspn_arena *arena, const rspn_job_spec *spec)
{
    rspn_layout layout = rspn_layout_of(spec);
    rspn_key_set keys = rspn_unusual_keys(&layout) | RSPN_KEY(TP) | RSPN_KEY(PP) |
                        (spec->model.experts > 0 ? RSPN_KEY(EP) : 0);
    if (spec->mode == RSPN_INFERENCE && spec->ep > 1)
        keys |= RSPN_KEY(EXPERT_TP);
    keys &= ~rspn_given_keys(spec);
    rspn_settings chosen = {0};
    for (rspn_layout_key key = 0; key < RSPN_LAYOUT_KEYS; key++) {
        if (rspn_has_key(keys, key))
            RSPN_PUSH(arena, chosen, rspn_key_setting(arena, &layout, key));
        if (key == RSPN_KEY_PP &&
            rspn_field_given(rspn_field_given(spec->document, "parallel"), "dp") == NULL)
            RSPN_PUSH(arena, chosen, rspn_arena_printf(arena, "job.parallel.dp=%d", spec->dp));
    }
    if (rspn_field_given(rspn_field_given(spec->document, "batch"), "global") == NULL &&
        !rspn_gives_load(&spec->serving))
        RSPN_PUSH(arena, chosen,
                  rspn_arena_printf(arena, "job.batch.global=%d", spec->global_batch));
    return chosen;
}

static bool vary_job(rspn_arena *arena, const rspn_catalog *catalog, rspn_settings settings,
                     rspn_job_spec *spec, rspn_error *err)
{
    rspn_settings chosen = rspn_chosen_settings(arena, spec);
    rspn_value *document = rspn_value_new(arena, RSPN_NULL);
    rspn_value_assign(arena, document, spec->document);
    rspn_job_spec varied;
    if (!rspn_override(arena, document, "job", chosen.items, chosen.count, err) ||
        !rspn_override(arena, document, "job", settings.items, settings.count, err) ||
        !rspn_job_spec_read(arena, catalog, document, &varied, err))
        return false;
    varied.name = spec->name;
    varied.node_gpus = spec->node_gpus;
    varied.domain_gpus = spec->domain_gpus;
    *spec = varied;
    if (spec->mode == RSPN_TRAINING)
        return rspn_layout_check(spec, err);
    rspn_set_serving_layout(spec, rspn_layout_of_pool(spec, RSPN_DECODE_POOL));
    return rspn_check_pools(spec, err);
}

bool rspn_scenario_vary(rspn_arena *arena, const rspn_scenario *base, rspn_variation variation,
                        rspn_scenario *out, rspn_error *err)
{
    rspn_settings settings = variation.settings;
    bool sets_job = rspn_any_in_scope(settings.items, settings.count, "job");
    *out = *base;
    if (variation.graph != NULL)
        out->graph = variation.graph;
    if (sets_job || variation.job != NULL) {
        rspn_placed_job *jobs = RSPN_COPY(arena, rspn_placed_job, base->jobs, base->job_count);
        if (variation.job != NULL)
            jobs->spec = *variation.job;
        if (sets_job && !vary_job(arena, out->graph->spec->catalog, settings, &jobs->spec, err))
            return false;
        if (jobs->spec.mode == RSPN_INFERENCE &&
            !rspn_check_enough_gpus(&jobs->spec, jobs->allotted_gpus, "it was given", err))
            return false;
        rspn_lay_ranks(arena, out->graph, jobs);
        out->jobs = jobs;
    }
    return rspn_graph_vary(arena, settings.items, settings.count, &out->graph, err);
}

bool rspn_variation_step_s(rspn_arena *arena, const rspn_scenario *base, rspn_variation variation,
                           double *step_s, rspn_error *err)
{
    rspn_arena *scratch = rspn_arena_child(arena);
    rspn_scenario varied;
    rspn_step_time time;
    bool done = rspn_scenario_vary(scratch, base, variation, &varied, err) &&
                rspn_scenario_time(scratch, &varied, &time, err);
    if (done)
        *step_s = time.step_s;
    rspn_arena_free(scratch);
    return done;
}
