#include "capture/read/prometheus/metrics.h"

#include <stdlib.h>

#include "base/util/numeric.h"
#include "capture/read/formats.h"

#define METRIC_CHARACTERS RSPN_LETTERS RSPN_DIGITS "_:"

/* Unescapes a label's value where it stands, and gives what follows it; NULL if it does not end. */
static char *take_value(char *at)
{
    char *to = at;
    for (; *at != '"'; at++) {
        at += *at == '\\';
        if (*at == '\0')
            return NULL;
        *to++ = *at;
    }
    *to = '\0';
    return at + 1;
}

static char *take_labels(rspn_arena *scratch, char *at, rspn_variables *labels)
{
    while (at != NULL && *(at += strspn(at, ", ")) != '}') {
        char *end = at + strspn(at, METRIC_CHARACTERS);
        if (!rspn_scan_starts(end, "=\""))
            return NULL;
        *end = '\0';
        RSPN_PUSH(scratch, *labels, (rspn_variable){at, .value = end + 2});
        at = take_value(end + 2);
    }
    return at != NULL ? at + 1 : NULL;
}

/* `name{label="text",...} value`, and perhaps a timestamp; `promtool query` puts `=>` before the
 * value. Writes to the line. */
static bool parse(rspn_arena *scratch, char *line, rspn_metric *metric)
{
    size_t length = strspn(line, METRIC_CHARACTERS);
    char *at = line + length + (line[length] != '\0');
    metric->labels.count = 0;
    if (line[length] == '{' && (at = take_labels(scratch, at, &metric->labels)) == NULL)
        return false;
    line[length] = '\0';
    if (length > strlen("_total") && strcmp(line + length - strlen("_total"), "_total") == 0)
        line[length - strlen("_total")] = '\0';
    metric->name = line;
    char *end = NULL;
    at += rspn_scan_starts(at, " => ") ? strlen(" => ") : 0;
    metric->value = strtod(at, &end);
    return end > at && (*end == '\0' || *end == ' ');
}

static bool read_uname(rspn_metric_reader *reader, const rspn_metric *metric)
{
    rspn_arena *scratch = reader->in->scratch;
    const char *instance = rspn_metric_label(metric, "instance");
    if (rspn_names_add(scratch, &reader->instances,
                       rspn_arena_text(scratch, instance, rspn_address_length(instance))))
        RSPN_PUSH(scratch, reader->nodenames,
                  rspn_scan_copy(scratch, rspn_metric_label(metric, "nodename")));
    return true;
}

static bool read_time(rspn_metric_reader *reader, const rspn_metric *metric)
{
    rspn_metric_host(reader, metric)->captured_s = metric->value;
    return true;
}

enum { NAMES, READINGS, DETAILS, PASSES };

/* The first row that fits reads a metric. Metrics come in any order, so there are several passes.
 */
static const struct {
    const char *prefix;
    int pass;
    rspn_metric_handler *read;
} exporters[] = {{"node_uname_info", NAMES, read_uname},
                 {"node_time_seconds", READINGS, read_time},
                 {"node_infiniband_info", DETAILS, rspn_read_rdma_info},
                 {"node_infiniband_", READINGS, rspn_read_rdma_metric},
                 {"node_ethtool_", READINGS, rspn_read_ethtool_metric},
                 {"DCGM_FI_DEV_", READINGS, rspn_read_dcgm_metric},
                 {"infiniband_", READINGS, rspn_read_fabric_metric}};

static int exporter_of(const char *text)
{
    for (int i = 0; i < RSPN_COUNT(exporters); i++) {
        if (!rspn_scan_starts(text, exporters[i].prefix))
            continue;
        const char *end = text + strspn(text, METRIC_CHARACTERS);
        return *end == '{' || (*end == ' ' && exporters[i].read == read_time) ? i : RSPN_NONE;
    }
    return RSPN_NONE;
}

bool rspn_prometheus_line(const char *text)
{
    return exporter_of(text) != RSPN_NONE;
}

bool rspn_prometheus_read(const rspn_tool_input *in)
{
    rspn_metric_reader reader = {.in = in};
    rspn_metric metric = {0};
    rspn_buffer copy = {.arena = in->scratch};
    for (int pass = 0; pass < PASSES; pass++) {
        for (int line = 0; line < rspn_line_count(in); line++) {
            int exporter = exporter_of(rspn_line_text(in, line));
            if (exporter == RSPN_NONE || exporters[exporter].pass != pass)
                continue;
            copy.bytes.count = 0;
            rspn_buffer_put(&copy, rspn_line_text(in, line) + strlen(exporters[exporter].prefix));
            metric.location = rspn_line_location(in, line);
            if (!parse(in->scratch, rspn_buffer_text(&copy), &metric))
                return rspn_broken_line(in, line, "Prometheus' metrics");
            /* NaN stands for no reading, and so do DCGM's values just below 2^63. */
            if (metric.value >= 0 && metric.value < 0x1p62 &&
                !exporters[exporter].read(&reader, &metric))
                return false;
            if (!rspn_check_host_count(in->capture->hosts.count + reader.hosts.count,
                                       metric.location, in->err))
                return false;
        }
    }
    RSPN_EACH_OF (rspn_host_facts, host, reader.hosts) {
        int kept = 0;
        RSPN_EACH_OF (const rspn_rdma_port, port, host->ports)
            if (port->state != NULL)
                host->ports.items[kept++] = *port;
        host->ports.count = kept;
        RSPN_PUSH(in->arena, in->capture->hosts, *host);
    }
    rspn_finish_fabric_metrics(&reader);
    return true;
}
