# Llama 3 405B on 16,384 GPUs, at the degrees and batch that it was trained with.
# Its 126 layers do not divide by 16: the first and last stages get 7 and the rest 8.
version: 1
model: llama3-405b
parallel:
  tp: 8
  pp: 16
  dp: 128
  order: [tp, pp, dp]
  sharding: optimizer
batch: {global: 2048, micro: 1, sequence: 8192}
