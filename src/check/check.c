/* Runs every check that the inputs allow, and ranks what they find. */
#include <stdlib.h>

#include "base/folder.h"
#include "base/numeric.h"
#include "check/against.h"
#include "check/cost.h"
#include "check/gpus.h"
#include "check/history.h"
#include "cluster/assume.h"
#include "merge/draft.h"
#include "plan/allot.h"
#include "plan/default_layout.h"
#include "plan/range.h"

typedef struct {
    const char *const *paths;
    int count;
    rspn_check_options options;
} request;

static void check_hosts(rspn_audit *audit)
{
    for (int i = 0; i < audit->census->machines.count; i++) {
        rspn_check_affinity(audit, &audit->census->machines.items[i]);
        rspn_check_pcie(audit, &audit->census->machines.items[i]);
    }
    rspn_check_ports(audit);
    rspn_check_peers(audit);
    rspn_check_gpus(audit);
    if (audit->census->cluster != NULL)
        rspn_check_model(audit);
}

/* Or a clean report would seem to cover them. */
static void note_unchecked(rspn_audit *audit)
{
    for (int i = 0; i < audit->census->captures->count; i++) {
        const rspn_capture *capture = &audit->census->captures->items[i];
        bool measured = capture->runs.count > 0 || capture->trace != NULL;
        if (measured || capture->config != NULL || capture->facts->count > 0)
            rspn_flag(audit, RSPN_NOTE, "not-checked", capture->path, RSPN_NOWHERE,
                      measured ? "`railspine profile` judges measurements"
                               : "`railspine import` says what it holds",
                      "`check` has no use for the %s of this %s file",
                      measured ? "timings" : "contents", capture->format);
    }
}

static void check_fabric(rspn_audit *audit)
{
    rspn_check_cabling(audit);
    if (!audit->estate->whole)
        return;
    rspn_check_uplinks(audit);
    rspn_check_resilience(audit);
    rspn_check_tables(audit);
}

void rspn_check_capture(rspn_audit *audit)
{
    check_fabric(audit);
    check_hosts(audit);
    rspn_check_scheduler(audit);
    rspn_check_settings(audit);
}

/* The readers' and the merge's own findings. */
static void adopt(rspn_audit *audit, const rspn_value *findings)
{
    RSPN_EACH (finding, findings) {
        char severity = *rspn_value_text(finding, "severity");
        rspn_flag(audit,
                  severity == 'e'   ? RSPN_ERROR
                  : severity == 'w' ? RSPN_WARNING
                                    : RSPN_NOTE,
                  rspn_value_text(finding, "id"), rspn_value_text(finding, "where"), RSPN_NOWHERE,
                  rspn_value_text(finding, "fix"), "%s", rspn_value_text(finding, "message"));
    }
}

static void price_changes(const rspn_answer *answer, const rspn_audit *audit,
                          const rspn_scenario *scenario, rspn_value *job)
{
    double undone_s = 0;
    double changed_s = 0;
    if (!rspn_price_changes(audit, scenario, &undone_s, &changed_s))
        return;
    rspn_add_number(answer->arena, job, "undone_step_s", undone_s);
    rspn_add_number(answer->arena, job, "changed_step_s", changed_s);
}

static bool has_slow_clock(const rspn_audit *audit)
{
    for (int i = 0; i < audit->flaws.count; i++) {
        const rspn_mends *mends = &audit->flaws.items[i]->mends;
        if (mends->count > 0 && mends->items[0].kind == RSPN_MEND_GPU && mends->items[0].bad > 0)
            return true;
    }
    return false;
}

/* A layout that suited the damage would hide what the changes cost the job that was running. */
static bool lay_out(const rspn_answer *answer, const rspn_audit *audit, rspn_scenario scenario,
                    const rspn_job_spec *given, rspn_error *err)
{
    rspn_ints gpus = {0};
    rspn_scenario before = scenario;
    rspn_error unused;
    bool undone = rspn_value_get(answer->root, "against") != NULL &&
                  rspn_undo_changes(audit, &before, &unused);
    if (!rspn_allot(audit->arena, scenario.graph, &given, 1, &gpus, err) ||
        !rspn_complete_layout(audit->arena, undone ? before.graph : scenario.graph, given, &gpus,
                              scenario.options.seed, scenario.jobs, err))
        return false;
    const rspn_job_spec *job = &scenario.jobs->spec;
    if (given->dp == 0)
        rspn_assume(answer, rspn_arena_printf(audit->arena,
                                              "The layout was chosen, as tp %d, pp %d, dp %d, for "
                                              "the nodes that are there now%s.",
                                              job->tp, job->pp, job->dp,
                                              undone ? " with their changes undone" : ""));
    return true;
}

static bool review_job(const rspn_answer *answer, rspn_audit *audit, const rspn_job *job,
                       uint64_t seed, rspn_error *err)
{
    enum { STEPS = 16 };
    const rspn_cluster *cluster = audit->census->cluster;
    const char *text = NULL;
    if (cluster == NULL && !rspn_draft_cluster(audit->census, &text, &cluster))
        return false;
    rspn_placed_job placed = {0};
    rspn_scenario scenario = {cluster->graph, &placed, 1, {.seed = seed, .steps = STEPS}};
    double step_s = 0;
    double mended_s = 0;
    if (!lay_out(answer, audit, scenario, &job->spec, err) ||
        !rspn_check_job(audit, &scenario, &step_s, err) ||
        !rspn_price_flaws(audit, &scenario, &mended_s, err))
        return false;
    rspn_value *map = rspn_add(answer->arena, answer->root, "job", RSPN_MAP);
    rspn_add_text(answer->arena, map, "name", placed.spec.name);
    rspn_add_number(answer->arena, map, "gpus", rspn_job_gpus(&placed.spec));
    rspn_add_number(answer->arena, map, "step_s", step_s);
    rspn_add_number(answer->arena, map, "mended_step_s", mended_s);
    if (rspn_value_get(answer->root, "against") != NULL)
        price_changes(answer, audit, &scenario, map);
    if (has_slow_clock(audit))
        rspn_assume(answer, "A GPU's compute takes as much longer as its clock is lower. Kernels "
                            "that wait on memory lose less.");
    rspn_add_flag(answer->arena, answer->root, "validated", false);
    /* The cluster's own findings are ranked with the rest. */
    rspn_answer notes = *answer;
    notes.findings = rspn_value_new(answer->arena, RSPN_LIST);
    rspn_assume_flows(&notes, cluster, seed);
    rspn_assume(answer,
                "A finding's cost is what it would add to the step if it were the only one.");
    return rspn_add_step_range(answer, &scenario, map, err);
}

typedef struct {
    const rspn_flaw *flaw;
    int order;
} ranked;

/* Errors, since the job would not run; then changes; then by cost; then warnings before notes. */
static int by_rank(const void *first, const void *second)
{
    const ranked *a = first;
    const ranked *b = second;
    int order = rspn_order(b->flaw->severity == RSPN_ERROR, a->flaw->severity == RSPN_ERROR);
    order = order != 0 ? order : rspn_order(b->flaw->change, a->flaw->change);
    order = order != 0 ? order : rspn_order(b->flaw->cost_s, a->flaw->cost_s);
    order = order != 0 ? order : rspn_order(b->flaw->severity, a->flaw->severity);
    return order != 0 ? order : rspn_order(a->order, b->order);
}

static const char *why_unpriced(const rspn_flaw *flaw)
{
    if (flaw->unpriced != NULL)
        return flaw->unpriced;
    if (strcmp(flaw->fix, RSPN_A_GAIN) == 0)
        return "gains are not simulated";
    return strcmp(flaw->id, "paused") == 0 ? "it is not known as a NIC of the compute fabric"
                                           : "the model has no term for it";
}

static void write_flaw(const rspn_answer *answer, const rspn_flaw *flaw)
{
    rspn_arena *arena = answer->arena;
    rspn_hosts hosts = {flaw->hosts.list.items, flaw->hosts.list.count, 0};
    const char *message = flaw->message;
    const char *where = flaw->where;
    if (hosts.count > 0) {
        message = rspn_arena_printf(answer->scratch, "%s: %s",
                                    rspn_brief_list(answer->scratch, &hosts), message);
        where = rspn_arena_printf(answer->scratch, "%s%s%s",
                                  rspn_natural_list(answer->scratch, &hosts, ""),
                                  *where != '\0' ? " " : "", where);
    }
    rspn_find(arena, answer->findings, flaw->severity, flaw->id, flaw->place, message, flaw->fix);
    rspn_value *finding = answer->findings->last;
    rspn_value *place = rspn_value_get(finding, "where");
    if (where != NULL && *place->text != '\0')
        rspn_add_text(arena, finding, "source", place->text);
    if (where != NULL)
        place->text = rspn_arena_string(arena, where);
    if (flaw->priced)
        rspn_add_number(arena, finding, "cost_s", flaw->cost_s);
    else if (flaw->change && rspn_value_get(answer->root, "job") != NULL)
        rspn_add_text(arena, finding, "no_cost", why_unpriced(flaw));
    if (flaw->change || flaw->standing)
        rspn_add_text(arena, finding, "history", flaw->change ? "changed" : "standing");
    if (flaw->now != NULL && *flaw->now != '\0') {
        rspn_add_text(arena, finding, "before", flaw->before);
        rspn_add_text(arena, finding, "now", flaw->now);
    }
}

static void write_findings(const rspn_answer *answer, const rspn_audit *audit)
{
    ranked *all = RSPN_NEW(audit->arena, ranked, audit->flaws.count);
    for (int i = 0; i < audit->flaws.count; i++)
        all[i] = (ranked){audit->flaws.items[i], i};
    qsort(all, (size_t)audit->flaws.count, sizeof *all, by_rank);
    for (int i = 0; i < audit->flaws.count; i++)
        if (!all[i].flaw->repeat)
            write_flaw(answer, all[i].flaw);
}

void rspn_write_files(const rspn_answer *answer, const rspn_captures *captures, bool earlier)
{
    rspn_value *files = earlier ? rspn_value_get(answer->root, "files")
                                : rspn_add(answer->arena, answer->root, "files", RSPN_LIST);
    for (int i = 0; i < captures->count; i++) {
        rspn_value *file = rspn_add(answer->arena, files, NULL, RSPN_MAP);
        rspn_add_text(answer->arena, file, "path", captures->items[i].path);
        rspn_add_text(answer->arena, file, "format", captures->items[i].format);
        if (earlier)
            rspn_add_flag(answer->arena, file, "earlier", true);
    }
}

/* So that no findings is not taken for more than it is. */
static void write_scope(const rspn_answer *answer, const rspn_census *census)
{
    rspn_value *map = rspn_add(answer->arena, answer->root, "checked", RSPN_MAP);
    int switches = 0;
    int hosts = 0;
    int settings = 0;
    for (int i = 0; i < census->estate.devices.count; i++)
        switches += rspn_is_switch(&census->estate, i) && !census->estate.assumed;
    for (int i = 0; i < census->machines.count; i++) {
        const rspn_machine *machine = &census->machines.items[i];
        hosts += machine->gpus + machine->nics.count + machine->seen.interfaces.count > 0;
        settings += machine->seen.variables.count + machine->seen.sysctls.count;
    }
    rspn_add_number(answer->arena, map, "files", census->captures->count);
    rspn_add_number(answer->arena, map, "nodes", census->estate.nodes.count);
    rspn_add_number(answer->arena, map, "hosts_inside", hosts);
    rspn_add_number(answer->arena, map, "switches", switches);
    rspn_add_number(answer->arena, map, "cables",
                    census->estate.assumed ? 0 : census->estate.cables.count);
    rspn_add_number(answer->arena, map, "settings", settings);
}

/* Whether the file, or a folder that was searched on the way to it, is `other`. */
static bool lies_in(rspn_arena *arena, const rspn_capture *capture, const char *other)
{
    char *path = rspn_arena_string(arena, capture->path);
    for (int level = 0; level < capture->depth && strrchr(path, '/') != NULL; level++) {
        if (rspn_same_file(path, other))
            return true;
        *strrchr(path, '/') = '\0';
    }
    return false;
}

/* The plan or the earlier capture may lie in the folder of captures, and is not one of them. */
static void leave_out(rspn_arena *arena, rspn_captures *captures, const char *other)
{
    int kept = 0;
    for (int i = 0; i < captures->count; i++)
        if (other == NULL || !lies_in(arena, &captures->items[i], other))
            captures->items[kept++] = captures->items[i];
    captures->count = kept;
}

static bool find_job(const rspn_captures *captures, const rspn_job **job, rspn_error *err)
{
    for (int i = 0; i < captures->count; i++) {
        const rspn_capture *capture = &captures->items[i];
        if (capture->job != NULL && *job != NULL && capture->depth == 0)
            return rspn_fail(err, "conflicting-files", RSPN_NOWHERE,
                             "`%.200s` is a second job" RSPN_HELP "check one at a time",
                             capture->path);
        *job = *job == NULL && capture->depth == 0 ? capture->job : *job;
    }
    return true;
}

static bool check(const rspn_answer *answer, const void *context, rspn_error *err)
{
    const request *asked = context;
    rspn_import_options merging = RSPN_IMPORT_OPTIONS_INIT;
    rspn_options_take(&merging, sizeof merging, asked->options.merging);
    const rspn_job *job = asked->options.job;
    rspn_captures captures = {0};
    rspn_census census;
    if (!rspn_read_captures(answer->scratch, asked->paths, asked->count, &merging, &captures, err))
        return false;
    leave_out(answer->scratch, &captures, asked->options.against);
    if (!find_job(&captures, &job, err) ||
        !rspn_census_make(answer->scratch, &captures, &merging, &census, err))
        return false;
    rspn_audit audit = {answer->scratch, &census, &census.estate,
                        .homes = rspn_find_homes(answer->scratch, &census.estate)};
    rspn_write_files(answer, &captures, false);
    write_scope(answer, &census);
    rspn_check_capture(&audit);
    note_unchecked(&audit);
    if (!rspn_check_against(answer, &audit, asked->options.against, err) ||
        (job != NULL && !review_job(answer, &audit, job, asked->options.seed, err)))
        return false;
    adopt(&audit, census.findings);
    adopt(&audit, census.cluster != NULL ? census.cluster->findings : NULL);
    write_findings(answer, &audit);
    for (int i = 0; i < census.assumptions.count; i++)
        rspn_assume(answer, census.assumptions.items[i]);
    return true;
}

rspn_status rspn_check(const char *const *paths, int count, const rspn_check_options *options,
                       rspn_result **out, rspn_error *err)
{
    request asked = {paths, count, RSPN_CHECK_OPTIONS_INIT};
    rspn_options_take(&asked.options, sizeof asked.options, options);
    return rspn_ask("railspine.check/1", check, &asked, out, err);
}
