/* What one sample tells: its labels, and the host, part and counter that it belongs to. */
#include "base/util/numeric.h"
#include "capture/read/formats.h"
#include "capture/read/prometheus/metrics.h"

const char *rspn_metric_label(const rspn_metric *metric, const char *name)
{
    const rspn_variable *label = rspn_variable_find(&metric->labels, name);
    return label != NULL ? label->value : "";
}

/* `gpu01:9100` without its port, which differs from one exporter to the next. */
size_t rspn_address_length(const char *instance)
{
    const char *colon = strrchr(instance, ':');
    return colon != NULL ? (size_t)(colon - instance) : strlen(instance);
}

/* In Kubernetes, DCGM's `Hostname` is often its pod's, and `instance` an IP address. */
static const char *host_name(const rspn_metric_reader *reader, const rspn_metric *metric,
                             size_t *length)
{
    const char *instance = rspn_metric_label(metric, "instance");
    int named = rspn_names_find(&reader->instances, instance, rspn_address_length(instance));
    const char *names[] = {rspn_metric_label(metric, "node"),
                           rspn_metric_label(metric, "kubernetes_node"),
                           named != RSPN_NONE ? reader->nodenames.items[named] : "",
                           rspn_metric_label(metric, "Hostname"),
                           rspn_metric_label(metric, "hostname"),
                           instance,
                           reader->in->part->hosts != NULL ? reader->in->part->hosts : ""};
    int first = 0;
    while (first + 1 < RSPN_COUNT(names) && *names[first] == '\0')
        first++;
    *length = names[first] == instance ? rspn_address_length(instance)
                                       : strnlen(names[first], RSPN_LONGEST_NAME);
    return names[first];
}

rspn_host_facts *rspn_metric_host(rspn_metric_reader *reader, const rspn_metric *metric)
{
    const rspn_tool_input *in = reader->in;
    size_t length = 0;
    const char *name = host_name(reader, metric, &length);
    int index = rspn_names_find(&reader->host_names, name, length);
    if (index == RSPN_NONE) {
        index = reader->hosts.count;
        rspn_names_add(in->scratch, &reader->host_names,
                       rspn_arena_text(in->scratch, name, length));
        RSPN_PUSH(in->scratch, reader->hosts,
                  (rspn_host_facts){length > 0 ? rspn_scan_keep(in->arena, name, length) : NULL,
                                    .location = metric->location});
    }
    return &reader->hosts.items[index];
}

int rspn_metric_part(rspn_metric_reader *reader, const rspn_host_facts *host, const char *list,
                     const char *part, int number, int fresh)
{
    uint64_t key = rspn_hash(0, rspn_key_of((int)(host - reader->hosts.items), number));
    return rspn_map_intern(reader->in->scratch, &reader->parts,
                           rspn_hash_text(rspn_hash_text(key, list), part), fresh);
}

void rspn_metric_count(const rspn_metric_reader *reader, const rspn_metric *metric, double value,
                       rspn_counter counter, rspn_counter_set *set)
{
    if (counter.name == NULL)
        return;
    counter.value = (uint64_t)value;
    counter.line = metric->location.line;
    rspn_counter *known = rspn_counter_in(set, &counter);
    if (known != NULL)
        *known = counter;
    else
        RSPN_PUSH(reader->in->arena, set->counters, counter);
}
