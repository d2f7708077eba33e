/* Reading what people type, the way the library reads it in files. */
#ifndef RAILSPINE_TEXT_H
#define RAILSPINE_TEXT_H

#include <railspine/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A whole number of bytes: "8", "4096M", "1.5GiB", "25GB". K, M, G and T alone are powers of
 * 1024, as in nccl-tests; kB, MB, GB and TB are powers of 1000. `what` names the value in errors.
 */
rspn_status rspn_size_parse(const char *text, const char *what, double *bytes, rspn_error *err);

/* The likeliest of count words that a mistyped one stands for, or NULL if none is near. */
const char *rspn_suggest(const char *word, const char *const *words, int count);

#ifdef __cplusplus
}
#endif
#endif
