#include "sim/flow/prune.h"

#include "base/util/numeric.h"

#define ROUNDING 1e-12

/* For a resource that has several users. One alone is kept within it by its cap. */
typedef struct {
    double load;    /* the most that they can ask for at once */
    uint64_t users; /* a hash of who they are, and of their weights */
} tally;

typedef struct {
    uint64_t users;
    int number; /* counts from 1 */
} known_users;

/* A resource's state is first its number of users, and then the index of its tally, from 1. At last
 * it is 0 if the resource is dropped, and else the complement of its new number. */
struct rspn_pruner {
    rspn_arena *arena, *scratch;
    const rspn_doubles *capacities;
    int *states;
    tally *tallies;
    int weighed; /* streams */
    rspn_pruned kept;
    RSPN_VEC(known_users) known; /* a hash table */
};

rspn_pruner *rspn_pruner_new(rspn_arena *arena, rspn_arena *scratch, const rspn_doubles *capacities)
{
    rspn_pruner *pruner = RSPN_NEW(scratch, rspn_pruner, 1);
    *pruner = (rspn_pruner){.arena = arena,
                            .scratch = scratch,
                            .capacities = capacities,
                            .states = RSPN_NEW(scratch, int, capacities->count)};
    return pruner;
}

void rspn_pruner_count(rspn_pruner *pruner, rspn_shape shape)
{
    for (int i = 0; i < shape.count; i++)
        pruner->states[shape.uses[i].resource]++;
}

size_t rspn_pruner_end_count(rspn_pruner *pruner)
{
    int *states = pruner->states;
    int count = 0;
    size_t uses = 0;
    for (int i = 0, end = pruner->capacities->count; i < end; i++) {
        int shared = -(states[i] > 1);
        uses += (size_t)(states[i] & shared);
        count -= shared;
        states[i] = count & shared;
    }
    pruner->tallies = RSPN_NEW(pruner->scratch, tally, count + 1);
    return uses;
}

double rspn_pruner_weigh(rspn_pruner *pruner, rspn_shape shape)
{
    pruner->weighed++;
    double cap = rspn_shape_top_rate(shape, pruner->capacities, NULL);
    double weight = 0;
    uint64_t hash = 0;
    for (int i = 0; i < shape.count; i++) {
        int state = pruner->states[shape.uses[i].resource];
        if (state == 0)
            continue;
        if (shape.uses[i].weight != weight) {
            weight = shape.uses[i].weight;
            hash = rspn_hash_double((uint64_t)pruner->weighed, weight);
        }
        pruner->tallies[state].load += weight * cap;
        pruner->tallies[state].users += hash;
    }
    return cap;
}

static bool overloaded(const rspn_pruner *pruner, int resource)
{
    return pruner->tallies[pruner->states[resource]].load >
           pruner->capacities->items[resource] * (1 + ROUNDING);
}

/* Returns the resource's last state. Those with the same users are all first met in one stream, so
 * a slot with one of the `earlier` numbers is free. The narrowest of them stands for all. */
static int settle(rspn_pruner *pruner, int resource, int earlier, int most)
{
    if (!overloaded(pruner, resource))
        return 0;
    uint64_t mask = ((uint64_t)1 << (64 - __builtin_clzll(4 * (uint64_t)most))) - 1;
    while ((uint64_t)pruner->known.count <= mask)
        RSPN_PUSH(pruner->scratch, pruner->known, (known_users){0});
    rspn_pruned *kept = &pruner->kept;
    double capacity = pruner->capacities->items[resource];
    uint64_t users = pruner->tallies[pruner->states[resource]].users;
    uint64_t slot = users & mask;
    while (pruner->known.items[slot].number > earlier && pruner->known.items[slot].users != users)
        slot = (slot + 1) & mask;
    int twin = pruner->known.items[slot].number - 1;
    if (twin < earlier) {
        RSPN_PUSH(pruner->arena, kept->origins, resource);
        RSPN_PUSH(pruner->arena, kept->capacities, capacity);
        pruner->known.items[slot] = (known_users){users, kept->origins.count};
        return -kept->origins.count;
    }
    if (capacity < kept->capacities.items[twin] ||
        (capacity == kept->capacities.items[twin] && resource < kept->origins.items[twin])) {
        kept->origins.items[twin] = resource;
        kept->capacities.items[twin] = capacity;
    }
    return 0;
}

int rspn_pruner_filter(rspn_pruner *pruner, rspn_shape shape, rspn_use *uses)
{
    int *states = pruner->states;
    int earlier = pruner->kept.origins.count;
    int count = 0;
    for (int i = 0; i < shape.count; i++) {
        int resource = shape.uses[i].resource;
        if (states[resource] > 0)
            states[resource] = settle(pruner, resource, earlier, shape.count);
        int state = states[resource];
        uses[count].resource = ~state;
        uses[count].weight = shape.uses[i].weight;
        count += state < 0;
    }
    return count;
}

rspn_pruned rspn_pruner_kept(const rspn_pruner *pruner)
{
    return pruner->kept;
}

typedef struct {
    double earlier_queues, queue_peak, batch_load;
    int queue, batch;
    tally *of;
} peak_load;

static void add_to_peak(peak_load *peak, const rspn_prunable *input, double weight)
{
    if (peak->queue != input->queue) {
        peak->earlier_queues += peak->queue_peak;
        peak->queue_peak = peak->batch_load = 0;
    } else if (peak->batch != input->batch) {
        peak->batch_load = 0;
    }
    peak->queue = input->queue;
    peak->batch = input->batch;
    peak->batch_load += weight * input->cap;
    peak->queue_peak = rspn_larger(peak->queue_peak, peak->batch_load);
}

/* Lowers the loads that are too high, by counting only the heaviest batch of each queue. Meanwhile
 * such a load is minus the number of its peak, from 1. */
static void take_turns(const rspn_pruner *pruner, const rspn_prunable *inputs, int count)
{
    rspn_arena *scratch = rspn_arena_child(pruner->scratch);
    RSPN_VEC(peak_load) peaks = {0};
    for (int index = 0; index < count; index++) {
        const rspn_prunable *input = &inputs[index];
        for (int i = 0; i < input->shape.count; i++) {
            rspn_use use = input->shape.uses[i];
            tally *each = &pruner->tallies[pruner->states[use.resource]];
            if (overloaded(pruner, use.resource)) {
                RSPN_PUSH(scratch, peaks, (peak_load){.of = each});
                each->load = -peaks.count;
            }
            if (each->load < 0)
                add_to_peak(&peaks.items[(int)-each->load - 1], input, use.weight);
        }
    }
    RSPN_EACH_OF (const peak_load, peak, peaks)
        peak->of->load = peak->earlier_queues + peak->queue_peak;
    rspn_arena_free(scratch);
}

rspn_pruned rspn_prune(rspn_arena *arena, const rspn_doubles *capacities, rspn_prunable *inputs,
                       int count)
{
    rspn_arena *scratch = rspn_arena_child(arena);
    rspn_pruner *pruner = rspn_pruner_new(arena, scratch, capacities);
    for (int i = 0; i < count; i++)
        rspn_pruner_count(pruner, inputs[i].shape);
    rspn_pruner_end_count(pruner);
    for (int i = 0; i < count; i++)
        inputs[i].cap = rspn_pruner_weigh(pruner, inputs[i].shape);
    take_turns(pruner, inputs, count);
    RSPN_VEC(rspn_use) uses = {0};
    for (int i = 0; i < count; i++) {
        RSPN_RESERVE(scratch, uses, inputs[i].shape.count + 1);
        int left = rspn_pruner_filter(pruner, inputs[i].shape, uses.items);
        inputs[i].contended =
            (rspn_shape){left > 0 ? RSPN_COPY(arena, rspn_use, uses.items, left) : NULL, left, 0};
    }
    rspn_pruned kept = pruner->kept;
    rspn_arena_free(scratch);
    return kept;
}
