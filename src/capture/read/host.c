#include "capture/read/host.h"

#include <stdlib.h>

#include "base/util/numeric.h"

const char *const rspn_path_type_names[] = {"X", "NV", "PIX", "PXB", "PHB", "NODE", "SYS", NULL};

bool rspn_host_has_too_many(const char *things, int most, rspn_location location, rspn_error *err)
{
    return rspn_fail(err, "over-limit", location,
                     "one host has more than the limit of %d %s" RSPN_HELP
                     "put each host's output in its own file, or keep pdsh's prefixes",
                     most, things);
}

bool rspn_check_host_count(int count, rspn_location location, rspn_error *err)
{
    return count <= RSPN_MOST_FILE_HOSTS ||
           rspn_fail(err, "over-limit", location,
                     "the file describes more than the limit of %d hosts", RSPN_MOST_FILE_HOSTS);
}

const rspn_variable *rspn_variable_find(const rspn_variables *variables, const char *name)
{
    for (int i = variables->count - 1; i >= 0; i--)
        if (strcmp(variables->items[i].name, name) == 0)
            return &variables->items[i];
    return NULL;
}

int rspn_pci_count(const rspn_host_facts *host, rspn_pci_kind kind)
{
    int count = 0;
    RSPN_EACH_OF (const rspn_pci, entry, host->pci)
        count += entry->kind == kind;
    return count;
}

int rspn_most_nvlinks(const rspn_topo_matrix *matrix)
{
    int most = 0;
    for (int a = 0; a < matrix->gpus; a++)
        for (int b = 0; b < a; b++)
            most = rspn_max(most, rspn_pair_of(matrix, a, b)->nvlinks);
    return most;
}

rspn_gpu_facts *rspn_gpu_at(const rspn_gpu_list *gpus, const char *bus_id)
{
    RSPN_EACH_OF (rspn_gpu_facts, gpu, *gpus)
        if (strcmp(gpu->bus_id, bus_id) == 0)
            return gpu;
    return NULL;
}

bool rspn_gpus_merge(rspn_arena *arena, rspn_gpu_list *gpus, const rspn_gpu_facts *more,
                     rspn_error *err)
{
    rspn_gpu_facts *known = rspn_gpu_at(gpus, more->bus_id);
    if (known == NULL && gpus->count == RSPN_MOST_HOST_DEVICES)
        return rspn_host_has_too_many("GPUs", RSPN_MOST_HOST_DEVICES, more->location, err);
    if (known == NULL)
        RSPN_PUSH(arena, *gpus, *more);
    for (int field = 0; known != NULL && field < RSPN_GPU_FIELDS; field++) {
        if (more->fields[field] == NULL)
            continue;
        known->fields[field] = more->fields[field];
        known->locations[field] = more->locations[field];
    }
    return true;
}

double rspn_gpu_number(const rspn_gpu_facts *gpu, rspn_gpu_field field)
{
    double number = gpu->fields[field] != NULL ? strtod(gpu->fields[field], NULL) : 0;
    return number >= 1 && number < 1e6 ? number : 0;
}

bool rspn_gpu_says(const rspn_gpu_facts *gpu, rspn_gpu_field field, const char *text)
{
    return gpu->fields[field] != NULL && strcmp(gpu->fields[field], text) == 0;
}

bool rspn_gpu_is_busy(const rspn_gpu_facts *gpu)
{
    enum { BUSY_PERCENT = 50 };
    return rspn_gpu_number(gpu, RSPN_GPU_UTILIZATION) >= BUSY_PERCENT;
}
