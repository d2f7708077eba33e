/* Each kind of result as text for a terminal, made from the result tree alone. */
#ifndef RSPN_REPORT_VIEWS_H
#define RSPN_REPORT_VIEWS_H

#include "base/label.h"
#include "base/value.h"
#include "report/table.h"

typedef struct {
    rspn_buffer *out;
    const rspn_value *root;
    bool headers;
} rspn_page;

void rspn_view_simulate(const rspn_page *page);
void rspn_view_collective(const rspn_page *page);
void rspn_view_flows(const rspn_page *page);
void rspn_view_estimate(const rspn_page *page);
void rspn_view_inspect(const rspn_page *page);
void rspn_view_bill(const rspn_page *page);
void rspn_view_domains(const rspn_page *page);
void rspn_view_failures(const rspn_page *page);
void rspn_view_design(const rspn_page *page);
void rspn_view_tune(const rspn_page *page);
void rspn_view_place(const rspn_page *page);
void rspn_view_gangs(const rspn_page *page);
void rspn_view_replay(const rspn_page *page);
void rspn_view_profile(const rspn_page *page);
void rspn_view_slowdown(const rspn_page *page);
void rspn_view_calibrate(const rspn_page *page);
void rspn_view_plan(const rspn_page *page);
void rspn_view_accept(const rspn_page *page);

/* Every run's rows and every trace's collectives, in one list. */
const rspn_value *rspn_rows_profile(const rspn_page *page);
void rspn_view_import(const rspn_page *page);

/* An import's facts, as a list for rspn_view_csv. */
const rspn_value *rspn_rows_import(const rspn_page *page);

void rspn_view_compare(const rspn_page *page);
void rspn_view_sweep(const rspn_page *page);
const rspn_value *rspn_rows_sweep(const rspn_page *page);

void rspn_view_listing(const rspn_page *page);
const rspn_value *rspn_rows_listing(const rspn_page *page);

void rspn_view_check(const rspn_page *page);
const rspn_value *rspn_rows_check(const rspn_page *page);

/* One row for each item of the list, or one in all for a map. Nested keys are joined by dots. */
void rspn_view_csv(const rspn_page *page, const rspn_value *rows);

bool rspn_view_timeline(const rspn_page *page, rspn_error *err);

/* Whether the model is validated, if the result is a prediction, and the assumptions. */
void rspn_view_assumptions(const rspn_page *page, const char *margin);

/* A line for the map's step_range_s, if it has one. */
void rspn_view_step_range(rspn_buffer *out, const rspn_value *map);

/* Shorthands for a field as people read it. */
#define RSPN_SHOW_COUNT(map, path) rspn_label_count(rspn_value_number(map, path)).text
#define RSPN_SHOW_SECONDS(map, path) rspn_label_seconds(rspn_value_number(map, path)).text
#define RSPN_SHOW_BYTES(map, path) rspn_label_bytes(rspn_value_number(map, path)).text
#define RSPN_SHOW_USD(map, path) rspn_label_usd(rspn_value_number(map, path)).text
#define RSPN_SHOW_WATTS(map, path) rspn_label_watts(rspn_value_number(map, path)).text
#define RSPN_SHOW_BITS_PER_S(map, path) rspn_label_bits_per_s(rspn_value_number(map, path) / 8).text

static inline const char *rspn_plural(double count)
{
    return count == 1 ? "" : "s";
}

#endif
