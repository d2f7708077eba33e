#include "analysis/check/known.h"

#include <stdio.h>
#include <time.h>

#include "base/io/csv.h"
#include "base/io/source.h"
#include "base/util/date.h"
#include "base/util/words.h"

/* The hosts that share the finding, or else "" once. */
static int owner_count(const rspn_finding *finding)
{
    return rspn_max(1, finding->hosts.list.count);
}

static const char *owner_at(const rspn_finding *finding, int index)
{
    return finding->hosts.list.count > 0 ? finding->hosts.list.items[index] : "";
}

/* A reading such as a clock differs from one capture to the next. So where a finding names its
 * part, the figures in its message and the details in brackets do not tell two faults apart. */
static uint64_t wording_key(rspn_arena *arena, const rspn_finding *finding)
{
    const char *message = finding->message;
    uint64_t key = rspn_hash_text(finding->severity, finding->id);
    if (finding->adopted || finding->where == NULL || *finding->where == '\0')
        return rspn_hash_text(key, message);
    return rspn_hash(rspn_hash_text(key, finding->where),
                     rspn_stem_hash(rspn_arena_text(arena, message, strcspn(message, "("))));
}

static uint64_t repair_key(const rspn_finding *finding, int index)
{
    return rspn_hash_text(rspn_repair_key(&finding->repairs.items[index]), finding->id);
}

rspn_map rspn_fault_keys(const rspn_audit *audit)
{
    rspn_map keys = {0};
    for (int i = 0; i < audit->findings.count; i++) {
        const rspn_finding *finding = audit->findings.items[i];
        uint64_t wording = wording_key(audit->arena, finding);
        for (int k = 0; k < owner_count(finding); k++)
            rspn_map_intern(audit->arena, &keys, rspn_hash_text(wording, owner_at(finding, k)), i);
        for (int k = 0; k < finding->repairs.count; k++)
            rspn_map_intern(audit->arena, &keys, repair_key(finding, k), i);
    }
    return keys;
}

/* Repairs name a finding's parts one by one, however findings group them. So a group that has lost
 * a member is no news, and one that has gained a member is. */
bool rspn_is_standing(const rspn_audit *audit, const rspn_finding *finding)
{
    if (finding->change || finding->standing || audit->earlier.count == 0)
        return finding->standing;
    bool by_repairs = finding->repairs.count >= owner_count(finding) &&
                      finding->repairs.items[0].kind != RSPN_REPAIR_SETTING;
    uint64_t wording = wording_key(audit->arena, finding);
    for (int k = 0; k < (by_repairs ? finding->repairs.count : owner_count(finding)); k++)
        if (rspn_map_find(&audit->earlier,
                          by_repairs ? repair_key(finding, k)
                                     : rspn_hash_text(wording, owner_at(finding, k))) == RSPN_NONE)
            return false;
    return true;
}

enum { ID, WHERE, MESSAGE, UNTIL, REASON };
enum { MOST_ROWS = 1 << 16, DAY_S = 86400 };

#define ANY_ID "*"

static const rspn_column columns[] = {
    [ID] = {RSPN_WORDS("id", "code", "finding"), false},
    [WHERE] = {RSPN_WORDS("where", "host", "hosts", "node", "nodes", "device"), true},
    [MESSAGE] = {RSPN_WORDS("message"), true},
    [UNTIL] = {RSPN_WORDS("until", "expires", "expiry"), true},
    [REASON] = {RSPN_WORDS("reason", "note", "comment", "ticket"), true},
};

typedef struct {
    const char *id, *says;
    rspn_location location;
    bool expired, used;
} known_row;

struct rspn_known_list {
    rspn_audit *audit;
    RSPN_VEC(known_row) rows;
    rspn_map by_subject; /* by an id and a text that the row names; only rows in force */
    double names;        /* in the hostlists so far */
};

static uint64_t subject_key(const char *id, const char *subject)
{
    return rspn_hash_text(rspn_hash_text(0, id), subject);
}

static const char *cell_text(const rspn_csv *csv, int column)
{
    return rspn_csv_unguarded(rspn_csv_cell(csv, column).text);
}

/* A day with no time lasts to its end. */
static bool read_expiry(const rspn_csv *csv, bool *expired, rspn_error *err)
{
    rspn_raw_value cell = rspn_csv_cell(csv, UNTIL);
    rspn_date date;
    if (*cell.text == '\0')
        return true;
    bool parsed = rspn_date_parse(cell.text, "", &date);
    double day_first_s = parsed ? date.seconds[RSPN_DAY_FIRST] : -1;
    double month_first_s = parsed ? date.seconds[RSPN_MONTH_FIRST] : -1;
    double until_s = fmax(day_first_s, month_first_s);
    if (until_s < 0 || (fmin(day_first_s, month_first_s) >= 0 && day_first_s != month_first_s))
        return rspn_fail(err, "bad-date", cell.location,
                         "`%.80s` is %s" RSPN_HELP "write the year first, like 2027-03-31",
                         cell.text,
                         until_s < 0 ? "not a date" : "a date that can be read in two ways");
    *expired = (double)time(NULL) >= until_s + (strchr(cell.text, ':') == NULL ? DAY_S : 0);
    return true;
}

static void add_subject(rspn_known_list *list, const char *id, const char *subject)
{
    rspn_map_intern(list->audit->arena, &list->by_subject, subject_key(id, subject),
                    list->rows.count - 1);
}

static bool add_hosts(rspn_known_list *list, const known_row *row, const char *where,
                      rspn_error *err)
{
    size_t length = strcspn(where, " ");
    if (strcspn(where, "[,") >= length)
        return true;
    rspn_arena *scratch = rspn_arena_child(list->audit->arena);
    const char *hostlist = rspn_arena_text(scratch, where, length);
    list->names += rspn_hostlist_count(hostlist);
    if (list->names > RSPN_MOST_HOSTS)
        return rspn_fail(err, "over-limit", row->location,
                         "the file names more than the limit of %d hosts", RSPN_MOST_HOSTS);
    rspn_hosts hosts = {0};
    if (!rspn_hostlist_expand(scratch, hostlist, row->location, &hosts, err))
        return false;
    for (int i = 0; i < hosts.count; i++) {
        char subject[2 * (RSPN_LONGEST_NAME + 1)];
        snprintf(subject, sizeof subject, "%s%.*s", hosts.items[i], RSPN_LONGEST_NAME,
                 where + length);
        add_subject(list, row->id, subject);
    }
    rspn_arena_free(scratch);
    return true;
}

/* `where` is a finding's own, or a hostlist and perhaps a part. */
static bool read_row(rspn_known_list *list, const rspn_csv *csv, rspn_error *err)
{
    rspn_audit *audit = list->audit;
    const char *where = cell_text(csv, WHERE);
    const char *message = cell_text(csv, MESSAGE);
    const char *reason = cell_text(csv, REASON);
    known_row row = {rspn_sprintf(audit, "%.80s", cell_text(csv, ID)),
                     .location = {csv->source, csv->line, 1}};
    if (*row.id == '\0' || (strcmp(row.id, ANY_ID) == 0 && *where == '\0'))
        return rspn_fail(err, "missing-key", row.location,
                         "this row would acknowledge every finding" RSPN_HELP
                         "give an id, or `*` and the hosts under `where`");
    if (!read_expiry(csv, &row.expired, err))
        return false;
    row.says = rspn_sprintf(audit, "%s:%d%s%s", csv->source->name, csv->line,
                            *reason != '\0' ? ": " : "", reason);
    RSPN_PUSH(audit->arena, list->rows, row);
    if (row.expired)
        return true;
    if (*message != '\0')
        add_subject(list, row.id, message);
    if (*where != '\0' || *message == '\0')
        add_subject(list, row.id, where);
    return add_hosts(list, &row, where, err);
}

/* A row for the subject, or for its first words: `gpu01` covers `gpu01 mlx5_0`. NULL if none. */
static known_row *row_for(const rspn_known_list *list, const char *id, const char *subject)
{
    char *start = rspn_arena_string(list->audit->arena, subject);
    for (;;) {
        int row = rspn_map_find(&list->by_subject, subject_key(id, start));
        row = row != RSPN_NONE ? row : rspn_map_find(&list->by_subject, subject_key(ANY_ID, start));
        if (row != RSPN_NONE) {
            list->rows.items[row].used = true;
            return &list->rows.items[row];
        }
        if (*start == '\0')
            return NULL;
        char *space = strrchr(start, ' ');
        *(space != NULL ? space : start) = '\0';
    }
}

/* A finding that several hosts share stays in force until all of them are acknowledged. */
static const known_row *row_for_all(const rspn_known_list *list, const rspn_finding *finding,
                                    const char *const *hosts, int count, const char *part)
{
    const known_row *row = NULL;
    bool all = true;
    for (int i = 0; i < count; i++) {
        row =
            row_for(list, finding->id,
                    rspn_sprintf(list->audit, "%s%s%s", hosts[i], *part != '\0' ? " " : "", part));
        all &= row != NULL;
    }
    return all ? row : NULL;
}

static const known_row *row_of(const rspn_known_list *list, const rspn_finding *finding)
{
    const char *where = finding->where != NULL ? finding->where : "";
    if (finding->hosts.list.count > 0)
        return row_for_all(list, finding, finding->hosts.list.items, finding->hosts.list.count,
                           where);
    const known_row *row = row_for(list, finding->id, where);
    if (row == NULL)
        row = row_for_all(list, finding, finding->at_fault.items, finding->at_fault.count, "");
    int quoted = rspn_map_find(&list->by_subject, subject_key(finding->id, finding->message));
    if (row != NULL || quoted == RSPN_NONE)
        return row;
    list->rows.items[quoted].used = true;
    return &list->rows.items[quoted];
}

bool rspn_read_known(rspn_audit *audit, const char *path, const rspn_known_list **out,
                     rspn_error *err)
{
    rspn_known_list *list = RSPN_NEW(audit->arena, rspn_known_list, 1);
    const rspn_source *source = NULL;
    rspn_csv csv;
    list->audit = audit;
    *out = list;
    if (path == NULL)
        return true;
    if (!rspn_source_read(audit->arena, path, &source, err) ||
        !rspn_source_check_lines(source, MOST_ROWS, "a list of known findings", err) ||
        !rspn_csv_open_sheet(audit->arena, source, columns, RSPN_COUNT(columns), &csv, err))
        return false;
    for (bool more = true; more;)
        if (!rspn_csv_next(&csv, &more, err) || (more && !read_row(list, &csv, err)))
            return false;
    return true;
}

void rspn_acknowledge(const rspn_known_list *list)
{
    for (int i = 0; list->rows.count > 0 && i < list->audit->findings.count; i++) {
        rspn_finding *finding = list->audit->findings.items[i];
        const known_row *row = finding->acknowledged == NULL ? row_of(list, finding) : NULL;
        if (row != NULL)
            finding->acknowledged = row->says;
    }
}

void rspn_note_stale_rows(const rspn_known_list *list)
{
    RSPN_EACH_OF (const known_row, row, list->rows)
        if (!row->used)
            rspn_flag(list->audit, RSPN_NOTE, "stale-acknowledgement", NULL, row->location,
                      "remove the row, or correct it", "the row for `%.80s` on line %d %s", row->id,
                      row->location.line, row->expired ? "has expired" : "matches no finding");
}
