#!/usr/bin/env python3
"""Times each verb on awkward inputs, through the command and through Python. usage: verbs.py [WORD]

Python calls the C API and little else, so its column is also the library's.
"""

import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from measure import RAILSPINE, Targets, run

os.environ.setdefault("RAILSPINE_LIBRARY", str(Path(RAILSPINE).with_name("librailspine.so")))
sys.path.append(str(Path(__file__).parents[1] / "python"))
import railspine as rs  # noqa: E402

Case = tuple[list[str], Callable[[], object]]
NODES = 333


def write(folder: Path, name: str, content: object) -> str:
    path = folder / name
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return str(path)


def cases(folder: Path) -> dict[str, Case]:
    rng = random.Random(0)
    nodes = {"type": "dgx-h100", "count": NODES}
    roce = write(folder, "roce.json", {"version": 1, "nodes": nodes,
                                       "fabric": {"network": "roce", "oversubscription": 3}})
    faults = [{"nic": f"node{node}:nic{node % 8}", "speed": "200Gb/s"}
              for node in rng.sample(range(NODES), 9)]
    damaged = write(folder, "damaged.json", {"version": 1, "nodes": nodes, "faults": faults})
    cables = write(folder, "cables.csv", rs.cluster_export(damaged, "cables"))
    racks = "gb200:198"
    scattered = rng.sample(range(NODES), 160)
    jobs = [write(folder, f"job{i}.json", {
        "version": 1, "model": "llama3-70b", "parallel": {"tp": 8, "pp": 4, "dp": 8},
        "batch": {"global": 64 * (i + 2)},
        "nodes": ",".join(f"node{node}" for node in scattered[i::5])}) for i in range(5)]
    dense = write(folder, "dense.json", {"version": 1, "model": "llama3-70b",
                                         "parallel": {"tp": 8, "pp": 5, "dp": 27},
                                         "batch": {"global": 540}})
    pairs = (rng.sample(range(8 * NODES), 2) for _ in range(20000))
    flows = write(folder, "flows.csv", "src,dst,bytes\n" + "".join(
        f"{a},{b},{rng.randrange(10**5, 10**7)}\n" for a, b in pairs))
    queue = write(folder, "queue.csv", "submit_time,run_time,gpus\n" + "".join(
        f"{i * 120},{rng.randrange(600, 6000)},{rng.choice([8, 24, 200, 504])}\n"
        for i in range(2000)))
    experts, serving = "qwen3-235b-a22b", "examples/deepseek-v3-serving.yaml"
    log, ordered = "examples/delivered.log.gz", "examples/ordered.yaml"
    fitted = str(folder / "fitted.yaml")
    ratios = "cluster.fabric.oversubscription=1,3,7"
    return {
        "simulate, dense": (["simulate", f"dgx-h100:{NODES}", "llama3-405b"],
                            lambda: rs.simulate(f"dgx-h100:{NODES}", "llama3-405b")),
        "simulate, experts on RoCE": (["simulate", roce, experts],
                                      lambda: rs.simulate(roce, experts)),
        "simulate, experts on racks": (["simulate", racks, "deepseek-v3"],
                                       lambda: rs.simulate(racks, "deepseek-v3")),
        "simulate, a cable list": (["simulate", cables, experts],
                                   lambda: rs.simulate(cables, experts)),
        "simulate, five jobs": (["simulate", roce, *jobs], lambda: rs.simulate(roce, *jobs)),
        "simulate, serving": (["simulate", racks, serving], lambda: rs.simulate(racks, serving)),
        "collective": (["collective", roce, "--op", "alltoall", "-b", "1G", "-e", "1G"],
                       lambda: rs.collective(roce, "alltoall", "1G")),
        "flows": (["flows", roce, flows], lambda: rs.flows(roce, flows)),
        "estimate": (["estimate", roce, "--op", "all_reduce", "--bytes", "1G"],
                     lambda: rs.estimate(roce, "all_reduce", "1G")),
        "profile": (["profile", log, "--cluster", ordered], lambda: rs.profile(ordered, log)),
        "calibrate": (["calibrate", roce, dense, "--step-time", "9s", "--out", fitted],
                      lambda: rs.calibrate_step(roce, dense, "9s")),
        "inspect": (["inspect", cables], lambda: rs.cluster_inspect(cables)),
        "inspect, failures": (["inspect", roce, dense, "--failures"],
                              lambda: rs.cluster_failures(roce, job=dense)),
        "design": (["design", "--gpus", "1320", "--job", experts],
                   lambda: rs.design("dgx-h100:1", gpus=1320, job=experts)),
        "tune": (["tune", damaged, experts], lambda: rs.tune(damaged, experts)),
        "sweep": (["sweep", roce, dense, "--vary", ratios],
                  lambda: rs.sweep(roce, dense, variations=[ratios])),
        "compare": (["compare", roce, damaged, "--job", experts],
                    lambda: rs.compare(("a", roce, experts), ("b", damaged, experts))),
        "place": (["place", roce, dense, jobs[0]], lambda: rs.place_job(roce, dense, jobs[0])),
        "replay": (["replay", roce, queue], lambda: rs.replay_queue(roce, queue)),
        "import": (["import", cables], lambda: rs.import_(cables)),
        "check": (["check", cables, "--job", experts], lambda: rs.check(cables, job=experts)),
        "export": (["export", roce, "--to", "cables"], lambda: rs.cluster_export(roce, "cables")),
    }


def main(word: str) -> int:
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder:
        for name, (arguments, call) in cases(Path(folder)).items():
            if word not in name:
                continue
            command = run([RAILSPINE, *arguments, "-q"], findings=True)
            start_s = time.process_time()
            call()
            python_s = time.process_time() - start_s
            targets.note(f"{name:28}{command}, and {python_s:7.3f} s from Python",
                         python_s <= 1.5 * command.cpu_s + 0.05)
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else ""))
