/* The readers of failures in text. Any log may hold the lines of several, so each passes over all
 * of it, unless a quick search shows that it has none of its lines. */
#ifndef RSPN_READ_FAILURE_LOG_H
#define RSPN_READ_FAILURE_LOG_H

#include "capture/read/formats.h"

typedef struct {
    rspn_arena *arena, *scratch;
    const rspn_source *source;
    rspn_failures *out;
    rspn_names hosts;
    rspn_map seen;
} rspn_failure_reader;

/* Each returns whether the text has its tool's output, be it of a failure or not. */
bool rspn_read_nccl_warnings(rspn_failure_reader *in);
bool rspn_read_ras(rspn_failure_reader *in);
bool rspn_read_watchdog(rspn_failure_reader *in);
bool rspn_read_exceptions(rspn_failure_reader *in);
bool rspn_read_srun_errors(rspn_failure_reader *in);
bool rspn_read_xids(rspn_failure_reader *in);

/* Adds the failures in a text that another reader has read. */
void rspn_read_failures(const rspn_reader_input *from, rspn_capture *capture);

/* Ends the call if the log has more than `most` of these things. */
void rspn_limit_log(const rspn_failure_reader *in, int count, int most, const char *things);

/* Whether the text holds one of the parts, which end with NULL. */
bool rspn_has_any(const char *text, const char *const *parts);

/* rspn_lines_next, but for comments: a cluster file may quote an error in one. */
const char *rspn_next_log_line(rspn_lines *lines);

/* A sequence number, which outgrows rspn_scan_count. RSPN_NONE for NULL or other text. */
int64_t rspn_scan_sequence(const char *text);

/* The N of the "[rankN]:" that PyTorch puts before a line, or RSPN_NONE. *rest, if given, is what
 * follows it. */
int rspn_prefixed_rank(const char *line, const char **rest);

/* Takes "1, 2, 3" from *at. */
rspn_ints rspn_take_ranks(rspn_arena *arena, const char **at);

/* The one copy of a host's name; NULL if it is empty. */
const char *rspn_keep_host(rspn_failure_reader *in, const char *name, size_t length);

/* Adds the message, with the peer, NIC and status that it names, unless it is a repeat.
 * Returns its index, or RSPN_NONE if it is empty. */
int rspn_add_error_line(rspn_failure_reader *in, int line, rspn_process process, const char *text,
                        const char *origin, bool fatal);

#endif
