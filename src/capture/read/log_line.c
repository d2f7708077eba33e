/* What the readers of a failed job's logs share: taking ranks, hosts and errors from a line. */
#include <ctype.h>

#include "base/util/numeric.h"
#include "capture/read/failure_log.h"

void rspn_limit_log(const rspn_failure_reader *in, int count, int most, const char *things)
{
    if (count <= most)
        return;
    rspn_error fault;
    rspn_error_describe(&fault, RSPN_E_INPUT, "over-limit", (rspn_location){in->source, 0, 0},
                        "the log has more than the limit of %d different %s" RSPN_HELP
                        "keep the lines of one job, up to its first failure",
                        most, things);
    rspn_unwind_with(in->arena, &fault);
}

bool rspn_has_any(const char *text, const char *const *parts)
{
    while (*parts != NULL && !rspn_scan_has(text, *parts))
        parts++;
    return *parts != NULL;
}

const char *rspn_next_log_line(rspn_lines *lines)
{
    const char *line = rspn_lines_next(lines);
    while (line != NULL && rspn_take(&(const char *){line}, "# ") &&
           !rspn_scan_has(line, "NCCL WARN"))
        line = rspn_lines_next(lines);
    return line;
}

int64_t rspn_scan_sequence(const char *text)
{
    size_t digits = text != NULL ? strspn(text, RSPN_DIGITS) : 0;
    return digits > 0 && digits < 16 ? strtoll(text, NULL, 10) : RSPN_NONE;
}

/* torchrun's --role rank puts the rank within the host before that, in the same form. */
int rspn_prefixed_rank(const char *line, const char **rest)
{
    int rank = RSPN_NONE;
    const char *at = strstr(line, "[rank");
    for (int number = 0; at != NULL && rspn_take(&at, "[rank") && rspn_take_count(&at, &number) &&
                         rspn_take(&at, "]");) {
        rank = number;
        at += *at == ':';
        if (rest != NULL)
            *rest = at;
    }
    return rank < RSPN_MOST_JOB_RANKS ? rank : RSPN_NONE;
}

rspn_ints rspn_take_ranks(rspn_arena *arena, const char **at)
{
    rspn_ints ranks = {0};
    for (int rank = 0; rspn_take_count(at, &rank) && rank < RSPN_MOST_JOB_RANKS; rspn_take(at, ","))
        RSPN_PUSH(arena, ranks, rank);
    return ranks;
}

const char *rspn_keep_host(rspn_failure_reader *in, const char *name, size_t length)
{
    if (length == 0)
        return NULL;
    int known = rspn_names_find(&in->hosts, name, length);
    if (known != RSPN_NONE)
        return in->hosts.list.items[known];
    const char *kept = rspn_scan_keep(in->arena, name, length);
    rspn_names_add(in->scratch, &in->hosts, kept);
    rspn_limit_log(in, in->hosts.list.count, RSPN_MOST_LOG_ITEMS, "hosts and addresses");
    return kept;
}

/* NCCL writes an address as 10.0.0.5<33092>, or fe80::1%ib0<33092>. */
static const char *find_peer(rspn_failure_reader *in, const char *text)
{
    const char *end = strchr(text, '<');
    if (end == NULL || !isdigit((unsigned char)end[1]))
        return NULL;
    const char *start = end;
    while (start > text && start[-1] != ' ')
        start--;
    return rspn_keep_host(in, start, strcspn(start, "%<"));
}

static const char *find_nic(rspn_arena *arena, const char *text)
{
    const char *at = rspn_scan_after(text, " hca ");
    at = at != NULL ? at : rspn_scan_after(text, " on dev ");
    if (at == NULL && rspn_scan_has(text, " async ") && (at = rspn_scan_after(text, "NET/IB ")) &&
        at[strspn(at, RSPN_NAME_CHARACTERS)] != ':')
        return NULL;
    return at != NULL ? rspn_scan_until(arena, at, ": ,") : NULL;
}

/* Over NCCL's versions: "with error 12,", "with status=12 " and "with status=IBV_WC_...(12)". */
static int find_status(const char *text)
{
    const char *at = rspn_scan_after(text, "Got completion");
    at = at != NULL ? rspn_scan_after(at, "with ") : NULL;
    return at != NULL ? rspn_scan_count(at + strcspn(at, RSPN_DIGITS)) : RSPN_NONE;
}

/* Repeats differ in their ports, sizes and pointers. */
static uint64_t wording_of(const char *text)
{
    uint64_t hash = 0;
    for (; *text != '\0'; text++)
        hash = isdigit((unsigned char)*text) ? hash : hash * 31 + (unsigned char)*text;
    return hash;
}

int rspn_add_error_line(rspn_failure_reader *in, int line, rspn_process process, const char *text,
                        const char *origin, bool fatal)
{
    rspn_error_line error = {{in->source, line, 1},       process,
                             .peer = find_peer(in, text), .nic = find_nic(in->scratch, text),
                             .status = find_status(text), .fatal = fatal};
    const uint64_t parts[] = {(uintptr_t)process.host, (uintptr_t)error.peer,
                              rspn_key_of(process.rank, process.pid),
                              rspn_key_of(process.gpu, error.status),
                              rspn_hash_text(fatal, error.nic != NULL ? error.nic : "")};
    uint64_t key = wording_of(text);
    for (int i = 0; i < RSPN_COUNT(parts); i++)
        key = rspn_hash(key, parts[i]);
    int count = in->out->errors.count;
    int index = *text != '\0' ? rspn_map_intern(in->scratch, &in->seen, key, count) : RSPN_NONE;
    if (index != count)
        return index;
    rspn_limit_log(in, count + 1, RSPN_MOST_LOG_ITEMS, "errors");
    error.text = rspn_scan_copy(in->arena, text);
    error.origin = origin != NULL ? rspn_scan_until(in->arena, origin, ": ") : NULL;
    error.nic = error.nic != NULL ? rspn_arena_string(in->arena, error.nic) : NULL;
    RSPN_PUSH(in->arena, in->out->errors, error);
    return index;
}
