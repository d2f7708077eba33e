#include "workload/model.h"

#include <math.h>

rspn_widths rspn_model_widths(const rspn_model *model, int tp)
{
    double head_width = (double)model->hidden / model->heads;
    double ffn = ceil((double)model->ffn / tp);
    return (rspn_widths){.heads = (double)model->heads / tp,
                         .query = (double)model->hidden / tp,
                         .key_value = head_width * fmax(1, (double)model->kv_heads / tp),
                         .ffn = ffn,
                         .ffn_inputs = model->gated ? 2 * ffn : ffn,
                         .vocab = ceil((double)model->vocab / tp)};
}

double rspn_layer_parameters(const rspn_model *model, int tp)
{
    rspn_widths widths = rspn_model_widths(model, tp);
    double norms = 2;
    return model->hidden *
           (2 * widths.query + 2 * widths.key_value + widths.ffn_inputs + widths.ffn + norms);
}

double rspn_embedding_parameters(const rspn_model *model, int tp)
{
    return model->hidden * rspn_model_widths(model, tp).vocab;
}

double rspn_model_parameters(const rspn_model *model)
{
    double last_norm = model->hidden;
    return model->layers * rspn_layer_parameters(model, 1) +
           2 * rspn_embedding_parameters(model, 1) + last_norm;
}

double rspn_model_flops_per_token(const rspn_model *model, int sequence)
{
    double multiplied = rspn_model_parameters(model) - rspn_embedding_parameters(model, 1);
    return 6 * multiplied + 12.0 * model->layers * model->hidden * sequence;
}
