#include "sim/scenario/segments.h"

#include "base/util/numeric.h"
#include "sim/training/islands.h"
#include "sim/training/layout.h"

const rspn_node_pool *rspn_node_pool_make(rspn_arena *arena, const rspn_graph *graph,
                                          const rspn_ints *gpus, bool in_rank_order)
{
    if (!rspn_has_racks(graph))
        return NULL;
    rspn_node_pool *pool = RSPN_NEW(arena, rspn_node_pool, 1);
    rspn_map by_island = {0};
    pool->nodes = rspn_nodes_of_gpus(arena, graph, gpus->items, gpus->count);
    pool->in_rank_order = in_rank_order;
    for (int i = 0; i < pool->nodes.count; i++) {
        const rspn_node *node = &graph->nodes[pool->nodes.items[i]];
        if (node->group->gpus * pool->nodes.count != gpus->count)
            return NULL;
        int index = rspn_map_intern(arena, &by_island, (uint64_t)node->island, by_island.count);
        if (index == pool->domains.count)
            RSPN_PUSH(arena, pool->domains, (rspn_ints){0});
        RSPN_PUSH(arena, pool->domains.items[index], pool->nodes.items[i]);
        pool->largest_domain = rspn_max(pool->largest_domain, pool->domains.items[index].count);
    }
    return pool->largest_domain > 1 ? pool : NULL;
}

rspn_placed_job rspn_place_on(rspn_arena *arena, const rspn_graph *graph, const rspn_job_spec *job,
                              const rspn_ints *gpus)
{
    const rspn_node_pool *pool = rspn_node_pool_make(arena, graph, gpus, job->nodes.count > 0);
    rspn_placed_job placed = {*job, gpus->items, gpus->count, .pool = pool};
    placed.spec.node_gpus = rspn_node_of(graph, gpus->items[0])->group->gpus;
    placed.spec.domain_gpus = pool != NULL
                                  ? pool->largest_domain * placed.spec.node_gpus
                                  : rspn_first_island_size(graph, gpus->items, gpus->count);
    return placed;
}

int rspn_nodes_holding(const rspn_job_spec *job, long long ranks)
{
    long long span = rspn_rank_span(job, ranks);
    return (int)(span / rspn_common_divisor((int)span, job->node_gpus));
}

int rspn_segment_nodes(const rspn_job_spec *job)
{
    int lane = job->tp * job->cp;
    int experts = job->model.experts > 0 ? job->ep * rspn_expert_tp(job) : 1;
    return rspn_nodes_holding(job, (long long)lane / rspn_common_divisor(lane, experts) * experts);
}

int rspn_segment_within(const rspn_job_spec *job, int most)
{
    int segment = rspn_segment_nodes(job);
    int part = rspn_min(segment, most);
    while (segment % part != 0)
        part--;
    return part;
}

int rspn_gpus_in_whole_segments(const rspn_node_pool *pool, const rspn_job_spec *job)
{
    int segment = rspn_segment_nodes(job);
    int nodes = 0;
    for (int i = 0; i < pool->domains.count; i++)
        nodes += pool->domains.items[i].count / segment * segment;
    return nodes * job->node_gpus;
}

static void add_run(rspn_arena *arena, rspn_ints *runs, int nodes)
{
    int last = runs->count > 0 ? runs->items[runs->count - 1] : 0;
    if (nodes != last && last % nodes == 0)
        RSPN_PUSH(arena, *runs, nodes);
}

/* The lengths of run that are worth keeping within a domain, each a divisor of the one before: a
 * stage, a shard group, a segment, equal parts of one, a tensor group, and one node. A segment that
 * must split does best in large equal parts, since its smallest part's NICs set the pace. */
static rspn_ints run_lengths(rspn_arena *arena, const rspn_node_pool *pool,
                             const rspn_job_spec *job)
{
    int segment = rspn_segment_nodes(job);
    int tensor = rspn_nodes_holding(job, job->tp);
    const int wider[] = {
        rspn_nodes_holding(job, rspn_stage_gpus(job)),
        rspn_nodes_holding(job, (long long)rspn_copies_of(job, RSPN_COMMON).shards * job->tp)};
    rspn_ints runs = {0};
    for (int i = 0; i < RSPN_COUNT(wider); i++)
        if (wider[i] <= pool->largest_domain && wider[i] % segment == 0)
            add_run(arena, &runs, wider[i]);
    for (int part = rspn_min(segment, pool->largest_domain); part >= tensor; part--)
        if (segment % part == 0 && part % tensor == 0)
            add_run(arena, &runs, part);
    add_run(arena, &runs, 1);
    return runs;
}

/* Orders the nodes: runs for the job's `wanted` nodes, longest first and domain by domain, and then
 * the rest. */
static rspn_ints pack(rspn_arena *arena, const rspn_node_pool *pool, const rspn_ints *runs,
                      int wanted)
{
    rspn_ints nodes = {RSPN_NEW(arena, int, pool->nodes.count), 0, pool->nodes.count};
    int *taken = RSPN_NEW(arena, int, pool->domains.count);
    for (int run = 0; run < runs->count; run++) {
        int length = runs->items[run];
        for (int i = 0; i < pool->domains.count; i++) {
            const rspn_ints *domain = &pool->domains.items[i];
            while (domain->count - taken[i] >= length &&
                   (length == 1 || nodes.count + length <= wanted))
                for (int k = 0; k < length; k++)
                    nodes.items[nodes.count++] = domain->items[taken[i]++];
        }
    }
    return nodes;
}

static int count_split_runs(const rspn_graph *graph, const rspn_ints *nodes, const rspn_ints *runs,
                            int wanted)
{
    int split = 0;
    for (int run = 0; run < runs->count; run++) {
        int length = runs->items[run];
        for (int first = 0; first + length <= wanted; first += length) {
            int last = first + length - 1;
            while (graph->nodes[nodes->items[last]].island ==
                       graph->nodes[nodes->items[first]].island &&
                   last > first)
                last--;
            split += last > first;
        }
    }
    return split;
}

static void lay_on_domains(rspn_arena *arena, const rspn_graph *graph, rspn_placed_job *job)
{
    const rspn_node_pool *pool = job->pool;
    if (pool == NULL)
        return;
    rspn_arena *scratch = rspn_arena_child(arena);
    rspn_ints nodes = pool->nodes;
    int wanted = rspn_divide_up(rspn_job_gpus(&job->spec), job->spec.node_gpus);
    if (wanted < nodes.count || (wanted == nodes.count && !pool->in_rank_order)) {
        rspn_ints runs = run_lengths(scratch, pool, &job->spec);
        rspn_ints packed = pack(scratch, pool, &runs, wanted);
        if (count_split_runs(graph, &packed, &runs, wanted) <
            count_split_runs(graph, &nodes, &runs, wanted))
            nodes = packed;
    }
    job->gpus = rspn_gpus_of_nodes(arena, graph, &nodes).items;
    rspn_arena_free(scratch);
}

void rspn_lay_ranks(rspn_arena *arena, const rspn_graph *graph, rspn_placed_job *job)
{
    lay_on_domains(arena, graph, job);
    rspn_keep_islands_in_sites(arena, graph, job);
}

const int *rspn_gpus_for_segments(rspn_arena *arena, const rspn_graph *graph, int ranks,
                                  int segment_gpus)
{
    rspn_ints all = {0};
    for (int gpu = 0; gpu < rspn_graph_count(graph, RSPN_GPU); gpu++)
        RSPN_PUSH(arena, all, gpu);
    rspn_placed_job job = {{.tp = 1,
                            .cp = segment_gpus,
                            .pp = 1,
                            .dp = rspn_divide_up(ranks, segment_gpus),
                            .order = {RSPN_TP, RSPN_CP, RSPN_DP, RSPN_PP},
                            .node_gpus = graph->nodes[0].group->gpus},
                           all.items,
                           .pool = rspn_node_pool_make(arena, graph, &all, false)};
    rspn_lay_ranks(arena, graph, &job);
    return job.gpus;
}
