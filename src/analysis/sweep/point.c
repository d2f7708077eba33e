/* Runs the points of a sweep, and keeps the finished ones in a folder, one to a file. Each file is
 * written whole or not at all, so a sweep may be killed at any time, and shards on many nodes can
 * share a folder without locks. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <railspine/version.h>

#include "analysis/simulate/simulate.h"
#include "analysis/simulate/straddling.h"
#include "analysis/sweep/sweep.h"
#include "base/io/emit.h"
#include "base/util/buffer.h"
#include "base/util/label.h"
#include "base/util/numeric.h"
#include "base/util/threads.h"
#include "sim/training/layout.h"

/* The name is a hash of all that decides the point, so a stale file is never read. It is taken from
 * the inputs as loaded, which hold the present contents of any files that they name. */
static const char *point_path(rspn_arena *arena, const rspn_sweep_grid *grid,
                              const rspn_sweep_inputs *loaded)
{
    const rspn_job_spec *job = &loaded->job->spec;
    rspn_buffer all = {.arena = arena};
    rspn_buffer_printf(&all, "%s %" PRIu64 " %s\n", RSPN_VERSION, grid->options.seed, job->name);
    rspn_emit_json(&all, rspn_cluster_spec_write(arena, &loaded->cluster->spec));
    rspn_emit_json(&all, job->document);
    for (const rspn_field *field = rspn_catalog_fields(RSPN_MODELS); field->key != NULL; field++) {
        const char *member = (const char *)&job->model + field->offset;
        if (field->kind != RSPN_FIELD_TEXT)
            rspn_buffer_printf(&all, "%d ",
                               field->kind == RSPN_FIELD_FLAG ? *(const bool *)member
                                                              : *(const int *)member);
    }
    return rspn_arena_printf(arena, "%s/%016" PRIx64 ".point", grid->options.folder,
                             rspn_hash_text(0, rspn_buffer_text(&all)));
}

bool rspn_sweep_folder_open(const char *folder, rspn_error *err)
{
    struct stat found;
    int fault = mkdir(folder, 0777) == 0 ? 0 : errno;
    if (fault == EEXIST)
        fault = stat(folder, &found) == 0 && S_ISDIR(found.st_mode) ? 0 : ENOTDIR;
    if (fault != 0)
        rspn_error_describe(err, RSPN_E_SYSTEM, "cannot-write", RSPN_NOWHERE,
                            "cannot keep the points in `%.400s`: %s", folder, strerror(fault));
    return fault == 0;
}

/* A line for each figure, which reads back to the bit; then the two texts, and a checksum. */
static const char *point_text(rspn_arena *arena, const rspn_point_outcome *outcome)
{
    rspn_buffer out = {.arena = arena};
    for (int i = 0; i < RSPN_POINT_FIGURES; i++)
        rspn_buffer_printf(&out, "%.17g\n", outcome->figures[i]);
    rspn_buffer_printf(&out, "%s\n%s\n", outcome->bottleneck, outcome->invalid);
    uint64_t checksum = rspn_hash_text(0, rspn_buffer_text(&out));
    rspn_buffer_printf(&out, "%016" PRIx64 "\n", checksum);
    return rspn_buffer_text(&out);
}

static bool keep_point(rspn_arena *arena, const char *path, const rspn_point_outcome *outcome,
                       rspn_error *err)
{
    return rspn_text_save(point_text(arena, outcome), path, err) == RSPN_OK;
}

static const char *take_line(const char *text, char *line, size_t size)
{
    size_t length = strcspn(text, "\n");
    snprintf(line, size, "%.*s", (int)length, text);
    return text + length + (text[length] == '\n');
}

bool rspn_sweep_recall(rspn_arena *arena, const char *path, rspn_point_outcome *outcome)
{
    char text[4 * sizeof *outcome];
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return false;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    rspn_point_outcome read;
    const char *at = text;
    for (int i = 0; i < RSPN_POINT_FIGURES; i++) {
        char line[32];
        at = take_line(at, line, sizeof line);
        read.figures[i] = strtod(line, NULL);
    }
    at = take_line(at, read.bottleneck, sizeof read.bottleneck);
    take_line(at, read.invalid, sizeof read.invalid);
    if (strcmp(point_text(arena, &read), text) != 0)
        return false;
    *outcome = read;
    return true;
}

/* A point's file, or the draft of one that a killed sweep left. */
static bool is_point(const char *name)
{
    size_t digits = strspn(name, "0123456789abcdef");
    return digits == 2 * sizeof(uint64_t) &&
           strncmp(name + digits, ".point", strlen(".point")) == 0;
}

void rspn_sweep_forget(const char *folder)
{
    DIR *listing = opendir(folder);
    if (listing == NULL)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(listing)) != NULL;)
        if (is_point(entry->d_name))
            unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(folder);
}

typedef struct {
    const rspn_sweep_grid *grid;
    rspn_sweep_point *points;
    bool only_recall;
} point_batch;

bool rspn_sweep_scenario(rspn_arena *arena, const rspn_sweep_grid *grid,
                         const rspn_settings *settings, rspn_scenario *out, rspn_error *err)
{
    rspn_sweep_inputs inputs;
    if (!rspn_sweep_load(arena, grid, settings, &inputs, err))
        return false;
    const rspn_job_spec *job = &inputs.job->spec;
    return rspn_scenario_prepare(arena, inputs.cluster->graph, &job, 1,
                                 rspn_usual_options(grid->options.seed), out, err);
}

/* As many replicas as the GPUs hold, in whole sets of experts. */
static int replicas_on(const rspn_job_spec *job, long long gpus)
{
    long long stage_gpus = (long long)job->tp * job->cp;
    long long expert_gpus = job->ep > 1 ? (long long)job->ep * rspn_expert_tp(job) : 1;
    long long replicas = gpus / stage_gpus / job->pp;
    while (replicas > 0 && replicas * stage_gpus % expert_gpus != 0)
        replicas--;
    return (int)replicas;
}

static bool grow_job(rspn_arena *arena, rspn_scaling scaling, const rspn_job_spec *job, int gpus,
                     rspn_settings *settings, rspn_error *err)
{
    int replicas = replicas_on(job, gpus);
    if (replicas == 0)
        return rspn_fail(err, "job-too-large", RSPN_NOWHERE,
                         "%s GPUs are too few for tp %d, cp %d, pp %d and ep %d",
                         rspn_label_count(gpus).text, job->tp, job->cp, job->pp, job->ep);
    double sharers = scaling == RSPN_SCALING_STRONG ? replicas : job->dp;
    double micro_batches = job->global_batch / sharers / job->micro_batch;
    if (scaling == RSPN_SCALING_STRONG && micro_batches < 1)
        return rspn_fail(err, "batch-too-small", RSPN_NOWHERE,
                         "a global batch of %s is less than a micro-batch for each of %s replicas",
                         rspn_label_count(job->global_batch).text, rspn_label_count(replicas).text);
    rspn_settings chosen = rspn_chosen_settings(arena, job);
    rspn_settings_append(arena, settings, &chosen);
    RSPN_PUSH(arena, *settings, rspn_arena_printf(arena, "job.parallel.dp=%d", replicas));
    RSPN_PUSH(arena, *settings,
              rspn_arena_printf(arena, "job.batch.global=%.0f",
                                fmax(1, round(micro_batches)) * job->micro_batch * replicas));
    if (job->nodes.count > 0)
        RSPN_PUSH(arena, *settings, "job.nodes=null");
    return true;
}

/* The file's names and racks hold only for its own size, so they are dropped. */
static void grow_cluster(rspn_arena *arena, const rspn_node_group *group, int nodes,
                         rspn_settings *settings)
{
    RSPN_PUSH(arena, *settings, rspn_arena_printf(arena, "cluster.nodes.count=%d", nodes));
    if (group->names.count > 0)
        RSPN_PUSH(arena, *settings, "cluster.nodes.names=null");
    if (group->domains.count > 0)
        RSPN_PUSH(arena, *settings, "cluster.nodes.domains=null");
    if (group->domain > group->gpus || group->rack_sizes.count > 0)
        RSPN_PUSH(arena, *settings, "cluster.nodes.racks=null");
}

bool rspn_sweep_point_settings(rspn_arena *arena, const rspn_sweep_grid *grid,
                               const rspn_sweep_point *point, rspn_settings *out, rspn_error *err)
{
    *out = (rspn_settings){0};
    rspn_settings_append(arena, out, &point->settings);
    if (point->nodes == 0)
        return true;
    rspn_scenario base;
    if (!rspn_sweep_scenario(arena, grid, &point->settings, &base, err) ||
        !rspn_sweep_check_can_grow(base.graph->spec, err))
        return false;
    const rspn_node_group *group = &base.graph->spec->groups.items[0];
    grow_cluster(arena, group, point->nodes, out);
    return grow_job(arena, grid->options.scaling, &base.jobs[0].spec, point->nodes * group->gpus,
                    out, err);
}

/* Copies the text onto one line, as a point's file needs. */
static void copy_line(char *to, size_t size, const char *text)
{
    snprintf(to, size, "%s", text);
    for (; *to != '\0'; to++)
        if ((unsigned char)*to < ' ')
            *to = ' ';
}

static bool simulate(rspn_arena *arena, const rspn_sweep_grid *grid,
                     const rspn_sweep_inputs *inputs, rspn_point_outcome *out, rspn_error *err)
{
    rspn_scenario scenario;
    rspn_evaluation evaluation;
    const rspn_job_spec *given = &inputs->job->spec;
    if (!rspn_scenario_run(arena, inputs->cluster->graph, &given, 1,
                           rspn_usual_options(grid->options.seed), &scenario, &evaluation, err))
        return false;
    rspn_arena_free(evaluation.traffic_arena);
    const rspn_job_spec *spec = &scenario.jobs->spec;
    const rspn_job_figures *job = evaluation.jobs;
    *out = (rspn_point_outcome){
        .figures = {
            [RSPN_POINT_GPUS] = rspn_job_gpus(spec),
            [RSPN_POINT_NODES] = rspn_node_count(scenario.graph),
            [RSPN_POINT_TP] = spec->tp,
            [RSPN_POINT_PP] = spec->pp,
            [RSPN_POINT_DP] = spec->dp,
            [RSPN_POINT_BATCH] =
                spec->mode == RSPN_INFERENCE ? round(job->serving.state.users) : spec->global_batch,
            [RSPN_POINT_STEP_S] = job->step.step_s,
            [RSPN_POINT_COMPUTE_S] = job->step.compute_s,
            [RSPN_POINT_BUBBLE_S] = job->step.bubble_s,
            [RSPN_POINT_TOKENS_PER_S] = job->tokens_per_s,
            [RSPN_POINT_NET_TOKENS_PER_S] = job->net_tokens_per_s,
            [RSPN_POINT_MFU] = job->mfu,
            [RSPN_POINT_IDLE_SHARE] = fmax(0, 1 - job->step.compute_s / job->step.step_s),
            [RSPN_POINT_MEMORY_BYTES] = round(job->memory.needed.total_bytes),
            [RSPN_POINT_FITS] = rspn_memory_fits(job->memory),
            [RSPN_POINT_VALIDATED] =
                rspn_validation_of(arena, &scenario, rspn_network_share(&job->step)).validated,
            [RSPN_POINT_STRADDLES] = rspn_straddling_costs(arena, &scenario),
            [RSPN_POINT_MEETS_SLO] = rspn_serves_well(spec, job),
            [RSPN_POINT_FIRST_TOKEN_S] = job->serving.state.first_token.time_s,
            [RSPN_POINT_PER_TOKEN_S] = job->serving.state.per_token.time_s,
        }};
    copy_line(out->bottleneck, sizeof out->bottleneck,
              job->bottleneck != NULL ? job->bottleneck : "compute");
    return true;
}

/* False if the machine or the command is at fault, and not the point. */
static bool mark_invalid(rspn_sweep_point *point, const rspn_error *err)
{
    copy_line(point->outcome.invalid, sizeof point->outcome.invalid, err->message);
    return err->status == RSPN_E_INPUT && strcmp(err->code, "overwrites-input") != 0;
}

static bool run_point(rspn_arena *arena, int index, void *context, rspn_error *err)
{
    const point_batch *work = context;
    const rspn_sweep_grid *grid = work->grid;
    rspn_sweep_point *point = &work->points[index];
    rspn_settings settings;
    rspn_sweep_inputs inputs;
    if (!rspn_sweep_point_settings(arena, grid, point, &settings, err) ||
        !rspn_sweep_load(arena, grid, &settings, &inputs, err))
        return mark_invalid(point, err);
    const char *path = grid->options.folder != NULL ? point_path(arena, grid, &inputs) : NULL;
    if (path != NULL && rspn_sweep_recall(arena, path, &point->outcome))
        return true;
    point->missing = work->only_recall;
    if (point->missing)
        return true;
    return (simulate(arena, grid, &inputs, &point->outcome, err) || mark_invalid(point, err)) &&
           (path == NULL || keep_point(arena, path, &point->outcome, err));
}

bool rspn_sweep_run(rspn_arena *arena, const rspn_sweep_grid *grid, rspn_sweep_point *points,
                    int count, const char *things, bool only_recall, rspn_error *err)
{
    point_batch work = {grid, points, only_recall};
    return rspn_tasks_run(arena, &(rspn_tasks){run_point, &work, count, things, 0}, err);
}
