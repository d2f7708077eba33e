#include "cluster/cluster.h"

#include <string.h>

#include "base/load.h"
#include "base/override.h"
#include "base/source.h"
#include "base/words.h"
#include "cluster/read.h"

/* TYPE:COUNT, where the type is a node's or a GPU's. */
static bool expand_shorthand(rspn_arena *arena, const rspn_catalog *catalog, const char *text,
                             rspn_value **root, rspn_error *err)
{
    const char *colon = strrchr(text, ':');
    if (colon == NULL)
        return rspn_fail(err, "cannot-read", RSPN_NOWHERE,
                         "there is no cluster file `%.200s`" RSPN_HELP
                         "give a file, or a node type and a count, like dgx-h100:32",
                         text);
    const char *type = rspn_arena_text(arena, text, (size_t)(colon - text));
    *root = rspn_value_new(arena, RSPN_MAP);
    (*root)->place = rspn_place_named(arena, text);
    rspn_value *nodes = rspn_add(arena, *root, "nodes", RSPN_MAP);
    bool names_gpu = rspn_word_find(type, catalog->shelves[RSPN_GPUS].names) != RSPN_NONE;
    rspn_add_text(arena, nodes, names_gpu ? "gpu" : "type", type);
    rspn_add_text(arena, nodes, "count", colon + 1);
    return true;
}

static bool load(rspn_arena *arena, void *context, rspn_error *err)
{
    rspn_loading *loading = context;
    rspn_cluster *cluster = RSPN_NEW(arena, rspn_cluster, 1);
    cluster->arena = arena;
    cluster->findings = rspn_value_new(arena, RSPN_LIST);
    loading->loaded = cluster;
    const rspn_catalog *catalog = NULL;
    rspn_value *root = NULL;
    return rspn_catalog_load(arena, &catalog, err) &&
           (rspn_loading_is_shorthand(loading)
                ? expand_shorthand(arena, catalog, loading->source, &root, err)
                : rspn_loading_parse(arena, loading, &root, err)) &&
           rspn_translate_node_link(arena, &root, err) &&
           rspn_override(arena, root, "cluster", loading->options.settings,
                         loading->options.setting_count, err) &&
           rspn_cluster_spec_read(arena, catalog, root, cluster->findings, &cluster->spec, err) &&
           rspn_graph_build(arena, &cluster->spec, cluster->findings, &cluster->graph, err);
}

rspn_status rspn_cluster_load(const char *source, const rspn_load_options *options,
                              rspn_cluster **out, rspn_error *err)
{
    rspn_loading loading = rspn_loading_begin(source, options);
    rspn_arena *arena = NULL;
    rspn_status status = rspn_guard(load, &loading, &arena, err);
    if (status == RSPN_OK)
        *out = loading.loaded;
    return status;
}

void rspn_cluster_free(rspn_cluster *cluster)
{
    if (cluster != NULL)
        rspn_arena_free(cluster->arena);
}
