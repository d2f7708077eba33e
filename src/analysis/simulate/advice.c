#include "analysis/simulate/advice.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/simulate/layouts.h"
#include "analysis/simulate/transport.h"
#include "base/util/numeric.h"
#include "base/util/threads.h"

/* Screening may cost this much to simulate, or half as much as the step itself did. Timing the
 * winners may cost the second. */
#define LEAST_BUDGET_S 0.7
#define WINNERS_BUDGET_S 0.25

enum { FEWEST_TRIALS = 3 };

typedef struct {
    const rspn_scenario *base;
    const rspn_step_time *base_time;
    const rspn_change *change;
    int turn; /* among the changes to the cluster, or among those to the job */
    double step_s, work_s;
    bool fits;
    bool possible; /* the change is valid and, if it is to the job, the job fits */
    bool faster;
    bool screened; /* timed on a few of ECMP's hashes, and without packets */
} change_trial;

static bool time_change(rspn_arena *arena, const rspn_scenario *varied, change_trial *trial,
                        rspn_error *err)
{
    rspn_step_time time;
    if (!rspn_scenario_time(arena, varied, &time, err))
        return false;
    const rspn_step_time *base = trial->base_time;
    trial->screened = varied->options.rough;
    trial->work_s = time.work_s;
    trial->step_s = time.step_s;
    /* Packets are taken to stretch its wait for the network as they do the base's. */
    double waited_s = base->step_s - base->packets_s - base->perfect_network_s;
    if (trial->screened && time.congested && waited_s > 0)
        trial->step_s +=
            base->packets_s * fmin(1, (time.step_s - time.perfect_network_s) / waited_s);
    /* A gain within two standard errors may be lucky hashes or samples. */
    double noise_s = 2 * hypot(rspn_step_error_s(&time), rspn_step_error_s(base));
    trial->faster = base->step_s - trial->step_s >
                    fmax(trial->screened ? 0 : noise_s, RSPN_LEAST_GAIN * base->step_s);
    return true;
}

static bool sets_key_under(const rspn_change *change, const char *start)
{
    return strncmp(change->settings.items[0], start, strlen(start)) == 0;
}

/* The first time, a change is screened if that is cheaper, unless only packets can show it. */
static bool try_change(rspn_arena *arena, int index, void *trials, rspn_error *err)
{
    change_trial *trial = (change_trial *)trials + index;
    const rspn_step_time *base = trial->base_time;
    rspn_scenario varied;
    if (!rspn_scenario_vary(arena, trial->base,
                            (rspn_variation){.settings = trial->change->settings}, &varied, err))
        return true;
    bool drawn = varied.graph->spec->fabric.routing == RSPN_ECMP &&
                 varied.options.seed == RSPN_NO_SEED && varied.options.draws == 0;
    varied.options.rough = !trial->screened && (base->packets_s != 0 || drawn) &&
                           !sets_key_under(trial->change, "cluster.fabric.transport");
    trial->fits = rspn_job_fits(varied.graph, &varied.jobs[0]);
    trial->possible = (trial->fits || varied.graph != trial->base->graph) &&
                      time_change(arena, &varied, trial, err);
    return true;
}

/* Runs the first trials, as many as the budget allows, and returns their count. They go in waves,
 * so that the count does not depend on the threads. `each_s` is a guess at one's cost, and may be
 * far out, so a wave takes only half of what is left. */
static int try_changes(rspn_arena *arena, change_trial *trials, int count, int fewest,
                       double each_s, double *budget_s)
{
    int done = 0;
    for (double spent_s = 0; done < count;) {
        int wave = (int)fmin(count - done, fmax(fewest - done, round(*budget_s / each_s / 2)));
        if (wave <= 0)
            break;
        rspn_tasks tasks = {try_change, trials + done, wave, "changes",
                            rspn_graph_count(trials->base->graph, RSPN_GPU)};
        rspn_tasks_run(arena, &tasks, NULL);
        for (int end = done + wave; done < end; done++) {
            spent_s += trials[done].work_s;
            *budget_s -= trials[done].work_s;
        }
        each_s = spent_s > 0 ? spent_s / done : each_s;
    }
    return done;
}

static int most_promising_first(const void *left, const void *right)
{
    const change_trial *a = left;
    const change_trial *b = right;
    const double keys[][2] = {{a->turn, b->turn},
                              {a->change->least_step_s, b->change->least_step_s},
                              {(double)(a->change - b->change), 0}};
    return rspn_order_by(keys, RSPN_COUNT(keys));
}

/* Changes to the cluster and to the job take turns, while the cluster's can gain anything. */
static void order_trials(change_trial *trials, int count, const rspn_step_time *time)
{
    bool waits =
        rspn_network_share(time) > RSPN_LEAST_GAIN || trials->base->graph->spec->faults.count > 0;
    int turns[] = {0, waits ? 0 : count};
    qsort(trials, (size_t)count, sizeof *trials, most_promising_first);
    for (int i = 0; i < count; i++)
        trials[i].turn = turns[sets_key_under(trials[i].change, "cluster.")]++;
    qsort(trials, (size_t)count, sizeof *trials, most_promising_first);
}

static int best_first(const void *left, const void *right)
{
    const change_trial *a = left;
    const change_trial *b = right;
    if (a->fits != b->fits)
        return b->fits - a->fits;
    return a->step_s != b->step_s ? rspn_order(a->step_s, b->step_s) : (int)(a->change - b->change);
}

void rspn_describe_settings(const rspn_answer *answer, rspn_value *map, const rspn_change *change,
                            const rspn_job_spec *job)
{
    rspn_settings chosen = rspn_chosen_settings(answer->scratch, job);
    rspn_value *settings =
        rspn_add_texts(answer->arena, map, "set", change->settings.items, change->settings.count);
    for (int i = 0; i < chosen.count; i++)
        if (!rspn_change_sets(change, chosen.items[i]))
            rspn_add_text(answer->arena, settings, NULL, chosen.items[i]);
}

void rspn_describe_change(const rspn_answer *answer, rspn_value *map, const rspn_change *change,
                          const rspn_job_spec *job)
{
    rspn_add_text(answer->arena, map, "change", change->text);
    rspn_describe_settings(answer, map, change, job);
}

static bool is_repeat(const rspn_changes *changes, int index)
{
    for (int i = 0; i < index; i++)
        if (strcmp(changes->items[i].text, changes->items[index].text) == 0)
            return true;
    return false;
}

static rspn_changes list_changes(rspn_arena *arena, const rspn_scenario *base, bool fits,
                                 bool congested)
{
    rspn_changes changes = {0};
    rspn_change remedy =
        fits ? (rspn_change){0} : rspn_find_remedy(arena, base->graph, base->jobs).change;
    if (remedy.settings.count > 0)
        RSPN_PUSH(arena, changes, remedy);
    rspn_propose_for_cluster(arena, base, &changes);
    if (congested)
        rspn_propose_for_transport(arena, base, &changes);
    rspn_propose_for_speed(arena, base, true, &changes);
    return changes;
}

/* Screens the most promising changes, and then times the winners in full, each while the budget
 * lasts. Returns how many were tried, which are then the best first. */
static int run_trials(const rspn_answer *answer, change_trial *trials, int count,
                      const rspn_step_time *time)
{
    if (count == 0)
        return 0;
    double budget_s = fmax(LEAST_BUDGET_S, time->work_s / 2);
    order_trials(trials, count, time);
    int tried = try_changes(answer->scratch, trials, count, FEWEST_TRIALS, time->work_s, &budget_s);
    qsort(trials, (size_t)tried, sizeof *trials, best_first);
    int screened = 0;
    budget_s = WINNERS_BUDGET_S;
    for (change_trial *trial = trials; trial < trials + tried; trial++)
        if (trial->possible && trial->faster && trial->screened)
            screened += 1 - try_changes(answer->scratch, trial, 1, 0, time->work_s, &budget_s);
    qsort(trials, (size_t)tried, sizeof *trials, best_first);
    if (tried < count)
        rspn_assume(answer,
                    "This step is slow to simulate, so only the %d most promising of %d changes "
                    "were tried.",
                    tried, count);
    if (screened > 0)
        rspn_assume(answer, "Gains are from fewer hashes than the step, and no packets; `--set` "
                            "times a change in full.");
    return tried;
}

void rspn_advise(const rspn_answer *answer, const rspn_scenario *base, const rspn_step_time *time)
{
    double step_s = time->step_s;
    bool fits = rspn_job_fits(base->graph, &base->jobs[0]);
    rspn_changes changes =
        list_changes(answer->scratch, base, fits, time->packets_s > RSPN_LEAST_GAIN * step_s);
    change_trial *trials = RSPN_NEW(answer->scratch, change_trial, changes.count + 1);
    int count = 0;
    for (int i = 0; i < changes.count; i++)
        if (!is_repeat(&changes, i))
            trials[count++] =
                (change_trial){.base = base, .base_time = time, .change = &changes.items[i]};
    count = run_trials(answer, trials, count, time);
    for (const change_trial *trial = trials; trial < trials + count; trial++) {
        if (!trial->possible)
            continue;
        bool helps = (trial->fits && !fits) || trial->faster;
        rspn_value *item =
            rspn_add(answer->arena, rspn_value_get(answer->root, helps ? "advice" : "no_gain"),
                     NULL, RSPN_MAP);
        rspn_describe_change(answer, item, trial->change, &base->jobs[0].spec);
        rspn_add_number(answer->arena, item, "step_s", trial->step_s);
        rspn_add_number(answer->arena, item, "gain", 1 - trial->step_s / step_s);
        rspn_add_flag(answer->arena, item, "fits", trial->fits);
        rspn_add_flag(answer->arena, item, "screened", trial->screened);
    }
}
