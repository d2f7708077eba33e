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
  network_hop: [5.94us, fitted]
  network_step: [8.02us, fitted]
  network_limit: [39GB/s, nccl]
  chunk: [32KiB, nccl]
ll128:
  efficiency: [0.92, nccl]
  launch: [5.54us, fitted]
  local_hop: [0.492us, fitted]
  network_hop: [11us, fitted]
  network_step: [8.02us, fitted]
  chunk: [32KiB, assumed]
simple:
  efficiency: [1, nccl]
  launch: [11.5us, fitted]
  local_hop: [2.97us, fitted]
  network_hop: [22.6us, fitted]
  network_step: [11.9us, fitted]
  chunk: [512KiB, nccl]
