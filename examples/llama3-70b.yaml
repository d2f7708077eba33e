# Llama 3 70B on 256 GPUs. Each node is one tensor-parallel group.
version: 1
model: llama3-70b
parallel:
  tp: 8
  pp: 4
  dp: 8
  sharding: optimizer
batch: {global: 512, micro: 1, sequence: 8192}
