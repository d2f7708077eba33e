/* What tools report of the inside of one machine. Missing fields are 0, NULL or empty. */
#ifndef RSPN_READ_HOST_H
#define RSPN_READ_HOST_H

#include <stdint.h>

#include "base/util/arena.h"
#include "capture/read/counters.h"

typedef enum {
    RSPN_GPU_MODEL,
    RSPN_GPU_UUID,
    RSPN_GPU_VBIOS,
    RSPN_GPU_ECC_MODE,
    RSPN_GPU_MIG_MODE,
    RSPN_GPU_PERSISTENCE,
    RSPN_GPU_C2C, /* linked to its CPU by C2C, so its PCIe link is narrow by design */
    RSPN_GPU_GENERATION,
    RSPN_GPU_MOST_GENERATION,
    RSPN_GPU_LANES,
    RSPN_GPU_MOST_LANES,
    RSPN_GPU_UTILIZATION,
    RSPN_GPU_CLOCK,
    RSPN_GPU_MOST_CLOCK,
    RSPN_GPU_SET_CLOCK,
    RSPN_GPU_MEMORY_CLOCK,
    RSPN_GPU_POWER_LIMIT,
    RSPN_GPU_USUAL_POWER_LIMIT,
    RSPN_GPU_HW_THERMAL,
    RSPN_GPU_SW_THERMAL,
    RSPN_GPU_POWER_BRAKE,
    RSPN_GPU_HW_SLOWDOWN,
    RSPN_GPU_REMAP_FAILED,
    RSPN_GPU_REMAP_PENDING,
    RSPN_GPU_SRAM_WORN,
    RSPN_GPU_RESET_REQUIRED,
    RSPN_GPU_RECOVERY,
    RSPN_GPU_FABRIC_STATE,
    RSPN_GPU_FABRIC_BANDWIDTH,
    RSPN_GPU_FIELDS,
} rspn_gpu_field;

/* One GPU, as `nvidia-smi -q` describes it. */
typedef struct {
    const char *bus_id;
    const char *name;                    /* GPU3; or its bus id, if the output lacks other GPUs */
    int index;                           /* RSPN_NONE in that case */
    const char *fields[RSPN_GPU_FIELDS]; /* as printed; NULL if absent or N/A */
    rspn_location locations[RSPN_GPU_FIELDS];
    rspn_location location;
} rspn_gpu_facts;

typedef RSPN_VEC(rspn_gpu_facts) rspn_gpu_list;

rspn_gpu_facts *rspn_gpu_at(const rspn_gpu_list *gpus, const char *bus_id);

/* Adds the GPU, or merges its fields into the one with the same bus id. Fails past the limit. */
bool rspn_gpus_merge(rspn_arena *arena, rspn_gpu_list *gpus, const rspn_gpu_facts *more,
                     rspn_error *err);

/* The number that a field starts with; 0 if there is none. */
double rspn_gpu_number(const rspn_gpu_facts *gpu, rspn_gpu_field field);
bool rspn_gpu_says(const rspn_gpu_facts *gpu, rspn_gpu_field field, const char *text);

/* An idle GPU lowers its clocks and PCIe generation, so those matter only on a busy GPU. */
bool rspn_gpu_is_busy(const rspn_gpu_facts *gpu);

/* Limits for one host. */
enum {
    RSPN_MOST_FILE_HOSTS = 1 << 17,
    RSPN_MOST_HOST_ENTRIES = 1 << 16, /* LLDP neighbours, or settings of RoCE */
    RSPN_MOST_HOST_DEVICES = 512,     /* GPUs; or those and the NICs, in a matrix */
    RSPN_MOST_HOST_PARTS = 2048,      /* ports; or entries of its PCIe tree */
};

/* The path between two devices, nearest first, as `nvidia-smi topo -m` names it. */
typedef enum {
    RSPN_SELF,
    RSPN_NV,
    RSPN_PIX,
    RSPN_PXB,
    RSPN_PHB,
    RSPN_NUMA,
    RSPN_SYS
} rspn_path_type;
extern const char *const rspn_path_type_names[];

typedef struct {
    uint8_t path; /* an rspn_path_type */
    uint8_t nvlinks;
} rspn_pair;

/* Whether a matrix shows NVLinks. `nvidia-smi topo -mp` omits them; with no command or legend, a
 * matrix without NVLinks may be of either kind. Later values are more informative. */
typedef enum { RSPN_NVLINK_OMITTED, RSPN_NVLINK_UNSURE, RSPN_NVLINK_SHOWN } rspn_nvlink_view;

/* Devices are numbered GPUs first. */
typedef struct {
    int gpus, nics;
    const char **names;
    rspn_pair *pairs;
    bool from_tree; /* worked out from the PCIe tree, and not printed by nvidia-smi */
    rspn_nvlink_view nvlink;
    rspn_location location;
} rspn_topo_matrix;

static inline rspn_pair *rspn_pair_of(const rspn_topo_matrix *matrix, int a, int b)
{
    return &matrix->pairs[a * (matrix->gpus + matrix->nics) + b];
}

/* The most NVLinks between any two GPUs. */
int rspn_most_nvlinks(const rspn_topo_matrix *matrix);

/* One GPU's links, by `nvidia-smi nvlink -s`. */
typedef struct {
    int gpu;
    int active, inactive; /* both are 0 where the tool says only that all are inactive */
    double slowest_bytes_per_s, fastest_bytes_per_s;
    rspn_location location;
} rspn_nvlink_status;

typedef struct {
    const char *device, *model, *firmware;
    const char *state; /* in lower case: "active", "down", "init" */
    int number;
    uint64_t node_guid, card_guid, port_guid;
    double bytes_per_s;
    int mtu_bytes, most_mtu_bytes;
    bool ethernet;
    bool layer_unknown; /* the tool does not tell Ethernet from InfiniBand */
    rspn_location location;
} rspn_rdma_port;

typedef enum { RSPN_PCI_CPU, RSPN_PCI_BRIDGE, RSPN_PCI_GPU, RSPN_PCI_NIC } rspn_pci_kind;

typedef struct {
    const char *bus_id;
    int nvlinks;
} rspn_nvlink_peer;

typedef struct {
    rspn_pci_kind kind;
    int parent; /* an earlier entry; RSPN_NONE for a CPU */
    const char *bus_id, *name;
    unsigned vendor, product;
    double link_bytes_per_s;          /* towards the parent */
    double port_bytes_per_s;          /* of a NIC's ports together */
    int nvlinks;                      /* to NVSwitches; at most UINT8_MAX */
    RSPN_VEC(rspn_nvlink_peer) peers; /* GPUs with direct NVLinks to this one */
    bool without_gpudirect, without_rdma;
    rspn_location location;
} rspn_pci;

typedef enum {
    RSPN_UNNAMED_FUNCTION, /* its heading was left out */
    RSPN_OTHER_FUNCTION,
    RSPN_ROOT_PORT,
    RSPN_SWITCH_PORT,
    RSPN_GPU_FUNCTION,
    RSPN_NIC_FUNCTION,
} rspn_function_kind;

typedef struct {
    int gigatransfers, lanes; /* each second, rounded down */
} rspn_pcie_link;

/* One entry of `lspci`. */
typedef struct {
    rspn_function_kind kind;
    const char *bus_id;
    int parent; /* an earlier entry; RSPN_NONE on a root bus, or if not shown */
    rspn_pcie_link link, most;
    bool placed; /* a bridge whose buses are shown */
    bool is_plx, unreachable, denied;
    bool has_acs, redirects, passes_translated;
    bool translates; /* its own addresses, by ATS */
    rspn_location location;
} rspn_pci_function;

typedef RSPN_VEC(rspn_pci_function) rspn_pci_functions;

typedef struct {
    const char *name;
    int mtu_bytes;
    bool up, physical;
    rspn_location location;
} rspn_interface;

typedef struct {
    const char *name, *value;
    rspn_location location;
} rspn_variable;

typedef RSPN_VEC(rspn_variable) rspn_variables;

typedef struct {
    const char *interface, *chassis, *port;
    bool bridge;
    double bytes_per_s;
    rspn_location location;
    bool seen_by_switch; /* in a switch's own list */
    bool elsewhere;      /* there, but at the end of no cable of the compute fabric */
} rspn_neighbour;

typedef enum {
    RSPN_QOS_PFC,         /* a bit for each priority that pauses */
    RSPN_QOS_TRUSTS_DSCP, /* 1 if the DSCP chooses the priority, and 0 if the VLAN's PCP does */
    RSPN_QOS_PRIORITY,    /* of the DSCP `index` */
    RSPN_QOS_ECN, /* 1 if the priority `index` tells of marks, or in a second setting heeds them */
    RSPN_QOS_TRAFFIC_CLASS, /* that the driver gives every connection */
    RSPN_QOS_GID,           /* the rspn_gid_kind of the address `index` */
    RSPN_QOS_KEYS,
} rspn_qos_key;

typedef enum { RSPN_GID_V1, RSPN_GID_LINK_LOCAL, RSPN_GID_ROUTED } rspn_gid_kind;

/* One of the settings that decide how a NIC sends RoCE. */
typedef struct {
    const char *nic; /* an interface or an RDMA device */
    rspn_qos_key key;
    int index, value;
    rspn_location location;
} rspn_qos_setting;

/* The last row of one of perftest's bandwidth tests, which has the largest messages. */
typedef struct {
    const char *device, *test; /* mlx5_0; "RDMA_Write BW" or "Send Bidirectional BW" */
    double message_bytes, bytes_per_s;
    rspn_location location;
} rspn_rdma_test;

typedef struct {
    const char *interface, *driver, *firmware; /* the driver's name and version */
    rspn_location location;
} rspn_nic_driver;

#define RSPN_GPU_DRIVER "NVIDIA driver"

typedef struct {
    const char *name;
    rspn_location location;
    const rspn_topo_matrix *matrix;
    const rspn_topo_matrix *xgmi; /* of AMD's GPUs alone, with one NVLink for a joined pair */
    RSPN_VEC(rspn_rdma_port) ports;
    rspn_variables netdevs; /* an RDMA device, and its network interface */
    RSPN_VEC(rspn_pci) pci;
    rspn_pci_functions functions;
    rspn_location translating_iommu; /* a kernel command line that asks for that */
    RSPN_VEC(rspn_interface) interfaces;
    RSPN_VEC(rspn_neighbour) neighbours;
    RSPN_VEC(rspn_qos_setting) qos;
    RSPN_VEC(rspn_rdma_test) rdma_tests;
    rspn_variables variables, sysctls, modules, versions;
    bool all_variables; /* the whole environment was listed */
    rspn_gpu_list gpus;
    RSPN_VEC(rspn_nvlink_status) nvlinks;
    RSPN_VEC(rspn_nic_driver) drivers;
    rspn_counter_sets counters;
    double captured_s; /* since 1970 */
    const char *gpu_name, *clique;
    int gpus_listed;
} rspn_host_facts;

/* The error for a host that has more of something than its limit. */
bool rspn_host_has_too_many(const char *things, int most, rspn_location location, rspn_error *err);

/* Fails if one file describes so many hosts. */
bool rspn_check_host_count(int count, rspn_location location, rspn_error *err);

/* The last variable of that name, or NULL. */
const rspn_variable *rspn_variable_find(const rspn_variables *variables, const char *name);

int rspn_pci_count(const rspn_host_facts *host, rspn_pci_kind kind);

#endif
