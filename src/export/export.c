/* A new format is a writer and a row. */
#include "base/emit.h"
#include "base/output.h"
#include "base/words.h"
#include "cluster/cluster.h"

static void write_yaml(rspn_buffer *out, const rspn_cluster *cluster)
{
    rspn_emit_yaml(out, rspn_cluster_spec_write(out->arena, &cluster->spec));
}

static void write_json(rspn_buffer *out, const rspn_cluster *cluster)
{
    rspn_emit_json(out, rspn_cluster_spec_write(out->arena, &cluster->spec));
}

static const struct {
    const char *name;
    void (*write)(rspn_buffer *out, const rspn_cluster *cluster);
} exporters[] = {
    {"yaml", write_yaml},
    {"json", write_json},
};

typedef struct {
    const rspn_cluster *cluster;
    const char *format;
} export_request;

static bool export_cluster(rspn_buffer *out, const void *context, rspn_error *err)
{
    const export_request *request = context;
    const char *names[RSPN_COUNT(exporters) + 1] = {NULL};
    for (int i = 0; i < RSPN_COUNT(exporters); i++)
        names[i] = exporters[i].name;
    int chosen = 0;
    if (!rspn_word_choose(request->format, names, "format", "unknown-name", RSPN_NOWHERE, &chosen,
                          err))
        return false;
    exporters[chosen].write(out, request->cluster);
    return true;
}

rspn_status rspn_cluster_export(const rspn_cluster *cluster, const char *format, rspn_output **out,
                                rspn_error *err)
{
    return rspn_output_make(export_cluster, &(export_request){cluster, format}, out, err);
}
