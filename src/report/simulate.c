#include <math.h>
#include <string.h>

#include "report/views.h"

enum { BAR_WIDTH = 30, LONGEST_HOSTLIST = 60, MOST_ADVICE = 4 };

static const struct {
    const char *key, *waiting, *traffic;
} causes[] = {
    {"tp", "tensor parallel", "tensor-parallel collectives"},
    {"cp", "context parallel", "context-parallel exchanges"},
    {"ep", "expert parallel", "expert dispatch"},
    {"pp", "pipeline sends", "pipeline sends"},
    {"dp", "data parallel", "data-parallel collectives"},
    {"checkpoint", "checkpoints", "checkpoints"},
};

static void put_setting(rspn_buffer *out, const rspn_value *job)
{
    const char *nodes = rspn_value_text(job, "nodes");
    rspn_buffer_printf(out, "%s: %.4g B parameters on %s %s GPU%s (%.*s%s)\n",
                       rspn_value_text(job, "name"), rspn_value_number(job, "parameters") / 1e9,
                       RSPN_SHOW_COUNT(job, "gpus"), rspn_value_text(job, "gpu"),
                       rspn_plural(rspn_value_number(job, "gpus")), LONGEST_HOSTLIST, nodes,
                       strlen(nodes) > LONGEST_HOSTLIST ? "..." : "");
    rspn_buffer_printf(
        out,
        "tp %s, pp %s, dp %s; %s sequences of %s tokens a step, in %s micro-batch%s a replica\n\n",
        RSPN_SHOW_COUNT(job, "parallel.tp"), RSPN_SHOW_COUNT(job, "parallel.pp"),
        RSPN_SHOW_COUNT(job, "parallel.dp"), RSPN_SHOW_COUNT(job, "batch.global"),
        RSPN_SHOW_COUNT(job, "batch.sequence"), RSPN_SHOW_COUNT(job, "micro_batches"),
        rspn_value_number(job, "micro_batches") == 1 ? "" : "es");
}

static void put_headline(rspn_buffer *out, const rspn_value *job)
{
    rspn_buffer_printf(out, "A step takes %s (simulated): %s tokens/s, MFU %.1f%%\n",
                       RSPN_SHOW_SECONDS(job, "step_s"), RSPN_SHOW_COUNT(job, "tokens_per_s"),
                       100 * rspn_value_number(job, "mfu"));
    if (rspn_value_number(job, "steps") > 1)
        rspn_buffer_printf(
            out, "It shares links with another job: that is the mean of %s steps, from %s to %s\n",
            RSPN_SHOW_COUNT(job, "steps"), RSPN_SHOW_SECONDS(job, "shortest_step_s"),
            RSPN_SHOW_SECONDS(job, "longest_step_s"));
}

static void add_share(rspn_table *table, const char *name, double part_s, double step_s)
{
    if (part_s <= 0)
        return;
    rspn_table_text(table, name);
    rspn_table_text(table, rspn_label_seconds(part_s).text);
    rspn_table_printf(table, "%.1f%%", 100 * part_s / step_s);
    rspn_table_printf(table, "%.*s", (int)lround(BAR_WIDTH * part_s / step_s),
                      "##############################");
}

static void put_breakdown(rspn_buffer *out, const rspn_value *job)
{
    double step_s = rspn_value_number(job, "step_s");
    rspn_table table = rspn_table_make(out, "  ", "<>><");
    add_share(&table, "compute", rspn_value_number(job, "compute_s"), step_s);
    add_share(&table, "pipeline bubble", rspn_value_number(job, "bubble_s"), step_s);
    for (int i = 0; i < RSPN_COUNT(causes); i++)
        add_share(&table, causes[i].waiting,
                  rspn_value_number(rspn_value_find(job, "exposed_s"), causes[i].key), step_s);
    rspn_table_write(&table);
}

static void put_limits(rspn_buffer *out, const rspn_value *job)
{
    rspn_buffer_printf(out, "\nMemory: %s of %s on the fullest GPU%s\n",
                       RSPN_SHOW_BYTES(job, "memory_bytes"),
                       RSPN_SHOW_BYTES(job, "memory.available_bytes"),
                       rspn_value_flag(job, "fits") ? "" : ", which DOES NOT FIT");
    for (int i = 0; i < RSPN_COUNT(causes); i++) {
        if (strcmp(causes[i].key, rspn_value_text(job, "bottleneck_cause")) == 0) {
            rspn_buffer_printf(out, "Limiting link: %s, under %s\n\n",
                               rspn_value_text(job, "bottleneck"), causes[i].traffic);
            return;
        }
    }
    rspn_buffer_put(out, "Limiting link: none; the GPUs never wait for a transfer\n\n");
}

static void put_links(rspn_buffer *out, const rspn_value *links)
{
    if (links->count == 0)
        return;
    rspn_table table = rspn_table_make(out, "", "<<>><");
    rspn_table_heading(&table, "Busiest links||busy|a step|");
    RSPN_EACH (link, links) {
        rspn_table_printf(&table, "  %s", rspn_value_text(link, "level"));
        rspn_table_text(&table, rspn_value_text(link, "name"));
        rspn_table_printf(&table, "%.1f%%", 100 * rspn_value_number(link, "utilization"));
        rspn_table_text(&table, RSPN_SHOW_BYTES(link, "bytes"));
        if (rspn_value_number(link, "others_alike") > 0)
            rspn_table_printf(&table, "and %s more like it", RSPN_SHOW_COUNT(link, "others_alike"));
        else
            rspn_table_text(&table, "");
    }
    rspn_table_write(&table);
    rspn_buffer_put(out, "\n");
}

static void add_changes(rspn_table *table, const rspn_value *changes, bool job_fits)
{
    int listed = 0;
    RSPN_EACH (change, changes) {
        if (listed++ == MOST_ADVICE)
            break;
        rspn_table_printf(table, "  %s", rspn_value_text(change, "change"));
        rspn_table_text(table, RSPN_SHOW_SECONDS(change, "step_s"));
        rspn_table_printf(table, "%+.1f%%",
                          round(-1000 * rspn_value_number(change, "gain")) / 10 + 0.0);
        rspn_table_text(table, job_fits                          ? ""
                               : rspn_value_flag(change, "fits") ? "fits"
                                                                 : "still does not fit");
    }
}

static void put_advice(rspn_buffer *out, const rspn_value *root)
{
    const rspn_value *advice = rspn_value_find(root, "advice");
    const rspn_value *no_gain = rspn_value_find(root, "no_gain");
    if (advice->count + no_gain->count == 0)
        return;
    bool fits = rspn_value_flag(root, "jobs[0].fits");
    rspn_table table = rspn_table_make(out, "", "<>><");
    if (advice->count > 0) {
        rspn_table_heading(&table, rspn_value_find(root, "jobs")->count > 1
                                       ? "What would help the first job|step"
                                       : "What would help|step");
        add_changes(&table, advice, fits);
    }
    if (no_gain->count > 0) {
        rspn_table_heading(&table, advice->count > 0 ? "What would not"
                                                     : "No change that was tried helps|step");
        add_changes(&table, no_gain, fits);
    }
    rspn_table_write(&table);
    rspn_buffer_put(out, "\n");
}

void rspn_view_simulate(const rspn_page *page)
{
    RSPN_EACH (job, rspn_value_find(page->root, "jobs")) {
        put_setting(page->out, job);
        put_headline(page->out, job);
        put_breakdown(page->out, job);
        put_limits(page->out, job);
    }
    put_links(page->out, rspn_value_find(page->root, "links"));
    put_advice(page->out, page->root);
    rspn_view_assumptions(page, "");
}
