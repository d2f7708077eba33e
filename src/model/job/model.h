/* The arithmetic of a model, whole or split tp ways. A model is a sequence of layers, and a layer
 * has a mixer, which passes information between tokens, and then a feed-forward block. Biases,
 * short convolutions and the norms inside a mixer are left out: together they are at most a
 * thousandth of a model. */
#ifndef RSPN_JOB_MODEL_H
#define RSPN_JOB_MODEL_H

#include "model/catalog/catalog.h"

/* Fills in what the shape leaves to be derived, and checks it. `map` locates errors. */
bool rspn_model_complete(rspn_model *model, const rspn_value *map, rspn_error *err);

/* In the order of the letters that stand for them in a model's `mixers` and `blocks`. */
#define RSPN_MIXER_LETTERS "AWSRCLM-"
#define RSPN_BLOCK_LETTERS "DE-"

typedef enum {
    RSPN_FULL_ATTENTION,
    RSPN_WINDOW_ATTENTION,
    RSPN_SPARSE_ATTENTION,     /* to the keys that an indexer picks */
    RSPN_REUSING_ATTENTION,    /* to those that an earlier layer's indexer picked */
    RSPN_COMPRESSED_ATTENTION, /* to keys that each pool many tokens */
    RSPN_LINEAR_ATTENTION,     /* the gated delta rule */
    RSPN_MAMBA,
    RSPN_NO_MIXER,
    RSPN_MIXERS,
} rspn_mixer;

typedef enum { RSPN_DENSE_BLOCK, RSPN_EXPERT_BLOCK, RSPN_NO_BLOCK, RSPN_BLOCKS } rspn_block_kind;

typedef struct {
    rspn_mixer mixer;
    rspn_block_kind block;
} rspn_layer;

rspn_layer rspn_layer_at(const rspn_model *model, int number);

/* The kind of a layer that predicts a further token. */
rspn_layer rspn_mtp_layer(const rspn_model *model);

/* Whether a layer of the model has that mixer, or one that predicts a further token would. */
bool rspn_model_uses(const rspn_model *model, rspn_mixer mixer);

/* Such a mixer keeps a state of fixed size in place of keys and values. */
static inline bool rspn_is_recurrent(rspn_mixer mixer)
{
    return mixer == RSPN_LINEAR_ATTENTION || mixer == RSPN_MAMBA;
}

typedef struct {
    double inputs, outputs;
} rspn_matrix;

enum { RSPN_MOST_PROJECTIONS = 8 };

typedef struct {
    int count;
    rspn_matrix items[RSPN_MOST_PROJECTIONS];
} rspn_projections;

/* What one of tp GPUs holds of a mixer. */
typedef struct {
    double heads, head_dim, value_dim;
    double query, key, value;          /* widths, of all its heads together */
    double output, gate;               /* the width that the heads give, and that of a gate on it */
    double index;                      /* the width of the indexer's queries */
    double cached;                     /* the values that inference keeps for a key */
    double state;                      /* and those that a recurrent mixer keeps for a sequence */
    rspn_projections opening, closing; /* from the hidden state to the heads, and back */
} rspn_mixer_shape;

/* With fewer key-value heads than GPUs, each GPU keeps a copy of one. */
void rspn_shape_mixer(const rspn_model *model, rspn_mixer mixer, int tp, rspn_mixer_shape *shape);

/* The keys that a query meets, those that its indexer scores, and those that inference keeps. */
typedef struct {
    double attended, scored, kept;
} rspn_reach;

/* For the token that has `context` before it. */
rspn_reach rspn_reach_at(const rspn_model *model, rspn_mixer mixer, double context);

/* Averaged over a whole causal sequence. */
rspn_reach rspn_mean_reach(const rspn_model *model, rspn_mixer mixer, double sequence);

/* The two matmuls of a feed-forward block; the first is twice as wide when it is gated. */
typedef struct {
    rspn_matrix up, down;
} rspn_feed_forward;

rspn_feed_forward rspn_model_feed_forward(const rspn_model *model, int ffn, int ways);
rspn_feed_forward rspn_model_expert(const rspn_model *model, int ways);

/* The width of a token as it goes to a routed expert. */
static inline int rspn_expert_width(const rspn_model *model)
{
    return model->expert_hidden > 0 ? model->expert_hidden : model->hidden;
}

/* The width of a token between layers. */
static inline double rspn_residual_width(const rspn_model *model)
{
    return (double)model->hidden * (model->streams > 1 ? model->streams : 1);
}

/* A layer's parameters on one of tp GPUs, without its routed experts. */
double rspn_layer_parameters(const rspn_model *model, rspn_layer layer, int tp);

double rspn_expert_parameters(const rspn_model *model, int expert_tp);

double rspn_vocab_share(const rspn_model *model, int tp);

/* The input embedding's parameters; the output layer has as many. */
double rspn_embedding_parameters(const rspn_model *model, int tp);

/* A layer that predicts a further token first joins the hidden state and that token's embedding. */
rspn_matrix rspn_mtp_projection(const rspn_model *model, int tp);

double rspn_model_parameters(const rspn_model *model);

/* The parameters that one token passes through. */
double rspn_model_active_parameters(const rspn_model *model);

/* Without `causal`, every token counts as the sequence's last. Three times that is the count by
 * which MFU is defined (Chowdhery et al., PaLM, appendix B). */
double rspn_model_forward_flops_per_token(const rspn_model *model, int mtp_layers, double sequence,
                                          bool causal);

#endif
