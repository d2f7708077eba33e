/* PyTorch profiler traces: Chrome's trace format, with Kineto's categories. Only events of the
 * category `kernel` are the GPU's work; annotations repeat them under other names. */
#include "import/kineto.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/map.h"
#include "base/numeric.h"
#include "import/formats.h"
#include "import/json_stream.h"
#include "import/scan.h"

enum { MOST_DEVICES = 64 };

typedef enum {
    PHASE,
    CATEGORY,
    NAME,
    PROCESS,
    THREAD,
    START,
    DURATION,
    FIRST_ARGUMENT,
    DEVICE = FIRST_ARGUMENT,
    STREAM,
    CORRELATION,
    EXTERNAL_ID,
    COLLECTIVE,
    INPUT_ELEMENTS,
    OUTPUT_ELEMENTS,
    TYPE,
    GROUP,
    GROUP_DESCRIPTION,
    GROUP_SIZE,
    GROUP_RANKS,
    SEQUENCE,
    SOURCE,
    DESTINATION,
    INPUT_TYPE,
    FIELD_COUNT,
} field;

static const char *const keys[FIELD_COUNT] = {"ph",
                                              "cat",
                                              "name",
                                              "pid",
                                              "tid",
                                              "ts",
                                              "dur",
                                              "device",
                                              "stream",
                                              "correlation",
                                              "External id",
                                              "Collective name",
                                              "In msg nelems",
                                              "Out msg nelems",
                                              "dtype",
                                              "Process Group Name",
                                              "Process Group Description",
                                              "Group size",
                                              "Process Group Ranks",
                                              "Seq",
                                              "Src Rank",
                                              "Dst Rank",
                                              "Input type"};

typedef struct {
    rspn_reading *from;
    rspn_trace *trace;
    rspn_torch_events events;
    bool has_events, has_origin;
    long double origin_us; /* times since 1970 have more digits than a double */
    char fields[FIELD_COUNT][RSPN_LONGEST_JSON_TEXT + 1]; /* of the current event */
    double tensor_elements, shape_elements;               /* of its "Input Dims" */
    uint64_t grid;
    rspn_names labels;
    rspn_map kernel_names;
    int listed_device;
    const char *device_names[MOST_DEVICES];
    int device_kernels[MOST_DEVICES];
} reader;

/* The depth of an event: in the list "traceEvents", or in a file that is only that list. 0 if the
 * path leads elsewhere. */
static int event_depth(const rspn_json_path *path)
{
    if (rspn_json_at(path, 0, "traceEvents"))
        return 2;
    return rspn_json_at(path, 0, "") ? 1 : 0;
}

static void keep_field(reader *in, int first, int end, const char *key, const char *text)
{
    for (int i = first; i < end; i++) {
        if ((*key | ' ') == (*keys[i] | ' ') && strcasecmp(key, keys[i]) == 0) {
            if (*in->fields[i] == '\0')
                memcpy(in->fields[i], text, strlen(text) + 1);
            return;
        }
    }
}

static void read_header(reader *in, const rspn_json_path *path, const char *text)
{
    rspn_arena *arena = in->from->arena;
    if (path->depth == 1 && rspn_json_at(path, 0, "host_name")) {
        in->trace->host = rspn_scan_keep(arena, text, strlen(text));
    } else if (path->depth == 1 && rspn_json_at(path, 0, "traceName")) {
        in->trace->saved_as = rspn_scan_keep(arena, text, strlen(text));
    } else if (path->depth == 2 && rspn_json_at(path, 0, "distributedInfo")) {
        if (rspn_json_at(path, 1, "rank"))
            in->trace->rank = rspn_scan_count(text);
        else if (rspn_json_at(path, 1, "world_size"))
            in->trace->world_size = rspn_max(0, rspn_scan_count(text));
        else if (rspn_json_at(path, 1, "pg_count"))
            in->events.process_groups = rspn_scan_count(text);
        else if (rspn_json_at(path, 1, "nccl_version"))
            in->trace->nccl_version = rspn_scan_keep(arena, text, strlen(text));
    } else if (rspn_json_at(path, 0, "deviceProperties") && rspn_json_at(path, 2, "name") &&
               in->listed_device < MOST_DEVICES) {
        in->device_names[in->listed_device++] = rspn_scan_keep(arena, text, strlen(text));
    }
}

static void on_scalar(void *context, const rspn_json_path *path, const char *text)
{
    reader *in = context;
    int depth = event_depth(path);
    if (depth == 0) {
        read_header(in, path, text);
    } else if (path->depth == depth + 1) {
        keep_field(in, 0, FIRST_ARGUMENT, path->keys[depth], text);
    } else if (path->depth > depth + 1 && rspn_json_at(path, depth, "args")) {
        const char *key = path->keys[depth + 1];
        if (path->depth > depth + 2 && strcasecmp(key, "Input Dims") == 0)
            in->tensor_elements = fmin(1e18, fabs(in->tensor_elements) * rspn_scan_amount(text));
        else if (strcmp(key, "grid") == 0)
            in->grid = rspn_hash_text(rspn_hash(in->grid, 0), text);
        else
            keep_field(in, FIRST_ARGUMENT, FIELD_COUNT, key, text);
    }
}

/* Thousands of events name the same few groups. */
static const char *label_of(reader *in, const char *text)
{
    int index = rspn_names_find(&in->labels, text, strlen(text));
    if (index != RSPN_NONE)
        return in->labels.list.items[index];
    const char *label = rspn_scan_keep(in->from->scratch, text, strlen(text));
    rspn_names_add(in->from->scratch, &in->labels, label);
    return label;
}

/* From "[0, 8, 16]"; 0 if it is not like that. */
static int stride_of(const char *ranks)
{
    int first = rspn_scan_count(rspn_scan_after(ranks, "["));
    int second = rspn_scan_count(rspn_scan_after(ranks, ","));
    return first != RSPN_NONE && second > first ? second - first : 0;
}

/* RSPN_NONE unless the ranks are evenly spaced. PyTorch cuts a long list short with "...". */
static int first_of(const char *ranks)
{
    int first = rspn_scan_count(rspn_scan_after(ranks, "["));
    int stride = stride_of(ranks);
    int rank = first;
    for (const char *at = rspn_scan_after(ranks, ","); rspn_scan_count(at) != RSPN_NONE;
         at = rspn_scan_after(at, ",")) {
        rank += stride;
        if (rspn_scan_count(at) != rank)
            return RSPN_NONE;
    }
    return first;
}

static rspn_torch_message message_of(reader *in)
{
    if (*in->fields[COLLECTIVE] == '\0')
        return (rspn_torch_message){0};
    int type_bytes = rspn_torch_type_bytes(in->fields[TYPE]);
    return (rspn_torch_message){
        .name = rspn_torch_op_name(in->fields[COLLECTIVE]),
        .input_bytes = rspn_scan_amount(in->fields[INPUT_ELEMENTS]) * type_bytes,
        .output_bytes = rspn_scan_amount(in->fields[OUTPUT_ELEMENTS]) * type_bytes,
        .group = label_of(in, in->fields[GROUP]),
        .group_description = label_of(in, in->fields[GROUP_DESCRIPTION]),
        .group_size = rspn_scan_count(in->fields[GROUP_SIZE]),
        .group_stride = stride_of(in->fields[GROUP_RANKS]),
        .group_first = first_of(in->fields[GROUP_RANKS]),
        .peer = rspn_scan_count(in->fields[*in->fields[SOURCE] != '\0' ? SOURCE : DESTINATION]),
        .sequence = rspn_hash_text(0, in->fields[SEQUENCE]),
    };
}

static bool read_times(reader *in, rspn_torch_call *span)
{
    char *start_end = NULL;
    char *duration_end = NULL;
    long double start_us = strtold(in->fields[START], &start_end);
    double duration_us = strtod(in->fields[DURATION], &duration_end);
    if (start_end == in->fields[START] || *start_end != '\0' || !(fabsl(start_us) < 1e19L) ||
        duration_end == in->fields[DURATION] || *duration_end != '\0' ||
        !(duration_us >= 0 && duration_us < 1e15))
        return false;
    if (!in->has_origin)
        in->origin_us = start_us;
    in->has_origin = true;
    span->start_s = (double)(start_us - in->origin_us) / 1e6;
    span->end_s = span->start_s + duration_us / 1e6;
    span->thread = rspn_hash_text(rspn_hash_text(0, in->fields[PROCESS]), in->fields[THREAD]);
    span->external_id = rspn_hash_text(0, in->fields[EXTERNAL_ID]);
    return true;
}

static double duration_s(const reader *in)
{
    return rspn_scan_amount(in->fields[DURATION]) / 1e6;
}

static int name_kernel(reader *in)
{
    const char *name = in->fields[NAME];
    int fresh = in->trace->kernel_names.count;
    int index =
        rspn_map_intern(in->from->scratch, &in->kernel_names, rspn_hash_text(0, name), fresh);
    if (index == fresh)
        RSPN_PUSH(in->from->arena, in->trace->kernel_names,
                  rspn_scan_keep(in->from->arena, name, strlen(name)));
    return index;
}

static void add_kernel(reader *in, const rspn_torch_call *span)
{
    int device = rspn_scan_count(in->fields[DEVICE]);
    rspn_kernel kernel = {
        .start_s = span->start_s,
        .duration_s = duration_s(in),
        .device = device >= 0 && device < MOST_DEVICES ? device : 0,
        .stream = rspn_scan_count(in->fields[*in->fields[STREAM] != '\0' ? STREAM : THREAD]),
        .collective = RSPN_NONE,
        .arithmetic = rspn_torch_kernel_multiplies(in->fields[NAME]),
        .name = name_kernel(in),
        .peer = RSPN_NONE,
        .grid = in->grid};
    uint64_t correlation = rspn_hash_text(0, in->fields[CORRELATION]);
    RSPN_PUSH(in->from->scratch, in->events.correlations, correlation);
    rspn_torch_transfer transfer = {.kernel = in->trace->kernels.count};
    in->device_kernels[kernel.device]++;
    RSPN_PUSH(in->from->arena, in->trace->kernels, kernel);
    transfer.name = rspn_torch_kernel_op(in->fields[NAME], &transfer.nccl);
    if (transfer.name == NULL)
        return;
    transfer.correlation = correlation;
    transfer.external_id = span->external_id;
    transfer.message = message_of(in);
    RSPN_PUSH(in->from->scratch, in->events.transfers, transfer);
}

static void add_cpu_event(reader *in, rspn_torch_call call)
{
    rspn_arena *scratch = in->from->scratch;
    const char *name = in->fields[NAME];
    if (rspn_scan_starts(name, "ProfilerStep#")) {
        if (read_times(in, &call))
            RSPN_PUSH(in->from->arena, in->trace->steps,
                      (rspn_traced_step){rspn_scan_count(rspn_scan_after(name, "#")), call.start_s,
                                         duration_s(in)});
    } else if (*in->fields[COLLECTIVE] != '\0') {
        call.message = message_of(in);
        if (strcmp(call.message.name, "unknown") != 0 && read_times(in, &call))
            RSPN_PUSH(scratch, in->events.described, call);
    } else if (rspn_scan_starts(name, "nccl:")) {
        call.message.name = rspn_torch_op_name(name);
        call.message.input_bytes =
            fmax(1, in->shape_elements) * rspn_torch_type_bytes(in->fields[INPUT_TYPE]);
        if (read_times(in, &call))
            RSPN_PUSH(scratch, in->events.annotated, call);
    } else if (*in->fields[CORRELATION] != '\0' && rspn_scan_has(name, "Launch") &&
               read_times(in, &call)) {
        RSPN_PUSH(scratch, in->events.launches,
                  (rspn_torch_launch){call.thread, rspn_hash_text(0, in->fields[CORRELATION]),
                                      call.start_s});
    }
}

static bool end_event(reader *in, rspn_place place, rspn_error *err)
{
    const rspn_torch_events *events = &in->events;
    rspn_torch_call span = {0};
    if (strcmp(in->fields[PHASE], "X") != 0)
        return true;
    if (in->trace->kernels.count + in->trace->steps.count + events->launches.count +
            events->described.count + events->annotated.count + in->trace->spans.count >=
        RSPN_MOST_TRACE_RECORDS)
        return rspn_fail(err, "over-limit", place,
                         "more than the limit of %d kernels, launches and calls" RSPN_HELP
                         "profile fewer steps",
                         RSPN_MOST_TRACE_RECORDS);
    rspn_activity activity = rspn_torch_activity(in->fields[CATEGORY], in->fields[NAME]);
    if (strcasecmp(in->fields[CATEGORY], "kernel") == 0) {
        if (!read_times(in, &span))
            return rspn_fail(err, "bad-event", place,
                             "the kernel that ends here needs a number for `ts`, and one of 0 or "
                             "more for `dur`");
        add_kernel(in, &span);
    } else if (activity != RSPN_IDLING) {
        if (read_times(in, &span))
            RSPN_PUSH(in->from->arena, in->trace->spans,
                      (rspn_traced_span){span.start_s, duration_s(in), activity});
    } else if (!rspn_scan_starts(in->fields[CATEGORY], "gpu_")) {
        add_cpu_event(in, span);
    }
    return true;
}

/* tensor_elements is -1 between shapes, so that an empty list adds nothing. */
static bool on_close(void *context, const rspn_json_path *path, rspn_error *err)
{
    reader *in = context;
    int depth = event_depth(path);
    in->has_events |= depth > 0;
    in->shape_elements += fmax(0, in->tensor_elements);
    in->tensor_elements = -1;
    if (depth == 0 || path->depth != depth)
        return true;
    bool done = end_event(in, (rspn_place){in->trace->place.source, path->line, 1}, err);
    for (int i = 0; i < FIELD_COUNT; i++)
        *in->fields[i] = '\0';
    in->shape_elements = 0;
    in->grid = 0;
    return done;
}

static int kernels_by_start(const void *left, const void *right)
{
    const rspn_kernel *a = left;
    const rspn_kernel *b = right;
    int order = rspn_order(a->start_s, b->start_s);
    return order != 0 ? order : rspn_order(a->stream, b->stream);
}

static int steps_by_start(const void *left, const void *right)
{
    return rspn_order(((const rspn_traced_step *)left)->start_s,
                      ((const rspn_traced_step *)right)->start_s);
}

static void put_in_order(rspn_trace *trace)
{
    if (trace->steps.count > 0)
        qsort(trace->steps.items, (size_t)trace->steps.count, sizeof(rspn_traced_step),
              steps_by_start);
    if (trace->kernels.count == 0)
        return;
    qsort(trace->kernels.items, (size_t)trace->kernels.count, sizeof(rspn_kernel),
          kernels_by_start);
    double first_s = trace->kernels.items[0].start_s;
    for (int i = 0; i < trace->kernels.count; i++) {
        trace->kernels.items[i].start_s -= first_s;
        trace->kernels.items[i].launch_s -= first_s;
    }
    for (int i = 0; i < trace->spans.count; i++)
        trace->spans.items[i].start_s -= first_s;
    for (int i = 0; i < trace->steps.count; i++)
        trace->steps.items[i].start_s -= first_s;
}

static void choose_device(const reader *in, rspn_trace *trace)
{
    for (int i = 0; i < MOST_DEVICES; i++) {
        trace->devices += in->device_kernels[i] > 0;
        if (in->device_kernels[i] > in->device_kernels[trace->device])
            trace->device = i;
    }
    if (in->listed_device > 0)
        trace->device_name =
            in->device_names[trace->device < in->listed_device ? trace->device : 0];
}

bool rspn_kineto_recognise(const rspn_reading *from)
{
    const char *head = from->input.chunk;
    return rspn_json_begins(head) &&
           (rspn_scan_has(head, "\"traceEvents\"") || rspn_scan_has(head, "\"deviceProperties\"") ||
            rspn_scan_has(head, "\"distributedInfo\"") ||
            (rspn_scan_has(head, "\"ph\"") && rspn_scan_has(head, "\"ts\"")));
}

bool rspn_kineto_read(rspn_reading *from, rspn_capture *capture, rspn_error *err)
{
    rspn_trace *trace = RSPN_NEW(from->arena, rspn_trace, 1);
    *trace = (rspn_trace){.place = from->input.place,
                          .rank = RSPN_NONE,
                          .device_name = "",
                          .host = "",
                          .saved_as = "",
                          .nccl_version = ""};
    reader in = {.from = from, .trace = trace, .tensor_elements = -1};
    rspn_json_reader json = {.scalar = on_scalar, .close = on_close, .context = &in};
    if (!rspn_json_stream(from->scratch, &from->input, &json, err))
        return false;
    if (!in.has_events)
        return rspn_fail(err, "wrong-format", trace->place,
                         "the file has no `traceEvents`" RSPN_HELP
                         "write the trace with torch.profiler's export_chrome_trace");
    rspn_torch_link(from->arena, from->scratch, &in.events, trace);
    put_in_order(trace);
    choose_device(&in, trace);
    capture->trace = trace;
    return true;
}
