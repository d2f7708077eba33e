/* How long is a training step? This is both C and C++. */
#include <stdio.h>

#include <railspine/railspine.h>

int main(int argc, char **argv)
{
    rspn_simulate_options options = RSPN_SIMULATE_OPTIONS_INIT;
    options.no_advice = true;
    rspn_cluster *cluster = NULL;
    rspn_job *job = NULL;
    rspn_result *result = NULL;
    rspn_error err;

    rspn_status status = rspn_cluster_load("dgx-h100:32", NULL, &cluster, &err);
    if (status == RSPN_OK)
        status = rspn_job_load(argc > 1 ? argv[1] : "llama3-70b", NULL, &job, &err);
    const rspn_job *jobs[] = {job};
    if (status == RSPN_OK)
        status = rspn_simulate(cluster, jobs, 1, &options, &result, &err);
    if (status == RSPN_OK)
        printf("A step takes %.2f s\n", rspn_result_number(result, "jobs[0].step_s"));
    else
        fprintf(stderr, "%s: %s\n", err.code, err.message);

    rspn_result_free(result);
    rspn_job_free(job);
    rspn_cluster_free(cluster);
    return status == RSPN_OK ? 0 : 1;
}
