# Errors of predicted collectives, with each of 17 sources left out of the fit in turn.
# small is under 1 MiB, and large is from 64 MiB. Written by bench/fit.c.
scored:
  runs: [59, held-out]
  most_nodes: [48, held-out]
  small_median: [0.104, held-out] # of 23 runs
  small_p90: [1.075, held-out]
  medium_median: [0.149, held-out] # of 35 runs
  medium_p90: [0.617, held-out]
  large_median: [0.031, held-out] # of 59 runs
  large_p90: [0.117, held-out]
nvlink:
  runs: [26, held-out]
  most_nodes: [16, held-out]
  small_median: [0.090, held-out] # of 11 runs
  small_p90: [0.335, held-out]
  medium_median: [0.141, held-out] # of 16 runs
  medium_p90: [0.867, held-out]
  large_median: [0.027, held-out] # of 26 runs
  large_p90: [0.079, held-out]
infiniband:
  runs: [18, held-out]
  most_nodes: [48, held-out]
  small_median: [0.213, held-out] # of 5 runs
  small_p90: [0.215, held-out]
  medium_median: [0.146, held-out] # of 12 runs
  medium_p90: [0.238, held-out]
  large_median: [0.039, held-out] # of 18 runs
  large_p90: [0.130, held-out]
roce:
  runs: [9, held-out]
  most_nodes: [32, held-out]
  small_median: [0.520, held-out] # of 2 runs
  small_p90: [0.865, held-out]
  medium_median: [0.296, held-out] # of 3 runs
  medium_p90: [0.806, held-out]
  large_median: [0.062, held-out] # of 9 runs
  large_p90: [0.209, held-out]
efa:
  runs: [6, held-out]
  most_nodes: [16, held-out]
  small_median: [0.079, held-out] # of 5 runs
  small_p90: [1.652, held-out]
  medium_median: [0.169, held-out] # of 4 runs
  medium_p90: [0.382, held-out]
  large_median: [0.053, held-out] # of 6 runs
  large_p90: [0.328, held-out]
slingshot:
  runs: [23, held-out]
  most_nodes: [540, held-out]
  small_median: [0.407, held-out] # of 23 runs
  small_p90: [0.705, held-out]
  medium_median: [0.451, held-out] # of 23 runs
  medium_p90: [1.617, held-out]
  large_median: [0.192, held-out] # of 23 runs
  large_p90: [1.996, held-out]
