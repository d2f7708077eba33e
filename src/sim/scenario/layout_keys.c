#include "sim/scenario/layout_keys.h"

#include <stddef.h>
#include <string.h>

#include "base/io/fields.h"
#include "base/util/buffer.h"
#include "base/util/numeric.h"
#include "sim/training/layout.h"

enum {
    WIDEST_CP = 64,
    LARGEST_MICRO_BATCH = 64,
};

/* Published runs have at most so many chunks on a stage, or else one layer in each. */
enum { MOST_VIRTUAL_STAGES = 12 };

/* An order is a number in base RSPN_AXES, with the fastest axis as its last digit. */
#define ORDER(a, b, c, d)                                                                          \
    (RSPN_##a + RSPN_AXES * (RSPN_##b + RSPN_AXES * (RSPN_##c + RSPN_AXES * RSPN_##d)))
enum { REPLICAS_FIRST = ORDER(TP, CP, DP, PP), STAGES_FIRST = ORDER(TP, CP, PP, DP) };

static const char *const flag_words[] = {"false", "true"};

#define AT(member) offsetof(rspn_job_spec, member)

static const struct {
    const char *section, *name;
    size_t offset;
    const char *const *words; /* NULL for a number */
    int usual;
} keys[RSPN_LAYOUT_KEYS] = {
    {"parallel", "tp", AT(tp), NULL, 1},
    {"parallel", "cp", AT(cp), NULL, 1},
    {"parallel", "pp", AT(pp), NULL, 1},
    {"parallel", "ep", AT(ep), NULL, 1},
    {"parallel", "expert_tp", AT(expert_tp), NULL, 0},
    {"batch", "micro", AT(micro_batch), NULL, 1},
    {"framework", "fused_dispatch", AT(stack.fused_dispatch), flag_words, false},
    {NULL, "flash_attention", AT(flash_attention), flag_words, true},
    {"parallel", "sequence_parallel", AT(sequence_parallel), flag_words, true},
    {NULL, "recompute", AT(recompute), rspn_recompute_names, RSPN_RECOMPUTE_NONE},
    {"parallel", "sharding", AT(sharding), rspn_sharding_names, RSPN_SHARD_OPTIMIZER},
    {"parallel", "shard_group", AT(shard_group), NULL, 0},
    {"parallel", "schedule", AT(schedule), rspn_schedule_names, RSPN_1F1B},
    {"parallel", "tp_overlap", AT(tp_overlap), flag_words, false},
    {"parallel", "ep_overlap", AT(ep_overlap), flag_words, false},
    {"parallel", "virtual_stages", AT(virtual_stages), NULL, 1},
    {"parallel", "order", AT(order), NULL, REPLICAS_FIRST},
    {"framework", "overlap_gradients", AT(stack.overlap_gradients), rspn_gradient_overlap_names,
     RSPN_NONE},
    {"framework", "overlap_weights", AT(stack.overlap_weights), flag_words, RSPN_NONE},
};

const char *rspn_key_name(rspn_layout_key key)
{
    return keys[key].name;
}

static bool is_given(const rspn_job_spec *job, const char *section, const char *name)
{
    const rspn_value *map =
        section != NULL ? rspn_field_given(job->document, section) : job->document;
    return rspn_field_given(map, name) != NULL;
}

rspn_key_set rspn_given_keys(const rspn_job_spec *job)
{
    rspn_key_set given = 0;
    for (rspn_layout_key key = 0; key < RSPN_LAYOUT_KEYS; key++)
        given |= (rspn_key_set)is_given(job, keys[key].section, keys[key].name) << key;
    if (is_given(job, "framework", "dispatcher"))
        given |= RSPN_KEY(FUSED_DISPATCH);
    if (is_given(job, "parallel", "stage_layers"))
        given |= RSPN_KEY(PP) | RSPN_KEY(VIRTUAL_STAGES) | RSPN_KEY(SCHEDULE);
    return given;
}

static int order_of(const rspn_job_spec *job)
{
    int order = 0;
    for (int i = RSPN_AXES - 1; i >= 0; i--)
        order = order * RSPN_AXES + (int)job->order[i];
    return order;
}

static int value_of(const rspn_job_spec *job, rspn_layout_key key)
{
    const char *member = (const char *)job + keys[key].offset;
    int value = 0;
    if (key == RSPN_KEY_ORDER)
        return order_of(job);
    if (keys[key].words == flag_words)
        return *(const bool *)member;
    memcpy(&value, member, sizeof value);
    return value;
}

rspn_layout rspn_layout_of(const rspn_job_spec *job)
{
    rspn_layout layout = {.dp = job->dp, .global_batch = job->global_batch};
    for (rspn_layout_key key = 0; key < RSPN_LAYOUT_KEYS; key++)
        layout.values[key] = value_of(job, key);
    return layout;
}

bool rspn_have_same_degrees(const rspn_layout *a, const rspn_layout *b)
{
    return memcmp(a->values, b->values, (RSPN_KEY_EP + 1) * sizeof(int)) == 0;
}

void rspn_lay_out(rspn_job_spec *laid, const rspn_job_spec *job, const rspn_layout *layout)
{
#pragma GCC unroll 32
    for (rspn_layout_key key = 0; key < RSPN_LAYOUT_KEYS; key++) {
        char *member = (char *)laid + keys[key].offset;
        if (keys[key].words == flag_words)
            *(bool *)member = layout->values[key] != 0;
        else
            memcpy(member, &layout->values[key], sizeof(int));
    }
    for (int i = 0, order = layout->values[RSPN_KEY_ORDER]; i < RSPN_AXES; i++, order /= RSPN_AXES)
        laid->order[i] = (rspn_axis)(order % RSPN_AXES);
    laid->dp = layout->dp;
    laid->global_batch = layout->global_batch;
    bool cut_anew = laid->pp != job->pp || rspn_stage_chunks(laid) != rspn_stage_chunks(job);
    laid->stage_layers = cut_anew ? (rspn_ints){0} : job->stage_layers;
}

rspn_job_spec rspn_job_laid_out(const rspn_job_spec *job, const rspn_layout *layout)
{
    rspn_job_spec laid = *job;
    rspn_lay_out(&laid, job, layout);
    return laid;
}

void rspn_assume_best(rspn_layout *layout, rspn_layout_key key)
{
    if (key < RSPN_KEY_RECOMPUTE || key > RSPN_KEY_ORDER)
        return;
    layout->values[key] = key == RSPN_KEY_SHARDING        ? RSPN_SHARD_FULL
                          : keys[key].words == flag_words ? true
                                                          : keys[key].usual;
}

static void add(rspn_key_values *values, int value)
{
    for (int i = 0; i < values->count; i++)
        if (values->items[i] == value)
            return;
    if (values->count < RSPN_MOST_KEY_VALUES)
        values->items[values->count++] = value;
}

static void add_divisors(rspn_key_values *values, int number, int most)
{
    for (int value = 1; value <= rspn_min(number, most); value++)
        if (number % value == 0)
            add(values, value);
}

static void add_powers_of_two(rspn_key_values *values, int most)
{
    for (int value = 1; value <= most; value *= 2)
        add(values, value);
}

/* A depth that is a power of two may leave a few GPUs idle, which suits an awkward count. */
static void add_degrees(rspn_key_values *values, const rspn_job_spec *job, int gpus,
                        const int *chosen, rspn_layout_key key)
{
    int room = gpus;
    for (rspn_layout_key earlier = 0; earlier < key && earlier < RSPN_KEY_EP; earlier++)
        room /= chosen[earlier];
    if (key == RSPN_KEY_TP)
        add_divisors(values, job->model.heads,
                     rspn_min(room, rspn_max(job->node_gpus, job->domain_gpus)));
    if (key == RSPN_KEY_CP)
        add_powers_of_two(values, rspn_min(room, WIDEST_CP));
    if (key == RSPN_KEY_PP) {
        add_divisors(values, room, job->model.layers);
        add_powers_of_two(values, rspn_min(room, job->model.layers));
    }
    if (key == RSPN_KEY_EP && job->model.experts > 0)
        add_divisors(values, rspn_expert_copies(job), gpus / chosen[RSPN_KEY_PP]);
}

/* With one copy there is nothing to shard. A pipeline keeps whole gradients whatever it is told. */
static void add_shardings(rspn_key_values *values, const rspn_job_spec *job,
                          const rspn_layout *layout)
{
    if (layout->dp * layout->values[RSPN_KEY_CP] == 1)
        return;
    for (int sharding = RSPN_SHARD_NONE; sharding <= RSPN_SHARD_FULL; sharding++)
        if (sharding != RSPN_SHARD_GRADIENTS || layout->values[RSPN_KEY_PP] == 1 ||
            !job->stack.scatter_gradients)
            add(values, sharding);
}

/* The copies in one NVLink domain and, where every micro-batch pays for the sharding, each wider
 * power of two. */
static void add_shard_groups(rspn_key_values *values, const rspn_job_spec *job,
                             const rspn_layout *layout)
{
    rspn_job_spec laid = rspn_job_laid_out(job, layout);
    int copies = laid.cp * rspn_island_dp(&laid);
    if (laid.sharding == RSPN_SHARD_NONE ||
        (job->shard_group > 0 && copies % job->shard_group != 0))
        values->count = 0;
    add(values, 0);
    if (laid.sharding == RSPN_SHARD_NONE || laid.sharding == RSPN_SHARD_HYBRID)
        return;
    int in_domain = rspn_max(1, job->domain_gpus / laid.tp);
    for (int group = 2; group < copies && copies % group == 0; group *= 2)
        if (2 * group > in_domain && (group <= in_domain || rspn_streams_gradients(&laid)))
            add(values, group);
}

static void add_virtual_stages(rspn_key_values *values, const rspn_job_spec *job, const int *chosen)
{
    int pp = chosen[RSPN_KEY_PP];
    int most =
        pp == 1 || chosen[RSPN_KEY_SCHEDULE] == RSPN_DUALPIPE ? 1 : (job->model.layers + 2) / pp;
    if (job->virtual_stages > most)
        values->count = 0;
    for (int chunks = 1; chunks <= rspn_min(most, MOST_VIRTUAL_STAGES); chunks++)
        add(values, chunks);
    if (most > 1 && job->model.layers % pp == 0)
        add(values, job->model.layers / pp);
}

bool rspn_is_moot(const rspn_layout *layout, rspn_layout_key key)
{
    const int *chosen = layout->values;
    if (key == RSPN_KEY_SEQUENCE_PARALLEL || key == RSPN_KEY_TP_OVERLAP ||
        key == RSPN_KEY_EXPERT_TP)
        return chosen[RSPN_KEY_TP] == 1;
    if (key == RSPN_KEY_SCHEDULE || key == RSPN_KEY_ORDER)
        return chosen[RSPN_KEY_PP] == 1;
    return false;
}

static void add_options(rspn_key_values *values, const rspn_job_spec *job,
                        const rspn_layout *layout, rspn_layout_key key)
{
    const int *chosen = layout->values;
    bool dispatches = chosen[RSPN_KEY_EP] > 1;
    switch (key) {
    case RSPN_KEY_MICRO:
        add_powers_of_two(values, LARGEST_MICRO_BATCH);
        break;
    case RSPN_KEY_FUSED_DISPATCH:
        if (dispatches && !is_given(job, "framework", "dispatcher"))
            add(values, true);
        break;
    case RSPN_KEY_RECOMPUTE:
        add(values, RSPN_RECOMPUTE_NONE);
        add(values, RSPN_RECOMPUTE_FULL);
        /* Fused attention keeps no scores, so running it again would save nothing. */
        if (!chosen[RSPN_KEY_FLASH_ATTENTION])
            add(values, RSPN_RECOMPUTE_SELECTIVE);
        break;
    case RSPN_KEY_SHARDING:
        add_shardings(values, job, layout);
        break;
    case RSPN_KEY_SHARD_GROUP:
        add_shard_groups(values, job, layout);
        break;
    case RSPN_KEY_SCHEDULE: /* GPipe needs more memory than 1F1B, and is no faster */
        add(values, RSPN_1F1B);
        add(values, RSPN_ZERO_BUBBLE);
        add(values, RSPN_DUALPIPE);
        break;
    case RSPN_KEY_SEQUENCE_PARALLEL:
    case RSPN_KEY_TP_OVERLAP:
        add(values, true);
        break;
    case RSPN_KEY_EP_OVERLAP:
        if (!dispatches || layout->global_batch == layout->dp * chosen[RSPN_KEY_MICRO])
            *values = (rspn_key_values){{false}, 1};
        else if (chosen[RSPN_KEY_SCHEDULE] != RSPN_DUALPIPE)
            add(values, true);
        break;
    case RSPN_KEY_VIRTUAL_STAGES:
        add_virtual_stages(values, job, chosen);
        break;
    case RSPN_KEY_ORDER:
        if (layout->dp > 1) {
            add(values, REPLICAS_FIRST);
            add(values, STAGES_FIRST);
        }
        break;
    /* Only where the job turned them off: a framework that lacks them by default may have none. */
    case RSPN_KEY_OVERLAP_GRADIENTS:
    case RSPN_KEY_OVERLAP_WEIGHTS:
        if (is_given(job, keys[key].section, keys[key].name) &&
            layout->dp * chosen[RSPN_KEY_CP] > 1)
            add(values, key == RSPN_KEY_OVERLAP_WEIGHTS ? true : RSPN_OVERLAP_ALWAYS);
        break;
    default:
        break;
    }
}

rspn_key_values rspn_values_to_try(const rspn_job_spec *job, int gpus, const rspn_layout *layout,
                                   rspn_layout_key key)
{
    rspn_key_values values;
    values.count = 0;
    bool moot = rspn_is_moot(layout, key);
    int own = value_of(job, key);
    bool reverts =
        moot && own != keys[key].usual && !is_given(job, keys[key].section, keys[key].name);
    add(&values, reverts ? keys[key].usual : own);
    if (moot)
        return values;
    if (key <= RSPN_KEY_EP)
        add_degrees(&values, job, gpus, layout->values, key);
    if (key == RSPN_KEY_EXPERT_TP && job->model.experts > 0) {
        add(&values, job->expert_tp == layout->values[RSPN_KEY_TP] ? job->expert_tp : 0);
        add(&values, 1);
    }
    if (key == RSPN_KEY_FLASH_ATTENTION)
        add(&values, true);
    add_options(&values, job, layout, key);
    return values;
}

const char *rspn_key_value_text(rspn_arena *arena, const rspn_layout *layout, rspn_layout_key key)
{
    int value = layout->values[key];
    if (key == RSPN_KEY_ORDER) {
        rspn_buffer list = {.arena = arena};
        for (int i = 0; i < RSPN_AXES; i++, value /= RSPN_AXES)
            rspn_buffer_printf(&list, "%s%s", i == 0 ? "[" : ",",
                               rspn_axis_names[value % RSPN_AXES]);
        rspn_buffer_put(&list, "]");
        return rspn_buffer_text(&list);
    }
    if (keys[key].words != NULL)
        return keys[key].words[value];
    return value == 0 ? "null" : rspn_arena_printf(arena, "%d", value);
}

const char *rspn_key_setting(rspn_arena *arena, const rspn_layout *layout, rspn_layout_key key)
{
    const char *section = keys[key].section;
    return rspn_arena_printf(arena, "job.%s%s%s=%s", section != NULL ? section : "",
                             section != NULL ? "." : "", keys[key].name,
                             rspn_key_value_text(arena, layout, key));
}

rspn_key_set rspn_unusual_keys(const rspn_layout *layout)
{
    rspn_key_set unusual = 0;
    for (rspn_layout_key key = 0; key < RSPN_LAYOUT_KEYS; key++)
        if (keys[key].usual != RSPN_NONE && layout->values[key] != keys[key].usual)
            unusual |= 1U << key;
    return unusual;
}
