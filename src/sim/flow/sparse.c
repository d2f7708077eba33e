/* As in share.c, a link whose load has changed finds its fair rate again, and those that this
 * reaches follow. Here they go first come, first served: too few wait for sorting to pay.
 *
 * Most choices here are as good as random, so the loops make them without branches. */
#include "sim/flow/sparse.h"

#include "base/util/context.h"
#include "sim/flow/fill.h"
#include "sim/flow/tolerance.h"
#include "sim/flow/tournament.h"

/* Past any of these the engine gives up. */
enum { MOST_HOPS = 8, MOST_MEMBERS = 25, MOST_UPDATES_PER_EVENT = 100 };

typedef struct {
    int link;
    int position; /* among the link's members */
    double weight;
} hop;

enum { RATE, CAP };

typedef struct {
    double demands[2];    /* of other links its rate, and of its holder its cap */
    double left, since_s; /* of its amount, as of then */
    double latency_s;
    int tag;
    int holder; /* a link; RSPN_NONE at its cap */
    int hop_count;
    hop hops[MOST_HOPS];
} sparse_stream;

typedef struct {
    double load, capacity;
    double level; /* the rate of the streams that it holds; infinite if there are none */
    bool holds, waiting;
    uint8_t count;
    unsigned members[MOST_MEMBERS]; /* stream × MOST_HOPS + hop */
} sparse_link;

struct rspn_sparse {
    rspn_arena *arena;
    const rspn_doubles *capacities;
    int *link_of; /* by resource */
    RSPN_VEC(sparse_link) links;
    RSPN_VEC(sparse_stream) streams;
    rspn_ints spare_streams;
    rspn_tournament ends;        /* by stream */
    rspn_ints waiting, visiting; /* links; each has room for all, and one more */
    double now_s;
    int64_t events, updates;
    int64_t most_updates; /* for the events so far */
    rspn_filler *fill;
};

rspn_sparse *rspn_sparse_new(rspn_arena *arena, const rspn_doubles *capacities)
{
    rspn_sparse *sparse = RSPN_NEW(arena, rspn_sparse, 1);
    sparse->arena = arena;
    sparse->capacities = capacities;
    sparse->link_of = rspn_arena_unset(arena, capacities->count);
    sparse->fill = rspn_filler_choose(rspn_context_of(arena)->conduct.scalar);
    RSPN_RESERVE(arena, sparse->waiting, 1);
    rspn_sparse_reset(sparse);
    return sparse;
}

void rspn_sparse_reset(rspn_sparse *sparse)
{
    sparse->links.count = sparse->streams.count = sparse->spare_streams.count = 0;
    sparse->waiting.count = sparse->ends.slots = 0;
    sparse->now_s = 0;
    sparse->most_updates = sparse->updates;
    rspn_tournament_grow(sparse->arena, &sparse->ends);
}

double rspn_sparse_now_s(const rspn_sparse *sparse)
{
    return sparse->now_s;
}

double rspn_sparse_work(const rspn_sparse *sparse)
{
    return (double)(RSPN_UPDATES_PER_EVENT * sparse->events + sparse->updates);
}

static void count_event(rspn_sparse *sparse)
{
    sparse->events++;
    sparse->most_updates += MOST_UPDATES_PER_EVENT;
}

static inline void shift_load(rspn_sparse *sparse, sparse_stream *stream, double rate)
{
    sparse_link *links = sparse->links.items;
    int *waiting = sparse->waiting.items + sparse->waiting.count;
    double change = rate - stream->demands[RATE];
    for (const hop *each = stream->hops, *end = each + stream->hop_count; each < end; each++) {
        sparse_link *link = &links[each->link];
        link->load += each->weight * change;
        bool due = (link->load > link->capacity * (1 + RSPN_RATE_SLACK)) | link->holds;
        *waiting = each->link;
        waiting += due > link->waiting;
        link->waiting |= due;
    }
    sparse->waiting.count = (int)(waiting - sparse->waiting.items);
    sparse->updates += stream->hop_count;
    stream->demands[RATE] = rate;
}

static double left_now(const rspn_sparse *sparse, const sparse_stream *stream)
{
    return stream->left - stream->demands[RATE] * (sparse->now_s - stream->since_s);
}

static inline void set_rate(rspn_sparse *sparse, int id, double rate)
{
    sparse_stream *stream = &sparse->streams.items[id];
    stream->left = left_now(sparse, stream);
    stream->since_s = sparse->now_s;
    double end_s = sparse->now_s + stream->left / rate;
    shift_load(sparse, stream, rate);
    rspn_tournament_set(&sparse->ends, id, end_s);
}

static int open_link(rspn_sparse *sparse, int resource)
{
    int index = sparse->links.count++;
    RSPN_RESERVE(sparse->arena, sparse->links, sparse->links.count);
    RSPN_RESERVE(sparse->arena, sparse->waiting, sparse->links.count + 1);
    RSPN_RESERVE(sparse->arena, sparse->visiting, sparse->links.count + 1);
    sparse_link *link = &sparse->links.items[index];
    link->load = link->count = 0;
    link->capacity = sparse->capacities->items[resource];
    link->level = INFINITY;
    link->holds = link->waiting = false;
    return index;
}

static int new_stream(rspn_sparse *sparse)
{
    if (sparse->spare_streams.count > 0)
        return sparse->spare_streams.items[--sparse->spare_streams.count];
    RSPN_RESERVE(sparse->arena, sparse->streams, sparse->streams.count + 1);
    if (sparse->streams.count == sparse->ends.slots)
        rspn_tournament_grow(sparse->arena, &sparse->ends);
    return sparse->streams.count++;
}

/* A new stream starts at the lowest level on its path, where it is most likely to stay. */
bool rspn_sparse_start(rspn_sparse *sparse, const rspn_stream *stream, int tag)
{
    if (stream->shape.count > MOST_HOPS || sparse->updates > sparse->most_updates)
        return false;
    int id = new_stream(sparse);
    sparse_stream *started = &sparse->streams.items[id];
    double rate = stream->cap;
    int holder = RSPN_NONE;
    for (int i = 0; i < stream->shape.count; i++) {
        rspn_use use = stream->shape.uses[i];
        if (sparse->link_of[use.resource] == RSPN_NONE)
            sparse->link_of[use.resource] = open_link(sparse, use.resource);
        int index = sparse->link_of[use.resource];
        sparse_link *link = &sparse->links.items[index];
        if (link->count == MOST_MEMBERS)
            return false;
        started->hops[i] = (hop){index, link->count, use.weight};
        link->members[link->count++] = (unsigned)id * MOST_HOPS + (unsigned)i;
        holder += (index - holder) * (link->level < rate);
        rate = rspn_lesser(link->level, rate);
    }
    started->demands[RATE] = 0;
    started->demands[CAP] = stream->cap;
    started->left = stream->amount;
    started->since_s = sparse->now_s;
    started->latency_s = stream->latency_s;
    started->tag = tag;
    started->holder = holder;
    started->hop_count = stream->shape.count;
    set_rate(sparse, id, rate);
    count_event(sparse);
    return true;
}

static void finish(rspn_sparse *sparse, int id)
{
    sparse_stream *streams = sparse->streams.items;
    shift_load(sparse, &streams[id], 0);
    for (int i = 0; i < streams[id].hop_count; i++) {
        hop gone = streams[id].hops[i];
        sparse_link *link = &sparse->links.items[gone.link];
        unsigned last = link->members[--link->count];
        link->members[gone.position] = last;
        streams[last / MOST_HOPS].hops[last % MOST_HOPS].position = gone.position;
    }
    rspn_tournament_set(&sparse->ends, id, INFINITY);
    RSPN_PUSH(sparse->arena, sparse->spare_streams, id);
    count_event(sparse);
}

/* Lists the members' demands, and returns the level at which they fill the link; infinite if they
 * never do. The link's load becomes what it is at that level. */
static inline double filling_level(const rspn_sparse *sparse, int index, rspn_demands demands)
{
    static const double as_number[2] = {0, 1};
    sparse_link *link = &sparse->links.items[index];
    double wanted = 0;
    double weight = 0;
    double held_weight = 0;
    double others_load = 0;
    double fastest_other = 0;
    double least_cap = INFINITY;
    for (int i = 0; i < demands.count; i++) {
        const sparse_stream *member = &sparse->streams.items[link->members[i] / MOST_HOPS];
        bool held = member->holder == index;
        double share = member->hops[link->members[i] % MOST_HOPS].weight;
        double other = member->demands[RATE] * as_number[!held];
        wanted += share * member->demands[held];
        weight += share;
        held_weight += share * as_number[held];
        others_load += share * other;
        fastest_other = rspn_larger(fastest_other, other);
        least_cap = rspn_lesser(least_cap, member->demands[CAP]);
        demands.rates[i] = member->demands[held];
        demands.weights[i] = share;
    }
    link->load = rspn_lesser(wanted, link->capacity);
    if (wanted <= link->capacity * (1 + RSPN_RATE_SLACK))
        return INFINITY;
    double level = held_weight > 0 ? (link->capacity - others_load) / held_weight : 0;
    if (level >= fastest_other && level <= least_cap)
        return level;
    return sparse->fill(demands, link->capacity, rspn_larger(level, link->capacity / weight));
}

static inline void visit(rspn_sparse *sparse, int index)
{
    sparse_link *link = &sparse->links.items[index];
    sparse_stream *streams = sparse->streams.items;
    double demands[MOST_MEMBERS + RSPN_FILL_LANES];
    double weights[MOST_MEMBERS + RSPN_FILL_LANES];
    int members = link->count;
    double level = filling_level(sparse, index, (rspn_demands){demands, weights, members});
    double load = link->load;
    uint32_t changed = 0; /* a bit for each member */
    for (int i = 0; i < members; i++) {
        double rate = rspn_lesser(demands[i], level);
        double former = streams[link->members[i] / MOST_HOPS].demands[RATE];
        changed |= (uint32_t)(fabs(rate - former) > RSPN_RATE_SLACK * rate) << i;
    }
    for (; changed != 0; changed &= changed - 1) {
        int i = __builtin_ctz(changed);
        int id = (int)(link->members[i] / MOST_HOPS);
        streams[id].holder = level < demands[i] ? index : RSPN_NONE;
        set_rate(sparse, id, rspn_lesser(demands[i], level));
    }
    link->load = load;
    link->level = level;
    link->holds = level < INFINITY;
    link->waiting = false;
}

/* Returns false if it gives up. That also ends a solve that is chasing rounding. */
static bool solve(rspn_sparse *sparse)
{
    while (sparse->waiting.count > 0 && sparse->updates <= sparse->most_updates) {
        rspn_ints round = sparse->waiting;
        sparse->waiting = sparse->visiting;
        sparse->waiting.count = 0;
        sparse->visiting = round;
        for (int i = 0; i < round.count; i++)
            visit(sparse, round.items[i]);
    }
    return sparse->waiting.count == 0;
}

bool rspn_sparse_next(rspn_sparse *sparse, double until_s, rspn_event *event)
{
    double instant_s = sparse->now_s * (1 + RSPN_INSTANT);
    if (rspn_tournament_least(&sparse->ends) > instant_s) {
        if (until_s <= instant_s || !solve(sparse))
            return false;
        double finish_s = rspn_tournament_least(&sparse->ends);
        sparse->now_s = rspn_larger(sparse->now_s, rspn_lesser(finish_s, until_s));
        if (finish_s > until_s || isinf(finish_s))
            return false;
    }
    int id = rspn_tournament_winner(&sparse->ends);
    const sparse_stream *stream = &sparse->streams.items[id];
    *event = (rspn_event){stream->tag, sparse->now_s + stream->latency_s, RSPN_NONE};
    finish(sparse, id);
    return true;
}

int rspn_sparse_take(rspn_sparse *sparse, double *left)
{
    if (isinf(rspn_tournament_least(&sparse->ends)))
        return RSPN_NONE;
    int id = rspn_tournament_winner(&sparse->ends);
    rspn_tournament_set(&sparse->ends, id, INFINITY);
    *left = rspn_larger(left_now(sparse, &sparse->streams.items[id]), 0);
    return sparse->streams.items[id].tag;
}
