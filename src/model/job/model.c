#include "model/job/model.h"

#include <math.h>
#include <string.h>

#include "base/util/numeric.h"
#include "base/util/words.h"

#define bad_model(map, key, err, ...)                                                              \
    rspn_fail(err, "bad-model", rspn_field_location(map, key), __VA_ARGS__)

static bool check_attention(rspn_model *model, const rspn_value *map, rspn_error *err)
{
    if (model->head_dim == 0 && model->hidden % model->heads != 0)
        return bad_model(map, "heads", err,
                         "%d heads do not divide a hidden size of %d" RSPN_HELP
                         "if a head has a width of its own, give `head_dim`",
                         model->heads, model->hidden);
    if (model->head_dim == 0)
        model->head_dim = model->hidden / model->heads;
    if (model->value_dim == 0)
        model->value_dim = model->head_dim;
    if (model->kv_heads == 0)
        model->kv_heads = model->heads;
    if (model->heads % model->kv_heads != 0)
        return bad_model(map, "kv_heads", err, "%d key-value heads do not divide the %d heads",
                         model->kv_heads, model->heads);
    if (model->kv_rank == 0 &&
        ((model->query_rank > 0 && !model->keys_as_values) || model->rope_dim > 0))
        return bad_model(map, "kv_rank", err,
                         "`query_rank` and `rope_dim` describe latent attention, which needs "
                         "`kv_rank`");
    if (model->rope_dim > model->head_dim)
        return bad_model(map, "rope_dim", err,
                         "`rope_dim` %d is wider than the head, of %d" RSPN_HELP
                         "`head_dim` counts the rotary part too",
                         model->rope_dim, model->head_dim);
    return true;
}

static int expert_layers(const rspn_model *model)
{
    int count = 0;
    for (int layer = 0; layer < model->layers; layer++)
        count += rspn_layer_at(model, layer).block == RSPN_EXPERT_BLOCK;
    return count;
}

static bool check_experts(rspn_model *model, const rspn_value *map, rspn_error *err)
{
    if (model->experts == 0 && model->top_k > 0)
        return bad_model(map, "top_k", err, "`top_k` is %d, and the model has no `experts`",
                         model->top_k);
    if (model->experts == 0)
        return true;
    if (model->top_k < 1 || model->top_k > model->experts)
        return bad_model(map, "top_k", err,
                         "`top_k`, the experts that a token goes to, must be from 1 to the %d "
                         "that there are",
                         model->experts);
    if (model->expert_ffn == 0)
        model->expert_ffn = model->ffn;
    if (model->expert_every == 0)
        model->expert_every = 1;
    if (expert_layers(model) == 0)
        return bad_model(map, "experts", err,
                         "%s none of the %d layers with experts" RSPN_HELP
                         "for a dense model, write `experts: 0` and `top_k: 0`",
                         model->blocks != NULL ? "`blocks` leaves"
                                               : "`dense_layers` and `expert_every` leave",
                         model->layers);
    return true;
}

/* A pattern of letters, and the keys that say the same more simply. */
typedef struct {
    const char *key, *letters;
    const char *const *simple_keys;
    const char *simple_letters; /* all that those keys can say */
} pattern_format;

/* A simple key that is typed over a preset or a config.json replaces its pattern, if it can. */
static bool check_pattern(const char **pattern, pattern_format format, const rspn_value *map,
                          rspn_error *err)
{
    if (*pattern == NULL)
        return true;
    if (**pattern == '\0' || (*pattern)[strspn(*pattern, format.letters)] != '\0')
        return bad_model(map, format.key, err,
                         "`%s` is `%.80s`, and takes only the letters %s" RSPN_HELP
                         "write one for each layer, or a run that repeats (docs/models.md)",
                         format.key, *pattern, format.letters);
    for (const char *const *key = format.simple_keys; *key != NULL; key++) {
        if (rspn_field_given(map, *key) == NULL)
            continue;
        if (rspn_field_given(map, format.key) != NULL ||
            (*pattern)[strspn(*pattern, format.simple_letters)] != '\0')
            return bad_model(map, *key, err,
                             "`%s` and `%s` both give the order of the layers" RSPN_HELP
                             "change `%s`, which is `%.200s`",
                             *key, format.key, format.key, *pattern);
        *pattern = NULL;
        break;
    }
    return true;
}

static bool check_patterns(rspn_model *model, const rspn_value *map, rspn_error *err)
{
    if (!check_pattern(
            &model->mixers,
            (pattern_format){"mixers", RSPN_MIXER_LETTERS, RSPN_WORDS("full_every"), "AW"}, map,
            err) ||
        !check_pattern(&model->blocks,
                       (pattern_format){"blocks", RSPN_BLOCK_LETTERS,
                                        RSPN_WORDS("dense_layers", "expert_every"), "DE"},
                       map, err))
        return false;
    model->mixer_period =
        model->mixers != NULL ? (int)strnlen(model->mixers, (size_t)model->layers) : 0;
    model->block_period =
        model->blocks != NULL ? (int)strnlen(model->blocks, (size_t)model->layers) : 0;
    return true;
}

/* Each letter that is used has its sizes. A model may lose its window or its experts to an
 * override, and so those count only where the pattern itself was typed. */
static bool check_sizes(rspn_model *model, const rspn_value *map, rspn_error *err)
{
    const struct {
        const char *pattern, *letters, *key;
        bool missing;
    } needs[] = {
        {"mixers", "W", "window", model->window == 0 && rspn_field_given(map, "mixers") != NULL},
        {"mixers", "SR", "index_top_k", model->index_top_k == 0},
        {"mixers", "S", "index_heads", model->index_heads == 0},
        {"mixers", "S", "index_dim", model->index_dim == 0},
        {"mixers", "C", "pool", model->pool == 0},
        {"mixers", "LM", "state_heads", model->state_heads == 0},
        {"mixers", "LM", "state_dim", model->state_dim == 0},
        {"blocks", "E", "experts", model->experts == 0 && rspn_field_given(map, "blocks") != NULL},
    };
    for (int i = 0; i < RSPN_COUNT(needs); i++) {
        const char *pattern = *needs[i].pattern == 'm' ? model->mixers : model->blocks;
        const char *used = pattern != NULL ? strpbrk(pattern, needs[i].letters) : NULL;
        if (used != NULL && needs[i].missing)
            return bad_model(map, needs[i].pattern, err, "the %c in `%s` needs `%s`", *used,
                             needs[i].pattern, needs[i].key);
    }
    if (model->state_groups == 0)
        model->state_groups = model->state_heads;
    if (model->state_value_dim == 0)
        model->state_value_dim = model->state_dim;
    return true;
}

static bool check_layers(const rspn_model *model, const rspn_value *map, rspn_error *err)
{
    for (int number = 0; number < model->layers; number++) {
        rspn_layer layer = rspn_layer_at(model, number);
        if (layer.mixer == RSPN_NO_MIXER && layer.block == RSPN_NO_BLOCK)
            return bad_model(map, "blocks", err,
                             "layer %d has `-` in both `mixers` and `blocks`, and so is empty",
                             number + 1);
    }
    return true;
}

bool rspn_model_complete(rspn_model *model, const rspn_value *map, rspn_error *err)
{
    return check_patterns(model, map, err) && check_attention(model, map, err) &&
           check_sizes(model, map, err) && check_experts(model, map, err) &&
           check_layers(model, map, err);
}

static int kind_at(const char *letters, const char *pattern, int period, int number)
{
    int kind = 0;
    while (letters[kind] != pattern[number % period])
        kind++;
    return kind;
}

rspn_layer rspn_layer_at(const rspn_model *model, int number)
{
    bool full = model->full_every > 0 && (number + 1) % model->full_every == 0;
    bool routed = model->experts > 0 && number >= model->dense_layers &&
                  (number + 1) % model->expert_every == 0;
    rspn_layer layer = {full ? RSPN_FULL_ATTENTION : RSPN_WINDOW_ATTENTION,
                        routed ? RSPN_EXPERT_BLOCK : RSPN_DENSE_BLOCK};
    if (model->mixer_period > 0)
        layer.mixer =
            (rspn_mixer)kind_at(RSPN_MIXER_LETTERS, model->mixers, model->mixer_period, number);
    if (model->block_period > 0)
        layer.block = (rspn_block_kind)kind_at(RSPN_BLOCK_LETTERS, model->blocks,
                                               model->block_period, number);
    if (layer.mixer == RSPN_WINDOW_ATTENTION && model->window == 0)
        layer.mixer = RSPN_FULL_ATTENTION;
    if (layer.block == RSPN_EXPERT_BLOCK && model->experts == 0)
        layer.block = RSPN_DENSE_BLOCK;
    return layer;
}

/* Hybrids give such a layer attention, whatever their last layer has. */
rspn_layer rspn_mtp_layer(const rspn_model *model)
{
    rspn_mixer last = rspn_layer_at(model, model->layers - 1).mixer;
    return (rspn_layer){last == RSPN_NO_MIXER || rspn_is_recurrent(last) ? RSPN_FULL_ATTENTION
                                                                         : last,
                        model->experts > 0 ? RSPN_EXPERT_BLOCK : RSPN_DENSE_BLOCK};
}

bool rspn_model_uses(const rspn_model *model, rspn_mixer mixer)
{
    int period = model->mixer_period > 0 ? model->mixer_period : rspn_max(1, model->full_every);
    for (int number = 0; number < rspn_min(period, model->layers); number++)
        if (rspn_layer_at(model, number).mixer == mixer)
            return true;
    return rspn_mtp_layer(model).mixer == mixer;
}

static void project(rspn_projections *list, double inputs, double outputs)
{
    list->items[list->count++] = (rspn_matrix){inputs, outputs};
}

/* A search makes millions of shapes, so the lists' unused room is neither zeroed nor copied. */
static void set_heads(rspn_mixer_shape *shape, int heads, int key_heads, int head_dim,
                      int value_dim, int tp)
{
    double own_keys = fmax(1, (double)key_heads / tp);
    shape->heads = (double)heads / tp;
    shape->head_dim = head_dim;
    shape->value_dim = value_dim;
    shape->query = shape->heads * head_dim;
    shape->key = own_keys * head_dim;
    shape->value = own_keys * value_dim;
    shape->output = shape->heads * value_dim;
    shape->gate = shape->index = shape->cached = shape->state = 0;
    shape->opening.count = shape->closing.count = 0;
}

/* Mamba-2's C, B and x are the queries, keys and values of linear attention. A group of heads
 * shares its queries and keys, and each head has one or two scalars that decay its state. */
static void shape_recurrent(const rspn_model *model, rspn_mixer mixer, int tp,
                            rspn_mixer_shape *shape)
{
    set_heads(shape, model->state_heads, model->state_groups, model->state_dim,
              model->state_value_dim, tp);
    shape->query = shape->key;
    shape->value = shape->output;
    shape->gate = mixer == RSPN_MAMBA || model->output_gate ? shape->output : 0;
    shape->state = shape->output * shape->head_dim;
    project(&shape->opening, model->hidden,
            shape->query + shape->key + shape->value + shape->gate +
                (mixer == RSPN_MAMBA ? 1 : 2) * shape->heads);
    project(&shape->closing, shape->output, model->hidden);
}

/* Latent attention goes down to a narrow state, which every GPU computes whole, and up again. */
static void project_inputs(const rspn_model *model, bool keys_as_values, rspn_mixer_shape *shape)
{
    bool latent = model->kv_rank > 0;
    shape->cached = latent ? model->kv_rank + model->rope_dim
                           : shape->key + (keys_as_values ? 0 : shape->value);
    if (!latent && model->query_rank == 0) {
        project(&shape->opening, model->hidden, shape->query + shape->cached + shape->gate);
        return;
    }
    if (model->query_rank > 0)
        project(&shape->opening, model->hidden, model->query_rank);
    project(&shape->opening, model->query_rank > 0 ? model->query_rank : model->hidden,
            shape->query);
    project(&shape->opening, model->hidden, shape->cached + shape->gate);
    if (latent)
        project(&shape->opening, model->kv_rank,
                shape->key - shape->heads * model->rope_dim + shape->value);
}

/* A pooled key is a weighted sum, so pooling projects a key and its weights. The indexer's pools
 * overlap, which doubles both. The indexer has one key for all its heads, and a weight for each. */
static void project_selection(const rspn_model *model, rspn_mixer mixer, rspn_mixer_shape *shape)
{
    if (mixer == RSPN_COMPRESSED_ATTENTION)
        project(&shape->opening, model->hidden, 2 * shape->cached);
    if (mixer != RSPN_SPARSE_ATTENTION)
        return;
    shape->index = (double)model->index_heads * model->index_dim;
    project(&shape->opening, model->query_rank > 0 ? model->query_rank : model->hidden,
            shape->index);
    project(&shape->opening, model->hidden,
            model->index_heads + (model->index_pool > 1 ? 4 * (shape->cached + model->index_dim)
                                                        : model->index_dim));
}

/* With `output_rank`, each group of heads first goes down to that width by a matrix of its own. */
static void project_output(const rspn_model *model, int tp, rspn_mixer_shape *shape)
{
    double width = shape->output;
    if (model->output_rank > 0) {
        double groups = fmax(1, (double)model->output_groups / tp);
        width = groups * model->output_rank;
        project(&shape->closing, shape->output / groups, width);
    }
    project(&shape->closing, width, model->hidden);
}

void rspn_shape_mixer(const rspn_model *model, rspn_mixer mixer, int tp, rspn_mixer_shape *shape)
{
    if (mixer == RSPN_NO_MIXER) {
        set_heads(shape, 0, 0, 0, 0, tp);
        return;
    }
    if (rspn_is_recurrent(mixer)) {
        shape_recurrent(model, mixer, tp, shape);
        return;
    }
    bool windowed = mixer == RSPN_WINDOW_ATTENTION;
    bool own_width = windowed && model->window_head_dim > 0;
    int kv_heads =
        windowed && model->window_kv_heads > 0 ? model->window_kv_heads : model->kv_heads;
    set_heads(shape, model->heads, model->kv_rank > 0 ? model->heads : kv_heads,
              own_width ? model->window_head_dim : model->head_dim,
              own_width ? model->window_head_dim : model->value_dim, tp);
    shape->gate = model->output_gate ? shape->output : 0;
    project_inputs(model, model->keys_as_values && !own_width, shape);
    project_selection(model, mixer, shape);
    project_output(model, tp, shape);
}

/* A query meets all of `keys` up to a cap. Over a causal sequence they grow from none. */
static double capped(double keys, double cap, bool causal)
{
    double most = fmin(keys, cap);
    return causal && keys > 0 ? most * (1 - most / keys / 2) : most;
}

/* Sparse and compressed attention also see the tokens of the window, if the model has one. */
static rspn_reach reach_of(const rspn_model *model, rspn_mixer mixer, double tokens, bool causal)
{
    double near = mixer == RSPN_FULL_ATTENTION ? 0 : capped(tokens, model->window, causal);
    double far = capped(tokens, tokens, causal);
    double pool = fmax(1, mixer == RSPN_COMPRESSED_ATTENTION ? model->pool : model->index_pool);
    switch (mixer) {
    case RSPN_FULL_ATTENTION:
        return (rspn_reach){far, 0, far};
    case RSPN_WINDOW_ATTENTION:
        return (rspn_reach){near, 0, near};
    case RSPN_COMPRESSED_ATTENTION:
        return (rspn_reach){near + far / pool, 0, near + far / pool};
    case RSPN_SPARSE_ATTENTION:
    case RSPN_REUSING_ATTENTION:
        return (rspn_reach){near + capped(tokens / pool, model->index_top_k, causal),
                            mixer == RSPN_SPARSE_ATTENTION ? far / pool : 0, near + far / pool};
    default:
        return (rspn_reach){0};
    }
}

rspn_reach rspn_reach_at(const rspn_model *model, rspn_mixer mixer, double context)
{
    return reach_of(model, mixer, context, false);
}

rspn_reach rspn_mean_reach(const rspn_model *model, rspn_mixer mixer, double sequence)
{
    return reach_of(model, mixer, sequence, true);
}

static rspn_feed_forward feed_forward(const rspn_model *model, int outer, int ffn, int ways)
{
    double width = ceil((double)ffn / ways);
    return (rspn_feed_forward){{outer, model->gated ? 2 * width : width}, {width, outer}};
}

rspn_feed_forward rspn_model_feed_forward(const rspn_model *model, int ffn, int ways)
{
    return feed_forward(model, model->hidden, ffn, ways);
}

rspn_feed_forward rspn_model_expert(const rspn_model *model, int ways)
{
    return feed_forward(model, rspn_expert_width(model), model->expert_ffn, ways);
}

static double weights_of(rspn_matrix matrix)
{
    return matrix.inputs * matrix.outputs;
}

static double weights_of_all(const rspn_projections *list)
{
    double weights = 0;
    for (int i = 0; i < list->count; i++)
        weights += weights_of(list->items[i]);
    return weights;
}

/* Each mixer and each block has a norm, and with several streams the weights that mix them. */
double rspn_layer_parameters(const rspn_model *model, rspn_layer layer, int tp)
{
    rspn_mixer_shape mixer;
    rspn_shape_mixer(model, layer.mixer, tp, &mixer);
    double mixing = model->streams > 1 ? model->streams * (model->streams + 2.0) : 0;
    double parameters = weights_of_all(&mixer.opening) + weights_of_all(&mixer.closing) +
                        ((layer.mixer != RSPN_NO_MIXER) + (layer.block != RSPN_NO_BLOCK)) *
                            (model->hidden + mixing * rspn_residual_width(model));
    if (layer.block == RSPN_NO_BLOCK)
        return parameters;
    bool routed = layer.block == RSPN_EXPERT_BLOCK;
    rspn_feed_forward block =
        rspn_model_feed_forward(model, routed ? model->shared_ffn : model->ffn, tp);
    return parameters + weights_of(block.up) + weights_of(block.down) +
           (routed ? model->hidden * (model->experts + 2.0 * model->expert_hidden) : 0);
}

double rspn_expert_parameters(const rspn_model *model, int expert_tp)
{
    rspn_feed_forward expert = rspn_model_expert(model, expert_tp);
    return weights_of(expert.up) + weights_of(expert.down);
}

double rspn_vocab_share(const rspn_model *model, int tp)
{
    return ceil((double)model->vocab / tp);
}

double rspn_embedding_parameters(const rspn_model *model, int tp)
{
    return model->hidden * rspn_vocab_share(model, tp);
}

rspn_matrix rspn_mtp_projection(const rspn_model *model, int tp)
{
    return (rspn_matrix){2.0 * model->hidden, ceil((double)model->hidden / tp)};
}

static double whole_layer_parameters(const rspn_model *model, rspn_layer layer, int experts)
{
    return rspn_layer_parameters(model, layer, 1) +
           (layer.block == RSPN_EXPERT_BLOCK ? experts * rspn_expert_parameters(model, 1) : 0);
}

static double parameters_with(const rspn_model *model, int experts)
{
    double last_norm = 1;
    double parameters = (model->tied ? 1 : 2) * rspn_embedding_parameters(model, 1) +
                        model->hidden * (model->positions + last_norm);
    for (int number = 0; number < model->layers; number++)
        parameters += whole_layer_parameters(model, rspn_layer_at(model, number), experts);
    return parameters;
}

double rspn_model_parameters(const rspn_model *model)
{
    return parameters_with(model, model->experts);
}

double rspn_model_active_parameters(const rspn_model *model)
{
    return parameters_with(model, model->top_k);
}

/* A recurrent mixer writes each token into its state, and reads the state. */
static double layer_flops(const rspn_model *model, rspn_layer layer, double sequence, bool causal)
{
    rspn_mixer_shape shape;
    rspn_shape_mixer(model, layer.mixer, 1, &shape);
    rspn_reach reach = reach_of(model, layer.mixer, sequence, causal);
    return 2 * (whole_layer_parameters(model, layer, model->top_k) +
                reach.attended * (shape.query + shape.output) + reach.scored * shape.index +
                2 * shape.state);
}

double rspn_model_forward_flops_per_token(const rspn_model *model, int mtp_layers, double sequence,
                                          bool causal)
{
    double head = 2 * rspn_embedding_parameters(model, 1);
    double flops =
        head + mtp_layers * (head + 2 * weights_of(rspn_mtp_projection(model, 1)) +
                             layer_flops(model, rspn_mtp_layer(model), sequence, causal));
    for (int number = 0; number < model->layers; number++)
        flops += layer_flops(model, rspn_layer_at(model, number), sequence, causal);
    return flops;
}
