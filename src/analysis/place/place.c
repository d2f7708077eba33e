/* `place`: one placement, from the request to the fields of the result. */
#include "analysis/place/place.h"

#include <math.h>

#include "analysis/place/search.h"
#include "analysis/simulate/describe.h"
#include "analysis/simulate/layouts.h"
#include "analysis/simulate/straddling.h"
#include "base/util/buffer.h"
#include "base/util/label.h"
#include "base/util/numeric.h"
#include "base/util/words.h"
#include "model/cluster/assume.h"
#include "model/cluster/graph.h"
#include "sim/scenario/allot.h"
#include "sim/scenario/default_layout.h"
#include "sim/scenario/segments.h"

typedef enum { SRUN, MPIRUN, TORCHRUN } job_launcher;
static const char *const launcher_names[] = {"srun", "mpirun", "torchrun", NULL};

/* A host file with a rank for each of the job's GPUs. */
static const char *host_file(rspn_arena *arena, const rspn_graph *graph, const rspn_allocation *job,
                             job_launcher launcher)
{
    rspn_buffer text = {.arena = arena};
    int ranks_left = job->spec != NULL ? rspn_job_gpus(job->spec) : RSPN_MOST_GPUS;
    for (int i = 0; i < job->nodes.count && ranks_left > 0; i++) {
        const char *name = graph->node_names.list.items[job->nodes.items[i]];
        int ranks = rspn_min(ranks_left, graph->nodes[job->nodes.items[i]].group->gpus);
        ranks_left -= ranks;
        for (int line = 0; line < (launcher == SRUN ? ranks : 1); line++)
            rspn_buffer_printf(&text, launcher == MPIRUN ? "%s slots=%d\n" : "%s\n", name, ranks);
    }
    return rspn_buffer_text(&text);
}

static void describe_spread(const rspn_answer *answer, rspn_value *map,
                            const rspn_cluster_state *state, const rspn_ints *nodes)
{
    rspn_add_number(answer->arena, map, "domains",
                    state->domains != state->switches
                        ? rspn_tree_spread(answer->scratch, state->domains, nodes, 0)
                        : nodes->count);
    rspn_add_number(answer->arena, map, "leaves",
                    rspn_tree_spread(answer->scratch, state->switches, nodes, 0));
    rspn_add_number(answer->arena, map, "pods",
                    rspn_tree_spread(answer->scratch, state->switches, nodes, 1));
}

static void describe_neighbours(rspn_arena *arena, rspn_value *map,
                                const rspn_placement_problem *problem, const rspn_trial *together,
                                const rspn_trial *apart)
{
    rspn_value *list = rspn_add(arena, map, "neighbours", RSPN_LIST);
    double worst = 1;
    for (int i = 0; i < together->neighbours.count; i++) {
        rspn_value *item = rspn_add(arena, list, NULL, RSPN_MAP);
        double slowdown = together->neighbours_s[i] / apart->neighbours_s[i];
        rspn_add_text(arena, item, "name",
                      problem->running.items[together->neighbours.items[i]].name);
        rspn_add_number(arena, item, "step_s", together->neighbours_s[i]);
        rspn_add_number(arena, item, "slowdown", slowdown);
        worst = fmax(worst, slowdown);
    }
    rspn_add_number(arena, map, "worst_neighbour_slowdown", worst);
}

/* Adds the nodes, the step, the spread and the neighbours of one policy's choice. */
static bool describe_trial(const rspn_answer *answer, rspn_value *map,
                           const rspn_placement_problem *problem, rspn_policy policy,
                           const rspn_trial *trial, rspn_error *err)
{
    rspn_arena *arena = answer->arena;
    const rspn_graph *graph = problem->state->graph;
    rspn_trial apart;
    rspn_add_text(arena, map, "policy", rspn_policy_names[policy]);
    rspn_value *nodes = rspn_add(arena, map, "nodes", RSPN_LIST);
    if (trial->nodes.count == 0)
        return true;
    if (!rspn_trial_apart(answer->scratch, problem, trial, &apart, err))
        return false;
    for (int i = 0; i < trial->nodes.count; i++)
        rspn_add_text(arena, nodes, NULL, graph->node_names.list.items[trial->nodes.items[i]]);
    rspn_add_text(arena, map, "hostlist",
                  rspn_nodes_name(answer->scratch, graph, trial->nodes.items, trial->nodes.count));
    rspn_add_number(arena, map, "step_s", trial->step_s);
    rspn_add_number(arena, map, "alone_step_s", apart.step_s);
    rspn_add_number(arena, map, "cross_spine_bytes", round(apart.crossing_bytes));
    describe_spread(answer, rspn_add(arena, map, "spread", RSPN_MAP), problem->state,
                    &trial->nodes);
    describe_neighbours(arena, map, problem, trial, &apart);
    return true;
}

static bool time_placed(rspn_arena *arena, const rspn_graph *graph, const void *context,
                        double *step_s, rspn_error *err)
{
    rspn_cluster_state state = rspn_cluster_state_make(arena, graph);
    rspn_placement_problem varied = *(const rspn_placement_problem *)context;
    varied.state = &state;
    rspn_trial trial = rspn_trial_make(arena, &varied, varied.job.nodes);
    bool done = rspn_trial_run(arena, &varied, &trial, err);
    *step_s = trial.step_s;
    return done;
}

/* Adds step_range_s.{best,worst} of the job on these nodes, if the cluster has a range. */
static bool describe_trial_range(const rspn_answer *answer, const rspn_placement_problem *problem,
                                 rspn_ints nodes, rspn_error *err)
{
    rspn_placement_problem placed = *problem;
    placed.job.nodes = nodes;
    return rspn_add_range(answer, problem->state->graph, time_placed, &placed, answer->root, err);
}

typedef struct {
    const rspn_answer *answer;
    const rspn_job_spec *job;
    const rspn_place_options *options;
    int policy, baseline, launcher;
    rspn_job_room room;
    rspn_error *err;
} placer;

bool rspn_job_to_place(const rspn_place_request *request, const rspn_job_spec **out,
                       rspn_error *err)
{
    *out = NULL;
    for (int i = 0; i < request->job_count; i++) {
        const rspn_job_spec *spec = &request->jobs[i]->spec;
        if (spec->nodes.count == 0 && *out != NULL)
            return rspn_fail(
                err, "two-jobs", rspn_job_location(spec, "nodes", NULL),
                "%s and %s both have no `nodes`, and one job is placed at a time" RSPN_HELP
                "give each running job its `nodes`",
                (*out)->name, spec->name);
        *out = spec->nodes.count == 0 ? spec : *out;
    }
    return true;
}

static bool choose_word(const char *word, const char *const *words, const char *what, int *index,
                        rspn_error *err)
{
    return word == NULL ||
           rspn_word_choose(word, words, what, "unknown-name", RSPN_NOWHERE, index, err);
}

/* Puts the job on some nodes that have room for it, and completes its layout there. */
static bool make_allocation(const placer *work, rspn_allocation *out)
{
    rspn_arena *scratch = work->answer->scratch;
    const rspn_graph *graph = work->room.state.graph;
    *out = (rspn_allocation){.name = work->job != NULL ? work->job->name : "all-reduce",
                             .nodes = {work->room.usable.items, .count = work->room.wanted}};
    rspn_demand generic;
    if (!rspn_demand_of(scratch, graph, out, &generic, work->err))
        return false;
    out->nodes = rspn_search_quickly(scratch, &work->room.state, &generic);
    if (work->job == NULL)
        return true;
    rspn_placed_job *placed = RSPN_NEW(scratch, rspn_placed_job, 1);
    rspn_ints gpus = rspn_gpus_of_nodes(scratch, graph, &out->nodes);
    out->spec = &placed->spec;
    if (!rspn_check_enough_gpus(work->job, gpus.count, "those nodes have", work->err) ||
        !rspn_complete_layout(scratch, graph, work->job, &gpus, work->options->seed, placed, NULL,
                              work->err))
        return false;
    if (work->job->dp == 0)
        rspn_assume(work->answer, "%s: the layout was chosen, as %s.", out->name,
                    rspn_layout_text(work->answer->scratch, &placed->spec));
    rspn_check_memory(work->answer, graph, placed);
    return true;
}

/* On racks, the nodes that `simulate` would give the job. */
static rspn_ints whole_segments(const placer *work, const rspn_job_spec *spec)
{
    rspn_arena *scratch = work->answer->scratch;
    const rspn_graph *graph = work->room.state.graph;
    rspn_ints gpus = rspn_gpus_of_nodes(scratch, graph, &work->room.usable);
    const rspn_node_pool *pool =
        spec != NULL ? rspn_node_pool_make(scratch, graph, &gpus, false) : NULL;
    if (pool == NULL)
        return (rspn_ints){0};
    rspn_placed_job placed = {*spec, .pool = pool};
    rspn_lay_ranks(scratch, graph, &placed);
    return rspn_nodes_of_gpus(scratch, graph, placed.gpus, work->room.wanted * spec->node_gpus);
}

static void warn_of_left_out(const placer *work, const bool *allocated, const rspn_ints *chosen)
{
    const rspn_answer *answer = work->answer;
    int count = rspn_node_count(work->room.state.graph);
    bool *idle = RSPN_COPY(answer->scratch, bool, allocated, count);
    rspn_ints left = {0};
    for (int i = 0; i < chosen->count; i++)
        idle[chosen->items[i]] = false;
    for (int node = 0; node < count; node++)
        if (idle[node])
            RSPN_PUSH(answer->scratch, left, node);
    if (left.count > 0)
        rspn_report(
            answer, RSPN_WARNING, "nodes-left-out", RSPN_NOWHERE,
            "the host file leaves out %.200s" RSPN_HELP
            "the job is smaller, or they are cut off or of another kind; start only as many tasks "
            "as the file has",
            rspn_nodes_name(answer->scratch, work->room.state.graph, left.items, left.count));
}

static int segment_of(const rspn_cluster_state *state, const rspn_allocation *job)
{
    int largest = 1;
    for (int i = 0; i < job->nodes.count; i++) {
        const rspn_node *node = &state->graph->nodes[job->nodes.items[i]];
        largest = rspn_max(largest, rspn_island_nodes(state->graph, node).count);
    }
    int segment = job->spec != NULL ? rspn_segment_within(job->spec, largest) : 1;
    return rspn_common_divisor(segment, job->nodes.count);
}

static bool describe(const placer *work, rspn_placement_problem *problem, const rspn_search *search,
                     rspn_placement *out)
{
    const rspn_answer *answer = work->answer;
    const rspn_trial *chosen = &search->by_policy[work->policy];
    rspn_add_text(answer->arena, answer->root, "job", problem->job.name);
    if (!describe_trial(answer, answer->root, problem, (rspn_policy)work->policy, chosen,
                        work->err) ||
        !describe_trial(answer, rspn_add(answer->arena, answer->root, "baseline", RSPN_MAP),
                        problem, (rspn_policy)work->baseline, &search->by_policy[work->baseline],
                        work->err))
        return false;
    rspn_add_number(answer->arena, answer->root, "simulated", search->simulated);
    rspn_add_flag(answer->arena, answer->root, "exhaustive", search->exhaustive);
    problem->job.nodes = chosen->nodes;
    const rspn_graph *graph = work->room.state.graph;
    const char *hostlist =
        rspn_nodes_name(answer->scratch, graph, chosen->nodes.items, chosen->nodes.count);
    const rspn_trial *baseline = &search->by_policy[work->baseline];
    *out = (rspn_placement){
        chosen->nodes,
        hostlist,
        work->options->launcher != NULL
            ? host_file(answer->scratch, graph, &problem->job, (job_launcher)work->launcher)
            : rspn_arena_printf(answer->scratch, "%s\n", hostlist),
        chosen->step_s,
        rspn_policy_names[work->baseline],
        baseline->nodes.count > 0 ? baseline->step_s : 0,
        segment_of(&work->room.state, &problem->job)};
    rspn_add_text(answer->arena, answer->root, "output", out->output);
    rspn_add_number(answer->arena, answer->root, "segment", out->segment);
    bool generic = work->job == NULL;
    if (!generic) {
        rspn_ints gpus = rspn_gpus_of_nodes(answer->scratch, graph, &chosen->nodes);
        rspn_placed_job placed = {*problem->job.spec, gpus.items,
                                  .pool =
                                      rspn_node_pool_make(answer->scratch, graph, &gpus, false)};
        rspn_warn_of_straddling(answer,
                                &(rspn_scenario){graph, &placed, 1, {.seed = problem->seed}}, 0);
    }
    for (int i = 0; i < problem->running.count; i++)
        generic |= problem->running.items[i].spec == NULL;
    if (generic)
        rspn_assume(answer,
                    "A job with no file all-reduces %s among all its "
                    "GPUs, for about %.0f%% of its step.",
                    rspn_label_bytes(RSPN_GENERIC_BYTES).text, 100 * RSPN_GENERIC_SHARE);
    return true;
}

bool rspn_place_and_describe(const rspn_answer *answer, const rspn_occupancy *occupancy,
                             const rspn_job_spec *job, const rspn_place_options *options,
                             rspn_placement *out, rspn_error *err)
{
    placer work = {answer, job, options, RSPN_BEST, RSPN_SLURM_TREE, SRUN, .err = err};
    *out = (rspn_placement){0};
    if (!choose_word(options->policy, rspn_policy_names, "policy", &work.policy, err) ||
        !choose_word(options->baseline, rspn_policy_names, "policy", &work.baseline, err) ||
        !choose_word(options->launcher, launcher_names, "launcher", &work.launcher, err) ||
        !rspn_find_room(answer, &occupancy->state, job, options, &work.room, err))
        return false;
    if (work.room.largest < work.room.wanted) {
        rspn_describe_no_room(answer, &work.room);
        return true;
    }
    rspn_placement_problem problem = {
        .state = &work.room.state, .running = occupancy->running, .seed = options->seed};
    rspn_search search;
    if (!make_allocation(&work, &problem.job))
        return false;
    problem.suggested = whole_segments(&work, problem.job.spec);
    if (!rspn_search_run(answer->scratch, &problem, (rspn_policy)work.policy,
                         (rspn_policy)work.baseline, &search, err))
        return false;
    const rspn_ints *nodes = &search.by_policy[work.policy].nodes;
    if (nodes->count == 0 && work.policy > RSPN_RANDOM) {
        rspn_report(answer, RSPN_ERROR, "no-room", RSPN_NOWHERE,
                    "under %s the job waits, since the free nodes lie in too many blocks" RSPN_HELP
                    "choose another policy, or wait for nodes",
                    rspn_policy_names[work.policy]);
        return true;
    }
    if (nodes->count == 0)
        return rspn_fail(err, "no-path", RSPN_NOWHERE,
                         "the %s policy finds no %d nodes that all reach each other" RSPN_HELP
                         "`inspect` shows what the faults cut off; leave those nodes out with -x",
                         rspn_policy_names[work.policy], work.room.wanted);
    if (options->order_all)
        warn_of_left_out(&work, occupancy->state.free, nodes);
    return describe(&work, &problem, &search, out) &&
           describe_trial_range(answer, &problem, *nodes, err);
}

/* A fabric that the file leaves out has the nodes' source location. */
static bool lacks_fabric(const rspn_cluster_spec *spec)
{
    if (spec->fabric.kind == RSPN_HIERARCHY)
        return spec->fabric.groups == NULL;
    rspn_location fabric = spec->fabric.location;
    rspn_location nodes = spec->groups.items[0].location;
    return spec->preset_source == NULL && fabric.source == nodes.source &&
           fabric.line == nodes.line && fabric.column == nodes.column;
}

void rspn_assume_placement(const rspn_answer *answer, const rspn_place_request *request,
                           const rspn_cluster_state *state)
{
    rspn_assume_flows(answer, request->cluster, request->options.seed);
    if (rspn_node_count(state->graph) > 1 && state->domains->leaves == 1)
        rspn_report(answer, RSPN_NOTE, "no-topology", RSPN_NOWHERE,
                    "as far as the cluster's description goes, all its nodes are under the same "
                    "leaves, so only their health tells them apart" RSPN_HELP
                    "if it has more switches, describe them under `fabric`, or `import` them");
    else if (lacks_fabric(&request->cluster->spec))
        rspn_report(answer, RSPN_WARNING, "no-topology", RSPN_NOWHERE,
                    "the cluster's description has no topology, so the job is placed on a fabric "
                    "that is assumed" RSPN_HELP "describe it under `fabric`, or `import` it");
    rspn_add_flag(answer->arena, answer->root, "validated", false);
}

static bool place(const rspn_answer *answer, const void *context, rspn_error *err)
{
    const rspn_place_request *request = context;
    const rspn_job_spec *job = NULL;
    rspn_occupancy occupancy;
    rspn_placement placement;
    if (!rspn_job_to_place(request, &job, err) ||
        !rspn_occupancy_read(answer->scratch, request, &occupancy, err))
        return false;
    if (request->options.order_all)
        occupancy.state.graph = rspn_node_names_graph(&occupancy.names);
    if (!rspn_place_and_describe(answer, &occupancy, job, &request->options, &placement, err))
        return false;
    rspn_assume_placement(answer, request, &occupancy.state);
    return true;
}

rspn_status rspn_place_job(const rspn_cluster *cluster, const rspn_job *const *jobs, int job_count,
                           const rspn_place_options *options, rspn_result **out, rspn_error *err)
{
    rspn_place_request request;
    if (!rspn_place_request_make(cluster, jobs, job_count, options, &request, err))
        return RSPN_E_INPUT;
    return rspn_ask("railspine.place/1", place, &request, out, err);
}
