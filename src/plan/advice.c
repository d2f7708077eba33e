#include "plan/advice.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/label.h"
#include "base/numeric.h"

/* A smaller share of the step is not worth telling. */
#define LEAST_GAIN 0.002

typedef struct {
    const char *text;
    rspn_settings settings;
    int position;
    double step_s;
    bool fits;
} change;

typedef struct {
    rspn_arena *arena;
    const rspn_scenario *base;
    RSPN_VEC(change) changes;
} ideas;

/* To the change last proposed. */
static void add_setting(ideas *list, const char *setting)
{
    if (setting != NULL)
        RSPN_PUSH(list->arena, list->changes.items[list->changes.count - 1].settings, setting);
}

static void propose(ideas *list, const char *text, const char *setting, const char *second)
{
    change idea = {.text = text, .position = list->changes.count};
    RSPN_PUSH(list->arena, list->changes, idea);
    add_setting(list, setting);
    add_setting(list, second);
}

static const char *doubled(rspn_arena *arena, const char *key, double bytes_per_s)
{
    return rspn_arena_printf(arena, "cluster.%s=%s", key,
                             rspn_label_exact(2 * bytes_per_s, 1e9 / 8, "Gb/s").text);
}

static void propose_faster_links(ideas *list, const rspn_cluster_spec *spec)
{
    rspn_arena *arena = list->arena;
    double nic_bytes_per_s = spec->groups.items[0].nic_bytes_per_s;
    if (spec->groups.count == 1)
        propose(list,
                rspn_arena_printf(arena, "double the network's speed, to %s a NIC",
                                  rspn_label_bits_per_s(2 * nic_bytes_per_s).text),
                doubled(arena, "nodes.nic_speed", nic_bytes_per_s), NULL);
    else
        propose(list, "double the network's speed", NULL, NULL);
    for (int i = 0; spec->groups.count > 1 && i < spec->groups.count; i++)
        add_setting(list, doubled(arena, rspn_arena_printf(arena, "nodes.%d.nic_speed", i),
                                  spec->groups.items[i].nic_bytes_per_s));
    if (spec->fabric.port_bytes_per_s > 0)
        add_setting(list, doubled(arena, "fabric.port_speed", spec->fabric.port_bytes_per_s));
}

static void propose_for_cluster(ideas *list)
{
    const rspn_cluster_spec *spec = list->base->graph->spec;
    const rspn_fabric_spec *fabric = &spec->fabric;
    if (spec->faults.count > 0)
        propose(list, "repair the faults", "cluster.faults=[]", NULL);
    if (rspn_node_count(list->base->graph) == 1)
        return;
    if (fabric->routing != RSPN_ADAPTIVE)
        propose(list, "route adaptively", "cluster.fabric.routing=adaptive", NULL);
    if (fabric->routing == RSPN_ECMP && fabric->queue_pairs < 4)
        propose(list, "use 4 queue pairs for each connection", "cluster.fabric.queue_pairs=4",
                NULL);
    if (fabric->oversubscription[0] > 1 || fabric->oversubscription[1] > 1)
        propose(list, "build the fabric without oversubscription",
                "cluster.fabric.oversubscription=1", NULL);
    if (fabric->leaf_down > fabric->leaf_up)
        propose(list, "give each leaf as many uplinks as NICs",
                rspn_arena_printf(list->arena, "cluster.fabric.leaf.up=%d", fabric->leaf_down),
                NULL);
    bool bounces = false;
    for (int i = 0; i < spec->groups.count; i++)
        bounces |= !spec->groups.items[i].gpudirect;
    if (bounces)
        propose(list, "turn GPUDirect RDMA on", "cluster.nodes.gpudirect=true", NULL);
    if (fabric->kind != RSPN_EXPLICIT)
        propose_faster_links(list, spec);
}

/* Moves a factor of two from one axis to another. */
static void propose_trades(ideas *list, const rspn_placed_job *job)
{
    static const rspn_axis axes[] = {RSPN_TP, RSPN_PP, RSPN_DP};
    const int degrees[] = {job->spec.tp, job->spec.pp, job->spec.dp};
    int domain = rspn_first_island_size(list->base->graph, job->gpus, rspn_job_gpus(&job->spec));
    for (int from = 0; from < RSPN_COUNT(axes); from++) {
        for (int to = 0; to < RSPN_COUNT(axes); to++) {
            if (from == to || degrees[from] % 2 != 0 ||
                (axes[to] == RSPN_TP && 2 * degrees[to] > domain))
                continue;
            const char *less = rspn_axis_names[axes[from]];
            const char *more = rspn_axis_names[axes[to]];
            propose(list,
                    rspn_arena_printf(list->arena, "use %s %d and %s %d", less, degrees[from] / 2,
                                      more, 2 * degrees[to]),
                    rspn_arena_printf(list->arena, "job.parallel.%s=%d", less, degrees[from] / 2),
                    rspn_arena_printf(list->arena, "job.parallel.%s=%d", more, 2 * degrees[to]));
        }
    }
}

static void propose_order(ideas *list, const rspn_job_spec *job)
{
    if (job->pp == 1 || job->dp == 1)
        return;
    int first = 0;
    while (job->order[first] != RSPN_DP && job->order[first] != RSPN_PP)
        first++;
    if (job->order[first] == RSPN_DP)
        propose(list, "put each pipeline on neighbouring nodes", "job.parallel.order=[tp,cp,pp,dp]",
                NULL);
    else
        propose(list, "put each data-parallel group on neighbouring nodes",
                "job.parallel.order=[tp,cp,dp,pp]", NULL);
}

static void propose_micro_batch(ideas *list, int size)
{
    propose(list, rspn_arena_printf(list->arena, "use micro-batches of %d", size),
            rspn_arena_printf(list->arena, "job.batch.micro=%d", size), NULL);
}

static void propose_for_job(ideas *list, bool fits)
{
    const rspn_job_spec *job = &list->base->jobs[0].spec;
    propose_trades(list, &list->base->jobs[0]);
    propose_order(list, job);
    propose_micro_batch(list, 2 * job->micro_batch);
    if (job->micro_batch % 2 == 0)
        propose_micro_batch(list, job->micro_batch / 2);
    if (job->recompute != RSPN_RECOMPUTE_NONE)
        propose(list, "keep the activations", "job.recompute=none", NULL);
    if (job->recompute != RSPN_RECOMPUTE_FULL && !fits)
        propose(list, "recompute the activations", "job.recompute=full", NULL);
    if (job->sharding == RSPN_SHARD_NONE && job->dp > 1)
        propose(list, "shard the optimizer", "job.parallel.sharding=optimizer", NULL);
    if (!job->sequence_parallel && job->tp > 1)
        propose(list, "use sequence parallelism", "job.parallel.sequence_parallel=true", NULL);
    if (!job->flash_attention)
        propose(list, "use flash attention", "job.flash_attention=true", NULL);
    if (job->schedule == RSPN_GPIPE)
        propose(list, "use the 1F1B schedule", "job.parallel.schedule=1f1b", NULL);
}

/* False for a change that cannot be made, or that changes the job so that it does not fit. */
static bool try_change(const ideas *list, change *idea)
{
    rspn_arena *scratch = rspn_arena_child(list->arena);
    rspn_scenario varied;
    rspn_error obstacle;
    bool possible = rspn_scenario_vary(scratch, list->base, idea->settings.items,
                                       idea->settings.count, &varied, &obstacle);
    idea->fits = possible && rspn_job_fits(varied.graph, &varied.jobs[0]);
    possible = possible && (idea->fits || varied.graph != list->base->graph) &&
               rspn_scenario_step_s(scratch, &varied, &idea->step_s, &obstacle);
    rspn_arena_free(scratch);
    return possible;
}

static int best_first(const void *left, const void *right)
{
    const change *a = left;
    const change *b = right;
    if (a->fits != b->fits)
        return b->fits - a->fits;
    return a->step_s != b->step_s ? rspn_order(a->step_s, b->step_s) : a->position - b->position;
}

static bool sets_same_key(const change *idea, const char *setting)
{
    for (int i = 0; i < idea->settings.count; i++)
        if (strncmp(idea->settings.items[i], setting, strcspn(setting, "=") + 1) == 0)
            return true;
    return false;
}

/* With the chosen settings too, or `--set` would choose them anew and give another step. */
static void add_change(rspn_arena *arena, rspn_value *list, const change *idea,
                       const rspn_settings *chosen, double step_s)
{
    rspn_value *item = rspn_add(arena, list, NULL, RSPN_MAP);
    rspn_add_text(arena, item, "change", idea->text);
    rspn_add_number(arena, item, "step_s", idea->step_s);
    rspn_add_number(arena, item, "gain", 1 - idea->step_s / step_s);
    rspn_add_flag(arena, item, "fits", idea->fits);
    rspn_value *settings = rspn_add(arena, item, "set", RSPN_LIST);
    for (int i = 0; i < idea->settings.count; i++)
        rspn_add_text(arena, settings, NULL, idea->settings.items[i]);
    for (int i = 0; i < chosen->count; i++)
        if (!sets_same_key(idea, chosen->items[i]))
            rspn_add_text(arena, settings, NULL, chosen->items[i]);
}

void rspn_advise(const rspn_answer *answer, const rspn_scenario *base, double step_s)
{
    bool fits = rspn_job_fits(base->graph, &base->jobs[0]);
    ideas list = {.arena = answer->scratch, .base = base};
    propose_for_cluster(&list);
    propose_for_job(&list, fits);
    int tried = 0;
    for (int i = 0; i < list.changes.count; i++)
        if (try_change(&list, &list.changes.items[i]))
            list.changes.items[tried++] = list.changes.items[i];
    if (tried > 1)
        qsort(list.changes.items, (size_t)tried, sizeof(change), best_first);
    rspn_settings chosen = rspn_chosen_settings(answer->scratch, &base->jobs[0].spec);
    rspn_value *advice = rspn_value_get(answer->root, "advice");
    rspn_value *no_gain = rspn_value_get(answer->root, "no_gain");
    for (int i = 0; i < tried; i++) {
        const change *idea = &list.changes.items[i];
        bool helps = (idea->fits && !fits) || idea->step_s < step_s * (1 - LEAST_GAIN);
        add_change(answer->arena, helps ? advice : no_gain, idea, &chosen, step_s);
    }
}
