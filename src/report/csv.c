#include <string.h>

#include "report/views.h"

/* A spreadsheet would run text that starts like a formula, so that gets a leading apostrophe. */
static void put_text(rspn_buffer *out, const char *text)
{
    bool quoted = text[strcspn(text, ",;\"\n\r\t")] != '\0';
    rspn_buffer_put(out, quoted ? "\"" : "");
    if (*text != '\0' && strchr("=+-@\t\r", *text) != NULL)
        rspn_buffer_put(out, "'");
    for (; *text != '\0'; text++)
        rspn_buffer_repeat(out, *text, *text == '"' ? 2 : 1);
    rspn_buffer_put(out, quoted ? "\"" : "");
}

/* A list of scalars is one cell, parted by spaces. */
static void spell(rspn_buffer *cell, const rspn_value *value)
{
    RSPN_EACH (item, value) {
        spell(cell, item);
        rspn_buffer_put(cell, item->next != NULL ? " " : "");
    }
    if (value->kind == RSPN_TEXT)
        rspn_buffer_put(cell, value->text);
    else if (value->kind == RSPN_NUMBER)
        rspn_buffer_put(cell, rspn_label_number(value->number).text);
    else if (value->kind == RSPN_FLAG)
        rspn_buffer_put(cell, value->flag ? "true" : "false");
}

static bool has_no_column(const rspn_value *value)
{
    static const char *const tables[] = {"schema",      "assumptions", "findings",
                                         "bottlenecks", "groups",      "path"};
    for (int i = 0; i < RSPN_COUNT(tables); i++)
        if (strcmp(value->key, tables[i]) == 0)
            return true;
    return value->kind == RSPN_LIST && value->count > 0 && value->first->kind >= RSPN_LIST;
}

/* prefix is NULL for a row of values, and else starts the names in the header. */
static void put_cells(rspn_buffer *out, rspn_buffer *cell, const rspn_value *map,
                      const char *prefix)
{
    RSPN_EACH (field, map) {
        if (has_no_column(field))
            continue;
        if (field->kind == RSPN_MAP) {
            put_cells(out, cell, field,
                      prefix != NULL ? rspn_arena_printf(out->arena, "%s%s.", prefix, field->key)
                                     : NULL);
            continue;
        }
        cell->bytes.count = 0;
        if (prefix != NULL)
            rspn_buffer_printf(cell, "%s%s", prefix, field->key);
        else
            spell(cell, field);
        (field->kind == RSPN_NUMBER ? rspn_buffer_put : put_text)(out, rspn_buffer_text(cell));
        rspn_buffer_put(out, ",");
    }
}

static void put_row(rspn_buffer *out, rspn_buffer *cell, const rspn_value *map, const char *prefix)
{
    put_cells(out, cell, map, prefix);
    out->bytes.items[out->bytes.count - 1] = '\n';
}

void rspn_view_csv(const rspn_page *page, const rspn_value *rows)
{
    rspn_buffer cell = {.arena = page->out->arena};
    const rspn_value *row = rows->kind == RSPN_LIST ? rspn_value_first(rows) : rows;
    if (page->headers && row != NULL)
        put_row(page->out, &cell, row, "");
    for (; row != NULL; row = row->next)
        put_row(page->out, &cell, row, NULL);
}
