# NCCL's wire protocols.
#   efficiency     payload over what the same links carry with Simple
#   launch         starting the kernel, beyond the GPU's own `launch`
#   local_hop      a hop within an island, beyond the GPU's own `hop_latency`
#   network_hop    a hop between islands, beyond the network's latency
#   network_step   the CPU's work for each step of a ring between islands
#   network_limit  the most that one GPU moves with this protocol between islands
#   chunk          the most that a tree or broadcast passes on at a time, on one channel
ll:
  efficiency: [0.5, nccl]
  network_hop: [6.23us, fitted]
  network_step: [8us, fitted]
  network_limit: [34.5GB/s, fitted]
  chunk: [32KiB, nccl]
ll128:
  efficiency: [0.9375, nccl] # 120 bytes of 128
  launch: [6.25us, fitted]
  local_hop: [0.512us, fitted]
  network_hop: [11.6us, fitted]
  network_step: [8us, fitted]
  chunk: [32KiB, assumed]
simple:
  efficiency: [1, nccl]
  launch: [11us, fitted]
  local_hop: [2.94us, fitted]
  network_hop: [24.3us, fitted]
  network_step: [12.9us, fitted]
  chunk: [512KiB, nccl]
