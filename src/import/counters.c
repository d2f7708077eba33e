#include "import/counters.h"

#include <errno.h>
#include <stdlib.h>

#include "import/scan.h"

const char *const rspn_counter_tool_names[] = {
    "perfquery",      "perfquery -x", "ibqueryerrors", "sysfs",
    "rdma statistic", "ethtool -S",   "nvidia-smi -q", "nvidia-smi nvlink -e"};

typedef struct {
    const char *name; /* '#' stands for a digit */
    rspn_symptom symptom;
    int bits;
    const char *aliases[2];
} kind;

/* The widths of PortCounters, from rdma-core's libibmad/fields.c; then the names that OFED 1.x and
 * sysfs use. PortCountersExtended has 64 bits for each. */
static const kind infiniband[] = {
    {"SymbolErrorCounter", RSPN_LINK_ERRORS, 16, {"SymbolErrors", "symbol_error"}},
    {"LinkErrorRecoveryCounter", RSPN_LINK_ERRORS, 8, {"LinkRecovers", "link_error_recovery"}},
    {"LinkDownedCounter", RSPN_LINK_DOWNS, 8, {"LinkDowned", "link_downed"}},
    {"PortRcvErrors", RSPN_LINK_ERRORS, 16, {"RcvErrors", "port_rcv_errors"}},
    {"LocalLinkIntegrityErrors",
     RSPN_LINK_ERRORS,
     4,
     {"LinkIntegrityErrors", "local_link_integrity_errors"}},
    {"ExcessiveBufferOverrunErrors",
     RSPN_LINK_ERRORS,
     4,
     {"ExcBufOverrunErrors", "excessive_buffer_overrun_errors"}},
    /* These packets were spoilt on an earlier link, so this cable is not to blame. */
    {"PortRcvRemotePhysicalErrors",
     RSPN_DISCARDS,
     16,
     {"RcvRemotePhysErrors", "port_rcv_remote_physical_errors"}},
    {"PortRcvSwitchRelayErrors",
     RSPN_DISCARDS,
     16,
     {"RcvSwRelayErrors", "port_rcv_switch_relay_errors"}},
    {"PortXmitDiscards", RSPN_DISCARDS, 16, {"XmtDiscards", "port_xmit_discards"}},
    {"PortXmitConstraintErrors",
     RSPN_DISCARDS,
     8,
     {"XmtConstraintErrors", "port_xmit_constraint_errors"}},
    {"PortRcvConstraintErrors",
     RSPN_DISCARDS,
     8,
     {"RcvConstraintErrors", "port_rcv_constraint_errors"}},
    {"PortXmitWait", RSPN_CONGESTION, 32, {"XmtWait", "port_xmit_wait"}},
    {"PortXmitData", RSPN_TRAFFIC, 0, {"XmtData", "port_xmit_data"}},
    {0}};

#define COUNTS(name, symptom)                                                                      \
    {                                                                                              \
        name, RSPN_##symptom, 0,                                                                   \
        {                                                                                          \
            NULL                                                                                   \
        }                                                                                          \
    }

/* From Linux: mlx5's counters.rst, and the ethtool code of bnxt_en, ice and ena. */
static const kind ethernet[] = {COUNTS("rx_crc_errors_phy", LINK_ERRORS),
                                COUNTS("rx_symbol_err_phy", LINK_ERRORS),
                                COUNTS("rx_pcs_symbol_err_phy", LINK_ERRORS),
                                COUNTS("link_down_events_phy", LINK_DOWNS),
                                COUNTS("rx_discards_phy", DISCARDS),
                                COUNTS("tx_discards_phy", DISCARDS),
                                COUNTS("rx_out_of_buffer", DISCARDS),
                                COUNTS("rx_prio#_discards", DISCARDS),
                                COUNTS("rx_prio#_buf_discard", DISCARDS),
                                COUNTS("rx_prio#_cong_discard", DISCARDS),
                                COUNTS("outbound_pci_buffer_overflow", DISCARDS),
                                COUNTS("rx_prio#_pause_duration", PAUSED_US),
                                COUNTS("rx_global_pause_duration", PAUSED_US),
                                COUNTS("rx_pause_ctrl_phy", PAUSES),
                                COUNTS("tx_pause_ctrl_phy", PAUSES),
                                COUNTS("rx_prio#_pause", PAUSES),
                                COUNTS("tx_prio#_pause", PAUSES),
                                COUNTS("tx_pause_storm_error_events", PAUSES),
                                COUNTS("rx_prio#_marked", CONGESTION),
                                COUNTS("rx_pci_signal_integrity", PCIE_ERRORS),
                                COUNTS("tx_pci_signal_integrity", PCIE_ERRORS),
                                COUNTS("tx_bytes_phy", TRAFFIC),
                                /* bnxt_en */
                                COUNTS("rx_fcs_err_frames", LINK_ERRORS),
                                COUNTS("rx_pcs_symbol_err", LINK_ERRORS),
                                COUNTS("link_down_events", LINK_DOWNS),
                                COUNTS("rx_stat_discard", DISCARDS),
                                COUNTS("tx_stat_discard", DISCARDS),
                                COUNTS("pfc_pri#_rx_duration_us", PAUSED_US),
                                COUNTS("rx_pause_frames", PAUSES),
                                COUNTS("tx_pause_frames", PAUSES),
                                COUNTS("rx_pfc_ena_frames_pri#", PAUSES),
                                COUNTS("tx_pfc_ena_frames_pri#", PAUSES),
                                /* ice */
                                COUNTS("rx_crc_errors.nic", LINK_ERRORS),
                                COUNTS("illegal_bytes.nic", LINK_ERRORS),
                                COUNTS("rx_dropped.nic", DISCARDS),
                                COUNTS("link_xoff_rx.nic", PAUSES),
                                COUNTS("link_xoff_tx.nic", PAUSES),
                                COUNTS("rx_priority_#_xoff.nic", PAUSES),
                                COUNTS("tx_priority_#_xoff.nic", PAUSES),
                                /* ena: packets that AWS queued or dropped */
                                COUNTS("bw_in_allowance_exceeded", CONGESTION),
                                COUNTS("bw_out_allowance_exceeded", CONGESTION),
                                COUNTS("pps_allowance_exceeded", CONGESTION),
                                /* Many drivers */
                                COUNTS("rx_crc_errors", LINK_ERRORS),
                                COUNTS("rx_missed_errors", DISCARDS),
                                {0}};

/* The RDMA drivers' hw_counters. Some have 32 bits and wrap, which looks like a reset. */
static const kind rdma[] = {COUNTS("out_of_buffer", DISCARDS),
                            COUNTS("out_of_sequence", RETRANSMITS),
                            COUNTS("packet_seq_err", RETRANSMITS),
                            COUNTS("local_ack_timeout_err", RETRANSMITS),
                            COUNTS("roce_adp_retrans", RETRANSMITS),
                            COUNTS("np_ecn_marked_roce_packets", CONGESTION),
                            COUNTS("np_cnp_sent", CONGESTION),
                            COUNTS("rp_cnp_handled", CONGESTION),
                            /* bnxt_re, before it took mlx5's names */
                            COUNTS("rx_out_of_buffer", DISCARDS),
                            COUNTS("rx_ecn_marked_pkts", CONGESTION),
                            COUNTS("tx_cnp_pkts", CONGESTION),
                            COUNTS("rx_cnp_pkts", CONGESTION),
                            /* irdma */
                            COUNTS("cnpSent", CONGESTION),
                            COUNTS("cnpHandled", CONGESTION),
                            /* efa */
                            COUNTS("rx_drops", DISCARDS),
                            COUNTS("retrans_pkts", RETRANSMITS),
                            COUNTS("retrans_timeout_events", RETRANSMITS),
                            COUNTS("unresponsive_remote_events", RETRANSMITS),
                            COUNTS("impaired_remote_conn_events", RETRANSMITS),
                            {0}};

/* Up to Hopper, where a link has been seen to stop at 65,535; then from Blackwell, whose raw and
 * FEC errors are left out since a healthy link has them. */
static const kind nvlink[] = {{"Replay Errors", RSPN_NVLINK_ERRORS, 16, {NULL}},
                              {"CRC Errors", RSPN_NVLINK_ERRORS, 16, {NULL}},
                              COUNTS("Recovery Errors", NVLINK_RECOVERIES),
                              COUNTS("Malformed packet Errors", NVLINK_ERRORS),
                              COUNTS("Buffer overrun Errors", NVLINK_ERRORS),
                              COUNTS("Rx Errors", NVLINK_ERRORS),
                              COUNTS("Local link integrity Errors", NVLINK_ERRORS),
                              COUNTS("Tx discards", NVLINK_ERRORS),
                              COUNTS("Effective Errors", NVLINK_ERRORS),
                              COUNTS("Symbol Errors", NVLINK_ERRORS),
                              COUNTS("Link recovery successful events", NVLINK_RECOVERIES),
                              COUNTS("Link recovery failed events", NVLINK_RECOVERIES),
                              {0}};

static bool matches(const char *pattern, const char *name, size_t length)
{
    if (pattern == NULL)
        return false;
    for (size_t i = 0; i < length; i++)
        if (pattern[i] == '#' ? name[i] < '0' || name[i] > '9' : pattern[i] != name[i])
            return false;
    return pattern[length] == '\0';
}

rspn_counter rspn_counter_named(rspn_arena *arena, rspn_counter_tool tool, const char *name,
                                size_t length)
{
    const kind *known = tool == RSPN_BY_ETHTOOL      ? ethernet
                        : tool == RSPN_BY_RDMA       ? rdma
                        : tool == RSPN_BY_SMI_NVLINK ? nvlink
                                                     : infiniband;
    while (known->name != NULL && !matches(known->name, name, length) &&
           !matches(known->aliases[0], name, length) && !matches(known->aliases[1], name, length))
        known++;
    bool own_name = arena != NULL && known->name != NULL && strchr(known->name, '#') != NULL;
    return (rspn_counter){own_name ? rspn_arena_text(arena, name, length) : known->name,
                          .symptom = (uint8_t)known->symptom,
                          .bits = (uint8_t)(tool == RSPN_BY_PERFQUERY_X ? 0 : known->bits),
                          .nvlink = RSPN_NONE};
}

rspn_counter *rspn_counter_in(const rspn_counter_set *set, const rspn_counter *like)
{
    for (int i = 0; i < set->counters.count; i++) {
        rspn_counter *counter = &set->counters.items[i];
        if (counter->nvlink == like->nvlink && strcmp(counter->name, like->name) == 0)
            return counter;
    }
    return NULL;
}

bool rspn_take_counter(const char **at, uint64_t *value)
{
    const char *start = *at + strspn(*at, " ");
    char *end = NULL;
    if (*start < '0' || *start > '9')
        return false;
    errno = 0;
    uint64_t number = strtoull(start, &end, 10);
    /* 1,234 and 1.2e6 are not as a tool prints them, and their first digits would mislead. */
    if (errno != 0 || (*end != '\0' && *end != ' ' && *end != ']'))
        return false;
    *value = number;
    *at = end;
    return true;
}
