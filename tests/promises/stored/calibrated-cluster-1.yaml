version: 1
nodes:
  type: dgx-h100
  count: 2
  gpu: h100
  gpus: 8
  nics: 8
  nic_speed: 400Gb/s
  nvlink_speed: 450GB/s
  pcie_speed: 63GB/s
  pcie_switches: 8
  domain: 8
  gpudirect: true
fabric:
  kind: rail-optimized
  network: infiniband
  routing: adaptive
  queue_pairs: 1
  mtu: 4096
  sharp: false
  pxn: true
  oversubscription: [1, 1]
  planes: 1
  cabling: [optical, optical, optical]
constants:
  gpu: {nvlink_efficiency: 0.763, nvls_efficiency: 0.8, launch: 8.75us, hop_latency: 0.876us, ramp: 1.44us, pair_tree_channel: 38.1GB/s}
  network: {host_latency: 0.63us, ramp: 5.9us}
  nccl: {tree_efficiency: 0.935}
