# NCCL's wire protocols.
#   efficiency     payload over what the same links carry with Simple
#   launch         starting the collective's kernel
#   *_local, *_network  one step inside a node or NVLink domain, and between them (less the wire)
#   network_limit  the most that one GPU moves with this protocol between nodes
#   chunk          what a tree or broadcast passes on at a time, on one channel
ll:
  efficiency: [0.5, nccl]
  launch: [6.6us, nccl]
  ring_local: [0.6us, nccl]
  ring_network: [2.7us, nccl]
  tree_local: [0.6us, nccl]
  tree_network: [5us, nccl]
  network_limit: [39GB/s, nccl]
  chunk: [32KiB, nccl]
ll128:
  efficiency: [0.92, nccl]
  launch: [14us, nccl]
  ring_local: [1.9us, nccl]
  ring_network: [4us, nccl]
  tree_local: [1.25us, nccl]
  tree_network: [8.5us, nccl]
  chunk: [32KiB, assumed]
simple:
  efficiency: [1, nccl]
  launch: [8.4us, nccl]
  ring_local: [3.4us, nccl]
  ring_network: [14us, nccl]
  tree_local: [4us, nccl]
  tree_network: [14us, nccl]
  chunk: [512KiB, nccl]
