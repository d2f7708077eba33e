/* Runs every reader of terminal output on each host's excerpt of a file. */
#include "base/io/folder.h"
#include "base/result/result.h"
#include "capture/read/formats.h"

/* A host's devices are compared in pairs, and a short banner can stand for any number of hosts. */
enum { MOST_PAIRS = 1 << 29 };

/* After a driver's upgrade, this is all that nvidia-smi prints on any host. */
static bool is_smi_failure(const char *text)
{
    return rspn_scan_starts(text, "NVIDIA-SMI has failed") ||
           rspn_scan_starts(text, "Failed to initialize NVML");
}

static const struct {
    const char *name;
    bool (*recognise)(const char *text);
    bool of_host; /* the tool describes the machine that it ran on */
    bool (*read)(const rspn_tool_input *in);
    bool (*read_line)(const rspn_tool_input *in, int line, const char *text);
} tools[] = {
    {"nvidia-smi-topo", rspn_smi_topo_line, true, .read = rspn_smi_topo_read},
    {"ibstat", rspn_ibstat_line, true, .read = rspn_ibstat_read},
    {"ibv-devinfo", rspn_devinfo_line, true, .read = rspn_devinfo_read},
    {"ibnetdiscover", rspn_ibnetdiscover_line, false, .read = rspn_ibnetdiscover_read},
    {"ibnetdiscover", rspn_ib_ports_line, false, .read = rspn_ib_ports_read},
    {"iblinkinfo", rspn_iblinkinfo_line, false, .read = rspn_iblinkinfo_read},
    {"ib-lfts", rspn_lfts_line, false, .read = rspn_lfts_read},
    {"lldp", rspn_lldp_text_line, true, .read = rspn_lldp_text_read},
    {"switch-lldp", rspn_switch_lldp_line, true, .read = rspn_switch_lldp_read},
    {"prometheus", rspn_prometheus_line, false, .read = rspn_prometheus_read},
    {"roce-qos", rspn_qos_line, true, .read = rspn_qos_read},
    {"perftest", rspn_perftest_line, true, .read = rspn_perftest_read},
    {"amd-topo", rspn_amd_topo_line, true, .read = rspn_amd_topo_read},
    {"slurm-topology", rspn_slurm_conf_line, false, .read = rspn_slurm_conf_read},
    {"k8s-nodes", rspn_kube_table_line, false, .read = rspn_kube_table_read},
    {"nvidia-smi-query", rspn_smi_query_line, true, .read = rspn_smi_query_read},
    {"nvidia-smi-nvlink", rspn_smi_nvlink_line, true, .read = rspn_smi_nvlink_read},
    {"nvidia-smi-nvlink-status", rspn_smi_nvlink_status_line, true,
     .read = rspn_smi_nvlink_status_read},
    {"perfquery", rspn_perfquery_line, false, .read = rspn_perfquery_read},
    {"ibqueryerrors", rspn_ibqueryerrors_line, false, .read = rspn_ibqueryerrors_read},
    {"ethtool-stats", rspn_ethtool_line, true, .read = rspn_ethtool_read},
    {"ethtool-driver", rspn_ethtool_driver_line, true, .read_line = rspn_ethtool_driver_read},
    {"rdma-counters", rspn_rdma_counters_line, true, .read = rspn_rdma_counters_read},
    {"nvidia-smi", rspn_smi_list_line, true, .read = rspn_smi_list_read},
    {"nvidia-smi", is_smi_failure, .of_host = false},
    {"lspci", rspn_lspci_line, true, .read = rspn_lspci_read},
    {"kernel-command-line", rspn_kernel_command_line, true, .read_line = rspn_kernel_command_read},
    {"ibdev2netdev", rspn_netdevs_line, true, .read_line = rspn_netdevs_read},
    {"nccl-env", rspn_nccl_env_line, true, .read_line = rspn_nccl_env_read},
    {"sysctl", rspn_sysctl_line, true, .read_line = rspn_sysctl_read},
    {"ip-link", rspn_ip_link_line, true, .read_line = rspn_ip_link_read},
    {"lsmod", rspn_modules_line, true, .read_line = rspn_modules_read},
    {"nccl-version", rspn_nccl_version_line, true, .read_line = rspn_nccl_version_read},
};

const char *rspn_terminal_format(int index)
{
    return index < RSPN_COUNT(tools) ? tools[index].name : NULL;
}

static bool holds(const rspn_excerpt *part, int tool, const char *format)
{
    return (format == NULL || strcmp(format, tools[tool].name) == 0) &&
           rspn_excerpt_has(part, tools[tool].recognise);
}

static bool holds_a_tool(const rspn_excerpts *parts, const char *format)
{
    RSPN_EACH_OF (const rspn_excerpt, part, *parts)
        for (int tool = 0; tool < RSPN_COUNT(tools); tool++)
            if (holds(part, tool, format))
                return true;
    return false;
}

static rspn_excerpts split(const rspn_reader_input *from)
{
    rspn_excerpts plain = rspn_split_by_prompt(from->scratch, from->source);
    rspn_arena *trial = rspn_arena_child(from->scratch);
    rspn_excerpts prefixed = rspn_split_by_prefix(trial, &plain);
    if (holds_a_tool(&prefixed, from->format))
        return prefixed;
    rspn_arena_free(trial);
    return plain;
}

bool rspn_terminal_recognise(const rspn_reader_input *from)
{
    rspn_reader_input trial = *from;
    trial.scratch = rspn_arena_child(from->scratch);
    rspn_excerpts parts = split(&trial);
    bool known = holds_a_tool(&parts, from->format);
    rspn_arena_free(trial.scratch);
    return known;
}

static void note_format(const rspn_tool_input *in, const char *name)
{
    for (int i = 0; i < in->capture->formats.count; i++)
        if (strcmp(in->capture->formats.items[i], name) == 0)
            return;
    RSPN_PUSH(in->arena, in->capture->formats, name);
}

/* A banner stands for all the hosts that printed the same. */
static bool add_hosts(const rspn_tool_input *in)
{
    rspn_hosts names = {0};
    if (in->part->hosts == NULL)
        RSPN_PUSH(in->scratch, names, NULL);
    else if (!rspn_hostlist_expand(in->arena, in->part->hosts, in->host->location, &names, in->err))
        return false;
    if (!rspn_check_host_count(in->capture->hosts.count + names.count, in->host->location, in->err))
        return false;
    const rspn_host_facts *host = in->host;
    double parts = (double)host->ports.count + host->interfaces.count + host->variables.count +
                   host->neighbours.count + host->sysctls.count + host->netdevs.count +
                   host->modules.count + host->counters.count + host->gpus.count +
                   host->drivers.count + host->nvlinks.count + host->qos.count +
                   (host->matrix != NULL ? host->matrix->gpus + host->matrix->nics : 0);
    if (names.count > 1 && names.count * parts * parts > MOST_PAIRS)
        return rspn_fail(in->err, "over-limit", host->location,
                         "this banner stands for too many hosts of this size" RSPN_HELP
                         "leave dshbak out");
    for (int i = 0; i < names.count; i++) {
        in->host->name = names.items[i];
        RSPN_PUSH(in->arena, in->capture->hosts, *in->host);
    }
    return true;
}

static bool is_failure(const char *text)
{
    static const char *const starts[] = {
        "ibpanic:", "ibwarn:", "Failed to ", "collect: ", "Unable to determine the device handle",
        NULL};
    return rspn_scan_starts_any(text, starts) || is_smi_failure(text) ||
           rspn_scan_has(text, "iberror:") || rspn_scan_has(text, "ssh exited with");
}

static void report_failure(const rspn_tool_input *in, bool understood)
{
    /* A job prints many lines like those of a tool that failed. */
    if (strcmp(in->capture->format, "job-log") == 0 && in->part->hosts == NULL)
        return;
    int line = 0;
    while (line < rspn_line_count(in) && !is_failure(rspn_line_text(in, line)))
        line++;
    if (line == rspn_line_count(in) && (understood || in->part->hosts == NULL))
        return;
    line = line < rspn_line_count(in) ? line : 0;
    const char *text = rspn_line_text(in, line);
    rspn_tool_finding(
        in, RSPN_WARNING, "tool-failed", rspn_line_location(in, line),
        rspn_arena_printf(in->arena, "%.80s%sthe capture may lack devices, since it says: %s",
                          in->part->hosts != NULL ? in->part->hosts : "",
                          in->part->hosts != NULL ? ": " : "", rspn_scan_copy(in->scratch, text)),
        "mend what stopped the tool, and run it again");
}

static void read_date(const rspn_tool_input *in)
{
    for (int line = 0; line < rspn_line_count(in); line++) {
        const char *command = rspn_line_command(in, line);
        if (command != NULL && rspn_scan_has(command, "date +%s") &&
            rspn_scan_amount(rspn_line_text(in, line)) > 0)
            in->host->captured_s = rspn_scan_amount(rspn_line_text(in, line));
    }
}

static bool read_tool(const rspn_tool_input *in, int tool)
{
    for (int line = 0; tools[tool].read_line != NULL && line < rspn_line_count(in); line++) {
        const char *text = rspn_line_text(in, line);
        if (tools[tool].recognise(text) && !tools[tool].read_line(in, line, text))
            return false;
    }
    return tools[tool].read == NULL || tools[tool].read(in);
}

static bool read_part(rspn_tool_input in, const char *format)
{
    rspn_host_facts host = {.location = rspn_line_location(&in, 0),
                            .all_variables = in.part->ran_env};
    in.host = &host;
    bool understood = false;
    bool of_host = false;
    for (int tool = 0; tool < RSPN_COUNT(tools); tool++) {
        if (!holds(in.part, tool, format))
            continue;
        note_format(&in, tools[tool].name);
        understood = true;
        of_host |= tools[tool].of_host;
        if (!read_tool(&in, tool))
            return false;
    }
    rspn_read_clique(&in);
    read_date(&in);
    of_host |= host.counters.count > 0 || (host.captured_s > 0 && in.part->hosts != NULL);
    report_failure(&in, understood || of_host);
    return !of_host || add_hosts(&in);
}

bool rspn_terminal_read(rspn_reader_input *from, rspn_capture *capture, rspn_error *err)
{
    rspn_excerpts parts = split(from);

    capture->interface = rspn_scan_interface(from->arena, rspn_file_name(capture->path));
    RSPN_EACH_OF (const rspn_excerpt, part, parts)
        if (part->lines.count > 0 &&
            !read_part((rspn_tool_input){from->arena, from->scratch, part, capture, NULL, err},
                       from->format))
            return false;
    capture->format = capture->formats.items[0];
    /* Elsewhere ib01.txt is more likely named for a host. */
    if (!rspn_scan_starts(capture->format, "ethtool"))
        capture->interface = NULL;
    return true;
}
