/* Fits the catalog's `fitted` constants to published measurements, and prints them for data/.
 * usage: fit FOLDER [--hold-out]
 * With --hold-out it fits once without each source, and prints the errors on the runs left out. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numeric.h"
#include "measurements.h"

enum { BANDS = 3 };

/* Keeps a constant that the data hardly show from drifting to cover for another. */
#define PRIOR_WEIGHT 1.0

typedef struct {
    rspn_shelf shelf;
    const char *entries; /* that share it, with a space after each */
    const char *key;
    double prior;  /* from NCCL's tuning table where it has one, else a round guess */
    bool reroutes; /* it is built into capacities or paths */
} constant;

#define AMPERE "a100-80gb a100-40gb "
#define HOPPER "h100 h200 gh200 "
#define BLACKWELL "b200 b300 gb200 gb300 "

static const constant constants[] = {
    {RSPN_GPUS, AMPERE, "launch", 6.6e-6, false},
    {RSPN_GPUS, AMPERE, "hop_latency", 0.6e-6, false},
    {RSPN_GPUS, AMPERE, "ramp", 2e-6, false},
    {RSPN_GPUS, AMPERE, "ll_limit", 87.7e9, false},
    {RSPN_GPUS, HOPPER, "launch", 6.6e-6, false},
    {RSPN_GPUS, HOPPER, "hop_latency", 0.6e-6, false},
    {RSPN_GPUS, HOPPER, "ramp", 2e-6, false},
    {RSPN_GPUS, HOPPER, "nvls_efficiency", 0.85, true},
    {RSPN_GPUS, HOPPER, "pair_nvls_tree_channel", 57.7e9, false},
    {RSPN_GPUS, BLACKWELL, "launch", 6.6e-6, false},
    {RSPN_GPUS, BLACKWELL, "hop_latency", 0.6e-6, false},
    {RSPN_GPUS, BLACKWELL, "ramp", 2e-6, false},
    {RSPN_GPUS, BLACKWELL, "nvls_efficiency", 0.74, true},
    {RSPN_GPUS, BLACKWELL, "pair_nvls_tree_channel", 96e9, false},
    {RSPN_GPUS, "mi300x ", "nvlink_efficiency", 0.8, true},
    {RSPN_NETWORKS, "infiniband roce ", "efficiency", 0.95, true},
    {RSPN_NETWORKS, "infiniband roce ", "ramp", 10e-6, false},
    {RSPN_NETWORKS, "roce ", "host_latency", 2e-6, true},
    {RSPN_NETWORKS, "efa ", "efficiency", 0.95, true},
    {RSPN_NETWORKS, "efa ", "host_latency", 20e-6, true},
    {RSPN_NETWORKS, "efa ", "ramp", 10e-6, false},
    {RSPN_NETWORKS, "slingshot ", "efficiency", 0.95, true},
    {RSPN_NETWORKS, "slingshot ", "ramp", 10e-6, false},
    {RSPN_PROTOCOLS, "ll ", "network_hop", 5e-6, false},
    {RSPN_PROTOCOLS, "ll ll128 ", "network_step", 8e-6, false},
    {RSPN_PROTOCOLS, "ll ", "network_limit", 39e9, false},
    {RSPN_PROTOCOLS, "ll128 ", "launch", 7.4e-6, false},
    {RSPN_PROTOCOLS, "ll128 ", "local_hop", 0.65e-6, false},
    {RSPN_PROTOCOLS, "ll128 ", "network_hop", 8.5e-6, false},
    {RSPN_PROTOCOLS, "simple ", "launch", 8e-6, false},
    {RSPN_PROTOCOLS, "simple ", "local_hop", 2.8e-6, false},
    {RSPN_PROTOCOLS, "simple ", "network_hop", 14e-6, false},
    {RSPN_PROTOCOLS, "simple ", "network_step", 24e-6, false},
    {RSPN_LIBRARIES, "nccl ", "tree_efficiency", 0.92, false},
    {RSPN_LIBRARIES, "nccl ", "send_efficiency", 0.95, false},
    {RSPN_LIBRARIES, "nccl ", "ring_channel", 22e9, false},
    {RSPN_LIBRARIES, "nccl ", "gather_hop", 12.5e-6, false},
    {RSPN_LIBRARIES, "nccl ", "send_peer", 8e-6, false},
    {RSPN_LIBRARIES, "nccl ", "ramp_limit", 3e-3, false},
    {RSPN_LIBRARIES, "nccl ", "enqueue", 10e-6, false},
    {RSPN_LIBRARIES, "nccl ", "enqueue_gpu", 3e-6, false},
    {RSPN_LIBRARIES, "nccl ", "enqueue_send", 1e-6, false},
};

typedef struct {
    rspn_arena *arena;
    series_list all;
    const char *held_out; /* a source */
    double values[RSPN_COUNT(constants)];
    rspn_error *err;
} fitting;

static const rspn_field *field_of(const constant *which)
{
    const rspn_field *field = rspn_catalog_fields(which->shelf);
    while (strcmp(field->key, which->key) != 0)
        field++;
    return field;
}

/* The nth place where a run's cluster has the constant; NULL past the last. */
static double *slot(rspn_cluster_spec *spec, const constant *which, int nth)
{
    const struct {
        rspn_shelf shelf;
        const char **entry; /* its name comes first */
    } entries[] = {
        {RSPN_GPUS, &spec->groups.items[0].gpu.name}, {RSPN_NETWORKS, &spec->fabric.network.name},
        {RSPN_LIBRARIES, &spec->library.name},        {RSPN_PROTOCOLS, &spec->protocols[0].name},
        {RSPN_PROTOCOLS, &spec->protocols[1].name},   {RSPN_PROTOCOLS, &spec->protocols[2].name}};
    for (int i = 0; i < RSPN_COUNT(entries); i++) {
        size_t length = strlen(*entries[i].entry);
        for (const char *name = which->entries; *name != '\0'; name = strchr(name, ' ') + 1)
            if (entries[i].shelf == which->shelf && strncmp(name, *entries[i].entry, length) == 0 &&
                name[length] == ' ' && nth-- == 0)
                return (double *)((char *)entries[i].entry + field_of(which)->offset);
    }
    return NULL;
}

static void set(fitting *work, int index, double value)
{
    work->values[index] = value;
    for (int i = 0; i < work->all.count; i++) {
        series *run = work->all.items[i];
        double *place = NULL;
        for (int nth = 0; (place = slot(&run->spec, &constants[index], nth)) != NULL; nth++) {
            *place = value;
            if (constants[index].reroutes) {
                rspn_arena_free(run->routed);
                run->routed = NULL;
            }
        }
    }
}

/* The log of predicted over measured. one-node.csv has times below any host's call, so for it the
 * kernel alone is predicted. */
static double residual(const fitting *work, series *run, point measured)
{
    const rspn_graph *graph = NULL;
    rspn_collective_options options = {.size = sizeof options, .algorithm = run->algorithm};
    rspn_transfer transfer;
    bool fresh = run->routed == NULL;
    if (fresh)
        run->routed = rspn_arena_child(work->arena);
    if ((fresh && !(rspn_graph_build(run->routed, &run->spec, NULL, &graph, work->err) &&
                    rspn_benchmark_open(run->routed, graph, run->op, &options, &run->benchmark,
                                        work->err))) ||
        !rspn_benchmark_prepare(&run->benchmark, measured.bytes, &transfer, work->err)) {
        fprintf(stderr, "%s: %s\n", run->name, work->err->message);
        exit(2);
    }
    double enqueue_s =
        run->set == ONE_NODE ? 0 : rspn_enqueue_s(transfer.plan, run->benchmark.gpus_per_process);
    return log(fmax(transfer.alone_s, enqueue_s) / measured.time_s);
}

static int band_of(double bytes)
{
    return (bytes >= 0x1p20) + (bytes >= 0x1p26);
}

/* Each band of each run counts once. An error counts in full up to about how much two healthy
 * clusters differ in that band, and less beyond; the square, which
 * keeps the worst runs in view, is capped because single rows can be several times slow. */
static double loss(const fitting *work)
{
    static const double usual_spread[BANDS] = {0.2, 0.15, 0.04};
    static const double weights[] = {[SCORED] = 1, [SLINGSHOT] = 0.5, [ONE_NODE] = 0.05};
    double total = 0;
    for (int i = 0; i < RSPN_COUNT(constants); i++)
        total += PRIOR_WEIGHT * pow(log(work->values[i] / constants[i].prior), 2);
    for (int i = 0; i < work->all.count; i++) {
        series *run = work->all.items[i];
        if (strcmp(run->source, work->held_out) == 0)
            continue;
        double sums[BANDS] = {0};
        double counts[BANDS] = {0};
        for (int k = 0; k < run->points.count; k++) {
            int band = band_of(run->points.items[k].bytes);
            double error = fabs(residual(work, run, run->points.items[k]));
            sums[band] += log1p(error / usual_spread[band]) + fmin(1, error * error);
            counts[band]++;
        }
        for (int band = 0; band < BANDS; band++)
            total += weights[run->set] * sums[band] / fmax(1, counts[band]);
    }
    return total;
}

/* A compass search: each constant in turn, up or down by a factor that shrinks. Constants lean on
 * each other, so it starts again from the large factor a few times. */
static void fit(fitting *work)
{
    for (int i = 0; i < RSPN_COUNT(constants); i++)
        set(work, i, constants[i].prior);
    double best = loss(work);
    for (int round = 0; round < 48; round++) {
        for (int i = 0; i < RSPN_COUNT(constants); i++) {
            const rspn_field *field = field_of(&constants[i]);
            double step = (field->unit == RSPN_UNIT_TIME ? 0.4 : 0.05) * pow(0.72, round % 12);
            for (int direction = -1; direction <= 1; direction += 2) {
                double before = work->values[i];
                set(work, i, fmin(field->most, before * exp(direction * step)));
                double tried = loss(work);
                if (tried < best - 1e-3) {
                    best = tried;
                    break;
                }
                set(work, i, before);
            }
        }
    }
}

static int ascending(const void *a, const void *b)
{
    return rspn_order(*(const double *)a, *(const double *)b);
}

static double quantile(const rspn_doubles *values, double share)
{
    qsort(values->items, (size_t)values->count, sizeof(double), ascending);
    double at = share * (values->count - 1);
    return (values->items[(int)floor(at)] + values->items[(int)ceil(at)]) / 2;
}

static void add_errors(const fitting *work, series *run, rspn_doubles by_band[BANDS])
{
    rspn_doubles errors[BANDS] = {{0}};
    for (int k = 0; k < run->points.count; k++)
        RSPN_PUSH(work->arena, errors[band_of(run->points.items[k].bytes)],
                  expm1(fabs(residual(work, run, run->points.items[k]))));
    for (int band = 0; band < BANDS; band++)
        if (errors[band].count > 0)
            RSPN_PUSH(work->arena, by_band[band], quantile(&errors[band], 0.5));
}

static void hold_out_each_source(fitting *work)
{
    rspn_names sources = {0};
    rspn_doubles errors[BANDS] = {{0}};
    for (int i = 0; i < work->all.count; i++) {
        work->held_out = work->all.items[i]->source;
        if (work->all.items[i]->set != SCORED ||
            !rspn_names_add(work->arena, &sources, work->held_out))
            continue;
        fit(work);
        for (int k = i; k < work->all.count; k++)
            if (work->all.items[k]->set == SCORED &&
                strcmp(work->all.items[k]->source, work->held_out) == 0)
                add_errors(work, work->all.items[k], errors);
    }
    for (int band = 0; band < BANDS && errors[band].count > 0; band++)
        printf("band %d, %d runs of %d sources: median %.1f%%, 90th percentile %.1f%%\n", band,
               errors[band].count, sources.list.count, 100 * quantile(&errors[band], 0.5),
               100 * quantile(&errors[band], 0.9));
}

static void print_constants(const fitting *work)
{
    for (int i = 0; i < RSPN_COUNT(constants); i++) {
        rspn_unit unit = field_of(&constants[i])->unit;
        double scale = unit == RSPN_UNIT_TIME ? 1e6 : unit == RSPN_UNIT_RATE ? 1e-9 : 1;
        printf("%s%s: %.3g%s\n", constants[i].entries, constants[i].key, work->values[i] * scale,
               unit == RSPN_UNIT_TIME   ? "us"
               : unit == RSPN_UNIT_RATE ? "GB/s"
                                        : "");
    }
}

static bool run_fit(rspn_arena *arena, void *context, rspn_error *err)
{
    char **arguments = context;
    fitting work = {.arena = arena, .held_out = "", .err = err};
    if (!read_measurements(arena, arguments[1], &work.all, err))
        return false;
    if (arguments[2] != NULL) {
        hold_out_each_source(&work);
    } else {
        fit(&work);
        print_constants(&work);
    }
    return true;
}

int main(int argc, char **argv)
{
    rspn_error err = {.message = "usage: fit FOLDER [--hold-out]"};
    if ((argc == 2 || (argc == 3 && strcmp(argv[2], "--hold-out") == 0)) &&
        rspn_guard(run_fit, argv, NULL, &err) == RSPN_OK)
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 2;
}
