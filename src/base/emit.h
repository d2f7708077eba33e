/* Writing a tree as JSON or YAML. */
#ifndef RSPN_BASE_EMIT_H
#define RSPN_BASE_EMIT_H

#include "base/buffer.h"
#include "base/value.h"

void rspn_emit_json(rspn_buffer *out, const rspn_value *root);

/* root is a map. */
void rspn_emit_yaml(rspn_buffer *out, const rspn_value *root);

#endif
