/* A built cluster: devices and the cables between them, in flat arrays. It never changes. */
#ifndef RSPN_CLUSTER_GRAPH_H
#define RSPN_CLUSTER_GRAPH_H

#include "base/util/map.h"
#include "model/cluster/spec.h"

/* Devices are numbered by kind, in this order, so a GPU's number is its device's. */
typedef enum {
    RSPN_GPU,
    RSPN_PCIE_SWITCH,
    RSPN_CPU,
    RSPN_NVSWITCH, /* all the NVSwitch chips of a domain, which together do not block */
    RSPN_STORAGE,  /* the storage network, then the servers, then the nodes' storage NICs */
    RSPN_NIC,
    RSPN_SWITCH,
    RSPN_DEVICE_KINDS,
} rspn_device_kind;

typedef struct {
    int node;   /* RSPN_NONE for what is in no node */
    int index;  /* among the node's devices of its kind */
    int uplink; /* the link towards the CPU, the other CPU or the storage network; or RSPN_NONE */
} rspn_device;

typedef enum {
    RSPN_NVLINK,
    RSPN_PCIE,
    RSPN_SOCKET,
    RSPN_HOST_MEMORY, /* no real cable: all that a node's CPUs can pass to and from the network */
    RSPN_NETWORK,
    RSPN_STORAGE_NETWORK,
} rspn_cable_kind;

/* A cable is two links: number 2c runs from ends[0] to ends[1], and 2c + 1 runs back. */
typedef struct {
    int ends[2];
    double bytes_per_s; /* each way; 0 when it is down */
    float latency_s;
    uint8_t kind, medium; /* an rspn_cable_kind, and an rspn_medium */
    rspn_plug plugs[2];   /* of a network cable */
} rspn_cable;

typedef struct {
    const rspn_node_group *group;
    int first[RSPN_DEVICE_KINDS]; /* by kind: the node's first device */
    int host_link;                /* outwards through host memory; RSPN_NONE with GPUDirect RDMA */
    int island;       /* the node that names those that reach each other without the network */
    int island_index; /* within the island */
    int site;
} rspn_node;

typedef struct {
    int domain; /* NVLink */
    int nvlink; /* the link to the NVSwitch; in a mesh, the first to a later peer; or RSPN_NONE */
    double slowdown;
} rspn_gpu;

typedef struct {
    int tier;      /* 0 for a leaf, which has NICs */
    int ports;     /* 0 if unknown */
    bool junction; /* no real switch: it joins the NICs of a node that a link names as its end */
    int node;      /* of a junction */
    bool wan;      /* no real switch either: a site's gateway, or the network between sites */
} rspn_switch;

/* How many NICs a generated fabric can take in all; 0 for any other fabric. */
typedef struct {
    double on_leaves; /* on the leaves that it has */
    double on_spines; /* with more leaves, under the spines that it has */
    double in_tiers;  /* with more switches of every tier, and cables moved */
} rspn_room;

typedef struct {
    const rspn_cluster_spec *spec;
    int first[RSPN_DEVICE_KINDS + 1];
    RSPN_VEC(rspn_device) devices;
    RSPN_VEC(rspn_cable) cables;
    int first_network_cable;
    rspn_node *nodes;
    rspn_names node_names;
    int *island_starts, *island_nodes; /* by the node that names an island: its nodes, in order */
    rspn_gpu *gpus;
    int domain_count;
    RSPN_VEC(rspn_switch) switches;
    rspn_names switch_names;
    int switch_ports; /* 0 if unknown */
    int *port_starts; /* by NIC, then switch: where its links start in ports */
    int *ports;
    rspn_room room;
    bool edited;         /* it is a copy, and may have faults that the spec lacks */
    rspn_map forwarding; /* empty unless routing is by tables */
} rspn_graph;

/* The spec is borrowed. Warnings go to findings, which may be NULL. */
bool rspn_graph_build(rspn_arena *arena, const rspn_cluster_spec *spec, rspn_value *findings,
                      const rspn_graph **out, rspn_error *err);

/* The graph with one more fault. The copy shares all but its cables and GPUs. */
bool rspn_graph_with_fault(rspn_arena *arena, const rspn_graph *graph, rspn_fault fault,
                           const rspn_graph **out, rspn_error *err);

/* A copy whose cables and GPUs may be edited. After adding or moving a cable, index it again. */
rspn_graph *rspn_graph_copy(rspn_arena *arena, const rspn_graph *graph);

/* The same devices and cables, which it shares with `graph`. */
const rspn_graph *rspn_with_adaptive_routing(rspn_arena *arena, const rspn_graph *graph);
void rspn_graph_index_ports(rspn_arena *arena, rspn_graph *graph);

/* Builds the graph again without faults; gives the graph itself if it has none. */
bool rspn_graph_without_faults(rspn_arena *arena, const rspn_graph *graph, const rspn_graph **out,
                               rspn_error *err);

static inline bool rspn_is_healthy(const rspn_graph *graph)
{
    return graph->spec->faults.count == 0 && !graph->edited;
}

static inline int rspn_graph_count(const rspn_graph *graph, rspn_device_kind kind)
{
    return graph->first[kind + 1] - graph->first[kind];
}

static inline int rspn_node_count(const rspn_graph *graph)
{
    return graph->node_names.list.count;
}

static inline bool rspn_device_is(const rspn_graph *graph, int device, rspn_device_kind kind)
{
    return device >= graph->first[kind] && device < graph->first[kind + 1];
}

static inline int rspn_storage_server(const rspn_graph *graph, int server)
{
    return graph->first[RSPN_STORAGE] + 1 + server;
}

/* For any device of a node. */
static inline const rspn_node *rspn_node_of(const rspn_graph *graph, int device)
{
    return &graph->nodes[graph->devices.items[device].node];
}

static inline const rspn_switch *rspn_switch_at(const rspn_graph *graph, int device)
{
    return &graph->switches.items[device - graph->first[RSPN_SWITCH]];
}

static inline const rspn_cable *rspn_link_cable(const rspn_graph *graph, int link)
{
    return &graph->cables.items[link / 2];
}

static inline int rspn_link_from(const rspn_graph *graph, int link)
{
    return rspn_link_cable(graph, link)->ends[link % 2];
}

static inline int rspn_link_to(const rspn_graph *graph, int link)
{
    return rspn_link_from(graph, link ^ 1);
}

static inline double rspn_link_rate(const rspn_graph *graph, int link)
{
    return rspn_link_cable(graph, link)->bytes_per_s;
}

typedef struct {
    const int *items;
    int count;
} rspn_span;

/* The network links that leave a NIC or switch, those that are down included. */
static inline rspn_span rspn_ports_of(const rspn_graph *graph, int device)
{
    const int *start = &graph->port_starts[device - graph->first[RSPN_NIC]];
    return (rspn_span){graph->ports + start[0], start[1] - start[0]};
}

static inline rspn_span rspn_island_nodes(const rspn_graph *graph, const rspn_node *node)
{
    const int *start = &graph->island_starts[node->island];
    return (rspn_span){graph->island_nodes + start[0], start[1] - start[0]};
}

static inline bool rspn_is_junction(const rspn_graph *graph, int device)
{
    return rspn_device_is(graph, device, RSPN_SWITCH) && rspn_switch_at(graph, device)->junction;
}

static inline bool rspn_is_wan(const rspn_graph *graph, int device)
{
    return rspn_device_is(graph, device, RSPN_SWITCH) && rspn_switch_at(graph, device)->wan;
}

static inline bool rspn_is_real_switch(const rspn_graph *graph, int device)
{
    return rspn_device_is(graph, device, RSPN_SWITCH) && !rspn_is_junction(graph, device) &&
           !rspn_is_wan(graph, device);
}

/* Whether the cable leads out of a site's fabric, or between sites. */
static inline bool rspn_is_wan_cable(const rspn_graph *graph, const rspn_cable *cable)
{
    return rspn_is_wan(graph, cable->ends[1]);
}

/* False for the stand-in cables between a NIC and its node's junction, and between sites. */
static inline bool rspn_cable_is_real(const rspn_graph *graph, const rspn_cable *cable)
{
    if (!rspn_is_junction(graph, cable->ends[1]))
        return !rspn_is_wan_cable(graph, cable);
    return graph->devices.items[cable->ends[0]].node != rspn_switch_at(graph, cable->ends[1])->node;
}

static inline int rspn_site_count(const rspn_graph *graph)
{
    return graph->spec->sites.count > 1 ? graph->spec->sites.count : 1;
}

/* Whether any domain has several nodes. */
bool rspn_has_racks(const rspn_graph *graph);

/* Whether these GPUs are in more than one site. */
bool rspn_spans_sites(const rspn_graph *graph, const int *gpus, int count);

/* A switch's tier; RSPN_NONE, which is below them all, for a NIC or a junction. */
static inline int rspn_tier_of(const rspn_graph *graph, int device)
{
    return rspn_device_is(graph, device, RSPN_SWITCH) ? rspn_switch_at(graph, device)->tier
                                                      : RSPN_NONE;
}

/* What a NIC's or a switch's cables carry together, each way; 0 if it is down or not cabled. */
double rspn_nic_rate(const rspn_graph *graph, int nic);

typedef struct {
    int first, count;
} rspn_range;

/* Where the nodes do not divide evenly, the first sites have one more. */
rspn_range rspn_site_nodes(const rspn_graph *graph, int site);

/* In a generated fabric, the same for nodes whose NICs are on the same leaves. */
static inline uint64_t rspn_leaves_key(const rspn_graph *graph, int node)
{
    int first = graph->nodes[node].first[RSPN_NIC];
    int last = first + graph->nodes[node].group->nics - 1;
    return rspn_key_of(rspn_link_to(graph, rspn_ports_of(graph, first).items[0]),
                       rspn_link_to(graph, rspn_ports_of(graph, last).items[0]));
}

/* The NICs that are nearest to a GPU, working or not. */
rspn_range rspn_nics_near(const rspn_graph *graph, int gpu);

/* The first of the GPUs that have this NIC among their nearest. */
int rspn_gpu_near(const rspn_graph *graph, int nic);

/* The NIC's number in its node; on a rail-only fabric, its GPU's position in the NVLink domain. */
int rspn_rail_of(const rspn_graph *graph, int nic);

/* The NIC of a GPU's island that has the position that `nic` has in its own; or RSPN_NONE. */
int rspn_nic_opposite(const rspn_graph *graph, int nic, int gpu);

/* The link that a switch's table sends a NIC's traffic on; RSPN_NONE if it has no such entry. */
int rspn_forwarded_on(const rspn_graph *graph, int at, int nic);

/* The link from one GPU of a mesh to another. */
int rspn_mesh_link(const rspn_graph *graph, int from, int to);

/* A job's GPUs come node by node, each node's from its first. */
rspn_ints rspn_gpus_of_nodes(rspn_arena *arena, const rspn_graph *graph, const rspn_ints *nodes);
rspn_ints rspn_nodes_of_gpus(rspn_arena *arena, const rspn_graph *graph, const int *gpus,
                             int count);

/* Whether nodes of the two groups can share a job: they have as many GPUs, of one model. */
bool rspn_is_same_kind(const rspn_node_group *a, const rspn_node_group *b);

/* Devices by name: NODE:gpuK, NODE:nicK, leafN. Names are made on demand. */

const char *rspn_device_name(rspn_arena *arena, const rspn_graph *graph, int device);

/* The nodes, in this order, as a hostlist. */
const char *rspn_nodes_name(rspn_arena *arena, const rspn_graph *graph, const int *nodes,
                            int count);

bool rspn_node_find(const rspn_graph *graph, const char *name, rspn_location location, int *node,
                    rspn_error *err);

/* kind is RSPN_GPU, RSPN_NIC or RSPN_SWITCH. */
bool rspn_device_find(const rspn_graph *graph, rspn_device_kind kind, const char *name,
                      rspn_location location, int *device, rspn_error *err);

/* A NIC or a switch, as the name's form has it. */
bool rspn_cable_end_find(const rspn_graph *graph, const char *name, rspn_location location,
                         int *device, rspn_error *err);

#endif
