/* A component passes only on evidence: runs that drove it hard, and were fast enough. */
#include "accept/expect.h"
#include "accept/inquest.h"
#include "accept/rounds.h"

/* At this load, a GPU or NIC of half its rate makes a run take a fifth longer. */
#define DEVICE_LOAD 0.6
#define FABRIC_LOAD 0.75

/* Where no run can drive a site so hard, this share of what the plan's runs do is enough. */
#define SHARE_OF_PLAN 0.8

typedef struct {
    rspn_inquest *inquest;
    rspn_sites planned; /* as the plan drives them; made when first needed */
    int *signs[2];      /* by device, for it and for its uplinks: the gravest, or RSPN_NONE */
    rspn_touches telling;
} judging;

static void mark(const judging *work, bool uplinks, int device, rspn_sign sign)
{
    int *worst = &work->signs[uplinks][device];
    if (*worst == RSPN_NONE || (int)sign < *worst)
        *worst = (int)sign;
}

static void mark_site(const judging *work, const rspn_site *site, rspn_sign sign)
{
    const rspn_graph *graph = work->inquest->graph;
    if (site->kind == RSPN_AT_CABLE) {
        int link = 2 * site->index + !rspn_is_uplink(graph, 2 * site->index);
        mark(work, true, rspn_link_from(graph, link), sign);
    } else if (site->kind == RSPN_AT_UPLINKS || site->kind == RSPN_AT_CELL) {
        rspn_span members = rspn_cell_members(work->inquest->sites.pools, site->index);
        for (int i = 0; i < members.count; i++)
            mark(work, site->kind == RSPN_AT_UPLINKS, members.items[i], sign);
    } else if (site->kind < RSPN_AT_NODE_GPUS) {
        mark(work, false, site->index, sign);
    }
}

/* Of a node or the whole cluster, only the parts that were in the runs are meant. */
static void mark_culprit(const judging *work, const rspn_culprit *culprit)
{
    const rspn_inquest *inquest = work->inquest;
    for (int s = 0; s < culprit->suspects.count; s++) {
        int suspect = culprit->suspects.items[s];
        const rspn_site *site = rspn_site_of(inquest, suspect);
        mark_site(work, site, culprit->sign);
        for (int p = 0; p < culprit->probes.count && site->kind >= RSPN_AT_NODE_GPUS; p++) {
            const rspn_probe *probe = &inquest->probes.items[culprit->probes.items[p]];
            for (int i = 0; i < probe->touches.count; i++)
                if (rspn_site_within(&inquest->sites, probe->touches.items[i].site, suspect))
                    mark_site(work, rspn_site_of(inquest, probe->touches.items[i].site),
                              culprit->sign);
        }
    }
}

static double planned_load(judging *work, const rspn_site *site)
{
    const rspn_inquest *inquest = work->inquest;
    if (work->planned.arena == NULL) {
        int count = rspn_node_count(inquest->graph);
        int *nodes = RSPN_NEW(inquest->arena, int, count);
        for (int node = 0; node < count; node++)
            nodes[node] = node;
        rspn_probes plan = rspn_rounds_lay(inquest->arena, inquest->graph, (rspn_span){nodes, count});
        work->planned = rspn_sites_make(inquest->arena, inquest->graph);
        rspn_expect(inquest->arena,
                    (rspn_expectation){inquest->graph, inquest->options->seed, true, &work->planned},
                    &plan);
    }
    int same = rspn_site_find(&work->planned, site->kind, site->index);
    return same != RSPN_NONE ? work->planned.all.items[same].most_overall : 0;
}

static double needed_load(judging *work, const rspn_site *site)
{
    double usual = site->bytes_per_s > 0 ? FABRIC_LOAD : DEVICE_LOAD;
    if (site->most_overall >= usual || site->most_overall == 0)
        return usual;
    double planned = planned_load(work, site);
    return planned > 0 ? fmin(usual, SHARE_OF_PLAN * planned) : usual;
}

/* In a mean over several communicators, one that is held back shows that much less. */
static double telling_load(const rspn_touch *touch)
{
    return touch->overall <= 0.5 ? touch->overall : 0.5 + touch->weight * (touch->overall - 0.5);
}

/* A slow run that another part is blamed for says nothing of this one. */
static void weigh(judging *work, const rspn_site *site, rspn_component *component, bool accused)
{
    const rspn_inquest *inquest = work->inquest;
    double needed = needed_load(work, site);
    bool driven = false;
    work->telling.count = 0;
    for (int i = 0; i < site->touches.count; i++) {
        rspn_touch touch = site->touches.items[i];
        const rspn_probe *probe = &inquest->probes.items[touch.probe];
        if (probe->outcome != RSPN_PROBE_TIMED || telling_load(&touch) < needed)
            continue;
        driven = true;
        if (accused || inquest->blamed[touch.probe] == 0 || rspn_excess(probe) <= inquest->limit)
            RSPN_PUSH(inquest->arena, work->telling, touch);
    }
    component->runs = work->telling.count;
    if (component->runs == 0) {
        component->reason = driven ? "hidden-by-fault" : "not-loaded";
        return;
    }
    rspn_touch middle = rspn_median_touch(inquest, work->telling.items, work->telling.count);
    component->share = exp(-rspn_excess(&inquest->probes.items[middle.probe]));
    component->reason = component->share >= inquest->options->share ? "" : "borderline";
}

static int site_for(const rspn_inquest *inquest, rspn_part_kind kind, int device)
{
    const rspn_sites *sites = &inquest->sites;
    if (kind <= RSPN_PART_NIC)
        return rspn_site_find(sites, kind == RSPN_PART_GPU ? RSPN_AT_GPU : RSPN_AT_NIC, device);
    int cell = rspn_cell_of(sites->pools, device);
    if (inquest->graph->spec->fabric.by_tables && rspn_cell_members(sites->pools, cell).count > 1 &&
        rspn_site_find(sites, RSPN_AT_SWITCH, device) == RSPN_NONE)
        return RSPN_NONE;
    return rspn_site_find(sites, kind == RSPN_PART_SWITCH ? RSPN_AT_CELL : RSPN_AT_UPLINKS, cell);
}

static void judge(judging *work, rspn_part_kind kind, int device)
{
    rspn_inquest *inquest = work->inquest;
    rspn_component component = {kind, device, RSPN_UNTESTED, "no-run", 0, 0};
    int sign = work->signs[kind == RSPN_PART_UPLINKS][device];
    int site = site_for(inquest, kind, device);
    if (site != RSPN_NONE)
        weigh(work, rspn_site_of(inquest, site), &component, sign != RSPN_NONE);
    if (sign != RSPN_NONE)
        component.reason = rspn_sign_name((rspn_sign)sign);
    else if (inquest->lacks_round || inquest->lacks_result[device])
        component.reason = "missing-run";
    if (sign != RSPN_NONE && sign < RSPN_SIGN_UNFINISHED)
        component.standing = RSPN_FAIL;
    else if (*component.reason == '\0')
        component.standing = RSPN_PASS;
    RSPN_PUSH(inquest->arena, inquest->components, component);
}

void rspn_inquest_judge(rspn_inquest *inquest)
{
    const rspn_graph *graph = inquest->graph;
    judging work = {.inquest = inquest};
    for (int uplinks = 0; uplinks < 2; uplinks++)
        work.signs[uplinks] = rspn_arena_unset(inquest->arena, graph->devices.count);
    for (int i = 0; i < inquest->culprits.count; i++)
        mark_culprit(&work, &inquest->culprits.items[i]);
    for (int device = 0; device < graph->devices.count; device++) {
        if (rspn_device_is(graph, device, RSPN_GPU))
            judge(&work, RSPN_PART_GPU, device);
        if (rspn_device_is(graph, device, RSPN_NIC))
            judge(&work, RSPN_PART_NIC, device);
        if (rspn_tier_of(graph, device) >= 0)
            judge(&work, RSPN_PART_SWITCH, device);
    }
    for (int device = graph->first[RSPN_SWITCH]; device < graph->first[RSPN_SWITCH + 1]; device++)
        if (rspn_count_uplinks(graph, device) > 0)
            judge(&work, RSPN_PART_UPLINKS, device);
}
