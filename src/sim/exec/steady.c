/* Steps that hardly differ prove nothing: jobs of nearly one length drift apart so slowly that
 * their first steps agree to 0.1%, and their sixteenth is 3% away. So jobs count as steady only if
 * they cannot drift, or if each has drifted through a whole step of every quicker one. */
#include "sim/exec/state.h"

enum { FEWEST_MIXED_STEPS = 4 };

#define ROUNDING 1e-7
#define PRECISION 0.005 /* of a mean */

static double mean_step_s(const rspn_job_state *job)
{
    return job->spent.at_s[RSPN_REAL] / job->time->steps;
}

/* All have just ended a step together, as they began. */
static bool are_in_lockstep(const rspn_sim_state *sim)
{
    const rspn_job_state *first = NULL;
    RSPN_EACH_OF (const rspn_job_state, job, sim->jobs) {
        if (!job->shares_links)
            continue;
        first = first != NULL ? first : job;
        if (fabs(job->spent.at_s[RSPN_REAL] / first->spent.at_s[RSPN_REAL] - 1) > ROUNDING)
            return false;
    }
    return true;
}

static bool is_mixed(const rspn_sim_state *sim, const rspn_job_state *job)
{
    const rspn_step_time *time = job->time;
    double error_s = (time->longest_s - time->shortest_s) / 2 / sqrt(time->steps);
    if (time->steps < FEWEST_MIXED_STEPS || error_s > PRECISION * mean_step_s(job))
        return false;
    RSPN_EACH_OF (const rspn_job_state, other, sim->jobs) {
        double ratio =
            other->shares_links && other != job ? mean_step_s(job) / mean_step_s(other) : 0;
        if (ratio >= 1 && fabs(ratio - round(ratio)) * time->steps < 1)
            return false;
    }
    return true;
}

bool rspn_jobs_are_steady(const rspn_sim_state *sim)
{
    bool mixed = true;
    RSPN_EACH_OF (const rspn_job_state, job, sim->jobs)
        mixed = mixed && (!job->shares_links || is_mixed(sim, job));
    return mixed || are_in_lockstep(sim);
}
