/* lldpctl and `lldpcli show neighbors`: plain, keyvalue, json and json0. */
#include "base/io/document.h"
#include "base/io/fields.h"
#include "capture/read/formats.h"
#include "capture/read/lldp/record.h"

/* From the medium ("400GbaseDR4", "10GigBaseLR"), or else from the switch's name for its port. */
static double rate_of(const char *medium, const char *port)
{
    static const struct {
        const char *start;
        double gigabits;
    } names[] = {{"EightHundredGig", 800}, {"FourHundredGig", 400},
                 {"TwoHundredGig", 200},   {"HundredGig", 100},
                 {"FortyGig", 40},         {"Twenty-FiveGig", 25},
                 {"TwentyFiveGig", 25},    {"TenGig", 10},
                 {"Ten-Gig", 10},          {"xe-", 10},
                 {"GigabitEthernet", 1},   {"ge-", 1}};
    int number = 0;
    if (medium != NULL && rspn_take_count(&medium, &number))
        return number * (*medium == 'G' ? 1e9 : 1e6) / 8;
    for (int i = 0; i < RSPN_COUNT(names); i++)
        if (rspn_scan_starts(port, names[i].start))
            return names[i].gigabits * 1e9 / 8;
    return rspn_take_count(&port, &number) && rspn_take(&port, "GE") ? number * 1e9 / 8 : 0;
}

static const char *first_given(const char *a, const char *b)
{
    return a != NULL && *a != '\0' ? a : b;
}

/* A host's port as a switch lists it: "Interface 8 as ens1f0", or "" for want of more than a MAC
 * address, which says nothing of the rail. */
static const char *without_address(const char *port)
{
    const char *name = rspn_scan_starts(port, "Interface ") ? rspn_scan_after(port, " as ") : NULL;
    size_t length = strspn(port, RSPN_DIGITS "abcdefABCDEF:.-");
    return name != NULL                                                 ? name
           : port[length] == '\0' && length >= strlen("0000.0000.0000") ? ""
                                                                        : port;
}

/* A port's id may be an index or a MAC address, and then its description has the name. */
bool rspn_add_neighbour(rspn_arena *arena, rspn_host_facts *host, const rspn_lldp_record *record,
                        rspn_error *err)
{
    if (record->interface == NULL)
        return true;
    const char *chassis = first_given(record->name, first_given(record->chassis_id, NULL));
    const char *id = first_given(record->port_id, NULL);
    bool opaque =
        id == NULL || id[strspn(id, RSPN_DIGITS "abcdef:")] == '\0' || *without_address(id) == '\0';
    const char *port =
        first_given(record->port_name, opaque ? first_given(record->port_description, id) : id);
    if (chassis == NULL || port == NULL)
        return rspn_fail(err, "cut-off", record->location,
                         "the LLDP neighbour on `%.80s` lacks its %s" RSPN_HELP
                         "save all of `lldpctl -f keyvalue`",
                         record->interface, chassis == NULL ? "chassis" : "port");
    if (host->neighbours.count == RSPN_MOST_HOST_ENTRIES)
        return rspn_host_has_too_many("LLDP neighbours", RSPN_MOST_HOST_ENTRIES, record->location,
                                      err);
    port = record->seen_by_switch ? without_address(port) : port;
    RSPN_PUSH(arena, host->neighbours,
              (rspn_neighbour){rspn_scan_copy(arena, record->interface),
                               rspn_scan_copy(arena, chassis), rspn_scan_copy(arena, port),
                               record->bridge, rate_of(record->medium, port), record->location,
                               .seen_by_switch = record->seen_by_switch});
    return true;
}

/* If the line starts a neighbour's record, the interface and its length; else NULL. */
static const char *interface_started(const char *text, size_t *length)
{
    const char *end = rspn_take(&text, "lldp.")        ? strstr(text, ".via=")
                      : rspn_take(&text, "Interface:") ? strstr(text, ", via: ")
                                                       : NULL;
    *length = end != NULL ? (size_t)(end - text) : 0;
    return end != NULL ? text : NULL;
}

bool rspn_lldp_text_line(const char *text)
{
    size_t length = 0;
    return interface_started(text, &length) != NULL;
}

static void read_field(const char *text, rspn_lldp_record *record)
{
    static const struct {
        const char *key;
        size_t offset;
    } fields[] = {
        {"chassis.name=", offsetof(rspn_lldp_record, name)},
        {"chassis.mac=", offsetof(rspn_lldp_record, chassis_id)},
        {"chassis.local=", offsetof(rspn_lldp_record, chassis_id)},
        {"port.ifname=", offsetof(rspn_lldp_record, port_name)},
        {"port.local=", offsetof(rspn_lldp_record, port_id)},
        {"port.mac=", offsetof(rspn_lldp_record, port_id)},
        {"port.ifalias=", offsetof(rspn_lldp_record, port_id)},
        {"port.descr=", offsetof(rspn_lldp_record, port_description)},
        {"port.auto-negotiation.current=", offsetof(rspn_lldp_record, medium)},
        {"SysName:", offsetof(rspn_lldp_record, name)},
        {"ChassisID:", offsetof(rspn_lldp_record, chassis_id)},
        {"PortID:", offsetof(rspn_lldp_record, port_id)},
        {"PortDescr:", offsetof(rspn_lldp_record, port_description)},
        {"MAU oper type:", offsetof(rspn_lldp_record, medium)},
    };
    if (rspn_take(&text, "lldp.") &&
        !(rspn_take(&text, record->interface) && rspn_take(&text, ".")))
        return;
    record->bridge |= rspn_scan_starts(text, "chassis.Bridge.enabled=on") ||
                      (rspn_scan_starts(text, "Capability:") && rspn_scan_has(text, "Bridge, on"));
    bool typed = rspn_scan_starts(text, "ChassisID:") || rspn_scan_starts(text, "PortID:");
    for (int i = 0; i < RSPN_COUNT(fields); i++) {
        if (!rspn_take(&text, fields[i].key))
            continue;
        text += strspn(text, " ");
        text += typed ? strcspn(text, " ") : 0;
        *(const char **)((char *)record + fields[i].offset) = text + strspn(text, " ");
        return;
    }
}

bool rspn_lldp_text_read(const rspn_tool_input *in)
{
    rspn_lldp_record record = {0};
    for (int line = 0; line < rspn_line_count(in); line++) {
        const char *text = rspn_line_text(in, line);
        size_t length = 0;
        const char *interface = interface_started(text, &length);
        if (interface != NULL && !rspn_add_neighbour(in->arena, in->host, &record, in->err))
            return false;
        if (interface != NULL)
            record = (rspn_lldp_record){.interface = rspn_scan_keep(in->scratch, interface, length),
                                        .location = rspn_line_location(in, line)};
        else if (record.interface != NULL)
            read_field(text, &record);
    }
    return rspn_add_neighbour(in->arena, in->host, &record, in->err);
}

bool rspn_lldp_json_recognise(const rspn_reader_input *from)
{
    const char *after = rspn_scan_after(from->source->text, "\"lldp\"");
    return after != NULL && strspn(after + strspn(after, " \t\n"), "{[") > 0;
}

/* json0 wraps everything in a list, and every text in {"value": ...}. */
static const rspn_value *inner(const rspn_value *map, const char *key)
{
    return rspn_items_first(rspn_field_given(map, key));
}

static const char *text_at(const rspn_value *map, const char *key)
{
    const rspn_value *value = inner(map, key);
    if (value != NULL && value->kind == RSPN_MAP)
        value = rspn_field_given(value, "value");
    return value != NULL && value->kind == RSPN_TEXT ? value->text : NULL;
}

/* In plain JSON a chassis that has a name is a map with that as its one key. */
static const rspn_value *open_chassis(const rspn_value *chassis, const char **name)
{
    *name = text_at(chassis, "name");
    if (rspn_field_given(chassis, "id") != NULL || rspn_value_first(chassis) == NULL)
        return chassis;
    *name = chassis->first->key;
    return chassis->first;
}

static bool read_interface(rspn_arena *arena, rspn_host_facts *host, const char *name,
                           const rspn_value *map, rspn_error *err)
{
    rspn_lldp_record record = {.interface = name, .location = map->location};
    const rspn_value *chassis = open_chassis(inner(map, "chassis"), &record.name);
    const rspn_value *port = inner(map, "port");
    record.chassis_id = text_at(chassis, "id");
    record.port_id = text_at(port, "id");
    record.port_description = text_at(port, "descr");
    record.medium = text_at(inner(port, "auto-negotiation"), "current");
    const rspn_value *capabilities = rspn_field_given(chassis, "capability");
    RSPN_EACH_ITEM (capability, capabilities)
        record.bridge |= strcmp(rspn_value_text(capability, "type"), "Bridge") == 0 &&
                         strcmp(rspn_value_text(capability, "enabled"), "true") == 0;
    return rspn_add_neighbour(arena, host, &record, err);
}

bool rspn_lldp_json_read(rspn_reader_input *from, rspn_capture *capture, rspn_error *err)
{
    rspn_value *root = NULL;
    if (!rspn_document_parse(from->scratch, rspn_without_prompts(from->arena, from->source), &root,
                             err))
        return false;
    rspn_host_facts host = {.location = root->location};
    const rspn_value *local = rspn_field_given(root, "lldp_loc_chassis");
    const char *name = NULL;
    open_chassis(inner(inner(local != NULL ? local : root, "local-chassis"), "chassis"), &name);
    if (name != NULL)
        host.name = rspn_scan_copy(from->arena, name);
    const rspn_value *interfaces = rspn_field_given(inner(root, "lldp"), "interface");
    RSPN_EACH_ITEM (item, interfaces) {
        bool flat = rspn_field_given(item, "via") != NULL;
        if (flat && !read_interface(from->arena, &host, text_at(item, "name"), item, err))
            return false;
        RSPN_EACH (named, flat ? NULL : item)
            if (!read_interface(from->arena, &host, named->key, named, err))
                return false;
    }
    RSPN_PUSH(from->arena, capture->hosts, host);
    return true;
}
