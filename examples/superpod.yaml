# One scalable unit of a DGX SuperPOD: 256 GPUs, 8 rail leaves and 4 spines.
version: 1
nodes:
  type: dgx-h100
  count: 32
  names: gpu[001-032]
fabric:
  kind: rail-optimized
  network: infiniband
  switch_ports: 64
