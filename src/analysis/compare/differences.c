/* Which keys differ between two sides, and what each is worth. */
#include <math.h>
#include <string.h>

#include "analysis/compare/compare.h"
#include "analysis/simulate/describe.h"
#include "base/io/emit.h"
#include "base/util/threads.h"
#include "base/util/words.h"
#include "model/cluster/cluster.h"
#include "model/job/model.h"

/* Longer values, such as lists of cables, are not shown. */
enum { MOST_SHOWN_BYTES = 60 };

typedef struct {
    const char *key;
    const rspn_value *a, *b; /* NULL if that side lacks the key */
} key_difference;

typedef RSPN_VEC(key_difference) key_differences;

/* As JSON, which is YAML too. */
static const char *as_json(rspn_arena *arena, const rspn_value *value)
{
    if (value == NULL)
        return "null";
    rspn_buffer out = {.arena = arena};
    rspn_emit_json(&out, value);
    out.bytes.count--;
    return rspn_buffer_text(&out);
}

static void find_differences(rspn_arena *arena, const char *path, const rspn_value *a,
                             const rspn_value *b, key_differences *found)
{
    /* These say nothing of speed, or follow from other keys. */
    static const char *const passed_over[] = {
        "names",     "price",         "labels", "source",      "nic_names",
        "interface", "gpu_bus_ids",   "type",   "nic_bus_ids", "stage_layers",
        "imported",  "micro_batches", NULL};
    if (a == NULL || b == NULL || a->kind != RSPN_MAP || b->kind != RSPN_MAP) {
        if (strcmp(as_json(arena, a), as_json(arena, b)) != 0)
            RSPN_PUSH(arena, *found, (key_difference){path, a, b});
        return;
    }
    for (int pass = 0; pass < 2; pass++)
        RSPN_EACH (field, pass == 0 ? a : b)
            if (rspn_word_find(field->key, passed_over) == RSPN_NONE &&
                (pass == 0 || rspn_value_get(a, field->key) == NULL))
                find_differences(arena, rspn_arena_printf(arena, "%s.%s", path, field->key),
                                 rspn_value_get(a, field->key), rspn_value_get(b, field->key),
                                 found);
}

static const char *shown(rspn_arena *arena, const rspn_value *value)
{
    if (value == NULL)
        return "default";
    const char *text = value->kind == RSPN_TEXT ? value->text : as_json(arena, value);
    if (value->kind >= RSPN_LIST && (strlen(text) > MOST_SHOWN_BYTES || strchr(text, '\n') != NULL))
        return rspn_arena_printf(arena, "%d item%s", value->count, value->count == 1 ? "" : "s");
    return text;
}

static rspn_value *describe(const rspn_answer *answer, rspn_value *list, const key_difference *each)
{
    rspn_value *item = rspn_add(answer->arena, list, NULL, RSPN_MAP);
    rspn_add_text(answer->arena, item, "key", each->key);
    rspn_add_text(answer->arena, item, "a", shown(answer->scratch, each->a));
    rspn_add_text(answer->arena, item, "b", shown(answer->scratch, each->b));
    return item;
}

/* A key that must follow this one, and so goes back to its default; NULL if there is none. */
static const char *dependent_key(const char *key)
{
    if (strcmp(key, "cluster.nodes.count") == 0)
        return "nodes.names";
    if (strcmp(key, "cluster.nodes.nics") == 0 || strcmp(key, "cluster.nodes.gpus") == 0)
        return "nodes.pcie_switches";
    return NULL;
}

typedef struct {
    const rspn_scenario *base;
    const rspn_job_spec *job;
    const key_difference *changes;
    double *tokens_per_s; /* by change; NaN if it leaves no cluster that the job runs on */
} lone_changes;

static bool time_change(rspn_arena *arena, int index, void *context, rspn_error *err)
{
    const lone_changes *work = context;
    const rspn_scenario *base = work->base;
    const key_difference *change = &work->changes[index];
    const rspn_value *null = rspn_value_new(arena, RSPN_NULL);
    const char *dependent = dependent_key(change->key);
    rspn_value *document = rspn_cluster_spec_write(arena, base->graph->spec);
    const rspn_graph *graph = NULL;
    rspn_scenario varied;
    rspn_evaluation evaluation;
    bool valid =
        rspn_override_key(arena, document, change->key + strlen("cluster"),
                          change->b != NULL ? change->b : null, err) &&
        (dependent == NULL || rspn_override_key(arena, document, dependent, null, err)) &&
        rspn_graph_of_document(arena, base->graph->spec->catalog, document, &graph, err) &&
        rspn_scenario_run(arena, graph, &work->job, 1, base->options, &varied, &evaluation, err);
    work->tokens_per_s[index] = valid ? evaluation.jobs->net_tokens_per_s : NAN;
    return valid || err->status == RSPN_E_INPUT;
}

bool rspn_compare_clusters(const rspn_answer *answer, rspn_value *map, const rspn_job_side *sides,
                           const rspn_job_spec *job, rspn_error *err)
{
    rspn_arena *scratch = answer->scratch;
    const rspn_scenario *a = &sides[RSPN_A].simulated.scenario;
    const rspn_scenario *b = &sides[RSPN_B].simulated.scenario;
    key_differences found = {0};
    find_differences(scratch, "cluster", rspn_cluster_spec_write(scratch, a->graph->spec),
                     rspn_cluster_spec_write(scratch, b->graph->spec), &found);
    rspn_value *list = rspn_add(answer->arena, map, "changes", RSPN_LIST);
    lone_changes work = {a, job, found.items, RSPN_NEW(scratch, double, found.count)};
    rspn_tasks tasks = {time_change, &work, found.count, "differences",
                        rspn_graph_count(a->graph, RSPN_GPU)};
    if (!rspn_tasks_run(scratch, &tasks, err))
        return false;
    for (int i = 0; i < found.count; i++) {
        double tokens_per_s = work.tokens_per_s[i];
        rspn_value *item = describe(answer, list, &found.items[i]);
        double own_per_s = sides[RSPN_A].figures->net_tokens_per_s;
        if (!isnan(tokens_per_s) && own_per_s > 0)
            rspn_add_number(answer->arena, item, "gain_alone", tokens_per_s / own_per_s - 1);
    }
    return true;
}

void rspn_compare_jobs(const rspn_answer *answer, rspn_value *map, const rspn_job_side *sides)
{
    rspn_arena *scratch = answer->scratch;
    rspn_value *jobs[RSPN_SIDES];
    for (int side = 0; side < RSPN_SIDES; side++) {
        const rspn_job_spec *spec = sides[side].spec;
        jobs[side] = rspn_value_new(scratch, RSPN_MAP);
        rspn_add_text(scratch, jobs[side], "model", spec->model.name);
        rspn_add_number(scratch, jobs[side], "parameters", rspn_model_parameters(&spec->model));
        rspn_describe_layout(scratch, jobs[side], spec);
    }
    key_differences found = {0};
    find_differences(scratch, "job", jobs[RSPN_A], jobs[RSPN_B], &found);
    rspn_value *list = rspn_add(answer->arena, map, "changes", RSPN_LIST);
    for (int i = 0; i < found.count; i++)
        describe(answer, list, &found.items[i]);
}
