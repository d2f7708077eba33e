/* The configuration of NCCL's example tuner plugin: the fastest algorithm and protocol for each
 * collective, scale and range of sizes. Unlike NCCL's own choice, it sees the whole fabric. */
#ifndef RSPN_EXPORT_NCCL_TUNER_H
#define RSPN_EXPORT_NCCL_TUNER_H

#include "base/buffer.h"
#include "cluster/cluster.h"

bool rspn_write_nccl_tuner(rspn_buffer *out, const rspn_cluster *cluster, rspn_error *err);

#endif
