version: 1
nodes:
  - type: dgx-h100
    count: 4
    names: "gpu[01-04]"
    gpu: h100
    gpus: 8
    nics: 8
    nic_speed: 400Gb/s
    nvlink_speed: 450GB/s
    pcie_speed: 63GB/s
    pcie_switches: 8
    domain: 8
    gpudirect: true
  - type: dgx-h100
    count: 4
    names: "gpu[05-08]"
    gpu: h100
    gpus: 8
    nics: 8
    nic_speed: 200Gb/s
    nvlink_speed: 450GB/s
    pcie_speed: 63GB/s
    pcie_switches: 8
    domain: 8
    gpudirect: true
fabric:
  kind: rail-optimized
  network: roce
  routing: ecmp
  queue_pairs: 1
  mtu: 9000
  sharp: false
  pxn: true
  switch_ports: 16
  port_speed: 400Gb/s
  oversubscription: [3, 1]
  planes: 1
  cabling: [optical, optical, optical]
storage:
  servers: 2
  speed: 200Gb/s
  node_speed: 200Gb/s
  shared_fabric: false
faults:
  - link: [leaf0, spine0]
    down: true
    count: 1
  - {nic: "gpu03:nic2", speed: 100Gb/s}
  - {gpu: "gpu05:gpu0", slowdown: 1.3}
price:
  usd: 2400000
  years: 4
  usd_per_kwh: 0.1
constants:
  network: {efficiency: 0.9}
