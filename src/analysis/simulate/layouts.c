#include "analysis/simulate/layouts.h"

#include <math.h>
#include <string.h>

#include "analysis/simulate/fleets.h"
#include "base/util/buffer.h"
#include "sim/training/layout.h"

const char *rspn_unusual_text(rspn_arena *arena, const rspn_job_spec *job, rspn_key_set keys)
{
    rspn_layout layout = rspn_layout_of(job);
    rspn_buffer text = {.arena = arena};
    keys &= rspn_unusual_keys(&layout) & (job->ep > 1 ? RSPN_ALL_KEYS : ~RSPN_KEY(FUSED_DISPATCH));
    for (rspn_layout_key key = RSPN_KEY_EP + 1; key < RSPN_LAYOUT_KEYS; key++) {
        if (!rspn_has_key(keys, key))
            continue;
        const char *value = rspn_key_value_text(arena, &layout, key);
        rspn_buffer_printf(&text, "%s%s", text.bytes.count > 0 ? ", " : "", rspn_key_name(key));
        if (strcmp(value, "true") != 0)
            rspn_buffer_printf(&text, " %s", value);
    }
    return rspn_buffer_text(&text);
}

const char *rspn_layout_text(rspn_arena *arena, const rspn_job_spec *job)
{
    const char *rest = rspn_unusual_text(arena, job, RSPN_ALL_KEYS);
    return rspn_arena_printf(arena, "tp %d%s, pp %d, dp %d%s%s%s", job->tp,
                             job->cp > 1 ? rspn_arena_printf(arena, ", cp %d", job->cp) : "",
                             job->pp, job->dp,
                             job->ep > 1 ? rspn_arena_printf(arena, ", ep %d", job->ep) : "",
                             *rest != '\0' ? ", " : "", rest);
}

/* NULL for a key that needs no more words than its name and its value. */
static const char *instruction(rspn_arena *arena, const rspn_job_spec *job, rspn_layout_key key)
{
    static const char *const shardings[] = {"shard nothing", "shard only the optimizer",
                                            "shard the optimizer and the gradients",
                                            "shard everything", "shard everything, within a node"};
    static const char *const recomputations[] = {"keep the activations", "recompute the attention",
                                                 "recompute the activations"};
    static const char *const schedules[] = {"1F1B", "GPipe", "zero-bubble", "DualPipe"};
    switch (key) {
    case RSPN_KEY_EXPERT_TP:
        return job->expert_tp == 0 ? "split each expert as tp does" : NULL;
    case RSPN_KEY_MICRO:
        return rspn_arena_printf(arena, "use micro-batches of %d", job->micro_batch);
    case RSPN_KEY_FUSED_DISPATCH:
        return rspn_arena_printf(arena, "dispatch with %s", job->stack.dispatcher.name);
    case RSPN_KEY_FLASH_ATTENTION:
        return "use flash attention";
    case RSPN_KEY_SEQUENCE_PARALLEL:
        return "use sequence parallelism";
    case RSPN_KEY_RECOMPUTE:
        return recomputations[job->recompute];
    case RSPN_KEY_SHARDING:
        return shardings[job->sharding];
    case RSPN_KEY_SHARD_GROUP:
        return job->shard_group > 0
                   ? rspn_arena_printf(arena, "shard within groups of %d", job->shard_group)
                   : "drop the shard groups";
    case RSPN_KEY_SCHEDULE:
        return rspn_arena_printf(arena, "use the %s schedule", schedules[job->schedule]);
    case RSPN_KEY_TP_OVERLAP:
        return "overlap tensor-parallel collectives";
    case RSPN_KEY_EP_OVERLAP:
        return job->ep_overlap ? "overlap expert dispatch with another micro-batch"
                               : "drop ep_overlap";
    case RSPN_KEY_ORDER:
        return job->order[RSPN_AXES - 1] == RSPN_DP
                   ? "put each pipeline on neighbouring nodes"
                   : "put each data-parallel group on neighbouring nodes";
    case RSPN_KEY_OVERLAP_GRADIENTS:
        return "reduce the gradients during the backward pass";
    case RSPN_KEY_OVERLAP_WEIGHTS:
        return "gather the weights during the forward pass";
    default:
        return NULL;
    }
}

typedef RSPN_VEC(const char *) phrase_list;

/* "a, b and c" */
static const char *listed(rspn_arena *arena, const phrase_list *phrases, const char *last)
{
    rspn_buffer text = {.arena = arena};
    for (int i = 0; i < phrases->count; i++)
        rspn_buffer_printf(&text, "%s%s",
                           i == 0                   ? ""
                           : i + 1 < phrases->count ? ", "
                                                    : last,
                           phrases->items[i]);
    return rspn_buffer_text(&text);
}

rspn_change rspn_layout_change(rspn_arena *arena, const rspn_job_spec *job,
                               const rspn_layout *layout)
{
    rspn_job_spec laid = rspn_job_laid_out(job, layout);
    rspn_layout own = rspn_layout_of(job);
    rspn_change change = {0};
    phrase_list numbers = {0};
    phrase_list steps = {0};
    RSPN_PUSH(arena, steps, NULL); /* for the numbers */
    for (rspn_layout_key key = 0; key < RSPN_LAYOUT_KEYS; key++) {
        if (layout->values[key] != own.values[key]) {
            const char *words = instruction(arena, &laid, key);
            RSPN_PUSH(arena, change.settings, rspn_key_setting(arena, layout, key));
            if (rspn_is_moot(layout, key))
                continue;
            if (words != NULL)
                RSPN_PUSH(arena, steps, words);
            else
                RSPN_PUSH(
                    arena, numbers,
                    rspn_arena_printf(arena, "%s %d", rspn_key_name(key), layout->values[key]));
        }
        if (key == RSPN_KEY_PP && laid.dp != job->dp) {
            RSPN_PUSH(arena, change.settings,
                      rspn_arena_printf(arena, "job.parallel.dp=%d", laid.dp));
            RSPN_PUSH(arena, numbers, rspn_arena_printf(arena, "dp %d", laid.dp));
        }
    }
    if (job->stage_layers.count > laid.stage_layers.count) {
        RSPN_PUSH(arena, numbers, "even stages");
        RSPN_PUSH(arena, change.settings, "job.parallel.stage_layers=null");
        if (job->pp == laid.pp) /* the list may be all that gave it */
            RSPN_PUSH(arena, change.settings, rspn_key_setting(arena, layout, RSPN_KEY_PP));
    }
    steps.items[0] = rspn_arena_printf(arena, "use %s", listed(arena, &numbers, " and "));
    steps.items += numbers.count == 0;
    steps.count -= numbers.count == 0;
    change.text = listed(arena, &steps, ", and ");
    if (rspn_job_gpus(&laid) < rspn_job_gpus(job))
        change.text =
            rspn_arena_printf(arena, "%s, with %s GPUs idle", change.text,
                              rspn_label_count(rspn_job_gpus(job) - rspn_job_gpus(&laid)).text);
    return change;
}

rspn_timed_layouts rspn_nearby_layouts(rspn_arena *arena, rspn_layout_search *search,
                                       rspn_search_request request)
{
    static const rspn_key_set trades[] = {RSPN_KEY(TP) | RSPN_KEY(PP), RSPN_KEY(TP) | RSPN_KEY(CP)};
    /* The best of these depends on contention, which only a simulation sees. */
    const rspn_key_set uncertain = RSPN_KEY(EP) | RSPN_KEY(SHARDING) | RSPN_KEY(SHARD_GROUP);
    rspn_key_set free = request.free;
    rspn_timed_layouts nearby = {0};
    request.simulations = 0;
    request.unpruned = false;
    for (int i = 0; i < RSPN_LAYOUT_KEYS + RSPN_COUNT(trades); i++) {
        rspn_search_result found;
        request.changed = request.free =
            i < RSPN_LAYOUT_KEYS ? 1U << i : trades[i - RSPN_LAYOUT_KEYS];
        request.top = (request.free & uncertain) != 0 ? 2 : 1;
        if ((request.free & ~free) != 0)
            continue;
        rspn_search_layouts(search, request, &found, NULL);
        for (int k = 0; k < found.best.count; k++)
            RSPN_PUSH(arena, nearby, found.best.items[k]);
    }
    return nearby;
}

void rspn_propose_for_speed(rspn_arena *arena, const rspn_scenario *base, bool must_fit,
                            rspn_changes *list)
{
    enum { FLEETS_TRIED = 3 };
    const rspn_job_spec *job = &base->jobs->spec;
    if (job->mode == RSPN_INFERENCE) {
        /* Under `users: max` another fleet has other users, so its step could not be compared. */
        if (isfinite(job->serving.users))
            rspn_propose_fleets(arena, base, FLEETS_TRIED, list);
        return;
    }
    rspn_arena *scratch = rspn_arena_child(arena);
    rspn_timed_layouts nearby = rspn_nearby_layouts(
        scratch, rspn_layout_search_new(scratch, base, rspn_job_gpus(job)),
        (rspn_search_request){RSPN_ALL_KEYS,
                              .headroom = must_fit ? RSPN_USUAL_HEADROOM : -INFINITY});
    RSPN_EACH_OF (const rspn_timed_layout, each, nearby) {
        rspn_change change = rspn_layout_change(arena, job, &each->layout);
        change.least_step_s = each->step_s;
        RSPN_PUSH(arena, *list, change);
    }
    rspn_arena_free(scratch);
    rspn_propose_for_checkpoints(arena, base, list);
}
