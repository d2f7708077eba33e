# What is the same in every node.
#   pcie_efficiency  payload over line rate, with 256-byte packets and their acknowledgements
#   socket_speed     GPU traffic between the two CPU sockets, each way
#   tree_efficiency  what a tree moves, over a ring on the same links
host:
  pcie_efficiency: [0.87, framing]
  socket_speed: [22GB/s, nccl]
  tree_efficiency: [0.92, nccl]
