nvlink: {runs: [1, held-out], most_nodes: [1, held-out]}
