/* Rates are max-min fair exactly when every stream is at its cap or is *held* by a full resource
 * on which no stream is faster. The rate of the streams that a resource holds is its *level*.
 *
 * Progressive filling (Bertsekas and Gallager, Data Networks, 6.5.2) finds the levels from the
 * lowest up, and a change at one level cannot affect a lower one. So after a change we fill again,
 * but visit only the resources that the change reaches, in order of level:
 *   - a new stream starts at its cap;
 *   - a resource that is then over capacity lowers its fastest streams, and holds them;
 *   - a holder that has gained room releases its streams to their caps, to be held again.
 * Either step puts the other resources of the streams that it moves on the agenda. Every stream
 * that is not reached keeps its rate, and that is the rate a full solve would give it. */
#include "flow/share.h"

#include <limits.h>
#include <stdint.h>

#include "flow/heap.h"

/* Relative differences below this are rounding, and are not propagated. */
#define SLACK 1e-12

typedef struct {
    int stream;
    int use; /* which of the stream's uses this is */
    double weight;
} member;

typedef struct {
    double capacity, load, weight; /* load is Σ weight × rate; weight is Σ weight */
    double level;
    int held;
    bool raised;  /* is on the list of resources with newly raised streams */
    bool settled; /* has found its level in this solve */
    uint64_t solve;
    double steady_load, raised_weight; /* of the streams not raised, and raised, in this solve */
    RSPN_VEC(member) members;
} resource;

typedef struct {
    rspn_shape shape;
    int *positions; /* among the members of each resource used */
    double cap, rate;
    int holder;
    bool changed;
} stream;

typedef struct {
    double rate, weight;
} demand;

typedef RSPN_VEC(int *) spare_blocks;

struct rspn_share {
    rspn_arena *arena;
    const rspn_doubles *capacities;
    RSPN_VEC(resource) resources;
    RSPN_VEC(stream) streams;
    rspn_ints spare_ids, raised, changed, reported;
    spare_blocks spare_positions[CHAR_BIT * sizeof(int)]; /* by power of two */
    RSPN_VEC(demand) demands;
    rspn_heap agenda; /* resources, by a lower bound on the level at which they need attention */
    uint64_t solve;
};

rspn_share *rspn_share_new(rspn_arena *arena, const rspn_doubles *capacities)
{
    rspn_share *share = RSPN_NEW(arena, rspn_share, 1);
    share->arena = arena;
    share->capacities = capacities;
    share->solve = 1;
    return share;
}

static resource *touch(rspn_share *share, int index)
{
    resource *touched = &share->resources.items[index];
    if (touched->solve != share->solve) {
        touched->solve = share->solve;
        touched->settled = false;
        touched->steady_load = touched->load;
        touched->raised_weight = 0;
    }
    return touched;
}

static bool overloaded(const resource *each)
{
    return each->load > each->capacity * (1 + SLACK);
}

static void set_holder(rspn_share *share, stream *each, int holder)
{
    if (each->holder != RSPN_NONE)
        share->resources.items[each->holder].held--;
    if (holder != RSPN_NONE)
        share->resources.items[holder].held++;
    each->holder = holder;
}

static void set_rate(rspn_share *share, int id, double rate)
{
    stream *each = &share->streams.items[id];
    each->rate = rate;
    if (!each->changed)
        RSPN_PUSH(share->arena, share->changed, id);
    each->changed = true;
}

static void raise_to_cap(rspn_share *share, int id)
{
    stream *each = &share->streams.items[id];
    set_holder(share, each, RSPN_NONE);
    for (int i = 0; i < each->shape.count; i++) {
        rspn_use use = each->shape.uses[i];
        resource *used = touch(share, use.resource);
        used->steady_load -= use.weight * each->rate;
        used->raised_weight += use.weight;
        used->load += use.weight * (each->cap - each->rate);
        if (!used->raised && (used->held > 0 || overloaded(used))) {
            used->raised = true;
            RSPN_PUSH(share->arena, share->raised, use.resource);
        }
    }
    set_rate(share, id, each->cap);
}

/* Takes load off a resource. If it holds streams, they may now have room to grow. */
static resource *relieve(rspn_share *share, int index, double load)
{
    resource *used = touch(share, index);
    used->load -= load;
    if (used->held > 0 && !used->settled && !rspn_heap_has(&share->agenda, index))
        rspn_heap_set(share->arena, &share->agenda, index, used->level);
    return used;
}

static void hold(rspn_share *share, int id, int holder, double rate)
{
    stream *each = &share->streams.items[id];
    set_holder(share, each, holder);
    if (rate == each->rate)
        return;
    for (int i = 0; i < each->shape.count; i++)
        relieve(share, each->shape.uses[i].resource,
                each->shape.uses[i].weight * (each->rate - rate));
    set_rate(share, id, rate);
}

static int size_class(int count)
{
    int power = 0;
    while (1 << power < count)
        power++;
    return power;
}

static int *take_positions(rspn_share *share, int count)
{
    int power = size_class(count);
    spare_blocks *spare = &share->spare_positions[power];
    return spare->count > 0 ? spare->items[--spare->count]
                            : RSPN_NEW(share->arena, int, 1 << power);
}

int rspn_share_add(rspn_share *share, rspn_shape shape, double cap)
{
    for (int i = share->resources.count; i < share->capacities->count; i++)
        RSPN_PUSH(share->arena, share->resources,
                  (resource){.capacity = share->capacities->items[i]});
    int id = share->streams.count;
    if (share->spare_ids.count > 0)
        id = share->spare_ids.items[--share->spare_ids.count];
    else
        RSPN_PUSH(share->arena, share->streams, (stream){0});
    stream added = {.shape = shape, .cap = cap, .holder = RSPN_NONE};
    added.positions = take_positions(share, shape.count);
    for (int i = 0; i < shape.count; i++) {
        rspn_use use = shape.uses[i];
        resource *used = &share->resources.items[use.resource];
        if (used->capacity < added.cap * use.weight)
            added.cap = used->capacity / use.weight;
        added.positions[i] = used->members.count;
        RSPN_PUSH(share->arena, used->members, (member){id, i, use.weight});
        used->weight += use.weight;
    }
    share->streams.items[id] = added;
    raise_to_cap(share, id);
    return id;
}

void rspn_share_remove(rspn_share *share, int id)
{
    stream *gone = &share->streams.items[id];
    set_holder(share, gone, RSPN_NONE);
    for (int i = 0; i < gone->shape.count; i++) {
        rspn_use use = gone->shape.uses[i];
        resource *used = relieve(share, use.resource, use.weight * gone->rate);
        used->steady_load -= use.weight * gone->rate;
        used->weight -= use.weight;
        member moved = used->members.items[--used->members.count];
        used->members.items[gone->positions[i]] = moved;
        share->streams.items[moved.stream].positions[moved.use] = gone->positions[i];
        if (used->members.count == 0) /* so that rounding does not pile up */
            used->load = used->weight = used->steady_load = 0;
    }
    RSPN_PUSH(share->arena, share->spare_positions[size_class(gone->shape.count)], gone->positions);
    RSPN_PUSH(share->arena, share->spare_ids, id);
}

/* Both bounds give every stream at least what it would take, so the true level is no lower. */
static void schedule_raised(rspn_share *share)
{
    for (int i = 0; i < share->raised.count; i++) {
        resource *each = &share->resources.items[share->raised.items[i]];
        each->raised = false;
        double bound = fmax(each->capacity / each->weight,
                            (each->capacity - each->steady_load) / each->raised_weight);
        rspn_heap_set(share->arena, &share->agenda, share->raised.items[i],
                      each->held > 0 ? fmin(bound, each->level) : bound);
    }
    share->raised.count = 0;
}

/* The level at which the resource is full if the streams that it holds are free to grow and the
 * rest stay as they are; infinite if it never is. */
static double filling_level(rspn_share *share, int index)
{
    resource *each = &share->resources.items[index];
    int count = each->members.count;
    RSPN_RESERVE(share->arena, share->demands, count);
    demand *demands = share->demands.items;
    double wanted = 0;
    each->load = each->weight = 0;
    for (int i = 0; i < count; i++) {
        member user = each->members.items[i];
        const stream *its = &share->streams.items[user.stream];
        demands[i] = (demand){its->holder == index ? its->cap : its->rate, user.weight};
        wanted += user.weight * demands[i].rate;
        each->load += user.weight * its->rate;
        each->weight += user.weight;
    }
    if (wanted <= each->capacity * (1 + SLACK))
        return INFINITY;
    double room = each->capacity;
    for (double level = room / each->weight;;) {
        int unmet = 0;
        double unmet_weight = 0;
        for (int i = 0; i < count; i++) {
            if (demands[i].rate < level) {
                room -= demands[i].weight * demands[i].rate;
            } else {
                unmet_weight += demands[i].weight;
                demands[unmet++] = demands[i];
            }
        }
        if (unmet == count || unmet == 0)
            return level;
        count = unmet;
        level = fmax(level, room / unmet_weight);
    }
}

static void release(rspn_share *share, int index)
{
    const resource *each = &share->resources.items[index];
    for (int i = 0; i < each->members.count; i++)
        if (share->streams.items[each->members.items[i].stream].holder == index)
            raise_to_cap(share, each->members.items[i].stream);
}

static void settle(rspn_share *share, int index, double level)
{
    resource *each = &share->resources.items[index];
    each->settled = true;
    each->level = level;
    for (int i = 0; i < each->members.count; i++) {
        int id = each->members.items[i].stream;
        const stream *its = &share->streams.items[id];
        if (its->holder == index || its->rate > level * (1 + SLACK))
            hold(share, id, index, fmin(level, its->cap));
    }
}

/* A settled resource is never released again in the same solve, so rounding cannot make a cycle. */
static void attend(rspn_share *share, int index, double reached)
{
    resource *each = touch(share, index);
    if (each->held == 0 && !overloaded(each))
        return;
    double level = each->settled ? each->level : filling_level(share, index);
    if (each->held > 0 && fabs(level - each->level) <= SLACK * each->level)
        level = each->level;
    bool has_room = each->held > 0 && level > each->level;
    double due = has_room ? each->level : level;
    if (isinf(due))
        return;
    if (due > reached && due > rspn_heap_least(&share->agenda))
        rspn_heap_set(share->arena, &share->agenda, index, due);
    else if (has_room)
        release(share, index);
    else
        settle(share, index, level);
}

const rspn_ints *rspn_share_solve(rspn_share *share)
{
    for (schedule_raised(share); share->agenda.entries.count > 0; schedule_raised(share)) {
        double reached = rspn_heap_least(&share->agenda);
        attend(share, rspn_heap_pop(&share->agenda), reached);
    }
    share->solve++;
    for (int i = 0; i < share->changed.count; i++)
        share->streams.items[share->changed.items[i]].changed = false;
    rspn_ints emptied = share->reported;
    emptied.count = 0;
    share->reported = share->changed;
    share->changed = emptied;
    return &share->reported;
}

double rspn_share_rate(const rspn_share *share, int id)
{
    return share->streams.items[id].rate;
}

int rspn_share_holder(const rspn_share *share, int id)
{
    return share->streams.items[id].holder;
}
