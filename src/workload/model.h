/* The arithmetic of a dense transformer, whole or split tp ways. */
#ifndef RSPN_WORKLOAD_MODEL_H
#define RSPN_WORKLOAD_MODEL_H

#include "catalog/catalog.h"

/* The widths that one of tp GPUs holds. */
typedef struct {
    double heads;
    double query, key_value; /* key_value is of the keys, and again of the values */
    double ffn;
    double ffn_inputs; /* twice ffn when it is gated */
    double vocab;
} rspn_widths;

/* With fewer key-value heads than GPUs, each GPU keeps a copy of one. */
rspn_widths rspn_model_widths(const rspn_model *model, int tp);

double rspn_layer_parameters(const rspn_model *model, int tp);

/* Of the input embedding, and again of the output layer. */
double rspn_embedding_parameters(const rspn_model *model, int tp);

double rspn_model_parameters(const rspn_model *model);

/* Forward and backward, with attention over the whole sequence and no recomputation: the count by
 * which MFU is defined (Chowdhery et al., PaLM, appendix B). */
double rspn_model_flops_per_token(const rspn_model *model, int sequence);

#endif
