/* One rank's dump of PyTorch's flight recorder, as a pickle or as JSON
 * (torch/csrc/distributed/c10d/FlightRecorderDetail.hpp). Only what is unfinished is kept, so that
 * a job's dumps take memory by its ranks, and not by their entries. */
#include "base/io/document.h"
#include "base/util/context.h"
#include "base/util/label.h"
#include "base/util/numeric.h"
#include "capture/read/failure_log.h"
#include "capture/read/json_stream.h"
#include "capture/read/pytorch/pickle.h"

/* A pickle may use one value a million times, so what is read of each is bounded. */
enum { MOST_ITEMS = 64, LONGEST_TEXT = 255 };

static const rspn_value *field(const rspn_value *map, const char *key)
{
    const rspn_value *child = rspn_value_first(map);
    for (int i = 0; child != NULL && i < MOST_ITEMS; child = child->next, i++)
        if (child->key != NULL && *child->key == *key && strcmp(child->key, key) == 0)
            return child;
    return NULL;
}

static const char *text_of(const rspn_value *value)
{
    bool usable = value != NULL && value->kind == RSPN_TEXT &&
                  strnlen(value->text, LONGEST_TEXT + 1) <= LONGEST_TEXT;
    return usable ? value->text : "";
}

/* JSON's numbers and flags come as text. */
static double amount_of(const rspn_value *value)
{
    if (value != NULL && value->kind == RSPN_NUMBER)
        return value->number;
    const char *text = text_of(value);
    return *text != '\0' ? strtod(text, NULL) : RSPN_NONE;
}

static int64_t number_of(const rspn_value *value)
{
    double amount = amount_of(value);
    return amount >= 0 && amount < 1e15 ? (int64_t)amount : RSPN_NONE;
}

static bool is_true(const rspn_value *value)
{
    return value != NULL && value->kind == RSPN_FLAG ? value->flag
                                                     : strcmp(text_of(value), "true") == 0;
}

typedef struct {
    const rspn_value *fields; /* NULL for no entry */
    const char *name;         /* without "nccl:" */
    int order;
    int64_t sequence, p2p_sequence;
    bool p2p;
} recorder_entry;

typedef struct {
    recorder_entry collective, p2p; /* the first of each that is unfinished */
    recorder_entry last;
} group_progress;

typedef struct {
    rspn_arena *arena, *scratch;
    rspn_recorder_dump *dump;
    rspn_map by_name, by_members;
    RSPN_VEC(group_progress) progress; /* of each of the dump's groups */
} recorder_reader;

static int group_named(recorder_reader *in, const char *name, const char *description)
{
    int count = in->dump->groups.count;
    int index = rspn_map_intern(in->scratch, &in->by_name, rspn_hash_text(0, name), count);
    if (index == count) {
        RSPN_PUSH(in->arena, in->dump->groups,
                  (rspn_recorded_group){rspn_scan_copy(in->arena, name),
                                        rspn_scan_copy(in->arena, description),
                                        .local_id = RSPN_NONE, .enqueued = RSPN_NONE});
        RSPN_PUSH(in->scratch, in->progress, (group_progress){0});
    }
    return index;
}

static void add_member(rspn_arena *arena, rspn_rank_runs *runs, int rank)
{
    if (runs->count > 0) {
        rspn_rank_run *run = &runs->items[runs->count - 1];
        if (run->count == 1 && rank > run->first)
            run->stride = rank - run->first;
        if (rank == run->first + run->stride * run->count) {
            run->count++;
            return;
        }
    }
    RSPN_PUSH(arena, *runs, (rspn_rank_run){rank, 1, 1});
}

/* From "[0, 1, 2]". */
static const void *parse_members(rspn_arena *arena, const void *text, rspn_error *err)
{
    (void)err;
    rspn_rank_runs *runs = RSPN_NEW(arena, rspn_rank_runs, 1);
    const char *at = text;
    rspn_take(&at, "[");
    for (int rank = 0; runs->count < RSPN_MOST_JOB_RANKS && rspn_take_count(&at, &rank) &&
                       rank < RSPN_MOST_JOB_RANKS;
         rspn_take(&at, ","))
        add_member(arena, runs, rank);
    return runs;
}

/* Every dump lists every rank of the job, which is most of a large job's dumps. So a long list is
 * parsed once, and known again by a hash that takes eight bytes at a time. */
static const rspn_rank_runs *members_of(const recorder_reader *in, const char *text)
{
    size_t length = strlen(text);
    if (length < 512)
        return parse_members(in->arena, text, NULL);
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = 0;
        memcpy(&word, text + (at + 8 <= length ? at : length - 8), 8);
        hash = ((hash << 23 | hash >> 41) ^ word) * 0x9E3779B97F4A7C15;
    }
    return rspn_cached(in->arena, rspn_context_of(in->arena)->cache,
                       rspn_arena_printf(in->scratch, "ranks %llx", (unsigned long long)hash),
                       parse_members, text, &(rspn_error){0});
}

/* A pickle holds the same list once, however many groups have it. */
static void read_members(recorder_reader *in, int index, const char *text)
{
    rspn_recorded_group *groups = in->dump->groups.items;
    if (groups[index].members.count > 0)
        return;
    int first = rspn_map_find(&in->by_members, (uintptr_t)text);
    groups[index].members = first != RSPN_NONE ? groups[first].members : *members_of(in, text);
    rspn_map_intern(in->scratch, &in->by_members, (uintptr_t)text, index);
}

static void read_groups(recorder_reader *in, const rspn_value *root)
{
    RSPN_EACH (config, field(root, "pg_config")) {
        const rspn_value *ranks = field(config, "ranks");
        const char *name = text_of(field(config, "name"));
        /* Gloo gives all its groups one record, with no name. */
        if (*name != '\0' && ranks != NULL && ranks->kind == RSPN_TEXT)
            read_members(in, group_named(in, name, text_of(field(config, "desc"))), ranks->text);
    }
    RSPN_EACH (status, field(root, "pg_status")) {
        rspn_group_status read = {status->key != NULL && strnlen(status->key, 9) < 9
                                      ? rspn_scan_count(status->key)
                                      : RSPN_NONE,
                                  number_of(field(status, "last_completed_collective"))};
        RSPN_PUSH(in->arena, in->dump->statuses, read);
    }
}

static int group_of(recorder_reader *in, const rspn_value *fields)
{
    const rspn_value *name = rspn_value_first(field(fields, "process_group"));
    int64_t id = number_of(field(fields, "pg_id"));
    /* Before PyTorch 2.3 an entry has only the id. */
    int index = name != NULL ? group_named(in, text_of(name), text_of(name->next))
                             : group_named(in, rspn_label_number((double)id).text, "");
    in->dump->groups.items[index].local_id = id < 1 << 24 ? (int)id : RSPN_NONE;
    return index;
}

static recorder_entry entry_of(const rspn_value *fields, int order)
{
    const char *name = text_of(field(fields, "profiling_name"));
    const rspn_value *sequence = field(fields, "collective_seq_id");
    name = strchr(name, ':') != NULL ? strchr(name, ':') + 1 : name;
    return (recorder_entry){fields,
                            name,
                            order,
                            number_of(sequence != NULL ? sequence : field(fields, "seq_id")),
                            number_of(field(fields, "p2p_seq_id")),
                            is_true(field(fields, "is_p2p")) ||
                                rspn_scan_starts_any(name, RSPN_WORDS("send", "recv"))};
}

static bool has_state(const recorder_entry *entry, const char *state)
{
    return strcmp(text_of(field(entry->fields, "state")), state) == 0;
}

static bool of_one_batch(const recorder_entry *a, const recorder_entry *b)
{
    return a->fields != NULL && a->sequence == b->sequence && a->p2p_sequence == b->p2p_sequence;
}

/* The parts of a batch share their numbers, and only the "coalesced" entry after them is ever seen
 * to finish. Collectives finish in order; sends to different peers need not. */
static void add_entry(group_progress *group, recorder_entry entry)
{
    bool finished = has_state(&entry, "completed") || is_true(field(entry.fields, "retired"));
    bool in_batch = of_one_batch(&group->last, &entry);
    entry.p2p |= in_batch && group->last.p2p;
    recorder_entry *first = entry.p2p ? &group->p2p : &group->collective;
    if (finished && (!entry.p2p || of_one_batch(first, &entry)))
        first->fields = NULL;
    else if (!finished && first->fields == NULL)
        *first = entry;
    group->last = entry;
}

/* " of 8,192 Float". Shapes may differ while sizes agree, and in other collectives sizes may too.
 */
static const char *arguments_of(const recorder_reader *in, const recorder_entry *entry)
{
    const rspn_value *shape = rspn_value_first(field(entry->fields, "input_sizes"));
    if (shape == NULL ||
        rspn_word_find(entry->name, RSPN_WORDS("all_reduce", "broadcast", "reduce",
                                               "_all_gather_base", "_reduce_scatter_base")) ==
            RSPN_NONE)
        return "";
    double elements = 1;
    const rspn_value *size = rspn_value_first(shape);
    for (int i = 0; size != NULL && i < 16; size = size->next, i++)
        elements *= (double)number_of(size);
    const char *type = text_of(rspn_value_first(field(entry->fields, "input_dtypes")));
    return rspn_arena_printf(in->arena, " of %s %s", rspn_label_count(elements).text,
                             *type != '\0' ? rspn_scan_copy(in->scratch, type) : "elements");
}

static const char *caller_of(const recorder_reader *in, const recorder_entry *entry)
{
    const rspn_value *frame = rspn_value_first(field(entry->fields, "frames"));
    for (int i = 0; frame != NULL && i < MOST_ITEMS; frame = frame->next, i++) {
        const char *file = text_of(field(frame, "filename"));
        if (rspn_scan_has(file, ".py") && !rspn_scan_has(file, "torch/"))
            return rspn_arena_printf(in->arena, "%s:%lld",
                                     rspn_scan_copy(in->scratch, rspn_file_name(file)),
                                     (long long)number_of(field(frame, "line")));
    }
    return NULL;
}

/* A send is named "send 0->3", and a receive "recv 0<-3". */
static const rspn_recorded_op *keep_op(const recorder_reader *in, int group,
                                       const recorder_entry *entry)
{
    if (entry->fields == NULL)
        return NULL;
    rspn_recorded_op op = {
        rspn_scan_until(in->arena, entry->name, " "),
        arguments_of(in, entry),
        caller_of(in, entry),
        group,
        rspn_count_after(entry->name, *entry->name == 's' ? "->" : "<-"),
        entry->sequence,
        entry->p2p,
        has_state(entry, "started"),
        rspn_scan_starts(text_of(field(entry->fields, "profiling_name")), "gloo:")};
    return RSPN_COPY(in->arena, rspn_recorded_op, &op, 1);
}

static void keep_pending(const recorder_reader *in, int entries)
{
    rspn_recorder_dump *dump = in->dump;
    int oldest = entries;
    for (int i = 0; i < in->progress.count; i++) {
        const group_progress *group = &in->progress.items[i];
        dump->groups.items[i].pending = keep_op(in, i, &group->collective);
        if (group->collective.fields != NULL && group->collective.order < oldest) {
            oldest = group->collective.order;
            dump->oldest_pending = dump->groups.items[i].pending;
        }
        if (group->p2p.fields != NULL && group->p2p.order < oldest) {
            oldest = group->p2p.order;
            dump->oldest_pending = keep_op(in, i, &group->p2p);
        }
        if (group->last.fields == NULL)
            continue;
        dump->groups.items[i].enqueued = group->last.sequence;
        if (group->last.order < entries - 1)
            continue;
        dump->last_ns = amount_of(field(group->last.fields, "time_created_ns"));
        if (!group->last.p2p && !has_state(&group->last, "completed"))
            dump->retired = keep_op(in, i, &group->last);
    }
}

static void read_dump(recorder_reader *in, const rspn_value *root)
{
    int entries = 0;
    read_groups(in, root);
    RSPN_EACH (fields, field(root, "entries")) {
        int group = group_of(in, fields);
        add_entry(&in->progress.items[group], entry_of(fields, entries++));
    }
    keep_pending(in, entries);
}

/* The number after "rank", or else the last one. */
static int number_in(const char *name, size_t length)
{
    int number = RSPN_NONE;
    for (size_t at = strcspn(name, RSPN_DIGITS); at < length;) {
        number = rspn_scan_count(name + at);
        size_t before = at > 0 && strchr("_-", name[at - 1]) != NULL ? at - 1 : at;
        if (before >= 4 && rspn_scan_starts(name + before - 4, "rank"))
            break;
        at += strspn(name + at, RSPN_DIGITS);
        at += strcspn(name + at, RSPN_DIGITS);
    }
    return number < RSPN_MOST_JOB_RANKS ? number : RSPN_NONE;
}

/* A dump does not hold its rank. PyTorch ends the file's name with it; others name a folder so. */
static int rank_of(const char *path)
{
    const char *name = rspn_file_name(path);
    int rank = number_in(name, strlen(name));
    if (rank != RSPN_NONE || name == path)
        return rank;
    const char *folder = name - 1;
    while (folder > path && folder[-1] != '/')
        folder--;
    return number_in(folder, (size_t)(name - folder));
}

static bool is_pickle(const char *head)
{
    return head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
}

/* A rank that is killed as it begins to write leaves too little to tell by content. */
static bool is_stub(const rspn_input *input)
{
    const char *name = rspn_file_name(input->location.source->name);
    const char *end = name + strcspn(name, ".");
    return input->length < 64 &&
           (input->length == 0 || *input->chunk == '\x80' || *input->chunk == '{') &&
           rspn_has_any(name, RSPN_WORDS("trace_", "dump_")) &&
           strchr(RSPN_DIGITS, end[-(end > name)]) != NULL &&
           rspn_word_find(end, RSPN_WORDS("", ".pkl", ".pickle")) != RSPN_NONE;
}

bool rspn_flight_recorder_recognise(const rspn_reader_input *from)
{
    const char *head = from->input.chunk;
    return is_pickle(head) || is_stub(&from->input) ||
           (rspn_json_begins(head) &&
            rspn_has_any(head, RSPN_WORDS("\"pg_config\"", "\"collective_seq_id\"",
                                          "\"profiling_name\"", "\"comm_lib_version\"")));
}

static bool parse(rspn_reader_input *from, rspn_value **root, rspn_error *err)
{
    rspn_buffer bytes = {.arena = from->scratch};
    const rspn_source *source = NULL;
    if (!is_pickle(from->input.chunk))
        return rspn_input_rest(from->scratch, &from->input, &source, err) &&
               rspn_document_parse(from->scratch, source, root, err);
    return rspn_input_bytes(&from->input, &bytes, err) &&
           rspn_unpickle(from->scratch, bytes.bytes.items, (size_t)bytes.bytes.count,
                         from->input.location, root, err);
}

bool rspn_flight_recorder_read(rspn_reader_input *from, rspn_capture *capture, rspn_error *err)
{
    rspn_recorder_dump *dump = RSPN_NEW(from->arena, rspn_recorder_dump, 1);
    *dump = (rspn_recorder_dump){from->input.location, .rank = rank_of(capture->path)};
    rspn_value *root = NULL;
    /* A rank that is killed as it writes leaves part of a dump. The other ranks' still count. */
    bool stub = from->input.length == 0 && dump->rank != RSPN_NONE;
    dump->unreadable = stub || !parse(from, &root, err);
    if (dump->unreadable && !stub &&
        (dump->rank == RSPN_NONE ||
         rspn_word_find(err->code, RSPN_WORDS("cut-off", "bad-syntax")) == RSPN_NONE))
        return false;
    if (!dump->unreadable && field(root, "entries") == NULL && field(root, "pg_config") == NULL)
        return rspn_fail(err, "unknown-format", dump->location,
                         "this is no dump of PyTorch's flight recorder" RSPN_HELP
                         "a dump has `entries` or `pg_config`");
    if (dump->rank == RSPN_NONE)
        return rspn_fail(err, "unnamed-rank", dump->location,
                         "a dump does not say which rank wrote it, and neither does this file's "
                         "name" RSPN_HELP "name each for its rank, as in trace_12");
    if (!dump->unreadable)
        read_dump(&(recorder_reader){from->arena, from->scratch, .dump = dump}, root);
    capture->failures.dump = dump;
    return true;
}
