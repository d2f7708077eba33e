/* Settings from the command line, laid over a document before it is read. */
#ifndef RSPN_BASE_OVERRIDE_H
#define RSPN_BASE_OVERRIDE_H

#include "base/value.h"

/* Applies those of the settings ("cluster.fabric.routing=ecmp") that start with scope and a dot.
 * The value is YAML. A number in the path picks an item of a list; without one, every item is set.
 * A setting with neither the scope `cluster` nor `job` is an error. */
bool rspn_override(rspn_arena *arena, rspn_value *root, const char *scope,
                   const char *const *settings, int count, rspn_error *err);

#endif
