/* NetBox's cables, as its list exports them or as its import takes them. Unlike an installer's
 * list, they run either way, keep the vendors' port names, and include consoles, power and patch
 * panels. */
#include "base/io/csv.h"
#include "base/util/numeric.h"
#include "capture/read/formats.h"

/* Side B's three columns follow side A's. */
enum { DEVICE, PORT, KIND, SIDE_COLUMNS, TYPE = 2 * SIDE_COLUMNS, LENGTH, UNIT, SPEED, OF_NODES };

static const rspn_column columns[] = {
    {RSPN_WORDS("side_a_device", "device_a", "side_a"), false},
    {RSPN_WORDS("side_a_name", "termination_a"), false},
    {RSPN_WORDS("side_a_type"), true},
    {RSPN_WORDS("side_b_device", "device_b", "side_b"), false},
    {RSPN_WORDS("side_b_name", "termination_b"), false},
    {RSPN_WORDS("side_b_type"), true},
    [TYPE] = {RSPN_WORDS("type"), true},
    [LENGTH] = {RSPN_WORDS("length"), true},
    [UNIT] = {RSPN_WORDS("length_unit"), true},
    [SPEED] = {RSPN_WORDS("speed"), true},
    [OF_NODES] = {RSPN_WORDS("node_type"), true},
};

static bool open_list(rspn_arena *arena, const rspn_source *source, rspn_csv *csv, rspn_error *err)
{
    return rspn_csv_open_sheet(arena, source, columns, RSPN_COUNT(columns), csv, err);
}

/* A list that also describes its nodes is a cable list of Railspine's own. */
bool rspn_netbox_recognise(const rspn_reader_input *from)
{
    const char *head =
        rspn_arena_text(from->scratch, from->source->text, strnlen(from->source->text, 4096));
    rspn_csv csv;
    rspn_error err;
    return rspn_word_mentions(head, RSPN_WORDS("side", "termination")) &&
           open_list(from->scratch, from->source, &csv, &err) &&
           csv.positions[OF_NODES] == RSPN_NONE;
}

typedef enum { INTERFACE, FRONT, REAR, NO_NETWORK } netbox_port_kind;

typedef struct {
    const char *device, *port;
    netbox_port_kind kind;
} netbox_end;

typedef struct {
    netbox_end ends[2];
    rspn_wire wire;
    bool twisted_pair;
} netbox_cable;

typedef struct {
    rspn_arena *arena, *scratch, *row;
    RSPN_VEC(netbox_cable) cables;
    rspn_map panel_ports; /* by panel, kind and port: a cable's end */
    rspn_map trunks; /* by panel: the end of a rear cable; and under the next key, of a second */
    int left_out;
} netbox_reader;

/* An export has no column for a port's kind, so its name must tell. */
static netbox_port_kind kind_of(const char *kind, const char *port)
{
    if (rspn_word_mentions(port,
                           RSPN_WORDS("mgmt*", "management", "bmc", "ipmi", "idrac", "ilo", "oob")))
        return NO_NETWORK;
    if (*kind == '\0')
        return rspn_word_mentions(
                   port, RSPN_WORDS("con", "console", "tty*", "psu", "ps", "power", "outlet"))
                   ? NO_NETWORK
               : rspn_word_mentions(port, RSPN_WORDS("front")) ? FRONT
               : rspn_word_mentions(port, RSPN_WORDS("rear"))  ? REAR
                                                               : INTERFACE;
    return rspn_word_mentions(kind, RSPN_WORDS("interface")) ? INTERFACE
           : rspn_word_mentions(kind, RSPN_WORDS("front*"))  ? FRONT
           : rspn_word_mentions(kind, RSPN_WORDS("rear*"))   ? REAR
                                                             : NO_NETWORK;
}

static rspn_hosts items_of(rspn_arena *arena, rspn_arena *scratch, const rspn_csv *csv, int column)
{
    rspn_hosts items = {0};
    RSPN_EACH_LISTED (item, scratch, rspn_csv_cell(csv, column).text, ",")
        RSPN_PUSH(scratch, items, rspn_scan_copy(arena, item));
    return items;
}

static bool read_cable(netbox_reader *work, const rspn_csv *csv, netbox_cable *cable,
                       rspn_error *err)
{
    const char *type = rspn_csv_cell(csv, TYPE).text;
    rspn_raw_value length = rspn_csv_cell(csv, LENGTH);
    rspn_error ignored;
    *cable = (netbox_cable){
        .wire = {.copper = rspn_word_starts(type, RSPN_WORDS("dac", "direct", "copper")),
                 .location = {csv->source, csv->line, 1}},
        .twisted_pair = rspn_word_starts(type, RSPN_WORDS("cat"))};
    length.text = rspn_arena_printf(work->row, "%s%s", length.text, rspn_csv_cell(csv, UNIT).text);
    length.location = RSPN_NOWHERE; /* an error would search the file for its line */
    if (!rspn_quantity_parse(length, RSPN_UNIT_METRES, &cable->wire.length_m, &ignored) ||
        cable->wire.length_m < 0)
        cable->wire.length_m = 0;
    return *rspn_csv_cell(csv, SPEED).text == '\0' ||
           rspn_csv_quantity(csv, SPEED, RSPN_UNIT_PORT_RATE, &cable->wire.bytes_per_s, err);
}

/* A breakout has several ends on one side. NetBox lists their devices and their ports apart, in no
 * order, so they can be paired only if one of the two lists has a single name. */
static bool read_row(netbox_reader *work, const rspn_csv *csv, rspn_error *err)
{
    enum { MOST_CABLES = 1 << 20 };
    netbox_cable cable;
    rspn_hosts devices[2];
    rspn_hosts ports[2];
    int count = 1;
    if (!read_cable(work, csv, &cable, err))
        return false;
    for (int side = 0; side < 2; side++) {
        devices[side] = items_of(work->arena, work->row, csv, side * SIDE_COLUMNS + DEVICE);
        ports[side] = items_of(work->arena, work->row, csv, side * SIDE_COLUMNS + PORT);
        if (devices[side].count == 0 || ports[side].count == 0 ||
            rspn_word_equal(rspn_csv_cell(csv, TYPE).text, "power")) {
            work->left_out++;
            return true;
        }
        for (int i = 1; devices[side].count > 1 && i < ports[side].count; i++)
            if (strcmp(ports[side].items[i], ports[side].items[0]) != 0)
                return rspn_fail(
                    err, "bad-value", cable.wire.location,
                    "this cable has several devices and several ports on one side, and "
                    "NetBox does not say which is whose" RSPN_HELP "give each of its ends a row");
        count = rspn_max(count, rspn_max(devices[side].count, ports[side].count));
    }
    if (work->cables.count + count > MOST_CABLES)
        return rspn_fail(err, "over-limit", cable.wire.location,
                         "the list has more than the limit of %d cables" RSPN_HELP
                         "export only the cables of the compute fabric",
                         MOST_CABLES);
    for (int i = 0; i < count; i++) {
        for (int side = 0; side < 2; side++) {
            const char *port = ports[side].items[i % ports[side].count];
            bool shared = count > rspn_max(devices[side].count, ports[side].count);
            cable.ends[side] =
                (netbox_end){devices[side].items[i % devices[side].count],
                             shared ? rspn_arena_printf(work->arena, "%ss%d", port, i) : port,
                             kind_of(rspn_csv_cell(csv, side * SIDE_COLUMNS + KIND).text, port)};
        }
        RSPN_PUSH(work->scratch, work->cables, cable);
    }
    return true;
}

/* A panel's front and rear ports go together by their numbers: `Front 7` with `Rear 07`. */
static uint64_t panel_key(const char *panel, netbox_port_kind kind, const char *port)
{
    port += strcspn(port, RSPN_DIGITS);
    return rspn_hash_text(rspn_hash_text(kind, panel), port + strspn(port, "0"));
}

static const netbox_end *end_at(const netbox_reader *work, int end)
{
    return &work->cables.items[end / 2].ends[end % 2];
}

/* The rear cable that carries a front port: the one of its number, or the panel's only one. */
static int trunk_of(const netbox_reader *work, const netbox_end *front)
{
    int end = rspn_map_find(&work->panel_ports, panel_key(front->device, REAR, front->port));
    uint64_t panel = rspn_hash_text(0, front->device);
    if (rspn_map_find(&work->trunks, panel + 1) == RSPN_NONE)
        return rspn_map_find(&work->trunks, panel);
    return end;
}

/* Follows a cable's end through patch panels to an interface, and adds up the lengths. Gives that
 * end, or RSPN_NONE. */
static int follow(const netbox_reader *work, int end, double *length_m)
{
    enum { MOST_PANELS = 16 };
    for (int panels = 0; end != RSPN_NONE && panels < MOST_PANELS; panels++) {
        const netbox_end *at = end_at(work, end);
        if (at->kind != FRONT)
            return at->kind == INTERFACE ? end : RSPN_NONE;
        int trunk = trunk_of(work, at);
        if (trunk == RSPN_NONE)
            return RSPN_NONE;
        const netbox_end *far = end_at(work, trunk ^ 1);
        *length_m += work->cables.items[trunk / 2].wire.length_m;
        if (far->kind != REAR) {
            end = trunk ^ 1;
            continue;
        }
        bool bundled =
            rspn_map_find(&work->trunks, rspn_hash_text(0, far->device) + 1) == RSPN_NONE;
        end = rspn_map_find(&work->panel_ports,
                            panel_key(far->device, FRONT, bundled ? at->port : far->port));
        if (end != RSPN_NONE) {
            *length_m += work->cables.items[end / 2].wire.length_m;
            end ^= 1;
        }
    }
    return RSPN_NONE;
}

static void index_panels(netbox_reader *work)
{
    for (int end = 0; end < 2 * work->cables.count; end++) {
        const netbox_end *at = end_at(work, end);
        uint64_t panel = rspn_hash_text(0, at->device);
        if (at->kind == FRONT || at->kind == REAR)
            rspn_map_intern(work->scratch, &work->panel_ports,
                            panel_key(at->device, at->kind, at->port), end);
        if (at->kind == REAR && rspn_map_intern(work->scratch, &work->trunks, panel, end) != end)
            rspn_map_intern(work->scratch, &work->trunks, panel + 1, end);
    }
}

/* Beside optical and direct-attach cables, twisted pairs are the management network's. */
static void add_wires(netbox_reader *work, rspn_wiring *wiring, rspn_value *findings)
{
    bool has_faster = false;
    RSPN_EACH_OF (const netbox_cable, cable, work->cables)
        has_faster |= !cable->twisted_pair && cable->ends[0].kind != NO_NETWORK &&
                      cable->ends[1].kind != NO_NETWORK;
    for (int i = 0; i < work->cables.count; i++) {
        const netbox_cable *cable = &work->cables.items[i];
        int near = cable->ends[0].kind == INTERFACE ? 2 * i : 2 * i + 1;
        rspn_wire wire = cable->wire;
        if (end_at(work, near)->kind == FRONT || end_at(work, near)->kind == REAR)
            continue;
        int ends[] = {near, follow(work, near ^ 1, &wire.length_m)};
        if (end_at(work, near)->kind != INTERFACE || ends[1] == RSPN_NONE ||
            (cable->twisted_pair && has_faster)) {
            work->left_out++;
            continue;
        }
        for (int side = 0; side < 2; side++)
            wire.ends[side] =
                (rspn_wire_end){rspn_wiring_named(work->arena, wiring,
                                                  end_at(work, ends[side])->device, wire.location),
                                .port = end_at(work, ends[side])->port};
        rspn_wiring_add(work->arena, wiring, wire, findings);
    }
}

bool rspn_netbox_read(rspn_reader_input *from, rspn_capture *capture, rspn_error *err)
{
    netbox_reader work = {from->arena, .scratch = from->scratch};
    rspn_csv csv;
    if (!open_list(from->scratch, from->source, &csv, err))
        return false;
    for (bool more = true; more; rspn_arena_free(work.row)) {
        work.row = rspn_arena_child(from->scratch);
        if (!rspn_csv_next(&csv, &more, err) || (more && !read_row(&work, &csv, err)))
            return false;
    }
    rspn_wiring *wiring = RSPN_NEW(from->arena, rspn_wiring, 1);
    wiring->listed = true;
    index_panels(&work);
    add_wires(&work, wiring, capture->findings);
    if (!rspn_check_host_count(wiring->devices.count, csv.header, err))
        return false;
    rspn_wiring_classify(wiring);
    RSPN_PUSH(from->arena, capture->wirings, wiring);
    if (work.left_out > 0)
        rspn_add_finding(from->arena, capture->findings, RSPN_NOTE, "not-compute", csv.header,
                         rspn_arena_printf(from->arena,
                                           "cables that are for consoles, power or management, or "
                                           "that lead to no second interface, are left out: %d",
                                           work.left_out),
                         "for cables through patch panels, include the panels' rear cables");
    return true;
}
