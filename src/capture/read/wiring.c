#include "capture/read/wiring.h"

#include <ctype.h>
#include <math.h>

#include "base/result/result.h"
#include "base/util/numeric.h"
#include "capture/read/scan.h"

/* Up to QDR a lane carries 8 bits in 10, and FDR 64 in 66. Later names give the payload. */
static const struct {
    const char *name;
    double signalling, payload; /* Gb/s */
} generations[] = {{"SDR", 2.5, 2},   {"DDR", 5, 4},     {"QDR", 10, 8},
                   {"FDR10", 10, 10}, {"FDR", 14, 13.6}, {"EDR", 25, 25},
                   {"HDR", 50, 50},   {"NDR", 100, 100}, {"XDR", 200, 200}};

double rspn_lane_rate_named(const char *generation)
{
    for (int i = 0; i < RSPN_COUNT(generations); i++)
        if (rspn_scan_starts(generation, generations[i].name))
            return generations[i].payload * 1e9 / 8;
    return 0;
}

double rspn_lane_rate(double gigabits_per_s, bool fdr10)
{
    if (fdr10)
        return rspn_lane_rate_named("FDR10");
    for (int i = 0; i < RSPN_COUNT(generations); i++)
        if (fabs(gigabits_per_s / generations[i].signalling - 1) < 0.1)
            return generations[i].payload * 1e9 / 8;
    return 0;
}

int rspn_wiring_device(rspn_arena *arena, rspn_wiring *wiring, uint64_t key,
                       rspn_wired_device fresh)
{
    int device = rspn_map_intern(arena, &wiring->by_key, key, wiring->devices.count);
    if (device == wiring->devices.count)
        RSPN_PUSH(arena, wiring->devices, fresh);
    return device;
}

int rspn_wiring_named(rspn_arena *arena, rspn_wiring *wiring, const char *name,
                      rspn_location location)
{
    uint64_t key = 0;
    for (const char *at = name; *at != '\0'; at++)
        key = rspn_hash(key, (uint64_t)tolower((unsigned char)*at));
    return rspn_wiring_device(arena, wiring, key,
                              (rspn_wired_device){.name = name, .location = location});
}

static uint64_t port_key(const rspn_wire_end *end)
{
    return rspn_hash_text(rspn_hash(0, (uint64_t)end->device), end->port);
}

static void join(rspn_wire *known, const rspn_wire *again, bool reversed)
{
    known->both_ends |= reversed;
    known->inactive |= again->inactive;
    known->capable_bytes_per_s = fmax(known->capable_bytes_per_s, again->capable_bytes_per_s);
    if (again->bytes_per_s > 0 &&
        (known->bytes_per_s == 0 || again->bytes_per_s < known->bytes_per_s)) {
        known->bytes_per_s = again->bytes_per_s;
        known->lanes = again->lanes;
        known->location = again->location;
    }
    for (int side = 0; side < 2; side++) {
        if (known->ends[side].guid == 0)
            known->ends[side].guid = again->ends[side ^ reversed].guid;
        if (known->ends[side].lid == 0)
            known->ends[side].lid = again->ends[side ^ reversed].lid;
    }
}

void rspn_wiring_add(rspn_arena *arena, rspn_wiring *wiring, rspn_wire wire, rspn_value *findings)
{
    enum { MOST_REPORTED = 1000 };
    for (int side = 0; side < 2; side++) {
        const rspn_wire_end *end = &wire.ends[side];
        int taken = *end->port != '\0' ? rspn_map_find(&wiring->by_port, port_key(end)) : RSPN_NONE;
        if (taken == RSPN_NONE)
            continue;
        rspn_wire *known = &wiring->wires.items[taken / 2];
        if (port_key(&known->ends[1 - taken % 2]) == port_key(&wire.ends[1 - side]))
            join(known, &wire, taken % 2 != side);
        else if (wiring->cabled_twice++ < MOST_REPORTED)
            rspn_add_finding(
                arena, findings, RSPN_ERROR, "port-cabled-twice", wire.location,
                rspn_arena_printf(arena,
                                  "port %s of `%s` has another cable on line %d, so this one "
                                  "is left out",
                                  end->port, wiring->devices.items[end->device].name,
                                  known->location.line),
                "correct one of the two lines");
        return;
    }
    for (int side = 0; side < 2; side++)
        rspn_map_intern(arena, &wiring->by_port, port_key(&wire.ends[side]),
                        2 * wiring->wires.count + side);
    RSPN_PUSH(arena, wiring->wires, wire);
}

bool rspn_wiring_check_whole(const rspn_wiring *wiring, rspn_location last_line, rspn_error *err)
{
    int last_record = 0;
    RSPN_EACH_OF (const rspn_wired_device, device, wiring->devices)
        if (device->listed)
            last_record = rspn_max(last_record, device->location.line);
    /* Between complete records, one end alone is a link that came or went during the sweep. */
    RSPN_EACH_OF (const rspn_wire, wire, wiring->wires) {
        const rspn_wired_device *far = &wiring->devices.items[wire->ends[1].device];
        if (!wire->both_ends && (!far->listed || far->location.line == last_record))
            return rspn_fail(err, "cut-off", last_line,
                             "the file ends here, without port %s of `%s`, which line %d has a "
                             "cable to" RSPN_HELP "save the tool's whole output, with `>`",
                             wire->ends[1].port, far->name, wire->location.line);
    }
    return wiring->wires.count > 0 || wiring->ports_down > 0 ||
           rspn_fail(err, "cut-off", last_line,
                     "the file ends here, before any cable" RSPN_HELP
                     "save the tool's whole output, with `>`");
}

void rspn_wiring_classify(rspn_wiring *wiring)
{
    static const char *const switches[] = {"leaf*",  "spine*",  "core", "sw",   "switch*", "tor",
                                           "ibleaf", "ibspine", "ibsw", "agg*", NULL};
    static const char *const hosts[] = {"gpu*", "node*", "host*", "server*", "dgx*", "srv", NULL};
    static const char *const host_ports[] = {"mlx", "eth", "ens",  "enp", "eno", "ib",   "ibp",
                                             "nic", "hca", "rdma", "efa", "gpu", "rail", NULL};
    RSPN_EACH_OF (rspn_wired_device, device, wiring->devices) {
        if (device->kind == RSPN_WIRED_UNKNOWN && rspn_word_mentions(device->name, switches))
            device->kind = RSPN_WIRED_SWITCH;
        if (device->kind == RSPN_WIRED_UNKNOWN && rspn_word_mentions(device->name, hosts))
            device->kind = RSPN_WIRED_HOST;
    }
    /* A switch's management port is an eth0 too, so switch-like port names are tried first. */
    for (int pass = 0; pass < 3; pass++) {
        for (int i = 0; i < 2 * wiring->wires.count; i++) {
            const rspn_wire_end *end = &wiring->wires.items[i / 2].ends[i % 2];
            rspn_wired_device *device = &wiring->devices.items[end->device];
            bool fits = pass == 0 ? rspn_scan_starts(end->port, "swp") ||
                                        rspn_scan_has(end->port, "Ethernet")
                        : pass == 1 ? rspn_word_mentions(end->port, host_ports)
                                    : true;
            if (device->kind == RSPN_WIRED_UNKNOWN && fits)
                device->kind = pass == 1 ? RSPN_WIRED_HOST : RSPN_WIRED_SWITCH;
        }
    }
}
