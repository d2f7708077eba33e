# Training software, by what it does.
#   matmul_share       its matmuls under sustained load, over the best that the GPU has shown
#   memory_efficiency  its element-wise kernels, over the peak memory speed
#   kernel_launch      the gap between two kernels
#   gradient_bytes     for each parameter, as accumulated and as reduced
#   bucket_parameters  the least in a gradient bucket, and the least for each data-parallel rank
#   reserved_memory    the CUDA context, NCCL's buffers and workspaces
megatron:
  matmul_share: [0.88, assumed]
  memory_efficiency: [0.8, assumed]
  kernel_launch: [4us, assumed]
  gradient_bytes: [4, megatron]
  bucket_parameters: [40e6, megatron]
  bucket_parameters_per_rank: [1e6, megatron]
  reserved_memory: [2GiB, assumed]
