/* A framework's settings as one flat list, whichever way they were written. */
#ifndef RSPN_JOB_ARGUMENTS_H
#define RSPN_JOB_ARGUMENTS_H

#include "base/result/value.h"

/* Megatron has about 800 flags, and each of a script's is searched for in its text. The readers
 * stop adding once a list is past its limit, and the caller refuses it. */
enum { RSPN_MOST_ARGUMENTS = 2000, RSPN_LONGEST_SCRIPT = 256 << 10 };

typedef struct {
    const char *name;  /* without dashes in front; a section and its key are joined by a dot */
    const char *value; /* "" for a bare flag. Several are joined by spaces. */
    rspn_location location;
    bool unresolved; /* then `location` is where the script could not be followed */
} rspn_argument;

typedef struct {
    RSPN_VEC(rspn_argument) list; /* a later one overrides an earlier one */
    rspn_location unread;         /* where a script may get further arguments; or nowhere */
} rspn_arguments;

/* Fails if the count is past RSPN_MOST_ARGUMENTS. */
bool rspn_arguments_check_count(const rspn_source *source, int count, rspn_error *err);

/* Fails if the source is past RSPN_LONGEST_SCRIPT. */
bool rspn_arguments_check_length(const rspn_source *source, rspn_error *err);

/* The last that has one of the names, which spaces part. NULL if there is none, or it is None. */
const rspn_argument *rspn_argument_find(const rspn_arguments *arguments, const char *names);

/* Those of the last command that has one of the `telling` texts. Failing that, those of the lines
 * that start with a flag, or of the variables. #SBATCH gives `nnodes` and `nproc_per_node`. */
bool rspn_arguments_of_script(rspn_arena *arena, const rspn_source *source,
                              const char *const *telling, rspn_arguments *out, rspn_error *err);

typedef RSPN_VEC(rspn_arguments) rspn_commands;

/* Appends those of each command that has one of the `telling` texts. `renamed` has pairs of a word
 * and the flag that it stands for, and ends with NULL. */
bool rspn_arguments_of_commands(rspn_arena *arena, const rspn_source *source,
                                const char *const *telling, const char *const *renamed,
                                rspn_commands *out, rspn_error *err);

/* The lines of a log that read `name ...... value`. Of each name, the last is kept. */
void rspn_arguments_of_dump(rspn_arena *arena, const rspn_source *source, rspn_arguments *out);

/* An array stays as it was typed, without its quotes. */
bool rspn_arguments_of_toml(rspn_arena *arena, const rspn_source *source, rspn_arguments *out,
                            rspn_error *err);

/* The scalars of nested maps. "auto" is left for a trainer to fill in, and so is unresolved. */
void rspn_arguments_of_map(rspn_arena *arena, const rspn_value *map, const char *prefix,
                           rspn_arguments *out);

#endif
