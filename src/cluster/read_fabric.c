#include <string.h>

#include "base/words.h"
#include "cluster/read.h"

enum { MOST_PORTS = 4096 };

const char *const rspn_fabric_kind_names[] = {"rail-optimized", "fat-tree", "explicit", NULL};

static const rspn_field fields[] = {
    RSPN_FIELD("kind", rspn_fabric_spec, kind, RSPN_AS_CHOICE(rspn_fabric_kind_names)),
    RSPN_OTHER("network"),
    RSPN_FIELD("switch_ports", rspn_fabric_spec, switch_ports, RSPN_AS_COUNT(2, MOST_PORTS)),
    RSPN_FIELD("port_speed", rspn_fabric_spec, port_bytes_per_s, RSPN_AS_SPEED),
    RSPN_OTHER("oversubscription"),
    RSPN_OTHER("leaf"),
    RSPN_FIELD("routing", rspn_fabric_spec, routing, RSPN_AS_CHOICE(rspn_routing_names)),
    RSPN_FIELD("queue_pairs", rspn_fabric_spec, queue_pairs, RSPN_AS_COUNT(1, 128)),
    RSPN_FIELD("mtu", rspn_fabric_spec, network.mtu_bytes, RSPN_AS_MTU),
    RSPN_FIELD("sharp", rspn_fabric_spec, sharp, RSPN_AS_FLAG),
    RSPN_FIELD("pxn", rspn_fabric_spec, pxn, RSPN_AS_FLAG),
    RSPN_OTHER("planes"),
    RSPN_OTHER("switches"),
    RSPN_OTHER("links"),
    {0},
};

static bool refuse_unsimulated(const rspn_cluster_reader *in, const rspn_value *fabric)
{
    static const struct {
        const char *key, *value, *instead;
    } later[] = {
        {"kind", "rail-only", "describe its cables with `kind: explicit`"},
        {"kind", "dragonfly", "describe its cables with `kind: explicit`"},
        {"kind", "hierarchy", "use `kind: fat-tree` with an oversubscription"},
        {"routing", "tables", "use `static`, which routes as a subnet manager does"},
    };
    for (int i = 0; i < RSPN_COUNT(later); i++) {
        const rspn_value *value = rspn_field_given(fabric, later[i].key);
        if (value != NULL && value->kind == RSPN_TEXT &&
            rspn_word_equal(value->text, later[i].value))
            return rspn_unsupported(in->err, value->place, later[i].value, later[i].instead);
    }
    const rspn_value *planes = rspn_field_given(fabric, "planes");
    if (planes != NULL && (planes->kind != RSPN_TEXT || strcmp(planes->text, "1") != 0))
        return rspn_unsupported(in->err, planes->place, "a fabric of several planes",
                                "describe its cables with `kind: explicit`");
    return true;
}

static bool read_network(const rspn_cluster_reader *in, const rspn_value *map)
{
    const rspn_value *typed = rspn_field_given(map, "network");
    const char *name = in->usual_network;
    rspn_fabric_spec *fabric = &in->spec->fabric;
    if ((typed != NULL &&
         !rspn_field_read(typed, &(rspn_field){.key = "network", RSPN_AS_TEXT}, &name, in->err)) ||
        !rspn_catalog_find(in->spec->catalog, RSPN_NETWORKS, name, rspn_field_place(map, "network"),
                           &fabric->network, in->err))
        return false;
    if (!rspn_read_constants(in, "network", RSPN_NETWORKS, &fabric->network))
        return false;
    fabric->routing = fabric->network.routing;
    return true;
}

/* 3, or "3:1". */
static bool read_ratio(const rspn_cluster_reader *in, const rspn_value *typed, double *ratio)
{
    static const rspn_field field = {.key = "oversubscription",
                                     RSPN_AS(RSPN_UNIT_NONE, 0.01, MOST_PORTS)};
    const char *colon = typed->kind == RSPN_TEXT ? strchr(typed->text, ':') : NULL;
    if (colon == NULL)
        return rspn_field_read(typed, &field, ratio, in->err);
    rspn_value down = *typed;
    rspn_value up = *typed;
    down.text = rspn_arena_text(in->arena, typed->text, (size_t)(colon - typed->text));
    up.text = colon + 1;
    double divisor = 1;
    if (!rspn_field_read(&down, &field, ratio, in->err) ||
        !rspn_field_read(&up, &field, &divisor, in->err))
        return false;
    *ratio /= divisor;
    if (*ratio < 1)
        return rspn_fail(
            in->err, "ambiguous-ratio", typed->place,
            "`%.40s` means more uplinks than downlinks, since the ratio is down:up" RSPN_HELP
            "write %s:%s for a thinner tier above, or %.4g if you do mean a wider one",
            typed->text, up.text, down.text, *ratio);
    return true;
}

static bool read_port_split(const rspn_cluster_reader *in, const rspn_value *map)
{
    static const rspn_field leaf_fields[] = {
        RSPN_FIELD("down", rspn_fabric_spec, leaf_down, RSPN_AS_COUNT(1, MOST_PORTS)),
        RSPN_FIELD("up", rspn_fabric_spec, leaf_up, RSPN_AS_COUNT(1, MOST_PORTS)),
        {0},
    };
    rspn_fabric_spec *fabric = &in->spec->fabric;
    const rspn_value *ratios = rspn_field_given(map, "oversubscription");
    if (rspn_items_count(ratios) >= RSPN_MOST_TIERS)
        return rspn_fail(
            in->err, "bad-value", rspn_field_place(map, "oversubscription"),
            "`oversubscription` has at most two ratios: at the leaf, then at the spine");
    double *next = fabric->oversubscription;
    RSPN_EACH_ITEM (ratio, ratios)
        if (!read_ratio(in, ratio, next++))
            return false;
    const rspn_value *leaf = rspn_field_given(map, "leaf");
    if (leaf == NULL)
        return true;
    if (fabric->oversubscription[0] != 1)
        return rspn_fail(in->err, "conflicting-keys", leaf->place,
                         "`leaf` and `oversubscription` both split the leaf's ports" RSPN_HELP
                         "keep one; beside `leaf`, the first ratio must be 1");
    return rspn_fields_read(leaf, leaf_fields, fabric, in->err) &&
           rspn_fields_require(leaf, (const char *[]){"down", "up", NULL}, in->err);
}

/* Either end may be a hostlist: many to one, or pair by pair. */
static bool read_link(const rspn_cluster_reader *in, const rspn_value *map)
{
    static const rspn_field link_fields[] = {
        RSPN_OTHER("from"),
        RSPN_OTHER("to"),
        RSPN_FIELD("speed", rspn_link_spec, bytes_per_s, RSPN_AS_SPEED),
        RSPN_FIELD("count", rspn_link_spec, count, RSPN_AS_COUNT(1, MOST_PORTS)),
        RSPN_FIELD("latency", rspn_link_spec, latency_s, RSPN_AS_LATENCY),
        {0},
    };
    rspn_link_spec link = {.count = 1, .latency_s = -1, .place = map->place};
    rspn_hosts from = {0};
    rspn_hosts to = {0};
    if (!rspn_fields_read(map, link_fields, &link, in->err) ||
        !rspn_fields_require(map, (const char *[]){"from", "to", NULL}, in->err) ||
        !rspn_field_hosts(in->arena, rspn_value_get(map, "from"), &from, in->err) ||
        !rspn_field_hosts(in->arena, rspn_value_get(map, "to"), &to, in->err))
        return false;
    if (from.count == 0 || to.count == 0 ||
        (from.count != to.count && from.count > 1 && to.count > 1))
        return rspn_fail(in->err, "count-mismatch", map->place,
                         "`from` has %d names and `to` has %d" RSPN_HELP
                         "give one name at either end, or as many at both",
                         from.count, to.count);
    rspn_doubt_network_speed(in, rspn_field_given(map, "speed"), link.bytes_per_s);
    for (int i = 0; i < from.count || i < to.count; i++) {
        link.ends[0] = from.items[i % from.count];
        link.ends[1] = to.items[i % to.count];
        RSPN_PUSH(in->arena, in->spec->fabric.links, link);
    }
    if (in->spec->fabric.links.count > RSPN_MOST_NICS)
        return rspn_fail(in->err, "over-limit", map->place, "more than the limit of %d links",
                         RSPN_MOST_NICS);
    return true;
}

static bool read_cables(const rspn_cluster_reader *in, const rspn_value *map)
{
    const rspn_value *links = rspn_field_given(map, "links");
    RSPN_EACH_ITEM (link, links)
        if (!read_link(in, link))
            return false;
    return rspn_field_hosts(in->arena, rspn_field_given(map, "switches"),
                            &in->spec->fabric.switches, in->err);
}

/* A key that the kind would ignore is a mistake. */
static bool check_keys_apply(const rspn_cluster_reader *in, const rspn_value *map)
{
    static const char *const generated_only[] = {"oversubscription", "leaf", NULL};
    static const char *const explicit_only[] = {"switches", "links", NULL};
    rspn_fabric_kind kind = in->spec->fabric.kind;
    for (const char *const *key = kind == RSPN_EXPLICIT ? generated_only : explicit_only;
         *key != NULL; key++)
        if (rspn_field_given(map, *key) != NULL)
            return rspn_fail(in->err, "conflicting-keys", rspn_field_place(map, *key),
                             "`%s` does not apply to a fabric of kind %s", *key,
                             rspn_fabric_kind_names[kind]);
    return true;
}

const rspn_field *rspn_fabric_fields(void)
{
    return fields;
}

bool rspn_read_fabric(const rspn_cluster_reader *in, const rspn_value *fabric)
{
    rspn_fabric_spec *spec = &in->spec->fabric;
    *spec = (rspn_fabric_spec){
        .kind = rspn_field_given(fabric, "links") != NULL ? RSPN_EXPLICIT : RSPN_RAIL_OPTIMIZED,
        .queue_pairs = 1,
        .pxn = true,
        .oversubscription = {1, 1},
        .place = fabric != NULL ? fabric->place : in->spec->groups.items[0].place,
    };
    if (!refuse_unsimulated(in, fabric) || !read_network(in, fabric) ||
        !rspn_fields_read(fabric, fields, spec, in->err) || !check_keys_apply(in, fabric))
        return false;
    if (spec->sharp && strcmp(spec->network.name, "infiniband") != 0)
        return rspn_fail(in->err, "conflicting-keys", rspn_field_place(fabric, "sharp"),
                         "SHARP needs InfiniBand switches, and the network is %s",
                         spec->network.name);
    rspn_doubt_network_speed(in, rspn_field_given(fabric, "port_speed"), spec->port_bytes_per_s);
    return spec->kind == RSPN_EXPLICIT ? read_cables(in, fabric) : read_port_split(in, fabric);
}
