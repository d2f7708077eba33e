# The 32 nodes of superpod.yaml as four groups of eight, each group under one leaf.
# Traffic between groups crosses the spines.
version: 1
nodes:
  type: dgx-h100
  count: 32
  names: gpu[001-032]
fabric:
  kind: fat-tree
  network: infiniband
  switch_ports: 128
  leaf: {down: 64, up: 64}
