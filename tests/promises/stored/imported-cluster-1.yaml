# Written by `railspine import`, to be edited.
version: 1
nodes:
  type: dgx-h100
  count: 4
  names: "gpu[000-003]"
  gpus: 2
  nics: 2
  nic_names: "mlx5_[0-1]"
fabric:
  kind: explicit
  network: infiniband
  port_speed: 400Gb/s
  switches: ["leaf[0-1]", "spine[0-1]"]
  links:
    - {from: "gpu[000-003]:nic0", to: leaf0}
    - {from: leaf0, to: "spine[0-1]", count: 2}
    - {from: "gpu[000-003]:nic1", to: leaf1}
    - {from: leaf1, to: "spine[0-1]", count: 2}
