/* How time and memory grow with the cluster. Each run is its own process, from reading the
 * cluster to the finished result, and sizes are compared within this one invocation. */
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <railspine/railspine.h>

enum { REPEATS = 9 };

#define MOST_GROWTH 15.0
#define MOST_BYTES 0x1p30

typedef struct {
    const char *model, *routing;
    int gpus, pp;
    bool advice;
} workload;

typedef struct {
    double seconds, peak_bytes;
} cost;

/* Each replica runs 16 micro-batches, so the work for each GPU is the same at every size. */
static bool simulate(workload work)
{
    char cluster_text[128];
    char job_text[160];
    int dp = work.gpus / 8 / work.pp;
    snprintf(cluster_text, sizeof cluster_text,
             "{nodes: {type: dgx-h100, count: %d}, fabric: {routing: %s}}", work.gpus / 8,
             work.routing);
    snprintf(job_text, sizeof job_text,
             "{model: %s, parallel: {tp: 8, pp: %d, dp: %d}, batch: {global: %d}}", work.model,
             work.pp, dp, 16 * dp);
    rspn_load_options cluster_options = RSPN_LOAD_OPTIONS_INIT;
    rspn_load_options job_options = RSPN_LOAD_OPTIONS_INIT;
    rspn_simulate_options options = RSPN_SIMULATE_OPTIONS_INIT;
    cluster_options.text = cluster_text;
    job_options.text = job_text;
    options.no_advice = !work.advice;
    rspn_cluster *cluster = NULL;
    rspn_job *job = NULL;
    rspn_result *result = NULL;
    rspn_error err;
    bool done =
        rspn_cluster_load("cluster", &cluster_options, &cluster, &err) == RSPN_OK &&
        rspn_job_load("job", &job_options, &job, &err) == RSPN_OK &&
        rspn_simulate(cluster, (const rspn_job *[]){job}, 1, &options, &result, &err) == RSPN_OK;
    if (!done)
        fprintf(stderr, "%s\n", err.message);
    rspn_result_free(result);
    rspn_job_free(job);
    rspn_cluster_free(cluster);
    return done;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

/* Infinite if the run fails. */
static cost run_once(workload work)
{
    cost spent = {INFINITY, INFINITY};
    int ends[2];
    if (pipe(ends) != 0)
        return spent;
    pid_t child = fork();
    if (child == 0) {
        struct rusage usage;
        if (simulate(work) && getrusage(RUSAGE_SELF, &usage) == 0)
            spent = (cost){seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
                           1024.0 * (double)usage.ru_maxrss};
        _exit(write(ends[1], &spent, sizeof spent) != sizeof spent);
    }
    close(ends[1]);
    if (read(ends[0], &spent, sizeof spent) != sizeof spent)
        spent = (cost){INFINITY, INFINITY};
    close(ends[0]);
    waitpid(child, NULL, 0);
    return spent;
}

/* A sample is the mean of so many runs. Short and long samples cannot be compared by their best,
 * since only a short one can miss all of a shared machine's busy moments. */
static cost measure(workload work, int runs)
{
    cost best = {INFINITY, INFINITY};
    for (int i = 0; i < REPEATS; i++) {
        cost spent = {0, 0};
        for (int run = 0; run < runs; run++) {
            cost once = run_once(work);
            spent = (cost){spent.seconds + once.seconds / runs,
                           fmax(spent.peak_bytes, once.peak_bytes)};
        }
        best = (cost){fmin(best.seconds, spent.seconds), fmin(best.peak_bytes, spent.peak_bytes)};
    }
    printf("%-12s %-9s %6d GPUs %-12s %8.3f s %7.1f MiB\n", work.model, work.routing, work.gpus,
           work.advice ? "with advice" : "", best.seconds, best.peak_bytes / 0x1p20);
    fflush(stdout);
    return best;
}

static bool grows_in_step(const char *routing)
{
    cost small = measure((workload){"llama3-70b", routing, 1024, 4, false}, 10);
    cost large = measure((workload){"llama3-70b", routing, 10240, 4, false}, 1);
    double time_growth = large.seconds / small.seconds;
    double memory_growth = large.peak_bytes / small.peak_bytes;
    printf("  10x the GPUs: %.1fx the time, %.1fx the memory (target: at most %.0fx)\n",
           time_growth, memory_growth, MOST_GROWTH);
    return time_growth <= MOST_GROWTH && memory_growth <= MOST_GROWTH;
}

int main(void)
{
    bool met = grows_in_step("adaptive");
    met = grows_in_step("ecmp") && met;
    measure((workload){"llama3-405b", "adaptive", 16384, 16, false}, 1);
    met = measure((workload){"llama3-405b", "adaptive", 16384, 16, true}, 1).peak_bytes <
              MOST_BYTES &&
          met;
    puts(met ? "Every target is met, 16,384 GPUs in under 1 GiB among them."
             : "A target is MISSED.");
    return !met;
}
