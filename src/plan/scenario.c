#include "plan/scenario.h"

#include <math.h>
#include <string.h>

#include "base/override.h"
#include "train/layout.h"
#include "train/memory.h"

static bool vary_cluster(rspn_arena *arena, const char *const *settings, int count,
                         const rspn_graph **graph, rspn_error *err)
{
    bool touched = false;
    for (int i = 0; i < count; i++)
        touched |= strncmp(settings[i], "cluster.", strlen("cluster.")) == 0;
    if (!touched)
        return true;
    const rspn_cluster_spec *base = (*graph)->spec;
    rspn_cluster_spec *spec = RSPN_NEW(arena, rspn_cluster_spec, 1);
    rspn_value *document = rspn_cluster_spec_write(arena, base);
    rspn_value_spell_out(arena, document);
    return rspn_override(arena, document, "cluster", settings, count, err) &&
           rspn_cluster_spec_read(arena, base->catalog, document, rspn_value_new(arena, RSPN_LIST),
                                  spec, err) &&
           rspn_graph_build(arena, spec, NULL, graph, err);
}

static bool vary_job(rspn_arena *arena, const rspn_catalog *catalog, const char *const *settings,
                     int count, rspn_job_spec *spec, rspn_error *err)
{
    const char *chosen[] = {
        rspn_arena_printf(arena, "job.parallel.tp=%d", spec->tp),
        rspn_arena_printf(arena, "job.parallel.pp=%d", spec->pp),
        rspn_arena_printf(arena, "job.parallel.dp=%d", spec->dp),
        rspn_arena_printf(arena, "job.batch.global=%d", spec->global_batch),
        rspn_arena_printf(arena, "job.recompute=%s", rspn_recompute_names[spec->recompute]),
    };
    rspn_value *document = rspn_value_new(arena, RSPN_NULL);
    rspn_value_assign(arena, document, spec->document);
    return rspn_override(arena, document, "job", chosen, RSPN_COUNT(chosen), err) &&
           rspn_override(arena, document, "job", settings, count, err) &&
           rspn_job_spec_read(arena, catalog, document, spec, err) && rspn_layout_check(spec, err);
}

bool rspn_scenario_vary(rspn_arena *arena, const rspn_scenario *base, const char *const *settings,
                        int count, rspn_scenario *out, rspn_error *err)
{
    *out = *base;
    out->jobs = RSPN_COPY(arena, rspn_placed_job, base->jobs, base->job_count);
    return vary_job(arena, base->graph->spec->catalog, settings, count, &out->jobs[0].spec, err) &&
           vary_cluster(arena, settings, count, &out->graph, err);
}

bool rspn_scenario_step_s(rspn_arena *arena, const rspn_scenario *scenario, double *step_s,
                          rspn_error *err)
{
    rspn_arena *scratch = rspn_arena_child(arena);
    rspn_step_outcome outcome;
    bool done = rspn_step_simulate(scratch, scenario->graph, scenario->jobs, scenario->job_count,
                                   scenario->options, &outcome, err);
    if (done)
        *step_s = outcome.jobs[0].step_s;
    rspn_arena_free(scratch);
    return done;
}

double rspn_memory_available(const rspn_graph *graph, const rspn_placed_job *job)
{
    double least_bytes = INFINITY;
    for (int rank = 0; rank < rspn_job_gpus(&job->spec); rank++)
        least_bytes =
            fmin(least_bytes, rspn_node_of(graph, job->gpus[rank])->group->gpu.memory_bytes);
    return least_bytes;
}

bool rspn_job_fits(const rspn_graph *graph, const rspn_placed_job *job)
{
    return rspn_memory_needed(&job->spec).total_bytes <= rspn_memory_available(graph, job);
}
