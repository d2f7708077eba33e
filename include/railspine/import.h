/* Reading what other tools wrote (docs/import.md). */
#ifndef RAILSPINE_IMPORT_H
#define RAILSPINE_IMPORT_H

#include <railspine/result.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What each file says: files[].{path,format,facts}. The format is told by content. A file may be
 * gzipped, and "-" is standard input. One in no known format is RSPN_E_INPUT. */
rspn_status rspn_import(const char *const *paths, int count, rspn_result **out, rspn_error *err);

#ifdef __cplusplus
}
#endif
#endif
