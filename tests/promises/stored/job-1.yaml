version: 1
name: stored
model: {layers: 8, hidden: 2048, heads: 16, kv_heads: 8, ffn: 8192, gated: true, vocab: 32000,
        experts: 8, top_k: 2, expert_ffn: 2048}
parallel: {tp: 2, pp: 2, dp: 8, cp: 1, ep: 4, expert_tp: 2, order: [tp, cp, dp, pp], schedule: 1f1b,
           virtual_stages: 2, sharding: optimizer, sequence_parallel: true, tp_overlap: false}
batch: {global: 32, micro: 1, sequence: 2048}
mode: training
checkpoint: {every_steps: 500, asynchronous: true, gpu_mtbf: 50000h}
precision: bf16
recompute: selective
flash_attention: true
framework: megatron
nodes: gpu[01-04]
