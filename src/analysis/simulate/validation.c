#include "analysis/simulate/validation.h"

#include <string.h>

#include "base/util/buffer.h"
#include "base/util/label.h"
#include "base/util/words.h"
#include "model/cluster/assume.h"
#include "model/job/model.h"
#include "sim/collective/comm_info.h"
#include "sim/training/sample.h"

/* A step's collectives are nearly all in the largest band of sizes. */
void rspn_describe_collective_error(const rspn_answer *answer, const rspn_graph *graph,
                                    const int *gpus, int count)
{
    const rspn_accuracy *accuracy =
        rspn_accuracy_on(graph->spec, rspn_first_island_size(graph, gpus, count) == count);
    if (accuracy == NULL) {
        rspn_assume(answer, "No measurement backs collectives on this network.");
        return;
    }
    rspn_value *range = rspn_add(answer->arena, answer->root, "collective_error", RSPN_MAP);
    rspn_add_number(answer->arena, range, "median", accuracy->median[RSPN_BANDS - 1]);
    rspn_add_number(answer->arena, range, "p90", accuracy->p90[RSPN_BANDS - 1]);
    rspn_assume(answer,
                "Large collectives on such a network, measured on up to %d "
                "nodes, were off by %.0f%% (median) and %.0f%% (9 runs in 10).",
                accuracy->most_nodes, 100 * accuracy->median[RSPN_BANDS - 1],
                100 * accuracy->p90[RSPN_BANDS - 1]);
}

#define SLOWEST_SCORED_NIC_BYTES_PER_S (100e9 / 8)

typedef struct {
    bool present;
    const char *name;
} run_trait;

/* Every run that we have scored was in one building. */
static bool has_long_cables(const rspn_graph *graph)
{
    const double longest_s = 10e-6; /* light in fibre covers 2 km */
    for (int i = graph->first_network_cable; i < graph->cables.count; i++)
        if (graph->cables.items[i].latency_s > longest_s &&
            !rspn_is_wan_cable(graph, &graph->cables.items[i]))
            return true;
    return false;
}

static bool is_oversubscribed(const rspn_fabric_spec *fabric)
{
    return fabric->oversubscription[0] > 1 || fabric->oversubscription[1] > 1 ||
           fabric->leaf_down > fabric->leaf_up;
}

static void add_present(rspn_arena *arena, rspn_value *list, const run_trait *traits, int count)
{
    for (int i = 0; i < count; i++)
        if (traits[i].present)
            rspn_add_text(arena, list, NULL, traits[i].name);
}

static bool has_usual_nvlink(const rspn_cluster_spec *cluster, const rspn_comm_info *info)
{
    rspn_node_type usual;
    rspn_error unused;
    const rspn_node_group *node = info->node;
    return rspn_catalog_find(cluster->catalog, RSPN_NODE_TYPES, node->gpu.board, RSPN_NOWHERE,
                             &usual, &unused) &&
           info->largest_island <= rspn_max(usual.gpus, usual.domain) &&
           node->nvlink_bytes_per_s == node->gpu.nvlink_bytes_per_s;
}

void rspn_add_hardware_traits(rspn_arena *arena, rspn_value *list, const rspn_graph *graph,
                              rspn_ranks ranks, const rspn_comm_info *info)
{
    const rspn_cluster_spec *cluster = graph->spec;
    const rspn_fabric_spec *fabric = &cluster->fabric;
    bool networked = info->islands > 1;
    bool mixed = false;
    for (int rank = 1; cluster->groups.count > 1 && rank < ranks.group_size; rank++)
        mixed |= strcmp(rspn_node_of(graph, ranks.gpus[rank])->group->gpu.name,
                        info->node->gpu.name) != 0;
    const run_trait traits[] = {
        {mixed, "GPUs of several kinds"},
        {cluster->constants != NULL, "the cluster's own constants"},
        {cluster->faults.count > 0, "faults"},
        {!info->nvlink, "GPUs that reach each other over PCIe"},
        {!has_usual_nvlink(cluster, info), "NVLink that is unusual for the GPU"},
        {networked && info->node->nic_bytes_per_s < SLOWEST_SCORED_NIC_BYTES_PER_S,
         "NICs of under 100 Gb/s"},
        {networked && fabric->routing != fabric->network.routing,
         "routing that is unusual for the network"},
        {networked && is_oversubscribed(fabric), "a known oversubscription"},
        {networked && (fabric->kind == RSPN_RAIL_ONLY || fabric->kind == RSPN_DRAGONFLY),
         rspn_fabric_kind_names[fabric->kind]},
        {rspn_spans_sites(graph, ranks.gpus, ranks.group_size), "several sites"},
        {networked && has_long_cables(graph), "cables of over 2 km"},
        {networked && !info->gpudirect, "traffic through host memory"},
    };
    add_present(arena, list, traits, RSPN_COUNT(traits));
}

static void add_job_traits(rspn_arena *arena, rspn_value *list, const rspn_scenario *scenario,
                           bool networked)
{
    const rspn_job_spec *job = &scenario->jobs[0].spec;
    const rspn_fabric_spec *fabric = &scenario->graph->spec->fabric;
    const rspn_value *framework = rspn_field_given(job->document, "framework");
    const rspn_value *dispatcher = rspn_field_given(framework, "dispatcher");
    int stated = (rspn_field_given(framework, "name") != NULL) +
                 (rspn_field_given(framework, "release") != NULL) +
                 (rspn_field_given(framework, "fused_dispatch") != NULL) +
                 (dispatcher != NULL && dispatcher->kind == RSPN_TEXT);
    const run_trait traits[] = {
        {framework != NULL && framework->count > stated, "the job's own figures for its framework"},
        {job->precision >= RSPN_FP8, rspn_precision_names[job->precision]},
        {job->model.kv_rank > 0, "latent attention"},
        {job->model.window > 0 && job->model.window < job->sequence, "windowed attention"},
        {!job->flash_attention, "attention that is not fused"},
        {job->model.shared_ffn > 0, "shared experts"},
        {job->pp > 1 && job->schedule != RSPN_1F1B, rspn_schedule_names[job->schedule]},
        {job->sharding == RSPN_SHARD_GRADIENTS, "sharded gradients"},
        {job->sharding == RSPN_SHARD_FULL, "full sharding"},
        {job->sharding == RSPN_SHARD_HYBRID || job->shard_group > 0, "hybrid sharding"},
        {job->ep > 1 && job->stack.fused_dispatch, "fused dispatch"},
        {job->ep_overlap, "overlapped dispatch"},
        {job->redundant_experts > 0, "redundant experts"},
        {job->imbalance > 1, "uneven dispatch"},
        {job->islands > 1, "islands"},
        {job->checkpoint.wanted, "checkpoints"},
        {scenario->job_count > 1, "other jobs"},
        {networked, fabric->network.name},
        {networked && fabric->sharp, "SHARP"},
    };
    add_present(arena, list, traits, RSPN_COUNT(traits));
}

static void add_unmeasured(rspn_buffer *list, const char *trait)
{
    rspn_buffer_printf(list, "%s%s", list->bytes.count > 0 ? "; " : "", trait);
}

/* What the job has that the well predicted runs of its kind lacked; "" if nothing. */
static const char *list_unmeasured(rspn_arena *arena, const rspn_value *traits,
                                   const double *extents, const rspn_step_accuracy *scored)
{
    static const char *const beyond[RSPN_EXTENTS] = {
        "over %s GPUs",       "sequences of over %s tokens",
        "tp above %s",        "cp above %s",
        "ep above %s",        "a network that takes over %s%% of the step",
        "under %s parameters"};
    rspn_buffer list = {.arena = arena};
    RSPN_EACH (trait, traits)
        if (strstr(scored->traits, rspn_arena_printf(arena, "|%s|", trait->text)) == NULL)
            add_unmeasured(&list, trait->text);
    for (rspn_extent i = 0; i < RSPN_EXTENTS; i++) {
        double limit = scored->extents[i];
        if (i == RSPN_LEAST_PARAMETERS ? extents[i] < limit : extents[i] > limit)
            add_unmeasured(
                &list,
                rspn_arena_printf(
                    arena, beyond[i],
                    rspn_label_count(i == RSPN_MOST_NETWORK_SHARE ? 100 * limit : limit).text));
    }
    return rspn_buffer_text(&list);
}

const rspn_step_accuracy *rspn_step_accuracy_of(const rspn_catalog *catalog, const char *name)
{
    const rspn_step_accuracy *known = catalog->sections[RSPN_STEP_ACCURACIES].entries;
    int index = rspn_word_find(name, catalog->sections[RSPN_STEP_ACCURACIES].names);
    return index != RSPN_NONE ? &known[index] : NULL;
}

rspn_validation rspn_validation_of(rspn_arena *arena, const rspn_scenario *scenario,
                                   double network_share)
{
    const rspn_job_spec *job = &scenario->jobs[0].spec;
    const rspn_cluster_spec *cluster = scenario->graph->spec;
    if (job->mode != RSPN_TRAINING)
        return (rspn_validation){0};
    rspn_ranks ranks = {scenario->jobs[0].gpus, 1, rspn_job_gpus(job)};
    rspn_ranks typical = ranks;
    if (rspn_is_uniform(scenario->graph)) /* two nodes then show all that any would */
        typical.group_size = rspn_min(ranks.group_size, 2 * scenario->graph->nodes->group->gpus);
    rspn_comm_info info = rspn_comm_info_of(arena, scenario->graph, typical);
    bool experts = job->model.experts > 0;
    bool sockets = info.islands > 1 && strncmp(cluster->fabric.network.name, "tcp", 3) == 0;
    rspn_validation validation = {
        rspn_arena_printf(arena, "%s/%s/%s/%s", job->stack.name, info.node->gpu.name,
                          experts ? "experts" : "dense", sockets ? "tcp" : "rdma"),
        rspn_arena_printf(arena, "%s on the %s, with %s%s", job->stack.name, info.node->gpu.name,
                          experts ? "experts" : "a dense model", sockets ? " over TCP" : ""),
        rspn_value_new(arena, RSPN_LIST),
        .extents = {rspn_job_gpus(job), job->sequence, job->tp, job->cp, job->ep, network_share,
                    rspn_model_parameters(&job->model)}};
    add_job_traits(arena, validation.traits, scenario, info.islands > 1);
    rspn_add_hardware_traits(arena, validation.traits, scenario->graph, ranks, &info);
    validation.scored = rspn_step_accuracy_of(cluster->catalog, validation.kind);
    if (validation.scored != NULL && validation.scored->traits != NULL) {
        validation.unmeasured =
            list_unmeasured(arena, validation.traits, validation.extents, validation.scored);
        validation.validated = *validation.unmeasured == '\0';
    }
    return validation;
}

static const rspn_step_accuracy *token_accuracy(const rspn_catalog *catalog,
                                                const rspn_job_spec *job)
{
    return rspn_step_accuracy_of(catalog,
                                 job->model.experts > 0 ? "a token, experts" : "a token, dense");
}

double rspn_step_error_p90(const rspn_catalog *catalog, const rspn_job_spec *job,
                           const rspn_validation *validation)
{
    if (validation != NULL && validation->validated)
        return validation->scored->p90;
    if (job->mode != RSPN_TRAINING)
        return token_accuracy(catalog, job)->p90;
    return rspn_step_accuracy_of(catalog, job->model.experts > 0 ? "experts" : "dense")->p90;
}

/* bench/score_steps.py reads this too. */
static void describe_kind(rspn_arena *arena, rspn_value *map, const rspn_validation *validation)
{
    rspn_add_text(arena, map, "name", validation->kind);
    rspn_value_assign(arena, rspn_add(arena, map, "traits", RSPN_LIST), validation->traits);
    for (rspn_extent i = 0; i < RSPN_EXTENTS; i++)
        rspn_add_number(arena, map,
                        strchr(rspn_catalog_fields(RSPN_STEP_ACCURACIES)[i].key, '_') + 1,
                        validation->extents[i]);
}

/* The published runs give few details of their fabric, so none validates a fleet on one. */
static void describe_serving_error(const rspn_answer *answer, const rspn_catalog *catalog,
                                   const rspn_job_spec *job)
{
    const rspn_step_accuracy *token = token_accuracy(catalog, job);
    const rspn_step_accuracy *first = rspn_step_accuracy_of(catalog, "first token");
    rspn_assume(answer,
                "%d published runs that serve %s, left out of the fit, were off by %.0f%% (median) "
                "and %.0f%% (9 runs in 10) on a token. First tokens were off by %.0f%% and %.0f%%.",
                token->runs, job->model.experts > 0 ? "experts" : "a dense model",
                100 * token->median, 100 * token->p90, 100 * first->median, 100 * first->p90);
    rspn_assume(answer, "Those runs back neither percentiles nor the cache's transfer.");
    rspn_add_flag(answer->arena, answer->root, "validated", false);
}

rspn_validation rspn_describe_validation(const rspn_answer *answer, const rspn_scenario *scenario,
                                         double network_share)
{
    rspn_arena *arena = answer->arena;
    const rspn_placed_job *job = &scenario->jobs[0];
    rspn_validation validation = rspn_validation_of(arena, scenario, network_share);
    const rspn_step_accuracy *scored = validation.scored;
    if (validation.kind == NULL) {
        describe_serving_error(answer, scenario->graph->spec->catalog, &job->spec);
        return validation;
    }
    describe_kind(arena, rspn_add(arena, answer->root, "kind", RSPN_MAP), &validation);
    if (scored == NULL)
        rspn_assume(answer, "No published step backs %s.", validation.words);
    else
        rspn_assume(answer,
                    "%d published step%s of %s, left out of the fit, %s off by %.0f%% (median) and "
                    "%.0f%% (9 runs in 10).",
                    scored->runs, scored->runs == 1 ? "" : "s", validation.words,
                    scored->runs == 1 ? "was" : "were", 100 * scored->median, 100 * scored->p90);
    if (scored != NULL && validation.validated) {
        rspn_value *range = rspn_add(arena, answer->root, "step_error", RSPN_MAP);
        rspn_add_number(arena, range, "median", scored->median);
        rspn_add_number(arena, range, "p90", scored->p90);
    } else if (validation.unmeasured != NULL) {
        rspn_assume(answer, "No published step backs: %s.", validation.unmeasured);
    }
    rspn_describe_collective_error(answer, scenario->graph, job->gpus, rspn_job_gpus(&job->spec));
    rspn_add_flag(arena, answer->root, "validated", validation.validated);
    return validation;
}
