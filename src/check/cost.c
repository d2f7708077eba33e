#include "check/cost.h"

#include <math.h>

#include "check/mending.h"

/* Which findings a simulation mends. The rest are as they were found. */
typedef struct {
    bool changes;          /* those since an earlier capture, and not the others */
    bool none;             /* at all */
    const rspn_flaw *kept; /* may be NULL */
} trial;

static bool is_mended(const rspn_flaw *flaw, trial asked)
{
    return flaw->change == asked.changes && flaw != asked.kept && !asked.none;
}

/* Two findings may be of one fault. The one that is kept speaks first, and then those on trial. */
static rspn_edits edits_for(rspn_arena *arena, const rspn_audit *audit, trial asked)
{
    rspn_edits all = {0};
    rspn_map spoken = {0};
    for (int pass = 0; pass < (asked.changes ? 3 : 2); pass++) {
        for (int i = 0; i < audit->flaws.count; i++) {
            const rspn_flaw *flaw = audit->flaws.items[i];
            int turn = flaw->change != asked.changes ? 2 : flaw != asked.kept;
            for (int k = 0; turn == pass && k < flaw->mends.count; k++)
                if (rspn_map_intern(arena, &spoken, rspn_mend_key(&flaw->mends.items[k]), pass) ==
                    pass)
                    RSPN_PUSH(arena, all,
                              (rspn_edit){flaw->mends.items[k], !is_mended(flaw, asked)});
        }
    }
    return all;
}

static bool step_with(const rspn_audit *audit, rspn_scenario scenario, trial asked,
                      rspn_step_time *time, rspn_error *err)
{
    rspn_arena *scratch = rspn_arena_child(audit->arena);
    rspn_edits all = edits_for(scratch, audit, asked);
    rspn_step_outcome outcome;
    bool done = rspn_mend_scenario(scratch, &all, &scenario, err) &&
                rspn_step_simulate(scratch, scenario.graph, scenario.jobs, 1, scenario.options,
                                   &outcome, err);
    if (done)
        *time = outcome.jobs[0];
    rspn_arena_free(scratch);
    return done;
}

static void price_each(const rspn_audit *audit, const rspn_scenario *scenario, bool of_changes,
                       double mended_s)
{
    int tried = 0;
    for (int i = 0; i < audit->flaws.count; i++) {
        rspn_flaw *flaw = audit->flaws.items[i];
        rspn_step_time time = {0};
        rspn_error unused;
        if (flaw->change != of_changes || flaw->repeat || !rspn_is_modelled(scenario, flaw))
            continue;
        flaw->unpriced = "too many others came before it";
        if (tried++ >= RSPN_MOST_PRICED)
            continue;
        flaw->unpriced = "the job could not be simulated with it";
        flaw->priced =
            step_with(audit, *scenario, (trial){of_changes, .kept = flaw}, &time, &unused);
        flaw->cost_s = flaw->priced ? fmax(0, time.step_s - mended_s) : 0;
    }
    if (tried > RSPN_MOST_PRICED)
        rspn_census_assume(audit->census, "Only the first %d %s were given a cost.",
                           RSPN_MOST_PRICED, of_changes ? "changes" : "findings");
}

bool rspn_price_flaws(const rspn_audit *audit, const rspn_scenario *scenario, double *mended_s,
                      rspn_error *err)
{
    rspn_step_time time = {0};
    if (!step_with(audit, *scenario, (trial){0}, &time, err))
        return false;
    *mended_s = time.step_s;
    for (int i = 0; i < audit->flaws.count; i++) {
        rspn_flaw *flaw = audit->flaws.items[i];
        flaw->priced |= flaw->whole_wait;
        flaw->cost_s = flaw->whole_wait ? time.step_s - time.perfect_network_s : flaw->cost_s;
    }
    price_each(audit, scenario, false, *mended_s);
    return true;
}

bool rspn_price_changes(const rspn_audit *audit, const rspn_scenario *scenario, double *undone_s,
                        double *changed_s)
{
    rspn_step_time undone = {0};
    rspn_step_time changed = {0};
    rspn_error err;
    if (!step_with(audit, *scenario, (trial){.changes = true}, &undone, &err) ||
        !step_with(audit, *scenario, (trial){.changes = true, .none = true}, &changed, &err)) {
        rspn_census_assume(audit->census, "The changes could not be simulated: %s.", err.message);
        for (int i = 0; i < audit->flaws.count; i++)
            if (audit->flaws.items[i]->change)
                audit->flaws.items[i]->unpriced = "the changes could not be simulated";
        return false;
    }
    *undone_s = undone.step_s;
    *changed_s = changed.step_s;
    price_each(audit, scenario, true, *undone_s);
    return true;
}
