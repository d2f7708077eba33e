#include "sim/training/axes.h"

#include "sim/training/stage.h"

const char *const rspn_cause_names[] = {"tp", "cp", "ep", "pp", "dp", "checkpoint"};

rspn_port_axis rspn_axis_of_port(const rspn_job_spec *job, int port)
{
    rspn_copies common = rspn_copies_of(job, RSPN_COMMON);
    rspn_copies routed = rspn_copies_of(job, RSPN_ROUTED);
    const rspn_port_axis axes[RSPN_TIED_PORT] = {
        [RSPN_TENSOR_PORT] = {"tensor parallel", RSPN_BY_TP, 1, job->tp},
        [RSPN_CONTEXT_PORT] = {"context parallel", RSPN_BY_CP, job->tp, job->cp},
        [RSPN_EXPERT_PORT] = {"expert dispatch", RSPN_BY_EP, rspn_expert_tp(job), job->ep},
        [RSPN_EXPERT_TENSOR_PORT] = {"experts' tensor parallel", RSPN_BY_TP, 1,
                                     rspn_expert_tp(job)},
        [RSPN_SHARD_PORT] = {"shards", RSPN_BY_DP, common.stride, common.shards},
        [RSPN_SHARD_PORT +
            RSPN_ROUTED] = {"experts' shards", RSPN_BY_DP, routed.stride, routed.shards},
        [RSPN_REPLICA_PORT] = {"replicas", RSPN_BY_DP, common.stride * common.shards,
                               common.replicas},
        [RSPN_REPLICA_PORT + RSPN_ROUTED] = {"experts' replicas", RSPN_BY_DP,
                                             routed.stride * routed.shards, routed.replicas},
    };
    return axes[port];
}
