/* The driver's Xids and SXids, as dmesg, journalctl and syslog show them, and the errors in
 * fabricmanager.log. */
#include <stdlib.h>

#include "base/util/numeric.h"
#include "capture/read/failure_log.h"

#define LOST_GPU "GPU has fallen off the bus"

/* By syslog's "gpu01 kernel: " or "gpu01 nv-fabricmanager[1]: ", or else by pdsh's "gpu01: ". */
static const char *host_of(rspn_failure_reader *in, const char *line)
{
    const char *end = strstr(line, " kernel: ");
    end = end != NULL ? end : strstr(line, " nv-fabricmanager[");
    const char *start = end;
    while (start != NULL && start > line && start[-1] != ' ')
        start--;
    if (start != NULL && start + strspn(start, RSPN_NAME_CHARACTERS) == end)
        return rspn_keep_host(in, start, (size_t)(end - start));
    size_t length = strspn(line, RSPN_NAME_CHARACTERS);
    bool prefixed = rspn_scan_starts(line + length, ": ") && strspn(line, RSPN_DIGITS) < length &&
                    !rspn_scan_starts_any(line, RSPN_WORDS("NVRM:", "kernel:", "nvidia-nvswitch"));
    return prefixed ? rspn_keep_host(in, line, length) : NULL;
}

/* "0000:9b:00", with or without a function. */
static void read_device(const char *at, rspn_driver_event *event)
{
    if (at == NULL)
        return;
    rspn_take(&at, "PCI:");
    char *end = NULL;
    unsigned long domain = strtoul(at, &end, 16) & 0xFFFF;
    if (*end != ':')
        return;
    unsigned long bus = strtoul(end + 1, NULL, 16) & 0xFF;
    event->pci_bus = (int)(domain << 8 | bus);
}

/* "NVRM: Xid (PCI:0000:9b:00): 119, pid=20, name=python, text". A quotation may lack the device. */
static const char *read_xid(const char *line, rspn_driver_event *event)
{
    const char *mark = strstr(line, "Xid ");
    if (mark == NULL)
        return NULL;
    const char *at = mark + strlen("Xid ");
    if (rspn_take(&at, "(")) {
        read_device(at, event);
        at = rspn_scan_after(at, ")");
    } else if (mark != line) {
        return NULL;
    }
    if (at == NULL || !rspn_take_count(&at, &event->code) || !rspn_take(&at, ","))
        return NULL;
    event->nvswitch = mark > line && mark[-1] == 'S';
    while (rspn_take(&at, "pid=") || rspn_take(&at, "name=")) {
        at += strcspn(at, ",");
        at += *at == ',';
    }
    /* An SXid goes on for two more lines, which say nothing of how grave it is. */
    bool continues =
        rspn_take(&(const char *){at}, "Severity ") || rspn_take(&(const char *){at}, "Data {");
    return continues ? NULL : at;
}

/* Some drivers give no Xid 79, and spread their sentence over three lines. */
static const char *read_lost_gpu(const char *line, const char *named, rspn_driver_event *event)
{
    if (!rspn_scan_has(line, "NVRM: ") || !rspn_scan_has(line, "fallen off the bus"))
        return NULL;
    const char *at = rspn_scan_after(line, "NVRM: GPU ");
    if (at != NULL)
        rspn_take(&at, "at ");
    read_device(at != NULL ? at : named, event);
    event->code = 79;
    return LOST_GPU;
}

/* The driver says this at each use of such a GPU, long after any Xid, and names no device. */
static const char *read_reset_request(const char *line, rspn_driver_event *event)
{
    const char *at = rspn_scan_after(line, "NVRM: ");
    if (at == NULL || !rspn_scan_has(at, "NV_ERR_RESET_REQUIRED"))
        return NULL;
    event->code = event->pci_bus = RSPN_RESET_REQUEST;
    return at;
}

static const char *read_fabric_manager(const char *line, rspn_driver_event *event)
{
    const char *at = strstr(line, "detected NVSwitch ");
    if (at != NULL && (event->code = rspn_count_after(at, "fatal error ")) != RSPN_NONE) {
        event->nvswitch = true;
        read_device(rspn_scan_after(at, "pci bus id "), event);
        return at;
    }
    at = rspn_scan_after(line, "[ERROR] [tid ");
    at = at != NULL ? rspn_scan_after(at, "]") : NULL;
    event->fatal = at != NULL && rspn_has_any(at, RSPN_WORDS("failed to find the GPU handle",
                                                             "don't match with any supported",
                                                             "don't match with driver version",
                                                             "aborting fabric manager"));
    return at;
}

/* A failing GPU may log one Xid millions of times. */
static void add_event(rspn_failure_reader *in, rspn_map *seen, rspn_driver_event event)
{
    enum { MOST_EVENTS = 1 << 17 };
    int count = in->out->driver.count;
    uint64_t key = rspn_hash((uintptr_t)event.host, rspn_key_of(event.code, event.pci_bus));
    key = rspn_hash(key, (uint64_t)(event.nvswitch * 4 + event.fatal * 2 + event.nonfatal));
    int index = rspn_map_intern(in->scratch, seen, key, count);
    if (index < count) {
        in->out->driver.items[index].repeats++;
        return;
    }
    rspn_limit_log(in, count + 1, MOST_EVENTS, "Xids of its GPUs");
    event.text = rspn_scan_copy(in->arena, event.text);
    if (event.pci_bus >= 0)
        event.device =
            rspn_arena_printf(in->arena, "%04x:%02x:00", event.pci_bus >> 8, event.pci_bus & 0xFF);
    RSPN_PUSH(in->arena, in->out->driver, event);
}

static void read_excerpt(rspn_failure_reader *in, rspn_map *seen, const rspn_excerpt *part)
{
    rspn_driver_event last = {0};
    const char *named = NULL;
    const char *prompt = part->hosts != NULL && rspn_scan_is_name(part->hosts)
                             ? rspn_keep_host(in, part->hosts, strlen(part->hosts))
                             : NULL;
    RSPN_EACH_OF (const rspn_line, line, part->lines) {
        rspn_driver_event event = {
            {in->source, line->number, 1}, .code = RSPN_NONE, .pci_bus = RSPN_NONE};
        if (rspn_scan_has(line->text, "NVRM: The NVIDIA GPU "))
            named = rspn_scan_after(line->text, "NVRM: The NVIDIA GPU ");
        const char *text = read_xid(line->text, &event);
        text = text != NULL ? text : read_lost_gpu(line->text, named, &event);
        text = text != NULL ? text : read_reset_request(line->text, &event);
        text = text != NULL ? text : read_fabric_manager(line->text, &event);
        if (text == NULL || *line->text == '#')
            continue;
        event.text = text;
        event.host = host_of(in, line->text);
        event.host = event.host != NULL ? event.host : prompt;
        /* Some drivers give both Xid 79 and the sentence, for one fault. */
        if (strcmp(text, LOST_GPU) == 0 && !rspn_scan_has(line->text, "Xid ") && last.code == 79 &&
            last.pci_bus == event.pci_bus && last.location.line == line->number - 1 &&
            last.host == event.host)
            continue;
        event.nonfatal = rspn_has_any(text, RSPN_WORDS("Nonfatal", "Non-fatal", "non-fatal"));
        event.fatal |= !event.nonfatal && rspn_has_any(text, RSPN_WORDS("Fatal", "fatal error"));
        event.link = rspn_count_after(text, rspn_scan_has(text, " port ") ? " port " : "ink ");
        add_event(in, seen, event);
        last = event;
    }
}

bool rspn_read_xids(rspn_failure_reader *in)
{
    const char *text = in->source->text;
    if (rspn_has_any(text, RSPN_WORDS("Xid ", "fallen off the bus", "detected NVSwitch ",
                                      "[ERROR] [tid ", "NV_ERR_RESET_REQUIRED"))) {
        rspn_arena *scratch = rspn_arena_child(in->scratch);
        rspn_excerpts parts = rspn_split_by_prompt(scratch, in->source);
        rspn_map seen = {0};
        RSPN_EACH_OF (const rspn_excerpt, part, parts)
            read_excerpt(in, &seen, part);
        rspn_arena_free(scratch);
    }
    return in->out->driver.count > 0 ||
           rspn_has_any(text, RSPN_WORDS("NVRM: loading NVIDIA", "] [INFO] [tid "));
}
