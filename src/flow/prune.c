#include "flow/prune.h"

#include <math.h>

#include "base/map.h"
#include "base/numeric.h"

typedef struct {
    double earlier_queues, queue_peak, batch_load; /* the most that can be asked of it */
    int queue, batch;
    uint64_t users; /* a hash of who uses it, and by how much */
    bool kept;
} outlook;

static void add_user(outlook *resource, const rspn_prospect *prospect, int index, double weight)
{
    if (resource->queue != prospect->queue) {
        resource->earlier_queues += resource->queue_peak;
        resource->queue_peak = resource->batch_load = 0;
    } else if (resource->batch != prospect->batch) {
        resource->batch_load = 0;
    }
    resource->queue = prospect->queue;
    resource->batch = prospect->batch;
    resource->batch_load += weight * prospect->cap;
    resource->queue_peak = fmax(resource->queue_peak, resource->batch_load);
    resource->users = rspn_hash_double(rspn_hash(resource->users, (uint64_t)index), weight);
}

static void choose(rspn_arena *scratch, const rspn_doubles *capacities, outlook *resources)
{
    rspn_map by_users = {0};
    int *narrowest = RSPN_NEW(scratch, int, capacities->count);
    for (int i = 0; i < capacities->count; i++) {
        if (resources[i].earlier_queues + resources[i].queue_peak <=
            capacities->items[i] * (1 + 1e-12))
            continue;
        int first = rspn_map_intern(scratch, &by_users, resources[i].users, i);
        if (first != i && capacities->items[i] >= capacities->items[narrowest[first]])
            continue;
        if (first != i)
            resources[narrowest[first]].kept = false;
        narrowest[first] = i;
        resources[i].kept = true;
    }
}

static rspn_shape kept_uses(rspn_arena *arena, rspn_shape shape, const outlook *resources)
{
    int count = 0;
    for (int i = 0; i < shape.count; i++)
        count += resources[shape.uses[i].resource].kept;
    rspn_use *uses = RSPN_NEW(arena, rspn_use, count);
    for (int i = 0, at = 0; i < shape.count; i++)
        if (resources[shape.uses[i].resource].kept)
            uses[at++] = shape.uses[i];
    return (rspn_shape){uses, count};
}

void rspn_prune(rspn_arena *arena, const rspn_doubles *capacities, rspn_prospect *prospects,
                int count)
{
    rspn_arena *scratch = rspn_arena_child(arena);
    outlook *resources = RSPN_NEW(scratch, outlook, capacities->count);
    for (int i = 0; i < count; i++) {
        rspn_shape shape = prospects[i].shape;
        prospects[i].cap = rspn_shape_top_rate(shape, capacities, NULL);
        for (int use = 0; use < shape.count; use++)
            add_user(&resources[shape.uses[use].resource], &prospects[i], i,
                     shape.uses[use].weight);
    }
    choose(scratch, capacities, resources);
    for (int i = 0; i < count; i++)
        prospects[i].contended = kept_uses(arena, prospects[i].shape, resources);
    rspn_arena_free(scratch);
}
