/* Which of AMD's GPUs xGMI joins, by `rocm-smi --showtopo` or `amd-smi topology`; and their model,
 * by `rocm-smi --showproductname` or `amd-smi static`. */
#include "capture/read/formats.h"

static bool heads_links(const char *text)
{
    return rspn_scan_starts(text, "LINK TYPE TABLE") ||
           (*text == '=' && rspn_scan_has(text, " Link Type between two GPUs"));
}

static const char *model_in(const char *text)
{
    if (!rspn_scan_starts(text, "GPU[") && !rspn_scan_starts(text, "MARKET_NAME"))
        return NULL;
    return strstr(text, "Instinct");
}

bool rspn_amd_topo_line(const char *text)
{
    return heads_links(text) || model_in(text) != NULL;
}

static bool read_row(const rspn_tool_input *in, int line, int row, const rspn_topo_matrix *matrix)
{
    const char *at = rspn_line_text(in, line);
    rspn_arena *scratch = rspn_arena_child(in->scratch);
    rspn_take_word(scratch, &at);
    for (int column = 0; column < matrix->gpus; column++) {
        const char *cell = rspn_take_word(scratch, &at);
        bool joined = strcmp(cell, "XGMI") == 0;
        if (row != column && !joined && strcmp(cell, "PCIE") != 0 && strcmp(cell, "N/A") != 0)
            return rspn_broken_line(in, line, "AMD's table of links");
        *rspn_pair_of(matrix, row, column) = row == column ? (rspn_pair){RSPN_SELF, 0}
                                             : joined      ? (rspn_pair){RSPN_NV, 1}
                                                           : (rspn_pair){RSPN_SYS, 0};
    }
    rspn_arena_free(scratch);
    return true;
}

/* The title's next line names the columns. */
static bool read_table(const rspn_tool_input *in, int title)
{
    rspn_topo_matrix *matrix = RSPN_NEW(in->arena, rspn_topo_matrix, 1);
    const char *at = title + 1 < rspn_line_count(in) ? rspn_line_text(in, title + 1) : "";
    *matrix =
        (rspn_topo_matrix){.nvlink = RSPN_NVLINK_SHOWN, .location = rspn_line_location(in, title)};
    while (*rspn_take_word(in->scratch, &at) != '\0')
        if (++matrix->gpus > RSPN_MOST_HOST_DEVICES)
            return rspn_host_has_too_many("GPUs", RSPN_MOST_HOST_DEVICES, matrix->location,
                                          in->err);
    if (title + 1 + matrix->gpus >= rspn_line_count(in))
        return rspn_fail(in->err, "cut-off", rspn_last_location(in),
                         "AMD's table of links ends here, before its last GPU" RSPN_HELP
                         "copy all of it");
    matrix->pairs = RSPN_NEW(in->arena, rspn_pair, matrix->gpus * matrix->gpus);
    for (int row = 0; row < matrix->gpus; row++)
        if (!read_row(in, title + 2 + row, row, matrix))
            return false;
    in->host->xgmi = matrix;
    in->host->gpus_listed = matrix->gpus;
    return true;
}

bool rspn_amd_topo_read(const rspn_tool_input *in)
{
    for (int line = 0; line < rspn_line_count(in); line++) {
        const char *model = model_in(rspn_line_text(in, line));
        if (model != NULL && in->host->gpu_name == NULL)
            in->host->gpu_name =
                rspn_arena_printf(in->arena, "AMD %s", rspn_scan_copy(in->scratch, model));
        if (heads_links(rspn_line_text(in, line)) && !read_table(in, line))
            return false;
    }
    return true;
}
