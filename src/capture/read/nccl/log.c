/* A message of NCCL's is "HOST:PID:TID [DEVICE] NCCL INFO text". Ranks share a stream, so a message
 * may start in the middle of any line, and another may cut it short. */
#include "capture/read/nccl/log.h"

#include <ctype.h>

#include "base/util/numeric.h"
#include "capture/read/formats.h"

enum { MOST_SETTINGS = 256, MOST_WARNINGS = 8, MARK_LENGTH = sizeof "NCCL INFO" - 1 };

/* The first "NCCL INFO" or "NCCL WARN" in the text, or NULL. */
static char *find_mark(char *text)
{
    for (; (text = strstr(text, "NCCL ")) != NULL; text++)
        if (rspn_scan_starts(text, "NCCL INFO") || rspn_scan_starts(text, "NCCL WARN"))
            return text;
    return NULL;
}

static char *back_over(const char *start, char *at, const char *characters)
{
    while (at > start && strchr(characters, at[-1]) != NULL)
        at--;
    return at;
}

/* The colon after the host's name; NULL if the message has no sender. A warning has its source
 * file between the sender and the mark. */
static char *find_host_end(const char *start, char *mark)
{
    for (char *at = mark; at > start && mark - at < 160; at--) {
        if (at[0] != '[' || at[-1] != ' ')
            continue;
        char *thread = back_over(start, at - 1, RSPN_DIGITS);
        if (thread == at - 1 || thread == start || thread[-1] != ':')
            continue;
        char *process = back_over(start, thread - 1, RSPN_DIGITS);
        if (process > start && process[-1] == ':')
            return process - 1;
    }
    return NULL;
}

/* Another writer's text may be stuck to the front of the host's name. A known host at the end of
 * the text is the sender if its process is known too, or if what precedes it is a benchmark's
 * figure. */
static int find_known_host(const rspn_log_reader *in, char **name, const char *end, int pid)
{
    size_t figure = strspn(*name, RSPN_DIGITS "-+./NAe");
    for (char *at = *name; at < end; at++) {
        int host = rspn_names_find(&in->hosts, at, (size_t)(end - at));
        if (host != RSPN_NONE &&
            ((size_t)(at - *name) <= figure ||
             rspn_map_find(&in->processes, rspn_key_of(host, pid)) != RSPN_NONE)) {
            *name = at;
            return host;
        }
    }
    return RSPN_NONE;
}

/* Gives where the mark's message starts, at `start` or later. *host is RSPN_NONE if it is unknown;
 * a new host is believed only from the `first` message of a line. */
static char *read_sender(rspn_log_reader *in, const char *start, char *mark, bool first, int *host)
{
    *host = RSPN_NONE;
    char *end = find_host_end(start, mark);
    if (end == NULL)
        return mark;
    char *name = end;
    while (name > start && end - name < 64 &&
           (isalnum((unsigned char)name[-1]) || strchr("-_.", name[-1]) != NULL))
        name--;
    int pid = rspn_scan_count(end + 1);
    *host = find_known_host(in, &name, end, pid);
    if (*host == RSPN_NONE && (*name == '-' || (name > start && name[-1] == '/')))
        return name + strspn(name, RSPN_DIGITS "-A"); /* the end of a row's -1 or N/A */
    if (*host == RSPN_NONE && first && name < end && in->hosts.list.count < RSPN_MOST_LOG_ITEMS) {
        *host = in->hosts.list.count;
        const char *kept = rspn_arena_text(in->arena, name, (size_t)(end - name));
        rspn_names_add(in->scratch, &in->hosts, kept);
        RSPN_PUSH(in->arena, in->log->hosts, kept);
        RSPN_PUSH(in->scratch, in->by_host, (rspn_host_use){0});
    }
    rspn_map_intern(in->scratch, &in->processes, rspn_key_of(*host, pid), 0);
    return name;
}

static rspn_nccl_transport transport_of(const char *name)
{
    if (rspn_scan_has(name, "Libfabric") || rspn_scan_has(name, "OFI"))
        return RSPN_VIA_OFI;
    if (rspn_scan_has(name, "IB"))
        return RSPN_VIA_IB;
    return rspn_scan_starts(name, "Socket") ? RSPN_VIA_SOCKET : RSPN_VIA_OTHER;
}

static rspn_host_use *use_of(rspn_log_reader *in, int host)
{
    return host != RSPN_NONE ? &in->by_host.items[host] : &in->unnamed;
}

static void keep_first(rspn_location *first, rspn_location location)
{
    *first = first->source != NULL ? *first : location;
}

/* Whether nothing but its usual suffixes follows the device's number, so the line is not torn. */
static bool ends_whole(const char *rest)
{
    rest += strspn(rest, RSPN_DIGITS "()");
    rspn_take(&rest, "/Shared");
    return rest[strspn(rest, " \"\r")] == '\0';
}

/* "NAME/DEVICE(PROXY)/GDRDMA/Shared", where all after DEVICE is optional. */
static void read_channel(rspn_log_reader *in, const char *via, bool sends, int host,
                         rspn_location location)
{
    char name[48] = "";
    size_t length = strcspn(via, "/");
    int number = via[length] == '/' ? rspn_scan_count(via + length + 1) : RSPN_NONE;
    if (number == RSPN_NONE || length >= sizeof name)
        return;
    memcpy(name, via, length);
    rspn_nccl_transport transport = transport_of(name);
    rspn_transport_use *use = &in->uses[transport];
    if (use->channel_lines++ == 0) {
        use->name = rspn_scan_keep(in->arena, name, length);
        use->location = location;
    }
    rspn_host_use *own = use_of(in, host);
    if (transport == RSPN_VIA_SOCKET)
        keep_first(&own->sockets, location);
    bool gpudirect = rspn_scan_has(via, "/GDRDMA");
    use->gpudirect |= gpudirect;
    own->gpudirect |= gpudirect;
    in->gpudirect[sends] |= gpudirect;
    int index =
        rspn_map_intern(in->scratch, &in->devices, rspn_key_of(host, number), in->by_device.count);
    if (index == in->by_device.count) {
        RSPN_PUSH(in->scratch, in->by_device,
                  (rspn_device_use){host, number, .location = location});
        own->nics_used++;
    }
    in->by_device.items[index].gpudirect |= gpudirect;
    in->by_device.items[index].bounced_lines[sends] +=
        transport != RSPN_VIA_SOCKET && ends_whole(via + length + 1);
}

/* "[0]mlx5_0:1/IB [1]mlx5_1:1/RoCE [RO]; OOB eth0:10.0.0.1<0>" */
static rspn_hosts listed_devices(rspn_arena *arena, const char *text)
{
    rspn_hosts names = {0};
    for (const char *at = text; (at = strchr(at, '[')) != NULL; at++)
        if (rspn_scan_count(at + 1) == names.count)
            RSPN_PUSH(arena, names,
                      rspn_scan_until(arena, at + strspn(at, RSPN_DIGITS "[]"), ": "));
    return names;
}

static void read_rdma_devices(rspn_log_reader *in, const char *text, int host,
                              rspn_location location)
{
    rspn_hosts names = listed_devices(in->scratch, text);
    rspn_transport_use *use = &in->uses[RSPN_VIA_IB];
    rspn_host_use *own = use_of(in, host);
    use->nics_listed = rspn_max(use->nics_listed, names.count);
    if (rspn_scan_has(text, "OOB") && names.count > own->nics.count) {
        own->nics = names;
        own->list_location = location;
    }
    if (names.count > 0 && *in->log->link_layer == '\0') {
        if (rspn_scan_has(text, "/IB"))
            in->log->link_layer = "infiniband";
        else if (rspn_scan_has(text, "/RoCE"))
            in->log->link_layer = "roce";
    }
}

/* Linux names an interface of IP over InfiniBand ib0 or ibp24s0, and one of Slingshot hsn0. */
static void read_interfaces(rspn_log_reader *in, const char *text, int host, rspn_location location)
{
    keep_first(&use_of(in, host)->interfaces, location);
    rspn_hosts names = listed_devices(in->scratch, text);
    rspn_transport_use *use = &in->uses[RSPN_VIA_SOCKET];
    use->nics_listed = rspn_max(use->nics_listed, names.count);
    for (int i = 0; i < names.count && in->log->rdma_interface == NULL; i++)
        if (rspn_scan_starts_any(names.items[i], RSPN_WORDS("ib", "hsn")))
            in->log->rdma_interface = rspn_arena_string(in->arena, names.items[i]);
}

static void read_provider(rspn_log_reader *in, const char *provider, int host,
                          rspn_location location)
{
    if (rspn_scan_starts(provider, "efa")) {
        in->log->link_layer = "efa";
    } else if (rspn_scan_starts(provider, "cxi")) {
        in->log->link_layer = "slingshot";
    } else if (rspn_scan_starts_any(provider, RSPN_WORDS("tcp", "sockets", "udp"))) {
        in->log->tcp_provider = rspn_scan_until(in->arena, provider, ", ");
        keep_first(&use_of(in, host)->sockets, location);
    }
    rspn_transport_use *use = &in->uses[RSPN_VIA_OFI];
    use->nics_listed = rspn_max(use->nics_listed, rspn_count_after(provider, "(found"));
}

static void read_selection(rspn_log_reader *in, const char *name, int host, rspn_location location)
{
    if (transport_of(name) == RSPN_VIA_SOCKET)
        keep_first(&use_of(in, host)->sockets, location);
    if (in->selected == RSPN_VIA_NOTHING) {
        in->log->network_name = rspn_scan_copy(in->arena, name);
        in->selected = transport_of(name);
    }
}

/* NCCL_DEBUG_SUBSYS=NET gives each port's speed in Mb/s, and whether it can use GPUDirect. */
static void read_device_facts(rspn_log_reader *in, const char *text, int host,
                              rspn_location location)
{
    if (rspn_scan_has(text, " context=") && rspn_scan_starts(text, "NET/IB"))
        in->log->nic_bytes_per_s = rspn_larger(in->log->nic_bytes_per_s,
                                               rspn_port_rate(rspn_count_after(text, " speed=")));
    in->gpudirect_offered |= rspn_scan_has(text, "GPU Direct RDMA Enabled");
    if (rspn_scan_has(text, "GPU Direct RDMA Disabled for HCA"))
        keep_first(&use_of(in, host)->gpudirect_refused, location);
}

static void read_rdma_failure(rspn_nccl_log *log, const char *text)
{
    static const char *const phrases[] = {
        [RSPN_NO_RDMA_DEVICE] = "NET/IB : No device found",
        [RSPN_NO_VERBS_LIBRARY] = "Failed to open libibverbs",
        [RSPN_DEVICE_NOT_OPENED] = "NET/IB : Unable to open device",
        [RSPN_PLUGIN_FAILED] = "NET/OFI aws-ofi-nccl initialization failed"};
    for (int i = (int)log->rdma_failure + 1; i < RSPN_COUNT(phrases); i++)
        if (rspn_scan_starts(text, phrases[i]))
            log->rdma_failure = (rspn_rdma_failure)i;
}

static void read_network(rspn_log_reader *in, const char *text, int host, rspn_location location)
{
    const char *via = rspn_scan_after(text, "via NET/");
    const char *provider = rspn_scan_after(text, "rovider is");
    const char *selected = rspn_scan_after(text, "Using network");
    const char *devices = rspn_scan_after(text, "Using");
    if (via != NULL)
        read_channel(in, via, rspn_scan_has(text, "[send]"), host, location);
    else if (provider != NULL)
        read_provider(in, provider, host, location);
    else if (rspn_scan_starts(text, "NET/IB") && devices != NULL)
        read_rdma_devices(in, devices, host, location);
    else if (rspn_scan_starts(text, "NET/Socket") && devices != NULL)
        read_interfaces(in, devices, host, location);
    else if (selected != NULL)
        read_selection(in, selected, host, location);
    else if (rspn_scan_starts(text, "NET/"))
        read_device_facts(in, text, host, location);
}

/* NCCL reads a peer's memory, in place of writing it, only over NVLink. */
static void read_local_channel(rspn_log_reader *in, const char *text, int host,
                               rspn_location location)
{
    const char *via = rspn_scan_after(text, " via ");
    if (via == NULL || !rspn_scan_has(text, "] -> "))
        return;
    in->log->connected = true;
    in->log->nvlink |= rspn_scan_starts(via, "P2P/") && rspn_scan_has(via, "/read");
    if (rspn_scan_starts_any(via, RSPN_WORDS("SHM", "direct shared memory")))
        keep_first(&use_of(in, host)->shared_memory, location);
}

/* "Setting affinity for GPU 0 to 01,00000000" gives a mask of CPUs, and later releases'
 * "Affinity for GPU 0 is 32. (" a list. */
static bool has_one_cpu(const char *text)
{
    const char *list =
        rspn_scan_has(text, "Affinity for GPU") ? rspn_scan_after(text, " is ") : NULL;
    if (list != NULL)
        return isdigit((unsigned char)*list) &&
               rspn_scan_starts(list + strspn(list, RSPN_DIGITS), ". (");
    const char *mask =
        rspn_scan_starts(text, "Setting affinity") ? rspn_scan_after(text, " to ") : NULL;
    const char *bit = mask != NULL ? mask + strspn(mask, "0") : "";
    if (*bit == '\0' || strchr("1248", *bit) == NULL)
        return false;
    const char *end = bit + 1 + strspn(bit + 1, "0,");
    return end[strspn(end, " ")] == '\0' && end[-1] != ',';
}

/* The count that starts the text, if `next` follows it and so shows that it is not cut short. */
static int count_before(const char *text, const char *next)
{
    if (text == NULL || !rspn_scan_starts(text + strspn(text, RSPN_DIGITS), next))
        return RSPN_NONE;
    return rspn_scan_count(text);
}

static void read_communicator(rspn_nccl_log *log, const char *text)
{
    int ranks = rspn_max(count_before(rspn_scan_after(text, " nranks"), " cudaDev"),
                         count_before(rspn_scan_after(text, " nRanks"), " nNodes"));
    if (ranks > log->ranks) {
        log->ranks = ranks;
        log->nodes = 0;
    }
    if (ranks == log->ranks)
        log->nodes = rspn_max(log->nodes, count_before(rspn_scan_after(text, " nNodes"), " local"));
    log->channels = rspn_max(log->channels, count_before(text, " coll channels"));
    log->nvls |= rspn_scan_starts(text, "NVLS comm") || rspn_scan_starts(text, "Connected NVLS");
    log->nvlink |= log->nvls;
    log->without_multicast |= rspn_scan_starts(text, "NVLS multicast support is not available");
    log->collnet |= rspn_scan_has(text, "via COLLNET/");
}

/* The first value of each variable is kept. */
static void read_setting(rspn_log_reader *in, const char *text)
{
    size_t length = strcspn(text, " ");
    const char *rest = text + length;
    if (!(rspn_scan_starts(text, "NCCL_") || rspn_scan_starts(text, "RCCL_")) ||
        !(rspn_scan_starts(rest, " set by environment to ") ||
          rspn_scan_starts(rest, " set to ")) ||
        in->settings.list.count == MOST_SETTINGS ||
        rspn_names_find(&in->settings, text, length) != RSPN_NONE)
        return;
    const char *name = rspn_scan_keep(in->scratch, text, length);
    const char *value = strstr(rest, " to ") + strlen(" to ");
    size_t value_length = strcspn(value, " ");
    value_length -= value_length > 0 && value[value_length - 1] == '.';
    if (rspn_names_add(in->scratch, &in->settings, name))
        RSPN_PUSH(in->arena, in->log->settings,
                  rspn_arena_printf(in->arena, "%s=%s", name,
                                    rspn_scan_keep(in->scratch, value, value_length)));
}

static void read_warning(rspn_log_reader *in, const char *text)
{
    if (in->warnings.list.count == MOST_WARNINGS || *text == '\0' ||
        rspn_names_find(&in->warnings, text, strlen(text)) != RSPN_NONE)
        return;
    const char *kept = rspn_scan_copy(in->arena, text);
    if (rspn_names_add(in->scratch, &in->warnings, kept))
        RSPN_PUSH(in->arena, in->log->warnings, kept);
}

const char *rspn_log_version(rspn_arena *arena, const char *line)
{
    const char *at = rspn_scan_after(line, "CCL version");
    if (rspn_scan_count(at) == RSPN_NONE)
        return NULL;
    return rspn_scan_keep(arena, at, strspn(at, RSPN_DIGITS "."));
}

void rspn_log_take(rspn_log_reader *in, char *line, rspn_location location)
{
    const char *version = *in->log->nccl_version == '\0' ? rspn_log_version(in->arena, line) : NULL;
    if (version != NULL)
        in->log->nccl_version = version;
    char *mark = find_mark(line);
    if (mark == NULL)
        return;
    in->log->present = true;
    keep_first(&in->log->location, location);
    int host = RSPN_NONE;
    bool warns = rspn_scan_starts(mark, "NCCL WARN");
    *read_sender(in, line, mark, true, &host) = '\0';
    while (mark != NULL) {
        char *text = mark + MARK_LENGTH + strspn(mark + MARK_LENGTH, " ");
        int next_host = RSPN_NONE;
        mark = find_mark(text);
        if (mark != NULL)
            *read_sender(in, text, mark, false, &next_host) = '\0';
        read_rdma_failure(in->log, text);
        if (warns) {
            read_warning(in, text);
        } else {
            read_network(in, text, host, location);
            read_local_channel(in, text, host, location);
            read_communicator(in->log, text);
            read_setting(in, text);
            if (has_one_cpu(text))
                keep_first(&use_of(in, host)->one_cpu, location);
        }
        host = next_host;
        warns = mark != NULL && rspn_scan_starts(mark, "NCCL WARN");
    }
}

rspn_log_reader rspn_log_begin(rspn_arena *arena, rspn_arena *scratch)
{
    rspn_nccl_log *log = RSPN_NEW(arena, rspn_nccl_log, 1);
    *log = RSPN_NO_LOG;
    return (rspn_log_reader){.arena = arena, .scratch = scratch, .log = log};
}

static void add_lack(const rspn_log_reader *in, rspn_log_lack *lack, int host,
                     rspn_location location)
{
    if (location.source == NULL)
        return;
    keep_first(&lack->location, location);
    if (host != RSPN_NONE)
        RSPN_PUSH(in->arena, lack->hosts, in->log->hosts.items[host]);
}

/* Some hardware has GPUDirect in one direction only. */
static int count_bounced(const rspn_log_reader *in, const rspn_device_use *device)
{
    return device->gpudirect ? 0
                             : in->gpudirect[0] * device->bounced_lines[0] +
                                   in->gpudirect[1] * device->bounced_lines[1];
}

/* Finds the devices without GPUDirect, where others have it. Another writer may have cut one line
 * off just before its /GDRDMA, so that takes two. */
static void compare_devices(rspn_log_reader *in)
{
    int lines = 0;
    RSPN_EACH_OF (const rspn_device_use, device, in->by_device)
        lines += count_bounced(in, device);
    rspn_map hosts = {0};
    rspn_names nics = {0};
    RSPN_EACH_OF (const rspn_device_use, device, in->by_device) {
        if (lines < 2 || count_bounced(in, device) == 0)
            continue;
        const rspn_host_use *own = use_of(in, device->host);
        int fresh = hosts.count;
        if (rspn_map_intern(in->scratch, &hosts, (uint64_t)device->host, fresh) == fresh)
            add_lack(in, &in->log->gpudirect_lack, device->host, device->location);
        const char *name = device->number < own->nics.count
                               ? own->nics.items[device->number]
                               : rspn_arena_printf(in->scratch, "NIC%d", device->number);
        if (own->gpudirect && rspn_names_add(in->scratch, &nics, name))
            RSPN_PUSH(in->arena, in->log->bounced_nics, rspn_arena_string(in->arena, name));
    }
}

static void keep_least(int *least, int count)
{
    *least = count > 0 && (*least == 0 || count < *least) ? count : *least;
}

/* Channels show what was used. Until the first of them, a host's choices have to tell. */
static void sum_up_host(rspn_log_reader *in, int host)
{
    rspn_nccl_log *log = in->log;
    const rspn_host_use *use = use_of(in, host);
    if (host != RSPN_NONE) {
        log->nics_used = rspn_max(log->nics_used, use->nics_used);
        keep_least(&log->least_nics_used, use->nics_used);
    }
    keep_least(&log->least_nics_listed, use->nics.count);
    if (use->nics.count < in->uses[RSPN_VIA_IB].nics_listed)
        add_lack(in, &log->nic_lack, host, use->list_location);
    bool fell_back = in->selected == RSPN_VIA_NOTHING && in->by_device.count == 0 &&
                     use->sockets.source == NULL && use->nics.count == 0 &&
                     log->rdma_failure != RSPN_NO_RDMA_FAILURE;
    add_lack(in, &log->rdma_lack, host, fell_back ? use->interfaces : use->sockets);
    add_lack(in, &log->p2p_lack, host, use->shared_memory);
    add_lack(in, &log->cpu_lack, host, use->one_cpu);
    if (in->by_device.count == 0 && !in->gpudirect_offered && use->sockets.source == NULL)
        add_lack(in, &log->gpudirect_lack, host, use->gpudirect_refused);
}

void rspn_log_finish(rspn_log_reader *in)
{
    rspn_nccl_log *log = in->log;
    for (int host = 0; host < in->by_host.count; host++)
        sum_up_host(in, host);
    sum_up_host(in, RSPN_NONE);
    compare_devices(in);
    for (int i = 0; i < RSPN_TRANSPORT_COUNT; i++)
        if (in->uses[i].channel_lines > in->uses[log->transport].channel_lines)
            log->transport = (rspn_nccl_transport)i;
    const rspn_transport_use *use = &in->uses[log->transport];
    log->nics_listed =
        in->uses[in->selected != RSPN_VIA_NOTHING ? in->selected : RSPN_VIA_IB].nics_listed;
    if (log->transport == RSPN_VIA_NOTHING)
        return;
    log->transport_location = use->location;
    log->network_name = use->name;
    log->gpudirect = use->gpudirect;
    log->nics_listed = use->nics_listed;
    if (log->transport == RSPN_VIA_OFI && log->tcp_provider != NULL && !log->gpudirect)
        log->transport = RSPN_VIA_SOCKET;
}

bool rspn_nccl_log_recognise(const rspn_reader_input *from)
{
    return rspn_scan_has(from->source->text, "NCCL INFO ") ||
           rspn_scan_has(from->source->text, "NCCL WARN ");
}

bool rspn_nccl_log_read(rspn_reader_input *from, rspn_capture *capture, rspn_error *err)
{
    rspn_log_reader in = {.arena = from->arena, .scratch = from->scratch, .log = &capture->log};
    rspn_lines lines = rspn_lines_begin(from->scratch, from->source);
    for (char *line = NULL; (line = rspn_lines_next(&lines)) != NULL;)
        rspn_log_take(&in, line, (rspn_location){from->source, lines.number, 1});
    rspn_log_finish(&in);
    return capture->log.present ||
           rspn_fail(err, "wrong-format", from->input.location,
                     "the file has no NCCL INFO lines" RSPN_HELP "run with NCCL_DEBUG=INFO");
}
