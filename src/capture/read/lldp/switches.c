/* A switch's own `show lldp neighbors`, as a table or in detail. Vendors print the same few fields
 * under their own titles, so one list of titles reads them all. */
#include <strings.h>

#include "base/util/numeric.h"
#include "base/util/statistics.h"
#include "capture/read/formats.h"
#include "capture/read/lldp/record.h"

typedef enum { LOCAL, NAME, CHASSIS, PORT, DESCRIPTION, SPEED, CAPABILITY, OTHER, ROLES } lldp_role;

/* A title comes before any that it starts with. */
static const struct {
    const char *title;
    lldp_role role;
} titles[] = {
    {"Local Interface", LOCAL},
    {"Local Intf", LOCAL},
    {"Local Port id", LOCAL},
    {"Local Port", LOCAL},
    {"LocalPort", LOCAL},
    {"Loc PortID", LOCAL},
    {"Neighbor Device ID", NAME},
    {"Neighbor Device", NAME},
    {"Neighbor Dev", NAME},
    {"Device ID", NAME},
    {"System Name", NAME},
    {"RemoteDevice", NAME},
    {"RemoteHost", NAME},
    {"Remote Host", NAME},
    {"Rem Host Name", NAME},
    {"Chassis ID", CHASSIS},
    {"Rem Chassis Id", CHASSIS},
    {"RemotePortDescr", DESCRIPTION},
    {"Port Description", DESCRIPTION},
    {"Neighbor Port ID", PORT},
    {"Neighbor Interface", PORT},
    {"Neighbor Intf", PORT},
    {"Port ID", PORT},
    {"Port info", PORT},
    {"RemotePortID", PORT},
    {"RemotePort", PORT},
    {"Remote Port", PORT},
    {"Rem Port Id", PORT},
    {"Port", LOCAL},
    {"Interface", LOCAL},
    {"Speed", SPEED},
    {"Capability", CAPABILITY},
    {"Parent Interface", OTHER},
    {"Hold-time", OTHER},
    {"Exptime(s)", OTHER},
    {"Exptime", OTHER},
    {"TTL", OTHER},
    {"Mode", OTHER},
    {"Type", OTHER},
};

/* Takes a title that ends at a space, a colon or the line's end. RSPN_NONE if there is none. */
static int take_title(const char **at)
{
    for (int i = 0; i < RSPN_COUNT(titles); i++) {
        if (**at != *titles[i].title)
            continue;
        size_t length = strlen(titles[i].title);
        if (strncasecmp(*at, titles[i].title, length) == 0 && strchr(" :", (*at)[length]) != NULL) {
            *at += length + strspn(*at + length, " ");
            return (int)titles[i].role;
        }
    }
    return RSPN_NONE;
}

enum { MOST_COLUMNS = 8 };

typedef struct {
    int count;
    lldp_role roles[MOST_COLUMNS];
    size_t starts[MOST_COLUMNS];
} lldp_heading;

static bool read_heading(const char *text, lldp_heading *out)
{
    lldp_heading heading = {0};
    int seen[ROLES] = {0};
    for (const char *at = text; *at != '\0'; heading.count++) {
        size_t start = (size_t)(at - text);
        int role = take_title(&at);
        if (role == RSPN_NONE || heading.count == MOST_COLUMNS)
            return false;
        heading.roles[heading.count] = (lldp_role)role;
        heading.starts[heading.count] = start;
        seen[role]++;
    }
    if (seen[LOCAL] != 1 || seen[NAME] == 0 || seen[PORT] != 1)
        return false;
    *out = heading;
    return true;
}

/* Arista's `Interface Et1 detected 1 LLDP neighbors:`, Huawei's `GE1/0/1 has 1 neighbor(s):` and
 * H3C's `LLDP neighbor-information of port 1[GE1/0/1]:`. NULL for any other line. */
static const char *port_announced(const char *text)
{
    int count = 0;
    if (rspn_take(&text, "LLDP neighbor-information of port "))
        return strchr(text, '[') != NULL ? strchr(text, '[') + 1 : NULL;
    rspn_take(&text, "Interface ");
    const char *at = text + strcspn(text, " ");
    bool counts =
        (rspn_take(&at, "detected ") || rspn_take(&at, "has ")) && rspn_take_count(&at, &count);
    return counts && (rspn_take(&at, "LLDP neighbor") || rspn_take(&at, "neighbor")) ? text : NULL;
}

bool rspn_switch_lldp_line(const char *text)
{
    lldp_heading unused;
    const char *at = text;
    return port_announced(text) != NULL || read_heading(text, &unused) ||
           (*text == 'L' && take_title(&at) == LOCAL && *at == ':');
}

typedef struct {
    const char *cells[ROLES];
    rspn_location location;
} lldp_row;

static const char *advertised(const char *text)
{
    bool absent = text == NULL || *text == '\0' || strcmp(text, "-") == 0 ||
                  strcmp(text, "--") == 0 || strcmp(text, "null") == 0 ||
                  strcasecmp(text, "not advertised") == 0;
    return absent ? NULL : text;
}

/* Management ports are on another network. */
static bool is_management(const char *port)
{
    return strcmp(port, "eth0") == 0 ||
           rspn_word_mentions(port,
                              RSPN_WORDS("ma", "mgmt*", "management", "meth", "em", "me", "fxp"));
}

/* A neighbour with no name is as a rule a NIC's firmware, beside its host. */
static bool add_row(const rspn_tool_input *in, const lldp_row *row)
{
    const char *const *cells = row->cells;
    rspn_lldp_record record = {cells[LOCAL],
                               advertised(cells[NAME]),
                               advertised(cells[CHASSIS]),
                               .port_id = advertised(cells[PORT]),
                               .port_description = advertised(cells[DESCRIPTION]),
                               .medium = cells[SPEED],
                               .seen_by_switch = true,
                               .location = row->location};
    if (record.interface == NULL || (record.name == NULL && record.chassis_id == NULL))
        return true;
    if (!rspn_add_neighbour(in->arena, in->host, &record, in->err))
        return false;
    in->host->neighbours.items[in->host->neighbours.count - 1].elsewhere =
        record.name == NULL || is_management(record.interface);
    return true;
}

/* A port that hears several devices leads to an unmanaged switch or to virtual machines. */
static void mark_shared_ports(const rspn_tool_input *in)
{
    rspn_vote_table heard = {0};
    for (int marking = 0; marking < 2; marking++) {
        RSPN_EACH_OF (rspn_neighbour, neighbour, in->host->neighbours) {
            uint64_t port = rspn_hash_text(0, neighbour->interface);
            if (!marking && !neighbour->elsewhere)
                rspn_vote(
                    in->scratch, &heard, port,
                    (double)rspn_hash_text(rspn_hash_text(0, neighbour->chassis), neighbour->port));
            rspn_plurality most = rspn_plurality_of(&heard, port);
            neighbour->elsewhere |= marking && most.votes < most.total;
        }
    }
}

/* Cuts a row at its heading's columns, which lets a cell be empty or hold spaces. False if the
 * row is not in line with them. */
static bool cut_at_columns(rspn_arena *scratch, const lldp_heading *heading, const char *text,
                           lldp_row *row)
{
    size_t length = strlen(text);
    for (int i = 0; i < heading->count; i++) {
        size_t start = heading->starts[i] < length ? heading->starts[i] : length;
        size_t end = i + 1 < heading->count && heading->starts[i + 1] < length
                         ? heading->starts[i + 1]
                         : length;
        const char *cell = rspn_scan_keep(scratch, text + start, end - start);
        if ((*cell != '\0' && (text[start] == ' ' || (start > 0 && text[start - 1] != ' '))) ||
            (start == length && heading->roles[i] == PORT))
            return false;
        row->cells[heading->roles[i]] = cell;
    }
    return true;
}

/* Takes a word for each column. The capabilities and a last description may be absent. */
static bool cut_at_spaces(rspn_arena *scratch, const lldp_heading *heading, const char *at,
                          lldp_row *row)
{
    for (int i = 0; i < heading->count; i++) {
        lldp_role role = heading->roles[i];
        at += strspn(at, " ");
        if (role == CAPABILITY && strspn(at, "BRTCWPSO,") < strcspn(at, " "))
            continue;
        if (*at == '\0')
            return role == DESCRIPTION || role == CAPABILITY;
        row->cells[role] = role == DESCRIPTION ? at : rspn_take_word(scratch, &at);
    }
    return true;
}

/* Cisco gives a long name a line of its own. Moves *line past the row. */
static bool read_row(const rspn_tool_input *in, const lldp_heading *heading, int *line)
{
    const char *text = rspn_line_text(in, *line);
    lldp_row row = {.location = rspn_line_location(in, *line)};
    rspn_arena *scratch = rspn_arena_child(in->scratch);
    if (heading->roles[0] == NAME && heading->roles[heading->count - 2] == CAPABILITY &&
        strchr(text, ' ') == NULL && *line + 1 < rspn_line_count(in))
        text = rspn_arena_printf(scratch, "%s %s", text, rspn_line_text(in, ++*line));
    bool cut = cut_at_columns(scratch, heading, text, &row);
    if (!cut)
        row = (lldp_row){.location = row.location};
    cut = cut || cut_at_spaces(scratch, heading, text, &row);
    /* Other lines, such as totals, have no port where a row has it. */
    bool done = !cut || row.cells[LOCAL] == NULL ||
                strpbrk(row.cells[LOCAL], RSPN_DIGITS) == NULL ||
                strchr(row.cells[LOCAL], ' ') != NULL || add_row(in, &row);
    rspn_arena_free(scratch);
    return done;
}

/* `System Name: "leaf01"`, with or without Arista's dash before it. RSPN_NONE if it is no field. */
static int read_field(rspn_arena *scratch, const char *at, const char **value)
{
    rspn_take(&at, "- ");
    int role = take_title(&at);
    if (role == RSPN_NONE || role > DESCRIPTION || !rspn_take(&at, ":"))
        return RSPN_NONE;
    rspn_take(&at, "\"");
    *value = rspn_scan_until(scratch, at, "\"");
    return role;
}

/* In detail, a neighbour ends where a second chassis or local port is named. Of any other field the
 * first counts, since a link aggregation has a `Port ID` too. */
bool rspn_switch_lldp_read(const rspn_tool_input *in)
{
    lldp_heading heading = {0};
    lldp_row row = {0};
    const char *announced = NULL;
    for (int line = 0; line < rspn_line_count(in); line++) {
        const char *text = rspn_line_text(in, line);
        const char *value = NULL;
        const char *port = port_announced(text);
        int role = read_field(in->scratch, text, &value);
        if (line > 0 && rspn_line_command(in, line) != rspn_line_command(in, line - 1))
            heading.count = 0;
        if (port != NULL || ((role == LOCAL || role == CHASSIS) && row.cells[role] != NULL)) {
            if (!add_row(in, &row))
                return false;
            announced = port != NULL ? rspn_scan_until(in->scratch, port, " ]") : announced;
            row = (lldp_row){.cells[LOCAL] = announced};
        }
        if (role != RSPN_NONE && row.cells[role] == NULL) {
            row.cells[role] = value;
            row.location = rspn_line_location(in, line);
        }
        if (port != NULL || role != RSPN_NONE)
            heading.count = 0;
        else if (!read_heading(text, &heading) && heading.count > 0 &&
                 !read_row(in, &heading, &line))
            return false;
    }
    if (!add_row(in, &row))
        return false;
    mark_shared_ports(in);
    if (in->host->neighbours.count == 0)
        rspn_tool_finding(in, RSPN_NOTE, "partial-capture", rspn_line_location(in, 0),
                          "no LLDP neighbour could be read here",
                          "see whether LLDP is on; else try the switch's other form of the list");
    return true;
}
