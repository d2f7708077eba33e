llama3-8b: &llama3
  layers: [32, llama3]
  hidden: [4096, llama3]
  heads: [32, llama3]
  kv_heads: [8, llama3]
  ffn: [14336, llama3]
  gated: [true, llama3]
  vocab: [128256, llama3]
  sequence: [8192, llama3]
llama3-70b:
  <<: *llama3
  layers: [80, llama3]
  hidden: [8192, llama3]
  heads: [64, llama3]
  ffn: [28672, llama3]
llama3-405b:
  <<: *llama3
  layers: [126, llama3]
  hidden: [16384, llama3]
  heads: [128, llama3]
  ffn: [53248, llama3]
