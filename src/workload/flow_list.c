#include "workload/flow_list.h"

#include <string.h>

#include "base/csv.h"
#include "base/source.h"
#include "cluster/names.h"

enum { MOST_LINES = 1 << 22 };
enum { FROM, TO, BYTES, START };

static const char *const from_names[] = {"src", "source", "from", NULL};
static const char *const to_names[] = {"dst", "dest", "destination", "to", NULL};
static const char *const bytes_names[] = {"bytes", "size", "size_bytes", NULL};
static const char *const start_names[] = {"start_s",    "start",        "start (s)",
                                          "start_time", "start_time_s", NULL};

static const rspn_column columns[] = {
    [FROM] = {from_names, false},
    [TO] = {to_names, false},
    [BYTES] = {bytes_names, false},
    [START] = {start_names, true},
};

static bool read_amount(rspn_typed cell, rspn_unit unit, double most, double *out, rspn_error *err)
{
    if (*cell.text == '\0')
        return rspn_fail(err, "missing-key", cell.place,
                         "this row has no %s" RSPN_HELP "fill the cell in, with 0 if that is meant",
                         cell.what);
    if (!rspn_quantity_parse(cell, unit, out, err))
        return false;
    if (*out < 0 || *out > most)
        return rspn_fail(err, "out-of-range", cell.place, "%s must be from 0 to %.15g, not %.80s",
                         cell.what, most, cell.text);
    return true;
}

static bool read_gpu(const rspn_graph *graph, rspn_typed cell, int *gpu, rspn_error *err)
{
    if (cell.text[strspn(cell.text, "0123456789+-., ")] != '\0')
        return rspn_device_find(graph, RSPN_GPU, cell.text, cell.place, gpu, err);
    double index = 0;
    if (!read_amount(cell, RSPN_UNIT_WHOLE, rspn_graph_count(graph, RSPN_GPU) - 1, &index, err))
        return false;
    *gpu = (int)index;
    return true;
}

static bool read_flow(const rspn_graph *graph, const rspn_csv *csv, rspn_flow *flow,
                      rspn_error *err)
{
    *flow = (rspn_flow){.line = csv->line};
    if (!read_gpu(graph, rspn_csv_cell(csv, FROM), &flow->from, err) ||
        !read_gpu(graph, rspn_csv_cell(csv, TO), &flow->to, err) ||
        !read_amount(rspn_csv_cell(csv, BYTES), RSPN_UNIT_SIZE, 1e15, &flow->bytes, err) ||
        (csv->positions[START] != RSPN_NONE &&
         !read_amount(rspn_csv_cell(csv, START), RSPN_UNIT_SECONDS, 1e8, &flow->start_s, err)))
        return false;
    if (flow->from == flow->to)
        return rspn_fail(err, "bad-flow", rspn_csv_cell(csv, TO).place,
                         "this flow goes from a GPU to itself");
    return true;
}

bool rspn_flow_list_read(rspn_arena *arena, const rspn_graph *graph, const rspn_source *source,
                         rspn_flow_list *flows, rspn_error *err)
{
    rspn_csv csv;
    bool more = false;
    if (!rspn_source_check_lines(source, MOST_LINES, "a list of flows", err) ||
        !rspn_csv_open(arena, source, columns, RSPN_COUNT(columns), &csv, err))
        return false;
    while (rspn_csv_next(&csv, &more, err)) {
        if (!more)
            return flows->count > 0 || rspn_fail(err, "empty-file", ((rspn_place){source, 0, 0}),
                                                 "the file has no flows");
        rspn_flow flow;
        if (!read_flow(graph, &csv, &flow, err))
            return false;
        RSPN_PUSH(arena, *flows, flow);
    }
    return false;
}
