#include "sim/scenario/default_layout.h"

#include "base/util/numeric.h"
#include "sim/scenario/segments.h"

/* Plain layouts win unless they are clearly slower, and the search stops when the rest are close.
 */
static const rspn_search_request short_search = {.top = 1,
                                                 .simulations = 6,
                                                 .work_s = 0.3,
                                                 .change_cost = 0.004,
                                                 .tolerance = 0.02,
                                                 .headroom = RSPN_USUAL_HEADROOM};

enum { MOST_UNFOLDED_GPUS = 2048 };

/* Failing a layout that fits, takes the leanest; failing any, leaves the job to break its rule. */
static bool choose(rspn_arena *arena, const rspn_graph *graph, rspn_key_set open, uint64_t seed,
                   rspn_placed_job *job, rspn_kept_evaluation *kept, rspn_error *err)
{
    rspn_arena *scratch = rspn_arena_child(arena);
    /* A large job folds only under adaptive routing, which ranks its layouts much as any other
     * does. */
    if (job->allotted_gpus > MOST_UNFOLDED_GPUS && graph->spec->fabric.routing == RSPN_ECMP)
        graph = rspn_with_adaptive_routing(scratch, graph);
    rspn_scenario alone = {graph, job, 1, {.seed = seed, .steps = 1}};
    rspn_search_request request = short_search;
    rspn_search_result found;
    request.free = open;
    request.kept = kept;
    if (!rspn_search_layouts(rspn_layout_search_new(scratch, &alone, job->allotted_gpus), request,
                             &found, err))
        return false;
    const rspn_layout *layout = found.best.count > 0 ? &found.best.items->layout : &found.leanest;
    if (layout->dp > 0)
        job->spec = rspn_job_laid_out(&job->spec, layout);
    else
        job->spec.dp = rspn_max(1, job->allotted_gpus / job->spec.tp / job->spec.cp / job->spec.pp);
    rspn_arena_free(scratch);
    return true;
}

bool rspn_complete_layout(rspn_arena *arena, const rspn_graph *graph, const rspn_job_spec *given,
                          const rspn_ints *gpus, uint64_t seed, rspn_placed_job *out,
                          rspn_kept_evaluation *kept, rspn_error *err)
{
    const rspn_node_pool *pool = rspn_node_pool_make(arena, graph, gpus, given->nodes.count > 0);
    *out = (rspn_placed_job){*given, gpus->items, gpus->count, .pool = pool};
    rspn_job_spec *job = &out->spec;
    job->node_gpus = rspn_node_of(graph, gpus->items[0])->group->gpus;
    job->domain_gpus = pool != NULL ? pool->largest_domain * job->node_gpus
                                    : rspn_first_island_size(graph, gpus->items, gpus->count);
    job->tp = rspn_max(1, given->tp);
    job->pp = rspn_max(1, given->pp);
    job->ep = rspn_max(1, given->ep);
    /* Few frameworks have the other schedules, so only advice and `tune` offer them. */
    rspn_key_set open =
        given->tp == 0 || given->pp == 0 ? RSPN_ALL_KEYS & ~RSPN_KEY(SCHEDULE) : RSPN_KEY(EP);
    if (given->dp == 0 &&
        !choose(arena, graph, open & ~rspn_given_keys(given), seed, out, kept, err))
        return false;
    if (job->global_batch == 0)
        job->global_batch = rspn_usual_batch(job);
    if (!rspn_layout_check(job, err))
        return false;
    rspn_lay_ranks(arena, graph, out);
    return true;
}
