/* The rows of a cable list, in the spellings that installers' sheets have. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/io/source.h"
#include "base/result/result.h"
#include "base/util/label.h"
#include "base/util/unicode.h"
#include "base/util/words.h"
#include "model/cluster/cable_list.h"
#include "model/cluster/plug.h"

enum { MOST_LINES = 1 << 21 };

const rspn_column rspn_cable_columns[] = {
    {RSPN_WORDS("from", "source", "src", "from_device", "source_device", "src_device", "a_device",
                "device_a", "a_end", "side_a_device"),
     false},
    {RSPN_WORDS("from_port", "source_port", "src_port", "a_port", "port_a", "side_a_name",
                "termination_a", "source_interface"),
     true},
    {RSPN_WORDS("to", "destination", "dst", "to_device", "destination_device", "dst_device",
                "b_device", "device_b", "b_end", "z_device", "z_end", "side_b_device", "dest",
                "dest_device"),
     false},
    {RSPN_WORDS("to_port", "destination_port", "dst_port", "b_port", "port_b", "z_port",
                "dest_port", "side_b_name", "termination_b", "destination_interface"),
     true},
    {RSPN_WORDS("speed", "link_speed", "port_speed", "cable_speed", "rate", "link_rate",
                "data_rate", "line_rate", "bandwidth", "bw", "capacity", "link_capacity", "Gb/s",
                "Gbps"),
     true},
    {RSPN_WORDS("medium", "media", "cable_type", "media_type"), true},
    {RSPN_WORDS("length", "cable_length", "fiber_length", "fibre_length", "distance"), true},
    {RSPN_WORDS("latency", "delay"), true},
    {RSPN_WORDS("switch_ports"), true},
    {RSPN_WORDS("qty", "quantity", "count", "cables", "links", "cable_count", "link_count",
                "cable_qty", "num_cables", "num_links", "number_of_cables", "# of cables",
                "# cables", "pcs"),
     true},
    {RSPN_WORDS("network"), true},
    {RSPN_WORDS("node_type"), true},
    {RSPN_WORDS("gpu"), true},
    {RSPN_WORDS("gpus"), true},
    {RSPN_WORDS("nics"), true},
    {RSPN_WORDS("nic_speed"), true},
    {RSPN_WORDS("nvlink_gpus"), true},
    {RSPN_WORDS("nvlink_domain"), true},
    {RSPN_WORDS("node_order"), true},
};

static bool open_list(rspn_arena *arena, const rspn_source *source, rspn_csv *csv, rspn_error *err)
{
    return rspn_csv_open_sheet(arena, source, rspn_cable_columns, RSPN_CABLE_COLUMNS, csv, err);
}

bool rspn_is_cable_list(rspn_arena *arena, const rspn_source *source)
{
    const char *extension = strrchr(source->name, '.');
    if (extension != NULL && rspn_word_find(extension, RSPN_WORDS(".csv", ".tsv")) != RSPN_NONE)
        return true;
    if (source->text[strspn(source->text, " \t\n")] == '{')
        return false;
    rspn_arena *scratch = rspn_arena_child(arena);
    rspn_csv csv;
    rspn_error err;
    bool found = open_list(scratch, source, &csv, &err) || strcmp(err.code, "missing-header") != 0;
    rspn_arena_free(scratch);
    return found;
}

/* Rewrites a speed in Gb/s. One typed in GB/s stays so, for rspn_warn_of_network_speed. */
static bool read_speed(rspn_arena *arena, const rspn_csv *csv, int column, rspn_cable_row *row,
                       rspn_error *err)
{
    const char *text = rspn_csv_cell(csv, column).text;
    bool bare = text[strspn(text, "0123456789., ")] == '\0';
    bool in_bytes = strstr(bare ? csv->units[column] : text, "GB/") != NULL;
    double bytes_per_s = 0;
    if (!rspn_csv_quantity(csv, column, RSPN_UNIT_PORT_RATE, &bytes_per_s, err))
        return false;
    if (column == RSPN_COLUMN_SPEED)
        row->bytes_per_s = bytes_per_s;
    row->cells[column] =
        rspn_arena_string(arena, in_bytes ? rspn_label_exact(bytes_per_s, 1e9, "GB/s").text
                                          : rspn_label_exact(bytes_per_s, 1e9 / 8, "Gb/s").text);
    return true;
}

static bool read_latency(rspn_arena *arena, const rspn_csv *csv, const char **cell, rspn_error *err)
{
    double seconds = 0;
    if (!rspn_csv_quantity(csv, RSPN_COLUMN_LATENCY, RSPN_UNIT_TIME, &seconds, err))
        return false;
    *cell = rspn_arena_string(arena, rspn_label_exact(seconds, 1, "s").text);
    return true;
}

/* Sheets have `TBD` for a length, and most lengths change nothing, so a bad one is no error. */
static void read_length(rspn_arena *arena, const rspn_csv *csv, rspn_cable_row *row,
                        rspn_location *unread)
{
    rspn_error ignored;
    rspn_raw_value length = rspn_csv_cell(csv, RSPN_COLUMN_LENGTH);
    length.location = RSPN_NOWHERE; /* an error would search the file for its line */
    if (rspn_quantity_parse_in(length, csv->units[RSPN_COLUMN_LENGTH], RSPN_UNIT_METRES,
                               &row->length_m, &ignored) &&
        row->length_m >= 0)
        row->cells[RSPN_COLUMN_LENGTH] =
            rspn_arena_string(arena, rspn_label_exact(row->length_m, 1, "m").text);
    else if (unread->line == 0)
        *unread = rspn_csv_cell(csv, RSPN_COLUMN_LENGTH).location;
}

static bool read_medium(rspn_raw_value typed, const char **cell, rspn_error *err)
{
    bool copper = rspn_word_starts(typed.text, RSPN_WORDS("copper", "dac", "acc", "aec", "twinax"));
    if (!copper && !rspn_word_starts(typed.text, RSPN_WORDS("optic", "fib", "aoc", "mpo", "mtp",
                                                            "mmf", "smf", "om", "os2")))
        return rspn_fail(err, "bad-value", typed.location,
                         "medium is `%.80s`" RSPN_HELP "write optical or copper", typed.text);
    *cell = copper ? "copper" : "optical";
    return true;
}

/* A dash stands for an empty cell. */
static bool is_dash(const char *text)
{
    const rspn_lookalike *found = rspn_take_lookalike(&text);
    return found != NULL ? *found->ascii == '-' && *text == '\0' : strcmp(text, "-") == 0;
}

static bool read_cell(rspn_arena *arena, const rspn_csv *csv, int column, rspn_cable_row *row,
                      rspn_location *unread_length, rspn_error *err)
{
    rspn_raw_value typed = rspn_csv_cell(csv, column);
    const char **cell = &row->cells[column];
    *cell = "";
    if (*typed.text == '\0' || is_dash(typed.text) || column == RSPN_COLUMN_COUNT)
        return true;
    if (column == RSPN_COLUMN_SPEED || column == RSPN_COLUMN_NIC_SPEED)
        return read_speed(arena, csv, column, row, err);
    if (column == RSPN_COLUMN_LENGTH) {
        read_length(arena, csv, row, unread_length);
        return true;
    }
    if (column == RSPN_COLUMN_LATENCY)
        return read_latency(arena, csv, cell, err);
    if (column == RSPN_COLUMN_MEDIUM)
        return read_medium(typed, cell, err);
    *cell = rspn_arena_string(arena, rspn_csv_unguarded(typed.text));
    return rspn_find_lookalike(*cell, strlen(*cell)) == NULL ||
           rspn_fail(err, "bad-value", typed.location, "%s cannot be `%.80s`", typed.what,
                     typed.text);
}

/* `gpu7:nic3` and `gpu7 mlx5_3` hold the port as well. */
static bool read_end(rspn_arena *arena, const rspn_csv *csv, int column, const char **cells,
                     rspn_error *err)
{
    const char *name = cells[column];
    for (const char *at = name; *cells[column + 1] == '\0' && *at != '\0'; at++) {
        if (strncasecmp(at, ":nic", 4) == 0 || strncasecmp(at, " mlx", 4) == 0) {
            cells[column] = rspn_arena_text(arena, name, (size_t)(at - name));
            cells[column + 1] = at + 1;
        }
    }
    if (cells[column][strcspn(cells[column], " \t\n,[]")] != '\0')
        return rspn_fail(err, "bad-value", rspn_csv_cell(csv, column).location,
                         "the name `%.80s` holds a space, comma or bracket" RSPN_HELP
                         "give one device on each row, with `-` or `_` in its name",
                         name);
    /* A row with no `to` only describes a node. */
    bool describes = *cells[RSPN_COLUMN_NODE_TYPE] != '\0' && *cells[RSPN_COLUMN_TO_PORT] == '\0';
    if (*cells[column] == '\0' && (column == RSPN_COLUMN_FROM || !describes))
        return rspn_fail(err, "missing-key", rspn_csv_cell(csv, column).location,
                         "this cable has no `%s` end", rspn_cable_columns[column].names[0]);
    return true;
}

bool rspn_is_interface(const char *port)
{
    for (const char *const *start = RSPN_WORDS("eno", "ens", "enp", "ibp", "ibs"); *start != NULL;
         start++)
        if (strncasecmp(port, *start, 3) == 0)
            return isdigit((unsigned char)port[3]);
    return false;
}

bool rspn_is_nic_port(const char *port)
{
    return rspn_is_interface(port) || strncasecmp(port, "nic", 3) == 0 ||
           strncasecmp(port, "mlx", 3) == 0 || strncasecmp(port, "hca", 3) == 0;
}

static bool read_count(const rspn_csv *csv, int *count, rspn_error *err)
{
    rspn_raw_value typed = rspn_csv_cell(csv, RSPN_COLUMN_COUNT);
    double number = 1;
    if (*typed.text != '\0' && !is_dash(typed.text) &&
        !rspn_quantity_parse(typed, RSPN_UNIT_WHOLE, &number, err))
        return false;
    if (number < 0 || number > RSPN_MOST_PORTS)
        return rspn_fail(err, "out-of-range", typed.location, "%s must be from 0 to %d, not %.80s",
                         typed.what, RSPN_MOST_PORTS, typed.text);
    *count = (int)number;
    return true;
}

/* The cables of a row take consecutive ports, given as the first or as a range. RSPN_NONE if the
 * row gives no port. */
static bool read_first_port(rspn_arena *arena, const rspn_csv *csv, const rspn_cable_row *row,
                            int side, int count, int *first, rspn_error *err)
{
    rspn_raw_value typed =
        rspn_csv_cell(csv, side == 0 ? RSPN_COLUMN_FROM_PORT : RSPN_COLUMN_TO_PORT);
    const char *port = rspn_row_port(row, side);
    *first = RSPN_NONE;
    if (*port == '\0' || strcasecmp(port, RSPN_ALL_NICS) == 0)
        return true;
    const char *dash = strchr(port + 1, '-');
    rspn_plug plug;
    typed.text = dash != NULL ? rspn_arena_text(arena, port, (size_t)(dash - port)) : port;
    if (!rspn_plug_parse(typed, &plug, err))
        return false;
    *first = plug.port;
    return (!rspn_is_nic_port(port) && plug.lane == RSPN_NONE &&
            (dash == NULL || strtol(dash + 1, NULL, 10) == plug.port + count - 1)) ||
           rspn_fail(err, "count-mismatch", typed.location,
                     "`%.80s` does not say which ports the row's %d cables take" RSPN_HELP
                     "give each cable a row, or leave the port out",
                     port, count);
}

static bool add_cables(rspn_arena *arena, const rspn_csv *csv, rspn_cable_row row, int count,
                       rspn_cable_rows *rows, rspn_error *err)
{
    int firsts[2] = {RSPN_NONE, RSPN_NONE};
    for (int side = 0; side < 2 && count > 1; side++)
        if (!read_first_port(arena, csv, &row, side, count, &firsts[side], err))
            return false;
    if (rows->count + count > MOST_LINES)
        return rspn_fail(err, "over-limit", row.location, "a cable list is limited to %s cables",
                         rspn_label_count(MOST_LINES).text);
    for (int i = 0; i < count; i++) {
        for (int side = 0; side < 2; side++)
            if (firsts[side] != RSPN_NONE)
                row.cells[side == 0 ? RSPN_COLUMN_FROM_PORT : RSPN_COLUMN_TO_PORT] =
                    rspn_arena_printf(arena, "%d", firsts[side] + i);
        RSPN_PUSH(arena, *rows, row);
    }
    return true;
}

static bool read_row(rspn_arena *arena, const rspn_csv *csv, rspn_cable_rows *rows,
                     rspn_location *unread_length, rspn_error *err)
{
    rspn_cable_row row = {.location = {csv->source, csv->line, 1}};
    int count = 0;
    for (int column = 0; column < RSPN_CABLE_COLUMNS; column++)
        if (!read_cell(arena, csv, column, &row, unread_length, err))
            return false;
    return read_end(arena, csv, RSPN_COLUMN_FROM, row.cells, err) &&
           read_end(arena, csv, RSPN_COLUMN_TO, row.cells, err) && read_count(csv, &count, err) &&
           add_cables(arena, csv, row, count, rows, err);
}

bool rspn_read_cable_rows(rspn_arena *arena, const rspn_source *source, rspn_cable_rows *rows,
                          rspn_value *findings, rspn_error *err)
{
    rspn_csv csv;
    if (!rspn_source_check_lines(source, MOST_LINES, "a cable list", err) ||
        !open_list(arena, source, &csv, err))
        return false;
    rspn_location unread_length = RSPN_NOWHERE;
    for (bool more = true; more;)
        if (!rspn_csv_next(&csv, &more, err) ||
            (more && !read_row(arena, &csv, rows, &unread_length, err)))
            return false;
    rspn_csv_report_unread(arena, &csv, findings);
    if (unread_length.line > 0)
        rspn_warn(arena, findings, "unread-column", unread_length,
                  "some lengths are not read, so those cables have the network's latency",
                  "write them like 30m, 100ft or 2km");
    return true;
}
