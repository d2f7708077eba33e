#include "base/io/csv.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/result/result.h"
#include "base/util/date.h"
#include "base/util/unicode.h"
#include "base/util/words.h"

enum {
    MOST_TITLE_LINES = 100,
    MOST_ROW_BYTES = 1 << 20, /* and those of all the titles */
    MOST_COLUMNS_SHOWN = 5,
    MOST_UNREAD_SHOWN = 20,
    LONGEST_HEADING = 63
};

static const char *skip_padding(const rspn_csv *csv, const char *at)
{
    while ((*at == ' ' || *at == '\t') && *at != csv->delimiter)
        at++;
    return at;
}

/* From the opening quote to past the closing one; NULL if there is none. */
static const char *read_quoted(rspn_csv *csv, const char *at)
{
    for (at++; *at != '\0' && at - csv->at <= MOST_ROW_BYTES; at++) {
        if (*at == '"' && *++at != '"')
            return at;
        csv->next_line += *at == '\n';
        rspn_buffer_add(&csv->row, at, 1);
    }
    return NULL;
}

/* A comment, or a Markdown fence. A `#` alone in its cell heads a column of row numbers. */
static bool is_comment(const rspn_csv *csv, const char *line)
{
    return (line[0] == '#' && line[1] != csv->delimiter) || strncmp(line, "```", 3) == 0;
}

/* False if a quote is never closed, or the row is too long. */
static bool read_row(rspn_csv *csv)
{
    const char stops[] = {csv->delimiter, '\n', '\0'};
    const char *start = csv->at;
    const char *at = start;
    csv->line = csv->next_line++;
    csv->row.bytes.count = csv->cells.count = 0;
    if (is_comment(csv, skip_padding(csv, at)))
        at += strcspn(at, "\n");
    do {
        at = skip_padding(csv, at + (csv->cells.count > 0));
        rspn_cell cell = {csv->row.bytes.count, (int)(at - start) + 1};
        RSPN_PUSH(csv->row.arena, csv->cells, cell);
        if (*at == '"' && (at = read_quoted(csv, at)) == NULL)
            return false;
        size_t rest = strcspn(at, stops);
        if (at + rest - start > MOST_ROW_BYTES)
            return false;
        rspn_buffer_add(&csv->row, at, rest);
        at += rest;
        char *whole = rspn_buffer_text(&csv->row);
        const char *text = whole + cell.start;
        size_t length = (size_t)(csv->row.bytes.count - cell.start);
        rspn_trim(&text, &length);
        csv->cells.items[csv->cells.count - 1].start = (int)(text - whole);
        csv->row.bytes.count = (int)(text - whole) + (int)length;
        rspn_buffer_add(&csv->row, "", 1);
    } while (*at == csv->delimiter);
    csv->at = at + (*at == '\n');
    return true;
}

static const char *cell_text(const rspn_csv *csv, int position)
{
    if (position == RSPN_NONE || position >= csv->cells.count)
        return "";
    return csv->row.bytes.items + csv->cells.items[position].start;
}

static rspn_location cell_location(const rspn_csv *csv, int position)
{
    bool present = position != RSPN_NONE && position < csv->cells.count;
    return (rspn_location){csv->source, csv->line, present ? csv->cells.items[position].column : 1};
}

typedef struct {
    char name[LONGEST_HEADING + 1];
    char unit[LONGEST_HEADING + 1];
} csv_heading;

static bool is_qualifier(const char *text)
{
    return rspn_is_unit(text) || rspn_is_zone(text) ||
           rspn_word_find(text, RSPN_WORDS("hh:mm:ss", "h:mm:ss")) != RSPN_NONE;
}

/* "Speed (Gb/s)", "Speed in Gb/s", "speed_gbps", "speedGbps" and "Start [UTC]" end in a unit. */
static csv_heading split_heading(const char *text)
{
    csv_heading split = {"", ""};
    char *name = rspn_copy_as_ascii(split.name, sizeof split.name, text);
    size_t end = strlen(name);
    while (end > 0 && strchr(")] :.*", name[end - 1]) != NULL)
        name[--end] = '\0';
    for (size_t start = 0; start < end; start++) {
        bool starts_word =
            start == 0 || strchr("([ _-,/", name[start - 1]) != NULL ||
            (islower((unsigned char)name[start - 1]) && isupper((unsigned char)name[start]));
        if (!starts_word || !is_qualifier(name + start))
            continue;
        memcpy(split.unit, name + start, end - start);
        while (start > 0 && strchr("([ _-,/", name[start - 1]) != NULL)
            start--;
        if (start > 3 && strchr(" _(", name[start - 3]) != NULL &&
            strncasecmp(name + start - 2, "in", 2) == 0)
            start -= 3;
        name[start > 0 ? start : end] = '\0'; /* `bytes` is both */
        break;
    }
    return split;
}

/* Which of the column's names the cell has, or RSPN_NONE. A name may look as if it had a unit. */
static int name_index(const rspn_csv *csv, int position, const csv_heading *split, int column)
{
    int index = rspn_word_find(split->name, csv->columns[column].names);
    return index != RSPN_NONE
               ? index
               : rspn_word_find(cell_text(csv, position), csv->columns[column].names);
}

/* A quick test, since every capture is tried as a table: a heading starts as one of the names does.
 */
static bool may_name_column(const rspn_csv *csv, const char *text)
{
    if (!isalnum((unsigned char)text[0]) || (text[1] != '\0' && !isalpha((unsigned char)text[1])))
        return *text != '\0';
    for (int column = 0; column < csv->column_count; column++)
        for (const char *const *name = csv->columns[column].names; *name != NULL; name++)
            if (tolower((unsigned char)*text) == tolower((unsigned char)**name) &&
                (!isalpha((unsigned char)(*name)[1]) || strncasecmp(text, *name, 2) == 0))
                return true;
    return false;
}

/* Of two cells that name a column, the one with the more proper name is read. */
static bool is_header(rspn_csv *csv)
{
    int indices[RSPN_MOST_WANTED_COLUMNS];
    int required = 0;
    for (int column = 0; column < csv->column_count; column++) {
        csv->positions[column] = RSPN_NONE;
        csv->units[column] = "";
        required += !csv->columns[column].optional;
    }
    for (int position = 0; position < csv->cells.count && csv->cells.count >= required;
         position++) {
        if (!may_name_column(csv, cell_text(csv, position)))
            continue;
        csv_heading split = split_heading(cell_text(csv, position));
        for (int column = 0; column < csv->column_count; column++) {
            int index = name_index(csv, position, &split, column);
            if (index == RSPN_NONE ||
                (csv->positions[column] != RSPN_NONE && indices[column] <= index))
                continue;
            indices[column] = index;
            csv->positions[column] = position;
            csv->units[column] = rspn_arena_string(csv->row.arena, split.unit);
        }
    }
    for (int column = 0; column < csv->column_count; column++)
        if (csv->positions[column] == RSPN_NONE && !csv->columns[column].optional)
            return false;
    return true;
}

static bool is_wanted(const rspn_csv *csv, int position)
{
    bool wanted = false;
    for (int column = 0; column < csv->column_count; column++)
        wanted |= csv->positions[column] == position;
    return wanted;
}

/* In a sheet, `cpus` is a column of its own, and no slip for `gpus`. */
static bool is_misspelt(const char *text, const char *const *names, bool has_others)
{
    bool close =
        abs((int)strlen(text) - (int)strlen(names[0])) <= 1 && strncasecmp(text, names[0], 1) == 0;
    return (close || !has_others) && rspn_suggest(text, names, 1) != NULL;
}

/* A column that is repeated, or an optional one that is misspelt, is a mistake. */
static bool check_header(const rspn_csv *csv, bool has_others, rspn_error *err)
{
    for (int position = 0; position < csv->cells.count; position++) {
        const char *text = cell_text(csv, position);
        csv_heading split = split_heading(text);
        for (int column = 0; column < csv->column_count && !is_wanted(csv, position); column++) {
            const char *const *names = csv->columns[column].names;
            if (name_index(csv, position, &split, column) != RSPN_NONE &&
                (!has_others || rspn_word_equal(text, cell_text(csv, csv->positions[column]))))
                return rspn_fail(err, "duplicate-key", cell_location(csv, position),
                                 "the column `%s` is given twice", names[0]);
            if (csv->positions[column] == RSPN_NONE && (is_misspelt(text, names, has_others) ||
                                                        is_misspelt(split.name, names, has_others)))
                return rspn_fail(err, "unknown-key", cell_location(csv, position),
                                 "unknown column `%.80s`" RSPN_HELP "did you mean `%s`?", text,
                                 names[0]);
        }
    }
    return true;
}

static void keep_header(rspn_csv *csv)
{
    csv->header = (rspn_location){csv->source, csv->line, 1};
    csv->width = csv->row_width = csv->cells.count;
    csv->headings = RSPN_NEW(csv->row.arena, const char *, csv->width);
    csv->filled = RSPN_NEW(csv->row.arena, bool, csv->width);
    for (int position = 0; position < csv->width; position++)
        csv->headings[position] = rspn_arena_string(csv->row.arena, cell_text(csv, position));
}

/* A row of nothing but units, right below the header, is part of the header. */
static void take_units_row(rspn_csv *csv)
{
    const char *start = csv->at;
    int line = csv->next_line;
    bool only_units = *start != '\0' && read_row(csv);
    /* With two required cells filled, such as `from` and `to`, `h` and `s` are names. */
    int filled = 0;
    for (int column = 0; only_units && column < csv->column_count; column++)
        filled += !csv->columns[column].optional && *cell_text(csv, csv->positions[column]) != '\0';
    only_units &= filled < 2;
    for (int position = 0; only_units && position < csv->cells.count; position++) {
        csv_heading split = split_heading(cell_text(csv, position));
        only_units =
            *cell_text(csv, position) == '\0' ||
            (*split.unit != '\0' && strcmp(split.name + strspn(split.name, "(["), split.unit) == 0);
    }
    if (!only_units) {
        csv->at = start;
        csv->next_line = line;
    }
    for (int column = 0; only_units && column < csv->column_count; column++)
        if (*csv->units[column] == '\0')
            csv->units[column] = rspn_arena_string(
                csv->row.arena, split_heading(cell_text(csv, csv->positions[column])).unit);
}

static bool find_header(rspn_arena *arena, const rspn_source *source, const rspn_column *columns,
                        int count, bool has_others, rspn_csv *csv, rspn_error *err)
{
    *csv =
        (rspn_csv){.source = source, .columns = columns, .column_count = count, .row.arena = arena};
    for (const char *delimiter = ",;\t|"; *delimiter != '\0'; delimiter++) {
        csv->delimiter = *delimiter;
        csv->at = source->text;
        csv->next_line = 1;
        while (*csv->at != '\0' && csv->next_line <= MOST_TITLE_LINES &&
               csv->at - source->text < MOST_ROW_BYTES && read_row(csv)) {
            if (!is_header(csv))
                continue;
            keep_header(csv);
            if (!check_header(csv, has_others, err))
                return false;
            take_units_row(csv);
            return true;
        }
    }
    rspn_buffer header = {.arena = arena};
    for (int column = 0; column < count && column < MOST_COLUMNS_SHOWN; column++)
        rspn_buffer_printf(&header, "%s%s", column > 0 ? "," : "", columns[column].names[0]);
    return rspn_fail(err, "missing-header", ((rspn_location){source, 1, 1}),
                     "no row names the columns" RSPN_HELP "start the file with the line `%s`",
                     rspn_buffer_text(&header));
}

bool rspn_csv_open(rspn_arena *arena, const rspn_source *source, const rspn_column *columns,
                   int count, rspn_csv *csv, rspn_error *err)
{
    return find_header(arena, source, columns, count, false, csv, err);
}

bool rspn_csv_open_sheet(rspn_arena *arena, const rspn_source *source, const rspn_column *columns,
                         int count, rspn_csv *csv, rspn_error *err)
{
    return find_header(arena, source, columns, count, true, csv, err);
}

/* Blank rows, rules of dashes, and the header again where two files were joined. */
static bool holds_no_data(const rspn_csv *csv)
{
    bool blank = true;
    for (int position = 0; blank && position < csv->cells.count; position++)
        blank = cell_text(csv, position)[strspn(cell_text(csv, position), "-:= ")] == '\0';
    bool header = true;
    for (int column = 0; header && column < csv->column_count; column++)
        header =
            csv->columns[column].optional || rspn_word_equal(cell_text(csv, csv->positions[column]),
                                                             csv->headings[csv->positions[column]]);
    return blank || header;
}

/* Whether the other cells have all that a row needs, as those of a job named `sum` do. */
static bool is_complete_without(const rspn_csv *csv, int position)
{
    for (int column = 0; column < csv->column_count; column++) {
        const char *text = cell_text(csv, csv->positions[column]);
        if (!csv->columns[column].optional &&
            (csv->positions[column] == position || text[strspn(text, "-")] == '\0'))
            return false;
    }
    return true;
}

/* Goes by the first filled cell: "Total", "Subtotal:" or "Total (96 cables)". */
static bool is_total(const rspn_csv *csv)
{
    int position = 0;
    while (position < csv->cells.count && *cell_text(csv, position) == '\0')
        position++;
    const char *text = cell_text(csv, position);
    for (const char *const *word = RSPN_WORDS("total", "totals", "subtotal", "grand total", "sum");
         isalpha((unsigned char)*text) && *word != NULL; word++)
        if (strncasecmp(text, *word, strlen(*word)) == 0 &&
            strchr(" :(", text[strlen(*word)]) != NULL)
            return !is_complete_without(csv, position);
    return false;
}

static bool is_passed_over(rspn_csv *csv)
{
    bool total = is_total(csv);
    if (total && csv->total.line == 0)
        csv->total = (rspn_location){csv->source, csv->line, 1};
    return total || holds_no_data(csv);
}

static bool refuse_row(const rspn_csv *csv, rspn_error *err)
{
    rspn_location last = cell_location(csv, csv->cells.count - 1);
    if (csv->at[last.column - 1] == '"' && last.column < MOST_ROW_BYTES / 2)
        return rspn_fail(err, "bad-syntax", last, "this quote is never closed");
    return rspn_fail(err, "over-limit", last, "this row is longer than the limit of %d MiB",
                     MOST_ROW_BYTES >> 20);
}

bool rspn_csv_next(rspn_csv *csv, bool *more, rspn_error *err)
{
    do {
        *more = *csv->at != '\0';
        if (!*more)
            return true;
        if (!read_row(csv))
            return refuse_row(csv, err);
    } while (is_passed_over(csv));
    for (int position = 0; position < csv->width && position < csv->cells.count; position++)
        csv->filled[position] |= *cell_text(csv, position) != '\0';
    for (int position = csv->row_width; position < csv->cells.count; position++)
        if (*cell_text(csv, position) != '\0')
            return rspn_fail(err, "bad-syntax", cell_location(csv, position),
                             "this row has more cells than the header's %d" RSPN_HELP
                             "put quotes around a value that holds the separator",
                             csv->row_width);
    return true;
}

rspn_raw_value rspn_csv_cell_at(const rspn_csv *csv, int position, const char *what)
{
    /* Semicolons are what a spreadsheet writes where the comma is the decimal mark. */
    return (rspn_raw_value){.text = cell_text(csv, position),
                            .what = what,
                            .location = cell_location(csv, position),
                            .decimal_comma = csv->delimiter == ';'};
}

rspn_raw_value rspn_csv_cell(const rspn_csv *csv, int column)
{
    return rspn_csv_cell_at(csv, csv->positions[column], csv->columns[column].names[0]);
}

bool rspn_csv_quantity(const rspn_csv *csv, int column, rspn_unit unit, double *out,
                       rspn_error *err)
{
    return rspn_quantity_parse_in(rspn_csv_cell(csv, column), csv->units[column], unit, out, err);
}

void rspn_report_unread_columns(rspn_arena *arena, rspn_value *findings, rspn_location header,
                                const rspn_hosts *headings, bool may_matter)
{
    if (headings->count == 0)
        return;
    rspn_buffer message = {.arena = arena};
    rspn_buffer_put(&message, headings->count > 1 ? "these columns are not read:"
                                                  : "this column is not read:");
    for (int i = 0; i < headings->count && i < MOST_UNREAD_SHOWN; i++)
        rspn_buffer_printf(&message, "%s `%.*s`", i > 0 ? "," : "",
                           rspn_whole_characters(headings->items[i], LONGEST_HEADING),
                           headings->items[i]);
    if (headings->count > MOST_UNREAD_SHOWN)
        rspn_buffer_printf(&message, " and %d more", headings->count - MOST_UNREAD_SHOWN);
    rspn_add_finding(arena, findings, may_matter ? RSPN_WARNING : RSPN_NOTE, "unread-column",
                     header, rspn_buffer_text(&message),
                     may_matter
                         ? "if one bears on the answer, give it a name that the manual lists; if "
                           "not, remove it or put `note` in its name"
                         : "");
}

/* Columns for notes and inventory, on which no answer could depend. */
static bool is_bookkeeping(const char *text)
{
    return *text == '#' ||
           rspn_word_starts(text, RSPN_WORDS("note", "comment", "remark", "descr", "label", "name",
                                             "id", "serial", "rack", "row", "colo", "user",
                                             "account", "project", "tenant", "partition", "queue"));
}

void rspn_csv_report_unread(rspn_arena *arena, const rspn_csv *csv, rspn_value *findings)
{
    rspn_hosts unread[2] = {{0}};
    for (int position = 0; position < csv->width; position++) {
        const char *text = csv->headings[position];
        if (!csv->filled[position] || is_wanted(csv, position))
            continue;
        /* A first column with no heading numbers the rows. */
        bool may_matter = *text != '\0' ? !is_bookkeeping(text) : position > 0;
        RSPN_PUSH(arena, unread[may_matter],
                  *text != '\0' ? text : rspn_arena_printf(arena, "column %d", position + 1));
    }
    rspn_report_unread_columns(arena, findings, csv->header, &unread[true], true);
    rspn_report_unread_columns(arena, findings, csv->header, &unread[false], false);
    if (csv->total.line > 0)
        rspn_add_finding(arena, findings, RSPN_NOTE, "total-row", csv->total,
                         "this row is taken for a total, and is left out with any others like it",
                         "");
}

static bool starts_formula(const char *text)
{
    return *text != '\0' && strchr("=+-@\t\r", *text) != NULL;
}

void rspn_csv_put(rspn_buffer *out, const char *text)
{
    bool quoted = text[strcspn(text, ",;\"\n\r\t")] != '\0' || *text == '#';
    rspn_buffer_put(out, quoted ? "\"" : "");
    rspn_buffer_put(out, starts_formula(text) ? "'" : "");
    for (; *text != '\0'; text++)
        rspn_buffer_repeat(out, *text, *text == '"' ? 2 : 1);
    rspn_buffer_put(out, quoted ? "\"" : "");
}

const char *rspn_csv_unguarded(const char *text)
{
    return text + (*text == '\'' && starts_formula(text + 1));
}
