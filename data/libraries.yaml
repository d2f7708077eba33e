# The collective library.
#   *_efficiency  what the algorithm moves, over a ring on the same links
#   ring_channel  the most that one channel of a ring moves between islands
#   send_channel  the same for a plain send
#   gather_hop    reducing an island's data at one GPU, or spreading it from there
#   pat_rank      PAT's work for each rank
#   send_peer     the CPU's work for each send to another island
#   ramp_limit    the time of moving data beyond which a pipeline's ramp costs no more
#   enqueue       a benchmark's call, with enqueue_gpu for each GPU of the process, and
#                 enqueue_send for each of that GPU's sends
nccl:
  tree_efficiency: [0.98, fitted]
  nvls_tree_efficiency: [0.73, together] # on more than two islands
  pat_efficiency: [0.75, nccl]
  sharp_efficiency: [0.7, together]
  send_efficiency: [0.95, fitted]
  ring_channel: [22.5GB/s, fitted]
  send_channel: [14GB/s, nccl]
  gather_hop: [15.2us, fitted]
  pat_rank: [2.8us, nccl]
  send_peer: [11.6us, fitted]
  ramp_limit: [2720us, fitted]
  enqueue: [11.2us, fitted]
  enqueue_gpu: [3us, fitted]
  enqueue_send: [0.822us, fitted]
