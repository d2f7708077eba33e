/* Xids and SXids. One fault sets off many, so each device is judged by its gravest, and devices
 * with the same one share a finding. The meanings and first steps are those of NVIDIA's Xid
 * catalog. */
#include <assert.h>

#include "analysis/hang/postmortem.h"

/* From the least grave. */
typedef enum { XID_SEQUEL, XID_APPLICATION, XID_DEGRADED, XID_FATAL } xid_gravity;

typedef struct {
    int first, last;
    xid_gravity gravity;
    const char *meaning, *fix;
} xid_kind;

#define RESET "drain the host and reset the GPU; have it replaced if this returns"
#define DEBUG_PROGRAM                                                                              \
    "run the program under compute-sanitizer; suspect the GPU only if different programs do this"
#define NVLINK                                                                                     \
    "drain the host and reset its GPUs and NVSwitches; if that link fails again, have it serviced"
#define WATCH "reset the GPU when it is idle, and run `dcgmi diag -r 3`"

static const xid_kind xids[] = {
    {RSPN_RESET_REQUEST, RSPN_RESET_REQUEST, XID_FATAL, "it needs a reset", RESET},
    {13, 13, XID_APPLICATION, "a kernel raised an exception", DEBUG_PROGRAM},
    {31, 31, XID_APPLICATION, "a kernel used a bad address", DEBUG_PROGRAM},
    {43, 43, XID_SEQUEL, "a program's fault stopped its work", DEBUG_PROGRAM},
    {45, 45, XID_SEQUEL, "the driver cleaned up after another error or a kill",
     "look further back in the log for the first Xid"},
    {46, 46, XID_FATAL, "the GPU stopped processing", RESET},
    {48, 48, XID_FATAL, "its memory had a double-bit ECC error", RESET},
    {54, 54, XID_FATAL, "its auxiliary power is not connected", "check the GPU's power cables"},
    {62, 62, XID_FATAL, "its microcontroller halted", RESET},
    {63, 63, XID_DEGRADED, "a row of its memory is being remapped", WATCH},
    {64, 64, XID_FATAL, "a row of its memory could not be remapped", RESET},
    {74, 74, XID_FATAL, "an NVLink failed", NVLINK},
    {79, 79, XID_FATAL, "the GPU fell off the PCIe bus",
     "drain the host and power-cycle it; check the GPU's seating, power and cooling"},
    {92, 92, XID_DEGRADED, "its memory has many single-bit ECC errors", WATCH},
    {94, 94, XID_FATAL, "a memory error killed one program",
     "restart the job; reset the GPU when it is idle"},
    {95, 95, XID_FATAL, "a memory error was not contained", RESET},
    {109, 109, XID_FATAL, "a context switch timed out", RESET},
    {110, 110, XID_FATAL, "it had a security fault", RESET},
    {119, 120, XID_FATAL, "its firmware processor (GSP) failed or stopped answering",
     "drain the host and reset the GPU, or power-cycle the host; update the driver if this "
     "returns"},
    {136, 136, XID_FATAL, "a link failed to train", RESET},
    {137, 137, XID_APPLICATION, "a peer's access over NVLink was refused", DEBUG_PROGRAM},
    {140, 140, XID_FATAL, "an ECC error was not recovered", RESET},
    {143, 143, XID_FATAL, "the GPU failed to start", RESET},
    {144, 150, XID_FATAL, "an NVLink had an error", NVLINK},
    {154, 154, XID_SEQUEL, "the driver asks for a recovery action", "do as the line says"},
    {155, 155, XID_FATAL, "an NVLink had an error", NVLINK},
    {156, 156, XID_DEGRADED, "part of the GPU is being retired", WATCH},
    {158, 158, XID_FATAL, "the GPU timed out", RESET},
    {171, 172, XID_SEQUEL, "its memory had an ECC error", RESET},
};

static xid_kind kind_of(const rspn_driver_event *event)
{
    xid_kind kind = {.gravity = event->fatal ? XID_FATAL : XID_DEGRADED,
                     .fix = "look the code up in NVIDIA's Xid catalog"};
    if (event->nvswitch)
        kind.fix = event->fatal ? NVLINK : "nothing, unless jobs on this host fail or it returns";
    else if (event->code == RSPN_NONE)
        kind.fix = "stop the fabric manager, reset the GPUs and start it again; its version must "
                   "be the driver's";
    for (int i = 0; !event->nvswitch && i < RSPN_COUNT(xids); i++)
        if (event->code >= xids[i].first && event->code <= xids[i].last)
            kind = xids[i];
    if (event->nonfatal && kind.gravity == XID_FATAL)
        kind.gravity = XID_DEGRADED;
    return kind;
}

/* gpu01 for gpu01.log, gpu01-dmesg.txt or gpu01/dmesg.txt, among the files of several hosts. */
static const char *host_of_file(const rspn_postmortem *work, const rspn_capture *capture)
{
    const char *name = rspn_file_name(capture->path);
    if (capture->depth == 0 && work->captures->count == 1)
        return NULL;
    rspn_buffer stem = {.arena = work->arena};
    RSPN_EACH_LISTED (word, work->arena, rspn_scan_until(work->arena, name, "."), "_-")
        if (rspn_word_find(word, RSPN_WORDS("dmesg", "kern", "kernel", "journal", "syslog", "xid",
                                            "messages", "fabricmanager")) == RSPN_NONE)
            rspn_buffer_printf(&stem, "%s%s", stem.bytes.count > 0 ? "-" : "", word);
    const char *folder = name - (name > capture->path);
    while (folder > capture->path && folder[-1] != '/')
        folder--;
    const char *host = stem.bytes.count > 0 || folder == name
                           ? rspn_buffer_text(&stem)
                           : rspn_scan_until(work->arena, folder, "/");
    return rspn_scan_is_name(host) && strpbrk(host, RSPN_DIGITS) != NULL &&
                   strchr(RSPN_LETTERS, *host) != NULL
               ? host
               : NULL;
}

typedef struct {
    rspn_driver_event gravest; /* the first of its gravity */
    xid_kind kind;
    int lines, machine;
} faulty_device;

typedef struct {
    RSPN_VEC(faulty_device) devices;
    RSPN_VEC(xid_gravity) machines; /* the gravest of each */
    rspn_map by_device, by_machine;
} driver_faults;

static void add_event(const rspn_postmortem *work, driver_faults *faults, rspn_driver_event event)
{
    uint64_t key = rspn_hash_text(0, event.host != NULL ? event.host : event.location.source->name);
    faulty_device device = {
        event, kind_of(&event), 1 + event.repeats,
        rspn_map_intern(work->arena, &faults->by_machine, key, faults->machines.count)};
    if (device.machine == faults->machines.count)
        RSPN_PUSH(work->arena, faults->machines, XID_SEQUEL);
    if (event.code != RSPN_RESET_REQUEST &&
        device.kind.gravity > faults->machines.items[device.machine])
        faults->machines.items[device.machine] = device.kind.gravity;
    int index = rspn_map_intern(work->arena, &faults->by_device,
                                rspn_key_of(device.machine, event.pci_bus), faults->devices.count);
    if (index == faults->devices.count) {
        RSPN_PUSH(work->arena, faults->devices, device);
        return;
    }
    faulty_device *known = &faults->devices.items[index];
    if (device.kind.gravity > known->kind.gravity)
        *known = device;
    else
        known->lines += event.code == known->gravest.code ? device.lines : 0;
}

typedef struct {
    const faulty_device *first;
    rspn_suspects suspects;
    rspn_buffer devices;
    int device_count, lines;
} like_faults;

static void add_device(const rspn_postmortem *work, like_faults *like, const faulty_device *device)
{
    enum { MOST_NAMED = 4 };
    const rspn_driver_event *event = &device->gravest;
    rspn_process process = {event->host, RSPN_NONE, RSPN_NONE, RSPN_NONE};
    if (event->host != NULL && !event->nvswitch)
        process.rank = rspn_rank_on_bus(work, event->host, event->pci_bus);
    rspn_suspect(work, &like->suspects, process);
    like->lines += device->lines;
    if (++like->device_count > MOST_NAMED) {
        rspn_buffer_put(&like->devices, like->device_count == MOST_NAMED + 1 ? " and others" : "");
        return;
    }
    rspn_buffer_printf(&like->devices, "%s%s%s%s", like->device_count > 1 ? ", " : "",
                       event->code == RSPN_NONE ? "the fabric manager"
                       : event->nvswitch        ? "NVSwitch"
                       : event->device != NULL  ? "GPU"
                                                : "a GPU",
                       event->device != NULL ? " " : "",
                       event->device != NULL ? event->device : "");
    if (event->link != RSPN_NONE)
        rspn_buffer_printf(&like->devices, " (link %d)", event->link);
    if (event->host != NULL)
        rspn_buffer_printf(&like->devices, " of %s", event->host);
    if (process.rank != RSPN_NONE)
        rspn_buffer_printf(&like->devices, " (rank %d)", process.rank);
}

static void report_faults(rspn_postmortem *work, like_faults *like)
{
    static const rspn_severity severities[] = {RSPN_NOTE, RSPN_WARNING, RSPN_WARNING, RSPN_ERROR};
    const rspn_driver_event *event = &like->first->gravest;
    const xid_kind *kind = &like->first->kind;
    const char *code = event->code < 0 ? "an error"
                                       : rspn_arena_printf(work->arena, "%sXid %d",
                                                           event->nvswitch ? "S" : "", event->code);
    rspn_report(work->answer, severities[kind->gravity],
                event->code == RSPN_RESET_REQUEST ? "gpu-fault"
                : event->code == RSPN_NONE        ? "fabric-manager"
                : event->nvswitch                 ? "sxid"
                                                  : "xid",
                event->location, "%s logged %s%s%s%s: \"%.120s\"" RSPN_HELP "%s",
                rspn_buffer_text(&like->devices), code,
                like->lines > 1 ? rspn_arena_printf(work->arena, " (%s times)",
                                                    rspn_label_count(like->lines).text)
                                : "",
                kind->meaning != NULL ? ", since " : "", kind->meaning != NULL ? kind->meaning : "",
                event->text, kind->fix);
    rspn_blame(work, &like->suspects);
    /* A kernel's log may be of a host that the job never used. */
    for (int i = 0; kind->gravity == XID_FATAL && i < like->suspects.hosts.list.count; i++)
        work->explained |=
            rspn_name_index(&work->hosts, like->suspects.hosts.list.items[i]) != RSPN_NONE;
}

void rspn_judge_driver(rspn_postmortem *work)
{
    driver_faults faults = {0};
    RSPN_EACH_OF (const rspn_capture, capture, *work->captures) {
        const char *host = capture->failures.driver.count > 0 ? host_of_file(work, capture) : NULL;
        RSPN_EACH_OF (const rspn_driver_event, line, capture->failures.driver) {
            rspn_driver_event event = *line;
            event.host = event.host != NULL ? event.host : host;
            add_event(work, &faults, event);
        }
    }
    RSPN_VEC(like_faults) groups = {0};
    rspn_map by_code = {0};
    RSPN_EACH_OF (const faulty_device, device, faults.devices) {
        xid_gravity gravity = device->kind.gravity;
        xid_gravity gravest = faults.machines.items[device->machine];
        /* The other GPUs of a job see its NVLinks and its processes go. */
        if (gravity < gravest && (gravity == XID_SEQUEL || device->gravest.nonfatal))
            continue;
        if (device->gravest.code == RSPN_RESET_REQUEST && gravest == XID_FATAL)
            continue;
        uint64_t key =
            rspn_key_of(device->gravest.code, (int)gravity * 2 + device->gravest.nvswitch);
        int index = rspn_map_intern(work->arena, &by_code, key, groups.count);
        if (index == groups.count)
            RSPN_PUSH(work->arena, groups, (like_faults){device, .devices.arena = work->arena});
        assert(groups.items != NULL);
        add_device(work, &groups.items[index], device);
    }
    for (int gravity = XID_FATAL; gravity >= XID_SEQUEL; gravity--)
        RSPN_EACH_OF (like_faults, like, groups)
            if ((int)like->first->kind.gravity == gravity)
                report_faults(work, like);
    if (work->explained)
        rspn_assume(work->answer, "The kernel logs are of the time of the job.");
}
