#include "capture/read/capture.h"

#include <assert.h>
#include <stdio.h>

#include "base/io/document.h"
#include "base/io/load.h"
#include "base/io/source.h"
#include "base/util/context.h"
#include "base/util/unicode.h"
#include "capture/read/failure_log.h"
#include "capture/read/json_stream.h"
#include "capture/read/pci_xml.h"
#include "model/cluster/cluster.h"

static void read_element(rspn_pci_xml *in, const char *name, const char **pairs)
{
    bool hwloc = strcmp(name, "object") == 0 || strcmp(name, "info") == 0;
    (hwloc ? rspn_hwloc_xml_element : rspn_nccl_xml_element)(in, name, pairs);
}

static bool read_xml(rspn_reader_input *from, rspn_capture *capture, rspn_error *err)
{
    return rspn_pci_xml_read(from, read_element, capture, err);
}

/* Streamed readers come first, since they need only the head of the file. A benchmark comes before
 * a log, since it may hold one. Terminal output, which has many formats and no name of its own,
 * comes after every format that could quote it. */
static const struct {
    const char *name;
    bool streamed;
    bool (*recognise)(const rspn_reader_input *from);
    bool (*read)(rspn_reader_input *from, rspn_capture *capture, rspn_error *err);
    const char *describes; /* NULL for a measurement */
} readers[] = {
    {"kineto-trace", true, rspn_kineto_recognise, rspn_kineto_read, NULL},
    {"flight-recorder", true, rspn_flight_recorder_recognise, rspn_flight_recorder_read, NULL},
    {"nccl-ras", true, rspn_ras_json_recognise, rspn_ras_json_read, NULL},
    {"nccl-tests", true, rspn_nccl_json_recognise, rspn_nccl_json_read, NULL},
    {"nccl-tests", true, rspn_rccl_json_recognise, rspn_rccl_json_read, NULL},
    {"nccl-tests", false, rspn_rccl_csv_recognise, rspn_rccl_csv_read, NULL},
    {"nccl-tests", false, rspn_nccl_tests_recognise, rspn_nccl_tests_read, NULL},
    {"nccl-log", false, rspn_nccl_log_recognise, rspn_nccl_log_read, NULL},
    {"hf-config", false, rspn_hf_recognise, rspn_hf_read, "a model"},
    {"nccl-topo-xml", false, rspn_nccl_xml_recognise, read_xml, "a node"},
    {"hwloc-xml", false, rspn_hwloc_xml_recognise, read_xml, "a node"},
    {"k8s-nodes", false, rspn_kube_recognise, rspn_kube_read, "nodes"},
    {"aws-topology", false, rspn_aws_topology_recognise, rspn_aws_topology_read, "nodes"},
    {"slurm-topology", false, rspn_slurm_yaml_recognise, rspn_slurm_yaml_read, "a cluster"},
    {"lldp", false, rspn_lldp_json_recognise, rspn_lldp_json_read, "cables"},
    {"graphviz", false, rspn_dot_recognise, rspn_dot_read, "cables"},
    {"job-trace", false, rspn_job_trace_recognise, rspn_job_trace_read, "a queue"},
    {"flows", false, rspn_flows_file_recognise, rspn_flows_file_read, "transfers"},
    {"netbox", false, rspn_netbox_recognise, rspn_netbox_read, "cables"},
    {"cable-list", false, rspn_cable_csv_recognise, rspn_cable_csv_read, "cables"},
    {"nccl-ras", false, rspn_ras_log_recognise, rspn_ras_log_read, NULL},
    {"xid", false, rspn_kernel_log_recognise, rspn_job_log_read, NULL},
    {"job-log", false, rspn_job_log_recognise, rspn_job_log_read, NULL},
    {"", false, rspn_terminal_recognise, rspn_terminal_read, "a cluster"},
    {"cluster", false, rspn_cluster_file_recognise, rspn_cluster_file_read, "a cluster"},
    {"job", false, rspn_job_file_recognise, rspn_job_file_read, "a job"},
};

enum { READER_COUNT = RSPN_COUNT(readers) };

/* Ends with NULL. */
static const char *const *formats(rspn_arena *arena)
{
    rspn_names names = {0};
    for (int i = 0; rspn_terminal_format(i) != NULL; i++)
        rspn_names_add(arena, &names, rspn_terminal_format(i));
    for (int i = 0; i < READER_COUNT; i++)
        if (*readers[i].name != '\0')
            rspn_names_add(arena, &names, readers[i].name);
    RSPN_PUSH(arena, names.list, NULL);
    return names.list.items;
}

static const char *list_formats(rspn_arena *arena)
{
    rspn_buffer list = {.arena = arena};
    for (const char *const *name = formats(arena); *name != NULL; name++)
        rspn_buffer_printf(&list, "%s%s", list.bytes.count > 0 ? ", " : "", *name);
    return rspn_buffer_text(&list);
}

static bool resolve_format(rspn_reader_input *from, rspn_error *err)
{
    if (from->format == NULL)
        return true;
    const char *const *names = formats(from->scratch);
    int index = 0;
    if (!rspn_word_choose(from->format, names, "format", "unknown-name", RSPN_NOWHERE, &index, err))
        return false;
    from->format = names[index];
    return true;
}

static bool unknown_format(const rspn_reader_input *from, rspn_error *err)
{
    const char *text = from->source->text;
    rspn_location first = {from->source, 1, 1};
    for (; *text == ' ' || *text == '\t' || *text == '\n'; text++)
        first.line += *text == '\n';
    if (*text == '\0')
        return rspn_fail(err, "empty-file", from->input.location,
                         "`%.300s` is empty" RSPN_HELP "see whether the tool that wrote it failed",
                         from->source->name);
    if (from->format != NULL)
        return rspn_fail(err, "wrong-format", first,
                         "`%.300s` holds no %s output" RSPN_HELP
                         "leave the format out, and it is told by content",
                         from->source->name, from->format);
    const rspn_lookalike *pasted = rspn_find_lookalike(text, strlen(text));
    return rspn_fail(err, "unknown-format", first,
                     "`%.300s` is in no format that Railspine reads%s%s" RSPN_HELP
                     "the formats are: %s",
                     from->source->name, pasted != NULL ? ", perhaps since it holds " : "",
                     pasted != NULL ? pasted->name : "", list_formats(from->scratch));
}

static bool no_measurement(const rspn_reader_input *from, int reader, rspn_error *err)
{
    const char *name = readers[reader].name;
    return rspn_fail(err, "no-measurement", from->input.location,
                     "this %s%sfile describes %s, and holds no measurement" RSPN_HELP
                     "`import` shows what it says",
                     name, *name != '\0' ? " " : "", readers[reader].describes);
}

static bool read_with(int reader, rspn_reader_input *from, bool measured, rspn_capture *capture,
                      rspn_error *err)
{
    if (measured && readers[reader].describes != NULL)
        return no_measurement(from, reader, err);
    capture->format = readers[reader].name;
    return readers[reader].read(from, capture, err);
}

/* Each line is copied, and tried as that of every tool. JSON may be all one line. */
static bool read_text(rspn_reader_input *from, rspn_error *err)
{
    enum { MOST_LINES = 1 << 22 };
    if (!rspn_input_rest(from->arena, &from->input, &from->source, err))
        return false;
    const char *at = from->source->text;
    if (rspn_json_begins(at))
        return rspn_source_check_lines(from->source, RSPN_MOST_VALUES, "a JSON file", err);
    if (!rspn_source_check_lines(from->source, MOST_LINES, "a log or a capture", err))
        return false;
    for (rspn_location location = {from->source, 1, 1}; *at != '\0'; location.line++) {
        size_t length = strcspn(at, "\n");
        if (length > RSPN_LONGEST_LINE)
            return rspn_fail(err, "over-limit", location,
                             "this line is longer than the limit of %d MiB" RSPN_HELP
                             "see whether the file has lost its line ends",
                             RSPN_LONGEST_LINE >> 20);
        at += length + (at[length] != '\0');
    }
    return true;
}

/* Several readers copy the whole text to look at it. */
static bool recognises(int reader, rspn_reader_input from)
{
    from.scratch = rspn_arena_child(from.scratch);
    bool known = readers[reader].recognise(&from);
    rspn_arena_free(from.scratch);
    return known;
}

/* If no reader of a forced format recognises the file, the last of them reads it anyway, to say
 * what is wrong. A streamed reader must do so at once, before the file is consumed. */
static bool read_any(rspn_reader_input *from, bool measured, rspn_capture *capture, rspn_error *err)
{
    int last_reader = RSPN_NONE;
    for (int i = 0; from->format != NULL && i < READER_COUNT; i++)
        last_reader = strcmp(from->format, readers[i].name) == 0 ? i : last_reader;
    for (int i = 0; i < READER_COUNT; i++) {
        if (from->format != NULL && *readers[i].name != '\0' &&
            strcmp(from->format, readers[i].name) != 0)
            continue;
        if (!readers[i].streamed && from->source == NULL && !read_text(from, err))
            return false;
        if ((i == last_reader && readers[i].streamed) || recognises(i, *from))
            return read_with(i, from, measured, capture, err);
    }
    assert(from->source != NULL);
    if (last_reader == RSPN_NONE)
        return unknown_format(from, err);
    if (read_with(last_reader, from, measured, capture, err))
        return true;
    *err->excerpt = '\0'; /* the file may be of any kind, and hold a token */
    return false;
}

static rspn_capture empty_capture(rspn_arena *arena, const char *path, const char *format)
{
    return (rspn_capture){.path = rspn_arena_string(arena, path),
                          .format = format,
                          .log = RSPN_NO_LOG,

                          .findings = rspn_value_new(arena, RSPN_LIST)};
}

static bool read_file(rspn_reader_input from, const char *path, bool measured, rspn_capture *out,
                      rspn_error *err)
{
    from.scratch = rspn_arena_child(from.arena);
    rspn_capture capture = empty_capture(from.arena, path, NULL);
    bool done = resolve_format(&from, err) &&
                rspn_input_open(from.arena, from.scratch, path, from.archive, &from.input, err) &&
                read_any(&from, measured, &capture, err);
    /* What looks cut off may be whole, and of another tool. */
    if (!done && !measured && from.source != NULL && strcmp(err->code, "cut-off") == 0)
        snprintf(err->help + strlen(err->help), sizeof err->help - strlen(err->help),
                 "; the formats are: %s", list_formats(from.scratch));
    if (done && from.source != NULL && (capture.log.present || capture.runs.count > 0))
        rspn_read_failures(&from, &capture);
    if (done && from.source != NULL)
        rspn_report_stray_bytes(from.arena, from.source, capture.findings);
    rspn_arena_free(from.scratch);
    if (done)
        *out = capture;
    return done;
}

bool rspn_capture_read(rspn_arena *arena, const char *path, rspn_capture *out, rspn_error *err)
{
    return read_file((rspn_reader_input){.arena = arena}, path, true, out, err);
}

bool rspn_capture_read_any(rspn_arena *arena, const char *path, const char *format,
                           const rspn_load_options *loading, rspn_capture *out, rspn_error *err)
{
    rspn_loading load = rspn_loading_begin(path, loading);
    const char *dot = strrchr(path, '.');
    size_t digits = dot != NULL ? strspn(dot + 1, RSPN_DIGITS) : 0;
    /* nccl-log.0 has an extension, and gpt3-6.7b has none. */
    bool has_extension = dot != NULL && (digits == 0 || dot[1 + digits] == '\0');
    if (!rspn_loading_is_shorthand(&load) || strpbrk(path, ":-") == NULL || has_extension ||
        (format != NULL && strcmp(format, "cluster") != 0))
        return read_file(
            (rspn_reader_input){.arena = arena, .format = format, .loading = load.options}, path,
            false, out, err);
    *out = empty_capture(arena, path, "cluster");
    out->cluster = rspn_cluster_read(arena, path, loading, err);
    return out->cluster != NULL;
}

bool rspn_captures_begin(rspn_arena *arena, const char *const *paths, int count,
                         rspn_capture_iterator *each, rspn_error *err)
{
    *each = (rspn_capture_iterator){.arena = arena};
    for (int i = 0; i < count; i++)
        if (!rspn_find_files(arena, paths[i], &each->files, err))
            return false;
    return true;
}

bool rspn_captures_next(rspn_capture_iterator *each, rspn_error *err)
{
    do {
        each->current.path = NULL;
        if (each->archive != NULL && !rspn_archive_next(each->archive, &each->current, err))
            return false;
        if (each->current.path != NULL)
            return true;
        rspn_arena_free(each->archive_arena);
        each->archive_arena = NULL;
        each->archive = NULL;
        if (each->next == each->files.count && !each->any_read && each->first_stray != NULL) {
            *err = *each->first_stray;
            return false;
        }
        if (each->next == each->files.count)
            return true;
        rspn_watch(each->arena, "files", each->next, each->files.count);
        each->current = each->files.items[each->next++];
        /* An archive in a folder is likely of another time, so it is refused when it is read. */
        if (each->current.depth > 0)
            return true;
        each->archive_arena = rspn_arena_child(each->arena);
        if (!rspn_archive_open(each->archive_arena, each->current.path, &each->archive, err))
            return false;
    } while (each->archive != NULL);
    return true;
}

/* A file that is cut off or broken stays an error, since the answer would lack what it shows. But
 * documents and programs only quote what looks like a capture. */
static bool pass_over(rspn_arena *arena, const char *path, const rspn_error *err, rspn_capture *out)
{
    const char *extension = strrchr(path, '.');
    bool quotes = extension != NULL &&
                  rspn_word_find(extension, RSPN_WORDS(".md", ".rst", ".html", ".pdf", ".py", ".c",
                                                       ".ipynb")) != RSPN_NONE;
    if (!quotes && rspn_word_find(err->code, RSPN_WORDS("unknown-format", "wrong-format",
                                                        "empty-file", "archive")) == RSPN_NONE)
        return false;
    *out = empty_capture(arena, path, "");
    out->stray = true;
    bool empty = strcmp(err->code, "empty-file") == 0;
    const char *why = empty                               ? "is empty"
                      : strcmp(err->code, "archive") == 0 ? "is an archive"
                                                          : "is in no format that is read here";
    /* A tool that fails leaves an empty file, and a clean report would hide that. */
    bool is_output =
        extension != NULL && rspn_word_find(extension, RSPN_WORDS(".txt", ".json", ".xml", ".prom",
                                                                  ".csv")) != RSPN_NONE;
    rspn_add_finding(arena, out->findings, empty && is_output ? RSPN_WARNING : RSPN_NOTE,
                     "file-skipped", rspn_location_named(arena, path),
                     rspn_arena_printf(arena, "`%.300s` %s, and is passed over", path, why),
                     empty ? "see whether the tool that wrote it failed"
                           : "if it is a capture, give it to `railspine import` by itself");
    return true;
}

bool rspn_captures_read(rspn_arena *arena, rspn_capture_iterator *each, const char *format,
                        const rspn_load_options *loading, rspn_capture *out, rspn_error *err)
{
    const char *path = each->current.path;
    rspn_reader_input member = {.arena = arena,
                                .format = format,
                                .loading = rspn_loading_begin(path, loading).options,
                                .archive = each->archive};
    bool done = each->archive != NULL
                    ? read_file(member, path, false, out, err)
                    : rspn_capture_read_any(arena, path, format, loading, out, err);
    each->any_read |= done;
    if (!done && (each->archive != NULL || each->current.depth > 0)) {
        if (each->first_stray == NULL)
            each->first_stray = RSPN_COPY(each->arena, rspn_error, err, 1);
        done = pass_over(arena, path, err, out);
    }
    out->depth = each->current.depth;
    return done;
}

bool rspn_capture_local(rspn_arena *arena, rspn_capture *out, rspn_error *err)
{
    rspn_reader_input from = {.arena = arena, .scratch = rspn_arena_child(arena)};
    *out = empty_capture(arena, "<local>", "hwloc-xml");
    bool done = rspn_local_source(arena, &from.source, err) && read_xml(&from, out, err);
    rspn_arena_free(from.scratch);
    return done;
}
