/* Best-first branch and bound. A node has decided some of the keys, and its bound holds for every
 * layout below it. Bounds grow closer and dearer as it goes down: arithmetic, then one pipeline
 * alone, then a simulation. */
#include "sim/scenario/search.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/util/context.h"
#include "base/util/map.h"
#include "base/util/numeric.h"
#include "sim/flow/heap.h"
#include "sim/scenario/segments.h"
#include "sim/scenario/step_bound.h"
#include "sim/training/kernel.h"

enum { MICRO_BATCHES_PER_GPU = 2 };

/* Llama 3 405B's tokens in a step, on 16,384 GPUs. Training converges worse with many more. */
#define MOST_USUAL_TOKENS 0x1p24

/* One group stands for all of its shape, so a bound can be this much over its step. */
#define BOUND_ERROR 0.002

/* A lone pipeline costs a fraction of a simulation. Another schedule is a larger change than any
 * other, since few frameworks have one. */
enum { PIPELINES_PER_SIMULATION = 25, SCHEDULE_CHANGES = 10 };

struct rspn_layout_search {
    rspn_arena *arena;
    rspn_scenario base;
    int gpus;
    rspn_layout own;
    double memory_bytes, own_bytes; /* of the smallest GPU; that the job needs, if it fits */
    rspn_step_bounds *bounds;
};

/* Each level decides the keys before `decides`, and then bounds the step. */
static const struct {
    rspn_layout_key decides;
    rspn_known known;
    bool checks_memory;
} levels[] = {
    {RSPN_KEY_RECOMPUTE, RSPN_KNOWN_DEGREES, false},
    {RSPN_KEY_SHARDING, RSPN_KNOWN_DEGREES, true},
    {RSPN_KEY_SCHEDULE, RSPN_KNOWN_SHARDING, true},
    {RSPN_KEY_SCHEDULE, RSPN_KNOWN_ROUTES, false},
    {RSPN_KEY_VIRTUAL_STAGES, RSPN_KNOWN_OVERLAPS, false},
    {RSPN_KEY_ORDER, RSPN_KNOWN_CHUNKS, true},
    {RSPN_LAYOUT_KEYS, RSPN_KNOWN_CHUNKS, false},
};

enum { WHOLE = RSPN_COUNT(levels) - 1, RUN_ALONE };

typedef struct {
    rspn_layout layout;
    int level;
    int changes;
    double bound_s;
    bool straddles; /* some of its groups span NVLink domains, which its bound does not see */
} search_node;

typedef struct {
    rspn_layout_search *search;
    const rspn_job_spec *job;
    rspn_arena *arena;
    rspn_search_request request;
    rspn_search_result *out;
    rspn_doubles listed_costs;
    double most_bytes, leanest_bytes;
    int pipelines_run;
    RSPN_VEC(search_node) nodes;
    rspn_min_heap likely, unlikely;
    /* By likeness: the least that a simulation was over its bound, as a factor. */
    rspn_map gap_index;
    rspn_doubles gaps;
    double widest_gap;
    double work_s;
    rspn_placed_job *tried; /* a job is large, so this one copy takes each layout in turn */
} search_run;

rspn_layout_search *rspn_layout_search_new(rspn_arena *arena, const rspn_scenario *base, int gpus)
{
    const rspn_placed_job *job = base->jobs;
    const rspn_node_group *fastest = rspn_node_of(base->graph, job->gpus[0])->group;
    rspn_layout_search *search = RSPN_NEW(arena, rspn_layout_search, 1);
    *search = (rspn_layout_search){arena, *base, gpus, rspn_layout_of(&job->spec),
                                   .memory_bytes = INFINITY};
    search->base.options.rough = true;
    for (int i = 0; i < gpus; i += fastest->gpus) {
        const rspn_node_group *kind = rspn_node_of(base->graph, job->gpus[i])->group;
        search->memory_bytes = fmin(search->memory_bytes, kind->gpu.memory_bytes);
        if (rspn_peak_flops_per_s(&kind->gpu, job->spec.precision) >
            rspn_peak_flops_per_s(&fastest->gpu, job->spec.precision))
            fastest = kind;
    }
    search->bounds =
        rspn_step_bounds_new(arena, rspn_group_timer_new(arena, base->graph), &job->spec, fastest);
    if (job->spec.dp > 0) {
        rspn_memory_use use = rspn_fullest_stage(base->graph, job);
        search->own_bytes = rspn_memory_fits(use) ? use.needed.total_bytes : 0;
    }
    return search;
}

/* Valid until the next call. */
static rspn_job_spec *try_layout(const search_run *run, const rspn_layout *layout)
{
    rspn_lay_out(&run->tried->spec, run->job, layout);
    return &run->tried->spec;
}

rspn_scenario rspn_scenario_laid_out(rspn_arena *arena, const rspn_scenario *base,
                                     const rspn_layout *layout)
{
    rspn_scenario laid = *base;
    rspn_placed_job *jobs = RSPN_COPY(arena, rspn_placed_job, base->jobs, base->job_count);
    rspn_lay_out(&jobs->spec, &base->jobs->spec, layout);
    rspn_lay_ranks(arena, base->graph, jobs);
    laid.jobs = jobs;
    return laid;
}

int rspn_usual_batch(const rspn_job_spec *job)
{
    double round = (double)job->dp * job->micro_batch;
    double rounds = fmin((double)MICRO_BATCHES_PER_GPU * job->tp * job->pp,
                         floor(MOST_USUAL_TOKENS / job->sequence / round));
    if (job->accumulation > 0)
        rounds = job->accumulation;
    return (int)fmin(RSPN_MOST_BATCH, round * fmax(1, rounds));
}

/* What the search minimises: the time for each sequence, with the cost of the changes. */
static double cost_of(const search_run *run, const search_node *node, double step_s)
{
    return step_s / node->layout.global_batch * (1 + node->changes * run->request.change_cost);
}

static bool are_rivals(const search_run *run, const rspn_layout *a, const rspn_layout *b)
{
    return run->request.changed != 0 ? memcmp(a->values, b->values, sizeof a->values) == 0
                                     : rspn_have_same_degrees(a, b);
}

/* The index of the listed layout that this one would displace: its rival, or else the last of a
 * full list. The list's length if there is neither. */
static int displaced_by(const search_run *run, const rspn_layout *layout)
{
    int count = run->out->best.count;
    for (int i = 0; i < count; i++)
        if (are_rivals(run, &run->out->best.items[i].layout, layout))
            return i;
    return count < run->request.top ? count : count - 1;
}

static double cost_to_beat(const search_run *run, const rspn_layout *layout)
{
    int displaced = displaced_by(run, layout);
    return displaced < run->out->best.count ? run->listed_costs.items[displaced] : INFINITY;
}

static bool could_beat(const search_run *run, double cost, double other)
{
    double margin = run->request.simulations > 0 ? run->request.tolerance - BOUND_ERROR : 0;
    return run->request.unpruned || cost * (1 + margin) < other;
}

static bool could_win(const search_run *run, const search_node *node, double step_s)
{
    return could_beat(run, cost_of(run, node, step_s), cost_to_beat(run, &node->layout));
}

static void add_to_list(search_run *run, const search_node *node, double step_s)
{
    double cost = cost_of(run, node, step_s);
    int at = displaced_by(run, &node->layout);
    if (cost >= cost_to_beat(run, &node->layout))
        return;
    if (at == run->out->best.count) {
        RSPN_PUSH(run->search->arena, run->out->best, (rspn_timed_layout){0});
        RSPN_PUSH(run->arena, run->listed_costs, 0);
    }
    rspn_timed_layout *best = run->out->best.items;
    double *costs = run->listed_costs.items;
    for (; at > 0 && costs[at - 1] > cost; at--) {
        best[at] = best[at - 1];
        costs[at] = costs[at - 1];
    }
    best[at] = (rspn_timed_layout){node->layout, step_s};
    costs[at] = cost;
}

/* From the closest likeness to the loosest. */
typedef enum { SAME_DEGREES, SAME_EP, BOTH_STRADDLE, LIKENESSES } likeness;

static uint64_t gap_key(const search_node *node, likeness like)
{
    uint64_t key = rspn_key_of((int)like, node->straddles);
    for (int degree = 0; degree <= RSPN_KEY_EP; degree++)
        if (like == SAME_DEGREES || (like == SAME_EP && degree == RSPN_KEY_EP))
            key = rspn_hash(key, (uint64_t)node->layout.values[degree]);
    return key;
}

/* Contention, which no bound sees, is much the same for layouts with the same degrees. It is mostly
 * that of the dispatch, so failing those, the layouts with the same ep are the best guide. */
static double likely_s(const search_run *run, const search_node *node)
{
    if (run->gaps.count == 0)
        return node->bound_s;
    int index = rspn_map_find(&run->gap_index, gap_key(node, SAME_DEGREES));
    if (index == RSPN_NONE && node->layout.values[RSPN_KEY_EP] > 1)
        index = rspn_map_find(&run->gap_index, gap_key(node, SAME_EP));
    if (index == RSPN_NONE && node->straddles)
        index = rspn_map_find(&run->gap_index, gap_key(node, BOTH_STRADDLE));
    return node->bound_s * (index != RSPN_NONE ? run->gaps.items[index] : 1);
}

static void note_gap(search_run *run, const search_node *node, double step_s)
{
    double gap = fmax(1, step_s / node->bound_s);
    run->widest_gap = isfinite(gap) ? fmax(run->widest_gap, gap) : run->widest_gap;
    for (likeness like = 0; like < LIKENESSES && isfinite(gap); like++) {
        int index =
            rspn_map_intern(run->arena, &run->gap_index, gap_key(node, like), run->gaps.count);
        if (index == run->gaps.count)
            RSPN_PUSH(run->arena, run->gaps, gap);
        run->gaps.items[index] = fmin(run->gaps.items[index], gap);
    }
}

static void add_node(search_run *run, search_node node)
{
    if (!isfinite(node.bound_s) || !could_win(run, &node, node.bound_s))
        return;
    rspn_min_heap_push(run->arena, &run->likely, run->nodes.count,
                       cost_of(run, &node, likely_s(run, &node)));
    RSPN_PUSH(run->arena, run->nodes, node);
}

static void bound_node(search_run *run, search_node node)
{
    rspn_job_spec *job = try_layout(run, &node.layout);
    rspn_error broken_rule;
    if (!could_win(run, &node, node.bound_s) || !rspn_layout_check(job, &broken_rule) ||
        (run->request.allows != NULL && !run->request.allows(job)))
        return;
    /* DualPipe overlaps the dispatch, whatever the job says. */
    job->ep_overlap |= levels[node.level].decides <= RSPN_KEY_SCHEDULE && job->pp > 1 &&
                       rspn_has_key(run->request.free, RSPN_KEY_SCHEDULE);
    /* Until it is decided, sharding is that which needs least memory, but not the fastest. */
    if (levels[node.level].decides <= RSPN_KEY_SHARDING &&
        rspn_has_key(run->request.free, RSPN_KEY_SHARDING))
        job->sharding = RSPN_SHARD_OPTIMIZER;
    node.bound_s = fmax(
        node.bound_s, rspn_step_bound_s(run->search->bounds, run->tried, levels[node.level].known));
    run->out->considered += node.level == WHOLE;
    add_node(run, node);
}

/* Whether so many replicas suit the batch, the islands and the experts. */
static bool suits(const rspn_job_spec *job)
{
    return job->global_batch % ((long long)job->dp * job->micro_batch) == 0 &&
           job->dp % rspn_job_islands(job) == 0 &&
           rspn_island_stage_gpus(job) % ((long long)job->ep * rspn_expert_tp(job)) == 0;
}

/* Gives the layout as many replicas as so many GPUs hold. An open batch has as many sequences for
 * each GPU whatever micro-batch and cp are chosen, so that neither wins by a larger batch. */
static bool fill_gpus(const search_run *run, rspn_layout *layout, int gpus)
{
    rspn_job_spec *job = try_layout(run, layout);
    job->global_batch = run->job->global_batch;
    job->dp = gpus / job->tp / job->cp / job->pp;
    if (job->global_batch > 0)
        job->dp = rspn_min(job->dp, job->global_batch / job->micro_batch);
    while (job->dp > 0 && !suits(job))
        job->dp--;
    layout->dp = job->dp;
    if (job->global_batch == 0 && job->dp > 0) {
        job->tp *= job->cp / run->job->cp;
        job->micro_batch = job->accumulation > 0 ? job->micro_batch : run->job->micro_batch;
        layout->global_batch = rspn_usual_batch(job);
    }
    return job->dp > 0 && layout->global_batch % (job->dp * layout->values[RSPN_KEY_MICRO]) == 0;
}

static void decide_from(search_run *run, search_node node, rspn_layout_key key);

/* On racks, a layout is also tried with so few replicas that every segment has a domain. */
static void decide_replicas(search_run *run, search_node node)
{
    const rspn_node_pool *pool = run->search->base.jobs->pool;
    if (!fill_gpus(run, &node.layout, run->search->gpus))
        return;
    rspn_job_spec *job = try_layout(run, &node.layout);
    int whole = pool != NULL ? rspn_gpus_in_whole_segments(pool, job) : INT_MAX;
    node.straddles = whole < rspn_job_gpus(job);
    decide_from(run, node, RSPN_KEY_MICRO + 1);
    if (!node.straddles || !fill_gpus(run, &node.layout, whole))
        return;
    node.straddles = false;
    decide_from(run, node, RSPN_KEY_MICRO + 1);
}

static int changes_of(const search_run *run, rspn_layout_key key, int value)
{
    return value == run->search->own.values[key] ? 0
           : key == RSPN_KEY_SCHEDULE            ? SCHEDULE_CHANGES
                                                 : 1;
}

static void decide_from(search_run *run, search_node node, rspn_layout_key key)
{
    if (key == levels[node.level].decides) {
        bound_node(run, node);
        return;
    }
    rspn_key_values values = rspn_values_to_try(run->job, run->search->gpus, &node.layout, key);
    int count = rspn_has_key(run->request.free, key) ? values.count : 1;
    /* A change that must be made takes with it the keys that no longer mean anything. */
    if (!rspn_has_key(run->request.free, key) && run->request.changed == 0)
        values.items[0] = run->search->own.values[key];
    for (int i = 0; i < count; i++) {
        search_node child = node;
        int changes = changes_of(run, key, values.items[i]);
        child.layout.values[key] = values.items[i];
        child.changes += changes;
        if (rspn_has_key(run->request.changed, key) &&
            (changes == 0 || rspn_is_moot(&node.layout, key)))
            continue;
        if (key == RSPN_KEY_MICRO)
            decide_replicas(run, child);
        else
            decide_from(run, child, key + 1);
    }
}

/* Until the chunks are known only the first stage is checked, without interleaving: no way of
 * cutting the model gives the fullest stage less than that. */
static bool fits(search_run *run, const search_node *node)
{
    rspn_job_spec *job = try_layout(run, &node->layout);
    int stages = levels[node->level].known == RSPN_KNOWN_CHUNKS || run->job->stage_layers.count > 0
                     ? job->pp
                     : 1;
    double bytes = 0;
    for (int stage = 0; stage < stages && bytes <= run->most_bytes; stage++)
        bytes = fmax(bytes, rspn_stage_memory(job, stage).total_bytes);
    for (int stage = 1; stage < job->pp && bytes > run->most_bytes && bytes < run->leanest_bytes;
         stage++)
        bytes = fmax(bytes, rspn_stage_memory(job, stage).total_bytes);
    if (bytes > run->most_bytes && bytes < run->leanest_bytes) {
        run->leanest_bytes = bytes;
        run->out->leanest = node->layout;
        for (rspn_layout_key key = RSPN_KEY_TP_OVERLAP; key <= RSPN_KEY_EP_OVERLAP; key++)
            run->out->leanest.values[key] = run->search->own.values[key];
    }
    return bytes <= run->most_bytes;
}

static void run_alone(search_run *run, search_node node)
{
    rspn_arena *scratch = rspn_arena_child(run->arena);
    rspn_scenario laid = rspn_scenario_laid_out(scratch, &run->search->base, &node.layout);
    node.bound_s =
        fmax(node.bound_s, rspn_pipeline_bound_s(run->search->bounds, laid.graph, laid.jobs));
    node.level = RUN_ALONE;
    rspn_arena_free(scratch);
    run->pipelines_run++;
    run->out->fitting++;
    if (run->request.simulations > 0)
        add_node(run, node);
    else
        add_to_list(run, &node, node.bound_s);
}

/* A layout whose GPUs have no path between them, or that is over a limit, is no candidate. */
static bool simulate(search_run *run, const search_node *node, double *step_s, rspn_error *err)
{
    rspn_kept_evaluation *kept = run->request.kept;
    rspn_arena *scratch = rspn_arena_child(kept != NULL ? kept->parent : run->arena);
    rspn_scenario laid = rspn_scenario_laid_out(scratch, &run->search->base, &node->layout);
    rspn_step_time time = {.step_s = INFINITY};
    rspn_evaluation evaluation;
    bool runs = kept != NULL ? rspn_scenario_evaluate(scratch, &laid, &evaluation, err)
                             : rspn_scenario_time(scratch, &laid, &time, err);
    time = runs && kept != NULL ? evaluation.jobs->step : time;
    if (kept != NULL && runs &&
        cost_of(run, node, time.step_s) < cost_to_beat(run, &node->layout)) {
        rspn_arena_free(kept->arena);
        *kept = (rspn_kept_evaluation){kept->parent, scratch, evaluation};
    } else {
        rspn_arena_free(scratch);
    }
    *step_s = time.step_s;
    run->out->simulated++;
    run->work_s += time.work_s;
    add_to_list(run, node, time.step_s);
    note_gap(run, node, time.step_s);
    return runs || strcmp(err->code, "no-path") == 0 || strcmp(err->code, "over-limit") == 0;
}

static bool was_first(const search_run *run, const rspn_layout *layout)
{
    for (int i = 0; i < run->request.first.count; i++)
        if (memcmp(&run->request.first.items[i].layout, layout, sizeof *layout) == 0)
            return true;
    return false;
}

/* The next node that could win: the likeliest, and once none is likely, that with the least bound.
 */
static bool take_node(search_run *run, search_node *node)
{
    while (run->likely.count > 0) {
        double key = rspn_min_heap_least(&run->likely);
        /* Most nodes are still waiting when the search ends, and go all at once. */
        if (run->out->best.count == run->request.top &&
            !could_beat(run, key / run->widest_gap, run->listed_costs.items[run->request.top - 1]))
            break;
        int64_t index = rspn_min_heap_pop(&run->likely);
        *node = run->nodes.items[index];
        double step_s = likely_s(run, node);
        if (!could_win(run, node, step_s))
            rspn_min_heap_push(run->arena, &run->unlikely, index,
                               cost_of(run, node, node->bound_s));
        else if (cost_of(run, node, step_s) > key)
            rspn_min_heap_push(run->arena, &run->likely, index, cost_of(run, node, step_s));
        else
            return true;
    }
    while (run->request.proves && run->unlikely.count > 0) {
        *node = run->nodes.items[rspn_min_heap_pop(&run->unlikely)];
        if (could_win(run, node, node->bound_s))
            return true;
    }
    return false;
}

static bool is_within_budget(const search_run *run, const search_node *node)
{
    int allowed = run->request.simulations;
    if (allowed > 0 && run->out->simulated - run->request.first.count >= allowed)
        return false;
    if (run->request.work_s > 0 && run->work_s > run->request.work_s && run->out->simulated >= 2)
        return false;
    return node->level == RUN_ALONE ||
           run->pipelines_run < PIPELINES_PER_SIMULATION * (double)rspn_max(1, allowed);
}

static bool run_search(search_run *run, rspn_error *err)
{
    search_node node = {.layout = run->search->own};
    for (rspn_layout_key key = 0; key < RSPN_LAYOUT_KEYS; key++)
        if (rspn_has_key(run->request.free, key) || key == RSPN_KEY_VIRTUAL_STAGES)
            rspn_assume_best(&node.layout, key);
    for (int i = 0; i < run->request.first.count; i++) {
        rspn_timed_layout *each = &run->request.first.items[i];
        search_node first = {.layout = each->layout};
        for (rspn_layout_key key = 0; key < RSPN_LAYOUT_KEYS; key++)
            first.changes += changes_of(run, key, each->layout.values[key]);
        if (!simulate(run, &first, &each->step_s, err))
            return false;
    }
    decide_from(run, node, 0);
    while (take_node(run, &node)) {
        double step_s = 0;
        rspn_watch(run->arena, "layouts, at most", run->out->simulated,
                   run->request.simulations + (double)run->request.first.count);
        if (!is_within_budget(run, &node)) {
            run->out->untried_s = fmin(run->out->untried_s, node.bound_s);
        } else if (node.level == RUN_ALONE) {
            if (!was_first(run, &node.layout) && !simulate(run, &node, &step_s, err))
                return false;
        } else if (node.level == WHOLE) {
            run_alone(run, node);
        } else if (!levels[node.level].checks_memory || fits(run, &node)) {
            rspn_layout_key key = levels[node.level++].decides;
            decide_from(run, node, key);
        }
    }
    return true;
}

bool rspn_search_layouts(rspn_layout_search *search, rspn_search_request request,
                         rspn_search_result *out, rspn_error *err)
{
    *out = (rspn_search_result){.untried_s = INFINITY};
    search_run run = {search,
                      &search->base.jobs->spec,
                      rspn_arena_child(search->arena),
                      request,
                      out,
                      .most_bytes =
                          fmax(search->own_bytes, search->memory_bytes * (1 - request.headroom)),
                      .leanest_bytes = INFINITY,
                      .widest_gap = 1};
    run.tried = RSPN_COPY(run.arena, rspn_placed_job, search->base.jobs, 1);
    bool done = run_search(&run, err);
    rspn_arena_free(run.arena);
    if (!done || out->best.count > 0 || run.leanest_bytes > search->memory_bytes ||
        request.changed != 0)
        return done;
    request.headroom = 0;
    done = rspn_search_layouts(search, request, out, err);
    out->lacks_headroom = true;
    return done;
}
