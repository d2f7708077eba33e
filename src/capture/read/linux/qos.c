/* How a host's NICs send RoCE: `mlnx_qos`, `dcb pfc show`, `dcb app show`, `show_gids`, and the
 * files of ECN and of the traffic class as `grep -r .` prints them. */
#include "capture/read/formats.h"

enum { PRIORITIES = 8, DSCPS = 64 };

static bool is_gid_row(const char *text)
{
    int port = 0;
    int index = 0;
    text += strcspn(text, " ");
    if (!rspn_take_count(&text, &port) || !rspn_take_count(&text, &index))
        return false;
    text += strspn(text, " ");
    return strspn(text, RSPN_DIGITS "abcdef:") == strlen("0000:") * 8 - 1;
}

bool rspn_qos_line(const char *text)
{
    return rspn_scan_starts_any(text, RSPN_WORDS("Priority trust state:", "PFC configuration:",
                                                 "prio-pfc ", "dscp-prio ", "Global tclass=")) ||
           rspn_scan_has(text, "p/enable/") || rspn_scan_has(text, "/traffic_class:") ||
           is_gid_row(text);
}

static void add(const rspn_tool_input *in, int line, const char *nic, rspn_qos_key key, int index,
                int value)
{
    RSPN_PUSH(in->arena, in->host->qos,
              (rspn_qos_setting){nic, key, index, value, rspn_line_location(in, line)});
}

/* The folder before `rest` in a path: eth0 in /sys/class/net/eth0/ecn/. NULL if there is none. */
static const char *folder_before(rspn_arena *arena, const char *path, const char *rest)
{
    const char *end = path != NULL ? strstr(path, rest) : NULL;
    const char *start = end;
    while (start != NULL && start > path && start[-1] != '/' && start[-1] != ' ')
        start--;
    return start != end ? rspn_scan_keep(arena, start, (size_t)(end - start)) : NULL;
}

/* These tools do not print the interface. It comes from the command, or else from the last line
 * that named one alone, or from the file's name. */
static const char *interface_of(const rspn_tool_input *in, int line, const char *labelled)
{
    const char *command = rspn_line_command(in, line);
    const char *name = rspn_option_value(in->arena, command, "mlnx_qos", " -i");
    name = name != NULL ? name : rspn_option_value(in->arena, command, "dcb", " dev ");
    name = name != NULL ? name : labelled;
    name = name != NULL ? name : in->capture->interface;
    return name != NULL ? name : "unnamed NIC";
}

/* A number, or a name such as AF31 or CS6. RSPN_NONE for any other. */
static int dscp_of(const char *at)
{
    int number = 0;
    if (rspn_take(&at, "AF") && rspn_take_count(&at, &number))
        return number / 10 * 8 + number % 10 * 2;
    if (rspn_take(&at, "CS") && rspn_take_count(&at, &number))
        return number * 8;
    return rspn_take(&at, "EF") ? 46 : rspn_scan_count(at);
}

/* By default each eight DSCPs in turn have one priority, so only the exceptions are kept. */
static void map_dscp(const rspn_tool_input *in, int line, const char *nic, int dscp, int priority)
{
    if (dscp >= 0 && dscp < DSCPS && priority >= 0 && priority < PRIORITIES && priority != dscp / 8)
        add(in, line, nic, RSPN_QOS_PRIORITY, dscp, priority);
}

/* `enabled 0 0 0 1 0 0 0 0`, or `prio-pfc 0:off 1:off 2:off 3:on ...`. */
static bool read_pfc(const rspn_tool_input *in, int line, const char *nic, const char *at)
{
    int mask = 0;
    for (int priority = 0, number = 0; priority < PRIORITIES; priority++) {
        if (!rspn_take_count(&at, &number))
            return rspn_broken_line(in, line, "PFC's priorities");
        bool on = rspn_take(&at, ":on") || (!rspn_take(&at, ":off") && number != 0);
        mask |= on << priority;
    }
    add(in, line, nic, RSPN_QOS_PFC, 0, mask);
    return true;
}

static bool read_tool_line(const rspn_tool_input *in, int line, const char *labelled)
{
    const char *at = rspn_line_text(in, line);
    bool under_priorities = line > 0 && rspn_scan_starts(rspn_line_text(in, line - 1), "priority ");
    int priority = 0;
    int dscp = 0;
    if (rspn_take(&at, "prio-pfc ") || (under_priorities && rspn_take(&at, "enabled ")))
        return read_pfc(in, line, interface_of(in, line, labelled), at);
    if (rspn_take(&at, "Priority trust state:")) {
        add(in, line, interface_of(in, line, labelled), RSPN_QOS_TRUSTS_DSCP, 0,
            rspn_word_mentions(at, RSPN_WORDS("dscp")));
    } else if (rspn_take(&at, "prio:") && rspn_take_count(&at, &priority) &&
               rspn_take(&at, "dscp:")) {
        const char *nic = interface_of(in, line, labelled);
        for (; rspn_take_count(&at, &dscp); rspn_take(&at, ","))
            map_dscp(in, line, nic, dscp, priority);
    } else if (rspn_take(&at, "dscp-prio ")) {
        const char *nic = interface_of(in, line, labelled);
        add(in, line, nic, RSPN_QOS_TRUSTS_DSCP, 0, 1);
        for (const char *pair = NULL; *(pair = rspn_take_word(in->scratch, &at)) != '\0';)
            map_dscp(in, line, nic, dscp_of(pair), rspn_count_after(pair, ":"));
    }
    return true;
}

static void read_file_line(const rspn_tool_input *in, int line)
{
    const char *text = rspn_line_text(in, line);
    const char *at = rspn_scan_after(text, "p/enable/");
    int priority = 0;
    int value = rspn_count_after(text, "Global tclass=");
    const char *nic = NULL;
    if (value != RSPN_NONE && value <= UINT8_MAX) {
        nic = folder_before(in->arena, *text == 'G' ? rspn_line_command(in, line) : text, "/tc/");
        add(in, line, nic != NULL ? nic : "unnamed NIC", RSPN_QOS_TRAFFIC_CLASS, 0, value);
    } else if (at != NULL && rspn_take_count(&at, &priority) && priority < PRIORITIES &&
               rspn_take(&at, ":") && rspn_take_count(&at, &value) &&
               (nic = folder_before(in->arena, text, "/ecn/roce_")) != NULL) {
        add(in, line, nic, RSPN_QOS_ECN, priority, value != 0);
    }
}

/* `mlx5_0 1 3 0000:...:ffff:0a00:0001 10.0.0.1 v2 eth0` */
static void read_gid(const rspn_tool_input *in, int line)
{
    const char *at = rspn_line_text(in, line);
    const char *device = rspn_take_word(in->arena, &at);
    int index = 0;
    rspn_take_count(&at, &index);
    rspn_take_count(&at, &index);
    add(in, line, device, RSPN_QOS_GID, index,
        !rspn_scan_has(at, " v2") ? RSPN_GID_V1
        : rspn_take(&at, "fe80:") ? RSPN_GID_LINK_LOCAL
                                  : RSPN_GID_ROUTED);
}

bool rspn_qos_read(const rspn_tool_input *in)
{
    const char *labelled = NULL;
    for (int line = 0; line < rspn_line_count(in); line++) {
        const char *text = rspn_line_text(in, line);
        const char *named = strlen(text) < 48 ? rspn_scan_interface(in->scratch, text) : NULL;
        labelled = named != NULL ? rspn_arena_string(in->arena, named) : labelled;
        if (is_gid_row(text))
            read_gid(in, line);
        read_file_line(in, line);
        if (!read_tool_line(in, line, labelled))
            return false;
        if (in->host->qos.count > RSPN_MOST_HOST_ENTRIES)
            return rspn_host_has_too_many("settings of RoCE", RSPN_MOST_HOST_ENTRIES,
                                          rspn_line_location(in, line), in->err);
    }
    return true;
}
