# For leaf-groups.yaml. With pp before dp in the order, each pipeline is four neighbouring
# nodes, inside one group, and only data parallelism crosses the spines.
version: 1
model: llama3-70b
parallel:
  tp: 8
  pp: 4
  dp: 8
  order: [tp, pp, dp]
  sharding: optimizer
batch: {global: 512, micro: 1, sequence: 8192}
