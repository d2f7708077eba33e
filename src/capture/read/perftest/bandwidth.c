/* perftest's ib_write_bw, ib_read_bw and ib_send_bw. */
#include "base/util/numeric.h"
#include "capture/read/formats.h"

bool rspn_perftest_line(const char *text)
{
    return rspn_take(&text, "#bytes") && rspn_take(&text, "#iterations") &&
           rspn_scan_has(text, "BW average[");
}

/* `8388608 5000 24056.74 24056.72 0.003007`: the size, the count, the peak, the mean and the
 * messages a second. */
static bool read_row(const char *at, double unit_bytes_per_s, rspn_rdma_test *test)
{
    enum { SIZE, MEAN = 3, CELLS = 5 };
    double cells[CELLS];
    for (int i = 0; i < CELLS; i++) {
        char word[32] = "";
        at += strspn(at, " ");
        size_t length = strcspn(at, " ");
        if (length == 0 || length >= sizeof word || strspn(at, RSPN_DIGITS ".") < length)
            return false;
        memcpy(word, at, length);
        at += length;
        cells[i] = rspn_scan_amount(word);
    }
    test->message_bytes = cells[SIZE];
    test->bytes_per_s = cells[MEAN] * unit_bytes_per_s;
    return test->message_bytes > 0;
}

/* A device's largest messages count. A server and its client in one file print the same row. */
static bool keep(const rspn_tool_input *in, rspn_map *kept, rspn_rdma_test test)
{
    int count = in->host->rdma_tests.count;
    int index = rspn_map_intern(in->scratch, kept,
                                rspn_hash_text(rspn_hash_text(0, test.device), test.test), count);
    if (index == RSPN_MOST_HOST_PARTS)
        return rspn_host_has_too_many("tests", RSPN_MOST_HOST_PARTS, test.location, in->err);
    if (index == count)
        RSPN_PUSH(in->arena, in->host->rdma_tests, test);
    else if (test.message_bytes >= in->host->rdma_tests.items[index].message_bytes)
        in->host->rdma_tests.items[index] = test;
    return true;
}

bool rspn_perftest_read(const rspn_tool_input *in)
{
    rspn_rdma_test test = {"unnamed NIC", .test = "BW"};
    rspn_map kept = {0};
    double unit_bytes_per_s = 0;
    for (int line = 0; line < rspn_line_count(in); line++) {
        const char *text = rspn_line_text(in, line);
        const char *title = strstr(text, " Test");
        const char *device = rspn_scan_after(text, " Device ");
        test.location = rspn_line_location(in, line);
        if (title != NULL && title[strlen(" Test")] == '\0') {
            test.test = rspn_scan_keep(in->arena, text, (size_t)(title - text));
        } else if (device != NULL && rspn_scan_starts(text, "Dual-port")) {
            test.device = rspn_take_word(in->arena, &device);
        } else if (rspn_scan_starts(text, "#bytes")) {
            /* Its MB have 2^20 bytes, as later releases say with MiB. */
            unit_bytes_per_s = !rspn_perftest_line(text)            ? 0
                               : rspn_scan_has(text, "average[Gb/") ? 1e9 / 8
                                                                    : 0x1p20;
        } else if (unit_bytes_per_s > 0 && read_row(text, unit_bytes_per_s, &test) &&
                   !keep(in, &kept, test)) {
            return false;
        }
    }
    if (in->host->rdma_tests.count == 0)
        rspn_tool_finding(in, RSPN_WARNING, "tool-failed", rspn_last_location(in),
                          "perftest stopped before its first result, so no data crossed",
                          "see its last lines; on RoCE, check the GID index (-x), the MTU and PFC");
    return true;
}
