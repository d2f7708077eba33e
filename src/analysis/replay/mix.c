#include "analysis/replay/mix.h"

#include <math.h>

#include "base/io/source.h"
#include "base/util/numeric.h"
#include "base/util/unicode.h"
#include "base/util/units.h"
#include "sim/scenario/allot.h"
#include "sim/scenario/default_layout.h"
#include "sim/scenario/segments.h"

enum { MOST_KINDS = 1000 };

/* Shares like 33% three times are taken for the whole. */
#define SHARE_ROUNDING 0.0101

bool rspn_mix_kind(const rspn_answer *answer, rspn_job_mix *mix, const char *source, int *kind,
                   rspn_error *err)
{
    *kind = rspn_map_intern(mix->arena, &mix->by_path, rspn_hash_text(0, source), mix->kinds.count);
    if (*kind < mix->kinds.count)
        return true;
    if (*kind > MOST_KINDS)
        return rspn_fail(err, "over-limit", RSPN_NOWHERE,
                         "a replay takes at most %d job files" RSPN_HELP
                         "let jobs of one layout share a file, and leave its `dp` open",
                         MOST_KINDS);
    const rspn_job *job =
        rspn_job_read(mix->arena, source, &(rspn_load_options)RSPN_LOAD_OPTIONS_INIT, err);
    if (job == NULL)
        return false;
    rspn_answer_findings(answer, job->origin.findings);
    RSPN_PUSH(mix->arena, mix->kinds, (rspn_job_kind){job->spec.name, .spec = &job->spec});
    return true;
}

static bool read_part(const rspn_answer *answer, rspn_job_mix *mix, const char *part, double *sum,
                      rspn_error *err)
{
    rspn_location location =
        rspn_location_named(mix->arena, rspn_arena_printf(mix->arena, "--mix %s", part));
    const char *equals = strrchr(part, '=');
    double share = 0;
    int kind = 0;
    size_t length = equals != NULL ? (size_t)(equals - part) : 0;
    rspn_trim(&part, &length);
    const char *source = rspn_arena_text(mix->arena, part, length);
    if (length == 0 || (strchr(source, '=') != NULL && !rspn_source_exists(source)))
        return rspn_fail(err, "bad-mix", location,
                         "this is not one job and its share" RSPN_HELP
                         "write it like moe.yaml=30%%, and give each job its own --mix");
    if (!rspn_quantity_parse((rspn_raw_value){equals + 1, "the share", location, false},
                             RSPN_UNIT_SHARE, &share, err))
        return false;
    *sum += share;
    if (share < 0 || *sum > 1 + SHARE_ROUNDING)
        return rspn_fail(err, "bad-mix", location, "%s" RSPN_HELP "write each like 0.3 or 30%%",
                         share < 0 ? "the share is negative" : "the shares add up to over 100%");
    if (!rspn_mix_kind(answer, mix, source, &kind, err))
        return false;
    mix->kinds.items[kind].share += share;
    return true;
}

bool rspn_mix_read(const rspn_answer *answer, const rspn_cluster_state *empty, int longest_segment,
                   const rspn_place_options *options, rspn_job_mix *out, rspn_error *err)
{
    *out = (rspn_job_mix){answer->scratch, empty, .longest_segment = longest_segment,
                          .seed = options->seed};
    for (int node = 0; node < rspn_node_count(empty->graph); node++)
        if (empty->free[node])
            RSPN_PUSH(out->arena, out->usable, node);
    RSPN_PUSH(out->arena, out->kinds, (rspn_job_kind){.name = "generic"});
    double sum = 0;
    for (int i = 0; i < options->mix_count; i++)
        if (!read_part(answer, out, options->mix[i], &sum, err))
            return false;
    out->kinds.items[RSPN_GENERIC_KIND].share = sum < 1 - SHARE_ROUNDING ? 1 - sum : 0;
    return true;
}

/* An open layout may leave nodes idle, but a job of the history used all of its own. So the other
 * degrees are chosen first, and dp then fills the nodes. */
static bool grow_layout(rspn_arena *arena, const rspn_job_mix *mix, const rspn_job_spec *given,
                        const rspn_ints *nodes, rspn_job_spec *out, rspn_error *err)
{
    const rspn_graph *graph = mix->empty->graph;
    rspn_ints gpus = rspn_gpus_of_nodes(arena, graph, nodes);
    rspn_placed_job placed = {.spec = *given};
    rspn_job_spec job = *given;
    if (given->dp == 0) {
        job.global_batch = 0;
        if (!rspn_complete_layout(arena, graph, &job, &gpus, mix->seed, &placed, NULL, err))
            return false;
        job = placed.spec;
        job.dp = rspn_max(1, gpus.count / (job.tp * job.cp * job.pp));
        job.global_batch = rspn_divide_up(given->global_batch, job.dp * job.micro_batch) * job.dp *
                           job.micro_batch;
    }
    double wanted = rspn_least_gpus(&job);
    int node_gpus = gpus.count / nodes->count;
    if (ceil(wanted / node_gpus) != nodes->count)
        return rspn_fail(err, "bad-layout", RSPN_NOWHERE, "its layout takes %.0f GPUs", wanted);
    if (!rspn_complete_layout(arena, graph, &job, &gpus, mix->seed, &placed, NULL, err))
        return false;
    *out = placed.spec;
    return true;
}

static rspn_sized_job *make_sized(rspn_job_mix *mix, int index, int nodes)
{
    rspn_job_kind *kind = &mix->kinds.items[index];
    rspn_job_spec *spec = kind->spec != NULL ? RSPN_NEW(mix->arena, rspn_job_spec, 1) : NULL;
    rspn_allocation job = {kind->name, spec, {mix->usable.items, nodes, nodes}};
    rspn_sized_job made = {index, .spec = spec};
    rspn_error why;
    if ((spec != NULL && !grow_layout(mix->arena, mix, kind->spec, &job.nodes, spec, &why)) ||
        !rspn_demand_of(mix->arena, mix->empty->graph, &job, &made.demand, &why)) {
        if (kind->misfit == NULL)
            kind->misfit = rspn_arena_printf(mix->arena, "on %d nodes, %s", nodes, why.message);
        return NULL;
    }
    int segment = spec != NULL ? rspn_segment_within(spec, mix->longest_segment) : 1;
    if (segment > 1)
        rspn_add_segment(mix->arena, &kind->segments, segment);
    return RSPN_COPY(mix->arena, rspn_sized_job, &made, 1);
}

rspn_sized_job *rspn_mix_sized(rspn_job_mix *mix, int kind, int nodes)
{
    int index =
        rspn_map_intern(mix->arena, &mix->by_size, rspn_key_of(kind, nodes), mix->sized.count);
    if (index == mix->sized.count) {
        rspn_sized_job *made = make_sized(mix, kind, nodes);
        RSPN_PUSH(mix->arena, mix->sized, made);
    }
    return mix->sized.items[index];
}

/* Each kind in turn takes the place of those before, with its share of the shares so far. */
rspn_sized_job *rspn_mix_draw(rspn_job_mix *mix, int nodes, uint64_t random)
{
    rspn_sized_job *drawn = NULL;
    double sum = 0;
    for (int kind = 0; kind < mix->kinds.count; kind++) {
        double share = mix->kinds.items[kind].share;
        rspn_sized_job *sized = share > 0 ? rspn_mix_sized(mix, kind, nodes) : NULL;
        sum += sized != NULL ? share : 0;
        if (sized != NULL &&
            0x1p-53 * (double)(rspn_hash(random, (uint64_t)kind) >> 11) * sum < share)
            drawn = sized;
    }
    return drawn != NULL ? drawn : rspn_mix_sized(mix, RSPN_GENERIC_KIND, nodes);
}

void rspn_add_segment(rspn_arena *arena, rspn_ints *segments, int segment)
{
    int at = 0;
    while (at < segments->count && segments->items[at] > segment)
        at++;
    if (at < segments->count && segments->items[at] == segment)
        return;
    RSPN_PUSH(arena, *segments, segment);
    for (int i = segments->count - 1; i > at; i--)
        segments->items[i] = segments->items[i - 1];
    segments->items[at] = segment;
}
