#include "flow/prune.h"

#include <math.h>

#include "base/map.h"
#include "base/numeric.h"

#define ROUNDING 1e-12

/* Of a resource that would be full if all of its users ran at once. */
typedef struct {
    double earlier_queues, queue_peak, batch_load; /* the most that can be asked of it */
    uint64_t users;                                /* a hash of who uses it, and by how much */
    int queue, batch;
    int resource;
    bool kept;
} outlook;

typedef struct {
    int *outlook_of; /* by resource; RSPN_NONE for most */
    outlook *outlooks;
    int count;
} shortlist;

static shortlist make_shortlist(rspn_arena *arena, const rspn_doubles *capacities,
                                rspn_prospect *prospects, int count)
{
    rspn_arena *scratch = rspn_arena_child(arena);
    double *loads = RSPN_NEW(scratch, double, capacities->count);
    for (int i = 0; i < count; i++) {
        rspn_shape shape = prospects[i].shape;
        prospects[i].cap = rspn_shape_top_rate(shape, capacities, NULL);
        for (int use = 0; use < shape.count; use++)
            loads[shape.uses[use].resource] += shape.uses[use].weight * prospects[i].cap;
    }
    shortlist list = {.outlook_of = RSPN_NEW(arena, int, capacities->count)};
    for (int i = 0; i < capacities->count; i++)
        list.outlook_of[i] =
            loads[i] > capacities->items[i] * (1 + ROUNDING) ? list.count++ : RSPN_NONE;
    rspn_arena_free(scratch);
    list.outlooks = RSPN_NEW(arena, outlook, list.count);
    return list;
}

static void add_user(outlook *resource, const rspn_prospect *prospect, int index, rspn_use use)
{
    if (resource->queue != prospect->queue) {
        resource->earlier_queues += resource->queue_peak;
        resource->queue_peak = resource->batch_load = 0;
    } else if (resource->batch != prospect->batch) {
        resource->batch_load = 0;
    }
    resource->resource = use.resource;
    resource->queue = prospect->queue;
    resource->batch = prospect->batch;
    resource->batch_load += use.weight * prospect->cap;
    resource->queue_peak = rspn_larger(resource->queue_peak, resource->batch_load);
    resource->users += rspn_hash_double((uint64_t)index, use.weight);
}

static void choose(rspn_arena *scratch, const rspn_doubles *capacities, const shortlist *list)
{
    rspn_map by_users = {0};
    outlook **narrowest = RSPN_NEW(scratch, outlook *, list->count);
    for (outlook *each = list->outlooks; each < list->outlooks + list->count; each++) {
        double capacity = capacities->items[each->resource];
        if (each->earlier_queues + each->queue_peak <= capacity * (1 + ROUNDING))
            continue;
        outlook **rival =
            &narrowest[rspn_map_intern(scratch, &by_users, each->users, by_users.count)];
        if (*rival != NULL && capacity >= capacities->items[(*rival)->resource])
            continue;
        if (*rival != NULL)
            (*rival)->kept = false;
        *rival = each;
        each->kept = true;
    }
    for (const outlook *each = list->outlooks; each < list->outlooks + list->count; each++)
        if (!each->kept)
            list->outlook_of[each->resource] = RSPN_NONE;
}

static rspn_shape kept_uses(rspn_arena *arena, rspn_shape shape, const int *outlook_of)
{
    int count = 0;
    for (int i = 0; i < shape.count; i++)
        count += outlook_of[shape.uses[i].resource] != RSPN_NONE;
    if (count == 0 || count == shape.count)
        return (rspn_shape){shape.uses, count};
    rspn_use *uses = RSPN_NEW(arena, rspn_use, count);
    for (int i = 0, at = 0; at < count; i++) {
        uses[at] = shape.uses[i];
        at += outlook_of[shape.uses[i].resource] != RSPN_NONE;
    }
    return (rspn_shape){uses, count};
}

void rspn_prune(rspn_arena *arena, const rspn_doubles *capacities, rspn_prospect *prospects,
                int count)
{
    rspn_arena *scratch = rspn_arena_child(arena);
    shortlist list = make_shortlist(scratch, capacities, prospects, count);
    for (int i = 0; i < count; i++) {
        rspn_shape shape = prospects[i].shape;
        for (const rspn_use *use = shape.uses; use < shape.uses + shape.count; use++)
            if (list.outlook_of[use->resource] != RSPN_NONE)
                add_user(&list.outlooks[list.outlook_of[use->resource]], &prospects[i], i, *use);
    }
    choose(scratch, capacities, &list);
    for (int i = 0; i < count; i++)
        prospects[i].contended = kept_uses(arena, prospects[i].shape, list.outlook_of);
    rspn_arena_free(scratch);
}
