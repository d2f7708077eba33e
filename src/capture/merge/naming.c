/* Gives each switch a name of its own, and each adapter its host: by the user's map, else by the
 * host that reports its GUID, else by its description. */
#include <inttypes.h>

#include "base/util/numeric.h"
#include "base/util/statistics.h"
#include "capture/merge/index.h"
#include "capture/read/scan.h"

bool rspn_is_default_description(const char *description)
{
    static const char *const makers[] = {"Mellanox",    "Technologies", "InfiniHost", "ConnectX*",
                                         "Infiniscale", "SwitchX",      "localhost",  NULL};
    static const char *const starts[] = {"ubuntu ",  "debian ", "(none)", "none ",
                                         "unknown ", "@ ",      "HCA-",   NULL};
    return *description == '\0' || rspn_scan_starts_any(description, starts) ||
           (rspn_word_mentions(description, makers) && !rspn_scan_starts(description, "MF0;"));
}

const char *rspn_switch_name(rspn_arena *arena, const char *description)
{
    const char *name = description;
    if (!rspn_take(&name, "MF0;"))
        return rspn_safe_name(arena, description);
    const char *slot = strchr(name, '/');
    bool in_chassis = slot != NULL && strchr(slot + 1, '/') != NULL;
    return rspn_safe_name(arena,
                          rspn_arena_printf(arena, "%.*s %.*s", (int)strcspn(name, ":"), name,
                                            in_chassis ? (int)strcspn(slot + 1, "/") : 0,
                                            in_chassis ? slot + 1 : ""));
}

static void name_switches(rspn_capture_index *merged)
{
    rspn_observed *observed = &merged->observed;
    rspn_names names = {0};
    rspn_vote_table uses = {0};
    RSPN_EACH_OF (rspn_observed_device, device, observed->devices) {
        if (device->role != RSPN_ROLE_SWITCH)
            continue;
        device->name = rspn_switch_name(merged->arena, device->description);
        rspn_vote(merged->arena, &uses, rspn_hash_text(0, device->name), 0);
    }
    for (int i = 0; i < observed->devices.count; i++) {
        rspn_observed_device *device = &observed->devices.items[i];
        if (device->role != RSPN_ROLE_SWITCH)
            continue;
        if (device->guid != 0 &&
            (rspn_is_default_description(device->description) ||
             rspn_plurality_of(&uses, rspn_hash_text(0, device->name)).total > 1))
            device->name = rspn_arena_printf(merged->arena, "S-%016" PRIx64, device->guid);
        /* Hosts match without their DNS domains, so the suffix goes before any. */
        while (rspn_host_index(merged, device->name) != RSPN_NONE ||
               !rspn_names_add(merged->arena, &names, device->name)) {
            int label = (int)strcspn(device->name, ".");
            device->name = rspn_arena_printf(merged->arena, "%.*s-sw%d%s", label, device->name, i,
                                             device->name + label);
        }
    }
}

/* Takes host and label from "gpu01 mlx5_0" or "gpu01 HCA-1". On entry the label is the port's
 * number. */
static void read_description(rspn_arena *arena, rspn_observed_device *device)
{
    const char *at = device->description;
    int port = rspn_scan_count(device->label);
    const char *host = rspn_take_word(arena, &at);
    const char *label = rspn_safe_name(arena, *at != '\0' ? at : "hca");
    device->label = port > 1 ? rspn_arena_printf(arena, "%s/%d", label, port) : label;
    if (rspn_scan_has(device->description, "Aggregation Node"))
        device->role = RSPN_ROLE_AGGREGATION;
    else if (!rspn_is_default_description(device->description) && rspn_scan_is_name(host))
        device->host = host;
    else
        device->label = "";
}

/* Two adapters with the same description belong to two hosts with one name, such as clones. */
static void unname_repeats(rspn_capture_index *merged)
{
    rspn_observed *observed = &merged->observed;
    rspn_vote_table labels = {0};
    for (int pass = 0; pass < 2; pass++) {
        RSPN_EACH_OF (rspn_observed_device, device, observed->devices) {
            if (device->host == NULL || device->guid == 0 || rspn_scan_starts(device->label, "hca"))
                continue;
            uint64_t host = rspn_hash_text(0, device->host);
            if (pass == 0) {
                rspn_vote(merged->arena, &labels, host, (double)rspn_hash_text(0, device->label));
            } else if (rspn_plurality_of(&labels, host).votes > 1) {
                device->host = NULL;
                device->label = "";
            }
        }
    }
}

typedef struct {
    rspn_map mapped;
    rspn_map machines; /* a machine's index, by the GUIDs of its ports */
} guid_index;

static int find_guid(const rspn_map *map, const rspn_observed_device *device)
{
    int found = device->port_guid != 0 ? rspn_map_find(map, device->port_guid) : RSPN_NONE;
    return found != RSPN_NONE || device->guid == 0 ? found : rspn_map_find(map, device->guid);
}

static guid_index index_guids(const rspn_capture_index *merged)
{
    guid_index index = {0};
    for (int i = 0; i < merged->mapped.count; i++)
        rspn_map_intern(merged->arena, &index.mapped, merged->mapped.items[i].guid, i);
    for (int i = 0; i < merged->machines.count; i++) {
        const rspn_host_facts *facts = &merged->machines.items[i].facts;
        RSPN_EACH_OF (const rspn_rdma_port, port, facts->ports) {
            rspn_map_intern(merged->arena, &index.machines, port->node_guid, i);
            rspn_map_intern(merged->arena, &index.machines, port->port_guid, i);
        }
    }
    return index;
}

/* Labels the adapter as its host does, since the host's settings use that name. */
static void assign_to_machine(rspn_capture_index *merged, rspn_observed_device *device,
                              rspn_machine *machine)
{
    const rspn_host_facts *facts = &machine->facts;
    if (device->host != NULL && machine->guessed_name) {
        machine->facts.name = device->host;
    } else if (device->host != NULL &&
               rspn_host_index(merged, device->host) != rspn_host_index(merged, facts->name)) {
        rspn_index_finding(
            merged, RSPN_WARNING, "captures-disagree", device->location,
            "restart rdma-ndd there, which writes the description",
            "the adapter described as `%s` is in %s, by that host's own report, which "
            "is kept",
            device->description, facts->name);
    }
    machine->guessed_name = false;
    device->host = facts->name;
    rspn_host_add(merged, facts->name, facts->location);
    for (int i = 0; i < facts->ports.count && *device->label == '\0'; i++)
        if (facts->ports.items[i].port_guid == device->port_guid ||
            facts->ports.items[i].node_guid == device->guid)
            device->label = facts->ports.items[i].device;
}

static void name_adapter(rspn_capture_index *merged, const guid_index *index, int at, bool *used)
{
    rspn_observed_device *device = &merged->observed.devices.items[at];
    int mapped = find_guid(&index->mapped, device);
    int machine = find_guid(&index->machines, device);
    if (mapped != RSPN_NONE) {
        used[mapped] = true;
        device->host = merged->mapped.items[mapped].host;
        if (*merged->mapped.items[mapped].label != '\0')
            device->label = merged->mapped.items[mapped].label;
    } else if (machine != RSPN_NONE) {
        assign_to_machine(merged, device, &merged->machines.items[machine]);
    }
    if (device->host == NULL) {
        device->role = RSPN_ROLE_UNNAMED;
        device->name = rspn_arena_printf(merged->arena, "0x%016" PRIx64, device->guid);
        return;
    }
    rspn_known_host *host = rspn_host_add(merged, device->host, device->location);
    device->name = device->host = host->name;
    RSPN_PUSH(merged->arena, host->adapters, at);
}

static void report_unnamed(rspn_capture_index *merged)
{
    const rspn_observed *observed = &merged->observed;
    rspn_names leaves = {0};
    const rspn_observed_device *first = NULL;
    int count = 0;
    for (int i = 0; i < observed->devices.count; i++) {
        if (observed->devices.items[i].role != RSPN_ROLE_UNNAMED)
            continue;
        first = count++ == 0 ? &observed->devices.items[i] : first;
        if (rspn_leaf_of(observed, i) != RSPN_NONE)
            rspn_names_add(merged->arena, &leaves,
                           observed->devices.items[rspn_leaf_of(observed, i)].name);
    }
    if (first != NULL)
        rspn_index_finding(
            merged, RSPN_WARNING, "unnamed-adapters", first->location,
            "run rdma-ndd on those hosts, add their ibstat output, or name them with "
            "--hosts MAP.csv; `import --json` lists the GUIDs",
            "%d adapter%s on %d switch%s ha%s a default or repeated name, such as %s "
            "`%s`, so no host is known for %s",
            count, count == 1 ? "" : "s", leaves.list.count, leaves.list.count == 1 ? "" : "es",
            count == 1 ? "s" : "ve", first->name, first->description, count == 1 ? "it" : "them");
}

void rspn_name_devices(rspn_capture_index *merged)
{
    rspn_observed *observed = &merged->observed;
    for (int i = 0; i < merged->machines.count; i++) {
        const rspn_machine *machine = &merged->machines.items[i];
        if (!machine->guessed_name && machine->gpus + machine->nics.count > 0)
            rspn_host_add(merged, machine->facts.name, machine->facts.location);
    }
    for (int i = 0; i < observed->devices.count; i++)
        if (!rspn_is_switch(observed, i) && observed->devices.items[i].host == NULL)
            read_description(merged->arena, &observed->devices.items[i]);
    unname_repeats(merged);
    guid_index index = index_guids(merged);
    bool *used = RSPN_NEW(merged->arena, bool, merged->mapped.count);
    for (int i = 0; i < observed->devices.count; i++)
        if (observed->devices.items[i].role == RSPN_ROLE_OTHER)
            name_adapter(merged, &index, i, used);
    for (int i = 0; i < merged->mapped.count; i++)
        if (!used[i])
            rspn_index_finding(
                merged, RSPN_WARNING, "unknown-guid",
                rspn_host_add(merged, merged->mapped.items[i].host, RSPN_NOWHERE)->location,
                "correct the row, or remove it",
                "no capture has an adapter 0x%016" PRIx64 ", which the map gives to %s",
                merged->mapped.items[i].guid, merged->mapped.items[i].host);
    name_switches(merged);
    report_unnamed(merged);
}
