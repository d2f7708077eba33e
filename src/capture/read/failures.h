/* What one file says of a job that hung or crashed. Missing text is NULL, and a missing number
 * RSPN_NONE. */
#ifndef RSPN_READ_FAILURES_H
#define RSPN_READ_FAILURES_H

#include <stdint.h>

#include "base/util/arena.h"

enum {
    RSPN_MOST_JOB_RANKS = 1 << 20,
    RSPN_MOST_LOG_ITEMS = 1 << 19, /* different errors, or hosts and addresses, in one log */
};

/* As much of a process as a line tells. `rank` is the job's, and not a process group's. */
typedef struct {
    const char *host;
    int rank, pid, gpu;
} rspn_process;

#define RSPN_NO_PROCESS ((rspn_process){NULL, RSPN_NONE, RSPN_NONE, RSPN_NONE})

/* A line that says who a process is, or what address its host has. */
typedef struct {
    rspn_process process;
    int ranks;   /* of the communicator in which it has that rank */
    int pci_bus; /* its GPU's domain and bus, as 0xDDDDBB */
    const char *address;
} rspn_process_identity;

/* A warning of NCCL's, or an exception. One process's repeats are left out. */
typedef struct {
    rspn_location location;
    rspn_process process;
    const char *text;
    const char *origin; /* NCCL's source file, or ""; NULL if the words are not NCCL's */
    const char *peer, *nic;
    int status; /* of an RDMA work completion: an ibv_wc_status */
    bool fatal; /* the process ended, or its call failed; a warning alone does not show that */
} rspn_error_line;

/* Whether a process loaded a network plugin. */
typedef struct {
    rspn_location location;
    const char *host;
    bool loaded;
} rspn_plugin_line;

/* A process group's last word in the log of PyTorch's watchdog. */
typedef struct {
    rspn_location location;
    int rank, group_rank; /* `rank` is known only from a launcher's prefix */
    const char *group, *op;
    int64_t sequence, elements; /* of the collective that timed out */
    int64_t enqueued;           /* of a rank that was only told of another's timeout */
    double timeout_s;
} rspn_watchdog_line;

/* The ranks that TORCH_NCCL_DESYNC_DEBUG names. */
typedef struct {
    rspn_location location;
    rspn_ints ranks;
    int64_t sequence;
    bool joined; /* they joined that collective and did not finish; else they did not join it */
    bool group_ranks; /* the numbers are within a smaller group than the job */
} rspn_desync_report;

typedef enum { RSPN_RAS_MISSING, RSPN_RAS_ERROR, RSPN_RAS_COUNT } rspn_ras_kind;

typedef struct {
    rspn_ras_kind kind;
    rspn_location location;
    rspn_process process; /* unknown for a count that several ranks share */
    const char *text;     /* the error; or the communicator and collective that are counted */
    int64_t count;
} rspn_ras_line;

typedef RSPN_VEC(rspn_ras_line) rspn_ras_query;

/* The code, and the bus, of a GPU that the driver says needs a reset, since it names neither. */
enum { RSPN_RESET_REQUEST = -2 };

/* An Xid of a GPU, an SXid of an NVSwitch, or with no code an error of the fabric manager. */
typedef struct {
    rspn_location location;
    const char *host, *device, *text;
    int code, pci_bus, link;
    bool nvswitch, fatal, nonfatal; /* the last two as the line itself says */
    int repeats;                    /* further lines like it */
} rspn_driver_event;

/* The ranks first, first + stride and so on: most groups are one such run. */
typedef struct {
    int first, stride, count;
} rspn_rank_run;

typedef RSPN_VEC(rspn_rank_run) rspn_rank_runs;

typedef struct {
    const char *name;      /* "all_reduce", "send" */
    const char *arguments; /* those that all ranks must agree on; "" if there are none */
    const char *caller;    /* the innermost frame outside PyTorch */
    int group;             /* among the dump's */
    int peer;              /* of a send or receive, within the group */
    int64_t sequence;
    bool p2p, started, gloo;
} rspn_recorded_op;

typedef struct {
    const char *name, *description;
    rspn_rank_runs members;          /* empty if the dump does not list them */
    int local_id;                    /* PyTorch's pg_id, which may differ from rank to rank */
    int64_t enqueued;                /* the last collective that has an entry */
    const rspn_recorded_op *pending; /* the first collective that has not finished */
} rspn_recorded_group;

typedef struct {
    int local_id;
    int64_t completed;
} rspn_group_status;

/* The little that is kept of one rank's flight recorder. */
typedef struct {
    rspn_location location;
    int rank;
    bool unreadable;
    double last_ns; /* when its last entry was made */
    RSPN_VEC(rspn_recorded_group) groups;
    RSPN_VEC(rspn_group_status) statuses;
    const rspn_recorded_op *oldest_pending;
    const rspn_recorded_op *retired; /* the last entry, if it ended and was not seen to complete */
} rspn_recorder_dump;

typedef struct {
    RSPN_VEC(rspn_process_identity) identities;
    RSPN_VEC(rspn_error_line) errors;
    RSPN_VEC(rspn_plugin_line) plugins;
    RSPN_VEC(rspn_watchdog_line) watchdog;
    RSPN_VEC(rspn_desync_report) desyncs;
    RSPN_VEC(rspn_ras_query) ras;
    RSPN_VEC(rspn_driver_event) driver;
    const rspn_recorder_dump *dump;
} rspn_failures;

#endif
