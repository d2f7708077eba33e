#!/usr/bin/env python3
"""The clusters and jobs that the benchmark runs. usage: workloads.py FOLDER [NAME...] writes them.

Each replica runs the same micro-batches at every size, so the work for a GPU stays the same.
"""

import csv
import json
import random
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from measure import RAILSPINE

NODE_GPUS = 8
Json = dict[str, Any]


@dataclass(frozen=True)
class Workload:
    gpus: int
    model: str = "llama3-405b"
    tp: int = 8
    pp: int = 16
    ep: int = 1
    micro_batches: int = 16
    ports: int = 128
    kind: str = "rail-optimized"
    routing: str = "adaptive"
    oversubscription: int = 1
    failed: float = 0  # the share of cables that are down
    nics_fail: bool = True
    scattered: bool = False
    jobs: int = 1


DENSE = Workload(16384)
DAMAGED = replace(DENSE, routing="ecmp", failed=0.01)
EXPERTS = replace(DENSE, model="deepseek-v3", tp=1, ep=64)
CROWD = Workload(12800, "llama3-70b", pp=4, oversubscription=3, jobs=50)
WORKLOADS = {
    "small": Workload(512, "llama3-70b", pp=4, micro_batches=4, ports=64),
    "dense-13k": replace(DENSE, gpus=13056),
    "dense-16k": DENSE,
    "dense-131k": replace(DENSE, gpus=131072),
    "dense-1m": replace(DENSE, gpus=1 << 20, ports=256),
    "damaged-13k": replace(DAMAGED, gpus=13056),
    "damaged-16k": DAMAGED,
    "damaged-131k": replace(DAMAGED, gpus=131072),
    "scattered-16k": replace(DAMAGED, scattered=True),
    "scattered-131k": replace(DAMAGED, gpus=131072, scattered=True),
    "damaged-adaptive-16k": replace(DENSE, failed=0.01),
    "uplinks-32k": replace(DENSE, gpus=32768, failed=0.01, nics_fail=False, scattered=True),
    "damaged-adaptive-131k": replace(DENSE, gpus=131072, failed=0.01),
    "experts-16k": EXPERTS,
    "experts-tapered": replace(EXPERTS, gpus=2048, micro_batches=120, ports=64, kind="fat-tree",
                               oversubscription=7),
    "experts-damaged-16k": replace(EXPERTS, routing="ecmp", failed=0.01),
    "wide-experts-16k": replace(EXPERTS, model="", pp=4, ep=4096),
    "crowd": CROWD,
    "crowd-scattered": replace(CROWD, scattered=True),
}

# No published model has enough experts for an all-to-all over thousands of ranks.
WIDE_MODEL = {"layers": 32, "hidden": 4096, "heads": 32, "kv_heads": 8, "ffn": 14336, "gated": True,
              "vocab": 128256, "experts": 4096, "top_k": 8, "expert_ffn": 1024, "sequence": 4096}


def save(path: Path, content: Json) -> str:
    path.write_text(json.dumps(content))
    return str(path)


def failures(cluster: str, work: Workload, rng: random.Random) -> list[Json]:
    listing = subprocess.check_output([RAILSPINE, "export", cluster, "--to", "cables"], text=True)
    cables = [(f"{row['from']}:{row['from_port']}" if row["from_port"].startswith("nic")
               else row["from"], row["to"]) for row in csv.DictReader(listing.splitlines())]
    cables = [ends for ends in cables if work.nics_fail or ":" not in ends[0]]
    down = Counter(rng.sample(cables, round(work.failed * len(cables))))
    return [{"link": ends, "count": count, "down": True} for ends, count in down.items()]


def write(folder: Path, name: str) -> list[str]:
    """Returns the cluster file, and then the job files."""
    work, rng = WORKLOADS[name], random.Random(0)
    nodes = [f"node{i}" for i in range(work.gpus // NODE_GPUS)]
    cluster: Json = {"nodes": {"type": "dgx-h100", "count": len(nodes)},
                     "fabric": {"kind": work.kind, "switch_ports": work.ports,
                                "routing": work.routing,
                                "oversubscription": [work.oversubscription]}}
    files = [save(folder / f"{name}.cluster.json", cluster)]
    if work.failed:
        save(Path(files[0]), cluster | {"faults": failures(files[0], work, rng)})
    if work.scattered:
        rng.shuffle(nodes)
    dp, share = work.gpus // work.jobs // work.tp // work.pp, len(nodes) // work.jobs
    for i in range(work.jobs):
        job: Json = {"model": work.model or WIDE_MODEL,
                     "batch": {"global": dp * work.micro_batches},
                     "parallel": {"tp": work.tp, "pp": work.pp, "dp": dp, "ep": work.ep}}
        if work.scattered:
            job["nodes"] = ",".join(nodes[i * share:(i + 1) * share])
        files.append(save(folder / f"{name}.job{i}.json", job))
    return files


if __name__ == "__main__":
    for wanted in sys.argv[2:] or WORKLOADS:
        write(Path(sys.argv[1]), wanted)
