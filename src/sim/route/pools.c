#include "sim/route/pools.h"

#include <math.h>

#include "base/util/numeric.h"
#include "base/util/partition.h"

/* Only a long chain of switches needs more; it is then left unpooled. */
enum { MOST_ROUNDS = 64 };

/* Two leaves that each keep this share of their spines have at least half in common. */
#define LEAST_WHOLE 0.75

static bool has_nics(const rspn_graph *graph, int device)
{
    rspn_span ports = rspn_ports_of(graph, device);
    for (int i = 0; i < ports.count; i++)
        if (rspn_device_is(graph, rspn_link_to(graph, ports.items[i]), RSPN_NIC))
            return true;
    return false;
}

static bool joins_switches(const rspn_graph *graph, const rspn_cable *cable)
{
    return rspn_min(cable->ends[0], cable->ends[1]) >= graph->first[RSPN_SWITCH];
}

/* Linear in capacity, so that two 100 Gb/s cables to a cell count as one of 200. */
static void next_colours(const rspn_pools *pools, uint64_t *colours, uint64_t *hashes, int switches)
{
    const rspn_graph *graph = pools->graph;
    int base = graph->first[RSPN_SWITCH];
    for (int i = 0; i < switches; i++) {
        hashes[i] = rspn_hash(1, (uint64_t)pools->cell_of[i]) | 1;
        colours[i] = 0;
    }
    for (int i = graph->first_network_cable; i < graph->cables.count; i++) {
        const rspn_cable *cable = &graph->cables.items[i];
        for (int side = 0; side < 2 && joins_switches(graph, cable); side++)
            colours[cable->ends[side] - base] +=
                hashes[cable->ends[1 - side] - base] * (uint64_t)(int64_t)cable->bytes_per_s;
    }
    for (int i = 0; i < switches; i++)
        colours[i] = rspn_hash(colours[i], (uint64_t)pools->cell_of[i]);
}

static void number_cells(rspn_pools *pools, const uint64_t *colours, int switches)
{
    rspn_arena *scratch = rspn_arena_child(pools->arena);
    rspn_map cells = {0};
    for (int i = 0; i < switches; i++)
        pools->cell_of[i] = rspn_map_intern(scratch, &cells, colours[i], cells.count);
    pools->cell_count = cells.count;
    rspn_arena_free(scratch);
}

static void find_cells(rspn_pools *pools, rspn_arena *scratch, int switches)
{
    int base = pools->graph->first[RSPN_SWITCH];
    uint64_t *colours = RSPN_NEW(scratch, uint64_t, switches);
    uint64_t *hashes = RSPN_NEW(scratch, uint64_t, switches);
    for (int i = 0; i < switches; i++)
        colours[i] = has_nics(pools->graph, base + i) ? (uint64_t)i + 1 : 0;
    number_cells(pools, colours, switches);
    for (int round = 0, before = 0; pools->cell_count > before; round++) {
        before = pools->cell_count;
        next_colours(pools, colours, hashes, switches);
        for (int i = 0; round >= MOST_ROUNDS && i < switches; i++)
            colours[i] = (uint64_t)i;
        number_cells(pools, colours, switches);
    }
}

static void list_members(rspn_pools *pools, int switches)
{
    int *starts = RSPN_NEW(pools->arena, int, pools->cell_count + 2);
    for (int i = 0; i < switches; i++)
        starts[pools->cell_of[i] + 2]++;
    for (int i = 2; i < pools->cell_count + 2; i++)
        starts[i] += starts[i - 1];
    pools->members = RSPN_NEW(pools->arena, int, switches);
    for (int i = 0; i < switches; i++)
        pools->members[starts[pools->cell_of[i] + 1]++] = pools->graph->first[RSPN_SWITCH] + i;
    pools->member_starts = starts;
}

typedef RSPN_VEC(rspn_pool) pool_list;

static void widen_pool(rspn_pool *pool, int cables, double bytes_per_s, double latency_s)
{
    pool->cables += cables;
    pool->bytes_per_s += bytes_per_s;
    pool->latency_s = rspn_larger(pool->latency_s, latency_s);
}

/* Neighbouring cables mostly join the same two cells, so they are added up in one pass first. */
static pool_list list_bundles(const rspn_pools *pools, rspn_arena *scratch)
{
    const rspn_graph *graph = pools->graph;
    pool_list bundles = {0};
    RSPN_RESERVE(scratch, bundles, pools->cell_count + 1);
    rspn_pool *last = NULL;
    for (int i = graph->first_network_cable; i < graph->cables.count; i++) {
        const rspn_cable *cable = &graph->cables.items[i];
        if (cable->bytes_per_s == 0 || !joins_switches(graph, cable))
            continue;
        int from = rspn_cell_of(pools, cable->ends[0]);
        int to = rspn_cell_of(pools, cable->ends[1]);
        if (from == to)
            continue;
        if (last == NULL || last->from != from || last->to != to) {
            RSPN_PUSH(scratch, bundles, (rspn_pool){.from = from, .to = to});
            last = &bundles.items[bundles.count - 1];
        }
        widen_pool(last, 1, cable->bytes_per_s, cable->latency_s);
    }
    return bundles;
}

/* Bundle b has two ways, as a cable has two links: 2b from its first cell, and 2b + 1 back. */
static void make_pools(rspn_pools *pools, rspn_arena *scratch)
{
    pool_list bundles = list_bundles(pools, scratch);
    int *first_ways = rspn_arena_unset(scratch, pools->cell_count);
    int *ways = RSPN_NEW(scratch, int, 2 * bundles.count); /* the cell's next; and then its pool */
    for (int way = 2 * bundles.count - 1; way >= 0; way--) {
        int *first =
            &first_ways[way % 2 == 0 ? bundles.items[way / 2].from : bundles.items[way / 2].to];
        ways[way] = *first;
        *first = way;
    }
    int *latest_to = rspn_arena_unset(scratch, pools->cell_count);
    RSPN_RESERVE(pools->arena, pools->pools, pools->cell_count + 1);
    pools->pool_starts = RSPN_NEW(pools->arena, int, pools->cell_count + 1);
    for (int cell = 0; cell < pools->cell_count; cell++) {
        for (int way = first_ways[cell], next = 0; way != RSPN_NONE; way = next) {
            const rspn_pool *bundle = &bundles.items[way / 2];
            int to = way % 2 == 0 ? bundle->to : bundle->from;
            if (latest_to[to] < pools->pool_starts[cell]) {
                latest_to[to] = pools->pools.count;
                RSPN_PUSH(pools->arena, pools->pools, (rspn_pool){.from = cell, .to = to});
            }
            next = ways[way];
            ways[way] = latest_to[to];
            widen_pool(&pools->pools.items[ways[way]], bundle->cables, bundle->bytes_per_s,
                       bundle->latency_s);
        }
        pools->pool_starts[cell + 1] = pools->pools.count;
    }
    for (int way = 0; way < 2 * bundles.count; way++)
        pools->pools.items[ways[way]].reverse = ways[way ^ 1];
}

static void find_twins(rspn_pools *pools, rspn_arena *scratch)
{
    rspn_map by_neighbours = {0};
    pools->twin = RSPN_NEW(pools->arena, int, pools->cell_count);
    for (int cell = 0; cell < pools->cell_count; cell++) {
        uint64_t neighbours = 0;
        for (int i = pools->pool_starts[cell]; i < pools->pool_starts[cell + 1]; i++)
            neighbours += rspn_hash(2, (uint64_t)pools->pools.items[i].to);
        pools->twin[cell] = rspn_map_intern(scratch, &by_neighbours, neighbours, cell);
    }
}

/* Each tier in turn joins the switches that its cables down bring together. */
static void find_pods(rspn_pools *pools, rspn_arena *scratch, int switches)
{
    const rspn_graph *graph = pools->graph;
    int base = graph->first[RSPN_SWITCH];
    int *sets = rspn_partition_new(scratch, switches);
    uint64_t *colours = RSPN_NEW(scratch, uint64_t, switches);
    for (int i = 0; i < switches; i++)
        colours[i] = (uint64_t)i;
    for (int tier = 1; tier < RSPN_MOST_TIERS; tier++) {
        for (int cable = graph->first_network_cable; cable < graph->cables.count; cable++) {
            const int *ends = graph->cables.items[cable].ends;
            int tiers[] = {rspn_tier_of(graph, ends[0]), rspn_tier_of(graph, ends[1])};
            if (graph->cables.items[cable].bytes_per_s > 0 && !rspn_is_wan(graph, ends[1]) &&
                rspn_min(tiers[0], tiers[1]) == tier - 1 && rspn_max(tiers[0], tiers[1]) == tier)
                rspn_unite(sets, ends[0] - base, ends[1] - base);
        }
        for (int i = 0; i < switches; i++)
            if (graph->switches.items[i].tier == tier)
                colours[i] = rspn_key_of(tier, rspn_set_of(sets, i));
    }
    number_cells(pools, colours, switches);
}

static rspn_pools *pools_by(rspn_arena *arena, const rspn_graph *graph,
                            void (*sort_into_cells)(rspn_pools *, rspn_arena *, int))
{
    int switches = rspn_graph_count(graph, RSPN_SWITCH);
    rspn_pools *pools = RSPN_NEW(arena, rspn_pools, 1);
    *pools =
        (rspn_pools){.arena = arena, .graph = graph, .cell_of = RSPN_NEW(arena, int, switches)};
    rspn_arena *scratch = rspn_arena_child(arena);
    sort_into_cells(pools, scratch, switches);
    list_members(pools, switches);
    make_pools(pools, scratch);
    find_twins(pools, scratch);
    rspn_arena_free(scratch);
    pools->distances = RSPN_NEW(arena, uint8_t *, pools->cell_count);
    return pools;
}

rspn_pools *rspn_pools_new(rspn_arena *arena, const rspn_graph *graph)
{
    return pools_by(arena, graph, find_cells);
}

/* Whether the switch has no more than its even share of any pool, give or take light damage, and no
 * cable within its own cell. `owned` is by cell, and zeroed before and after. */
static bool has_its_part(const rspn_pools *pools, int device, double *owned)
{
    const rspn_graph *graph = pools->graph;
    int cell = rspn_cell_of(pools, device);
    rspn_span ports = rspn_ports_of(graph, device);
    for (int i = 0; i < ports.count; i++)
        if (rspn_device_is(graph, rspn_link_to(graph, ports.items[i]), RSPN_SWITCH))
            owned[rspn_cell_of(pools, rspn_link_to(graph, ports.items[i]))] +=
                rspn_link_rate(graph, ports.items[i]);
    bool even = owned[cell] == 0;
    owned[cell] = 0;
    for (int i = pools->pool_starts[cell]; i < pools->pool_starts[cell + 1]; i++) {
        const rspn_pool *pool = &pools->pools.items[i];
        even &= LEAST_WHOLE * owned[pool->to] * rspn_cell_members(pools, cell).count <=
                pool->bytes_per_s;
        owned[pool->to] = 0;
    }
    return even;
}

rspn_pools *rspn_pools_by_pod(rspn_arena *arena, const rspn_graph *graph)
{
    rspn_pools *pools = pools_by(arena, graph, find_pods);
    double *owned = RSPN_NEW(arena, double, pools->cell_count);
    for (int device = graph->first[RSPN_SWITCH]; device < graph->first[RSPN_SWITCH + 1]; device++)
        if (!has_its_part(pools, device, owned))
            return NULL;
    return pools;
}

/* Distances to leaves, by breadth-first search over cells. */

enum { BATCH = 64 };

typedef struct {
    uint64_t *reached, *frontier, *next; /* by cell: a bit for each of the leaves */
    uint8_t *tables[BATCH];
} leaf_bfs;

/* Starts the search at the leaf, and at the next leaves that have no distances yet. */
static void choose_leaves(rspn_pools *pools, int twin, leaf_bfs *work)
{
    for (int cell = twin, count = 0; cell < pools->cell_count && count < BATCH; cell++) {
        if (cell != twin &&
            (pools->twin[cell] != cell || pools->distances[cell] != NULL ||
             rspn_tier_of(pools->graph, rspn_cell_members(pools, cell).items[0]) > 0))
            continue;
        work->tables[count] = pools->distances[cell] =
            RSPN_NEW(pools->arena, uint8_t, pools->cell_count);
        memset(work->tables[count], RSPN_UNREACHABLE, (size_t)pools->cell_count);
        work->frontier[cell] = (uint64_t)1 << count++;
    }
}

/* Takes the search one step further. False if that reaches nothing new. */
static bool widen(const rspn_pools *pools, const leaf_bfs *work, int distance)
{
    for (int cell = 0; cell < pools->cell_count; cell++)
        for (int i = pools->pool_starts[cell];
             work->frontier[cell] != 0 && i < pools->pool_starts[cell + 1]; i++)
            work->next[pools->pools.items[i].to] |= work->frontier[cell];
    bool grown = false;
    for (int cell = 0; cell < pools->cell_count; cell++) {
        work->frontier[cell] = work->next[cell] & ~work->reached[cell];
        work->reached[cell] |= work->next[cell];
        for (uint64_t bits = work->frontier[cell]; bits != 0; bits &= bits - 1)
            work->tables[__builtin_ctzll(bits)][cell] = (uint8_t)distance;
        grown |= work->frontier[cell] != 0;
    }
    return grown;
}

/* A damaged fabric has few twins, so a word's worth of leaves share one search (Then and others,
 * "The More the Merrier", 2014). It starts at each leaf without marking it, so the leaf ends up two
 * away, as its twins are. */
static void measure_from(rspn_pools *pools, int twin)
{
    rspn_arena *scratch = rspn_arena_child(pools->arena);
    leaf_bfs work = {.reached = RSPN_NEW(scratch, uint64_t, pools->cell_count),
                     .frontier = RSPN_NEW(scratch, uint64_t, pools->cell_count),
                     .next = RSPN_NEW(scratch, uint64_t, pools->cell_count)};
    choose_leaves(pools, twin, &work);
    int distance = 1;
    while (distance < RSPN_UNREACHABLE && widen(pools, &work, distance))
        distance++;
    pools->outranged |= distance == RSPN_UNREACHABLE;
    rspn_arena_free(scratch);
}

rspn_distance_table rspn_distances_to(rspn_pools *pools, int leaf_cell)
{
    if (pools->distances[pools->twin[leaf_cell]] == NULL)
        measure_from(pools, pools->twin[leaf_cell]);
    return (rspn_distance_table){leaf_cell, pools->distances[pools->twin[leaf_cell]]};
}
