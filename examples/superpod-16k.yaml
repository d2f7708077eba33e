# The largest DGX SuperPOD: 16,384 GPUs under 512 leaves, 512 spines and 256 cores.
version: 1
nodes:
  type: dgx-h100
  count: 2048
  names: gpu[0001-2048]
fabric:
  kind: rail-optimized
  network: infiniband
  switch_ports: 64
