/* node_exporter's `infiniband` and `ethtool` collectors. They read what sysfs and ethtool show, so
 * their counters compare with those of the tools themselves. */
#include "capture/read/prometheus/metrics.h"

static rspn_counter_set *counters_of(rspn_metric_reader *reader, const rspn_metric *metric,
                                     rspn_counter_tool tool)
{
    rspn_host_facts *host = rspn_metric_host(reader, metric);
    const char *device = rspn_metric_label(metric, "device");
    int port = rspn_scan_count(rspn_metric_label(metric, "port"));
    int index = rspn_metric_part(reader, host, rspn_counter_tool_names[tool], device, port,
                                 host->counters.count);
    if (index == host->counters.count)
        RSPN_PUSH(reader->in->arena, host->counters,
                  (rspn_counter_set){tool, rspn_scan_copy(reader->in->arena, device),
                                     .port = port > 0 ? port : 0, .location = metric->location});
    return &host->counters.items[index];
}

static bool read_port(rspn_metric_reader *reader, const rspn_metric *metric, bool of_state)
{
    static const char *const states[] = {NULL, "down", "init", "armed", "active", "active"};
    const rspn_tool_input *in = reader->in;
    rspn_host_facts *host = rspn_metric_host(reader, metric);
    const char *device = rspn_metric_label(metric, "device");
    int number = rspn_scan_count(rspn_metric_label(metric, "port"));
    int index = rspn_metric_part(reader, host, "ports", device, number, host->ports.count);
    if (index == RSPN_MOST_HOST_PARTS)
        return rspn_host_has_too_many("ports", RSPN_MOST_HOST_PARTS, metric->location, in->err);
    if (index == host->ports.count)
        RSPN_PUSH(in->arena, host->ports,
                  (rspn_rdma_port){rspn_scan_copy(in->arena, device), .number = number,
                                   .layer_unknown = true, .location = metric->location});
    rspn_rdma_port *port = &host->ports.items[index];
    if (!of_state && metric->value >= 1e6 && metric->value < 1e13)
        port->bytes_per_s = metric->value;
    if (of_state && metric->value < RSPN_COUNT(states))
        port->state = states[(int)metric->value];
    if (of_state && port->state != states[4])
        port->location = metric->location;
    return true;
}

bool rspn_read_rdma_metric(rspn_metric_reader *reader, const rspn_metric *metric)
{
    static const struct {
        const char *metric, *file;
    } hardware[] = {{"out_of_buffer_drops", "out_of_buffer"},
                    {"out_of_sequence_packets_received", "out_of_sequence"},
                    {"packet_sequence_errors", "packet_seq_err"},
                    {"local_ack_timeout_errors", "local_ack_timeout_err"},
                    {"roce_adp_retransmits", "roce_adp_retrans"},
                    {"np_ecn_marked_roce_packets_received", "np_ecn_marked_roce_packets"},
                    {"np_cnp_packets_sent", "np_cnp_sent"},
                    {"rp_cnp_packets_handled", "rp_cnp_handled"}};
    bool of_state = strcmp(metric->name, "state_id") == 0;
    if (of_state || strcmp(metric->name, "rate_bytes_per_second") == 0)
        return read_port(reader, metric, of_state);
    for (int i = 0; i < RSPN_COUNT(hardware); i++) {
        if (strcmp(metric->name, hardware[i].metric) != 0)
            continue;
        rspn_metric_count(
            reader, metric, metric->value,
            rspn_counter_named(NULL, RSPN_BY_RDMA, hardware[i].file, strlen(hardware[i].file)),
            counters_of(reader, metric, RSPN_BY_RDMA));
        return true;
    }
    rspn_metric_count_port(reader, metric, metric->name,
                           counters_of(reader, metric, RSPN_BY_SYSFS));
    return true;
}

static const char *label_or_null(const rspn_metric_reader *reader, const rspn_metric *metric,
                                 const char *name)
{
    const char *text = rspn_metric_label(metric, name);
    return *text != '\0' ? rspn_scan_copy(reader->in->arena, text) : NULL;
}

bool rspn_read_rdma_info(rspn_metric_reader *reader, const rspn_metric *metric)
{
    const char *device = rspn_metric_label(metric, "device");
    const rspn_host_facts *host = rspn_metric_host(reader, metric);
    const char *model = label_or_null(reader, metric, "hca_type");
    const char *firmware = label_or_null(reader, metric, "firmware_version");
    RSPN_EACH_OF (rspn_rdma_port, port, host->ports) {
        if (strcmp(port->device, device) != 0)
            continue;
        port->model = model;
        port->firmware = firmware;
    }
    return true;
}

/* The exporter spells out `rx` and `tx`. */
bool rspn_read_ethtool_metric(rspn_metric_reader *reader, const rspn_metric *metric)
{
    char name[80];
    size_t length = 0;
    for (const char *at = metric->name; *at != '\0' && length + 2 < sizeof name;) {
        bool received = rspn_take(&at, "received");
        if (received || rspn_take(&at, "transmitted")) {
            name[length++] = received ? 'r' : 't';
            name[length++] = 'x';
        } else {
            name[length++] = *at++;
        }
    }
    /* It also turns the dot of Intel's `.nic` into an underscore. */
    if (length > strlen("_nic") && memcmp(name + length - strlen("_nic"), "_nic", 4) == 0)
        name[length - strlen("_nic")] = '.';
    rspn_counter counter = rspn_counter_named(reader->in->arena, RSPN_BY_ETHTOOL, name, length);
    if (counter.name != NULL)
        rspn_metric_count(reader, metric, metric->value, counter,
                          counters_of(reader, metric, RSPN_BY_ETHTOOL));
    return true;
}
