#include "cluster/spec.h"

rspn_cluster_spec rspn_cluster_spec_copy(rspn_arena *arena, const rspn_cluster_spec *spec)
{
    rspn_cluster_spec copy = *spec;
    copy.groups.items = RSPN_COPY(arena, rspn_node_group, spec->groups.items, spec->groups.count);
    copy.groups.capacity = spec->groups.count;
    copy.faults.items = RSPN_COPY(arena, rspn_fault, spec->faults.items, spec->faults.count);
    copy.faults.capacity = spec->faults.count;
    return copy;
}
