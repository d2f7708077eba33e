#include "report/views.h"

enum { MOST_GROUPS_SHOWN = 8 };

static const char *tier_name(rspn_arena *arena, int tier)
{
    static const char *const names[] = {"leaf", "spine", "core"};
    return tier < RSPN_COUNT(names) ? names[tier] : rspn_arena_printf(arena, "tier-%d", tier + 1);
}

static void add_nodes(rspn_table *table, const rspn_value *root)
{
    rspn_table_text(table, "nodes");
    rspn_table_printf(table, "%s, with %s GPUs in %s NVLink domain%s, and %s NICs",
                      RSPN_SHOW_COUNT(root, "nodes"), RSPN_SHOW_COUNT(root, "gpus"),
                      RSPN_SHOW_COUNT(root, "domains"),
                      rspn_plural(rspn_value_number(root, "domains")),
                      RSPN_SHOW_COUNT(root, "nics"));
    const rspn_value *groups = rspn_value_find(root, "groups");
    int shown = 0;
    RSPN_EACH (group, groups) {
        rspn_table_text(table, "");
        if (shown == MOST_GROUPS_SHOWN) {
            rspn_table_printf(table, "and %d more groups", groups->count - shown);
            break;
        }
        shown++;
        rspn_table_printf(
            table, "%s of %s x %s (NVLink %s each way) and %s x %s",
            RSPN_SHOW_COUNT(group, "count"), RSPN_SHOW_COUNT(group, "gpus"),
            rspn_value_text(group, "gpu"),
            rspn_label_bytes_per_s(rspn_value_number(group, "nvlink_bytes_per_s")).text,
            RSPN_SHOW_COUNT(group, "nics"), RSPN_SHOW_BITS_PER_S(group, "nic_bits_per_s"));
    }
}

static void add_tiers(rspn_table *table, const rspn_value *root)
{
    rspn_arena *arena = table->out->arena;
    rspn_buffer switches = {.arena = arena};
    rspn_buffer_put(&switches, RSPN_SHOW_COUNT(root, "switches"));
    if (rspn_value_number(root, "switch_ports") > 0)
        rspn_buffer_printf(&switches, " of %s ports", RSPN_SHOW_COUNT(root, "switch_ports"));
    int tier = 0;
    RSPN_EACH (count, rspn_value_find(root, "switches_by_tier")) {
        rspn_buffer_printf(&switches, "%s%s %s", tier == 0 ? ": " : ", ",
                           rspn_label_count(count->number).text, tier_name(arena, tier));
        tier++;
    }
    rspn_table_text(table, "switches");
    rspn_table_text(table, rspn_buffer_text(&switches));
    rspn_buffer ratios = {.arena = arena};
    tier = 0;
    RSPN_EACH (ratio, rspn_value_find(root, "oversubscription")) {
        rspn_buffer_printf(&ratios, "%s%.3g:1 at the %s", tier == 0 ? "" : ", ", ratio->number,
                           tier_name(arena, tier));
        tier++;
    }
    rspn_table_text(table, "oversubscription");
    rspn_table_text(table, tier > 0 ? rspn_buffer_text(&ratios) : "none: there is no second tier");
}

void rspn_view_inspect(const rspn_page *page)
{
    const rspn_value *root = page->root;
    rspn_table table = rspn_table_make(page->out, "", "<<");
    add_nodes(&table, root);
    rspn_table_text(&table, "fabric");
    rspn_table_printf(&table, "%s %s, %s routing", rspn_value_text(root, "kind"),
                      rspn_value_text(root, "network"), rspn_value_text(root, "routing"));
    add_tiers(&table, root);
    rspn_table_text(&table, "cables");
    if (rspn_value_number(root, "links_down") > 0)
        rspn_table_printf(&table, "%s, with %s down", RSPN_SHOW_COUNT(root, "links"),
                          RSPN_SHOW_COUNT(root, "links_down"));
    else
        rspn_table_text(&table, RSPN_SHOW_COUNT(root, "links"));
    rspn_table_text(&table, "bisection");
    rspn_table_printf(&table, "%s each way", RSPN_SHOW_BITS_PER_S(root, "bisection_bits_per_s"));
    rspn_table_text(&table, "diameter");
    rspn_table_printf(
        &table, "%s switch%s%s", RSPN_SHOW_COUNT(root, "diameter"),
        rspn_value_number(root, "diameter") == 1 ? "" : "es",
        rspn_value_flag(root, "connected") ? "" : "; some leaves have NO PATH between them");
    rspn_table_write(&table);
    rspn_view_assumptions(page, "");
}
