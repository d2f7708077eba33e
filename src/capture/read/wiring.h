/* Devices, the cables between them, and switches' forwarding tables, as one file lists them. */
#ifndef RSPN_READ_WIRING_H
#define RSPN_READ_WIRING_H

#include "base/result/value.h"
#include "base/util/map.h"

typedef enum {
    RSPN_WIRED_UNKNOWN,
    RSPN_WIRED_SWITCH,
    RSPN_WIRED_ADAPTER,
    RSPN_WIRED_HOST
} rspn_wired_kind;

typedef struct {
    rspn_wired_kind kind;
    uint64_t guid;    /* 0 outside InfiniBand */
    const char *name; /* on InfiniBand, the node description, which identifies nothing */
    bool listed;      /* the file has a record of the device, not just cables to it */
    int ports;        /* of a switch, where a cable list says; else 0 */
    rspn_location location;
} rspn_wired_device;

typedef struct {
    int device;
    const char *port; /* "" if not given */
    uint64_t guid;    /* of an adapter's port */
    int lid;
} rspn_wire_end;

typedef struct {
    rspn_wire_end ends[2];
    double bytes_per_s;         /* 0 if not given */
    double capable_bytes_per_s; /* what both ends support, where the tool says so */
    int lanes;
    bool inactive; /* the link is up, and the subnet manager has not activated it */
    bool both_ends;
    bool copper;
    double length_m; /* 0 if not given */
    rspn_location location;
} rspn_wire;

typedef struct {
    RSPN_VEC(rspn_wired_device) devices;
    RSPN_VEC(rspn_wire) wires;
    rspn_map by_key, by_port;
    bool infiniband;
    bool listed; /* a cable list, which does not show what kind the network is */
    int ports_down;
    int cabled_twice; /* cables that were left out for that */
} rspn_wiring;

/* The device with that key, such as a GUID or the hash of a name. Adds `fresh` if there is none. */
int rspn_wiring_device(rspn_arena *arena, rspn_wiring *wiring, uint64_t key,
                       rspn_wired_device fresh);
int rspn_wiring_named(rspn_arena *arena, rspn_wiring *wiring, const char *name,
                      rspn_location location);

/* Merges a cable that is listed again, from either end. A second cable in one port is left out,
 * with an error among the findings for each of the first thousand. */
void rspn_wiring_add(rspn_arena *arena, rspn_wiring *wiring, rspn_wire wire, rspn_value *findings);

/* Fails if the file is cut off. InfiniBand's tools list each cable from both ends, so a missing end
 * shows that. */
bool rspn_wiring_check_whole(const rspn_wiring *wiring, rspn_location last_line, rspn_error *err);

/* Tells switches from hosts by device and port names, where the file does not say. */
void rspn_wiring_classify(rspn_wiring *wiring);

/* An InfiniBand lane's payload rate, from "HDR" or from its signalling rate; 0 if unknown. */
double rspn_lane_rate_named(const char *generation);
double rspn_lane_rate(double gigabits_per_s, bool fdr10);

typedef struct {
    uint16_t lid;
    uint8_t port;
} rspn_forward;

typedef struct {
    uint64_t guid;
    RSPN_VEC(rspn_forward) entries;
    rspn_location location;
} rspn_forwarding;

typedef struct {
    RSPN_VEC(rspn_forwarding) switches;
    uint64_t *port_guids; /* by LID; 0 where no table names it */
} rspn_forwarding_dump;

#endif
