/* A file as a stream of UTF-8, whether it is plain or gzipped, UTF-8 or UTF-16. */
#ifndef RSPN_IMPORT_INPUT_H
#define RSPN_IMPORT_INPUT_H

#include "base/arena.h"

enum { RSPN_MOST_STREAMED_GIB = 32 };

typedef struct {
    rspn_place place;
    const char *chunk; /* ended by NUL and holding none; at first, the head of the file */
    size_t length;
    bool ended; /* there is no chunk left */
    struct rspn_input_state *state;
} rspn_input;

/* Reads the first chunk. The place belongs to arena; the file stays open as long as scratch. */
bool rspn_input_open(rspn_arena *arena, rspn_arena *scratch, const char *path, rspn_input *input,
                     rspn_error *err);

bool rspn_input_next(rspn_input *input, rspn_error *err);

/* The current chunk and all that follows, up to RSPN_MOST_FILE_BYTES. */
bool rspn_input_rest(rspn_arena *arena, rspn_input *input, const rspn_source **out,
                     rspn_error *err);

#endif
