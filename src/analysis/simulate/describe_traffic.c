/* A step's traffic, as fields of the result: the busiest links, the diagrams and the timeline. */
#include <math.h>
#include <string.h>

#include "analysis/simulate/describe.h"
#include "base/util/hostlist.h"
#include "base/util/label.h"
#include "base/util/numeric.h"
#include "model/cluster/graph.h"
#include "sim/congestion/describe.h"
#include "sim/exec/step.h"
#include "sim/training/lanes.h"

enum { MOST_BOXES_IN_ROW = 8, MOST_TIERS = 5 };

typedef struct {
    int from, to, cables, down;
    int busiest; /* the directed link with the most load */
    double bytes_per_s, utilization;
} box_link;

typedef struct {
    const rspn_answer *answer;
    const rspn_step_outcome *outcome;
    const rspn_graph *graph;
    rspn_value *map, *boxes;
    rspn_ints rows; /* by box */
    int *box_of;    /* by device; RSPN_NONE for one that is not drawn */
} load_diagram;

static double origin_load(const rspn_step_outcome *outcome, int origin)
{
    int resource = outcome->resources->by_origin[origin] - 1;
    return resource >= 0 ? outcome->utilization[resource] : 0;
}

/* Adaptive routing books its traffic on a pool, all of whose cables are equally busy. */
static double link_load(const rspn_step_outcome *outcome, int link)
{
    const rspn_graph *graph = outcome->resources->graph;
    const rspn_pools *pools = outcome->resources->pools;
    int from = rspn_link_from(graph, link);
    int to = rspn_link_to(graph, link);
    double load = origin_load(outcome, link);
    if (rspn_link_rate(graph, link) == 0 || !rspn_device_is(graph, from, RSPN_SWITCH) ||
        !rspn_device_is(graph, to, RSPN_SWITCH))
        return load;
    const int *start = &pools->pool_starts[rspn_cell_of(pools, from)];
    for (int pool = start[0]; pool < start[1]; pool++)
        if (pools->pools.items[pool].to == rspn_cell_of(pools, to))
            return load + origin_load(outcome, 2 * graph->cables.count + pool);
    return load;
}

static load_diagram start_diagram(const rspn_answer *answer, const rspn_step_outcome *outcome,
                                  rspn_value *map)
{
    const rspn_graph *graph = outcome->resources->graph;
    return (load_diagram){.answer = answer,
                          .outcome = outcome,
                          .graph = graph,
                          .map = map,
                          .boxes = rspn_add(answer->arena, map, "boxes", RSPN_LIST),
                          .box_of = rspn_arena_unset(answer->scratch, graph->devices.count)};
}

static int add_box(load_diagram *to, int row, const char *name, const char *detail)
{
    rspn_arena *arena = to->answer->arena;
    rspn_value *box = rspn_add(arena, to->boxes, NULL, RSPN_MAP);
    rspn_add_number(arena, box, "row", row);
    rspn_add_text(arena, box, "name", name);
    rspn_add_text(arena, box, "detail", detail);
    RSPN_PUSH(to->answer->scratch, to->rows, row);
    return to->rows.count - 1;
}

static void describe_box_link(const load_diagram *from, rspn_value *list, const box_link *each)
{
    rspn_arena *arena = from->answer->arena;
    rspn_arena *scratch = from->answer->scratch;
    const rspn_graph *graph = from->graph;
    rspn_value *map = rspn_add(arena, list, NULL, RSPN_MAP);
    rspn_add_number(arena, map, "from", each->from);
    rspn_add_number(arena, map, "to", each->to);
    rspn_add_number(arena, map, "cables", each->cables);
    rspn_add_number(arena, map, "down", each->down);
    rspn_add_number(arena, map, "bytes_per_s", each->bytes_per_s);
    rspn_add_number(arena, map, "utilization", each->utilization);
    rspn_add_printf(arena, map, "busiest", "%s -> %s",
                    rspn_device_name(scratch, graph, rspn_link_from(graph, each->busiest)),
                    rspn_device_name(scratch, graph, rspn_link_to(graph, each->busiest)));
}

static void add_cable(const load_diagram *from, box_link *to, int cable)
{
    double bytes_per_s = from->graph->cables.items[cable].bytes_per_s;
    to->cables++;
    to->down += bytes_per_s == 0;
    to->bytes_per_s += bytes_per_s;
    for (int link = 2 * cable; link < 2 * cable + 2; link++) {
        double load = link_load(from->outcome, link);
        if (load > to->utilization) {
            to->utilization = load;
            to->busiest = link;
        }
    }
}

/* `outside` is the box for all else, whose inner cables are left out; or RSPN_NONE. */
static void describe_links(const load_diagram *from, int outside)
{
    rspn_arena *scratch = from->answer->scratch;
    const rspn_graph *graph = from->graph;
    RSPN_VEC(box_link) box_links = {0};
    rspn_map by_ends = {0};
    RSPN_RESERVE(scratch, box_links, MOST_BOXES_IN_ROW);
    for (int i = 0; i < graph->cables.count; i++) {
        const rspn_cable *cable = &graph->cables.items[i];
        int a = from->box_of[cable->ends[0]];
        int b = from->box_of[cable->ends[1]];
        if (a == RSPN_NONE || b == RSPN_NONE ||
            (a == b && (a == outside || from->rows.items[a] == 0)) ||
            cable->kind == RSPN_HOST_MEMORY)
            continue;
        bool in_order = from->rows.items[a] != from->rows.items[b]
                            ? from->rows.items[a] < from->rows.items[b]
                            : a < b;
        box_link fresh = {.from = in_order ? a : b, .to = in_order ? b : a, .busiest = 2 * i};
        int index =
            rspn_map_intern(scratch, &by_ends, rspn_key_of(fresh.from, fresh.to), box_links.count);
        if (index == box_links.count)
            RSPN_PUSH(scratch, box_links, fresh);
        add_cable(from, &box_links.items[index], i);
    }
    rspn_value *links = rspn_add(from->answer->arena, from->map, "links", RSPN_LIST);
    for (int i = 0; i < box_links.count; i++)
        describe_box_link(from, links, &box_links.items[i]);
}

/* Cuts a row into runs of neighbours. Returns the box of each member. */
static int *add_row(load_diagram *to, int row, const char *const *names, int count,
                    const char *plural)
{
    rspn_arena *scratch = to->answer->scratch;
    int *boxes = rspn_arena_unset(scratch, count);
    int run = rspn_divide_up(count, MOST_BOXES_IN_ROW);
    for (int first = 0; first < count; first += run) {
        int size = rspn_min(run, count - first);
        const char *detail =
            size > 1 ? rspn_arena_printf(scratch, "%s %s", rspn_label_count(size).text, plural)
                     : "";
        int box = add_box(to, row, rspn_hostlist_compress(scratch, names + first, size), detail);
        for (int i = first; i < first + size; i++)
            boxes[i] = box;
    }
    return boxes;
}

static void add_tier(load_diagram *to, int tier)
{
    rspn_arena *scratch = to->answer->scratch;
    const rspn_graph *graph = to->graph;
    RSPN_VEC(const char *) names = {0};
    rspn_ints devices = {0};
    for (int device = graph->first[RSPN_SWITCH]; device < graph->first[RSPN_SWITCH + 1]; device++) {
        if (rspn_is_junction(graph, device) ||
            rspn_min(MOST_TIERS - 1, rspn_max(0, rspn_tier_of(graph, device))) != tier)
            continue;
        RSPN_PUSH(scratch, names, rspn_device_name(scratch, graph, device));
        RSPN_PUSH(scratch, devices, device);
    }
    const int *boxes = add_row(to, tier + 1, names.items, names.count, "switches");
    for (int i = 0; i < devices.count; i++)
        to->box_of[devices.items[i]] = boxes[i];
}

static void describe_fabric(load_diagram to)
{
    const rspn_graph *graph = to.graph;
    const int *boxes =
        add_row(&to, 0, graph->node_names.list.items, rspn_node_count(graph), "nodes");
    for (int device = graph->first[RSPN_NIC]; device < graph->first[RSPN_SWITCH + 1]; device++) {
        int node = rspn_is_junction(graph, device) ? rspn_switch_at(graph, device)->node
                                                   : graph->devices.items[device].node;
        to.box_of[device] = node != RSPN_NONE ? boxes[node] : RSPN_NONE;
    }
    for (int tier = 0; tier < MOST_TIERS; tier++)
        add_tier(&to, tier);
    describe_links(&to, RSPN_NONE);
}

static int busiest_node(const rspn_step_outcome *outcome)
{
    const rspn_graph *graph = outcome->resources->graph;
    int busiest = 0;
    double most = 0;
    for (int link = 0; link < 2 * graph->cables.count; link++) {
        int node = graph->devices.items[rspn_link_from(graph, link)].node;
        if (node != RSPN_NONE && origin_load(outcome, link) > most * (1 + 1e-9)) {
            most = origin_load(outcome, link);
            busiest = node;
        }
    }
    return busiest;
}

static const char *local_name(const load_diagram *from, int device)
{
    const char *name = rspn_device_name(from->answer->scratch, from->graph, device);
    const char *colon = strrchr(name, ':');
    return colon != NULL ? colon + 1 : name;
}

static void describe_node(load_diagram to, int node)
{
    enum { NVSWITCHES, GPUS, PCIE_SWITCHES, CPUS_AND_NICS, FABRIC };
    static const int layout[][2] = {{RSPN_GPU, GPUS},
                                    {RSPN_PCIE_SWITCH, PCIE_SWITCHES},
                                    {RSPN_CPU, CPUS_AND_NICS},
                                    {RSPN_NIC, CPUS_AND_NICS}};
    const rspn_graph *graph = to.graph;
    rspn_add_text(to.answer->arena, to.map, "name", graph->node_names.list.items[node]);
    for (int i = 0; i < RSPN_COUNT(layout); i++)
        for (int device = graph->first[layout[i][0]]; device < graph->first[layout[i][0] + 1];
             device++)
            if (graph->devices.items[device].node == node)
                to.box_of[device] = add_box(&to, layout[i][1], local_name(&to, device), "");
    int nvlink = graph->gpus[graph->nodes[node].first[RSPN_GPU]].nvlink;
    if (nvlink != RSPN_NONE && rspn_device_is(graph, rspn_link_to(graph, nvlink), RSPN_NVSWITCH))
        to.box_of[rspn_link_to(graph, nvlink)] = add_box(&to, NVSWITCHES, "NVSwitch", "");
    int fabric = graph->switches.count > 0 ? add_box(&to, FABRIC, "the fabric", "") : RSPN_NONE;
    for (int device = graph->first[RSPN_SWITCH]; device < graph->first[RSPN_SWITCH + 1]; device++)
        to.box_of[device] = fabric;
    describe_links(&to, fabric);
}

/* Adds `diagrams.fabric` and `diagrams.node`: a few boxes, whatever the cluster's size, and the
 * load on the cables between them. Each has `boxes[].{row,name,detail}`, and `links[]` whose `from`
 * and `to` are indices of boxes, the lower first. */
static void describe_diagrams(const rspn_answer *answer, const rspn_step_outcome *outcome)
{
    rspn_value *both = rspn_add(answer->arena, answer->root, "diagrams", RSPN_MAP);
    describe_fabric(
        start_diagram(answer, outcome, rspn_add(answer->arena, both, "fabric", RSPN_MAP)));
    describe_node(start_diagram(answer, outcome, rspn_add(answer->arena, both, "node", RSPN_MAP)),
                  busiest_node(outcome));
}

/* Links whose loads are this close, relatively, are listed as one. */
#define ALIKE 0.01

enum { LOADS_PER_LEVEL = 2 };

/* Lists the busiest link of a level among those less busy than `below`, with a count of the links
 * that are about as busy. Returns the load that the next link must be under. */
static double describe_link(const rspn_answer *answer, rspn_value *list,
                            const rspn_step_outcome *outcome, rspn_level level, double below)
{
    const rspn_resource_table *resources = outcome->resources;
    const double *busy = outcome->utilization;
    int busiest = RSPN_NONE;
    for (int i = 0; i < resources->capacities.count; i++)
        if (busy[i] < below && busy[i] > (busiest != RSPN_NONE ? busy[busiest] * (1 + 1e-9) : 0) &&
            rspn_resource_level(resources, i) == level)
            busiest = i;
    if (busiest == RSPN_NONE)
        return 0;
    double least = busy[busiest] * (1 - ALIKE);
    int alike = 0;
    for (int i = 0; i < resources->capacities.count; i++)
        alike += busy[i] < below && busy[i] >= least && rspn_resource_level(resources, i) == level;
    rspn_value *link = rspn_add(answer->arena, list, NULL, RSPN_MAP);
    rspn_add_text(answer->arena, link, "name",
                  rspn_resource_name(answer->scratch, resources, busiest));
    rspn_add_text(answer->arena, link, "level", rspn_level_names[level]);
    rspn_add_number(answer->arena, link, "bytes", round(outcome->bytes[busiest]));
    rspn_add_number(answer->arena, link, "capacity_bytes_per_s",
                    resources->capacities.items[busiest]);
    rspn_add_number(answer->arena, link, "utilization", busy[busiest]);
    rspn_add_number(answer->arena, link, "others_alike",
                    alike * (level <= RSPN_ON_NIC ? 1.0 + outcome->alike_nodes : 1) - 1);
    return least;
}

static void describe_track(rspn_arena *arena, rspn_value *map, const rspn_track *track)
{
    rspn_add_text(arena, map, "name", track->name);
    rspn_value *spans = rspn_add(arena, map, "spans", RSPN_LIST);
    for (int i = 0; i < track->spans.count; i++) {
        rspn_value *span = rspn_add(arena, spans, NULL, RSPN_MAP);
        rspn_add_text(arena, span, "name", track->spans.items[i].name);
        rspn_add_number(arena, span, "start_s", track->spans.items[i].start_s);
        rspn_add_number(arena, span, "end_s", track->spans.items[i].end_s);
    }
}

static void describe_recording(const rspn_answer *answer, rspn_value *map,
                               const rspn_scenario *scenario, const rspn_recording *recording)
{
    rspn_arena *scratch = answer->scratch;
    const char *job = scenario->jobs[recording->job].spec.name;
    rspn_add_printf(answer->arena, map, "name", "%s, %s, on %s", job, recording->name,
                    rspn_device_name(scratch, scenario->graph, recording->gpu));
    rspn_value *tracks = rspn_add(answer->arena, map, "tracks", RSPN_LIST);
    for (int i = 0; i < recording->tracks.count; i++)
        if (recording->tracks.items[i].spans.count > 0)
            describe_track(answer->arena, rspn_add(answer->arena, tracks, NULL, RSPN_MAP),
                           &recording->tracks.items[i]);
}

static const char *name_victim(rspn_arena *arena, const void *scenario, int kind)
{
    const rspn_placed_job *job = &((const rspn_scenario *)scenario)->jobs[kind / RSPN_MOST_CAUSES];
    return job->lanes != NULL ? job->spec.name
                              : rspn_arena_printf(arena, "%s's %s traffic", job->spec.name,
                                                  rspn_cause_names[kind % RSPN_MOST_CAUSES]);
}

void rspn_describe_traffic(const rspn_answer *answer, const rspn_scenario *scenario,
                           const rspn_step_outcome *outcome)
{
    rspn_value *links = rspn_add(answer->arena, answer->root, "links", RSPN_LIST);
    for (int level = 0; level < RSPN_LEVELS; level++) {
        double below = INFINITY;
        for (int i = 0; i < LOADS_PER_LEVEL; i++)
            below = describe_link(answer, links, outcome, (rspn_level)level, below);
    }
    rspn_describe_congestion(answer, scenario->graph, &outcome->congestion,
                             (rspn_victim_names){name_victim, scenario});
    if (outcome->timeline.count == 0)
        return;
    describe_diagrams(answer, outcome);
    rspn_value *timeline = rspn_add(answer->arena, answer->root, "timeline", RSPN_LIST);
    bool thinned = false;
    for (int i = 0; i < outcome->timeline.count; i++) {
        const rspn_recording *recording = outcome->timeline.items[i];
        describe_recording(answer, rspn_add(answer->arena, timeline, NULL, RSPN_MAP), scenario,
                           recording);
        thinned |= recording->overflowed;
    }
    if (thinned)
        rspn_report(
            answer, RSPN_WARNING, "timeline-thinned", RSPN_NOWHERE,
            "the step has too many spans for a timeline, whose later ones are left out" RSPN_HELP
            "lower the global batch, to see all of a shorter step");
}
