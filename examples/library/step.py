"""How long is a training step, and what would a thinner fabric cost?"""

import railspine

job = railspine.Job("llama3-70b")
step = railspine.simulate("dgx-h100:32", job, no_advice=True)["jobs"][0]
print(f"A step takes {step['step_s']:.2f} s")

for taper in 1, 3, 7:
    cluster = railspine.Cluster({"nodes": {"type": "dgx-h100", "count": 64},
                                 "fabric": {"kind": "fat-tree", "oversubscription": taper}})
    row = railspine.collective(cluster, "alltoall", "1G")["rows"][0]
    print(f"At {taper}:1, an all-to-all reaches {row['busbw_bytes_per_s'] / 1e9:.1f} GB/s")
